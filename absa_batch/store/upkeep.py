"""Erasing reviews, and keeping a store of many nights quick."""

from collections.abc import Sequence

import pyarrow as pa
from deltalake import WriterProperties

from absa_batch.core.database import open_database, quote
from absa_batch.core.errors import RequestError
from absa_batch.core.places import Place
from absa_batch.store.files import write_data_file
from absa_batch.store.schema import FORGOTTEN, SCHEMA
from absa_batch.store.table import Store

_TARGET_FILE_BYTES = 64 << 20
_KEEP_REPLACED_HOURS = 7 * 24
_LAYOUT = WriterProperties(max_row_group_size=16_384, compression="ZSTD")
_ERASING = "_erasing"


def _last_revisions(store: Store, review_ids: Sequence[str], hotel: str | None, source: str | None) -> dict[str, int]:
    """The key and last revision of each review named."""
    with open_database() as db:
        store.attach(db)
        found = db.execute(
            """
            select review_id, review_key, max(revision) from staging.revisions
            where review_id in (select unnest($ids))
                and ($hotel is null or hotel_id = $hotel) and ($source is null or source = $source)
            group by all
            """,
            {"ids": list(review_ids), "hotel": hotel, "source": source},
        ).fetchall()
    ids = [review_id for review_id, _, _ in found]
    if missing := sorted(set(review_ids) - set(ids)):
        raise RequestError(f"The store has no review {', '.join(map(repr, missing))}, or it is already erased.")
    if len(ids) > len(set(ids)):
        shared = max(ids, key=ids.count)
        raise RequestError(f"Several reviews have the id {shared!r}. Add --hotel or --source. Nothing was erased.")
    return {key: revision for _, key, revision in found}


def _finish_erasing(store: Store) -> None:
    """Remove all that a marker stands for. A `forget` that was killed leaves this to the next."""
    flag = store.place / _ERASING
    if not flag.exists():
        return
    with open_database() as db:
        store.attach(db)
        marked = db.sql(f"select review_key from staging.revisions where status = '{FORGOTTEN}'")
        keys = ", ".join(quote(key) for (key,) in marked.fetchall())
    # Listed before the commit: whoever wrote one of these can no longer commit it.
    listed = store.place.files()
    store.take_over()
    if keys:
        with store.committing() as properties:
            store.delta.delete(f"review_key in ({keys}) and status != '{FORGOTTEN}'", commit_properties=properties)
    for file in set(listed) - set(store.data_files()):
        if file.name.startswith("part-"):
            file.delete()
    flag.delete()


def forget(place: Place, review_ids: Sequence[str], hotel: str | None = None, source: str | None = None) -> int:
    """Erase reviews from every file of the store, history included. Returns how many."""
    with Store.for_writing(place) as store:
        _finish_erasing(store)
        revisions = _last_revisions(store, review_ids, hotel, source)
        (place / _ERASING).write_bytes(b"")
        run_id = store.take_over()
        markers = [
            {"review_key": key, "revision": revision + 1, "run_id": run_id, "status": FORGOTTEN}
            for key, revision in revisions.items()
        ]
        store.commit([write_data_file(place, pa.Table.from_pylist(markers, SCHEMA))])
        _finish_erasing(store)
    return len(revisions)


def compact(place: Place) -> tuple[int, int]:
    """Merge the files, keeping every row and bringing each hotel's together.

    Returns the number of files before and after. Replaced files stay for a week, so that a query
    that is running can finish.
    """
    with Store.for_writing(place) as store:
        _finish_erasing(store)
        before = len(store.data_files())
        store.take_over()
        with store.committing() as properties:
            store.delta.optimize.z_order(
                ["hotel_id"], target_size=_TARGET_FILE_BYTES, writer_properties=_LAYOUT, commit_properties=properties
            )
            store.delta.create_checkpoint()
        with store.committing() as properties:
            store.delta.vacuum(_KEEP_REPLACED_HOURS, dry_run=False, full=True, commit_properties=properties)
        return before, len(store.data_files())
