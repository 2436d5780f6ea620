"""Small stores whose triplets are written out, for tests of the views."""

from datetime import UTC, date, datetime

import pyarrow as pa

from absa_batch.core.places import Place
from absa_batch.store.files import write_data_file
from absa_batch.store.runs import RunReport, save_report
from absa_batch.store.schema import SCHEMA
from absa_batch.store.table import Store

# The others are names that the views also use inside.
KEPT = ["city", "segment", "period", "kind", "words", "place", "rank", "phrase", "word", "mark", "id", "rules"]


def review(hotel, *facts, day="2026-03-10", rating=None, text=None, city=None, **columns):
    """Each fact reads "aspect|opinion|+" or "|opinion|-", with a confidence after that if it matters."""
    spelled, triplets = "", []
    for fact in facts:
        aspect, opinion, sign, confidence = [*fact.split("|"), 0.9][:4]
        start, middle = len(spelled), len(spelled) + len(aspect) + 1
        spelled += f"{aspect} {opinion}. "
        spans = {"opinion": opinion, "opinion_start": middle, "opinion_end": middle + len(opinion)}
        if aspect:
            spans |= {"aspect": aspect, "aspect_start": start, "aspect_end": middle - 1}
        sentiment = {"+": "positive", "-": "negative", "0": "neutral"}[sign]
        triplets.append(spans | {"sentiment": sentiment, "confidence": float(confidence)})
    return {
        "hotel_id": hotel,
        "review_date": day and date.fromisoformat(day),
        "date_precision": day and "day",
        "rating": rating,
        "text": spelled + (text or ""),
        "extra": {"city": city} if city else None,
        "status": "scored",
        "model": "m1",
        "task": "aste",
        "triplets": triplets,
    } | columns


def add_run(folder, reviews, outcome="done"):
    """Stores reviews with the triplets given, so that no answer here depends on the model."""
    place, now = Place.of(folder), datetime.now(UTC)
    store = Store(place, must_exist=False)
    run_id = store.take_over()
    shared = {"revision": 1, "run_id": run_id, "first_run_id": run_id, "ingested_at": now}
    rows = [{"review_key": f"{run_id}-{i:05}", "review_id": f"r{i}"} | shared | row for i, row in enumerate(reviews)]
    store.commit([write_data_file(place, pa.Table.from_pylist(rows, SCHEMA))])
    about = {"command": "score", "started_at": now, "model": "m1", "task": "aste", "kept_columns": KEPT}
    save_report(place, RunReport(run_id=run_id, outcome=outcome, **about))
