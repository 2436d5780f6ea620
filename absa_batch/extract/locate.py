"""Which words an answer means, when the words that it spells occur more than once."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import product

from absa_batch.core.records import Span, WordTriplet
from absa_batch.core.words import SENTENCE_ENDS
from absa_batch.extract.codec import Mention, Prompt, Tokens

# In words of distance between an aspect and its opinion.
_MARK_COST = {",": 2.0, **dict.fromkeys(SENTENCE_ENDS, 10.0)}
_ASPECT_LAST_COST = 2.5
_REUSED_OPINION_COST = 4.0
_BACKWARD_COST = 2.0
_OVERLAP_COST = 1000.0

Pair = tuple[Span | None, Span]


def _occurrences(prompt: Prompt, tokens: Tokens) -> list[Span]:
    starts, spans = prompt.word_starts, []
    at = prompt.tokens.find(tokens, starts[0], starts[-1])
    while at >= 0:
        first, last = bisect_left(starts, at), bisect_left(starts, at + len(tokens))
        if starts[first] == at and starts[last] == at + len(tokens):
            spans.append((first, last))
        at = prompt.tokens.find(tokens, at + 1, starts[-1])
    return spans


def _cost(words: Sequence[str], taken: Sequence[Pair], pair: Pair) -> float:
    aspect, opinion = pair
    cost = 0.0
    if taken and opinion < taken[-1][1]:
        cost += _BACKWARD_COST
    if any(used[0] < opinion[1] and opinion[0] < used[1] for _, used in taken):
        cost += _REUSED_OPINION_COST
    if aspect is None:
        return cost
    left, right = sorted((aspect, opinion))
    if left[1] > right[0]:
        return cost + _OVERLAP_COST
    cost += sum(_MARK_COST.get(word, 1.0) for word in words[left[1] : right[0]])
    return cost + (_ASPECT_LAST_COST if opinion < aspect else 0.0)


def locate(words: Sequence[str], prompt: Prompt, mentions: Sequence[Mention]) -> Iterator[tuple[WordTriplet, Mention]]:
    """Give each mention the nearest pair of occurrences still free. A mere repeat is dropped."""
    taken: list[Pair] = []
    for mention in mentions:
        aspects = [None] if mention.aspect is None else _occurrences(prompt, mention.aspect)
        pairs = [p for p in product(aspects, _occurrences(prompt, mention.opinion)) if p not in taken]
        if pairs:
            pair = pairs[0] if len(pairs) == 1 else min(pairs, key=partial(_cost, words, taken))
            taken.append(pair)
            yield WordTriplet(*pair, mention.sentiment), mention
