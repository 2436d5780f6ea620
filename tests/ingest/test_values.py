from datetime import date
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from absa_batch.ingest.dates import read_moment
from absa_batch.ingest.ratings import read_rating

JAKARTA = ZoneInfo("Asia/Jakarta")
MONTHS = "Januari Februari Maret April Mei Juni Juli Agustus September Oktober November Desember".split()


@given(st.dates(date(2000, 1, 1), date(2060, 1, 1)))
def test_every_usual_spelling_of_a_day(day):
    month = MONTHS[day.month - 1]
    forms = ["%Y-%m-%d", "%Y/%m/%d", "%Y%m%d", "%d/%m/%Y", "%d.%m.%y", "%d-%m-%Y 23:59", "%B %d, %Y", "%d-%b-%y"]
    forms += [f"%d {month} %Y", f"%d {month[:3]} %Y, 10.30 WIB", "%A, %d %B %Y", "%Y-%m-%d 23:30:00.123"]
    for text in [*map(day.strftime, forms), str((day - date(1899, 12, 30)).days)]:
        moment = read_moment(text, "dmy", JAKARTA)
        assert (moment.at.date(), moment.precision, moment.relative) == (day, "day", False), text


@pytest.mark.parametrize(
    ("text", "day", "precision"),
    [
        ("2026-01-31T17:30:00Z", "2026-02-01", "day"),
        ("2026-02-01T00:30:00+09:00", "2026-01-31", "day"),
        ("1769880600", "2026-02-01", "day"),
        ("1769880600000", "2026-02-01", "day"),
        ("Reviewed: 3 May 2025", "2025-05-03", "day"),
        ("Desember 2024", "2024-12-01", "month"),
        ("2024-12", "2024-12-01", "month"),
        ("2024", "2024-01-01", "year"),
        ("kemarin", "2026-07-28", "day"),
        ("3 jam lalu", "2026-07-29", "day"),
        ("minggu lalu", "2026-07-22", "month"),
        ("Diedit 2 bulan lalu", "2026-05-29", "month"),
        ("a year ago on Google", "2025-07-29", "year"),
    ],
)
def test_zones_precision_and_relative_dates(text, day, precision):
    moment = read_moment(text, "dmy", JAKARTA, date(2026, 7, 29))
    assert (str(moment.at.date()), moment.precision) == (day, precision)


@pytest.mark.parametrize("text", ["5", "31/02/2026", "liburan keluarga", "0000-00-00", "1970-01-01", "-", "99999999"])
def test_what_is_no_date(text):
    assert read_moment(text, "dmy", JAKARTA, date(2026, 7, 29)) is None


@given(st.text(max_size=12))
def test_no_cell_makes_a_reader_fail(text):
    moment, rating = read_moment(text, "mdy", JAKARTA), read_rating(text)
    assert moment is None or moment.at is None or moment.at.tzinfo is JAKARTA
    assert rating is None or 0 < (rating.out_of_five(10) or 1) <= 5


@pytest.mark.parametrize(
    ("text", "stars"),
    [
        ("8,3", 4.15),
        ("4/5", 4),
        ("8,3 / 10", 4.15),
        ("4 dari 5", 4),
        ("4 bintang", 4),
        ("★★★☆☆", 3),
        ("0", None),
        ("11", None),
    ],
)
def test_ratings_in_a_file_out_of_ten(text, stars):
    assert read_rating(text).out_of_five(10) == stars


def test_a_file_s_own_dates_settle_their_order(score, query, dump):
    score(dump("us.csv", "date,text", ["03/04/2026", "a"], ["03/25/2026", "b"]))
    assert "read day first" in score(dump("id.csv", "tanggal,text", ["03/04/2026", "c"]))["log"]
    assert query("select list(month(review_date) order by text) from reviews") == [([3, 3, 4],)]


def test_a_quiet_night_keeps_the_scale_that_the_store_remembers(score, query, dump):
    score(dump("mon.csv", "source,hotel,rating,text", ["A", "h", 9, "a"], ["B", "h", 4, "b"]))
    score(dump("tue.csv", "source,hotel,rating,text", ["A", "h", 4, "c"], ["B", "h", 4, "d"]))
    assert query("select list(rating order by text) from reviews") == [([4.5, 4, 2, 4],)]


def test_without_a_source_the_columns_stand_for_it(score, query, dump):
    score(dump("mon.csv", "hotel,skor,text", ["h", 9, "a"]))
    score(dump("tue.csv", "hotel,skor,text", ["h", 4, "b"]), dump("other.csv", "hotel,stars,text", ["h", 4, "c"]))
    assert query("select list(rating order by text) from reviews") == [([4.5, 2, 4],)]
