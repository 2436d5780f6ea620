"""What a user can say about their dumps."""

import codecs
from datetime import date
from typing import Literal
from zoneinfo import ZoneInfo

import msgspec

from absa_batch.core.settings import Count, Settings

Field = Literal[
    "text", "title", "review_id", "hotel_id", "hotel_name", "source", "guest", "rating", "review_date",
    "updated_at", "scraped_at",
]  # fmt: skip
DateOrder = Literal["dmy", "mdy"]


class DumpOptions(Settings, frozen=True, kw_only=True):
    """Every one is optional. docs/dumps.md says what happens without it."""

    columns: dict[Field, str] = msgspec.field(default_factory=dict)
    """The column that holds a field. An empty name means that none does."""
    keep: tuple[str, ...] = ()
    """Other columns to copy into the store."""
    hotel: str | None = None
    """The hotel of rows that name none."""
    source: str | None = None
    """The site of rows that name none."""
    rating_scale: Count | None = None
    """The best rating, such as 5 or 10."""
    date_order: DateOrder | None = None
    """How to read 03/04/2026."""
    scraped_at: date | None = None
    """The day that "2 weeks ago" counts back from, for rows without a scrape time."""
    time_zone: str = "Asia/Jakarta"
    """Where the business's days begin and end."""
    encoding: str = "utf-8"
    """Of CSV, TSV and JSON files."""
    max_review_chars: Count = 100_000
    """A longer review is rejected."""

    def __post_init__(self) -> None:
        try:
            ZoneInfo(self.time_zone)
            codecs.lookup(self.encoding)
        except LookupError as error:
            raise ValueError(error.args[0]) from error
