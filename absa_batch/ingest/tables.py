"""Each kind of dump file as a header and batches of text cells, read as a stream."""

import codecs
import csv
import gzip
import io
import json
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import chain, islice
from types import SimpleNamespace
from typing import IO, Any

import ijson
import pyarrow as pa
import pyarrow.parquet as pq
from python_calamine import CalamineError, CalamineWorkbook

from absa_batch.core.errors import RequestError, first_line
from absa_batch.core.places import Place
from absa_batch.ingest.columns import candidates
from absa_batch.ingest.files import kind_of
from absa_batch.ingest.options import DumpOptions

_BATCH_ROWS = 16_384
_HEADER_SEARCH_ROWS = 50
_MAX_NAME_CHARS = 200
_TOTALS = ("total", "jumlah", "rata-rata", "average", "grand total")
_DELIMITERS = ",;\t|"
_MAX_CELL_CHARS = 2**31 - 1

Batch = tuple[list[pa.Array], pa.Array]
"""The columns that were asked for, and for each row the reason why it cannot be trusted, if any."""


@dataclass
class Table:
    """A file, or one sheet of a workbook."""

    name: str
    header: list[str]
    read: Callable[[Sequence[int]], Iterator[Batch]]
    notes: Counter[str] = field(default_factory=Counter)
    """What happened to how many rows. It is complete once the table has been read."""


@contextmanager
def blaming(file: Place, options: DumpOptions) -> Iterator[None]:
    """Name the file in any failure to make sense of it."""
    try:
        with file.reading():
            yield
    except UnicodeError as error:
        raise RequestError(
            f"Cannot read {file}: its encoding is not {options.encoding}. Save it as UTF-8, or name "
            "the encoding, as in --encoding cp1252 or --encoding utf-16."
        ) from error
    except (pa.ArrowException, csv.Error, ijson.JSONError, CalamineError, EOFError, zlib.error) as error:
        raise RequestError(f"Cannot read {file}: {first_line(error)}") from error


def _open(file: Place) -> IO[bytes]:
    stream = io.BufferedReader(file.filesystem.open_input_file(file.path), 1 << 20)
    return gzip.open(stream) if file.name.lower().endswith(".gz") else stream  # type: ignore[return-value]


def _encoding(options: DumpOptions) -> str:
    return "utf-8-sig" if codecs.lookup(options.encoding).name == "utf-8" else options.encoding


def _cell(value: object) -> str | None:
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    # Past 15 digits a spreadsheet has rounded the number, and its exponent should show that.
    whole = isinstance(value, float) and value.is_integer()
    return f"{value:.15g}" if whole else str(value)


def _batches(rows: Iterable[Sequence[str | None]]) -> Iterator[Batch]:
    """Each row is its cells, then its fault."""
    remaining = iter(rows)
    while chunk := list(islice(remaining, _BATCH_ROWS)):
        *columns, faults = (pa.array(cells, pa.string()) for cells in zip(*chunk, strict=True))
        yield columns, faults


def _parquet(file: Place, options: DumpOptions) -> Iterator[Table]:
    with _open(file) as stream:
        parquet = pq.ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False)
        header = parquet.schema_arrow.names

        def as_text(column: pa.Array) -> pa.Array:
            if pa.types.is_nested(column.type):
                return pa.array(map(_cell, column.to_pylist()), pa.string())
            return column.cast(pa.string())

        def read(wanted: Sequence[int]) -> Iterator[Batch]:
            names = [header[i] for i in wanted]
            for batch in parquet.iter_batches(_BATCH_ROWS, columns=list(dict.fromkeys(names))):
                yield [as_text(batch[name]) for name in names], pa.nulls(len(batch), pa.string())

        yield Table(str(file), header, read)


def _header_fit(row: Sequence[str], options: DumpOptions) -> tuple[bool, int, int]:
    found = candidates([cell[:_MAX_NAME_CHARS] for cell in row], options)
    return "text" in found, len(found), sum(map(bool, row))


def _grid(name: str, rows: Iterator[list[str]], delimiter: str, options: DumpOptions) -> Table:
    """A table whose header may stand below a title, and whose rows may be blank or too long."""
    rows = (row for row in rows if "".join(row).strip())
    top = list(islice(rows, _HEADER_SEARCH_ROWS))
    fits = [_header_fit(row, options) for row in top]
    # A title or a review can also read "Ulasan", so the fullest match wins, and the first of equals.
    at = fits.index(max(fits)) if top else 0
    header = top[at] if top else []
    named = max((i + 1 for i, cell in enumerate(header) if cell.strip()), default=0)
    text_is_last = candidates(header, options).get("text") == [named - 1]
    notes: Counter[str] = Counter()
    if at:
        notes["lines above the header were skipped"] = at

    def pick(wanted: Sequence[int]) -> Iterator[list[str | None]]:
        for row in chain(top[at + 1 :], rows):
            fault = None
            if row == header and named > 1:
                notes["repeats of the header were skipped"] += 1
                continue
            if row[0].strip(" :").lower() in _TOTALS and not "".join(row[wanted[0] : wanted[0] + 1]).strip():
                notes["rows of totals were skipped"] += 1
                continue
            if len(row) > named and "".join(row[named:]).strip():
                if text_is_last:
                    notes["rows spill into an unnamed column, which was joined back onto the text"] += 1
                    row[named - 1] = delimiter.join(row[named - 1 :]).rstrip(delimiter)
                elif len(row) > len(header):
                    fault = "it has more cells than the header"
                else:
                    notes["rows have cells in an unnamed column, which was not read"] += 1
            cells: list[str | None] = [row[i] if i < len(row) else None for i in wanted]
            if fault:  # Its cells may have shifted, so only the whole line is worth keeping.
                cells = [delimiter.join(row), *[None] * (len(wanted) - 1)]
            yield [*cells, fault]

    return Table(name, header, lambda wanted: _batches(pick(wanted)), notes)


