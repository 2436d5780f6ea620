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
from absa_batch.pipeline.scorer import ModelSpec, Sandbox, Verdict, judge
from absa_batch.store.schema import TRIPLET
from absa_batch.store.table import DataFile, write_data_file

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


def _verdicts(spec: ModelSpec, texts: list[str | None], *, suspect: bool) -> list[Verdict]:
    if not suspect:
        try:
            return judge(spec, texts)
        except AbsaError:
            raise
        except Exception as error:
            log.warning("A shard failed (%s). Looking for the review at fault.", first_line(error))
    with closing(Sandbox(spec)) as sandbox:
        return sandbox.judge(texts)


def score_shard(shard: Shard, spec: ModelSpec, store: Place, sandbox: Sandbox | None = None) -> ShardResult:
    """Score the shard's open rows. A shard that was begun before may hold a row that kills."""
    begun = Place(f"{shard.file.path}.begun", shard.file.on_s3)
    suspect = begun.exists()
    try:
        rows = pq.read_table(pa.BufferReader(shard.file.read_bytes()), use_threads=False)
    except RequestError as error:
        raise RetryableError(f"{error} Another run took over, or this node cannot see the store.") from error
    begun.write_bytes(b"")
    settled, fresh = rows.filter(rows["outcome"].is_valid()), rows.filter(rows["outcome"].is_null())
    texts = fresh["text"].to_pylist()
    verdicts = sandbox.judge(texts) if sandbox else _verdicts(spec, texts, suspect=suspect)

    statuses, triplets = pa.array([v.status for v in verdicts], pa.string()), _triplet_lists(verdicts)
    results = {
        "outcome": statuses,
        "status": statuses,
        "reason": pa.array([verdict.reason for verdict in verdicts], pa.string()),
        "model": pa.repeat(spec.fingerprint, len(fresh)),
        "task": pa.repeat(spec.task, len(fresh)),
        "triplets": triplets,
    }
    for name, column in results.items():
        fresh = fresh.set_column(fresh.schema.get_field_index(name), name, column)
    done = pa.concat_tables([fresh, settled.cast(fresh.schema)])
    return ShardResult(
        shard=shard,
        file=write_data_file(store, done),
        outcomes=Counter(done["outcome"].to_pylist()),
        num_triplets=len(triplets.values),
        total_confidence=pc.sum(triplets.values.field("confidence"), min_count=0).as_py(),
        rejection=next(iter(done.filter(pc.field("outcome") == "rejected")["reason"].to_pylist()), None),
    )
