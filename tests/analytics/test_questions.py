"""Each documented query, against a store whose answers are worked out here by counting."""

import random
import re
from datetime import date, timedelta
from math import comb

import duckdb
import pytest
from pytest import approx

from absa_batch import connect
from tests.analytics.stores import add_run, review
from tests.support import ROOT

QUERIES = re.findall(r"```sql\n(.*?)```", (ROOT / "docs" / "questions.md").read_text(), re.DOTALL)


def melati(day, *facts, **columns):
    return review("melati", *facts, day=day, city="Bandung", **columns)


@pytest.fixture(scope="module")
def db(tmp_path_factory):
    folder = tmp_path_factory.mktemp("questions") / "store"
    old = [
        # First quarter: 40 reviews, 2 against the AC.
        *[melati("2026-01-01", "AC|panas|-", rating=2)] * 2,
        *[melati("2026-03-31", "kamar|bersih|+", rating=5)] * 38,
        # Second quarter: 40 reviews, 20 against the AC, 4 against the wifi.
        *[melati("2026-04-01", "AC nya|rusak|-", "acnya|rusak|-", rating=2)] * 12,
        *[melati("2026-06-29", "ac|bocor|-|0.5", "ac|dingin|+", rating=2)] * 8,
        *[melati("2026-05-05", "wifi|lemot|-", rating=4)] * 4,
        *[melati("2026-05-05", "staf|ramah|+", rating=5)] * 16,
        *[review("kenanga", "handuk|kotor|-", city="Bandung", day="2026-05-01")] * 15,
        *[review("kenanga", "harga|murah|+", city="Bandung", day="2026-05-01")] * 45,
        *[review("samudra", "pantai|indah|+", city="Bali", day="2026-01-01", date_precision="year")] * 18,
        *[review("tiny", "kamar|kotor|-", city="Bali", day=None)] * 2,
        review("kenanga", text="Ada tikus", status="rejected", model=None, task=None),
        melati("2026-05-05", text="...", status="empty"),
    ]
    add_run(folder, old)
    late = {"day": None, "city": "Bali", "model": "m2"}
    add_run(folder, [review("samudra", text="Uang saya hilang", **late)], outcome="unfinished")
    add_run(folder, [review("samudra", text="Tidak ada kecoa, tapi banyak semut", **late)])
    return connect(folder)


def answer(db, number):
    return db.sql(QUERIES[number]).fetchall()


def fisher(k1, n1, k2, n2):
    return 2 * sum(comb(n1, k) * comb(n2, k1 + k2 - k) for k in range(k1, k1 + k2 + 1)) / comb(n1 + n2, k1 + k2)


def test_every_documented_query_is_checked_below():
    assert len(QUERIES) == 10


def test_1_top_complaints_and_praises(db):
    rows = answer(db, 0)
    assert [row[:6] for row in rows] == [
        ("negative", "ac", 20, 40, 0.5, ["ac rusak", "ac bocor"]),
        ("negative", "wifi", 4, 40, 0.1, ["wifi lemot"]),
        ("positive", "service", 16, 40, 0.4, ["staf ramah"]),
        ("positive", "ac", 8, 40, 0.2, ["ac dingin"]),
    ]
    assert sorted(rows[1][6]) == ["r60", "r61", "r62", "r63"]


def test_2_changes(db):
    # Wilson's intervals are 0.3520 to 0.6480 for 20 in 40, and 0.0138 to 0.1650 for 2 in 40.
    low, high = 0.45 - (0.148**2 + 0.115**2) ** 0.5, 0.45 + (0.148**2 + 0.0362**2) ** 0.5
    assert answer(db, 1) == [("melati", "ac", "worse", 0.05, 0.5, approx(low, abs=1e-3), approx(high, abs=1e-3))]


def test_3_rating_impact(db):
    ac, wifi = answer(db, 2)
    without = (54 * 5 + 4 * 4) / 58
    assert ac[:5] == ("ac", 22, 2, approx(without), approx(without - 330 / 80))
    assert 0 < ac[5] < ac[4] < ac[6]
    assert (wifi[0], wifi[5] < 0 < wifi[6]) == ("wifi", True)


def test_4_competitors_and_city(db):
    assert answer(db, 3) == [("ac", 22, 80, 0, 80)]
    assert answer(db, 4) == [("ac", "Bandung", 22, 80, 0, 60)]


