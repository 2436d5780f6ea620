import hashlib
import json
from dataclasses import asdict

import pytest

from absa_batch.core.records import Example, WordTriplet
from absa_batch.train import fetch
from absa_batch.train.labelled import read_labelled
from tests.train.toys import write_labelled

BAD_OFFSETS = [
    {"opinion_start": 2, "opinion_end": 9},
    {"opinion_start": 1, "opinion_end": 2},
    {"opinion_start": 0, "opinion_end": 1, "opinion": "b"},
    {"opinion_start": 0, "opinion_end": 1, "aspect": "b"},
]


def test_indexes_follow_tokens_that_hold_several_words(tmp_path):
    path = tmp_path / "labels.txt"
    path.write_bytes(b"\xef\xbb\xbftv/ac rusak. oke####[([0], [1], 'NEG'), ([-1], [2], 'POS')]\r\n\r\nhalo####[]")
    triplets = [WordTriplet((0, 3), (3, 4), "negative"), WordTriplet(None, (5, 6), "positive")]
    examples = [Example("tv / ac rusak . oke".split(), triplets), Example(["halo"], [])]
    assert read_labelled(path) == examples
    write_labelled(path, examples)
    assert read_labelled(path) == examples


@pytest.mark.parametrize(
    "line",
    ["no labels", "a####[([0], [5], 'POS')]", "a####[([0], [0], 'GOOD')]", "a####exit()", "a####3", '{"text": "a"}']
    + [json.dumps({"text": "a b", "triplets": [triplet | {"sentiment": "positive"}]}) for triplet in BAD_OFFSETS],
)
def test_a_bad_line_is_named_by_its_number(cli, tmp_path, line):
    (tmp_path / "labels.txt").write_text(f"bagus####[]\n{line}\n")
    code, _, err = cli("evaluate", tmp_path / "labels.txt")
    assert (code, "line 2" in err) == (2, True)


def test_what_extract_prints_is_a_label(extractor, tmp_path):
    text = "😀 Kamarnya bersih,AC gak dingin. Mantap!"
    line = {"text": text, "triplets": [asdict(triplet) for triplet in extractor.extract([text])[0]]}
    (tmp_path / "labels.jsonl").write_text(json.dumps(line))
    [example] = read_labelled(tmp_path / "labels.jsonl")
    assert len(example.triplets) == 3
    assert [example] == extractor.label([example.words])


def test_quads_are_found_in_their_text_or_left_out(tmp_path):
    (tmp_path / "quads.txt").write_text(
        """The room was big . The room isn ' t clean .####[['room', 'x', 'negative', "isn't clean"]]\n"""
        "Back soon .####[['hotel', 'x', 'positive', 'NULL']]"
    )
    words = "The room was big . The room isn't clean .".split()
    assert read_labelled(tmp_path / "quads.txt") == [Example(words, [WordTriplet((6, 7), (7, 9), "negative")])]


def test_fetch_keeps_only_a_file_with_the_right_hash(cli, tmp_path, monkeypatch):
    (tmp_path / "train.txt").write_bytes(b"one")
    (tmp_path / "dev.txt").write_bytes(b"changed")
    monkeypatch.setattr(fetch, "SHA256", dict.fromkeys(["train.txt", "dev.txt"], hashlib.sha256(b"one").hexdigest()))
    command = ("fetch-airy", "--out", tmp_path / "airy", "--mirror", tmp_path.as_uri())
    code, _, err = cli(*command)
    assert (code, "wrong SHA-256" in err) == (2, True)
    assert [path.name for path in (tmp_path / "airy").iterdir()] == ["train.txt"]
    (tmp_path / "dev.txt").write_bytes(b"one")
    assert cli(*command).code == 0