def _csv(file: Place, options: DumpOptions) -> Iterator[Table]:
    csv.field_size_limit(_MAX_CELL_CHARS)
    with io.TextIOWrapper(_open(file), _encoding(options)) as lines:
        top = list(islice(lines, _HEADER_SEARCH_ROWS))
        if any("\0" in line for line in top[:1]):
            raise UnicodeError
        delimiter = max(
            "\t" + _DELIMITERS if ".tsv" in file.name.lower() else _DELIMITERS,
            key=lambda d: max((_header_fit(row, options) for row in csv.reader(top, delimiter=d)), default=()),
        )
        # Blanks after a delimiter belong to the cell, unless the header is padded with them too.
        padded = any(f"{delimiter} " in line for line in top[:1])
        reader = csv.reader(chain(top, lines), delimiter=delimiter, strict=True, skipinitialspace=padded)

        def rows() -> Iterator[list[str]]:
            line = 0
            try:
                for row in reader:
                    line = reader.line_num
                    yield row
            except csv.Error as error:
                raise csv.Error(f"the quotes of the row at line {line + 1} do not pair up ({error}).") from error

        yield _grid(str(file), rows(), delimiter, options)


def _xlsx(file: Place, options: DumpOptions) -> Iterator[Table]:
    with _open(file) as stream:
        book = CalamineWorkbook.from_filelike(stream)
    for title in book.sheet_names:
        sheet = book.get_sheet_by_name(title, load_merged_cells=True)
        cells = sheet.to_python(skip_empty_area=False)
        for (top, column), (bottom, _) in sheet.merged_cell_ranges:  # as a hotel's name is, down its reviews
            for row in cells[top + 1 : bottom + 1]:
                row[column : column + 1] = cells[top][column : column + 1]
        rows = ([_cell(value) or "" for value in row] for row in cells)
        yield _grid(f"{file}, sheet {title}", rows, " ", options)


def _flat(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def _json(file: Place, options: DumpOptions) -> Iterator[Table]:
    """An array of objects, one object a line, or objects that wrap such an array."""

    def unwrap(value: object) -> Iterator[dict[str, Any]]:
        if not isinstance(value, dict):
            raise ijson.JSONError(f"it holds {value!r:.40} where an object with a review should be.")
        record = dict(_flat(value))
        lists = [k for k, v in record.items() if isinstance(v, list) and all(isinstance(i, dict) for i in v)]
        if lists and "text" not in candidates([k for k in record if k not in lists], options):
            # The wrapper's own id, name or rating describes the hotel, so only these carry over.
            keys = list(record)
            found = candidates(keys, options)
            shared = [keys[found[f][0]] for f in ("hotel_id", "hotel_name", "source", "scraped_at") if f in found]
            for inner in max((record[key] for key in lists), key=len):
                yield {key: record[key] for key in shared if key not in lists} | dict(_flat(inner))
        else:
            yield record

    def records() -> Iterator[dict[str, Any]]:
        with io.TextIOWrapper(_open(file), _encoding(options)) as text:
            first = next((c for c in iter(lambda: text.read(1), "") if not c.isspace()), "")
            if not first:
                return
            text.seek(0)
            count, stream = 0, SimpleNamespace(read=lambda size: text.read(size).encode())
            try:
                for value in ijson.items(stream, "item" if first == "[" else "", multiple_values=True):
                    count += 1
                    yield from unwrap(value)
            except ijson.JSONError as error:
                cause = " ".join(str(error).replace("(right here) ------^", "").split())
                raise ijson.JSONError(f"bad JSON after {count} records: {cause:.160}") from error

    header = list(dict.fromkeys(key for record in records() for key in record))

    def read(wanted: Sequence[int]) -> Iterator[Batch]:
        return _batches([*(_cell(record.get(header[i])) for i in wanted), None] for record in records())

    yield Table(str(file), header, read)


def read_tables(file: Place, options: DumpOptions) -> Iterator[Table]:
    """The file's tables. Read each before asking for the next, with the text column first."""
    readers = {"parquet": _parquet, "csv": _csv, "xlsx": _xlsx, "json": _json}
    return readers[kind_of(file) or ""](file, options)
