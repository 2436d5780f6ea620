"""The commands that score and query. Each imports only the rooms that it needs."""

import json
import logging
from argparse import Namespace
from dataclasses import asdict
from typing import TYPE_CHECKING

import msgspec

from absa_batch.core.errors import RequestError, first_line
from absa_batch.core.settings import load_settings

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

    from absa_batch.extract.extractor import Extractor
    from absa_batch.pipeline.settings import ScoreSettings
    from absa_batch.store.runs import RunReport

log = logging.getLogger(__name__)


def _settings(args: Namespace) -> ScoreSettings:
    from absa_batch.pipeline.settings import ScoreSettings

    base = load_settings(args.config, ScoreSettings) if args.config else ScoreSettings()
    given = {name: value for name, value in vars(args).items() if name in base.__struct_fields__ and value is not None}
    if "keep" in given:
        given["keep"] = [name for names in args.keep for name in names.split(",")]
    if pairs := getattr(args, "column", None):
        given["columns"] = base.columns | dict(pairs)
    try:
        return msgspec.convert(msgspec.to_builtins(base) | given, ScoreSettings)
    except msgspec.ValidationError as error:
        raise RequestError(f"Wrong option: {error}") from error


def _tell(report: RunReport, args: Namespace) -> None:
    for warning in report.warnings:
        log.warning("Warning: %s.", warning)
    print(msgspec.json.encode(report).decode() if args.json else report.summary())


def _connect(args: Namespace) -> DuckDBPyConnection:
    from absa_batch.analytics.views import connect

    return connect(args.store, taxonomy=args.taxonomy, as_of_run=args.as_of_run)


def _extractor(args: Namespace) -> Extractor:
    from absa_batch.extract.extractor import Extractor

    return Extractor.load(args.model, device=args.device, precision=args.precision, model_format=args.model_format)


def score(args: Namespace) -> None:
    from absa_batch.core.places import Place
    from absa_batch.pipeline import run

    _tell(run.score(args.inputs, Place.of(args.store), _settings(args), dry_run=args.dry_run), args)


def rescore(args: Namespace) -> None:
    from absa_batch.core.places import Place
    from absa_batch.pipeline import run

    _tell(run.rescore(Place.of(args.store), _settings(args), dry_run=args.dry_run), args)


def forget(args: Namespace) -> None:
    from absa_batch.core.places import Place
    from absa_batch.store import upkeep

    print(f"Reviews erased: {upkeep.forget(Place.of(args.store), args.review_ids, args.hotel, args.source)}")


def compact(args: Namespace) -> None:
    from absa_batch.core.places import Place
    from absa_batch.store import upkeep

    before, after = upkeep.compact(Place.of(args.store))
    print(f"Data files: {before:,} before, {after:,} after")


def sql(args: Namespace) -> None:
    from absa_batch.analytics.query import run_query

    try:
        query = args.file.read_text(encoding="utf-8-sig") if args.file else args.query
    except (OSError, UnicodeError) as error:
        raise RequestError(f"Cannot read {args.file}: {first_line(error)}") from error
    run_query(_connect(args), query, args.format, args.out)


def report(args: Namespace) -> None:
    from absa_batch.analytics.report.page import write_report

    period = {"since": args.since, "until": args.until}
    write_report(
        _connect(args), args.out, language=args.language, hotel=args.hotel, competitors=args.competitor or (), **period
    )
    log.info("Wrote %s.", args.out)


def export(args: Namespace) -> None:
    from absa_batch.analytics import export

    export.export(_connect(args), args.out, args.format, args.hotel)
    log.info("Wrote %s.", args.out)


def taxonomy(_: Namespace) -> None:
    from absa_batch.analytics.taxonomy import DEFAULT

    print(DEFAULT.read_text(encoding="utf-8"), end="")


def extract(args: Namespace) -> None:
    for triplets in _extractor(args).extract(args.texts, args.task):
        print(json.dumps([asdict(triplet) for triplet in triplets], ensure_ascii=False))
