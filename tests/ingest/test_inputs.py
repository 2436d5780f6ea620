"""Files as scrapers and spreadsheets save them."""

import gzip
import json
import time
from datetime import UTC, date, datetime

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from absa_batch.core.places import Place
from absa_batch.ingest.files import hotel_from_name
from tests.support import INPUTS, SAMPLE, files_of


def test_hotel_from_the_file_name_and_na_as_missing(score, query):
    assert "the hotel is 'HotelMelatiBandung'" in score(INPUTS / "HotelMelatiBandung.csv")["log"]
    assert query("select hotel_id, status, rating, left(text, 5) from reviews order by rating") == [
        ("HotelMelatiBandung", "scored", 1, "Kamar"),
        ("HotelMelatiBandung", "empty", 4, None),
        ("HotelMelatiBandung", "scored", 5, "Sarap"),
        ("HotelMelatiBandung", "scored", None, "Great"),
    ]


def test_semicolons_decimal_commas_and_a_spilled_row(score, query):
    assert "spill into an unnamed column" in score(INPUTS / "semicolon_bom.csv")["log"]
    assert query("select hotel_id, rating, rating_raw, text from reviews order by rating") == [
        ("Hotel Kenanga", 3, "6", "Kasur keras; air panas mati"),
        ("Hotel Kenanga", 4.55, "9,1", "Lokasi strategis, kamar bersih."),
        ("Hotel Cempaka", 5, "10", "Pelayanan cepat"),
    ]


def test_indonesian_headers_and_no_guest_names(score, query, store):
    score(INPUTS / "indonesian_headers.csv")
    assert query("select hotel_id, review_date, date_precision, rating, text from reviews order by 2") == [
        ("indonesian_headers", date(2024, 12, 1), "month", 5, "Mantap"),
        ("indonesian_headers", date(2025, 8, 3), "day", 2, "Handuk kotor & wifi lemot"),
        ("indonesian_headers", date(2026, 5, 25), "day", 4.4, "Kolam renang bersih.\nParkir sempit."),
    ]
    assert "Tamu" not in str([pq.read_table(path).to_pylist() for path in store.glob("*.parquet")])


def test_titles_are_scored_with_their_text(score, query):
    score(INPUTS / "title_and_text.csv")
    assert query("select text, status, rating from reviews order by review_date desc") == [
        ("Kamar luas\nStafnya sangat membantu.", "scored", 4.6),
        ("Berisik sekali", "scored", 2),
        ("部屋はきれいでした。", "unsupported_language", 4),
    ]
    assert ("luas",) in query("select opinion from triplets")


def test_relative_dates_count_back_from_the_scrape(score, query):
    assert "--scraped-at" in score(INPUTS / "relative_dates.csv")["log"]
    dates = [(1, None), (4, date(2026, 7, 15)), (4.15, date(2025, 7, 29)), (5, date(2026, 1, 29))]
    assert query("select rating, review_date from reviews order by 1") == dates
    assert score(INPUTS / "relative_dates.csv", "--scraped-at", "2026-08-01")["updated"] == 1
    assert query("select rating, review_date from reviews order by 1") == [(1, date(2026, 7, 29)), *dates[1:]]


def test_another_encoding_is_named_as_the_cause(cli, score, query, store):
    code, _, err = cli("score", INPUTS / "windows_1252.csv", "--store", store)
    assert (code, "encoding" in err) == (2, True)
    score(INPUTS / "windows_1252.csv", "--encoding", "cp1252")
    assert query("select text from reviews") == [("Kamarnya “lumayan” bersih – café nya enak",)]


def test_ids_are_text_and_days_are_the_business_s(score, query):
    score(INPUTS / "ids.csv")
    assert query("select hotel_id, review_id, review_date, text from reviews order by all") == [
        ("007", "0001", date(2026, 2, 1), "Kamar bersih"),
        ("7", "0001", date(2026, 2, 2), "=1+1 <b>wifi</b> lemot </s> <extra_id_0>"),
        ("7", "0002", date(2026, 2, 1), "Kamar kotor"),
        ("NA", "9007199254740993", date(2026, 2, 1), "Kamar bersih"),
    ]


def test_json_array(score, query):
    score(INPUTS / "array.json")
    assert query("select status, rating from reviews order by 2") == [("empty", 2.55), ("scored", 4.85)]


