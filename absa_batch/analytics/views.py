"""A DuckDB connection with the views over a store."""

import os
import re
from importlib.resources import files
from pathlib import Path

import duckdb
import msgspec

from absa_batch.analytics.taxonomy import Lookups, Taxonomy, load_taxonomy
from absa_batch.core.database import file_list, open_database, quote, quote_all
from absa_batch.core.errors import RequestError
from absa_batch.core.places import Place
from absa_batch.store.runs import recent_reports, report_files
from absa_batch.store.table import Store

# In the order that they depend on each other.
_SQL_FILES = """
    staging/reviews staging/terms staging/statistics staging/triplets
    marts/reviews marts/triplets marts/review_categories staging/counts
    marts/hotel_aspects marts/hotel_terms marts/uncovered_terms marts/coverage marts/alerts
    marts/hotel_sentiment marts/disagreements
    questions/top_mentions questions/changes questions/rating_impact questions/gaps questions/ranking
    questions/breakdown
""".split()

_RUN_COLUMNS = """run_id bigint, command varchar, outcome varchar, error varchar, started_at timestamptz,
    seconds double, model varchar, task varchar, workers bigint, rows_read bigint, unchanged bigint,
    repeated bigint, outdated bigint, forgotten bigint, updated bigint, scored bigint, empty bigint,
    unsupported_language bigint, rejected bigint, unfinished bigint, edited bigint, triplets bigint,
    classifier varchar, backfilled bigint,
    reviews_per_second double, triplets_per_review double, mean_confidence double, warnings varchar[]"""


def _types(columns: str) -> dict[str, str]:
    return dict(map(str.split, columns.split(",")))


def _add_taxonomy(db: duckdb.DuckDBPyConnection, taxonomy: Taxonomy, lookups: Lookups) -> None:
    db.execute("create schema taxonomy")
    db.execute(f"create type taxonomy.category as enum ({quote_all(sorted(taxonomy.categories))})")
    for name, (columns, rows) in lookups.tables().items():
        db.execute(f"create table {name} ({columns})")
        if rows:
            data = (quote(msgspec.json.encode(column).decode()) for column in zip(*rows, strict=True))
            db.execute(f"insert into {name} select " + ", ".join(f"unnest({c}::json::text[])" for c in data))


def _add_runs(db: duckdb.DuckDBPyConnection, place: Place, as_of_run: int | None) -> None:
    """One row for each run."""
    reports = report_files(place)
    if as_of_run is not None:
        reports = [file for file in reports if int(Path(file.name).stem) <= as_of_run]
        if not reports or int(Path(reports[-1].name).stem) != as_of_run:
            raise RequestError(f"The store has no run {as_of_run}. The runs view lists them.")
    if reports:
        source = f"read_json({file_list(db, reports)}, columns = {_types(_RUN_COLUMNS)}, hive_partitioning = false)"
        db.execute(f"create view runs as from {source} order by run_id")
    else:
        db.execute(f"create table runs ({_RUN_COLUMNS})")


def _placeholders(taxonomy: Taxonomy, lookups: Lookups, kept: list[str]) -> dict[str, str]:
    """SQL for the `{names}` in the files. Patterns are literals, as DuckDB compiles those only once."""
    found = (
        f"{{'kind': {quote(kind)}, 'words': regexp_extract(affirmed, {quote(pattern)})}}"
        for kind, pattern in taxonomy.alerts.patterns().items()
    )
    phrases = (term for terms in lookups.aspects.values() for term in terms if " " in term)
    # Names of kept columns hold only letters, digits and underscores.
    return {
        **{
            kind: quote(rf"\b(?:{'|'.join(sorted(terms, key=len, reverse=True)) or '$x'})\b")
            for kind, terms in lookups.aspects.items()
        },
        "aspect_phrases": quote(f"^(?:{'|'.join(phrases)})$"),
        "kept": " ".join(f'extra[{quote(column)}] as "{column}",' for column in kept),
        "kept_list": f"[{quote_all(kept)}]",
        "categories": f"({quote_all(taxonomy.categories)})",
        "any_alert": quote(taxonomy.alerts.any_pattern()),
        "denied_alert": quote(taxonomy.alerts.denied_pattern()),
        "alerts": f"[{', '.join(found)}]",
    }


def connect(
    store: str | os.PathLike[str], *, taxonomy: str | os.PathLike[str] | None = None, as_of_run: int | None = None
) -> duckdb.DuckDBPyConnection:
    """The store as it is now, or as the run `as_of_run` left it. Connect again to see later runs.

    `taxonomy` is a file to use in place of the default one.
    """
    place = Place.of(store)
    db = open_database()
    # DuckDB guesses far too few rows for a store, and would hash every triplet to look up the taxonomy.
    db.execute("set disabled_optimizers = 'build_side_probe_side'")
    Store(place).attach(db, as_of_run)
    _add_runs(db, place, as_of_run)
    terms = load_taxonomy(Path(taxonomy) if taxonomy else None)
    lookups = Lookups(terms)
    _add_taxonomy(db, terms, lookups)
    filled = _placeholders(
        terms, lookups, [name for report in recent_reports(place, 1) for name in report.kept_columns]
    )
    for name in _SQL_FILES:
        sql = files(__package__).joinpath(f"sql/{name}.sql").read_text(encoding="utf-8")
        # A query uses few of the views, so each is only checked against the others when it is used.
        sql = re.sub(r"(?m)^create view \S+", r"\g<0> with (defer_binding)", sql)
        db.execute(re.sub(r"\{([a-z_]+)\}", lambda match: filled[match[1]], sql))
    return db
