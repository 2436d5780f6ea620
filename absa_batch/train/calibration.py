"""Making a confidence mean the chance of being right, and measuring how well it does."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from absa_batch.core.metrics import spell, tuples
from absa_batch.core.records import Example, WordTriplet
from absa_batch.extract.formats import Calibration, log_odds

_BINS = 10
_MIN_OF_EACH = 10
"""With fewer right or wrong triplets than this, a fit would be noise."""

Outcome = tuple[float, bool]
"""A predicted triplet's confidence, and whether it was right."""


class Bin(NamedTuple):
    """Triplets whose confidence lies in one tenth of the range."""

    triplets: int
    confidence: float
    right: float


def outcomes(gold: Sequence[Example], found: Sequence[Mapping[WordTriplet, float]]) -> list[Outcome]:
    """The outcome of each predicted triplet, by the metric's rule."""
    results = []
    for example, confidences in zip(gold, found, strict=True):
        left = tuples(example, "aste")
        for triplet, confidence in sorted(confidences.items(), key=lambda item: -item[1]):
            spelled = tuple(spell(example.words, element) for element in triplet)
            results.append((confidence, left[spelled] > 0))
            left[spelled] -= 1
    return results


def fit_calibration(results: Sequence[Outcome]) -> Calibration:
    """The scaling that best explains these outcomes of an uncalibrated model."""
    from sklearn.linear_model import LogisticRegression

    right = [is_right for _, is_right in results]
    if min(right.count(True), right.count(False)) < _MIN_OF_EACH:
        return Calibration()
    line = LogisticRegression().fit([[log_odds(confidence)] for confidence, _ in results], right)
    return Calibration(round(max(0.0, float(line.coef_[0, 0])), 4), round(float(line.intercept_[0]), 4))


def reliability(results: Sequence[Outcome]) -> list[Bin]:
    """The bins that hold a triplet."""
    table = np.array(results, float).reshape(-1, 2)
    number = np.minimum(table[:, 0] * _BINS, _BINS - 1).astype(int)
    return [Bin(int((number == n).sum()), *table[number == n].mean(0).tolist()) for n in np.unique(number)]


def calibration_error(bins: Sequence[Bin]) -> float:
    """The expected gap between confidence and the share that is right."""
    return sum(b.triplets * abs(b.confidence - b.right) for b in bins) / max(1, sum(b.triplets for b in bins))
