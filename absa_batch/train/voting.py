"""What teachers believe about a text, and the labels that their vote gives it."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence, Set
from typing import NamedTuple

from absa_batch.core.records import SENTIMENTS, Example, Span, WordTriplet, overlap

_NEGATIVE = SENTIMENTS.index("negative")
_COMMON, _NEVER = 100, 0.006

Chances = dict[WordTriplet, float]
"""Triplets, each with the chance that its opinion is one."""


class Belief(NamedTuple):
    """One teacher's view of one candidate opinion."""

    opinion: Span
    chance: float
    """That these words are an opinion."""
    aspects: list[tuple[Span | None, float]]
    """For each candidate, the chance that it is an aspect of this opinion, if that is one."""
    sentiments: list[float]
    """In the order of `SENTIMENTS`."""


def beliefs_of(confidences: Mapping[WordTriplet, float]) -> list[Belief]:
    """A generative model's triplets, as beliefs."""
    by_opinion = defaultdict(list)
    for triplet in confidences:
        by_opinion[triplet.opinion].append(triplet)
    beliefs = []
    for opinion, triplets in by_opinion.items():
        best = max(triplets, key=confidences.__getitem__)
        chance = max(confidences[best], 1e-6)
        aspects = [(triplet.aspect, confidences[triplet] / chance) for triplet in triplets]
        beliefs.append(Belief(opinion, chance, aspects, [float(s == best.sentiment) for s in SENTIMENTS]))
    return beliefs


def dangling_words(gold: Iterable[Example]) -> frozenset[str]:
    """Common words that labelled opinions all but never end on, such as "tidak" and "the"."""
    seen, last = Counter[str](), Counter[str]()
    for words, triplets in gold:
        seen.update(map(str.lower, words))
        last.update(words[end - 1].lower() for _, end in {triplet.opinion for triplet in triplets})
    return frozenset(word for word, count in seen.items() if count >= _COMMON and last[word] < _NEVER * count)


def _winners(chances: Mapping[Span, float], barred: Collection[Span] = ()) -> dict[Span, float]:
    """The likeliest of each set of overlapping spans. It inherits their chances: they differ only in extent."""
    winners: dict[Span, float] = {}
    for span in sorted(chances, key=lambda span: (span in barred, -chances[span])):
        winner = next((other for other in winners if overlap(span, other)), span)
        winners[winner] = winners.get(winner, 0.0) + chances[span]
    return {span: chance for span, chance in winners.items() if span not in barred}


def _boosted(chance: float, odds: float) -> float:
    return chance * odds / (chance * odds + max(0.0, 1 - chance))


def tally(
    words: Sequence[str],
    votes: Sequence[tuple[float, Sequence[Belief]]],
    complaints: float = 1.0,
    dangling: Collection[str] = (),
) -> Chances:
    """The triplets that weighted beliefs point to. `complaints` multiplies the odds of a negative opinion."""
    total = sum(weight for weight, _ in votes)
    weighted = [(weight / total * belief.chance, belief) for weight, beliefs in votes for belief in beliefs]
    opinions: dict[Span, float] = defaultdict(float)
    for share, belief in weighted:
        opinions[belief.opinion] += share

    chances: Chances = {}
    unfinished = {span for span in opinions if words[span[1] - 1].lower() in dangling}
    for opinion, chance in sorted(_winners(opinions, unfinished).items()):
        backers = [(share / chance, belief) for share, belief in weighted if overlap(belief.opinion, opinion)]
        moods = [sum(share * belief.sentiments[i] for share, belief in backers) for i in range(len(SENTIMENTS))]
        moods[_NEGATIVE] *= complaints
        mood = moods.index(max(moods))
        implicit, explicit = 0.0, defaultdict[Span, float](float)
        for share, belief in backers:
            for aspect, likelihood in belief.aspects:
                if aspect is None:
                    implicit += share * likelihood
                elif not overlap(aspect, opinion):
                    explicit[aspect] += share * likelihood
        # An opinion keeps its likeliest aspect, and any other explicit one that is likely.
        aspects = _winners(explicit)
        best = max(aspects.values(), default=0.0)
        chosen = [a for a, likelihood in aspects.items() if likelihood >= min(best, 0.5)] if best > implicit else [None]
        for aspect in chosen:
            odds = complaints if mood == _NEGATIVE else 1.0
            chances[WordTriplet(aspect, opinion, SENTIMENTS[mood])] = _boosted(chance, odds)
    return chances


def favour(words: Sequence[str], chances: Chances, topics: Iterable[Set[str]], odds: float) -> Chances:
    """Multiply the odds of the likeliest complaint about each topic, which is a set of words.

    A review counts once for a category, so missing its only complaint costs more than missing a second.
    """
    complaints = {
        triplet: [*words[slice(*triplet.opinion)], *words[slice(*triplet.aspect or (0, 0))]]
        for triplet in chances
        if triplet.sentiment == "negative"
    }
    about = ([triplet for triplet, said in complaints.items() if not topic.isdisjoint(said)] for topic in topics)
    firsts = {max(triplets, key=chances.__getitem__) for triplets in about if triplets}
    return chances | {triplet: _boosted(chances[triplet], odds) for triplet in firsts}


def elected(words: list[str], chances: Chances, threshold: float = 0.5, odds: float = 1.0) -> Example:
    """The triplets whose chance, with its odds multiplied, reaches the threshold."""
    return Example(words, [triplet for triplet, chance in chances.items() if _boosted(chance, odds) >= threshold])


def elected_by_one(words: list[str], beliefs: Sequence[Belief]) -> Example:
    """The triplets that one teacher finds alone."""
    return elected(words, tally(words, [(1.0, beliefs)]))
