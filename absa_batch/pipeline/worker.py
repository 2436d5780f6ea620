"""One shard in, one uncommitted store file out. The same code runs in an actor and in process."""

import logging
from collections import Counter
from contextlib import closing
from operator import attrgetter
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from absa_batch.core.errors import AbsaError, RequestError, RetryableError, first_line
from absa_batch.core.places import Place
from absa_batch.pipeline.plan import Shard
from absa_batch.pipeline.scorer import Job, ModelSpec, Sandbox, Verdict, judge
from absa_batch.store.files import write_data_file
from absa_batch.store.schema import SCORED, TRIPLET
from absa_batch.store.table import DataFile

log = logging.getLogger(__name__)


class ShardResult(NamedTuple):
    """What the driver needs in order to commit a shard and to count it."""

    shard: Shard
    file: DataFile
    outcomes: Counter[str]
    num_triplets: int
    total_confidence: float
    rejection: str | None
    """The reason for one of its rejected rows."""


def _triplet_lists(verdicts: list[Verdict]) -> pa.Array:
    flat = [triplet for verdict in verdicts for triplet in verdict.triplets]
    fields = [pa.array(list(map(attrgetter(field.name), flat)), field.type) for field in TRIPLET]
    offsets = np.cumsum([0, *(len(verdict.triplets) for verdict in verdicts)], dtype=np.int32)
    return pa.ListArray.from_arrays(offsets, pa.StructArray.from_arrays(fields, fields=list(TRIPLET)))


def _with(table: pa.Table, **columns: pa.Array) -> pa.Table:
    for name, column in columns.items():
        table = table.set_column(table.schema.get_field_index(name), name, column)
    return table


def _verdicts(spec: ModelSpec, jobs: list[Job], *, suspect: bool) -> list[Verdict]:
    if not suspect:
        try:
            return judge(spec, jobs)
        except AbsaError:
            raise
        except Exception as error:
            log.warning("A shard failed (%s). Looking for the review at fault.", first_line(error))
    with closing(Sandbox(spec)) as sandbox:
        return sandbox.judge(jobs)


def score_shard(shard: Shard, spec: ModelSpec, store: Place, sandbox: Sandbox | None = None) -> ShardResult:
    """Score the shard's open rows. A shard that was begun before may hold a row that kills."""
    begun = Place(f"{shard.file.path}.begun", shard.file.on_s3)
    suspect = begun.exists()
    try:
        rows = pq.read_table(pa.BufferReader(shard.file.read_bytes()), use_threads=False)
    except RequestError as error:
        raise RetryableError(f"{error} Another run took over, or this node cannot see the store.") from error
    begun.write_bytes(b"")
    outcome = pc.field("outcome")
    fresh, old = rows.filter(outcome.is_null()), rows.filter(outcome.is_valid())
    unclassified = (pc.field("status") == SCORED) & pc.field("classifier").is_null() & (spec.classifier is not None)
    lacks = unclassified | (outcome == "backfilled")
    stored, settled = old.filter(lacks), old.filter(~lacks)
    jobs = [Job(text, part is stored) for part in (fresh, stored) for text in part["text"].to_pylist()]
    verdicts = sandbox.judge(jobs) if sandbox else _verdicts(spec, jobs, suspect=suspect)

    new = verdicts[: len(fresh)]
    statuses, triplets = pa.array([verdict.status for verdict in new], pa.string()), _triplet_lists(new)
    fresh = _with(
        fresh,
        outcome=statuses,
        status=statuses,
        reason=pa.array([verdict.reason for verdict in new], pa.string()),
        model=pa.repeat(spec.fingerprint, len(fresh)),
        task=pa.repeat(spec.task, len(fresh)),
        triplets=triplets,
    )
    judged = pa.concat_tables([fresh, stored.cast(fresh.schema)])
    if spec.classifier:
        chances = pa.array([verdict.positive_probability for verdict in verdicts], pa.float64())
        names = pc.if_else(chances.is_valid(), spec.classifier_fingerprint, None)
        judged = _with(judged, positive_probability=chances, classifier=names)
    done = pa.concat_tables([judged, settled.cast(judged.schema)])
    return ShardResult(
        shard=shard,
        file=write_data_file(store, done),
        outcomes=Counter(done["outcome"].to_pylist()),
        num_triplets=len(triplets.values),
        total_confidence=pc.sum(triplets.values.field("confidence"), min_count=0).as_py(),
        rejection=next(iter(done.filter(pc.field("outcome") == "rejected")["reason"].to_pylist()), None),
    )
