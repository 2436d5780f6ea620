"""Dump files to the DuckDB tables `cells` and `incoming`, which hold each row's text and identity."""

from collections.abc import Mapping, Sequence
from importlib.resources import files
from typing import NamedTuple

from duckdb import DuckDBPyConnection

from absa_batch.core.database import quote
from absa_batch.core.errors import RequestError
from absa_batch.core.places import Place
from absa_batch.ingest.cells import Dump, load_cells
from absa_batch.ingest.columns import plain, sql_name
from absa_batch.ingest.options import DumpOptions
from absa_batch.ingest.values import read_dates, read_ratings

# Stored keys and hashes come from these, so they can never change within a store format.
_MACROS = """
create macro digest(parts) as md5(to_json(parts)::varchar);
create macro number_of(text) as ('0x' || left(md5(text), 15))::bigint;
create macro full_text(title, body) as coalesce(title || chr(10) || body, body, title);
"""

_NOTES = {
    "given_id is null": "rows have no id, so one was derived, and an edit to them will count as a new review",
    "date_is_relative and review_date is null": (
        "rows have a relative date but no scrape date, so their date is empty; --scraped-at supplies one"
    ),
    "date_is_unreadable": "dates could not be read and are empty",
    "time_is_unreadable": "updated or scraped times could not be read",
    "rating_is_unreadable": "ratings could not be read or lie off the scale, and are empty; see --rating-scale",
}


class Intake(NamedTuple):
    """What reading the input showed."""

    dumps: list[Dump]
    rating_scales: dict[str, int]


def _counters(db: DuckDBPyConnection, dumps: Sequence[Dump], options: DumpOptions) -> list[bool]:
    """For each dump, whether its bare `id` column only numbers the rows."""
    counting = db.execute(
        """
        select dump from (select dump, rowid, try_cast(review_id as bigint) as id from cells)
        group by dump
        having count(id) = count(*) and min(id) in (0, 1) and min(id - rowid) = max(id - rowid)
        """
    ).fetchall()
    counters = [
        (number,) in counting and plain(dump.columns["review_id"]) == "id" and "review_id" not in options.columns
        for number, dump in enumerate(dumps)
    ]
    for dump in (dump for dump, counts in zip(dumps, counters, strict=True) if counts):
        name = dump.columns.pop("review_id")
        dump.notes[f"{name!r} only counts the rows, so it is not used; --column review_id={name} insists"] = 0
    return counters


def _refuse_rounded_ids(db: DuckDBPyConnection, dumps: Sequence[Dump]) -> None:
    rounded = db.execute(
        r"""
        from (select dump, unnest([review_id, hotel_id]) as id from cells)
        where regexp_full_match(id, '\d([.,]\d+)?[eE]\+\d+') limit 1
        """
    ).fetchone()
    if rounded:
        raise RequestError(
            f"{dumps[rounded[0]].name}: the id {rounded[1]} was rounded as a number, which would merge "
            "reviews. Export the ids as text."
        )


def read_reviews(
    db: DuckDBPyConnection, dump_files: Sequence[Place], options: DumpOptions, rating_scales: Mapping[str, int]
) -> Intake:
    """Read every file, or raise an error that names the one at fault."""
    dumps = load_cells(db, dump_files, options)
    _refuse_rounded_ids(db, dumps)
    read_dates(db, dumps, options)
    scales = read_ratings(db, dumps, options, rating_scales)

    entries = ", ".join(f"({quote(sql_name(name))}, cell.kept_{i})" for i, name in enumerate(options.keep))
    kept = f"map_from_entries(list_filter([{entries}], lambda e: e[2] is not null))" if entries else "null"
    db.execute(f"{_MACROS} create macro kept_cells(cell) as {kept}::map(varchar, varchar)")
    parameters = {
        "source": options.source,
        "hotels": [dump.hotel for dump in dumps],
        "counters": _counters(db, dumps, options),
        "max_chars": options.max_review_chars,
    }
    db.execute(files(__package__).joinpath("incoming.sql").read_text(encoding="utf-8"), parameters)

    counts = ", ".join(f"count(*) filter ({condition})" for condition in _NOTES)
    for number, *found in db.execute(f"select dump, {counts} from incoming group by dump").fetchall():
        dumps[number].notes.update({note: n for note, n in zip(_NOTES.values(), found, strict=True) if n})
    return Intake(dumps, scales)
