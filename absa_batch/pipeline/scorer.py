"""Texts to a status and triplets, either in this process or in a child that may crash."""

import multiprocessing
import os
import threading
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from absa_batch.classify.design import SavedClassifier
from absa_batch.core.errors import GateError, RetryableError, first_line
from absa_batch.core.records import Triplet
from absa_batch.extract.checkpoint import Checkpoint
from absa_batch.pipeline.gates import check_classifier, check_model
from absa_batch.pipeline.language import foreign_language, has_letters
from absa_batch.store.schema import EMPTY, REJECTED, SCORED, UNSUPPORTED

if TYPE_CHECKING:
    from absa_batch.classify.classifier import Classifier
    from absa_batch.extract.extractor import Extractor

_SPLIT_WAYS = 16
_MAX_CRASHES_IN_SHARD = 20


class ModelSpec(NamedTuple):
    """What any process needs in order to load the run's model."""

    address: str | None
    model_format: str | None
    fingerprint: str
    task: str
    device: str | None
    precision: str | None
    check: bool
    classifier: str | None = None
    classifier_fingerprint: str | None = None


class Job(NamedTuple):
    """A text to judge."""

    text: str | None
    has_triplets: bool = False
    """It was scored before, and only lacks the classifier's probability."""


class Verdict(NamedTuple):
    """What became of one text."""

    status: str
    reason: str | None = None
    triplets: Sequence[Triplet] = ()
    positive_probability: float | None = None


@cache
def resident_models(spec: ModelSpec) -> tuple[Extractor, Classifier | None]:
    """Load the models and prove that they are alive, and the ones that the run started with."""
    from absa_batch.extract.extractor import Extractor

    checkpoint = Checkpoint.find(spec.address, spec.model_format)
    saved = SavedClassifier.find(spec.classifier) if spec.classifier else None
    for found, expected in ((checkpoint, spec.fingerprint), (saved, spec.classifier_fingerprint)):
        if found and found.fingerprint() != expected:
            raise RetryableError(f"The model in {found.folder} is not the one that this run started with.")
    extractor = Extractor.load(checkpoint, device=spec.device, precision=spec.precision)
    if spec.check:
        check_model(extractor)
    if not saved:
        return extractor, None
    from absa_batch.classify.classifier import Classifier

    classifier = Classifier.load(saved, device=spec.device)
    if spec.check:
        check_classifier(classifier)
    return extractor, classifier


def judge(spec: ModelSpec, jobs: Sequence[Job]) -> list[Verdict]:
    """A verdict for each text."""
    import torch

    torch.set_num_threads(1)  # Cores are shared out by process, which scales far better.
    extractor, classifier = resident_models(spec)
    verdicts: dict[int, Verdict] = {}
    for i, (text, has_triplets) in enumerate(jobs):
        if text is None or not has_letters(text):
            verdicts[i] = Verdict(EMPTY)
        elif not has_triplets and (language := foreign_language(text, extractor.codec.format.languages)):
            verdicts[i] = Verdict(UNSUPPORTED, f"its language is {language}")
    readable = [job for i, job in enumerate(jobs) if i not in verdicts]
    found = extractor.extract([None if has_triplets else text for text, has_triplets in readable], spec.task)
    chances = classifier.predict(job.text for job in readable) if classifier else [None] * len(readable)
    scored = (Verdict(SCORED, None, *result) for result in zip(found, chances, strict=True))
    return [verdicts.get(i) or next(scored) for i in range(len(jobs))]


def _die_with_parent() -> None:
    def wait() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=wait, daemon=True).start()


class Sandbox:
    """Judges texts that may have killed a process. The child starts on first use."""

    def __init__(self, spec: ModelSpec) -> None:
        self._spec = spec
        self._child: ProcessPoolExecutor | None = None

    def close(self) -> None:
        """End the child."""
        if self._child:
            self._child.shutdown(wait=False, cancel_futures=True)

    def _attempt(self, jobs: Sequence[Job]) -> list[Verdict] | str:
        """The verdicts, or why there are none."""
        if self._child is None:
            self._child = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _die_with_parent)
            try:  # A failure to load is no text's fault.
                self._child.submit(judge, self._spec, []).result()
            except BrokenProcessPool as error:
                raise RetryableError("A worker died while loading the model. Is there enough memory?") from error
        try:
            return self._child.submit(judge, self._spec, jobs).result()
        except BrokenProcessPool:
            self._child = None
            return "scoring it crashed the worker"
        except Exception as error:
            return f"scoring it failed with {type(error).__name__}: {first_line(error)}"

    def judge(self, jobs: Sequence[Job]) -> list[Verdict]:
        """Like `judge`, but a group that fails is split, and a text that then fails alone is rejected."""
        verdicts: list[Verdict] = []
        todo, num_rejected = [jobs], 0
        while todo:
            part = todo.pop()
            outcome = self._attempt(part)
            if not isinstance(outcome, str):
                verdicts += outcome
            elif len(part) > 1 or part is jobs:
                size = len(part) // _SPLIT_WAYS + 1
                todo += reversed([list(part[i : i + size]) for i in range(0, len(part), size)])
            else:
                verdicts.append(Verdict(REJECTED, outcome))
                if (num_rejected := num_rejected + 1) > _MAX_CRASHES_IN_SHARD:
                    raise GateError(f"Over {_MAX_CRASHES_IN_SHARD} reviews of one shard were rejected: {outcome}.")
        return verdicts
