"""Sharing shards out over a Ray Data actor pool. Import this only inside `ray_session`."""

import gc
import logging
import pickle
import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import ray
import ray.data
from ray.exceptions import RayError, RayTaskError

from absa_batch.core.errors import AbsaError, RetryableError, first_line
from absa_batch.core.places import Place
from absa_batch.pipeline.plan import Shard
from absa_batch.pipeline.scorer import ModelSpec
from absa_batch.pipeline.settings import ScoreSettings
from absa_batch.pipeline.worker import ShardResult, score_shard

log = logging.getLogger(__name__)

_MAX_FRUITLESS_RESTARTS = 3
_WORKER_BASE_BYTES = 900 << 20
_ACTORS_PER_GPU = 2
"""While one decodes, the other prepares text and writes results."""
_MAX_SHARING_BYTES = 3 << 30
"""Larger weights get a GPU to themselves."""


class Pool(NamedTuple):
    """How many actors there are, and what each reserves."""

    size: int
    cpus: float
    gpus: float


def size_pool(resources: Mapping[str, float], settings: ScoreSettings, num_shards: int, model_bytes: int) -> Pool:
    """Two actors for each GPU. Without GPUs, one for each core, as far as memory allows."""
    cpus, gpus = resources.get("CPU", 0), int(resources.get("GPU", 0))
    if settings.device == "cuda" and settings.workers:  # A cluster that scales from zero adds GPUs as asked.
        return Pool(min(settings.workers, num_shards), 0, 1)
    if settings.device == "cuda" or (gpus and settings.device is None):
        gpus, sharing = max(gpus, 1), _ACTORS_PER_GPU if model_bytes <= _MAX_SHARING_BYTES else 1
        size = min(settings.workers or sharing * gpus, sharing * gpus, num_shards)
        return Pool(size, 0, 1 if size <= gpus else 1 / sharing)
    fit = int(resources.get("memory", 0) // (_WORKER_BASE_BYTES + model_bytes))
    size = min(settings.workers or max(1, min(int(cpus), fit)), num_shards)
    return Pool(size, min(1.0, cpus / size) if cpus else 1.0, 0)


class _Actor:
    def __init__(self, shards: Sequence[Shard], spec: ModelSpec, store: Place) -> None:
        self._shards, self._spec, self._store = shards, spec, store
        self._warm = False

    def __call__(self, batch: dict[str, Any]) -> dict[str, list[bytes]]:
        outcome: ShardResult | AbsaError
        try:
            outcome = score_shard(self._shards[batch["item"][0]], self._spec, self._store)
        except AbsaError as error:  # Returned, so that the driver raises it as it is.
            outcome = error
        if not self._warm:  # The libraries and models stay, so the collector need not walk them again.
            self._warm = True
            gc.collect()
            gc.freeze()
        return {"outcome": [pickle.dumps(outcome)]}


def _execute(shards: Sequence[Shard], spec: ModelSpec, store: Place, pool: Pool) -> Iterator[ShardResult]:
    context = ray.data.DataContext.get_current()
    context.enable_progress_bars = context.print_on_execution_start = False
    logging.getLogger("ray.data").setLevel(logging.CRITICAL)
    warnings.filterwarnings("ignore", "`ray_remote_args` is deprecated")  # Ray 2.61 has no other way to cap retries.
    # Ray shares out blocks, not batches, so each shard is a block. Its own retries are off, as
    # they wait for ever for a node that has gone.
    dataset = ray.data.from_items(list(range(len(shards))), override_num_blocks=len(shards)).map_batches(
        _Actor,
        fn_constructor_args=(shards, spec, store),
        compute=ray.data.ActorPoolStrategy(size=pool.size, max_tasks_in_flight_per_actor=1),
        batch_size=1,
        num_cpus=pool.cpus,
        num_gpus=pool.gpus,
        max_restarts=0,
        max_task_retries=0,
    )
    for batch in dataset.iter_batches(batch_size=None, prefetch_batches=0, batch_format="pyarrow"):
        for outcome in map(pickle.loads, batch["outcome"].to_pylist()):
            if isinstance(outcome, AbsaError):
                raise outcome
            yield outcome


class ActorRun:
    """Scores shards on the cluster, starting the pool again when it loses an actor."""

    def __init__(self, shards: Sequence[Shard], settings: ScoreSettings, model_bytes: int) -> None:
        self._todo, self._settings, self._model_bytes = dict.fromkeys(shards), settings, model_bytes
        self.pool = self._pool()

    def _pool(self) -> Pool:
        return size_pool(ray.cluster_resources(), self._settings, len(self._todo), self._model_bytes)

    def results(self, spec: ModelSpec, store: Place) -> Iterator[ShardResult]:
        """Each shard's result, once, as it finishes."""
        fruitless = 0
        while self._todo:
            try:
                for result in _execute(list(self._todo), spec, store, self._pool()):
                    del self._todo[result.shard]
                    fruitless = 0
                    yield result
                cause = "the pool ended early"
            except RayError as error:
                if isinstance(error, RayTaskError):  # a bug, and not a death
                    raise
                cause = first_line(error)
            if self._todo:
                if (fruitless := fruitless + 1) > _MAX_FRUITLESS_RESTARTS:
                    raise RetryableError(f"Workers died {fruitless} times without finishing a shard: {cause}")
                log.warning("A worker was lost. Starting again on the %d shards left.", len(self._todo))
