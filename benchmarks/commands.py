"""Every command and Python entry point, timed once on a small input and once on a large one.

It prints a Markdown table. Commands are timed whole, from a new process.
"""

import argparse
import csv
import json
import sys
import time
from collections.abc import Callable
from pathlib import Path

import pyarrow.parquet as pq
from scale import COMMAND, measure

from absa_batch import Classifier, Extractor, connect

SAMPLE = Path(__file__).resolve().parent.parent / "examples" / "invented-reviews.csv"
SMALL_LABELS = 100


def head(source: Path, out: Path, lines: int) -> Path:
    out.write_text("".join(source.read_text(encoding="utf-8").splitlines(keepends=True)[:lines]), encoding="utf-8")
    return out


def called(call: Callable[[], object]) -> str:
    started = time.perf_counter()
    call()
    return f"{time.perf_counter() - started:.2f} s"


def column(data: Path, work: Path, *, large: bool) -> dict[str, str]:
    """Each row's cell, for one size of input."""
    work.mkdir(parents=True)
    cells: dict[str, str] = {}

    def run(label: str, *args: object) -> None:
        seconds, peak = measure(*COMMAND, *args)
        cells[label] = f"{seconds:.{2 if seconds < 1 else 1 if seconds < 10 else 0}f} s"
        cells[label] += f", {peak / 1e9:.1f} GB" * (seconds > 10)
        print(label, cells[label], file=sys.stderr)

    def recipe(name: str, **settings: object) -> Path:
        (work / name).write_text(json.dumps(settings, default=str))
        return work / name

    dump, store = data / "reviews" if large else SAMPLE, ("--store", work / "store")
    run("`--help`", "--help")
    run("`taxonomy`", "taxonomy")
    run("`score`", "score", dump, *store)
    run("`score`, nothing new", "score", dump, *store)
    texts = [text for (text,) in connect(work / "store").sql("select text from reviews order by review_key").fetchall()]
    hotel, review = connect(work / "store").execute("select hotel_id, review_id from reviews order by all").fetchone()
    run("`sql`, one hotel", "sql", f"from hotel_aspects where hotel_id = $${hotel}$$", *store)
    run("`sql`, all hotels", "sql", "from hotel_aspects", *store)
    cells["`connect()`, all hotels"] = called(lambda: connect(work / "store").sql("from hotel_aspects").fetchall())
    run("`report`", "report", *store, "--out", work / "report.html")
    for form in ("parquet", "duckdb", "xlsx"):
        run(f"`export`, {form}", "export", *store, "--out", work / f"export.{form}")
    run("`compact`", "compact", *store)
    run("`forget`, one review", "forget", review, "--hotel", hotel, *store)
    run("`rescore --task uabsa`", "rescore", "--task", "uabsa", *store)
    run("`extract`, 1 or 1,000 texts", "extract", "--", *texts[: 1000 if large else 1])
    Extractor.load().extract(texts[:1])
    some = texts[: 10_000 if large else 1]
    cells["`Extractor`, load and 1 or 10,000 texts"] = called(lambda: Extractor.load().extract(some))

    train, dev = data / "govapp" / "train.txt", data / "govapp" / "dev.txt"
    labelled, polarity = data / "airy" / "train.txt", data / "polarity" / "traveloka_app.csv"
    if not large:
        train, dev, labelled = (head(p, work / f"{i}.txt", SMALL_LABELS) for i, p in enumerate((train, dev, labelled)))
        with polarity.open(encoding="utf-8", newline="") as source:
            rows = list(csv.reader(source))[: SMALL_LABELS + 1]
        with (polarity := work / "polarity.csv").open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows(rows)
    run("`evaluate`", "evaluate", labelled)
    base = {"train": train, "dev": dev, "schedule": {"epochs": 1, "batch_size": 32}}
    run("`train`, one epoch", "train", recipe("train.json", **base), "--out", work / "trained")
    stages = recipe("compare.json", base=base, stages={"rate": {"usual": {}}})
    run("`compare`, one such candidate", "compare", stages, "--out", work / "compared")
    pq.write_table(pq.read_table(data / "reviews", columns=["text"]), work / "raw.parquet")
    unlabelled = [{"path": work / "raw.parquet", "windows": 3000 if large else SMALL_LABELS}]
    student = {"languages": ["id"], "start_from": "bundled", "schedule": {"epochs": 1}}
    distill = recipe("distill.json", dev=dev, models={"bundled": 1}, unlabelled=unlabelled, student=student)
    run("`distill`, 100 or 3,000 windows", "distill", distill, "--out", work / "distilled")

    run("`train-classifier`", "train-classifier", polarity, "--out", work / "polarity")
    once = ("--fits", 1, "--method", "class_weights", "--out", work / "experiment")
    run("`compare-classifiers`, one fit", "compare-classifiers", polarity, *once)
    some = texts[: 300 if large else 1]
    cells["`Classifier`, load and 1 or 300 texts"] = called(lambda: Classifier.load(work / "polarity").predict(some))
    return cells


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with reviews/, airy/, govapp/ and polarity/")
    parser.add_argument("work", type=Path, help="a new folder")
    args = parser.parse_args()
    small, large = (
        column(args.data.resolve(), args.work.resolve() / size, large=size == "large") for size in ("small", "large")
    )
    print("| Entry point | Small | Large |\n|---|---|---|")
    for label in small:
        print(f"| {label} | {small[label]} | {large[label]} |")


if __name__ == "__main__":
    main()
