"""Running one query and writing its result as a table, CSV, JSON or Parquet."""

import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path

import duckdb

from absa_batch.core.database import quote
from absa_batch.core.errors import RequestError, first_line
from absa_batch.core.places import Place

FORMATS = ("table", "csv", "json", "parquet")

_TABLE_ROWS = 1000
_COPY_OPTIONS = {"csv": "format csv", "json": "format json, array true", "parquet": "format parquet, compression zstd"}


@contextmanager
def querying() -> Iterator[None]:
    """DuckDB's first line names what is wrong with a query, or the file that it cannot read."""
    try:
        yield
    except duckdb.Error as error:
        raise RequestError(first_line(error)) from error


def _write(db: duckdb.DuckDBPyConnection, result: duckdb.DuckDBPyRelation, form: str, path: Path) -> None:
    if form == "table":
        width = shutil.get_terminal_size().columns if sys.stdout.isatty() else 10_000
        with path.open("w", encoding="utf-8") as file, redirect_stdout(file):
            result.show(max_rows=_TABLE_ROWS, max_width=width)
        return
    db.register("query_result", result)
    columns = "*"
    if form == "csv":
        # A spreadsheet would run a cell that begins like a formula. The apostrophe marks it as text.
        described = db.sql("from query_result")
        names = ['"' + name.replace('"', '""') + '"' for name in described.columns]
        columns = ", ".join(
            rf"regexp_replace({name}, '^[-=+@\t\r]', '''\0') as {name}" if kind == "VARCHAR" else name
            for name, kind in zip(names, map(str, described.types), strict=True)
        )
    db.execute(f"copy (select {columns} from query_result) to {quote(str(path))} ({_COPY_OPTIONS[form]})")


def run_query(db: duckdb.DuckDBPyConnection, query: str, form: str | None = None, out: Path | None = None) -> None:
    """Write the result of the last statement to `out` or to standard output.

    Without `form`, the ending of `out` decides. A query that fails leaves `out` as it was.
    """
    form = form or (out.suffix[1:].lower() if out and out.suffix[1:].lower() in FORMATS else "table")
    if form == "parquet" and out is None and sys.stdout.isatty():
        raise RequestError("Parquet is binary. Add --out FILE.")
    with tempfile.TemporaryDirectory(prefix="absa-batch-") as folder:
        path = Path(folder) / "result"
        with querying():
            result = None
            for statement in db.extract_statements(query):
                result = db.sql(statement)
            if result is None:
                return
            _write(db, result, form, path)
        if out is None:
            with path.open("rb") as file:
                shutil.copyfileobj(file, sys.stdout.buffer)
            return
        with Place.of(out).writing():
            out.parent.mkdir(parents=True, exist_ok=True)
            with path.open("rb") as file, out.open("wb") as target:
                shutil.copyfileobj(file, target)
