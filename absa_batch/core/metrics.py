"""Exact-match precision, recall and F1, as Indo LEGO-ABSA defines them."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from absa_batch.core.records import Example, Span
from absa_batch.core.tasks import TASKS

Tuples = Counter[tuple[str | None, ...]]
"""One text's tuples for a task. Spans are in lower case and without spaces."""


class Score(NamedTuple):
    """Micro-averaged percentages."""

    precision: float
    recall: float
    f1: float

    @classmethod
    def of(cls, num_right: int, num_gold: int, num_predicted: int) -> Score:
        """From counts of tuples."""
        return cls(
            precision=100 * num_right / max(num_predicted, 1),
            recall=100 * num_right / max(num_gold, 1),
            f1=200 * num_right / max(num_gold + num_predicted, 1),
        )


def spell(words: Sequence[str], value: Span | str | None) -> str | None:
    """An element of a triplet, as it is compared."""
    return "".join(words[slice(*value)]).lower() if isinstance(value, tuple) else value


def tuples(example: Example, task: str) -> Tuples:
    """Tuples are made distinct by position, then compared as strings."""
    distinct = {tuple(getattr(triplet, e) for e in TASKS[task]) for triplet in example.triplets}
    return Counter(tuple(spell(example.words, value) for value in values) for values in distinct)


def counts(gold: Iterable[Tuples], predicted: Iterable[Tuples]) -> list[tuple[int, int, int]]:
    """For each text, how many tuples are right, gold and predicted."""
    return [((wanted & got).total(), wanted.total(), got.total()) for wanted, got in zip(gold, predicted, strict=True)]


def score_tuples(gold: Iterable[Tuples], predicted: Iterable[Tuples]) -> Score:
    """Compare each text's tuples."""
    return Score.of(*map(sum, zip((0, 0, 0), *counts(gold, predicted), strict=True)))


def score(gold: Iterable[Example], predicted: Iterable[Example], task: str = "aste") -> Score:
    """Compare predictions with labels. An implicit aspect counts as an aspect."""
    return score_tuples((tuples(e, task) for e in gold), (tuples(e, task) for e in predicted))
