"""Labelled files: the papers' `text####labels` lines, or JSON Lines with character offsets."""

import ast
import logging
import random
import re
from collections.abc import Sequence
from itertools import accumulate
from pathlib import Path

import msgspec

from absa_batch.core.errors import RequestError, first_line
from absa_batch.core.records import SENTIMENTS, Example, Sentiment, Span, WordTriplet
from absa_batch.core.settings import Count, Settings
from absa_batch.core.words import read_words, word_offsets

log = logging.getLogger(__name__)

_SENTIMENT_OF = {name: sentiment for sentiment in SENTIMENTS for name in (sentiment[:3], sentiment)}
_IMPLICIT = [-1]
_SPLIT_CONTRACTION = re.compile(r"(?<=\w) ['’] (?=(?:s|t|d|m|ll|re|ve)\b)")
_COMPLAINT_WEIGHT = 5


class _JsonTriplet(msgspec.Struct, kw_only=True):
    aspect: str | None = None
    aspect_start: int | None = None
    aspect_end: int | None = None
    opinion: str | None = None
    opinion_start: int
    opinion_end: int
    sentiment: str


class _JsonLine(msgspec.Struct):
    text: str
    triplets: list[_JsonTriplet]


def _sentiment(label: str) -> Sentiment:
    if (name := label.strip().lower()) not in _SENTIMENT_OF:
        raise ValueError(f"{label!r} is not one of {', '.join(_SENTIMENT_OF)}")
    return _SENTIMENT_OF[name]


def _from_offsets(line: str) -> Example:
    """A span grows to the whole words that it touches."""
    parsed = msgspec.json.decode(line, type=_JsonLine, strict=False)  # pandas writes 12 as 12.0
    text, offsets = parsed.text, word_offsets(parsed.text)

    def span(spelled: str | None, start: int | None, end: int | None) -> Span:
        if start is None or end is None or not 0 <= start < end <= len(text):
            raise ValueError(f"offsets {start} to {end} are not a part of the text")
        if spelled not in (None, text[start:end]):
            raise ValueError(f"offsets {start} to {end} hold {text[start:end]!r}, not {spelled!r}")
        if not (touched := [i for i, (a, b) in enumerate(offsets) if a < end and start < b]):
            raise ValueError(f"offsets {start} to {end} hold no word")
        return touched[0], touched[-1] + 1

    triplets = []
    for t in parsed.triplets:
        aspect = (t.aspect, t.aspect_start, t.aspect_end)
        opinion = span(t.opinion, t.opinion_start, t.opinion_end)
        triplets.append(WordTriplet(span(*aspect) if any(aspect) else None, opinion, _sentiment(t.sentiment)))
    return Example(read_words(text), triplets)


def _leading_marks(words: Sequence[str]) -> int:
    return next((i for i, word in enumerate(words) if word[0].isalnum()), 0)


def _from_indexes(text: str, labels: Sequence[tuple[list[int], list[int], str]]) -> Example:
    # A file's tokens may hold several of our words ("dll."), so its indexes are moved onto ours.
    tokens = [read_words(token) for token in text.split()]
    words, starts = [word for token in tokens for word in token], list(accumulate(map(len, tokens), initial=0))

    def span(indexes: list[int]) -> Span:
        if not indexes or min(indexes) < 0 or max(indexes) >= len(tokens):
            raise ValueError(f"{indexes} are not words of the text")
        first, last = min(indexes), max(indexes)
        if not (tokens[first] and tokens[last]):
            raise ValueError(f"{indexes} begin or end on no word")
        # Punctuation that is merely glued to a span's first or last token is no part of it.
        return starts[first] + _leading_marks(tokens[first]), starts[last + 1] - _leading_marks(tokens[last][::-1])

    triplets = [WordTriplet(None if a == _IMPLICIT else span(a), span(o), _sentiment(s)) for a, o, s in labels]
    return Example(words, triplets)


def _from_quads(text: str, labels: Sequence[tuple[str, str, str, str]]) -> Example | None:
    """Quads spell their spans. None when one is not in the text, as an implicit opinion is not."""
    words = read_words(_SPLIT_CONTRACTION.sub("'", text))
    letters = "".join(words).lower()
    word_at = {at: i for i, at in enumerate(accumulate((len(word.lower()) for word in words), initial=0))}

    def places(spelled: str) -> list[Span]:
        wanted = "".join(read_words(spelled)).lower().strip(".,!?")
        found = (at for at in word_at if wanted and letters.startswith(wanted, at))
        return [(word_at[at], word_at[at + len(wanted)]) for at in found if at + len(wanted) in word_at]

    triplets = []
    for aspect, _, label, opinion in labels:
        aspects: Sequence[Span | None] = [None] if aspect == "NULL" else places(aspect)
        pairs = [(a, o) for a in aspects for o in places(opinion)]
        if not pairs or label == "conflict":
            return None
        nearest = min(pairs, key=lambda pair: abs((pair[0] or pair[1])[0] - pair[1][0]))
        triplets.append(WordTriplet(*nearest, _sentiment(label)))
    return Example(words, list(dict.fromkeys(triplets)))


def _parse(line: str) -> Example | None:
    text, separator, rest = line.rpartition("####")
    if line.lstrip().startswith("{") and line.rstrip().endswith("}"):
        return _from_offsets(line)
    if not separator:
        raise ValueError("it has no #### and is not a JSON object")
    labels = ast.literal_eval(rest.strip())
    return _from_quads(text, labels) if labels and len(labels[0]) == 4 else _from_indexes(text, labels)


def read_lines(path: Path) -> list[str]:
    """The lines of a UTF-8 file."""
    try:
        return path.read_text(encoding="utf-8-sig").split("\n")
    except (OSError, UnicodeDecodeError) as error:
        raise RequestError(f"Cannot read {path}: {first_line(error)}") from error


def read_labelled(path: Path) -> list[Example]:
    """Read a labelled file. A bad line is named by its number."""
    parsed = []
    for number, line in enumerate(read_lines(path), start=1):
        try:
            if line.strip():
                parsed.append(_parse(line))
        except (ValueError, SyntaxError, TypeError, LookupError, AttributeError, msgspec.DecodeError) as error:
            raise RequestError(f"{path}, line {number}: {first_line(error)}") from error
    examples = [example for example in parsed if example and example.words]
    if not examples:
        raise RequestError(f"{path} holds no labelled lines.")
    if len(examples) < len(parsed):
        log.info("%s: left out %d lines whose labels are not words of their text", path, len(parsed) - len(examples))
    return examples


class LabelledSet(Settings, frozen=True, kw_only=True):
    """A labelled file, and how much of it is learnt in an epoch."""

    path: str
    repeats: Count = 1
    examples: Count | None = None
    """Draw only this many, favouring those with a complaint."""
    max_span_words: Count | None = None
    """Leave out examples with a longer span."""
    style: str = ""
    """A word that tells a tagger whose conventions the labels follow."""

    def read(self) -> list[Example]:
        """Its examples, each as often as it repeats."""
        examples, rng = read_labelled(Path(self.path)), random.Random(0)
        if limit := self.max_span_words:
            examples = [
                e for e in examples if all(s[1] - s[0] <= limit for t in e.triplets for s in (t.aspect, t.opinion) if s)
            ]

        def place(example: Example) -> float:
            return rng.random() / (_COMPLAINT_WEIGHT if any(t.sentiment == "negative" for t in example.triplets) else 1)

        return sorted(examples, key=place)[: self.examples] * self.repeats
