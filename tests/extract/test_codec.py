import pytest
from hypothesis import given
from hypothesis import strategies as st

from absa_batch import Extractor
from absa_batch.core.records import SENTIMENTS, WordTriplet
from absa_batch.core.words import word_offsets
from absa_batch.extract.formats import FORMATS
from absa_batch.extract.locate import locate
from tests.support import random_checkpoint

WORDS = "kamar mandi sangat bersih tetapi kasurnya agak keras dan wifi lemot sekali".split()
SPANS = st.tuples(st.integers(0, len(WORDS) - 3), st.integers(1, 3)).map(lambda s: (s[0], s[0] + s[1]))
TRIPLETS = st.builds(WordTriplet, st.none() | SPANS, SPANS, st.sampled_from(SENTIMENTS))


@pytest.fixture(scope="module", params=FORMATS)
def untrained(request, tmp_path_factory):
    return Extractor.load(random_checkpoint(tmp_path_factory.mktemp("model"), model_format=request.param))


def round_trip(codec, words, triplets):
    answer = codec.answer([codec.word(word)[0] for word in words], triplets)
    return {triplet for triplet, _ in locate(words, codec.prompt(words), codec.parse(answer))}


@given(st.lists(TRIPLETS, max_size=40, unique_by=lambda t: t[:2]))
def test_parsing_an_answer_recovers_it(untrained, triplets):
    assert round_trip(untrained.codec, WORDS, triplets) == set(triplets)


@pytest.mark.parametrize(
    ("text", "pairs"),
    [
        ("kamar pertama bau , kamar kedua bersih", [(0, 2), (4, 6)]),
        ("kamar bersih toilet bersih", [(0, 1), (2, 3)]),
        ("kamar dan toilet bersih", [(0, 3), (2, 3)]),
        ("bagus . kamar bagus . bagus", [(None, 0), (2, 3), (None, 5)]),
    ],
)
def test_a_repeated_word_is_placed_at_its_own_mention(extractor, text, pairs):
    triplets = [WordTriplet(None if a is None else (a, a + 1), (o, o + 1), "positive") for a, o in pairs]
    assert round_trip(extractor.codec, text.split(), triplets) == set(triplets)


@pytest.mark.parametrize(
    ("text", "pairs"),
    [
        ("kamar dan kamar mandi bersih", [((0, 1), (4, 5)), ((2, 4), (4, 5))]),
        ("kurang bersih kamarnya , tapi luar bersih", [((2, 3), (0, 2)), (None, (6, 7))]),
        ("kamar mandi luas , kamar mandi bersih", [((0, 2), (2, 3)), ((4, 5), (6, 7))]),
    ],
)
def test_a_word_is_placed_inside_a_longer_span_only_if_it_stands_nowhere_else(extractor, text, pairs):
    triplets = [WordTriplet(aspect, opinion, "positive") for aspect, opinion in pairs]
    assert round_trip(extractor.codec, text.split(), triplets) == set(triplets)


@given(st.lists(st.text(max_size=8) | st.sampled_from([" kamar ", "NULL", ",", ")", "</s>", "<of>", "😍"]), max_size=6))
def test_even_an_untrained_model_only_ever_points_at_whole_words(untrained, parts):
    text = "".join(parts)
    starts, ends = ({span[side] for span in word_offsets(text)} for side in (0, 1))
    for t in untrained.extract([text])[0]:
        assert 0 <= t.confidence <= 1
        for span, start, end in [(t.aspect, t.aspect_start, t.aspect_end), (t.opinion, t.opinion_start, t.opinion_end)]:
            assert span is None or (span == text[start:end] and start in starts and end in ends and span[0].isalnum())
