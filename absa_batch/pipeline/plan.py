"""Which reviews a run has to store, and the shards that they are handed out in.

A plan leaves the DuckDB view `to_store`, and its counts in the run's report.
"""

import itertools
import logging
from collections.abc import Iterator, Sequence
from importlib.resources import files
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from duckdb import DuckDBPyConnection

from absa_batch.core.database import quote
from absa_batch.core.errors import RequestError
from absa_batch.core.places import Place
from absa_batch.ingest.cells import Dump
from absa_batch.ingest.columns import sql_name
from absa_batch.ingest.options import DumpOptions
from absa_batch.ingest.reviews import read_reviews
from absa_batch.store.files import parquet_bytes
from absa_batch.store.runs import InputReport, RunReport
from absa_batch.store.schema import FORGOTTEN, SCHEMA, SCORED, TRIPLET

log = logging.getLogger(__name__)

_FETCH_ROWS = 32_768
_ROW_CHARS = 20
"""What a row costs beyond its text, in characters."""
_VIEW_COLUMNS = "category second_category aspect_norm num_triplets praise_confidence complaint_confidence"
_RESERVED = {*SCHEMA.names, *(field.name for field in TRIPLET), *_VIEW_COLUMNS.split()}


class Refusals(NamedTuple):
    """The rows that a plan rejects without showing them to the model."""

    num_rows: int = 0
    commonest_reason: str = ""


class Shard(NamedTuple):
    """A staged file of rows, which one worker scores at once."""

    file: Place
    num_rows: int
    num_chars: int
    """Of the texts to score."""


def _describe(dumps: Sequence[Dump]) -> list[InputReport]:
    """Log each dump's mapping and notes, once for all the dumps that share them."""
    reports = []
    alike: dict[str, list[Dump]] = {}
    for dump in dumps:
        mapping = ", ".join(f"{field}={column!r}" for field, column in dump.columns.items())
        if not {"hotel_id", "hotel_name"} & dump.columns.keys():
            mapping += f"; no hotel column, so the hotel is {dump.hotel!r}"
        alike.setdefault(mapping, []).append(dump)
        notes = [f"{count:,} {note}" if count else note for note, count in dump.notes.items()]
        reports.append(InputReport(dump.name, dump.num_rows, dump.columns, notes))
    for mapping, group in alike.items():
        log.info("%s%s: %s", group[0].name, f" and {len(group) - 1} more" if group[1:] else "", mapping)
        for note in dict.fromkeys(note for dump in group for note in dump.notes):
            count, noted = sum(d.notes[note] for d in group), [d for d in group if note in d.notes]
            where = f" ({noted[0].name})" if len(noted) == 1 and group[1:] else ""
            log.info("  %s%s%s", f"{count:,} " if count else "", note, where)
    return reports


def plan_dumps(
    db: DuckDBPyConnection, dump_files: Sequence[Place], options: DumpOptions, report: RunReport
) -> Refusals:
    """Compare the dumps with the store."""
    kept = [sql_name(name) for name in options.keep]
    for name in kept:
        if not name or name in _RESERVED or kept.count(name) > 1:
            raise RequestError(f"Cannot keep a column as {name!r}: that name is taken.")
    report.kept_columns = list(dict.fromkeys(report.kept_columns + kept))
    dumps, report.rating_scales = read_reviews(db, dump_files, options, report.rating_scales)
    report.inputs = _describe(dumps)

    db.execute(files(__package__).joinpath("plan.sql").read_text(encoding="utf-8"))
    verdicts = dict(db.sql("select verdict, count(*) from verdicts group by all").fetchall())
    [(report.unfinished, report.edited, *refusals)] = db.sql(
        "select count(*), count(*) filter (is_edit), count(fault) filter (not keeps_result), mode(fault) from pending"
    ).fetchall()
    report.rows_read = sum(dump.num_rows for dump in dumps)
    report.unchanged, report.outdated, report.forgotten = (
        verdicts.get(v, 0) for v in ("unchanged", "outdated", "forgotten")
    )
    report.repeated = verdicts.get("changed", 0) + verdicts.get("fuller", 0) - report.unfinished
    return Refusals(*refusals)


def plan_rescore(db: DuckDBPyConnection, report: RunReport) -> Refusals:
    """Find the stored reviews that another model or task produced, or that crashed a worker."""
    db.execute("set variable run = [$1, $2]", [report.model, report.task])
    db.execute(
        """
        create view to_store as
        select * exclude (run_id) replace (revision + 1 as revision), null::varchar as outcome
        from staging.current_rows
        where model is not null and ([model, task] != getvariable('run') or status = 'rejected')
        """
    )
    [(report.rows_read, report.unfinished)] = db.sql(
        f"select count(*), (select count(*) from to_store) from staging.current_rows where status != '{FORGOTTEN}'"
    ).fetchall()
    report.unchanged = report.rows_read - report.unfinished
    return Refusals()


def plan_backfill(db: DuckDBPyConnection, report: RunReport) -> int:
    """Add the stored reviews that lack a probability or, in a rescoring, have another classifier's. Counts them."""
    db.execute("alter view to_store rename to planned")
    stale = f"classifier is distinct from {quote(report.classifier or '')}"
    db.execute(
        f"""
        create view backfill as
        select * exclude (run_id) replace (revision + 1 as revision), 'backfilled' as outcome
        from staging.current_rows anti join planned using (review_key)
        where status = '{SCORED}' and {stale if report.command == "rescore" else "classifier is null"};

        create view to_store as from planned union all by name from backfill
        """
    )
    return len(db.view("backfill"))


def _cut(batch: pa.RecordBatch, shard_chars: int) -> Iterator[tuple[pa.RecordBatch, int]]:
    """Even slices of about `shard_chars`, each with its size."""
    is_read = pc.is_in(batch["outcome"], pa.array([None, "backfilled"]))
    lengths = pc.if_else(is_read, pc.utf8_length(batch["text"]), 0).fill_null(0)
    so_far = np.cumsum(lengths.to_numpy() + _ROW_CHARS)
    goals = np.linspace(0, so_far[-1], -(-so_far[-1] // shard_chars) + 1)
    ends = np.unique(np.searchsorted(so_far, goals, side="right"))
    for start, end in itertools.pairwise(ends):
        yield batch.slice(start, end - start), int(so_far[end - 1] - (so_far[start - 1] if start else 0))


def stage_shards(db: DuckDBPyConnection, folder: Place, report: RunReport, shard_chars: int) -> list[Shard]:
    """Write `to_store` where every worker can read it."""
    rows = db.sql(
        """
        select
            * replace (
                coalesce(first_run_id, $run) as first_run_id,
                coalesce(ingested_at, to_timestamp($now)) as ingested_at
            ),
            $run as run_id
        from to_store
        order by hotel_id  -- so that a query for one hotel can skip most files
        """,
        params={"run": report.run_id, "now": report.started_at.timestamp()},
    )
    shards: list[Shard] = []
    for batch in filter(len, rows.to_arrow_reader(_FETCH_ROWS)):
        for part, num_chars in _cut(batch, shard_chars):
            shards.append(Shard(folder / f"{len(shards):06}.parquet", len(part), num_chars))
            shards[-1].file.write_bytes(parquet_bytes(pa.Table.from_batches([part])))
    return shards
