"""DuckDB connections that download nothing and can read a store's files."""

from collections.abc import Iterable

import duckdb

from absa_batch.core.places import Place

_S3_PROTOCOL = "arrows3"


def open_database(**config: str) -> duckdb.DuckDBPyConnection:
    """A new in-memory database."""
    db = duckdb.connect(config={"autoinstall_known_extensions": False, **config})
    db.execute("set enable_progress_bar = false; set parquet_metadata_cache = true")
    return db


def quote(text: str) -> str:
    """A string literal, for views and settings, which take no bound parameters."""
    return "'" + text.replace("'", "''") + "'"


def quote_all(texts: Iterable[str]) -> str:
    """String literals with commas between them."""
    return ", ".join(map(quote, texts))


def _register_s3(db: duckdb.DuckDBPyConnection, place: Place) -> None:
    """Lend DuckDB Arrow's S3 client. Its own is an extension that it would have to download."""
    from fsspec.implementations.arrow import ArrowFSWrapper

    class ArrowS3(ArrowFSWrapper):  # type: ignore[misc]
        protocol = _S3_PROTOCOL

        @classmethod
        def _strip_protocol(cls, path: str) -> str:
            return path.removeprefix(f"{_S3_PROTOCOL}://")

    db.register_filesystem(ArrowS3(place.filesystem, skip_instance_cache=True))


def file_list(db: duckdb.DuckDBPyConnection, files: Iterable[Place]) -> str:
    """A list literal that `read_parquet` and `read_json` read as exactly these files."""
    addresses = []
    for file in files:
        if not file.on_s3:
            addresses.append("".join(f"[{c}]" if c in "*?[" else c for c in file.path))
            continue
        if not db.filesystem_is_registered(_S3_PROTOCOL):
            _register_s3(db, file)
        addresses.append(f"{_S3_PROTOCOL}://{file.path}")
    return f"[{quote_all(addresses)}]"
