import pytest

from absa_batch.core.metrics import score
from absa_batch.core.records import Example, WordTriplet

WORDS = "Kamar bersih luas . kamar bau . mantap".split()
GOLD = Example(
    WORDS,
    [
        WordTriplet((0, 1), (1, 2), "positive"),
        WordTriplet((0, 1), (2, 3), "positive"),
        WordTriplet((4, 5), (5, 6), "negative"),
        WordTriplet(None, (7, 8), "positive"),
    ],
)
FOUND = Example(WORDS, [WordTriplet((4, 5), (1, 2), "positive"), WordTriplet(None, (7, 8), "negative")])


@pytest.mark.parametrize(
    ("task", "precision", "recall"),
    [("aste", 1 / 2, 1 / 4), ("aope", 1, 2 / 4), ("uabsa", 1 / 2, 1 / 3), ("ate", 1, 2 / 3), ("ote", 1, 2 / 4)],
)
def test_tuples_are_distinct_by_position_and_matched_by_string(task, precision, recall):
    f1 = 2 * precision * recall / (precision + recall)
    assert score([GOLD], [FOUND], task) == pytest.approx((100 * precision, 100 * recall, 100 * f1))
