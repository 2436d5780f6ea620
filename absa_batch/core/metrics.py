"""Exact-match precision, recall and F1, as Indo LEGO-ABSA defines them."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from absa_batch.core.records import Example, Span
from absa_batch.core.tasks import TASKS


class Score(NamedTuple):
    """Micro-averaged percentages."""

    precision: float
    recall: float
    f1: float


def _tuples(example: Example, task: str) -> Counter[tuple[str | None, ...]]:
    """Tuples are made distinct by position, then compared as lower-cased strings."""

    def spell(value: Span | str | None) -> str | None:
        return "".join(example.words[slice(*value)]).lower() if isinstance(value, tuple) else value

    distinct = {tuple(getattr(triplet, e) for e in TASKS[task]) for triplet in example.triplets}
    return Counter(tuple(map(spell, values)) for values in distinct)


def score(gold: Iterable[Example], predicted: Sequence[Example], task: str = "aste") -> Score:
    """Compare predictions with labels. An implicit aspect counts as an aspect."""
    num_right = num_gold = num_predicted = 0
    for expected, found in zip(gold, predicted, strict=True):
        wanted, got = _tuples(expected, task), _tuples(found, task)
        num_right += (wanted & got).total()
        num_gold += wanted.total()
        num_predicted += got.total()
    return Score(
        precision=100 * num_right / max(num_predicted, 1),
        recall=100 * num_right / max(num_gold, 1),
        f1=200 * num_right / max(num_gold + num_predicted, 1),
    )
