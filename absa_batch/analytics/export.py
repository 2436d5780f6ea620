"""Copies of the views for tools that cannot read a store: Parquet, a DuckDB file or a workbook."""

import logging
import tempfile
from pathlib import Path

import duckdb

from absa_batch.analytics.query import querying
from absa_batch.core.database import quote
from absa_batch.core.errors import RequestError
from absa_batch.core.places import Place

log = logging.getLogger(__name__)

_BY_HOTEL = (
    "hotel_aspects",
    "hotel_terms",
    "hotel_sentiment",
    "alerts",
    "disagreements",
    "reviews",
    "review_categories",
    "triplets",
)
_FORMAT_OF_ENDING = {".xlsx": "xlsx", ".duckdb": "duckdb", ".db": "duckdb", "": "parquet", ".parquet": "parquet"}
_SHEET_ROWS = 1_048_575
_CELL_CHARS = 32_767

Tables = dict[str, str]
"""Each table's query."""


def _parquet(db: duckdb.DuckDBPyConnection, tables: Tables, path: Path) -> None:
    path.mkdir()
    for name, query in tables.items():
        db.sql(query).write_parquet(str(path / f"{name}.parquet"), compression="zstd")


def _duckdb(db: duckdb.DuckDBPyConnection, tables: Tables, path: Path) -> None:
    # The oldest storage format, since BI tools' drivers trail DuckDB's releases.
    db.execute(f"attach {quote(str(path))} as exported (type duckdb, storage_version 'v1.0.0')")
    for name, query in tables.items():
        db.execute(f"create table exported.{name} as {query}")
    db.execute("detach exported")


def _xlsx(db: duckdb.DuckDBPyConnection, tables: Tables, path: Path) -> None:
    from xlsxwriter import Workbook

    for name in ("reviews", "triplets", "review_categories"):
        if db.sql(tables[name]).shape[0] > _SHEET_ROWS:
            raise RequestError(f"There are more {name} than a sheet has rows. Add --hotel, or export Parquet.")
    options = {"constant_memory": True, "default_date_format": "yyyy-mm-dd", "remove_timezone": True}
    with Workbook(path, options) as book:
        bold = book.add_format({"bold": True})
        for name, query in tables.items():
            sheet, rows, number = book.add_worksheet(name), db.execute(query), 0
            headings = [column[0] for column in rows.description]
            sheet.freeze_panes(1, 0)
            sheet.write_row(0, 0, headings, bold)
            for column, heading in enumerate(headings):
                sheet.set_column(column, column, 80 if heading == "text" else max(14, len(heading) + 4))
            while batch := rows.fetchmany(10_000):
                for row in batch:
                    number += 1
                    for column, value in enumerate(row):
                        value = "; ".join(value) if isinstance(value, list) else value
                        # `write` would make a formula or a link of a text that looks like one.
                        write = sheet.write_string if isinstance(value, str) else sheet.write
                        if write(number, column, value):
                            log.warning("Row %d of %s is cut at Excel's %d characters.", number + 1, name, _CELL_CHARS)
            sheet.autofilter(0, 0, number, len(headings) - 1)


def require_hotel(db: duckdb.DuckDBPyConnection, hotel: str) -> None:
    """A misspelt hotel would otherwise give an empty result."""
    if not db.sql(f"from reviews where hotel_id = {quote(hotel)} limit 1").fetchall():
        raise RequestError(f"The store has no hotel {hotel!r}. The reviews view has each hotel_id.")


@querying()
def export(db: duckdb.DuckDBPyConnection, out: Path, form: str | None = None, hotel: str | None = None) -> None:
    """Write the views to `out`, which is a folder for Parquet. Without `form`, its ending decides."""
    form = form or _FORMAT_OF_ENDING.get(out.suffix.lower())
    if form is None:
        raise RequestError(f"Cannot tell the format of {out}. Add --format parquet, duckdb or xlsx.")
    where, whole = "", ["categories", "coverage", "runs"]
    if hotel is not None:
        require_hotel(db, hotel)
        where, whole = f" where hotel_id = {quote(hotel)}", ["categories"]
    tables = {name: f"from {name}{where}" for name in _BY_HOTEL} | {name: f"from {name}" for name in whole}
    # Written beside its place and then moved, so that a failure leaves the last export whole.
    with Place.of(out).writing():
        out.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".export-", dir=out.parent) as folder:
            draft = Path(folder) / "draft"
            {"parquet": _parquet, "duckdb": _duckdb, "xlsx": _xlsx}[form](db, tables, draft)
            if not draft.is_dir():
                draft.replace(out)
                return
            out.mkdir(exist_ok=True)
            for file in draft.iterdir():
                file.replace(out / file.name)
