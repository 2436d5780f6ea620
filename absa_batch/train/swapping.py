"""Examples with a span swapped for another of its kind, so that a student does not learn them by heart."""

import random
from collections import defaultdict
from collections.abc import Iterator, Sequence

from absa_batch.core.records import Example, Span, WordTriplet, overlap

Words = tuple[str, ...]
Kind = tuple[str, Words, str]
"""The element that is swapped, the words of the other one, and the sentiment."""


def _words(example: Example, span: Span) -> Words:
    return tuple(map(str.lower, example.words[slice(*span)]))


def _slots(example: Example) -> Iterator[tuple[Kind, Span]]:
    """The spans of each plain remark: an aspect and then its opinion, which share no word with another triplet."""
    spans = [span for triplet in example.triplets for span in triplet[:2] if isinstance(span, tuple)]
    for aspect, opinion, sentiment in example.triplets:
        if aspect and aspect[1] == opinion[0] and sum(overlap(s, (aspect[0], opinion[1])) for s in spans) == 2:
            yield ("aspect", _words(example, opinion), sentiment), aspect
            if not "".join(example.words[opinion[1] : opinion[1] + 1]).isalnum():  # It ends its clause.
                yield ("opinion", _words(example, aspect), sentiment), opinion


def _replaced(example: Example, old: Span, new: Words) -> Example:
    def moved(span: Span) -> Span:
        start, end = (at + (len(new) - old[1] + old[0]) * (at >= old[1]) for at in span)
        return start, end

    triplets = [WordTriplet(a and moved(a), moved(o), sentiment) for a, o, sentiment in example.triplets]
    return Example([*example.words[: old[0]], *new, *example.words[old[1] :]], triplets)


def swap_spans(examples: Sequence[Example], rate: float, rng: random.Random) -> list[Example]:
    """By chance, an aspect gives way to one that has been seen with its opinion, and likewise an opinion."""
    slots, seen = [list(_slots(example)) for example in examples], defaultdict(set)
    for example, own in zip(examples, slots, strict=True):
        for kind, span in own:
            seen[kind].add(_words(example, span))
    # Each counts once, which favours the rare ones.
    choices, swapped = {kind: sorted(spans) for kind, spans in seen.items()}, list(examples)
    for row, own in enumerate(slots):
        for kind, span in sorted(own, key=lambda slot: slot[1], reverse=True):
            if rng.random() < rate:
                swapped[row] = _replaced(swapped[row], span, rng.choice(choices[kind]))
    return swapped
