"""The JSON report that each run leaves in its store."""

from datetime import datetime
from typing import Literal

import msgspec

from absa_batch.core.errors import RequestError, first_line
from absa_batch.core.places import Place

FOLDER = "_runs"


class InputReport(msgspec.Struct):
    """One file or sheet that a run read."""

    name: str
    num_rows: int
    columns: dict[str, str]
    notes: list[str]


class RunReport(msgspec.Struct, kw_only=True):
    """What a run did. Its counts, from `unchanged` to `unfinished`, add up to `rows_read`."""

    run_id: int = 0
    command: str
    outcome: Literal["unfinished", "done", "gated", "failed", "dry_run"] = "unfinished"
    """A run that is still going, or was killed, is unfinished."""
    error: str | None = None
    started_at: datetime
    seconds: float = 0.0
    model: str
    task: str
    classifier: str | None = None
    workers: int = 0
    """Ray actors. Zero means that the run scored in its own process."""

    rows_read: int = 0
    unchanged: int = 0
    repeated: int = 0
    """Rows that lost to another row of the same review in this input."""
    outdated: int = 0
    forgotten: int = 0
    updated: int = 0
    """Reviews whose rating, date or kept columns changed, which needs no rescoring."""
    scored: int = 0
    empty: int = 0
    unsupported_language: int = 0
    rejected: int = 0
    unfinished: int = 0

    edited: int = 0
    """How many of the reviews to store replace an earlier text."""
    backfilled: int = 0
    """Stored reviews that only got the classifier's probability. Until then they count as unfinished."""
    triplets: int = 0
    reviews_per_second: float | None = None
    triplets_per_review: float | None = None
    mean_confidence: float | None = None
    warnings: list[str] = []
    inputs: list[InputReport] = []

    rating_scales: dict[str, int] = {}
    """The scale of every feed that the store has seen. Each run hands it on to the next."""
    kept_columns: list[str] = []
    """Every column that any run has kept, likewise."""

    def summary(self) -> str:
        """A few lines in which every input row is accounted for."""
        is_dry = self.outcome == "dry_run"
        counts = {
            "scored": self.scored,
            "empty (no letters)": self.empty,
            "in an unsupported language": self.unsupported_language,
            "rejected": self.rejected,
            "updated without rescoring": self.updated,
            "already stored": self.unchanged,
            "older than the stored version": self.outdated,
            "replaced by another row of the same review": self.repeated,
            "erased earlier, and not stored again": self.forgotten,
            "to be stored" if is_dry else "unfinished": self.unfinished,
        }
        title = "Dry run, nothing changed" if is_dry else f"Run {self.run_id}, {self.seconds:.1f} s"
        lines = [f"{title}, model {self.model}", f"{self.rows_read:>11,} rows read"]
        lines += [f"{count:>11,} {what}" for what, count in counts.items() if count]
        if self.edited:
            lines.append(f"Edits of stored reviews: {self.edited:,}")
        if self.backfilled:
            lines.append(f"Stored reviews {'to be ' * is_dry}given a probability: {self.backfilled:,}")
        if self.triplets:
            lines.append(
                f"Triplets: {self.triplets:,}, {self.triplets_per_review:.1f} a review, "
                f"mean confidence {self.mean_confidence:.2f}"
            )
        return "\n".join(lines)


def report_files(store: Place) -> list[Place]:
    """Oldest first."""
    return [file for file in (store / FOLDER).files() if file.name.endswith(".json")]


def recent_reports(store: Place, count: int) -> list[RunReport]:
    """The last few reports, oldest first."""
    reports = []
    for file in report_files(store)[-count:]:
        try:
            reports.append(msgspec.json.decode(file.read_bytes(), type=RunReport))
        except msgspec.DecodeError as error:
            raise RequestError(
                f"The run report {file} is damaged ({first_line(error)}). Restore or delete it."
            ) from error
    return reports


def report_place(store: Place, run_id: int) -> Place:
    """Where a run's report lies."""
    return store / FOLDER / f"{run_id:08}.json"


def save_report(store: Place, report: RunReport) -> None:
    """Write or replace a run's report."""
    report_place(store, report.run_id).write_bytes(msgspec.json.format(msgspec.json.encode(report)))
