"""The facts that a model finds in a review."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

Sentiment = Literal["positive", "negative", "neutral"]
SENTIMENTS: tuple[Sentiment, ...] = ("positive", "negative", "neutral")

Span = tuple[int, int]
"""A half-open range of word indexes."""


def overlap(a: Span, b: Span) -> bool:
    """Whether two spans share a word."""
    return a[0] < b[1] and b[0] < a[1]


class WordTriplet(NamedTuple):
    """A triplet by word position. `aspect` is None when it is implicit."""

    aspect: Span | None
    opinion: Span
    sentiment: Sentiment


class Example(NamedTuple):
    """Words with their triplets, from a labelled file or from a teacher."""

    words: list[str]
    triplets: list[WordTriplet]


@dataclass(frozen=True, slots=True)
class Triplet:
    """One thing that a guest said about one aspect.

    Offsets are half-open and count code points in the untouched review. The three aspect fields
    are None for an implicit aspect, and so is every field outside the task that was asked for.
    """

    aspect: str | None
    aspect_start: int | None
    aspect_end: int | None
    opinion: str | None
    opinion_start: int | None
    opinion_end: int | None
    sentiment: Sentiment | None
    confidence: float
