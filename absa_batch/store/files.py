"""Writing a store's Parquet files."""

import uuid

import pyarrow as pa
import pyarrow.parquet as pq

from absa_batch.core.places import Place
from absa_batch.store.schema import SCHEMA
from absa_batch.store.table import DataFile


def parquet_bytes(rows: pa.Table) -> bytes:
    """Rows in the form that the store keeps them."""
    sink = pa.BufferOutputStream()
    pq.write_table(rows, sink, compression="zstd")
    return bytes(sink.getvalue())


def write_data_file(store: Place, rows: pa.Table) -> DataFile:
    """Write rows under a new name. Any process that can reach the store may call this."""
    name, data = f"part-{uuid.uuid4().hex}.parquet", parquet_bytes(rows.select(SCHEMA.names).cast(SCHEMA))
    (store / name).write_bytes(data)
    return DataFile(name, len(data), len(rows))
