"""The first step of reading dumps: every row's mapped cells, as text, in one DuckDB table."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import get_args

import pyarrow as pa
import pyarrow.compute as pc
from duckdb import DuckDBPyConnection

from absa_batch.core.errors import RequestError
from absa_batch.core.places import Place
from absa_batch.ingest.columns import candidates, plain, sql_name
from absa_batch.ingest.files import hotel_from_name
from absa_batch.ingest.options import DumpOptions, Field
from absa_batch.ingest.tables import Table, blaming, read_tables

log = logging.getLogger(__name__)

FIELDS: tuple[Field, ...] = get_args(Field)

# "NA" can be a hotel's id, so ids have fewer ways to be missing.
_NO_ID = pa.array(["", "nan", "NaN", "null", "NULL", "None", "N/A", "n/a", "#N/A", "\\N"])
_NO_VALUE = pa.concat_arrays([_NO_ID, pa.array(["NA", "NaT", "<NA>"])])


@dataclass
class Dump:
    """One table of the input, and what was learned about it."""

    name: str
    columns: dict[str, str]
    """The column that each field came from."""
    hotel: str | None
    """For rows that name none."""
    num_rows: int = 0
    notes: Counter[str] = field(default_factory=Counter)
    """Each note, and the number of rows that it is about."""


def _tidy(name: str, cells: pa.Array) -> pa.Array:
    """Null for a missing value. All but the review's own words are also trimmed."""
    trimmed = pc.utf8_trim_whitespace(cells)
    is_id = name.endswith("_id")
    missing = pc.is_in(trimmed, _NO_ID if is_id or name == "hotel_name" else _NO_VALUE)
    if is_id:  # pandas writes whole numbers as 101.0 once a column has a gap
        trimmed = pc.replace_substring_regex(trimmed, r"^(\d+)\.0$", r"\1")
    return pc.if_else(missing, None, cells if name in ("text", "title") else trimmed)


def _mapping(table: Table, options: DumpOptions) -> dict[Field, int]:
    found = candidates(table.header, options)
    for name, columns in found.items():
        if len(columns) > 1:
            raise RequestError(
                f"{table.name} has two columns named {table.header[columns[0]]!r} for {name}. Rename one."
            )
    return {name: columns[0] for name, columns in found.items()}


def _load(db: DuckDBPyConnection, number: int, table: Table, file: Place, options: DumpOptions) -> Dump:
    mapping = _mapping(table, options)
    names = [plain(name) for name in table.header]
    kept = {sql_name(name): names.index(plain(name)) for name in options.keep if plain(name) in names}
    dump = Dump(table.name, {name: table.header[i] for name, i in (mapping | kept).items()}, options.hotel)
    if not {"hotel_id", "hotel_name"} & mapping.keys() and dump.hotel is None:
        dump.hotel = hotel_from_name(file)

    for columns, faults in table.read([*mapping.values(), *kept.values()]):
        cells = dict(zip(mapping, columns, strict=False))
        extras = dict(zip(kept, columns[len(mapping) :], strict=True))
        nothing = pa.nulls(len(faults), pa.string())
        batch = [
            pa.repeat(number, len(faults)),
            *(_tidy(name, cells[name]) if name in cells else nothing for name in FIELDS),
            faults,
            *(_tidy("_id", extras.get(sql_name(name), nothing)) for name in options.keep),
        ]
        db.from_arrow(pa.table(batch, [f"c{i}" for i in range(len(batch))])).insert_into("cells")
        dump.num_rows += len(faults)
    dump.notes += table.notes
    return dump


def load_cells(db: DuckDBPyConnection, files: Sequence[Place], options: DumpOptions) -> list[Dump]:
    """Fill the table `cells`, in order of arrival. Its `dump` column indexes the list returned."""
    columns = [*FIELDS, "fault", *(f"kept_{i}" for i in range(len(options.keep)))]
    db.execute(f"create table cells (dump integer, {', '.join(f'{name} varchar' for name in columns)})")
    dumps: list[Dump] = []
    for file in files:
        before, textless = len(dumps), []
        with blaming(file, options):
            for table in read_tables(file, options):
                if "text" in candidates(table.header, options):
                    dumps.append(_load(db, len(dumps), table, file, options))
                elif table.header:
                    textless.append(table)
        if textless and len(dumps) == before:
            seen = ", ".join(repr(name[:30]) for name in textless[0].header[:20])
            raise RequestError(f"{file} has no text column among {seen}. Name it with --column text=NAME.")
        for table in textless:
            log.warning("%s has no text column and was skipped.", table.name)
        if not textless and len(dumps) == before:
            log.warning("%s is empty.", file)

    used = {plain(column) for dump in dumps for column in dump.columns.values()}
    for name in filter(None, [*options.columns.values(), *options.keep]):
        if dumps and plain(name) not in used:
            raise RequestError(f"No input file has a column named {name!r}.")
    return dumps
