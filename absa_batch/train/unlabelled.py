"""Raw reviews, cut into the windows that teachers label."""

import random
from collections.abc import Iterator, Sequence
from typing import Annotated

import duckdb
import msgspec

from absa_batch.core.errors import RequestError, first_line
from absa_batch.core.records import Example
from absa_batch.core.settings import Count, Settings, Share
from absa_batch.core.words import read_words, split_windows
from absa_batch.train.spelling import Spelling

_RUN_WORDS = 6

Factor = Annotated[float, msgspec.Meta(gt=0)]


class Source(Settings, frozen=True, kw_only=True):
    """Reviews to draw windows from, and how those are labelled."""

    path: str
    """Parquet files with a `text` column: one, or a glob."""
    where: str = "true"
    """A SQL condition on their rows."""
    windows: Count
    """How many windows to draw, at most."""
    style: str = ""
    """Whose conventions a tagger follows. One that has not learnt these follows its first set's."""
    sure: Share | None = None
    """The taggers are spared a window whose triplets the models all find with this confidence."""
    tagger_weights: tuple[Factor, ...] = (1.0,)
    """The weight of each tagger's vote. A tagger that has none is not asked."""
    threshold: Share = 0.5
    """The share of the vote that an opinion needs."""
    complaints: float = 1.0
    """Multiplies the odds of a negative opinion, for reviews whose stars make one likely."""
    silent_share: Share = 1.0
    """How many of the windows without a triplet are kept. Under low stars, most of those are the teachers' misses."""


def _runs(words: Sequence[str], spelling: Spelling) -> Iterator[tuple[str, ...]]:
    """Each run of a few words, or the whole text when it is shorter."""
    plain = [spelling.standardise(word) for word in words if word[0].isalnum()]
    return (tuple(plain[i : i + _RUN_WORDS]) for i in range(max(1, len(plain) - _RUN_WORDS + 1)))


def _texts(source: Source) -> list[str]:
    try:
        with duckdb.connect(config={"autoinstall_known_extensions": False}) as db:
            rows = db.read_parquet(source.path).filter(source.where).select("text").fetchall()
    except duckdb.Error as error:
        raise RequestError(f"Cannot read {source.path}: {first_line(error)}") from error
    return sorted({text for (text,) in rows if text})


def draw_windows(
    source: Source, dev: Sequence[Example], spelling: Spelling, max_words: int, seed: int
) -> list[list[str]]:
    """Distinct windows of random reviews. Asking for more only adds to the end.

    Raw dumps may hold the dev reviews as first typed. A window that shares a run of words with
    a dev review is left out, or the dev score would flatter the student.
    """
    dev_runs = {run for example in dev for run in _runs(example.words, spelling)}
    texts = _texts(source)
    random.Random(seed).shuffle(texts)
    drawn: dict[str, list[str]] = {}
    for words in map(read_words, texts):
        for window in split_windows(words, max_words):
            part = words[window.start : window.end]
            if any(word[0].isalnum() for word in part) and dev_runs.isdisjoint(_runs(part, spelling)):
                drawn.setdefault(" ".join(part).lower(), part)
        if len(drawn) >= source.windows:
            break
    return list(drawn.values())[: source.windows]
