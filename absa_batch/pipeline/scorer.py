"""Texts to a status and triplets, either in this process or in a child that may crash."""

import multiprocessing
import os
import threading
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from absa_batch.core.errors import GateError, RetryableError, first_line
from absa_batch.core.records import Triplet
from absa_batch.pipeline.gates import check_model
from absa_batch.pipeline.language import foreign_language, has_letters
from absa_batch.store.schema import EMPTY, REJECTED, SCORED, UNSUPPORTED

if TYPE_CHECKING:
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
    threads: int = 1


class Verdict(NamedTuple):
    """What became of one text."""

    status: str
    reason: str | None = None
    triplets: Sequence[Triplet] = ()


def load_model(spec: ModelSpec) -> "Extractor":
    """Load the model and prove that it is alive, and the one that the run started with."""
    import torch

    from absa_batch.extract.checkpoint import Checkpoint
    from absa_batch.extract.extractor import Extractor

    torch.set_num_threads(spec.threads)
    checkpoint = Checkpoint.find(spec.address, spec.model_format)
    if checkpoint.fingerprint() != spec.fingerprint:
        raise RetryableError(f"The model in {checkpoint.folder} is not the one that this run started with.")
    extractor = Extractor.load(checkpoint, device=spec.device, precision=spec.precision)
    if spec.check:
        check_model(extractor)
    return extractor


resident_model = cache(load_model)


def judge(spec: ModelSpec, texts: Sequence[str | None]) -> list[Verdict]:
    """A verdict for each text."""
    extractor = resident_model(spec)
    verdicts: dict[int, Verdict] = {}
    for i, text in enumerate(texts):
        if text is None or not has_letters(text):
            verdicts[i] = Verdict(EMPTY)
        elif language := foreign_language(text, extractor.codec.format.languages):
            verdicts[i] = Verdict(UNSUPPORTED, f"its language is {language}")
    found = iter(extractor.extract([text for i, text in enumerate(texts) if i not in verdicts], spec.task))
    return [verdicts.get(i) or Verdict(SCORED, None, next(found)) for i in range(len(texts))]


def _die_with_parent() -> None:
    def wait() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=wait, daemon=True).start()


def judge_carefully(spec: ModelSpec, texts: Sequence[str | None]) -> list[Verdict]:
    """Like `judge`, for texts that may have killed a process. A text that fails alone is rejected."""
    verdicts: list[Verdict] = []
    todo, child, num_rejected = [texts], None, 0
    try:
        while todo:
            part = todo.pop()
            if child is None:
                child = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _die_with_parent)
                # A failure to load is no text's fault, so it is left to stop the run.
                child.submit(judge, spec, []).result()
            try:
                verdicts += child.submit(judge, spec, part).result()
                continue
            except BrokenProcessPool:
                child, reason = None, "scoring it crashed the worker"
            except Exception as error:
                reason = f"scoring it failed with {type(error).__name__}: {first_line(error)}"
            if len(part) > 1:
                size = -(-len(part) // _SPLIT_WAYS)
                todo += reversed([part[i : i + size] for i in range(0, len(part), size)])
            elif part is texts:  # It has failed only once here, which may be chance.
                todo.append(list(part))
            else:
                verdicts.append(Verdict(REJECTED, reason))
                if (num_rejected := num_rejected + 1) > _MAX_CRASHES_IN_SHARD:
                    raise GateError(f"Over {_MAX_CRASHES_IN_SHARD} reviews of one shard were rejected: {reason}.")
    finally:
        if child:
            child.shutdown(cancel_futures=True)
    return verdicts
