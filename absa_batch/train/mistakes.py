"""Wrong and missed triplets, sorted into the kinds of Indo LEGO-ABSA's error analysis that a program can tell."""

from collections.abc import Iterator
from typing import NamedTuple

from absa_batch.core.metrics import spell, tuples
from absa_batch.core.records import Example, Span, WordTriplet, overlap

KINDS = {
    "incomplete": "the right triplet, but a span begins or ends on another word",
    "sentiment": "the right spans with the wrong sentiment",
    "implicit": "the right opinion, but only one side gives it an aspect",
    "pos_confuse": "the right opinion with the wrong aspect",
    "series": "one too many or too few, where an aspect or opinion is shared",
    "train_data": "a triplet in a text that has no labels",
    "underperform": "any other triplet that is missed or extra",
}


class Mistake(NamedTuple):
    """A missed triplet, an extra one, or the two that stand for each other."""

    kind: str
    text: str
    expected: str | None
    found: str | None


def _unmatched(example: Example, other: Example) -> list[WordTriplet]:
    """Triplets that the metric finds no partner for. Those in the very same place are partners first."""
    surplus, left = tuples(example, "aste") - tuples(other, "aste"), []
    for triplet in sorted(dict.fromkeys(example.triplets), key=other.triplets.__contains__):
        if surplus[key := tuple(spell(example.words, element) for element in triplet)] > 0:
            surplus[key] -= 1
            left.append(triplet)
    return left


def _confusion(expected: WordTriplet, found: WordTriplet) -> str | None:
    if not overlap(expected.opinion, found.opinion):
        return None
    if (expected.aspect is None) != (found.aspect is None):
        return "implicit"
    if expected.aspect and found.aspect and not overlap(expected.aspect, found.aspect):
        return "pos_confuse"
    return "incomplete" if expected.sentiment == found.sentiment else "sentiment"


def mistakes(gold: Example, predicted: Example) -> Iterator[Mistake]:
    """Every triplet that costs the text a point of precision or recall, once."""

    def show(triplet: WordTriplet | None) -> str | None:
        def words(span: Span | None) -> str:
            return " ".join(gold.words[slice(*span)]) if span else "NULL"

        return triplet and f"({words(triplet.aspect)}, {words(triplet.opinion)}, {triplet.sentiment})"

    def alone(triplet: WordTriplet, among: Example) -> str:
        others = (t for t in among.triplets if t != triplet)
        shares = any(t.opinion == triplet.opinion or (t.aspect and t.aspect == triplet.aspect) for t in others)
        return "train_data" if not gold.triplets else "series" if shares else "underperform"

    text, missed, extra = " ".join(gold.words), _unmatched(gold, predicted), _unmatched(predicted, gold)
    pairs = [(kind, a, b) for a in missed for b in extra if (kind := _confusion(a, b))]
    for kind, expected, found in sorted(pairs, key=lambda pair: list(KINDS).index(pair[0])):
        if expected in missed and found in extra:
            missed.remove(expected)
            extra.remove(found)
            yield Mistake(kind, text, show(expected), show(found))
    yield from (Mistake(alone(triplet, gold), text, show(triplet), None) for triplet in missed)
    yield from (Mistake(alone(triplet, predicted), text, None, show(triplet)) for triplet in extra)
