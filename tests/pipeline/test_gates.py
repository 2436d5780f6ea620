import pytest

from absa_batch.pipeline.language import foreign_language
from tests.support import SAMPLE, TEXTS, random_checkpoint, write_reviews


def test_a_dead_model_exits_3_and_publishes_nothing(cli, query, store, tmp_path):
    code, _, err = cli("score", SAMPLE, "--store", store, "--model", random_checkpoint(tmp_path / "dead"))
    assert (code, "known sentences" in err) == (3, True)
    assert (query("from reviews"), query("select outcome from runs")) == ([], [("gated",)])


def test_too_many_rejected_rows_exit_3(cli, score, query, store, dump, tmp_path):
    path = dump("x.csv", "hotel_id,text", ["h", "Bagus"], ["", "Kotor"], ["", "Bau"])
    code, _, err = cli("score", path, "--store", store)
    assert (code, "names no hotel" in err, query("from reviews")) == (3, True, [])
    (tmp_path / "lenient.yaml").write_text("max_rejected_share: 0.9")
    assert score(path, "--config", tmp_path / "lenient.yaml")["rejected"] == 2


def test_a_review_rejected_for_its_size_is_scored_once_the_limit_is_raised(score, dump, tmp_path):
    path = dump("x.csv", "text", ["Kamar bersih sekali"])
    (tmp_path / "strict.yaml").write_text("max_review_chars: 10")
    assert score(path, "--config", tmp_path / "strict.yaml")["rejected"] == 1
    assert score(path)["scored"] == 1


def test_a_night_unlike_recent_ones_is_flagged(score, query, dump, tmp_path):
    assert score(write_reviews(tmp_path / "usual.parquet", 150))["warnings"] == []
    report = score(dump("odd.csv", "text", *[["Baca selengkapnya"], ["..."]] * 120))
    assert "triplets_per_review drifted" in report["log"]
    assert "empty reviews drifted" in str(query("select warnings from runs"))


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("Das Zimmer war sehr sauber und das Frühstück war ausgezeichnet.", "de"),
        ("La chambre était sale et le personnel peu aimable.", "fr"),
        ("방이 깨끗하고 직원이 친절했어요", "ko"),
        ("Das Zimmer war sehr sauber", "de"),
        ("房间很干净，服务很好", "zh"),
        ("Номер чистый, персонал очень вежливый\x00", "ru"),
    ],
)
def test_other_languages_are_marked(text, language):
    assert foreign_language(text, ["id", "en"]) == language


def test_slang_malay_and_mixed_text_are_scored():
    texts = [
        "mantul",
        "Wuuiih kerennn cuantiikk polll",
        "gajelas bgt",
        "oke sip",
        "kmr apek, ac ga nyala",
        "Bilik selesa dan kakitangan mesra",
        "kamare resik tenan",
    ]
    texts += ["room nya oke, breakfast so so lah", "Kamar bersih sekali, pelayanan ramah ありがとう"]
    assert [text for text in texts + TEXTS if foreign_language(text, ["id", "en"])] == [TEXTS[-3]]
