import json
import random
import re
from itertools import product

import pytest

from absa_batch import connect
from absa_batch.analytics.taxonomy import Lookups, load_taxonomy
from tests.analytics.stores import review

CASES = {
    "Kamarnya|luas": ("kamar", "room", None),
    "Kamar-kamar|luas": ("kamar", "room", None),
    "kmr|sempit": ("kamar", "room", None),
    "kamar|kotor": ("kamar", "cleanliness", None),
    "kamar|kurang bersihhh": ("kamar", "cleanliness", None),
    "handuk|kotor": ("handuk", "bedding", "cleanliness"),
    "sprei|penuh noda2": ("seprai", "bedding", "cleanliness"),
    "handuk|bau": ("handuk", "bedding", None),
    "kecoa|banyak": ("kecoa", "safety", "cleanliness"),
    "|banyak kecoa": (None, "safety", "cleanliness"),
    "toilet|ada kecoa": ("toilet", "safety", "cleanliness"),
    "wifi|tidak terjangkau": ("wifi", "wifi", None),
    "toilet|bau": ("toilet", "bathroom", "smell"),
    "kebersihan handuknya|kurang": ("kebersihan handuk", "bedding", "cleanliness"),
    "kebersihan kamar|baik": ("kebersihan kamar", "cleanliness", None),
    "layanan TV|buruk": ("layanan tv", "tv", None),
    "|berisik": (None, "noise", None),
    "|mantap": (None, "general", None),
    "AC kamar nya|berisik": ("ac kamar", "ac", "noise"),
    "kamar mandinya|luas": ("kamar mandi", "bathroom", None),
    "air|tidak panas": ("air", "hot_water", None),
    "air panas kamar mandi|mati": ("air panas kamar mandi", "hot_water", None),
    "kamar|panas": ("kamar", "ac", None),
    "kopi|panas": ("kopi", "food", None),
    "pelayanna|cepat": ("pelayanan", "service", None),
    "restaurant staff|slow": ("restaurant staf", "service", None),
    "towels|soft": ("towel", "bedding", None),
    "Wi-Fi|lemot": ("wi fi", "wifi", None),
    "pintu|rusak": ("pintu", "room", None),
    "pintu kamar mandi|rusak": ("pintu kamar mandi", "bathroom", None),
    "kualitas kamar|baik": ("kualitas kamar", "room", None),
    "kualitas hotel|baik": ("kualitas hotel", "general", None),
    "air kolam|hangat": ("air kolam", "facilities", None),
    "kulkas|tidak dingin": ("kulkas", "amenities", None),
    "pengering rambut|rusak": ("pengering rambut", "amenities", None),
    "pelayanan|bintang lima": ("pelayanan", "service", None),
    "fasilitas MICE|baik": ("fasilitas mice", "facilities", None),
    "walk-in closet|spacious": ("walk in kloset", "room", None),
    "zeppelin|bagus": ("zeppelin", "other", None),
    "203|bagus": ("203", "other", None),
}


def test_aspect_and_opinion_decide_the_category(stored):
    db = stored([review("h", f"{case}|-") for case in CASES])
    rows = db.sql("select aspect_norm, category, second_category from triplets order by review_key").fetchall()
    assert dict(zip(CASES, rows, strict=True)) == CASES
    assert db.sql("select aspect_norm from uncovered_terms").fetchall() == [("203",), ("zeppelin",)]


REPORTS = {
    "Ada KECOAK di kamar mandi": "pests",
    "kamar tidak bersih, kecoa dimana-mana": "pests",
    "gak ada sabun banyak semutnya": "pests",
    "Tidak ada nyamuk, tikus lewat di plafon": "pests",
    "kecoa tidak ada habisnya": "pests",
    "We found bed bugs": "pests",
    "At night we heard two mice in the ceiling": "pests",
    "dompetku tiba tiba hilang": "theft",
    "my phone was stolen": "theft",
    "anak saya kesetrum": "danger",
    "tidak ada kecoa": None,
    "Gak pernah lihat kecoa, tikus atau semut": None,
    "kecoa juga tidak ada.": None,
    "bebas nyamuk, tangganya tidak berbahaya": None,
    "No signs of bugs or ants, great rates": None,
    "Good hotel for MICE events": None,
    "We never saw any mice": None,
    "sinyal hilang, pantai cantik": None,
    "TV nya banyak semut": None,
    "tidak ada barang yang hilang": None,
    "dekorasinya mencuri perhatian": None,
}


def test_alerts_tell_reports_from_denials(stored):
    found = dict(stored([review("h", text=text) for text in REPORTS]).sql("select text, kind from alerts").fetchall())
    assert {text: found.get(text) for text in REPORTS} == REPORTS


