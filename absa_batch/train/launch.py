"""Running a training function: in this process, or on each worker of a Ray Train team."""

import logging
import os
import tempfile
import uuid
from collections.abc import Callable
from contextlib import ExitStack
from datetime import timedelta
from logging.handlers import QueueHandler, QueueListener
from pathlib import Path
from typing import Any, cast

import torch

from absa_batch.core.errors import AbsaError, RequestError, RetryableError, first_line
from absa_batch.core.places import Place
from absa_batch.core.ray_start import on_cluster, ray_session, require_shared
from absa_batch.extract.generator import quiet_transformers
from absa_batch.train import team

_MAX_FAILURES = 3
_TIMEOUT = timedelta(hours=2)
"""How long a worker waits for another, which may be saving or decoding a large model."""


def _local_backend(folder: str) -> Any:
    """Torch's usual rendezvous listens on every interface. On one machine a file will do."""
    from ray.train.backend import Backend
    from ray.train.torch import TorchConfig

    def join(path: str, rank: int, size: int) -> None:
        os.environ["GLOO_SOCKET_IFNAME"] = os.environ["NCCL_SOCKET_IFNAME"] = "lo"
        backend = "nccl" if torch.cuda.is_available() else "gloo"
        torch.distributed.init_process_group(backend, f"file://{path}", _TIMEOUT, size, rank)

    class FileBackend(Backend):  # type: ignore[misc]
        share_cuda_visible_devices = True

        def on_start(self, worker_group: Any, _: object) -> None:
            import ray

            path, size = f"{folder}/{uuid.uuid4().hex}", len(worker_group)
            ray.get([worker_group.execute_single_async(rank, join, path, rank, size) for rank in range(size)])

    class FileConfig(TorchConfig):  # type: ignore[misc]
        backend_cls = FileBackend

    return FileConfig()


def _on_worker(function: Callable[[], object], folder: Path, threads: int, messages: Any, results: Any) -> None:
    quiet_transformers()
    torch.set_num_threads(threads)
    if folder.is_dir():
        os.chdir(folder)  # Recipes name their files from where the command was run.
    if team.leads():
        log = logging.getLogger("absa_batch")
        log.handlers = [QueueHandler(messages)]
        log.setLevel(logging.INFO)
    if not results.empty():
        return
    try:
        result = function()
    except AbsaError as error:
        # Raising stops the other workers, and the team that Ray then starts finds this result.
        results.put(error)
        raise
    if team.leads():
        results.put(result)


def launch[Result](function: Callable[[], Result], workers: int | None, out: Path) -> Result:
    """Call `function` on each worker and return what the first one returns.

    By default there is a worker for each GPU, or else one. A single worker off a cluster runs in
    this process, without Ray. When a worker is lost the whole team starts again, so `function`
    must go on from the state that it saves in `out`, a folder that every worker can reach.
    """
    if workers is not None and workers < 0:
        raise RequestError("--workers cannot be negative.")
    local = not on_cluster()
    if local and (workers or torch.cuda.device_count()) <= 1:
        quiet_transformers()
        return function()

    with ExitStack() as stack:
        stack.enter_context(ray_session())
        import ray
        from ray.train import FailureConfig, RunConfig, ScalingConfig, TrainingFailedError
        from ray.train.torch import TorchConfig, TorchTrainer
        from ray.util.queue import Queue

        scratch = stack.enter_context(tempfile.TemporaryDirectory(prefix=".ray-", dir=out.resolve()))
        gpus = int(ray.cluster_resources().get("GPU", 0))
        workers = workers or gpus or 1
        largest = max(node["Resources"].get("CPU", 0) for node in ray.nodes() if node["Alive"])
        cpus = min(largest, ray.cluster_resources()["CPU"] / workers)
        messages, results = (Queue(actor_options={"num_cpus": 0}) for _ in range(2))
        if not local:
            require_shared(Place.of(out))
        listener = QueueListener(messages, *logging.getLogger("absa_batch").handlers)
        listener.start()
        stack.callback(listener.stop)
        arguments = (function, Path.cwd(), max(1, int(cpus)), messages, results)
        trainer = TorchTrainer(
            lambda: _on_worker(*arguments),
            torch_config=_local_backend(scratch) if local else TorchConfig(timeout_s=_TIMEOUT.seconds),
            scaling_config=ScalingConfig(
                num_workers=workers, use_gpu=gpus > 0, resources_per_worker={"CPU": 0 if gpus else int(cpus)}
            ),
            run_config=RunConfig(storage_path=scratch, failure_config=FailureConfig(max_failures=_MAX_FAILURES)),
        )
        try:
            trainer.fit()
        except TrainingFailedError as error:
            if results.empty():
                cause = first_line(next(iter(getattr(error, "worker_failures", {}).values()), error))
                raise RetryableError(f"Training failed {_MAX_FAILURES + 1} times: {cause}") from error
        result = results.get()
    if isinstance(result, AbsaError):
        raise result
    return cast(Result, result)
