"""Standard Indonesian spellings and the ways that guests type them.

Labelled sets are in standard spelling and real reviews are not. The teacher is therefore shown
standardised words, and the student is trained on respelled ones. Both keep each word in its place.
"""

import random
from collections.abc import Mapping, Sequence


class Spelling:
    """Converts words in both directions, given each standard word's informal spellings."""

    def __init__(self, informal: Mapping[str, Sequence[str]]) -> None:
        self._informal = informal
        self._standard = {typed: word for word, forms in informal.items() for typed in forms}

    def standardise(self, word: str) -> str:
        """The standard spelling, in lower case."""
        word = word.lower()
        return self._standard.get(word, word)

    def respell(self, words: Sequence[str], rate: float, rng: random.Random) -> list[str]:
        """Swap a share of the words that have informal spellings for one of them."""
        return [
            rng.choice(self._informal[word]) if word in self._informal and rng.random() < rate else word
            for word in words
        ]
