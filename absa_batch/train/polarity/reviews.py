"""A table of texts with labels or stars, and its split into parts that share no text."""

import logging
import random
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import msgspec

from absa_batch.classify.design import preprocess
from absa_batch.core.database import open_database
from absa_batch.core.errors import RequestError
from absa_batch.ingest.cells import load_cells
from absa_batch.ingest.columns import plain
from absa_batch.ingest.files import find_dumps
from absa_batch.ingest.tables import blaming, read_tables
from absa_batch.ingest.values import read_ratings
from absa_batch.train.polarity.recipe import ClassifierRecipe

log = logging.getLogger(__name__)

_LABEL_COLUMNS = ("label", "sentiment", "sentimen", "polarity", "polaritas", "class", "kelas")
_POSITIVE = dict.fromkeys("positive positif pos 1 true".split(), True)
_LABELS = _POSITIVE | dict.fromkeys("negative negatif neg 0 -1 false".split(), False)
_NEGATIONS = frozenset("tidak tidaklah tidakkah tak bukan bukanlah belum belumlah kurang jangan tanpa enggak".split())
_NEGATIVE_BELOW, _POSITIVE_FROM = 2.5, 3.75
_MIN_OF_EACH = 3


class Review(NamedTuple):
    """A labelled text."""

    text: str
    positive: bool


def stop_words(recipe: ClassifierRecipe) -> frozenset[str] | None:
    """The words that the recipe's preprocessing removes. The list is Tala's, which NLTK also ships."""
    if recipe.preprocessing == "none":
        return None
    from stopwordsiso import stopwords

    return frozenset(stopwords("id")) - (frozenset() if recipe.preprocessing == "paper" else _NEGATIONS)


def _rows(address: str, recipe: ClassifierRecipe) -> list[tuple[str, str | None, float | None]]:
    """Each text with its label and its stars out of five. A table with labels has its stars ignored."""
    files, _ = find_dumps([address])
    label = recipe.label_column
    for file in files[: not label]:
        with blaming(file, recipe.table):
            names = {plain(name) for table in read_tables(file, recipe.table) for name in table.header}
        label = next((name for name in _LABEL_COLUMNS if name in names), None)
    options = msgspec.structs.replace(recipe.table, keep=(label,) if label else ())
    with open_database() as db:
        dumps = load_cells(db, files, options)
        if not label and not any("rating" in dump.columns for dump in dumps):
            raise RequestError(f"{address} has no label or rating column. Name one with --set label_column=NAME.")
        read_ratings(db, dumps, options, {})
        return db.sql(
            f"""
            select concat_ws(chr(10), title, text), {"kept_0, null" if label else "null, stars"}
            from cells left join ratings
                on ratings.dump = cells.dump and cell = rating and ratings.source is not distinct from cells.source
            order by cells.rowid
            """
        ).fetchall()


def read_polarity(address: str, recipe: ClassifierRecipe) -> list[Review]:
    """The table's reviews, preprocessed. One or two stars are negative, and four or five positive."""
    rows, removed, reviews = _rows(address, recipe), stop_words(recipe), []
    if unknown := Counter(label for _, label, _ in rows if label and label.lower() not in _LABELS):
        seen = ", ".join(f"{label[:30]!r} ({count})" for label, count in unknown.most_common(5))
        raise RequestError(f"{address} has unknown labels: {seen}. Use positive and negative, or 1 and 0.")
    for text, label, stars in rows:
        decided = label or (stars is not None and not _NEGATIVE_BELOW <= stars < _POSITIVE_FROM)
        if decided and (prepared := preprocess(text, removed)):
            reviews.append(Review(prepared, _LABELS[label.lower()] if label else (stars or 0) >= _POSITIVE_FROM))
    num_positive = sum(review.positive for review in reviews)
    counts = f"{num_positive:,} positive and {len(reviews) - num_positive:,} negative reviews"
    if min(num_positive, len(reviews) - num_positive) < _MIN_OF_EACH:
        raise RequestError(f"{address} has {counts}. Training needs both classes, with {_MIN_OF_EACH} or more of each.")
    log.info(
        "%s: %s; %d rows with no text, no label or middling stars left out.", address, counts, len(rows) - len(reviews)
    )
    return reviews


def split(reviews: Sequence[Review], share: float, rng: random.Random) -> tuple[list[Review], list[Review]]:
    """The rest, and a held-out `share` of each class. Texts that differ only in case or marks stay together."""
    alike = defaultdict(list)
    for review in reviews:
        alike[preprocess(review.text, frozenset())].append(review)
    rest: list[Review] = []
    held: list[Review] = []
    for positive in (False, True):
        groups = [group for group in alike.values() if group[0].positive == positive]
        if len(groups) < 2:
            raise RequestError(f"There are too few different {'positive' if positive else 'negative'} texts to split.")
        rng.shuffle(groups)
        cut = min(len(groups) - 1, max(1, round(share * len(groups))))
        held += [review for group in groups[:cut] for review in group]
        rest += [review for group in groups[cut:] for review in group]
    return rest, held


def thinned(reviews: Sequence[Review], positive_share: float, rng: random.Random) -> list[Review]:
    """As many of the reviews as can be kept with this share of them positive."""
    positive, negative = ([review for review in reviews if review.positive == side] for side in (True, False))
    total = min(len(positive) / positive_share, len(negative) / (1 - positive_share))
    return rng.sample(positive, round(total * positive_share)) + rng.sample(
        negative, round(total * (1 - positive_share))
    )
