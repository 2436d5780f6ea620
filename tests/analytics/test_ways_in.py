import csv
import io
import json
import subprocess
import sys
from datetime import date

import duckdb
import openpyxl
import pyarrow.parquet as pq
import pytest
from python_calamine import load_workbook

from absa_batch.core.places import Place
from absa_batch.store.table import Store
from tests.analytics.stores import add_run, review

FORMULA = '=HYPERLINK("http://example.invalid", "<b>klik</b>")'


@pytest.fixture(autouse=True)
def reviews(stored):
    stored([review("007", "kamar|kotor|-", rating=1), review("=1+1", text=FORMULA, day=None)])


def test_sql_formats(cli, store, tmp_path):
    query = ("sql", "select hotel_id, -rating as loss, review_date from reviews order by 1", "--store", store)
    rows = [
        {"hotel_id": "007", "loss": -1, "review_date": "2026-03-10"},
        {"hotel_id": "=1+1", "loss": None, "review_date": None},
    ]
    assert json.loads(cli(*query, "--format", "json").out) == rows
    assert list(csv.reader(io.StringIO(cli(*query, "--format", "csv").out)))[1:] == [
        ["007", "-1.0", "2026-03-10"],
        ["'=1+1", "", ""],
    ]
    assert "2026-03-10" in cli(*query).out
    assert cli(*query, "--out", tmp_path / "out.parquet").out == ""
    assert pq.read_table(tmp_path / "out.parquet")["hotel_id"].to_pylist() == ["007", "=1+1"]
    assert json.loads(cli("sql", "from reviews limit 0", "--store", store, "--format", "json").out) == []


def test_sql_from_a_file_of_several_statements(cli, store, tmp_path):
    (tmp_path / "q.sql").write_text("create macro two() as 2;\nselect two() as n; -- done", encoding="utf-8-sig")
    assert cli("sql", "--file", tmp_path / "q.sql", "--store", store, "--format", "csv").out == "n\n2\n"


@pytest.mark.parametrize(
    "query", ["selec 1", "from nothing", "select error('late') from reviews", "from 's3://b/k.csv'"]
)
def test_a_failed_query_gives_one_line_and_keeps_the_last_output(cli, store, tmp_path, query):
    (tmp_path / "out.csv").write_text("last night")
    code, _, err = cli("sql", query, "--store", store, "--out", tmp_path / "out.csv")
    assert (code, len(err.splitlines()), (tmp_path / "out.csv").read_text()) == (2, 1, "last night")


def test_exports(cli, store, tmp_path):
    for name in ("flat", "bi.duckdb", "book.xlsx") * 2:
        assert cli("export", "--store", store, "--out", tmp_path / name).code == 0
    assert pq.read_table(tmp_path / "flat" / "triplets.parquet")["category"].to_pylist() == ["cleanliness"]
    with duckdb.connect(tmp_path / "bi.duckdb", read_only=True) as db:
        assert db.sql("select hotel_id, negative from hotel_aspects").fetchall() == [("007", 1)]
    cells = [cell for sheet in openpyxl.load_workbook(tmp_path / "book.xlsx") for row in sheet for cell in row]
    assert {"007", "=1+1", FORMULA} <= {cell.value for cell in cells}
    assert not [cell for cell in cells if cell.data_type == "f" or cell.hyperlink]


def test_a_workbook_keeps_awkward_texts_and_says_when_it_cuts_one(cli, store, tmp_path):
    texts = ["a\x00b\x0bc\nd", "_x0041_ <&> 😍", " http://example.invalid ", "é" * 40_000]
    add_run(store, [review("x", text=text) for text in texts])
    code, _, err = cli("export", "--store", store, "--out", tmp_path / "x.xlsx", "--hotel", "x")
    assert (code, "In reviews, 1 texts are cut" in err) == (0, True), err
    sheet = load_workbook(tmp_path / "x.xlsx").get_sheet_by_name("reviews", load_merged_cells=False)
    header, *rows = sheet.to_python()
    assert sorted(row[header.index("text")] for row in rows) == sorted(text[:32_767] for text in texts)
    assert {row[header.index("review_date")] for row in rows} == {date(2026, 3, 10)}


def test_a_long_kept_column_is_not_cut_in_silence(cli, store, tmp_path):
    add_run(store, [review("x", city="a" * 40_000)])
    code, _, err = cli("export", "--store", store, "--out", tmp_path / "x.xlsx", "--hotel", "x")
    assert (code, "In reviews, 1 texts are cut" in err) == (0, True), err


def test_an_export_for_one_hotel_holds_no_other(cli, store, tmp_path):
    assert cli("export", "--store", store, "--out", tmp_path / "x", "--hotel", "7").code == 2
    cli("export", "--store", store, "--out", tmp_path / "x", "--hotel", "007")
    assert "=1+1" not in str([pq.read_table(path).to_pylist() for path in (tmp_path / "x").iterdir()])
    assert len(pq.read_table(tmp_path / "x" / "reviews.parquet")) == 1


def test_a_query_on_a_local_store_starts_without_arrow(store):
    code = (
        "import sys; from absa_batch.cli.main import run;"
        f"sys.exit(run(['sql', 'from hotel_aspects', '--store', {str(store)!r}]) or 'pyarrow' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], timeout=120, check=False).returncode == 0


def test_no_way_in_needs_torch_or_ray_or_waits_for_a_writer(store, tmp_path):
    commands = [["sql", "from hotel_aspects"], ["export", "--out", "x.xlsx"], ["report", "--out", "x.html"]]
    code = (
        "import sys; from absa_batch.cli.main import run;"
        f"codes = [run([*command, '--store', {str(store)!r}]) for command in {commands}];"
        "sys.exit(any(codes) or bool({'torch', 'ray'} & set(sys.modules)))"
    )
    with Store.for_writing(Place.of(store)) as writer:
        writer.take_over()
        assert subprocess.run([sys.executable, "-c", code], cwd=tmp_path, timeout=120, check=False).returncode == 0
