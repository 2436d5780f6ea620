"""Time and peak memory of whole commands, on copies of a dump that are made distinct.

The input is written as one Parquet file with one row group, which is the hardest to share out.
"""

import argparse
import multiprocessing
import os
import random
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

try:
    import psutil
except ImportError:
    sys.exit("Benchmarks need psutil. Run: pip install 'absa-batch[bench]'")

COMMAND = [sys.executable, "-m", "absa_batch"]
WARMING, TIMED = 3000, 12_000


def write_copies(source: str, copies: int, out: Path) -> int:
    """Each copy has its own hotels and ids, and its texts end differently."""
    rows, parts = pq.read_table(source), []
    for copy in range(copies):
        part = rows
        for name, glue in (("review_id", "-"), ("hotel_id", "-"), ("text", " ")):
            marked = pc.binary_join_element_wise(rows[name].cast(pa.string()), str(copy), glue)
            part = part.set_column(
                rows.schema.get_field_index(name), name, marked if copy else rows[name].cast(pa.string())
            )
        parts.append(part)
    pq.write_table(pa.concat_tables(parts), out, row_group_size=len(rows) * copies)
    return len(rows) * copies


def memory(process: psutil.Process) -> int:
    """Proportional set size of a process and its children: shared pages count once."""
    total = 0
    with suppress(psutil.Error):
        for member in [process, *process.children(recursive=True)]:
            with suppress(psutil.Error):
                total += member.memory_full_info().pss
    return total


def measure(*command: object) -> tuple[float, int]:
    """Seconds, and peak bytes."""
    started, peak = time.perf_counter(), 0
    process = psutil.Popen(list(map(str, command)), stdout=subprocess.DEVNULL)
    with ThreadPoolExecutor(1) as pool:
        ended = pool.submit(lambda: (os.waitpid(process.pid, 0)[1], time.perf_counter()))
        while not wait([ended], min(10.0, 0.3 + (time.perf_counter() - started) / 20)).done:
            peak = max(peak, memory(process))
    status, finished = ended.result()
    if status:
        sys.exit(f"{command[:4]} failed")
    return finished - started, peak


def show(label: str, *args: object) -> float:
    seconds, peak = measure(*COMMAND, *args)
    print(f"{label:28} {seconds:8.2f} s {peak / 1e9:6.2f} GB", flush=True)
    return seconds


def one_core_rate(dump: Path, seed: int) -> float:
    """Reviews a second from text to triplets, on a sample of the dump, once another has warmed the model."""
    import torch

    from absa_batch import Extractor

    torch.set_num_threads(1)
    texts, extractor = pq.read_table(dump, columns=["text"])["text"], Extractor.load(device="cpu")
    sample = texts.take(random.Random(seed).choices(range(len(texts)), k=WARMING + TIMED)).to_pylist()
    extractor.extract(sample[:WARMING])
    started = time.perf_counter()
    extractor.extract(sample[WARMING:])
    return TIMED / (time.perf_counter() - started)


def alone(dump: Path, seed: int) -> float:
    """Likewise in a process of its own, which shares no memory with those that are measured."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(one_core_rate, dump, seed).result()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("input", help="Parquet with review_id, hotel_id and text")
    parser.add_argument("work", type=Path, help="a new folder for the dump and the store")
    parser.add_argument("--copies", type=int, default=1)
    parser.add_argument("--workers", type=int, default=2)
    args = parser.parse_args()
    args.work.mkdir(parents=True)
    dump, store = args.work / "dump.parquet", args.work / "store"
    print(f"{(count := write_copies(args.input, args.copies, dump)):,} reviews")
    hotel = pq.read_table(dump, columns=["hotel_id"])["hotel_id"][0].as_py().replace("'", "''")

    score = ("score", dump, "--store", store, "--workers", args.workers)
    before, rate, after = alone(dump, 0), count / show("score", *score), alone(dump, 1)
    share = rate / (max(1, args.workers) * (before + after) / 2)
    print(f"{rate:.0f} reviews/s, or {share:.1%} of a core for each worker ({before:.0f} before, {after:.0f} after)")
    show("score again, nothing new", *score)
    show("sql, one hotel", "sql", f"from hotel_aspects where hotel_id = '{hotel}'", "--store", store)
    show("sql, all hotels", "sql", "from hotel_aspects", "--store", store)


if __name__ == "__main__":
    main()
