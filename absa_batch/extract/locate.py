"""Which words an answer means, when the words that it spells occur more than once."""

from bisect import bisect_left
from collections.abc import Collection, Iterator, Sequence
from itertools import accumulate

from absa_batch.core.records import Span, WordTriplet
from absa_batch.core.words import SENTENCE_ENDS
from absa_batch.extract.codec import MAY_BEGIN, MAY_END, Mention, Prompt, Tokens

# In words of distance between an aspect and its opinion.
_MARK_COST = {",": 2.0, **dict.fromkeys(SENTENCE_ENDS, 10.0)}
_ASPECT_LAST_COST = 2.5
_REUSED_OPINION_COST = 4.0
_BACKWARD_COST = 2.0
_OVERLAP_COST = 1000.0

Pair = tuple[Span | None, Span]


def occurrences(prompt: Prompt, tokens: Tokens) -> list[Span]:
    """Where the tokens stand in the text as whole words."""
    starts, spans = prompt.word_starts, []
    at = prompt.tokens.find(tokens)
    while at >= 0:
        if prompt.flags[at] & MAY_BEGIN and prompt.flags[at + len(tokens) - 1] & MAY_END:
            spans.append((bisect_left(starts, at), bisect_left(starts, at + len(tokens))))
        at = prompt.tokens.find(tokens, at + 1)
    return spans


def _places(prompt: Prompt, mentions: Sequence[Mention]) -> dict[Tokens, list[Span]]:
    """Where each span may stand. In "kamar dan kamar mandi", an answer with both aspects means the first "kamar"."""
    said = {tokens for mention in mentions for tokens in (mention.aspect, mention.opinion) if tokens is not None}
    found = {tokens: occurrences(prompt, tokens) for tokens in said}

    def apart(tokens: Tokens, spans: list[Span]) -> list[Span]:
        longer = [span for other in said if tokens in other and tokens != other for span in found[other]]
        return [(a, b) for a, b in spans if not any(start <= a and b <= end for start, end in longer)] or spans

    return found | {tokens: apart(tokens, spans) for tokens, spans in found.items() if len(spans) > 1}


def _neighbours(aspects: list[Span], opinion: Span) -> list[Span]:
    """The nearest occurrences on either side, and any that begins with the opinion."""
    return aspects[max(0, bisect_left(aspects, opinion[:1]) - 1) : bisect_left(aspects, opinion[1:]) + 1]


def _cheapest(words: Sequence[str], taken: Collection[Pair], pairs: Sequence[Pair]) -> Pair:
    used = {word for _, opinion in taken for word in range(*opinion)}
    latest = max((opinion for _, opinion in taken), default=(0, 0))
    distance = list(accumulate((_MARK_COST.get(word, 1.0) for word in words), initial=0.0))

    def cost(pair: Pair) -> float:
        aspect, opinion = pair
        total = _BACKWARD_COST * (opinion < latest) + _REUSED_OPINION_COST * (not used.isdisjoint(range(*opinion)))
        if aspect is None:
            return total
        left, right = sorted((aspect, opinion))
        if left[1] > right[0]:
            return total + _OVERLAP_COST
        return total + distance[right[0]] - distance[left[1]] + _ASPECT_LAST_COST * (opinion < aspect)

    return min(pairs, key=cost)


def locate(words: Sequence[str], prompt: Prompt, mentions: Sequence[Mention]) -> Iterator[tuple[WordTriplet, Mention]]:
    """Give each mention the nearest pair of occurrences still free. A mere repeat is dropped."""
    taken: set[Pair] = set()
    places = _places(prompt, mentions)
    for mention in mentions:
        opinions = places[mention.opinion]
        pairs: list[Pair] = [(None, opinion) for opinion in opinions]
        if mention.aspect is not None:
            aspects = places[mention.aspect]
            pairs = [(aspect, opinion) for opinion in opinions for aspect in _neighbours(aspects, opinion)]
        if free := [pair for pair in pairs if pair not in taken]:
            pair = free[0] if len(free) == 1 else _cheapest(words, taken, free)
            taken.add(pair)
            yield WordTriplet(*pair, mention.sentiment), mention