def test_workbook_with_a_title_row(score, query):
    score(INPUTS / "title_row.xlsx")
    assert query("select hotel_id, review_date from reviews order by 2") == [
        ("101", date(2026, 1, 3)),
        ("101", date(2026, 1, 25)),
    ]


HEADER = ["review_id", "hotel_id", "review_date", "rating", "text"]
ROWS = [["a1", "007", "2026-02-01", "4", 'Kamar "oke",\nAC; dingin'], ["a2", "007", "2026-02-13", "2", "Kotor"]]
RECORDS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]


def delimited(delimiter=",", end="\n", header=HEADER, before=(), between=()):
    rows = [*before, header, ROWS[0], *between, ROWS[1]]
    lines = (delimiter.join('"' + cell.replace('"', '""') + '"' for cell in row) for row in rows)
    return "\n".join(lines).replace("\n", end).encode()


SPELLINGS = {
    "plain.csv": delimited(),
    "windows.CSV": b"\xef\xbb\xbf" + delimited(";", "\r\n"),
    "mac.csv": delimited(end="\r"),
    "tabs.tsv": delimited("\t"),
    "pipes.csv": delimited("|"),
    "padded.csv": delimited(", "),
    "capitals.csv": delimited(header=["Review ID", " HOTEL-ID ", "reviewDate", "Rating", "Text"]),
    "titled.csv": delimited(before=[["Ulasan", "", "", "", ""], [], ["Per 1 Maret"]]),
    "gaps.csv": delimited(between=[[], [""] * 5, HEADER]),
    "zipped.csv.gz": gzip.compress(delimited()),
    "array.json": b"\xef\xbb\xbf" + json.dumps(RECORDS, indent=1).encode(),
    "wrapped.json": json.dumps({"rating": 1, "data": {"reviews": RECORDS}}).encode(),
    "lines.jsonl.gz": gzip.compress("\r\n\r\n".join(map(json.dumps, RECORDS)).encode()),
}


def test_every_spelling_of_a_dump_holds_the_same_reviews(score, query, tmp_path):
    folder = tmp_path / "dumps"
    folder.mkdir()
    for name, data in SPELLINGS.items():
        (folder / name).write_bytes(data)
    times = [datetime(2026, 1, 31, 20, tzinfo=UTC), datetime(2026, 2, 13, tzinfo=UTC)]
    typed = pa.Table.from_pylist(RECORDS).set_column(2, "review_date", [times]).set_column(3, "rating", [[4.0, 2.0]])
    pq.write_table(typed, folder / "typed.parquet")
    book = openpyxl.Workbook()
    for row in [HEADER, *([*row[:2], datetime.fromisoformat(row[2]), int(row[3]), row[4]] for row in ROWS)]:
        book.active.append(row)
    book.active.merge_cells("B2:B3")
    book.create_sheet("Notes").append(["Exported by hand"])
    book.save(folder / "book.xlsx")

    score(folder / "typed.parquet")
    assert query("select review_id, hotel_id, review_date::text, rating::int::text, text from reviews order by 1") == [
        tuple(row) for row in ROWS
    ]
    report = score(folder)
    assert report["rows_read"] == report["unchanged"] == 2 * (len(SPELLINGS) + 2)
    assert all(len(dump["columns"]) == 5 for dump in report["inputs"])


BAD_FILES = {
    "no_text.csv": (b"hotel_id,kesan\nh,Bagus\n", "--column text=NAME"),
    "twice.csv": (b"text,Text\na,b\n", "two columns"),
    "open_quote.csv": (b'hotel,text\nh,ok\nh,"Bagus\nh,Kotor\n', "line 3"),
    "wide.csv": ("hotel,text\nh,Bagus\n".encode("utf-16"), "encoding"),
    "rounded.csv": (b"review_id,text\n1.23457E+15,Bagus\n", "rounded"),
    "both_orders.csv": (b"date,text\n13/01/2026,a\n01/13/2026,b\n", "--date-order"),
    "cut.parquet": (b"PAR1 and no more", "Parquet"),
    "cut.csv.gz": (gzip.compress(b"text\n" + b"Bagus\n" * 999)[:-12], "ended"),
    "cut.jsonl": (b'{"text": "a"}\n{"text": "b', "after 1 records"),
    "numbers.json": (b"[1, 2]", "object"),
    "cut.xlsx": (b"PK\x03\x04", "Cannot read"),
    "notes.docx": (b"", ".csv"),
    "missing.csv": (None, "no such file"),
}


