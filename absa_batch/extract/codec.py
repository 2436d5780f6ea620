"""Words to prompts, triplets to answers, and answers back to triplets.

A token sequence is held as a string with one character for each token id. Joining, searching and
parsing then run at the speed of `str` and `re`, and no text is ever decoded from tokens.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from absa_batch.core.records import Sentiment, WordTriplet
from absa_batch.extract.formats import ASPECT, OPINION, SENTIMENT, SENTINEL, TEXT, ModelFormat

Tokens = str

NUM_SENTINELS = 100

# What a span may do at a token of the prompt.
MAY_BEGIN, MAY_END, MAY_HOLD = 1, 2, 4


class Prompt(NamedTuple):
    """The encoder's input for one window."""

    tokens: Tokens
    flags: bytes
    """`MAY_BEGIN`, `MAY_END` and `MAY_HOLD`, for each token."""
    word_starts: list[int]
    """The first token of each word, then the token after the last word."""


class Mention(NamedTuple):
    """A triplet as an answer spells it."""

    aspect: Tokens | None
    opinion: Tokens
    sentiment: Sentiment
    steps: slice
    """Its place in the answer."""


def to_ids(tokens: Tokens) -> NDArray[np.int64]:
    """Token ids as numbers."""
    return np.frombuffer(tokens.encode("utf-32-le", "surrogatepass"), np.uint32).astype(np.int64)


def from_ids(ids: Sequence[int] | NDArray[np.int64]) -> Tokens:
    """The inverse of `to_ids`."""
    return np.asarray(ids, np.uint32).tobytes().decode("utf-32-le", "surrogatepass")


class Codec:
    """One format, spelled in one tokenizer's tokens."""

    def __init__(self, model_format: ModelFormat, tokenizer: Tokenizer, eos_id: int) -> None:
        self.format = model_format
        self._tokenizer = tokenizer
        tokenizer.no_padding()
        tokenizer.no_truncation()
        self.word = lru_cache(maxsize=1 << 17)(self._word)
        self.eos = chr(eos_id)
        before, _, after = model_format.prompt.partition(TEXT)
        self._before, self._after = self._literal(before), self._literal(after) + self.eos
        self.parts = model_format.triplet.split()
        self.separator = self._literal(model_format.separator)
        self.implicit = self._literal(model_format.implicit)
        self.empty = self._literal(model_format.empty)
        self.sentiments = {name: self._literal(word) for name, word in model_format.sentiments.items()}
        self._sentiment_of = {tokens: name for name, tokens in self.sentiments.items()}
        self._markers = {part: self._literal(part) for part in self.parts if part[0] != "{"}
        counted = range(NUM_SENTINELS if SENTINEL in self.parts else 0)
        self._sentinels = [self._literal(f"<extra_id_{n}>") for n in counted]
        self._pattern = self._triplet_pattern()

    def _encode(self, word: str) -> Tokens:
        return "".join(map(chr, self._tokenizer.encode(word, add_special_tokens=False).ids))

    def _literal(self, template: str) -> Tokens:
        """Template words. mT5 holds its sentinels as ordinary pieces, and T5 as added tokens."""
        tokens = ""
        for word in template.split():
            pieces = (f"▁{word}", word) if word[0] == "<" else ()
            known = [i for i in map(self._tokenizer.token_to_id, pieces) if i is not None]
            tokens += chr(known[0]) if known else self._encode(word)
        return tokens

    def _word(self, word: str) -> tuple[Tokens, bytes]:
        """A word's tokens and their flags. A span neither begins nor ends on punctuation."""
        tokens = self._encode(word.lower() if self.format.lowercase else word) or self._encode("?")
        flags = bytearray([MAY_HOLD] * len(tokens))
        if word[:1].isalnum():
            flags[0] |= MAY_BEGIN
            flags[-1] |= MAY_END
        return tokens, bytes(flags)

    def prompt(self, words: Sequence[str]) -> Prompt:
        """The prompt for a window's readings."""
        pieces, flags = zip(*map(self.word, words), strict=True)
        tokens = self.wrap("".join(pieces))
        # A span that ran on into closing punctuation could never end.
        held = bytes(len(self._before)) + b"".join(flags).rstrip(bytes([MAY_HOLD]))
        starts = list(accumulate(map(len, pieces), initial=len(self._before)))
        return Prompt(tokens, held.ljust(len(tokens), b"\0"), starts)

    def wrap(self, text: Tokens) -> Tokens:
        """The text inside the prompt's template."""
        return self._before + text + self._after

    def marker(self, triplet: int, part: int) -> Tokens:
        """The fixed tokens at one place of the answer's nth triplet."""
        if self.parts[part] != SENTINEL:
            return self._markers[self.parts[part]]
        count = triplet * self.parts.count(SENTINEL) + self.parts[:part].count(SENTINEL)
        return self._sentinels[count % NUM_SENTINELS]

    def answer(self, pieces: Sequence[Tokens], triplets: Sequence[WordTriplet]) -> Tokens:
        """The answer to learn, with opinions in text order, given each word's tokens."""
        spelled = []
        ordered = sorted(set(triplets), key=lambda t: (t.opinion, t.aspect or (), t.sentiment))
        for n, (aspect, opinion, sentiment) in enumerate(ordered):
            fields = {
                ASPECT: "".join(pieces[slice(*aspect)]) if aspect else self.implicit,
                OPINION: "".join(pieces[slice(*opinion)]),
                SENTIMENT: self.sentiments[sentiment],
            }
            spelled.append("".join(fields[p] if p in fields else self.marker(n, i) for i, p in enumerate(self.parts)))
        return (self.separator.join(spelled) or self.empty) + self.eos

    def _triplet_pattern(self) -> Callable[[Tokens], Iterator[re.Match[str]]]:
        def any_of(choices: Sequence[Tokens]) -> str:
            return "|".join(map(re.escape, sorted(choices, key=len, reverse=True)))

        patterns = {part: re.escape(tokens) for part, tokens in self._markers.items()} | {
            ASPECT: "(?P<aspect>.+?)",
            OPINION: "(?P<opinion>.+?)",
            SENTIMENT: f"(?P<sentiment>{any_of(list(self._sentiment_of))})",
            SENTINEL: f"(?:{any_of(self._sentinels)})",
        }
        triplet = "".join(patterns[part] for part in self.parts)
        return re.compile(f"(?:^|{re.escape(self.separator)}){triplet}", re.DOTALL).finditer

    def parse(self, answer: Tokens) -> list[Mention]:
        """The finished triplets of an answer."""
        return [
            Mention(
                None if match["aspect"] == self.implicit else match["aspect"],
                match["opinion"],
                self._sentiment_of[match["sentiment"]],
                slice(*match.span()),
            )
            for match in self._pattern(answer)
        ]
