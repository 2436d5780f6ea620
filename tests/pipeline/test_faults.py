import errno
import os
import random
import signal

import pytest

from absa_batch.core.errors import RetryableError
from absa_batch.core.places import Place
from absa_batch.store.table import Store
from benchmarks import crashes
from tests.support import SAMPLE, sabotage, spawn, write_reviews

KILL = "os.kill(os.getpid(), signal.SIGKILL)"


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clean")
    dump = write_reviews(folder / "dump.parquet", 3000)
    return dump, crashes.clean_run(dump, folder / "store"), crashes.contents(folder / "store")


@pytest.mark.parametrize(("victim", "workers", "seed"), [("driver", 0, 1), ("driver", 2, 2), ("worker", 2, 3)])
def test_a_killed_run_ends_equal_to_a_clean_one(clean, store, victim, workers, seed):
    dump, duration, expected = clean
    rng = random.Random(seed)
    assert crashes.killed_run(dump, store, victim, workers, rng.uniform(0, duration / 3), rng)
    assert crashes.contents(store) == expected


def test_a_row_that_kills_every_worker_is_rejected_alone(query, store, tmp_path):
    dump = write_reviews(tmp_path / "dump.parquet", 40, {17: "Kamar RACUN"})
    run = spawn("score", dump, "--store", store, "--workers", 1, env=sabotage(tmp_path / "site", KILL))
    _, err = run.communicate()
    assert run.returncode == 0, err
    assert query("select review_id, reason from reviews where status != 'scored'") == [
        ("r17", "scoring it crashed the worker")
    ]
    assert query("select count(*) from reviews") == [(40,)]


def test_a_row_that_kills_a_run_without_actors_is_rejected_by_the_next(cli, query, store, tmp_path):
    dump, env = write_reviews(tmp_path / "dump.parquet", 9, {4: "Kamar RACUN"}), sabotage(tmp_path / "site", KILL)
    assert [spawn("score", dump, "--store", store, env=env).wait() for _ in range(2)] == [-signal.SIGKILL, 0]
    assert query("select status, count(*) from reviews group by all order by 1") == [("rejected", 1), ("scored", 8)]
    assert cli("rescore", "--store", store).code == 0
    assert query("select distinct status from reviews") == [("scored",)]


def test_a_row_that_raises_is_rejected_with_the_cause(query, store, tmp_path):
    dump = write_reviews(tmp_path / "dump.parquet", 9, {4: "Kamar RACUN"})
    assert (
        spawn("score", dump, "--store", store, env=sabotage(tmp_path / "site", "raise MemoryError('no room')")).wait()
        == 0
    )
    assert query("select reason from reviews where status != 'scored'") == [
        ("scoring it failed with MemoryError: no room",)
    ]


def test_a_stall_times_out(query, store, tmp_path):
    dump = write_reviews(tmp_path / "dump.parquet", 9, {4: "RACUN"})
    (tmp_path / "c.yaml").write_text("stall_timeout_s: 1")
    env = sabotage(tmp_path / "site", "time.sleep(600)")
    run = spawn("score", dump, "--store", store, "--config", tmp_path / "c.yaml", env=env)
    assert "stalled" in run.communicate()[1]
    assert (run.returncode, query("select outcome, unfinished from runs")) == (75, [("failed", 9)])


def test_sigterm_keeps_what_is_finished_and_stops_the_workers(score, query, store, tmp_path):
    import psutil

    dump = write_reviews(tmp_path / "dump.parquet", 400, {399: "RACUN"})
    run = spawn("score", dump, "--store", store, "--workers", 2, env=sabotage(tmp_path / "site", "time.sleep(600)"))
    crashes.wait_for(run, store, "_delta_log/*2.json")
    family = psutil.Process(run.pid).children(recursive=True)
    run.terminate()
    _, err = run.communicate(timeout=60)
    assert (run.returncode, "Traceback" in err) == (75, False), err
    assert crashes.all_end(family)
    [(kept,)] = query("select count(*) from reviews")
    assert 0 < kept < 400
    assert score(dump)["unchanged"] == kept


def test_a_full_disk_names_itself_and_harms_nothing(cli, score, query, store, dump, monkeypatch):
    score(SAMPLE)
    extra, sync = dump("extra.csv", "text", ["Kamar bersih"]), os.fsync

    def full(descriptor):
        if any(store.glob("part-*.partial")):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        sync(descriptor)

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        code, _, err = cli("score", extra, "--store", store)
    assert (code, f"Cannot write {store}" in err, "No space left" in err) == (75, True, True)
    assert query("select count(*) from reviews") == [(72,)]
    assert score(extra)["scored"] == 1


def test_a_damaged_store_file_names_itself(cli, score, store):
    score(SAMPLE)
    [path] = store.glob("*.parquet")
    path.write_bytes(path.read_bytes()[:-20])
    for command in (("score", SAMPLE), ("sql", "from reviews")):
        code, _, err = cli(*command, "--store", store)
        assert (code, path.name in err) == (2, True)


def test_two_runs_at_once_take_turns(query, store):
    runs = [spawn("score", SAMPLE, "--store", store) for _ in range(2)]
    assert [run.wait() for run in runs] == [0, 0]
    assert query("select count(*), (select list(scored) from runs) from reviews") == [(72, [70, 0])]


@pytest.mark.parametrize("exists", [False, True])
def test_a_writer_that_another_machine_overtook_cannot_commit(store, exists):
    place = Place.of(store)
    if exists:
        Store(place, must_exist=False).take_over()
    slow, quick = Store(place, must_exist=False), Store(place, must_exist=False)
    quick.take_over()
    with pytest.raises(RetryableError, match="Another run"):
        slow.commit([])
