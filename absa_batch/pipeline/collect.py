"""The driver's side of scoring: take results as they come, commit them, and show progress."""

import logging
import queue
import sys
import threading
import time
from collections.abc import Iterator

from tqdm import tqdm

from absa_batch.core.errors import AbsaError, GateError, RetryableError
from absa_batch.pipeline.gates import check_rejected
from absa_batch.pipeline.settings import ScoreSettings
from absa_batch.pipeline.worker import ShardResult
from absa_batch.store.runs import RunReport
from absa_batch.store.table import Store

log = logging.getLogger(__name__)

_COMMIT_EVERY_S = 2.0
_LOG_EVERY_S = 10.0
_PROGRESS = "{n:,} of {total:,} reviews, {rate_noinv_fmt}, {remaining} left"


def _within(results: Iterator[ShardResult], timeout_s: float) -> Iterator[ShardResult]:
    """Work in a thread, so that this one stays free to notice a stall or a signal."""
    arrived: queue.SimpleQueue[ShardResult | BaseException | None] = queue.SimpleQueue()

    def work() -> None:
        try:
            for result in results:
                arrived.put(result)
            arrived.put(None)
        except BaseException as error:
            arrived.put(error)

    threading.Thread(target=work, daemon=True).start()
    try:
        while (item := arrived.get(timeout=timeout_s)) is not None:
            if isinstance(item, BaseException):
                raise item
            yield item
    except queue.Empty:
        raise RetryableError(f"The run stalled: no shard finished in {timeout_s:g} s (stall_timeout_s).") from None


class Collector:
    """Keeps the report's counts equal to what has been committed."""

    def __init__(self, store: Store, report: RunReport, settings: ScoreSettings) -> None:
        self._store, self._report, self._settings = store, report, settings
        self._waiting: list[ShardResult] = []
        self._total_confidence = 0.0
        self._started = time.monotonic()

    def _commit(self) -> None:
        results, self._waiting, report = self._waiting, [], self._report
        if not results:
            return
        self._store.commit([result.file for result in results])
        for result in results:
            for outcome, count in result.outcomes.items():
                setattr(report, outcome, getattr(report, outcome) + count)
            report.unfinished -= result.shard.num_rows
            report.triplets += result.num_triplets
            self._total_confidence += result.total_confidence
        if report.scored:
            report.reviews_per_second = report.scored / (time.monotonic() - self._started)
            report.triplets_per_review = report.triplets / report.scored
        if report.triplets:
            report.mean_confidence = self._total_confidence / report.triplets

    def collect(self, results: Iterator[ShardResult]) -> None:
        """Commit every result. When the run is stopped, what has finished is still committed."""
        total, done, rejected = self._report.unfinished, 0, 0
        committed = logged = self._started
        on_terminal = sys.stderr.isatty()
        bar = tqdm(total=total, unit=" reviews", smoothing=0, leave=False, disable=not on_terminal)
        try:
            for result in _within(results, self._settings.stall_timeout_s):
                rejected += result.outcomes["rejected"]
                check_rejected(rejected, total, self._settings.max_rejected_share, result.rejection or "")
                self._waiting.append(result)
                done, now = done + result.shard.num_rows, time.monotonic()
                bar.update(result.shard.num_rows)
                if now - committed > _COMMIT_EVERY_S:
                    self._commit()
                    committed = now
                if not on_terminal and (now - logged > _LOG_EVERY_S or done == total):
                    log.info(tqdm.format_meter(done, total, now - self._started, unit="", bar_format=_PROGRESS))
                    logged = now
        except (AbsaError, KeyboardInterrupt) as error:
            if not isinstance(error, GateError):
                self._commit()
            raise
        finally:
            bar.close()
        self._commit()
