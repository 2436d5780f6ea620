"""Where a run's shards are scored: in this process, on a local Ray, or on a cluster."""

import logging
import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from pathlib import Path

from absa_batch.classify.design import SavedClassifier
from absa_batch.core.places import Place
from absa_batch.core.ray_start import on_cluster, ray_session, require_shared
from absa_batch.extract.checkpoint import Checkpoint
from absa_batch.pipeline.plan import Shard
from absa_batch.pipeline.scorer import ModelSpec, Sandbox, resident_models
from absa_batch.pipeline.settings import ScoreSettings
from absa_batch.pipeline.worker import ShardResult, score_shard

log = logging.getLogger(__name__)

# Work is counted in characters times megabytes of weights. A core does about 2 million a second.
_SHARD_WORK = 7_000_000
_WORTH_RAY = 70_000_000
_MIN_SHARD_CHARS = 20_000
_MIN_GPU_SHARD_CHARS = 400_000
"""Enough to fill a batch."""
_USUAL_REVIEW_CHARS = 100
_ENOUGH_SHARDS, _MAX_GROWTH = 64, 4
"""Each shard becomes a file that every query opens, so a long run's shards grow."""


def _shared(name: str | None, copy: Place) -> str | None:
    """A model's address for other nodes. A folder on this machine is copied to the store."""
    if name is None or not (folder := Path(name).expanduser()).is_dir():
        return name
    for path in filter(Path.is_file, folder.iterdir()):
        (copy / path.name).write_bytes(path.read_bytes())
    return str(copy)


class Dispatcher:
    """Chooses the place, and gets the model there."""

    def __init__(self, checkpoint: Checkpoint, settings: ScoreSettings) -> None:
        self._settings = settings
        classifier = SavedClassifier.find(settings.classifier) if settings.classifier else None
        self._model_bytes = checkpoint.num_bytes() + (classifier.num_bytes() if classifier else 0)
        self._megabytes = max(10, self._model_bytes >> 20)
        self._on_cluster = on_cluster() and settings.workers != 0
        self.spec = ModelSpec(
            address=settings.model and str(checkpoint.folder),
            model_format=settings.model_format,
            fingerprint=checkpoint.fingerprint(),
            task=settings.task,
            device=settings.device,
            precision=settings.precision,
            check=settings.check_model,
            classifier=classifier and str(classifier.folder),
            classifier_fingerprint=classifier and classifier.fingerprint(),
        )

    def try_model(self) -> None:
        """Fail now, before the store is touched, if the model is broken or dead."""
        # A cluster's head has no GPU of its own.
        resident_models(self.spec._replace(device="cpu", precision=None) if self._on_cluster else self.spec)

    def try_cluster(self, store: Place, stack: ExitStack) -> None:
        """Likewise, if there is a cluster and it cannot see the store."""
        if self._on_cluster:
            stack.enter_context(ray_session())
            require_shared(store)

    def _on_gpu(self) -> bool:
        if self._settings.device:
            return self._settings.device == "cuda"
        if self._on_cluster:
            import ray

            return bool(ray.cluster_resources().get("GPU"))
        import torch

        return torch.cuda.is_available()

    def shard_chars(self, num_reviews: int) -> int:
        """A few seconds of work, or less when that would leave one of the workers idle."""
        on_gpu = num_reviews and self._on_gpu()  # With nothing to score, no cluster has been joined.
        usual = max(_MIN_GPU_SHARD_CHARS if on_gpu else _MIN_SHARD_CHARS, _SHARD_WORK // self._megabytes)
        total = num_reviews * _USUAL_REVIEW_CHARS
        if not self._on_cluster:  # A cluster may have more workers than that many shards would feed.
            usual = max(usual, min(_MAX_GROWTH * usual, total // max(_ENOUGH_SHARDS, 8 * (os.cpu_count() or 1))))
        if not self._settings.workers:
            return usual
        return min(usual, max(_USUAL_REVIEW_CHARS, total // (2 * self._settings.workers)))

    def _shared_spec(self, staging: Place) -> ModelSpec:
        return self.spec._replace(
            address=_shared(self._settings.model, staging / "model"),
            classifier=_shared(self._settings.classifier, staging / "classifier"),
        )

    def start(
        self, shards: Sequence[Shard], store: Place, staging: Place, *, after_crash: bool, stack: ExitStack
    ) -> tuple[int, Iterator[ShardResult]]:
        """The number of actors, and the results to come."""
        workers, work = self._settings.workers, sum(shard.num_chars for shard in shards) * self._megabytes
        if not self._on_cluster and (workers == 0 or (workers is None and work < _WORTH_RAY)):
            # The last run may have been killed by one of these rows, and no actor shields this one.
            sandbox = stack.enter_context(closing(Sandbox(self.spec))) if after_crash else None
            return 0, (score_shard(shard, self.spec, store, sandbox) for shard in shards)

        resident_models.cache_clear()
        stack.enter_context(ray_session())
        from absa_batch.pipeline.actors import ActorRun

        spec = self._shared_spec(staging) if self._on_cluster else self.spec
        run = ActorRun(shards, self._settings, self._model_bytes)
        log.info("Scoring on Ray with %d %s workers.", run.pool.size, "GPU" if run.pool.gpus else "CPU")
        return run.pool.size, run.results(spec, store)
