"""Standard Indonesian spellings and the ways that guests type them.

Labelled sets are in standard spelling and real reviews are not. A tagger is therefore shown
standardised words, and a student is trained on respelled ones. Both keep each word in its place.
"""

import random
import re
from collections.abc import Mapping, Sequence

_MIN_TYPO_LETTERS = 4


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
        self._informal = informal
        self._standard = {typed: word for word, forms in informal.items() for typed in forms}

    def standardise(self, word: str) -> str:
        """The standard spelling, in lower case."""
        word = word.lower()
        return self._standard.get(word, word)

    def respell(self, words: Sequence[str], rate: float, typo_rate: float, rng: random.Random) -> list[str]:
        """Swap a share of the words that have informal spellings for one of them, and mistype a share of the rest."""

        def typed(word: str) -> str:
            if word.lower() in self._informal and rng.random() < rate:
                return rng.choice(self._informal[word.lower()])
            return mistype(word, rng) if rng.random() < typo_rate else word

        return list(map(typed, words))