@pytest.mark.parametrize("name", BAD_FILES)
def test_a_bad_file_names_itself_and_the_store_stays_as_it_was(cli, score, store, tmp_path, name):
    data, cause = BAD_FILES[name]
    if data is not None:
        (tmp_path / name).write_bytes(data)
    assert cli("score", SAMPLE, tmp_path / name, "--store", store).code == 2
    assert not store.exists()
    score(INPUTS / "ids.csv")
    before = files_of(store)
    code, _, err = cli("score", SAMPLE, tmp_path / name, "--store", store)
    assert (code, len(err.splitlines())) == (2, 1), err
    assert name in err
    assert cause in err
    assert files_of(store) == before


def test_options_override_the_mapping(cli, score, query, dump, store):
    path = dump("x.csv", "kesan,review,kode,Kota Asal", ["Kamar bersih", "3", "k1", "Solo"])
    assert cli("score", path, "--store", store, "--column", "text=typo").code == 2
    log = score(path, "--column", "text=kesan", "--column", "hotel_id=kode", "--keep", "Kota Asal")["log"]
    assert "text='kesan'" in log
    assert query("select hotel_id, kota_asal, aspect from triplets") == [("k1", "Solo", "Kamar")]


def test_a_map_site_s_title_is_the_hotel_s_name(score, query, dump):
    score(dump("x.csv", "title,placeId,reviewId,stars,text", ["Hotel Melati", "p1", "r1", 4, "Bagus"], ["Total"]))
    assert query("select hotel_id, hotel_name, text from reviews") == [("p1", "Hotel Melati", "Bagus")]


def test_a_column_that_first_appears_in_file_41_is_kept(score, query, tmp_path):
    for night in range(1, 42):
        row = {"review_id": night if night % 2 else str(night), "hotel_id": "h", "text": "..."}
        pq.write_table(
            pa.Table.from_pylist([row | ({"city": "Solo"} if night == 41 else {})]), tmp_path / f"{night}.parquet"
        )
    score(tmp_path / "*.parquet", "--keep", "city")
    assert query("select count(*), list(review_id) filter (city = 'Solo') from reviews") == [(41, ["41"])]
    assert query("from triplets") == query("from hotel_aspects") == []


def test_quoted_line_breaks_in_a_big_csv(score, query, dump):
    path = dump("big.csv", "review_id,text", *([f"r{i}", "1,\n" * 90] for i in range(20_000)))
    assert path.stat().st_size > 5_000_000
    score(path, "--workers", 0)
    assert query("select count(*), count(distinct text) from reviews") == [(20_000, 1)]


def test_every_row_has_a_status_and_a_huge_one_is_rejected_quickly(score, query, dump):
    texts = ["", "...", "Saya menginap tanggal dua", "kamar bersih " * 2000, "kamar bersih " * 500_000]
    started = time.monotonic()
    score(dump("h.csv", "review_id,text", *([f"r{i}", text] for i, text in enumerate(texts))))
    assert time.monotonic() - started < 60
    statuses = ["empty", "empty", "scored", "scored", "rejected"]
    assert query("select list(status order by review_id) from reviews") == [(statuses,)]


def test_a_row_whose_cells_have_shifted_is_rejected_whole(score, query, dump):
    score(dump("h.csv", "text,rating", ["Bagus", 5], ["Kamar bersih", " luas", 4]), "--hotel", "h")
    assert query("select text, rating, reason from reviews where status = 'rejected'") == [
        ("Kamar bersih, luas,4", None, "it has more cells than the header")
    ]


@pytest.mark.parametrize(
    "name",
    [
        "Hotel 88.csv",
        "Hotel 88_2026-01-31.csv.gz",
        "20260131_Hotel 88.json",
        "Hotel 88 31-01-2026 (2).xlsx",
        "Hotel 88 - Copy.csv",
        "Hotel 88 Januari 2026.csv",
        "Hotel 88-2026-01-31T0230.csv",
    ],
)
def test_dates_and_copy_suffixes_leave_a_hotel_s_name(name):
    assert hotel_from_name(Place(f"/dumps/{name}")) == "Hotel 88"
