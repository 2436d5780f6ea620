"""The small operations beneath the layer stack. Only these differ between devices.

Sequences are packed end to end, with no padding.
Shapes: R rows, D features, T keys, Q queries, G sequences, H heads, C candidate tokens, V vocabulary.
"""

import platform
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple, Protocol

import torch
from torch import Tensor
from torch.nn import functional

from absa_batch.core.errors import RequestError

_ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "relu": functional.relu,
    "gelu": functional.gelu,
    "gated-relu": functional.relu,
    "gated-gelu": partial(functional.gelu, approximate="tanh"),
    "gated-silu": functional.silu,
}


@dataclass(frozen=True)
class Keys:
    """Where each sequence's keys lie."""

    start_G: Tensor
    count_G: Tensor
    longest: int
    """No count is larger. It is kept on the host, which therefore never has to ask a GPU."""

    def of(self, rows: Tensor | slice) -> Keys:
        """Those of some sequences."""
        return Keys(self.start_G[rows], self.count_G[rows], self.longest)

    @cached_property
    def padded(self) -> tuple[Tensor, Tensor]:
        """For each sequence and position, the index of a key, and whether it is real."""
        position_T = torch.arange(self.longest, device=self.start_G.device)
        real_GT = position_T < self.count_G[:, None]
        return self.start_G[:, None] + position_T * real_GT, real_GT


class Head(NamedTuple):
    """The last norm, and each token's row of output weights."""

    norm_D: Tensor
    norm_eps: float
    weight_VD: Tensor


Layer = Callable[[Tensor, float], Tensor]
"""Takes rows, and the epsilon of the RMS norm that it begins with."""


class Matrix(Protocol):
    """A weight matrix, prepared for a device."""

    def __call__(self, x: Tensor, norm_eps: float = 0.0) -> Tensor:
        """`x @ weight.T`, after an RMS norm of `x` when `norm_eps` is given."""

    def add_to(self, total: Tensor, x: Tensor) -> None:
        """`total += x @ weight.T`."""


class FloatMatrix:
    """A `Matrix` in bf16 or fp32."""

    def __init__(self, weight: Tensor) -> None:
        self._weight = weight

    def __call__(self, x: Tensor, norm_eps: float = 0.0) -> Tensor:
        if norm_eps:
            x = functional.rms_norm(x, x.shape[1:], eps=norm_eps)
        return functional.linear(x.to(self._weight.dtype), self._weight)

    def add_to(self, total: Tensor, x: Tensor) -> None:
        total += self(x)


