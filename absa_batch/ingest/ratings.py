"""Ratings, on whichever scale a site uses, as stars out of 5."""

import re
import unicodedata
from collections import Counter
from typing import NamedTuple

_NUMBER = r"\d{1,3}(?:[.,]\d+)?"
_RATING = re.compile(
    rf"(?:rated |rating:? |nilai:? |skor:? |scored |(?P<lead>bintang) )?(?P<value>{_NUMBER})"
    rf"(?:\s*(?:/|dari|out of|of)\s*(?P<scale>{_NUMBER}))?\s*(?P<unit>stars?|bintang|bubbles|lingkaran)?,?",
    re.IGNORECASE,
)
_PLAINLY_OUT_OF_FIVE = 30
"""This many ratings with none above 5 are not a quiet night on a scale of 10."""


class Rating(NamedTuple):
    """A cell's number, and its scale where the cell states one."""

    value: float
    scale: float | None

    def out_of_five(self, file_scale: int) -> float | None:
        """None when the number lies off its scale. Sites write 0 for no rating."""
        scale = self.scale or file_scale
        return round(5 * self.value / scale, 3) if 0 < self.value <= scale else None


def read_rating(text: str) -> Rating | None:
    """Read `4`, `8,3/10`, `4 bintang` or a row of stars."""
    if re.fullmatch(r"[★⭐\ufe0f]+☆*", text):
        return Rating(text.count("★") + text.count("⭐"), 5)
    match = _RATING.fullmatch(unicodedata.normalize("NFKC", text))
    if match is None:
        return None
    value = float(match["value"].replace(",", "."))
    if match["scale"]:
        return Rating(value, float(match["scale"].replace(",", ".")))
    return Rating(value, 5 if (match["lead"] or match["unit"]) and value <= 5 else None)


def choose_scale(values: Counter[float], usual: int | None, *, source_is_named: bool) -> int:
    """The scale of a file's bare numbers: the feed's usual one, unless the file plainly differs.

    A feed without a source is only known by its column names, which two sites may share.
    """
    above_five = sum(count for value, count in values.items() if 5 < value <= 10)
    if usual is None:
        # One stray 7 among hundreds of five-star ratings is a typo.
        return 10 if above_five > values.total() // 100 else 5
    if usual == 5 and above_five > values.total() / 2:
        return 10
    if not source_is_named and max(values) <= 5 and values.total() >= _PLAINLY_OUT_OF_FIVE:
        return 5
    return usual
