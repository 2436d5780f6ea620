"""Copies of the views for tools that cannot read a store: Parquet, a DuckDB file or a workbook."""

import logging
import tempfile
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.compute as pc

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
_AS_CELL = {
    "VARCHAR[]": "array_to_string({}, '; ')",
    "HUGEINT": "{}::bigint",
    "TIMESTAMP WITH TIME ZONE": "{}::timestamp",
}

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


def _sheet(db: duckdb.DuckDBPyConnection, name: str, query: str) -> pa.Table:
    """The rows, in types and lengths that cells can hold."""
    rows, cells = db.sql(query), []
    for column, kind in zip(rows.columns, map(str, rows.types), strict=True):
        cell = _AS_CELL.get(kind, "{}").format(f'"{column}"')
        cells.append(f'{cell} as "{column}"')
    table = rows.select(", ".join(cells)).to_arrow_table()
    for i, field in enumerate(table.schema):
        if field.type == pa.string() and (cut := pc.sum(pc.greater(pc.utf8_length(table[i]), _CELL_CHARS)).as_py()):
            log.warning("In %s, %d texts are cut at Excel's %d characters.", name, cut, _CELL_CHARS)
            table = table.set_column(i, field, pc.utf8_slice_codeunits(table[i], 0, _CELL_CHARS))
    return table


def _xlsx(db: duckdb.DuckDBPyConnection, tables: Tables, path: Path) -> None:
    """Strings are written as strings, so none becomes a formula or a link."""
    from rustpy_xlsxwriter import write_worksheets

    for name in ("reviews", "triplets", "review_categories"):
        if db.sql(tables[name]).shape[0] > _SHEET_ROWS:
            raise RequestError(f"There are more {name} than a sheet has rows. Add --hotel, or export Parquet.")
    sheets = {name: _sheet(db, name, query) for name, query in tables.items()}
    widths = {
        name: {column: 80.0 if column == "text" else max(14.0, len(column) + 4) for column in rows.column_names}
        for name, rows in sheets.items()
    }
    with path.open("wb") as file:
        write_worksheets(
            list(sheets.items()),
            file,
            freeze_panes={"general": {"row": 1}},
            datetime_format="yyyy-mm-dd",
            bold_headers=True,
            column_widths=dict(widths),
            autofilter={"general": True},
        )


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