class TorchOps:
    """Plain torch, for any device. The residual stream and the logits stay in fp32."""

    def __init__(self, device: torch.device, dtype: torch.dtype) -> None:
        self.device, self.dtype = device, dtype
        on_cpu = device.type == "cpu"
        self.batch_tokens = 32_768 if on_cpu else 131_072
        """The most prompt tokens that are decoded together."""
        self.cache_bytes = 768 << 20 if on_cpu else torch.cuda.get_device_properties(device).total_memory // 8
        """The budget for a batch's keys and values."""
        self.encoder_tokens = 720 if on_cpu else self.batch_tokens
        """Prompt tokens encoded together. On a CPU they should stay in its cache."""
        self.steps_between_checks = 1 if on_cpu else 4
        """Asking which rows have finished makes the host wait for a GPU."""

    def matrix(self, weight: Tensor) -> Matrix:
        """Prepare fp32 weights."""
        return FloatMatrix(weight.to(self.device, self.dtype))

    def activated(self, weight: Tensor, kind: str) -> Layer:
        """Prepare the fp32 weights before a feed-forward activation, and that activation."""
        matrix = self.matrix(weight)
        return lambda x, norm_eps: self.activate(matrix(x, norm_eps), kind)

    def cache(self, rows: int, width: int) -> Tensor:
        """Uninitialised room for keys and values."""
        return torch.empty(rows, width, dtype=self.dtype, device=self.device)

    def activate(self, y_RD: Tensor, kind: str) -> Tensor:
        """The feed-forward activation. For a gated kind, the gates are the first half."""
        if not kind.startswith("gated"):
            return _ACTIVATIONS[kind](y_RD)
        gate, value = y_RD.chunk(2, dim=1)
        return _ACTIVATIONS[kind](gate) * value

    def _attend(self, q_GQD: Tensor, at_GQ: Tensor, kv_TD: Tensor, keys: Keys, bias_TH: Tensor) -> Tensor:
        heads, reach = bias_TH.shape[1], len(bias_TH) // 2
        index_GT, real_GT = keys.padded
        k, v = kv_TD[index_GT].unflatten(2, (2, heads, -1)).permute(2, 0, 3, 1, 4)
        offset_GQT = torch.arange(keys.longest, device=self.device) - at_GQ[:, :, None]
        bias_GHQT = bias_TH[offset_GQT.clamp(-reach, reach) + reach].permute(0, 3, 1, 2).to(k.dtype)
        mask_GHQT = torch.where(real_GT[:, None, None], bias_GHQT, -torch.inf).contiguous()
        q = q_GQD.unflatten(2, (heads, -1)).transpose(1, 2)
        return functional.scaled_dot_product_attention(q, k, v, mask_GHQT, scale=1.0).transpose(1, 2).flatten(2)

    def attend_all(self, qkv_TD: Tensor, keys: Keys, bias_TH: Tensor, head_width: int) -> Tensor:
        """Unscaled attention of every token to all of its sequence.

        `bias_TH` runs over key minus query position, with zero in the middle.
        """
        width, (index_GT, real_GT) = bias_TH.shape[1] * head_width, keys.padded
        at_1T = torch.arange(keys.longest, device=self.device)[None]
        out_GTD = self._attend(qkv_TD[:, :width][index_GT], at_1T, qkv_TD[:, width:], keys, bias_TH)
        return out_GTD.flatten(0, 1)[real_GT.flatten().nonzero_static(size=len(qkv_TD))[:, 0]]

    def attend_last(self, q_GD: Tensor, kv_TD: Tensor, keys: Keys, bias_TH: Tensor, head_width: int) -> Tensor:
        """Likewise, for one query at the last position of each sequence, in the first columns of `q_GD`."""
        q_G1D = q_GD[:, None, : bias_TH.shape[1] * head_width]
        return self._attend(q_G1D, keys.count_G[:, None] - 1, kv_TD, keys, bias_TH)[:, 0]

    def score_tokens(self, x_RD: Tensor, head: Head, tokens_RC: Tensor, allowed_RC: Tensor) -> Tensor:
        """The logit of each allowed token, and minus infinity for the rest."""
        x_RD = functional.rms_norm(x_RD, x_RD.shape[1:], head.norm_D, head.norm_eps)
        logits_RC = torch.bmm(head.weight_VD[tokens_RC], x_RD[:, :, None])[:, :, 0]
        return logits_RC.masked_fill_(~allowed_RC, -torch.inf)


def precisions(device: torch.device) -> list[str]:
    """Those that a device can run, with the best first."""
    if device.type == "cuda":
        return ["bf16", "fp32"] if torch.cuda.is_bf16_supported(False) else ["fp32", "bf16"]
    return [*(["int8"] if platform.machine() in ("x86_64", "AMD64") else []), "fp32", "bf16"]


def choose_ops(device: str | None, precision: str | None) -> TorchOps:
    """By default bf16 on a GPU when there is one, int8 on an x86 processor, and otherwise fp32."""
    try:
        target = torch.device(device or ("cuda" if torch.cuda.is_available() else "cpu"))
    except RuntimeError as error:
        raise RequestError(f"Unknown device {device!r}. Use cpu or cuda.") from error
    if target.type != "cpu" and not (target.type == "cuda" and torch.cuda.is_available()):
        raise RequestError(f"torch finds no usable device {device!r}. Use cpu.")
    choices = precisions(target)
    precision = precision or choices[0]
    if precision not in choices:
        reason = "overflows in mT5" if precision == "fp16" else f"is not available on this {target.type}"
        raise RequestError(f"Precision {precision} {reason}. Use {' or '.join(choices)}.")
    if precision == "int8":
        from absa_batch.extract.int8 import Int8Ops

        return Int8Ops()
    return TorchOps(target, torch.bfloat16 if precision == "bf16" else torch.float32)