def test_5_before_and_after(db):
    assert answer(db, 5) == [("worse", 2, 40, 20, 40, approx(fisher(20, 40, 2, 40)))]


def test_6_last_night_s_alerts(db):
    assert [row[:3] for row in answer(db, 6)] == [
        ("samudra", "pests", "semut"),
        ("samudra", "theft", "uang saya hilang"),
    ]
    assert db.sql("select count(*) from alerts").fetchall() == [(3,)]


def test_7_ranking(db):
    prior = 30 * 17 / 162
    assert answer(db, 7) == [
        (1, "kenanga", 15, 60, approx((15 + prior) / 90)),
        (2, "samudra", 0, 20, approx(prior / 50)),
        (3, "melati", 0, 80, approx(prior / 110)),
        (None, "tiny", 2, 2, approx((2 + prior) / 32)),
    ]


def test_8_breakdown(db):
    assert answer(db, 8) == [
        (date(2026, 1, 1), "Bandung", 40, 2, 0.05, approx(0.0138, abs=1e-4), approx(0.1650, abs=1e-4)),
        (date(2026, 4, 1), "Bandung", 100, 12, 0.12, approx(0.0700, abs=1e-4), approx(0.1981, abs=1e-4)),
    ]
    assert db.sql("select distinct reviews from breakdown(step := 'year', hotel := 'samudra')").fetchall() == [(18,)]


def test_9_coverage(db):
    assert answer(db, 9) == [("m1", 161, 160, 1, 0, 0), ("m2", 2, 2, 0, 0, 0), (None, 1, 0, 0, 0, 1)]


def test_a_mixed_review_counts_once_and_on_both_sides(db):
    columns = "reviews, positive, negative, net_sentiment"
    expected = [(22, 8, 22, approx(-14 / 22))]
    assert (
        db.sql(f"select {columns} from hotel_aspects where (hotel_id, category) = ('melati', 'ac')").fetchall()
        == expected
    )
    assert (
        db.sql(f"select {columns} from hotel_terms where (hotel_id, aspect_norm) = ('melati', 'ac')").fetchall()
        == expected
    )


def test_totals_reconcile(db):
    def totals(*queries):
        return {db.sql(f"select {query}").fetchall()[0][0] for query in queries}

    assert totals("count(*) from reviews", "sum(reviews) from coverage") == {164}
    assert totals("count(*) from triplets", "sum(num_triplets) from reviews") == {180}
    assert totals(
        "count(*) from review_categories where sentiment in ('negative', 'mixed')",
        "sum(negative) from hotel_aspects",
        "sum(negative) from breakdown(split := 'city')",
        "sum(reviews) from top_mentions() where sentiment = 'negative'",
        "sum(complaints) from peer_gaps(null)",
    ) == {22 + 4 + 2 * 15 + 2}


@pytest.mark.parametrize("query", ["ranking('clean')", "peer_gaps('brand')", "breakdown(split := 'brand')"])
def test_a_misspelt_name_is_an_error_and_not_an_empty_answer(db, query):
    with pytest.raises(duckdb.Error, match=r"Unknown category|--keep brand"):
        db.sql(f"from {query}").fetchall()


def test_chance_flags_few_hotels_and_a_real_rise_is_found(stored):
    rng, aspects = random.Random(0), "ac wifi tv kasur toilet sarapan staf lokasi harga kolam".split()

    def guest(hotel, offset, ac_rate):
        facts = [f"{aspect}|buruk|-" for aspect in aspects if rng.random() < (ac_rate if aspect == "ac" else 0.1)]
        return review(hotel, *facts, day=str(date(2026, 1, 1) + timedelta(offset + rng.randrange(30))))

    steady = [guest(f"h{h}", offset, 0.1) for h in range(100) for offset in (0, 30) for _ in range(100)]
    planted = [guest(f"p{h}", o, rate) for h in range(10) for o, rate in ((0, 0.1), (30, 0.3)) for _ in range(200)]
    query = "select hotel_id, category, verdict from changes('2026-01-31', '2026-03-01') where verdict != 'unclear'"
    flagged = stored(steady + planted).sql(query).fetchall()
    assert len({hotel for hotel, _, _ in flagged if hotel[0] == "h"}) <= 5
    assert sum((f"p{h}", "ac", "worse") in flagged for h in range(10)) >= 9
