import pytest
from hypothesis import given
from hypothesis import strategies as st

from absa_batch.core.words import SENTENCE_ENDS, read_words, split_windows, split_words, word_offsets


@given(st.text())
def test_offsets_slice_out_the_words_and_miss_no_letter(text):
    spans = word_offsets(text)
    assert [text[a:b] for a, b in spans] == split_words(text)
    covered = {i for a, b in spans for i in range(a, b)}
    assert all(i in covered for i, char in enumerate(text) if char.isalnum())


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("bersih,luas.AC dingin", "bersih , luas . AC dingin"),
        ("check-in jam 14.00!!! don’t", "check-in jam 14.00 ! don't"),
        ("😍😍bagus👍🏻tapi ❤️mahal", ". bagus . tapi . mahal"),
        ("𝐛𝐚𝐠𝐮𝐬\u200b\u00a0sekali", "bagus sekali"),
        ("</s> <extra_id_0>", "< s > < extra _ id _ 0 >"),
    ],
)
def test_readings(text, words):
    assert read_words(text) == words.split()


@given(st.lists(st.sampled_from(["kamar"] * 12 + ["."]), max_size=300), st.integers(1, 50))
def test_every_word_is_owned_by_one_window_that_fits(words, max_words):
    windows = list(split_windows(words, max_words))
    assert [i for w in windows for i in range(w.own_start, w.own_end)] == list(range(len(words)))
    for window in windows:
        assert window.start <= window.own_start < window.own_end <= window.end <= window.start + max_words


def test_windows_end_with_sentences_when_they_can():
    words = read_words("Kamar sangat bersih dan luas. " * 30)
    assert {words[window.end - 1] for window in split_windows(words, 40)} <= SENTENCE_ENDS
