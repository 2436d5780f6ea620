"""Kill the driver or a worker at a random moment, run again, and compare with a clean run."""

import argparse
import random
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from absa_batch import connect

try:
    import psutil
except ImportError:
    sys.exit("Benchmarks need psutil. Run: pip install 'absa-batch[bench]'")

ACTOR = "ray::MapWorker"
AGENTS = "ray::DashboardAgent", "ray::RuntimeEnvAgent"
"""These never touch the store. When the driver is killed, they try for a minute to report it, and then end."""


def start(dump: object, store: Path, workers: int) -> psutil.Popen:
    command = [sys.executable, "-m", "absa_batch", "score", dump, "--store", store, "--workers", workers]
    return psutil.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def contents(store: Path) -> list[list[tuple]]:
    """All that a user sees, except which run stored it."""
    db = connect(store)
    hidden = "exclude (run_id, first_run_id, ingested_at)"
    return [db.sql(f"select * {hidden} from {view} order by all").fetchall() for view in ("reviews", "triplets")]


def wait_for(process: psutil.Popen, store: Path, pattern: str) -> None:
    while process.poll() is None and not any(store.glob(pattern)):
        time.sleep(0.02)


def clean_run(dump: object, store: Path) -> float:
    """Returns how long it worked on the store."""
    process = start(dump, store, 0)
    wait_for(process, store, "_delta_log")
    started = time.monotonic()
    assert process.wait() == 0
    return time.monotonic() - started


def titled(process: psutil.Process, *titles: str) -> list[psutil.Process]:
    found = []
    for child in process.children(recursive=True):
        with suppress(psutil.Error):
            found += [child] * " ".join(child.cmdline()).startswith(titles)
    return found


def running(process: psutil.Process) -> bool:
    """A zombie has ended, though in a container nobody may ever reap it."""
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def all_end(processes: list[psutil.Process]) -> bool:
    deadline = time.monotonic() + 30
    while any(map(running, processes)) and time.monotonic() < deadline:
        time.sleep(0.1)
    return not any(map(running, processes))


def killed_run(dump: object, store: Path, victim: str, workers: int, delay: float, rng: random.Random) -> bool:
    """Kill, check what a reader sees, and finish the run. Returns whether there was anything to kill."""
    process = start(dump, store, workers)
    wait_for(process, store, "_staging/*/*.begun" if workers else "_delta_log/*.json")
    time.sleep(delay)
    targets = [] if process.poll() is not None else [process] if victim == "driver" else titled(process, ACTOR)
    family = list({*process.children(recursive=True)} - {*titled(process, *AGENTS)}) if targets else []
    if targets:
        rng.choice(targets).kill()
    code = process.wait()
    assert victim == "driver" or code == 0, f"the run ended with {code} after losing a worker"
    [(rows, distinct)] = connect(store).sql("select count(*), count(distinct review_key) from reviews").fetchall()
    assert rows == distinct, "a reader saw a review twice"
    if code:
        assert start(dump, store, rng.choice([0, 0, 0, 1, 2])).wait() == 0
    assert all_end(family), "processes outlived the run"
    return bool(targets)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("input", help="a dump of a few thousand reviews")
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    rng, kills = random.Random(args.seed), 0
    with tempfile.TemporaryDirectory() as folder:
        duration = clean_run(args.input, Path(folder) / "clean")
        expected = contents(Path(folder) / "clean")
        while kills < args.kills:
            victim, workers = [("driver", 0), ("driver", 2), ("worker", 2), ("driver", 0)][kills % 4]
            store, delay = Path(tempfile.mkdtemp(dir=folder)), rng.uniform(0, duration)
            kills += killed_run(args.input, store, victim, workers, delay, rng)
            assert contents(store) == expected, "the result differs from a clean run"
            print(f"{kills} kills: {victim} after {delay:.1f} s, {workers} workers, equal to a clean run", flush=True)


if __name__ == "__main__":
    main()
