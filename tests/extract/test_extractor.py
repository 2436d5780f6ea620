"""Faults that users of similar tools have reported, tried on the bundled model."""

import json
import shutil
import subprocess
import sys

import pytest

from absa_batch import Extractor, RequestError
from absa_batch.extract.checkpoint import BUNDLED
from tests.support import TEXTS

STORY = "kami berangkat dari rumah pagi hari lalu naik kereta dan sampai di kota itu sore hari".split()


def found(extractor, text):
    return [(t.aspect, t.opinion, t.sentiment) for t in extractor.extract([text])[0]]


def test_triplets_have_offsets_into_the_untouched_text(extractor):
    text = "😍😍 Kamar 203 bersih👍 tapi AC berisik"
    room, ac = extractor.extract([text])[0]
    assert (room.aspect.split()[0], room.opinion, room.sentiment) == ("Kamar", "bersih", "positive")
    assert (ac.aspect, ac.opinion, ac.sentiment) == ("AC", "berisik", "negative")
    for t in (room, ac):
        assert (text[t.aspect_start : t.aspect_end], text[t.opinion_start : t.opinion_end]) == (t.aspect, t.opinion)
        assert 0.3 < t.confidence <= 1


@pytest.mark.parametrize("stop", ["", "."])
def test_a_complaint_after_a_long_story_is_found_wherever_the_cuts_fall(extractor, stop):
    words = [word + stop * (word == "hari") for word in STORY] * 40
    texts = [" ".join(words[skip : 32 * len(STORY)]) + " AC rusak." for skip in range(24)]
    for text, triplets in zip(texts, extractor.extract(texts), strict=True):
        last = triplets[-1]
        assert (last.aspect_start, last.opinion, last.sentiment) == (text.index("AC"), "rusak", "negative")


def test_ten_pairs_give_ten_triplets(extractor):
    pairs = (
        "kamar luas, kasur empuk, wifi lemot, staf ramah, sarapan enak, "
        "lokasi strategis, harga murah, handuk kotor, parkir sempit, TV rusak"
    )
    assert [f"{aspect} {opinion}" for aspect, opinion, _ in found(extractor, pairs)] == pairs.split(", ")


@pytest.mark.parametrize("blank", ["  ", "\u00a0", "\n", " \r\n\t"])
def test_whitespace_changes_nothing(extractor, blank):
    expected = [("Kasur", "empuk", "positive"), ("wifi", "lemot", "negative"), ("staf", "ramah", "positive")]
    assert found(extractor, " Kasur empuk, wifi lemot, staf ramah.".replace(" ", blank)) == expected


@pytest.mark.parametrize(
    ("text", "sentiment"),
    [
        ("kamar gak bersih", "negative"),
        ("wifi tdk stabil", "negative"),
        ("ac ga dingin", "negative"),
        ("AC tidak berisik", "positive"),
        ("kamar gak bau", "positive"),
    ],
)
def test_negation_stays_inside_the_opinion(extractor, text, sentiment):
    assert found(extractor, text) == [(*text.split(" ", 1), sentiment)]


def test_each_triplet_points_at_its_own_mention(extractor):
    triplets = extractor.extract(["Kamar pertama bau, kamar kedua bersih"])[0]
    assert [(t.aspect_start, t.opinion) for t in triplets] == [(0, "bau"), (19, "bersih")]


def test_neighbours_never_change_an_answer(extractor):
    together = extractor.extract([" ".join(TEXTS), *TEXTS])[1:]
    assert [extractor.extract([text])[0] for text in TEXTS] == together


def test_nor_do_many_batches(extractor):
    assert extractor.extract(TEXTS * 60) == extractor.extract(TEXTS) * 60


def test_unsure_triplets_are_dropped_but_never_a_texts_likeliest(tmp_path):
    folder, config = shutil.copytree(BUNDLED, tmp_path / "model"), json.loads((BUNDLED / "config.json").read_text())

    def confidences(least):
        config["absa_batch"]["min_confidence"] = least
        (folder / "config.json").write_text(json.dumps(config))
        return [[t.confidence for t in found] for found in Extractor.load(folder, device="cpu").extract(TEXTS)]

    every = confidences(0)
    assert any(found and min(found) < 0.9 < max(found) for found in every)
    assert any(found and max(found) < 0.9 for found in every)
    assert confidences(0.9) == [[c for c in found if c >= 0.9 or c == max(found)] for found in every]


def test_texts_without_words_have_no_triplets(extractor):
    assert extractor.extract([None, "", "...", "👍"]) == [[], [], [], []]
    assert extractor.extract([]) == []


def test_other_tasks_blank_and_merge(extractor):
    [triplet] = extractor.extract(["Kamar bersih dan luas"], task="uabsa")[0]
    assert (triplet.aspect, triplet.opinion, triplet.opinion_start, triplet.sentiment) == (
        "Kamar",
        None,
        None,
        "positive",
    )
    opinions = extractor.extract(["Kamar bersih dan luas"], task="ote")[0]
    assert [(t.aspect, t.opinion, t.sentiment) for t in opinions] == [(None, "bersih", None), (None, "luas", None)]


@pytest.mark.parametrize(("texts", "task"), [("one text", "aste"), ([3.5], "aste"), (["a"], "nope")])
def test_wrong_requests_are_refused(extractor, texts, task):
    with pytest.raises(RequestError):
        extractor.extract(texts, task)


def test_the_command_prints_a_line_for_each_text(cli):
    lines = cli("extract", "Kamar bersih", "...").out.splitlines()
    assert [[t["opinion"] for t in json.loads(line)] for line in lines] == [["bersih"], []]


def test_the_engine_needs_neither_ray_nor_transformers():
    code = (
        "import sys, absa_batch; absa_batch.Extractor.load().extract(['bagus']);"
        "sys.exit(bool({'ray', 'transformers', 'duckdb'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
