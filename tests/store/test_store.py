import shutil

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, write_deltalake

from absa_batch import connect
from absa_batch.core.places import Place
from absa_batch.store import upkeep
from absa_batch.store.table import Store
from tests.support import ROOT, SAMPLE, files_of

COLUMNS = "review_id,hotel_id,text"


def everything(store):
    """All that any file in the store says."""
    return "".join(
        str(pq.read_table(path).to_pylist() if path.suffix == ".parquet" else data)
        for path, data in files_of(store).items()
    )


def test_any_delta_reader_sees_the_same_rows(score, query, store):
    score(SAMPLE)
    rows = DeltaTable(store).to_pyarrow_table(engine="datafusion")
    assert [(len(rows), sum(map(len, rows["triplets"].to_pylist())))] == query(
        "select count(*), sum(num_triplets) from reviews"
    )


def test_a_store_of_format_1_opens_whole_and_goes_on(cli, score, query, store):
    released = ROOT / "tests" / "store" / "released"
    shutil.copytree(released / "format-1", store)
    assert query("select text, rating, city, status from reviews order by 1") == [
        ("...", 5, "Bandung", "empty"),
        ("Kamar bersih", 5, "Bandung", "scored"),
        ("Wifi lemot", 3, None, "scored"),
    ]
    assert query("select aspect, opinion, sentiment from triplets", as_of_run=1) == [("Kamar", "kotor", "negative")]
    report = score(released / "1.csv", released / "2.csv")
    assert [report[name] for name in ("unchanged", "outdated", "forgotten", "scored")] == [3, 1, 1, 0]
    assert cli("compact", "--store", store).code == 0


def test_a_file_that_was_never_committed_is_never_read(score, query, store):
    score(SAMPLE)
    (store / "part-orphan.parquet").write_bytes(next(store.glob("*.parquet")).read_bytes())
    assert query("select count(*) from reviews") == [(72,)]


def test_a_store_may_have_an_awkward_path(cli, tmp_path):
    store = tmp_path / "ulasan [baru] 100% o'k" / "status=x"
    assert cli("score", SAMPLE, "--store", store).code == cli("compact", "--store", store).code == 0
    assert connect(store).sql("select count(*) from reviews where status = 'scored'").fetchall() == [(70,)]


def test_what_is_not_a_store_is_refused(cli, tmp_path):
    (tmp_path / "thesis.txt").write_text("mine")
    write_deltalake(tmp_path / "other", pa.table({"a": [1]}))
    newer = {"absa_batch.format_version": "99"}
    DeltaTable.create(
        tmp_path / "newer", pa.schema({"a": pa.int64()}), configuration=newer, raise_if_key_not_exists=False
    )
    for name, cause in (
        ("", "other files"),
        ("other", "not an absa-batch"),
        ("newer", "newer absa"),
        ("thesis.txt", "thesis"),
    ):
        code, _, err = cli("score", SAMPLE, "--store", tmp_path / name)
        assert (code, cause in err) == (2, True), err


@pytest.fixture
def history(cli, score, store, dump):
    """A review with two versions, in compacted and in replaced files. Returns its dumps and first run."""
    first = dump("1.csv", COLUMNS, ["r", "h", "Aaa RAHASIA kotor"], ["r", "other", "Kamar bersih"])
    run_id = score(first)["run_id"]
    score(dump("2.csv", COLUMNS, ["r", "h", "Zzz RAHASIA bersih"]))
    assert cli("compact", "--store", store).code == 0
    return first.parent, run_id


def test_forget_erases_every_trace_for_good(cli, score, query, store, history):
    dumps, first_run = history
    assert "--hotel" in cli("forget", "r", "--store", store).err
    assert cli("forget", "typo", "--store", store).code == 2
    assert "RAHASIA" in everything(store)
    assert cli("forget", "r", "--hotel", "h", "--store", store).code == 0
    assert score(dumps)["forgotten"] == 2
    assert cli("rescore", "--store", store, "--task", "uabsa").code == 0
    assert "RAHASIA" not in everything(store)
    assert (
        query("select hotel_id from reviews")
        == query("select hotel_id from reviews", as_of_run=first_run)
        == [("other",)]
    )


def test_a_forget_that_was_killed_is_finished_by_the_next(cli, store, history, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(Place, "delete", lambda _: (_ for _ in ()).throw(SystemExit))
        upkeep.forget(Place.of(store), ["r"], "h")
    assert "RAHASIA" in everything(store)
    assert "already erased" in cli("forget", "r", "--hotel", "h", "--store", store).err
    assert "RAHASIA" not in everything(store)


def test_compact_keeps_history_and_open_connections(cli, score, query, store, dump):
    runs = [
        score(dump(f"{n}.csv", COLUMNS, ["r", "h", f"Kamar {n} bersih"]), SAMPLE, "--keep", "city") for n in range(3)
    ]
    reader = connect(store)
    before = reader.sql("from triplets order by all").fetchall()
    assert "3 before, 1 after" in cli("compact", "--store", store).out
    assert len(Store(Place.of(store)).data_files()) == 1
    assert query("from triplets order by all") == reader.sql("from triplets order by all").fetchall() == before
    assert query("select text from reviews where review_id = 'r'", as_of_run=runs[1]["run_id"]) == [("Kamar 1 bersih",)]
    assert cli("sql", "from reviews", "--store", store, "--as-of-run", 99).code == 2
