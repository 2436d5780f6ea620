"""Labelled files in the papers' form: `text####[([aspect words], [opinion words], 'POS')]`."""

import ast
from collections.abc import Iterable
from pathlib import Path

from absa_batch.core.errors import RequestError, first_line
from absa_batch.core.records import SENTIMENTS, Example, Span, WordTriplet
from absa_batch.core.words import read_words

_SENTIMENT_OF = {sentiment[:3].upper(): sentiment for sentiment in SENTIMENTS}
_IMPLICIT = [-1]


def _parse(line: str) -> Example:
    text, separator, labels = line.rpartition("####")
    if not separator:
        raise ValueError("it has no ####")
    # A file's tokens may hold several of our words ("dll."), so its indexes are moved onto ours.
    words: list[str] = []
    starts = [0]
    for token in text.split():
        words += read_words(token)
        starts.append(len(words))

    def span(indexes: list[int]) -> Span:
        if not indexes or min(indexes) < 0 or max(indexes) >= len(starts) - 1:
            raise ValueError(f"{indexes} are not words of the text")
        return starts[min(indexes)], starts[max(indexes) + 1]

    triplets = []
    for aspect, opinion, label in ast.literal_eval(labels.strip()):
        if label not in _SENTIMENT_OF:
            raise ValueError(f"{label!r} is not one of {', '.join(_SENTIMENT_OF)}")
        aspect_span = None if aspect == _IMPLICIT else span(aspect)
        triplets.append(WordTriplet(aspect_span, span(opinion), _SENTIMENT_OF[label]))
    return Example(words, triplets)


def read_labelled(path: Path) -> list[Example]:
    """Read a labelled file. A bad line is named by its number."""
    try:
        lines = path.read_text(encoding="utf-8-sig").split("\n")
    except (OSError, UnicodeDecodeError) as error:
        raise RequestError(f"Cannot read {path}: {first_line(error)}") from error
    examples = []
    for number, line in enumerate(lines, start=1):
        try:
            if line.strip():
                examples.append(_parse(line))
        except (ValueError, SyntaxError, TypeError) as error:
            raise RequestError(f"{path}, line {number}: {first_line(error)}") from error
    if not examples:
        raise RequestError(f"{path} holds no labelled lines.")
    return examples


def write_labelled(path: Path, examples: Iterable[Example]) -> None:
    """Write a file that `read_labelled` reads back. It appears whole or not at all."""
    lines = []
    for words, triplets in examples:
        labels = [
            (list(range(*aspect)) if aspect else _IMPLICIT, list(range(*opinion)), mood[:3].upper())
            for aspect, opinion, mood in triplets
        ]
        lines.append(f"{' '.join(words)}####{labels}\n")
    partial = path.with_suffix(".partial")
    partial.write_text("".join(lines), encoding="utf-8")
    partial.replace(path)
