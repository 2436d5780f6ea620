"""New examples made of labelled phrases, for two things that real reviews seldom show.

One is a long list of short remarks. The other is a negated complaint, such as "tidak berisik".
"""

import random
from collections import Counter, defaultdict
from collections.abc import Sequence

from absa_batch.core.records import Example, Sentiment, WordTriplet
from absa_batch.core.settings import Count, Settings, Share

_OPPOSITE: dict[Sentiment, Sentiment] = {"positive": "negative", "negative": "positive"}
_MIN_USES = 10
_MIN_AGREEMENT = 0.9
_MAX_PHRASES = 12
_JOINERS: tuple[list[str], ...] = ([","], [","], [","], ["."], ["."], [])

Phrase = tuple[list[str], list[str], Sentiment]
"""An aspect, the opinion right after it, and the sentiment."""


class Recombination(Settings, frozen=True, kw_only=True):
    """How many examples to make, and how."""

    examples: Count
    """For each epoch."""
    negation: str
    """The word that negates an opinion."""
    negated_share: Share


def _phrases(examples: Sequence[Example]) -> list[Phrase]:
    return [
        ([w.lower() for w in words[slice(*aspect)]], [w.lower() for w in words[slice(*opinion)]], sentiment)
        for words, triplets in examples
        for aspect, opinion, sentiment in triplets
        if aspect and aspect[1] == opinion[0] and opinion[1] - aspect[0] <= 4
    ]


def _negatable(phrases: Sequence[Phrase], negation: str) -> list[list[Phrase]]:
    """Phrases by their one-word opinion, for words that the labels show to flip when negated."""
    by_opinion = defaultdict(list)
    for phrase in phrases:
        by_opinion[tuple(phrase[1])].append(phrase)
    groups = []
    for opinion, uses in by_opinion.items():
        [(usual, count)] = Counter(sentiment for _, _, sentiment in uses).most_common(1)
        negated = [sentiment for _, _, sentiment in by_opinion.get((negation, *opinion), [])]
        is_plain = len(opinion) == 1 and count >= max(_MIN_USES, _MIN_AGREEMENT * len(uses))
        if is_plain and usual in _OPPOSITE and negated.count(_OPPOSITE[usual]) > len(negated) / 2:
            groups.append([phrase for phrase in uses if phrase[2] == usual])
    return groups


def recombine(examples: Sequence[Example], recipe: Recombination, max_words: int, rng: random.Random) -> list[Example]:
    """Lists of phrases, some of them negated and given the opposite sentiment."""
    phrases = _phrases(examples)
    groups = _negatable(phrases, recipe.negation)
    # Negated praise is common enough already.
    weights = [4 if group[0][2] == "negative" else 1 for group in groups]

    def draw() -> Phrase:
        if groups and rng.random() < recipe.negated_share:
            aspect, opinion, sentiment = rng.choice(rng.choices(groups, weights)[0])
            return aspect, [recipe.negation, *opinion], _OPPOSITE[sentiment]
        return rng.choice(phrases)

    made = []
    for _ in range(recipe.examples if phrases else 0):
        example = Example([], [])
        for _ in range(rng.randint(1, rng.choice([3, _MAX_PHRASES]))):
            aspect, opinion, sentiment = draw()
            joiner = rng.choice(_JOINERS) if example.words else []
            start = len(example.words) + len(joiner)
            middle, end = start + len(aspect), start + len(aspect) + len(opinion)
            if end <= max_words:
                example.words.extend(joiner + aspect + opinion)
                example.triplets.append(WordTriplet((start, middle), (middle, end), sentiment))
        made.append(example)
    return made
