"""The workers that train one model together. Outside Ray Train, the team is this process alone."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, distributed, nn


def size() -> int:
    """How many workers there are."""
    return distributed.get_world_size() if distributed.is_initialized() else 1


def rank() -> int:
    """This worker's number, from 0."""
    return distributed.get_rank() if distributed.is_initialized() else 0


def leads() -> bool:
    """Whether this is the worker that writes files."""
    return rank() == 0


def device() -> torch.device:
    """Where this worker computes. Ray Train has already made its GPU the current one."""
    return torch.device("cuda", torch.cuda.current_device()) if torch.cuda.is_available() else torch.device("cpu")


def has_bf16() -> bool:
    """Without instructions for it, bf16 is several times slower than fp32."""
    if device().type == "cuda":
        return bool(torch.cuda.is_bf16_supported(False))
    return torch.backends.cpu.get_cpu_capability() == "AVX512" and bool(torch.cpu._is_avx512_bf16_supported())


def wait() -> None:
    """Return when every worker has come this far."""
    if size() > 1:
        distributed.barrier()


def mean(value: Tensor) -> float:
    """The mean of a number over the workers."""
    if size() > 1:
        distributed.all_reduce(value := value.to(device()))
    return value.item() / size()


def parallel(module: nn.Module) -> nn.Module:
    """The module, with its gradients averaged over the workers."""
    return nn.parallel.DistributedDataParallel(module, find_unused_parameters=True) if size() > 1 else module


def share[Item, Result](work: Callable[[Sequence[Item]], Sequence[Result]], items: Sequence[Item]) -> list[Result]:
    """`work(items)`, with each worker doing its part and all getting the whole."""
    parts: list[Any] = [work(items[rank() :: size()])] * size()
    if size() > 1:
        distributed.all_gather_object(parts, parts[0])
    return [parts[i % size()][i // size()] for i in range(len(items))]
