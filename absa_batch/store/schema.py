"""The one table of a store. docs/store.md explains each column.

Rows are only ever added, except by `forget`. The row with a review's highest revision is current.
"""

import pyarrow as pa

TRIPLET = pa.struct(
    [
        ("aspect", pa.string()),
        ("aspect_start", pa.int32()),
        ("aspect_end", pa.int32()),
        ("opinion", pa.string()),
        ("opinion_start", pa.int32()),
        ("opinion_end", pa.int32()),
        ("sentiment", pa.string()),
        ("confidence", pa.float64()),
    ]
)

SCHEMA = pa.schema(
    [
        ("review_key", pa.string()),
        ("revision", pa.int32()),
        ("run_id", pa.int64()),
        ("first_run_id", pa.int64()),
        ("ingested_at", pa.timestamp("us", "UTC")),
        ("source", pa.string()),
        ("hotel_id", pa.string()),
        ("hotel_name", pa.string()),
        ("review_id", pa.string()),
        ("review_date", pa.date32()),
        ("date_precision", pa.string()),
        ("updated_at", pa.timestamp("us", "UTC")),
        ("rating", pa.float64()),
        ("rating_raw", pa.string()),
        ("text", pa.string()),
        ("extra", pa.map_(pa.string(), pa.string())),
        ("text_hash", pa.int64()),
        ("known_versions", pa.list_(pa.int64())),
        ("status", pa.string()),
        ("reason", pa.string()),
        ("model", pa.string()),
        ("task", pa.string()),
        ("triplets", pa.list_(TRIPLET)),
        ("classifier", pa.string()),
        ("positive_probability", pa.float64()),
    ]
)

SCORED, EMPTY, UNSUPPORTED, REJECTED = "scored", "empty", "unsupported_language", "rejected"
FORGOTTEN = "forgotten"
"""The status of the one row, empty but for its key, that keeps an erased review from coming back."""
