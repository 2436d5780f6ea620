"""Standard Indonesian spellings and the ways that guests type them.

Labelled sets are in standard spelling and real reviews are not. A tagger is therefore shown
standardised words, and a student is trained on respelled ones. Both keep each word in its place.
"""

import random
import re
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

from absa_batch.core.settings import Settings, Share
from absa_batch.train.labelled import read_lines

_MIN_TYPO_LETTERS = 4


class Roughening(Settings, frozen=True, kw_only=True):
    """How a student's examples are retyped. Rates are shares of a retyped example's words."""

    share: Share = 0.0
    """Of the examples."""
    tidied_share: Share = 0.0
    """Of the examples, that are first put in standard spelling."""
    slang_rate: Share = 0.5
    """For words in the recipe's `spelling`."""
    lexicon: str | None = None
    """A file of rarer spellings: a header, then lines of an informal word, a tab and the standard one."""
    lexicon_rate: Share = 0.15
    typo_rate: Share = 0.07


@cache
def _read_lexicon(path: str) -> dict[str, list[str]]:
    forms: dict[str, list[str]] = {}
    for informal, _, standard in (line.partition("\t") for line in read_lines(Path(path))[1:]):
        if informal.isalpha():
            forms.setdefault(standard.strip(), []).append(informal)
    return forms


def mistype(word: str, rng: random.Random) -> str:
    """The word with one slip: a letter lost, doubled, swapped or drawn out, or its inner vowels left out."""
    if len(word) < _MIN_TYPO_LETTERS or not word.isalpha():
        return word
    at = rng.randrange(1, len(word) - 1)
    before, letter, after = word[:at], word[at], word[at + 1 :]
    return rng.choice(
        [
            before + after,
            before + letter * 2 + after,
            before + after[0] + letter + after[1:],
            before + rng.choice("aeiounmrskt") + after,
            word + word[-1] * rng.randint(1, 3),
            word[0] + re.sub("[aeiou]", "", word[1:-1], count=rng.randint(1, 3)) + word[-1],
        ]
    )


class Spelling:
    """Converts words in both directions, given each standard word's informal spellings."""

    def __init__(self, informal: Mapping[str, Sequence[str]]) -> None:
        self.informal = informal
        self._standard = {typed: word for word, forms in informal.items() for typed in forms}

    def standardise(self, word: str) -> str:
        """The standard spelling, in lower case."""
        word = word.lower()
        return self._standard.get(word, word)

    def respell(self, words: Sequence[str], roughening: Roughening, rng: random.Random) -> list[str]:
        """The words as a hasty guest would type them."""
        rare = _read_lexicon(roughening.lexicon) if roughening.lexicon else {}
        tables = ((self.informal, roughening.slang_rate), (rare, roughening.lexicon_rate))

        def typed(word: str) -> str:
            for table, rate in tables:
                if word.lower() in table and rng.random() < rate:
                    return rng.choice(table[word.lower()])
            return mistype(word, rng) if rng.random() < roughening.typo_rate else word

        if rng.random() < roughening.tidied_share:
            words = list(map(self.standardise, words))
        return list(map(typed, words)) if rng.random() < roughening.share else list(words)
