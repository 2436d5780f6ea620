"""The paper's supplementary tasks, read from files laid out as IndoNLU's."""

import csv
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import Literal

from absa_batch.core.errors import RequestError
from absa_batch.core.words import read_words
from absa_batch.train.labelled import read_lines

Kind = Literal["pos", "sentiment", "emotion"]

QUESTIONS: dict[Kind, str] = {"pos": "| part of speech :", "sentiment": "| sentiment :", "emotion": "| emotion :"}
"""What follows the text in each task's prompt."""

_LAYOUTS = {"pos": "a word, a tab and its tag", "sentiment": "a text, a tab and its label", "emotion": "label,text"}


def _rows(kind: Kind, path: Path) -> Iterator[list[str]]:
    lines = read_lines(path)
    rows = csv.reader(lines) if kind == "emotion" else csv.reader(lines, delimiter="\t", quoting=csv.QUOTE_NONE)
    for row in rows:
        if row and len(row) != 2:
            raise RequestError(f"{path}, line {rows.line_num}: expected {_LAYOUTS[kind]}")
        yield row


def read_supplementary(kind: Kind, path: Path) -> list[tuple[list[str], str]]:
    """Each example's words and its answer."""
    rows = list(_rows(kind, path))
    if kind == "pos":
        sentences = (list(sentence) for filled, sentence in groupby(rows, bool) if filled)
        pairs = [(" ".join(word for word, _ in s), " ; ".join(map(" ".join, s))) for s in sentences]
    elif kind == "emotion":
        pairs = [(text, label) for label, text in filter(None, rows[1:])]
    else:
        pairs = [(text, label) for text, label in filter(None, rows)]
    return [(words, answer) for text, answer in pairs if (words := read_words(text))]
