import json

import pytest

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
    "dompetku tiba tiba hilang": "theft",
    "my phone was stolen": "theft",
    "anak saya kesetrum": "danger",
    "tidak ada kecoa": None,
    "Gak pernah lihat kecoa, tikus atau semut": None,
    "kecoa juga tidak ada.": None,
    "bebas nyamuk, tangganya tidak berbahaya": None,
    "No signs of bugs or ants, great rates": None,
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
