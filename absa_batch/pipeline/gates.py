"""Checks that stop a run, or warn about one."""

from collections.abc import Sequence
from math import isfinite
from statistics import median
from typing import TYPE_CHECKING

from absa_batch.core.errors import GateError
from absa_batch.store.runs import RunReport

if TYPE_CHECKING:
    from absa_batch.classify.classifier import Classifier
    from absa_batch.extract.extractor import Extractor

# Plain enough for a model of any domain: the text, a word of its opinion, and the sentiment.
_KNOWN_SENTENCES = (
    (
        ("pelayanan sangat baik .", "baik", "positive"),
        ("makanannya enak .", "enak", "positive"),
        ("tempatnya bagus dan saya akan kembali .", "bagus", "positive"),
        ("pelayanan sangat buruk .", "buruk", "negative"),
        ("waktu kami datang , kamarnya kotor .", "kotor", "negative"),
        ("koneksi internet lambat .", "lambat", "negative"),
    ),
    (
        ("the service was excellent .", "excellent", "positive"),
        ("the food is good .", "good", "positive"),
        ("great location .", "great", "positive"),
        ("the service was terrible .", "terrible", "negative"),
        ("the staff were rude .", "rude", "negative"),
        ("the food is bad .", "bad", "negative"),
    ),
)
_MIN_RIGHT = 5

RECENT_RUNS = 14
_MIN_REVIEWS_FOR_DRIFT = 100
_DRIFT_LIMITS = {"triplets_per_review": 0.3, "mean_confidence": 0.1, "reviews_per_second": 0.6}
_STATUS_DRIFT_LIMIT = 0.15


def check_model(extractor: Extractor) -> None:
    """A dead model still writes well-formed answers, so only known sentences can expose it."""
    best = 0
    for sentences in _KNOWN_SENTENCES:
        answers = extractor.extract([text for text, _, _ in sentences])
        right = sum(
            any(word in (t.opinion or "") for t in triplets) and {t.sentiment for t in triplets} == {sentiment}
            for (_, word, sentiment), triplets in zip(sentences, answers, strict=True)
        )
        if right >= _MIN_RIGHT:
            return
        best = max(best, right)
    raise GateError(f"The model got only {best} of {len(sentences)} known sentences right, so it was not used.")


def check_classifier(classifier: Classifier) -> None:
    """Its domain may be far from these sentences, so it need only tell them apart at all."""
    chances = classifier.predict(text for sentences in _KNOWN_SENTENCES for text, _, _ in sentences)
    if not all(map(isfinite, chances)) or len(set(chances)) == 1:
        raise GateError("The classifier gives every text the same answer, or none, so it was not used.")


def check_rejected(num_rejected: int, num_reviews: int, max_share: float, reason: str) -> None:
    """Many rejected rows point to a broken dump or machine."""
    if num_rejected > max(1, max_share * num_reviews):
        raise GateError(
            f"{num_rejected:,} of {num_reviews:,} reviews were rejected, over the max_rejected_share of "
            f"{max_share:g}. One reason: {reason}."
        )


def _num_judged(report: RunReport) -> int:
    return report.scored + report.empty + report.unsupported_language + report.rejected


def drift_warnings(report: RunReport, earlier: Sequence[RunReport]) -> list[str]:
    """How a run differs from the median of recent ones. Small runs are too noisy to compare."""
    alike = [
        r for r in earlier if (r.outcome, r.task) == ("done", report.task) and _num_judged(r) >= _MIN_REVIEWS_FOR_DRIFT
    ]
    if not alike or _num_judged(report) < _MIN_REVIEWS_FOR_DRIFT:
        return []
    warnings = []
    for name, limit in _DRIFT_LIMITS.items():
        # Start-up weighs on a small run's speed, so speed is only compared at a similar size.
        peers = [r for r in alike if name != "reviews_per_second" or 0.5 < r.scored / max(report.scored, 1) < 2]
        history, value = [v for r in peers if (v := getattr(r, name))], getattr(report, name)
        if history and value is not None and abs(value / median(history) - 1) > limit:
            warnings.append(f"{name} drifted to {value:.2f}, from {median(history):.2f} in recent runs")
    for status in ("empty", "unsupported_language", "rejected"):
        share, usual = (
            getattr(report, status) / _num_judged(report),
            median(getattr(r, status) / _num_judged(r) for r in alike),
        )
        if share - usual > _STATUS_DRIFT_LIMIT:
            warnings.append(f"{status} reviews drifted to {share:.0%}, from {usual:.0%} in recent runs")
    return warnings
