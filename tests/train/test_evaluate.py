import json
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from absa_batch.core.metrics import tuples
from absa_batch.core.records import Example, WordTriplet
from absa_batch.train.calibration import calibration_error, fit_calibration, reliability
from absa_batch.train.mistakes import mistakes


def test_evaluate_scores_each_task_with_intervals_and_shows_the_mistakes(cli, tmp_path):
    # The sentiment of wifi is wrong on purpose.
    lines = "kamar bersih , wifi lemot####[([0], [1], 'POS'), ([3], [4], 'POS')]\nmantap####[([-1], [0], 'POS')]\n"
    (tmp_path / "labels.txt").write_text(lines * 20)
    report = json.loads(cli("evaluate", tmp_path / "labels.txt", "--json").out)
    assert [round(report[task]["f1"]) for task in ("aste", "uabsa", "aope", "ate", "ote")] == [67, 67, 100, 100, 100]
    low, high = report["aste"]["f1_interval"]
    assert 55 < low < 66 < 68 < high < 80
    assert (report["aspects"]["explicit"]["f1"], report["aspects"]["implicit"]["f1"]) == (50, 100)
    assert {kind: errors["count"] for kind, errors in report["errors"].items()} == {"sentiment": 20}
    assert report["calibration"]["error"] > 0.1
    assert (
        "expected (wifi, lemot, positive), found (wifi, lemot, negative)"
        in cli("evaluate", tmp_path / "labels.txt").out
    )


GOLD = WordTriplet((0, 1), (2, 4), "negative")


@pytest.mark.parametrize(
    ("kind", "gold", "found"),
    [
        ("incomplete", [GOLD], [GOLD._replace(opinion=(2, 3))]),
        ("sentiment", [GOLD], [GOLD._replace(sentiment="positive")]),
        ("implicit", [GOLD], [GOLD._replace(aspect=None)]),
        ("pos_confuse", [GOLD], [GOLD._replace(aspect=(1, 2))]),
        ("series", [GOLD, GOLD._replace(aspect=(1, 2))], [GOLD]),
        ("train_data", [], [GOLD]),
        ("underperform", [GOLD], []),
    ],
)
def test_each_kind_of_mistake(kind, gold, found):
    words = "ac tv tidak menyala".split()
    assert [mistake.kind for mistake in mistakes(Example(words, gold), Example(words, found))] == [kind]


spans = st.integers(0, 3).flatmap(lambda start: st.tuples(st.just(start), st.integers(start + 1, 4)))
triplets = st.lists(st.builds(WordTriplet, st.none() | spans, spans, st.sampled_from(["positive", "negative"])))


@given(triplets, triplets)
def test_mistakes_add_up_to_what_the_metric_counts(gold, found):
    gold, found = (Example("a b a b".split(), labels) for labels in (gold, found))
    wrong = list(mistakes(gold, found))
    assert sum(bool(m.expected) for m in wrong) == (tuples(gold, "aste") - tuples(found, "aste")).total()
    assert sum(bool(m.found) for m in wrong) == (tuples(found, "aste") - tuples(gold, "aste")).total()


def test_calibration_learnt_on_one_sample_holds_on_another():
    rng = random.Random(0)
    seen, unseen = ([((p := rng.random()) ** 0.2, rng.random() < p) for _ in range(3000)] for _ in range(2))
    calibrated = fit_calibration(seen)
    assert calibration_error(reliability(unseen)) > 0.25
    assert calibration_error(reliability([(calibrated(c), right) for c, right in unseen])) < 0.04