def test_an_edited_taxonomy_applies_without_rescoring(cli, stored, store, tmp_path):
    stored([review("h", "zeppelin|bagus|+")])
    mine = tmp_path / "mine.yaml"
    mine.write_text(cli("taxonomy").out.replace("aspects: tv,", "aspects: Zeppelin, o'clock, tv,"))
    out = cli("sql", "select category from triplets", "--store", store, "--taxonomy", mine, "--format", "json").out
    assert json.loads(out) == [{"category": "tv"}]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("aspects: tv,", "aspects: kasur, tv,", "in both"),
        ("aspects: tv,", "aspekts: tv,", "aspekts"),
        ("department: engineering", "department: nobody", "nobody"),
        ("adds_except: [bedding]", "adds_except: [beding]", "beding"),
        ("categories:", "categories: [", "mine.yaml"),
    ],
)
def test_a_mistake_in_a_taxonomy_is_named(cli, stored, store, tmp_path, old, new, cause):
    stored([review("h")])
    (tmp_path / "mine.yaml").write_text(cli("taxonomy").out.replace(old, new))
    code, _, err = cli("sql", "from triplets", "--store", store, "--taxonomy", tmp_path / "mine.yaml")
    assert (code, cause in err) == (2, True), err


def test_triplets_stream_past_the_taxonomy_however_few_duckdb_expects(stored):
    db = stored([review("h", "kamar|kotor|-")])
    [(_, plan)] = db.sql("explain (format json) select category from triplets").fetchall()
    assert ('"LEFT"' in plan, '"RIGHT"' in plan) == (True, False)


@pytest.mark.parametrize("view", ["triplets", "review_categories"])
@pytest.mark.parametrize("condition", ["hotel_id = 'h'", "review_date >= '2026-03-01'"])
def test_a_filter_on_the_hotel_or_the_date_reaches_the_files(stored, view, condition):
    db = stored([review("h", "kamar|kotor|-"), review("g", "kamar|kotor|-", day="2026-01-10")])
    [(_, plan)] = db.sql(f"explain (format json) select category from {view} where {condition}").fetchall()
    assert re.search(rf'"Filters": (\[[^\]]*|.*){condition.split()[0]}', plan)


def test_an_aspect_of_any_length_is_decided_as_the_manual_says(stored):
    rng, kinds = random.Random(0), Lookups(load_taxonomy()).aspects.values()
    known = {term: category for terms in kinds for term, category in terms.items()}
    pools = [*map(sorted, kinds), ["zeppelin", "depan", "biru"]]
    aspects = [" ".join(rng.choice(rng.choice(pools)) for _ in range(rng.randint(1, 3))) for _ in range(2000)]

    def by_the_manual(aspect):
        words = aspect.split()
        runs = [" ".join(words[a:b]) for a in range(len(words)) for b in range(len(words), a, -1)]
        return known.get(aspect) or next((terms[run] for terms in kinds for run in runs if run in terms), "other")

    db = stored([review("h", f"{aspect}|bagus|+") for aspect in aspects])
    found = dict(db.sql("select aspect_norm, category from triplets").fetchall())
    assert len(set(found.values())) == db.sql("from categories").shape[0]
    assert found == {aspect: by_the_manual(aspect) for aspect in found}


@pytest.mark.parametrize("count", [1, 300])
def test_the_counts_agree_with_review_categories_however_many_categories_there_are(stored, store, tmp_path, count):
    rng = random.Random(count)
    terms = ["".join(letters) for letters in product("bcdfghj", repeat=3)][:count]
    named = {"label": {}, "department": "all"}
    categories = {"general": named, "other": named} | {term: named | {"aspects": term} for term in terms}
    mine = tmp_path / "mine.yaml"
    mine.write_text(json.dumps({"departments": {"all": {}}, "categories": categories, "alerts": {"kinds": {"x": "y"}}}))
    facts = [f"{term}|ok|{sign}" for term in [*terms, "", "zeppelin"] for sign in "+-0"]
    stored([review(rng.choice("ab"), *rng.choices(facts, k=20)) for _ in range(200)])

    db = connect(store, taxonomy=mine)
    expected = db.sql(
        """
        select hotel_id, category, count(*), count(praise_confidence), count(complaint_confidence)
        from review_categories group by all order by all
        """
    ).fetchall()
    assert {row[1] for row in expected} == set(categories)
    assert (
        db.sql("select hotel_id, category, reviews, positive, negative from hotel_aspects order by all").fetchall()
        == expected
    )
