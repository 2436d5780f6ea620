import json

import pytest

from absa_batch.core.records import Example, WordTriplet
from absa_batch.train.labelled import read_labelled, write_labelled


def test_indexes_follow_tokens_that_hold_several_words(tmp_path):
    path = tmp_path / "labels.txt"
    path.write_bytes(b"\xef\xbb\xbftv/ac rusak. oke####[([0], [1], 'NEG'), ([-1], [2], 'POS')]\r\n\r\nhalo####[]")
    triplets = [WordTriplet((0, 3), (3, 5), "negative"), WordTriplet(None, (5, 6), "positive")]
    examples = [Example("tv / ac rusak . oke".split(), triplets), Example(["halo"], [])]
    assert read_labelled(path) == examples
    write_labelled(path, examples)
    assert read_labelled(path) == examples


@pytest.mark.parametrize(
    "line", ["no labels", "a####[([0], [5], 'POS')]", "a####[([0], [0], 'GOOD')]", "a####exit()", "a####3"]
)
def test_a_bad_line_is_named_by_its_number(cli, tmp_path, line):
    (tmp_path / "labels.txt").write_text(f"bagus####[]\n{line}\n")
    code, _, err = cli("evaluate", tmp_path / "labels.txt")
    assert (code, "line 2" in err) == (2, True)


def test_evaluate_scores_each_task(cli, tmp_path):
    # The second label's sentiment is wrong on purpose.
    (tmp_path / "labels.txt").write_text("kamar bersih , wifi lemot####[([0], [1], 'POS'), ([3], [4], 'POS')]")
    scores = json.loads(cli("evaluate", tmp_path / "labels.txt", "--json").out)
    assert {task: s["f1"] for task, s in scores.items()} == {
        "aste": 50,
        "uabsa": 50,
        "aope": 100,
        "ate": 100,
        "ote": 100,
    }
