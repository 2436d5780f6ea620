"""Time and peak memory of whole commands, on copies of a dump that are made distinct.

The input is written as one Parquet file with one row group, which is the hardest to share out.
"""

import argparse
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq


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


def measure(label: str, *args: object) -> None:
    started, peak = time.perf_counter(), 0
    process = psutil.Popen([sys.executable, "-m", "absa_batch", *map(str, args)], stdout=subprocess.DEVNULL)
    while process.poll() is None:
        peak = max(peak, memory(process))
        with suppress(psutil.TimeoutExpired):
            process.wait(min(2.0, 0.3 + (time.perf_counter() - started) / 20))
    if process.wait():
        sys.exit(f"{label} failed")
    print(f"{label:28} {time.perf_counter() - started:8.1f} s {peak / 1e9:6.2f} GB", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("input", help="Parquet with review_id, hotel_id and text")
    parser.add_argument("work", type=Path, help="a new folder for the dump and the store")
    parser.add_argument("--copies", type=int, default=1)
    parser.add_argument("--workers", type=int, default=2)
    args = parser.parse_args()
    args.work.mkdir(parents=True)
    dump, store = args.work / "dump.parquet", args.work / "store"
    print(f"{write_copies(args.input, args.copies, dump):,} reviews")
    hotel = pq.read_table(dump, columns=["hotel_id"])["hotel_id"][0].as_py().replace("'", "''")

    score = ("score", dump, "--store", store, "--workers", args.workers)
    measure("score", *score)
    measure("score again, nothing new", *score)
    measure("sql, one hotel", "sql", f"from hotel_aspects where hotel_id = '{hotel}'", "--store", store)
    measure("sql, all hotels", "sql", "from hotel_aspects", "--store", store)


if __name__ == "__main__":
    main()
