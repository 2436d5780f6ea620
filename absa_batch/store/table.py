"""A store: Parquet files under a Delta Lake log. A file counts only once it is committed."""

import hashlib
import json
import logging
import os
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import duckdb
from deltalake import CommitProperties, DeltaTable, Transaction
from deltalake.exceptions import CommitFailedError, DeltaError
from deltalake.transaction import AddAction

from absa_batch.core.database import file_list
from absa_batch.core.errors import RequestError, RetryableError, first_line
from absa_batch.core.places import Place, s3_endpoint

log = logging.getLogger(__name__)

FORMAT_VERSION = 1
"""Of the layout, and of the columns in `schema.py`."""
STAGING = "_staging"

_VERSION_KEY = "absa_batch.format_version"
_WRITER = "absa-batch"
_CONFIGURATION = {
    _VERSION_KEY: str(FORMAT_VERSION),
    # By default the log would quote each file's smallest and largest text, out of `forget`'s reach.
    "delta.dataSkippingStatsColumns": "run_id,revision",
}


class DataFile(NamedTuple):
    """A file that is written and waits to be committed."""

    name: str
    num_bytes: int
    num_rows: int


def _storage_options(place: Place) -> dict[str, str] | None:
    endpoint = s3_endpoint()
    if not (place.on_s3 and endpoint):
        return None
    return {"aws_endpoint_url": endpoint, "aws_allow_http": str(endpoint.startswith("http://")).lower()}


def _address(place: Place) -> str:
    return str(place) if place.on_s3 else Path(place.path).as_uri()


class Store:
    """One snapshot of a store, which moves on only with this object's own commits."""

    def __init__(self, place: Place, *, must_exist: bool = True) -> None:
        self.place = place
        self._table: DeltaTable | None = None
        if not any(file.name.endswith((".json", ".parquet")) for file in (place / "_delta_log").files()):
            if must_exist:
                raise RequestError(f"There is no store at {place}.")
            if any(not file.name.startswith((".", "_")) for file in place.files()):
                raise RequestError(f"{place} holds other files and is not a store. Choose an empty or new folder.")
            return
        try:
            self._table = DeltaTable(_address(place), storage_options=_storage_options(place))
        except (DeltaError, OSError) as error:
            raise RequestError(f"Cannot open the store {place}: {first_line(error)}") from error
        version = self._table.metadata().configuration.get(_VERSION_KEY)
        if version is None:
            raise RequestError(f"{place} is a Delta table, but not an absa-batch store.")
        if version != str(FORMAT_VERSION):
            raise RequestError(f"The store {place} has format {version}, which needs a newer absa-batch.")

    @classmethod
    @contextmanager
    def for_writing(cls, place: Place, *, must_exist: bool = True) -> Iterator[Store]:
        """Open a store once no other process on this machine is writing to it.

        Waiting is a courtesy. What keeps two writers apart, on any machines, is that a commit
        from an outdated snapshot fails.
        """
        from filelock import FileLock, Timeout

        # Outside the store, which a refused run must leave untouched.
        name = hashlib.sha256(
            f"{Path.home()} {place if place.on_s3 else os.path.realpath(place.path)}".encode()
        ).hexdigest()[:16]
        lock_file = Place.of(tempfile.gettempdir()) / f"absa-batch-{name}.lock"
        lock = FileLock(lock_file.path)
        with lock_file.writing():
            try:
                lock.acquire(timeout=0)
            except Timeout:
                log.info("Waiting for another run on %s to finish.", place)
                lock.acquire()
        try:
            yield cls(place, must_exist=must_exist)
        finally:
            lock.release()

    @property
    def delta(self) -> DeltaTable:
        """The Delta table, which is created on first use."""
        if self._table is None:
            from absa_batch.store.schema import SCHEMA

            with self.committing():
                self._table = DeltaTable.create(
                    _address(self.place),
                    SCHEMA,
                    mode="ignore",
                    configuration=_CONFIGURATION,
                    storage_options=_storage_options(self.place),
                    raise_if_key_not_exists=False,
                )
                if self._table.version():
                    raise CommitFailedError
        return self._table

    def data_files(self) -> list[Place]:
        """The committed files. Others in the folder must never be read."""
        uris = self._table.file_uris() if self._table else []
        return [self.place / uri.rpartition("/")[2] for uri in uris]

    def attach(self, db: duckdb.DuckDBPyConnection, as_of_run: int | None = None) -> None:
        """Create `staging.revisions` (every row) and `staging.current_rows` (the last of each review)."""
        db.execute("create schema staging")
        if files := self.data_files():
            rows = f"read_parquet({file_list(db, files)}, hive_partitioning = false)"
        else:
            from absa_batch.store.schema import SCHEMA  # It imports Arrow, which no other query needs.

            db.from_arrow(SCHEMA.empty_table()).create("staging.no_revisions")
            rows = "staging.no_revisions"
        until = "" if as_of_run is None else f"where run_id <= {as_of_run:d}"
        try:
            db.execute(f"create view staging.revisions as from {rows} {until}")
        except duckdb.Error as error:
            raise RequestError(f"The store {self.place} is damaged: {first_line(error)}") from error
        # Few reviews have a second revision, so this is far cheaper than ranking all of them.
        db.execute(
            """
            create view staging.current_rows as
            from staging.revisions as earlier
            anti join (select review_key, revision from staging.revisions where revision > 1) as later
                on later.review_key = earlier.review_key and later.revision = earlier.revision + 1
            """
        )

    @contextmanager
    def committing(self) -> Iterator[CommitProperties]:
        """Properties for a commit that fails if another writer has committed since our snapshot."""
        # Delta refuses the second of two racing commits that name the same application.
        version = self._table.version() + 1 if self._table else 0
        try:
            yield CommitProperties(app_transactions=[Transaction(_WRITER, version)])
        except CommitFailedError as error:
            raise RetryableError(f"Another run is writing to {self.place}. Run again when it has finished.") from error
        except (DeltaError, OSError) as error:
            raise RetryableError(f"Cannot write {self.place}: {first_line(error)}") from error

    def commit(self, files: Sequence[DataFile]) -> int:
        """Publish the files, all or none, and return the log's new version."""
        table, now = self.delta, int(time.time() * 1000)
        actions = [AddAction(f.name, f.num_bytes, {}, now, True, json.dumps({"numRecords": f.num_rows})) for f in files]
        version = table.version() + 1
        with self.committing() as properties:
            table.create_write_transaction([*actions], "append", table.schema(), commit_properties=properties)
            table.load_as_version(version)
        return version

    def take_over(self) -> int:
        """Become the only writer, and return a run id. Any earlier writer's next commit will fail."""
        leftovers = (self.place / STAGING).files(recursive=True)
        run_id = self.commit([])
        for folder in {file.path.removeprefix(f"{self.place.path}/{STAGING}/").partition("/")[0] for file in leftovers}:
            (self.place / STAGING / folder).delete()
        return run_id
