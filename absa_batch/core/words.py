"""Reviews to words, and words to the windows that a model reads at once."""

import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

import regex

from absa_batch.core.errors import RequestError

_LETTERS = r"[\p{L}\p{N}][\p{L}\p{M}\p{N}]*"
_JOINER = r"(?:[-'’]|(?<=\d)[.,:](?=\d))"  # check-in, don't, 20.00
_MARKS = r"[^\s\p{L}\p{N}\p{Cf}\p{Cc}\p{Cs}]"
_WORD = regex.compile(rf"{_LETTERS}(?:{_JOINER}{_LETTERS})*|{_MARKS}(?:{_MARKS}|\u200d)*")
_FULL_STOP = regex.compile(r"[.!?…。\p{So}\p{Extended_Pictographic}]")
_TEXTS_AT_ONCE = 8192

SENTENCE_ENDS = frozenset(".!?")
MAX_WORD_CHARS = 40
CONTEXT_WORDS = 8
"""How far a window looks past a cut that falls inside a sentence."""


class Window(NamedTuple):
    """Words `start:end` are read. Opinions that begin in `own_start:own_end` are kept."""

    start: int
    end: int
    own_start: int
    own_end: int


def text_chunks(texts: Iterable[str | None]) -> Iterator[list[str]]:
    """A caller's texts, a few thousand at a time. None is an empty text."""
    if isinstance(texts, str):
        raise RequestError("This takes a list of texts. For one text, pass [text].")
    remaining = iter(texts)
    while chunk := list(islice(remaining, _TEXTS_AT_ONCE)):
        for text in chunk:
            if not isinstance(text, str | None):
                raise RequestError(f"A text must be a string or None, not {text!r}.")
        yield [text or "" for text in chunk]


def split_words(text: str) -> list[str]:
    """The words of a text as typed. A run of punctuation or emoji is one word."""
    words: list[str] = _WORD.findall(text)
    return words


def word_offsets(text: str) -> list[tuple[int, int]]:
    """Where each of `split_words(text)` starts and ends."""
    return [match.span() for match in _WORD.finditer(text)]


@lru_cache(maxsize=1 << 17)
def reading(word: str) -> str:
    """What a model is shown for a word.

    A run of marks shrinks to one, so `</s>` or `<extra_id_0>` in a review never reaches a tokenizer
    whole. Emoji read as a full stop, since guests end sentences with them.
    """
    if word[0].isalnum():
        return unicodedata.normalize("NFKC", word[:MAX_WORD_CHARS]).replace("’", "'")
    if word[0] not in SENTENCE_ENDS and _FULL_STOP.search(word):
        return "."
    return word[0]


def read_words(text: str) -> list[str]:
    """The reading of each word of a text."""
    return list(map(reading, split_words(text)))


def split_windows(words: Sequence[str], max_words: int) -> Iterator[Window]:
    """Cover the readings with windows of whole sentences. Each word is owned by one window.

    A sentence longer than `max_words` is cut between words, and both sides of the cut also see a
    few words of the other, so that `AC rusak` is found wherever the cut falls.
    """
    context = min(CONTEXT_WORDS, max_words // 4)
    start = own_start = 0
    while len(words) - start > max_words:
        end = start + max_words
        stop = next((i for i in range(end, own_start, -1) if words[i - 1] in SENTENCE_ENDS), None)
        if stop is None:
            yield Window(start, end, own_start, end - context)
            start, own_start = end - 2 * context, end - context
        else:
            yield Window(start, stop, own_start, stop)
            start = own_start = stop
    if words:
        yield Window(start, len(words), own_start, len(words))
