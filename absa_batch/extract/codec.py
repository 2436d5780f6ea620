"""Words to prompts, triplets to answers, and answers back to triplets.

A token sequence is held as a string with one character for each token id. Joining, searching and
parsing then run at the speed of `str` and `re`, and no text is ever decoded from tokens.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from absa_batch.core.records import Sentiment, Span, WordTriplet
from absa_batch.core.tasks import TASKS
from absa_batch.extract.formats import ASPECT, OPINION, SENTIMENT, SENTINEL, TEXT, ModelFormat

Tokens = str

NUM_SENTINELS = 100
_SPARE_REPEATS = 2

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
    """A tuple as an answer spells it. Spans outside the task are empty, and the sentiment is then neutral."""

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
    """One task of one format, spelled in one tokenizer's tokens."""

    def __init__(self, model_format: ModelFormat, tokenizer: Tokenizer, eos_id: int, task: str = "aste") -> None:
        self.format, self._elements = model_format, TASKS[task]
        templates = model_format if task == "aste" else model_format.tasks[task]
        self._tokenizer = tokenizer
        tokenizer.no_padding()
        tokenizer.no_truncation()
        self.word = lru_cache(maxsize=1 << 17)(self._word)
        self.eos = chr(eos_id)
        before, _, after = templates.prompt.partition(TEXT)
        self._before, self._after = self.literal(before), self.literal(after) + self.eos
        self.parts = templates.triplet.split()
        self.separator = self.literal(model_format.separator)
        self.implicit = self.literal(model_format.implicit)
        self.empty = self.literal(model_format.empty)
        self.sentiments = {name: self.literal(word) for name, word in model_format.sentiments.items()}
        self._sentiment_of = {tokens: name for name, tokens in self.sentiments.items()}
        self._markers = {part: self.literal(part) for part in self.parts if part[0] != "{"}
        counted = range(NUM_SENTINELS if SENTINEL in self.parts else 0)
        self._sentinels = [self.literal(f"<extra_id_{n}>") for n in counted]
        self._pattern = self._triplet_pattern()
        shortest = self.answer(["?"], [WordTriplet((0, 1), (0, 1), next(iter(self.sentiments)))])
        self.steps_per_token = len(shortest + self.separator)
        """An answer may be this long for each token of its prompt: room for a triplet on every word."""

    def _encode(self, word: str) -> Tokens:
        return "".join(map(chr, self._tokenizer.encode(word, add_special_tokens=False).ids))

    def literal(self, template: str) -> Tokens:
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

        def spell(span: Span) -> Tokens:
            return self.literal(f"{span[0]} , {span[1] - 1}") if self.format.indexes else "".join(pieces[slice(*span)])

        spelled = []
        ordered = sorted(triplets, key=lambda t: (t.opinion, t.aspect or (), t.sentiment))
        distinct = {tuple(getattr(triplet, element) for element in self._elements): triplet for triplet in ordered}
        for n, (aspect, opinion, sentiment) in enumerate(distinct.values()):
            fields = {
                ASPECT: spell(aspect) if aspect else self.implicit,
                OPINION: spell(opinion),
                SENTIMENT: self.sentiments[sentiment],
            }
            spelled.append("".join(fields[p] if p in fields else self.marker(n, i) for i, p in enumerate(self.parts)))
        return (self.separator.join(spelled) or self.empty) + self.eos

    def _triplet_pattern(self) -> Callable[[Tokens], Iterator[re.Match[str]]]:
        def any_of(choices: Sequence[Tokens]) -> str:
            return "|".join(map(re.escape, sorted(choices, key=len, reverse=True)))

        # Indexes hold a comma of their own, and a span never runs past the end of the answer.
        some = f"[^{re.escape(self.eos)}]+?"
        span = f"{some}{re.escape(self.literal(','))}{some}" if self.format.indexes else some
        patterns = {part: re.escape(tokens) for part, tokens in self._markers.items()} | {
            ASPECT: f"(?P<aspect>{span})",
            OPINION: f"(?P<opinion>{span})",
            SENTIMENT: f"(?P<sentiment>{any_of(list(self._sentiment_of))})",
            SENTINEL: f"(?:{any_of(self._sentinels)})",
        }
        triplet = "".join(patterns[part] for part in self.parts)
        if self.parts[-1] in (ASPECT, OPINION):
            triplet += f"(?={any_of([self.separator, self.eos])})"
        return re.compile(f"(?:^|{re.escape(self.separator)}){triplet}").finditer

    def parse(self, answer: Tokens) -> list[Mention]:
        """The finished triplets of an answer."""
        mentions = []
        for match in self._pattern(answer):
            said = match.groupdict()
            aspect, sentiment = said.get("aspect", ""), self._sentiment_of.get(said.get("sentiment", ""), "neutral")
            steps = slice(*match.span())
            mentions.append(
                Mention(None if aspect == self.implicit else aspect, said.get("opinion", ""), sentiment, steps)
            )
        return mentions

    def is_stuck(self, prompt: Prompt, answer: Tokens) -> bool:
        """Whether an unfinished answer keeps saying one pair, more often than the text could hold it."""
        said, count = Counter(mention[:2] for mention in self.parse(answer)), prompt.tokens.count
        return any(
            times > count(opinion) * (count(aspect) if aspect else 1) + _SPARE_REPEATS
            for (aspect, opinion), times in said.items()
        )
