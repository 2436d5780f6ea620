"""Dates as dumps write them, in Indonesian or English."""

import re
from collections.abc import Iterable
from datetime import date, datetime, time, timedelta
from functools import lru_cache
from typing import TYPE_CHECKING, Literal, NamedTuple, cast
from zoneinfo import ZoneInfo

from absa_batch.ingest.options import DateOrder

if TYPE_CHECKING:
    from dateparser.date import DateDataParser

Precision = Literal["day", "month", "year"]

NUMERIC = r"^(\d\d?)[-/.](\d\d?)[-/.](\d{4}|\d\d)\b"
"""A date whose order of day and month is not plain."""

_CLOCK = re.compile(r"[ ,T]+(?:pukul |at )?(\d\d?)[:.](\d\d)(?:[:.](\d\d))?\s*(?:([ap])\.?m\.?)?\s*(wib)?$", re.I)
_YEAR_FIRST = re.compile(r"(\d{4})[-/.](\d\d?)(?:[-/.](\d\d?))?")
_MONTH_FIRST = re.compile(r"(\d\d?)[-/](\d{4})")
_LEAD_IN = re.compile(
    r"^(?:diedit|edited|diulas|reviewed|ditulis|written|posted|jum'at)\b(?: pada| on)?[:,]?\s*"
    r"|(?:(?<=lalu)|(?<=ago))\s+(?:di|on)\s.*$",
    re.IGNORECASE | re.DOTALL,
)
_UNKNOWN_TO_DATEPARSER = {r"\bags\b": "agu", r"^sejam\b": "1 jam", r"^minggu (?=(yang )?lalu)": "1 minggu "}
_SPREADSHEET_EPOCH = datetime(1899, 12, 30)
_YEARS = range(1990, 2100)
_TWO_BASES = (date(2001, 7, 15), date(2003, 7, 15))


class Moment(NamedTuple):
    """A time in the business's zone. It is None for a relative date with nothing to count from."""

    at: datetime | None
    precision: Precision = "day"
    relative: bool = False


def order_shown(pairs: Iterable[tuple[int, int]]) -> set[DateOrder]:
    """The orders that the leading numbers of a file's numeric dates prove."""
    return {"dmy" if first > 12 else "mdy" for first, second in pairs if (first > 12) != (second > 12)}


@lru_cache(maxsize=64)
def _word_parser(base: date) -> DateDataParser:
    from dateparser.date import DateDataParser

    settings = {
        "RELATIVE_BASE": datetime.combine(base, time(23, 59)),
        "PREFER_DATES_FROM": "past",
    }
    return DateDataParser(languages=["id", "en"], settings=settings)


@lru_cache(maxsize=1 << 16)
def _from_words(text: str, base: date | None) -> Moment | None:
    text = _LEAD_IN.sub("", text.lower())
    for pattern, known in _UNKNOWN_TO_DATEPARSER.items():
        text = re.sub(pattern, known, text)
    # A year of two digits would otherwise land in the century before the base.
    text = re.sub(r"^(\d\d?[- ][a-z]+[- ])(\d\d)$", r"\g<1>20\2", text)
    found, other = (_word_parser(day).get_date_data(text) for day in _TWO_BASES)
    if found.date_obj is None:
        return None
    precision = cast(Precision, {"week": "month", "time": "day"}.get(found.period, found.period))
    if found.date_obj == other.date_obj:
        first = {"day": {}, "month": {"day": 1}, "year": {"month": 1, "day": 1}}[precision]
        return Moment(found.date_obj.replace(**first), precision)
    return Moment(_word_parser(base).get_date_data(text).date_obj if base else None, precision, relative=True)


def _from_number(text: str, zone: ZoneInfo) -> Moment | None:
    digits = len(text.partition(".")[0])
    if digits == 4:
        return Moment(datetime(int(text), 1, 1), "year")
    if digits == 5:
        return Moment(_SPREADSHEET_EPOCH + timedelta(days=float(text)))
    if digits == 8:
        return Moment(datetime.fromisoformat(text[:8]))
    if digits in (10, 13, 16, 19):  # since 1970, in seconds down to nanoseconds
        return Moment(datetime.fromtimestamp(float(text) / 10 ** (digits - 10), zone))
    return None


def _from_day(text: str, order: DateOrder, base: date | None) -> Moment | None:
    if match := re.fullmatch(NUMERIC, text):
        first, second, year = map(int, match.groups())
        day, month = (first, second) if order == "dmy" else (second, first)
        return Moment(datetime(year + 2000 * (year < 100), month, day))
    if match := _YEAR_FIRST.fullmatch(text):
        return Moment(datetime(int(match[1]), int(match[2]), int(match[3] or 1)), "day" if match[3] else "month")
    if match := _MONTH_FIRST.fullmatch(text):
        return Moment(datetime(int(match[2]), int(match[1]), 1), "month")
    return _from_words(text, base) if len(text) < 80 and re.search("[A-Za-z]{3}", text) else None


def _read(text: str, order: DateOrder, zone: ZoneInfo, base: date | None) -> Moment | None:
    if re.fullmatch(r"\d{5,}(\.\d+)?|\d{4}(\.0)?", text):
        return _from_number(text.removesuffix(".0"), zone)
    if re.match(r"\d{4}-\d\d-\d\d([T ]\d\d:[\d:.,]+ ?(Z|UTC|[-+][\d:]+)?)?$", text):
        return Moment(datetime.fromisoformat(text.replace("UTC", "Z")))
    # The time of day is taken off, so that dateparser, which is slow, sees each day only once.
    clock = _CLOCK.search(text)
    moment = _from_day(text[: clock.start()] if clock else text, order, base)
    if not (clock and moment and moment.at):
        return moment
    hour = int(clock[1]) % 12 + 12 * (clock[4].lower() == "p") if clock[4] else int(clock[1])
    at = moment.at.replace(hour=hour, minute=int(clock[2]), second=int(clock[3] or 0))
    return moment._replace(at=at.replace(tzinfo=ZoneInfo("Asia/Jakarta")) if clock[5] else at)


def read_moment(text: str, order: DateOrder, zone: ZoneInfo, base: date | None = None) -> Moment | None:
    """None when the text is no date. A time without a zone is taken to be in `zone`."""
    try:
        moment = _read(text, order, zone, base)
        if moment is None or moment.at is None:
            return moment
        at = moment.at.astimezone(zone) if moment.at.tzinfo else moment.at.replace(tzinfo=zone)
    except ValueError, OverflowError:
        return None
    return moment._replace(at=at) if at.year in _YEARS else None
