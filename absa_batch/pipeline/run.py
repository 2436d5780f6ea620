"""A scoring run from start to end: check the request, plan, score, commit and report."""

import logging
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from datetime import UTC, datetime

import duckdb

from absa_batch.core.database import open_database
from absa_batch.core.errors import AbsaError, GateError, RequestError, RetryableError, first_line
from absa_batch.core.places import Place
from absa_batch.extract.checkpoint import Checkpoint
from absa_batch.ingest.files import find_dumps
from absa_batch.pipeline.collect import Collector
from absa_batch.pipeline.dispatch import Dispatcher
from absa_batch.pipeline.gates import RECENT_RUNS, check_rejected, drift_warnings
from absa_batch.pipeline.plan import Refusals, plan_backfill, plan_dumps, plan_rescore, stage_shards
from absa_batch.pipeline.settings import ScoreSettings
from absa_batch.store.runs import RunReport, recent_reports, save_report
from absa_batch.store.table import STAGING, Store

log = logging.getLogger(__name__)

_PLAN_MEMORY = "1GB"
"""Planning spills to a temporary folder beyond this."""

Plan = Callable[[duckdb.DuckDBPyConnection, RunReport], Refusals]


def score(inputs: Sequence[str], store: Place, settings: ScoreSettings, *, dry_run: bool = False) -> RunReport:
    """Add what is new in the dumps to the store."""
    dumps, others = find_dumps(inputs)
    if others:
        log.warning("Skipped %d files of other kinds, such as %s.", len(others), others[0])
    return _run("score", lambda db, report: plan_dumps(db, dumps, settings, report), store, settings, dry_run)


def rescore(store: Place, settings: ScoreSettings, *, dry_run: bool = False) -> RunReport:
    """Move the stored reviews to the model and task of `settings`."""
    return _run("rescore", plan_rescore, store, settings, dry_run)


def _run(command: str, plan: Plan, place: Place, settings: ScoreSettings, dry_run: bool) -> RunReport:
    started = time.monotonic()
    dispatcher = Dispatcher(Checkpoint.find(settings.model, settings.model_format), settings)
    must_exist = command == "rescore"
    with ExitStack() as stack:
        store = (
            Store(place, must_exist=must_exist)
            if dry_run
            else stack.enter_context(Store.for_writing(place, must_exist=must_exist))
        )
        earlier = recent_reports(place, RECENT_RUNS)
        report = RunReport(
            command=command,
            started_at=datetime.now(UTC),
            model=dispatcher.spec.fingerprint,
            task=settings.task,
            classifier=dispatcher.spec.classifier_fingerprint,
        )
        if earlier:
            report.rating_scales, report.kept_columns = earlier[-1].rating_scales, earlier[-1].kept_columns
        spill = stack.enter_context(tempfile.TemporaryDirectory(prefix="absa-batch-"))
        db = stack.enter_context(open_database(memory_limit=_PLAN_MEMORY, temp_directory=spill))
        try:
            dispatcher.try_model()
            store.attach(db)
            refusals = plan(db, report)
            check_rejected(refusals.num_rows, report.unfinished, settings.max_rejected_share, refusals.commonest_reason)
            backfill = plan_backfill(db, report) if report.classifier else 0
            if dry_run:
                report.outcome, report.backfilled = "dry_run", backfill
                return report
            report.unfinished += backfill
            if report.unfinished:
                dispatcher.try_cluster(place, stack)
            # Up to here, a wrong request has left the store as it was.
            report.run_id = store.take_over()
            save_report(place, report)
            staging = place / STAGING / str(report.run_id)
            stack.callback(_remove, staging)
            shards = stage_shards(db, staging, report, dispatcher.shard_chars(report.unfinished))
            db.close()
            if shards:
                after_crash = bool(earlier) and earlier[-1].outcome == "unfinished"
                report.workers, results = dispatcher.start(shards, place, staging, after_crash=after_crash, stack=stack)
                Collector(store, report, settings).collect(results)
            report.outcome, report.warnings = "done", drift_warnings(report, earlier)
        except BaseException as error:
            failure = _explained(error, spill)
            report.outcome = "gated" if isinstance(failure, GateError) else "failed"
            report.error, report.seconds = first_line(failure), time.monotonic() - started
            with suppress(AbsaError):  # The first failure is the one to tell of.
                if report.outcome == "gated" and not (dry_run or report.run_id):
                    report.run_id = store.take_over()
                if report.run_id:
                    save_report(place, report)
            if failure is error:
                raise
            raise failure from error
        report.seconds = time.monotonic() - started
        save_report(place, report)
        return report


def _remove(staging: Place) -> None:
    with suppress(AbsaError):  # The next run clears whatever is left.
        staging.delete()


def _explained(error: BaseException, spill: str) -> BaseException:
    """DuckDB reads the store's files and writes only to `spill`, and its messages name the file."""
    if isinstance(error, duckdb.Error) and spill in str(error):
        return RetryableError(f"Cannot write temporary files. Free space or set TMPDIR: {first_line(error)}")
    if isinstance(error, duckdb.Error) and "part-" in str(error):
        return RequestError(f"The store is damaged: {first_line(error)}")
    return error
