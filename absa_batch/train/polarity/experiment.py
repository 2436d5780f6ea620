"""The paper's experiment: every way to balance the classes, fitted several times, on one held-out test part."""

import logging
import random
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean, pstdev
from typing import get_args

import numpy as np
from matplotlib.figure import Figure
from sklearn import metrics
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from absa_batch.core.errors import RequestError
from absa_batch.core.settings import override
from absa_batch.extract.generator import quiet_transformers
from absa_batch.train.polarity.features import Features
from absa_batch.train.polarity.fitting import Fit, Measures, parts_of
from absa_batch.train.polarity.recipe import Augmentation, ClassifierRecipe
from absa_batch.train.polarity.reviews import Review, split, thinned

log = logging.getLogger(__name__)

METHODS = ("none", "class_weights", *get_args(Augmentation))
_TEST_SHARE = 0.2

Chances = dict[str, list[list[float]]]
"""For each method and each of its fits, P(positive) for each test review."""


def _baseline(train: Sequence[Review], test: Sequence[Review]) -> list[float]:
    model = make_pipeline(
        TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True), LogisticRegression(alpha=0.1, class_weight="balanced")
    )
    model.fit([review.text for review in train], [review.positive for review in train])
    return list(model.predict_proba([review.text for review in test])[:, 1])


def _plot(test: Sequence[Review], chances: Chances, path: Path) -> None:
    """Each method's curves, averaged over its fits."""
    truth, grid = [review.positive for review in test], np.linspace(0, 1, 201)
    figure = Figure(figsize=(11, 4.6), layout="constrained")
    roc, pr = figure.subplots(1, 2)
    for method, fits in chances.items():
        rocs = [metrics.roc_curve(truth, fit)[:2] for fit in fits]
        prs = [metrics.precision_recall_curve(truth, fit)[:2] for fit in fits]
        roc.plot(grid, np.mean([np.interp(grid, x, y) for x, y in rocs], 0), label=method)
        pr.plot(grid, np.mean([np.interp(grid, x[::-1], y[::-1]) for y, x in prs], 0))
    roc.set(title="ROC", xlabel="False positive rate", ylabel="True positive rate")
    pr.set(title="Precision and recall", xlabel="Recall", ylabel="Precision")
    roc.legend()
    figure.savefig(path, dpi=110)


def experiment(
    recipe: ClassifierRecipe,
    reviews: Sequence[Review],
    out: Path,
    *,
    fits: int = 5,
    methods: Sequence[str] = METHODS,
    positive_share: float | None = None,
) -> Iterator[str]:
    """Yield the rows of a Markdown table, then write it to `out` with a plot. Fits differ only in their seed."""
    if fits < 1 or not set(methods) <= set(METHODS) or not 0 < (positive_share or 0.5) < 1:
        raise RequestError(f"--fits is from 1, --positive-share is below 1, and methods are {', '.join(METHODS)}.")
    quiet_transformers()
    rng = random.Random(recipe.seed)
    rest, test = split(thinned(reviews, positive_share, rng) if positive_share else reviews, _TEST_SHARE, rng)
    log.info("Testing on %d reviews.", len(test))
    chances: Chances = {}
    frozen = Features(recipe, out)

    def row(method: str, found: list[list[float]]) -> str:
        chances[method] = found
        columns = zip(*(Measures.of(test, fit) for fit in found), strict=True)
        cells = (f"{fmean(c):.3f}" + (f" ± {pstdev(c):.3f}" if len(c) > 1 else "") for c in columns)
        return f"| {method} | {' | '.join(cells)} |"

    lines = ["| Method | Precision | Recall | Specificity | AUC-ROC | AUC-PR |", "|---" * 6 + "|"]
    lines.append(row("TF-IDF logistic regression", [_baseline(rest, test)]))
    yield from lines
    for method in methods:
        parts, found = parts_of(rest, override(recipe, {"balance": method})), []
        for number in range(fits):
            seeded = override(recipe, {"balance": method, "seed": recipe.seed + number})
            found.append(Fit(seeded, parts, Features(seeded, out) if recipe.fine_tune else frozen, out).chances(test))
        lines.append(row(method, found))
        yield lines[-1]
    (out / "table.md").write_text("\n".join(lines) + "\n", encoding="utf-8")
    _plot(test, chances, out / "curves.png")
