import json
import random
import shutil

import pytest

from absa_batch.extract.checkpoint import BUNDLED
from tests.support import SAMPLE, files_of

COLUMNS = "review_id,hotel_id,rating,text"
TIMED = f"{COLUMNS},updated_at"
COUNTS = "unchanged repeated outdated forgotten updated scored empty unsupported_language rejected unfinished".split()


def counts(report):
    assert sum(report[name] for name in COUNTS) == report["rows_read"]
    return {name: report[name] for name in COUNTS if report[name]}


def test_a_second_run_scores_only_what_is_new(score, query, dump):
    assert counts(score(SAMPLE)) == {"scored": 70, "empty": 1, "unsupported_language": 1}
    extra = dump("extra.csv", COLUMNS, ["new", "melati", 5, "Kamar bersih"])
    assert counts(score(SAMPLE, extra)) == {"unchanged": 72, "scored": 1}
    assert query("select count(*), count(distinct model) from reviews") == [(73, 1)]
    assert query("select run_id is not null, outcome, scored from runs") == [(True, "done", 70), (True, "done", 1)]


def test_offsets_slice_the_text_in_sql(score, query, dump):
    score(SAMPLE, dump("e.csv", COLUMNS, ["e", "h", 3, "  😍😍 Kamar 203 bersih👍 tapi AC berisik"]))
    [(total, right)] = query(
        """
        select count(*), count(*) filter (
            text[opinion_start + 1:opinion_end] = opinion
            and text[aspect_start + 1:aspect_end] is not distinct from aspect
        )
        from triplets join reviews using (review_key)
        """
    )
    assert total == right > 100


def test_an_edit_replaces_the_triplets_and_a_replay_does_not_undo_it(score, query, dump):
    old, new = dump("1.csv", COLUMNS, ["r", "h", 1, "Kamar kotor"]), dump("2.csv", COLUMNS, ["r", "h", 1, "..."])
    first = score(old)["run_id"]
    assert score(new)["edited"] == 1
    assert counts(score(old)) == {"outdated": 1}
    assert (query("select text from reviews"), query("from triplets")) == ([("...",)], [])
    assert query("select opinion from triplets", as_of_run=first) == [("kotor",)]


def test_versions_that_arrive_together_do_not_flip_the_next_night(score, query, dump):
    for night, text in ((9, "Kamar kotor"), (10, "Kamar bersih")):
        folder = dump(f"night-{night}.csv", COLUMNS, ["r", "h", 1, text]).parent
    assert counts(score(folder)) == {"scored": 1, "repeated": 1}
    assert counts(score(folder)) == {"unchanged": 1, "outdated": 1}
    assert query("select text from reviews") == [("Kamar bersih",)]


@pytest.mark.parametrize("seed", range(3))
def test_with_times_the_latest_version_wins_in_any_order_of_arrival(score, query, dump, seed):
    rng = random.Random(seed)
    rows = [[f"r{i}", "h", 3, f"versi {day}", f"2026-03-{day:02}"] for i in range(20) for day in range(1, 5)]
    rows = rng.sample(rows * 2, 2 * len(rows))
    for night in range(4):
        counts(score(dump(f"{night}.csv", TIMED, *rows[night::4])))
    assert query("select text, count(*) from reviews group by text") == [("versi 4", 20)]


def test_a_new_rating_or_kept_column_needs_no_rescoring(score, query, dump):
    score(dump("1.csv", COLUMNS, ["r", "h", 2, "Kamar bersih"]))
    assert counts(score(dump("2.csv", COLUMNS, ["r", "h", 4, "Kamar bersih"]))) == {"updated": 1}
    unrated = dump("3.csv", "review_id,hotel_id,text,city", ["r", "h", "Kamar bersih", "Solo"])
    assert counts(score(unrated)) == {"unchanged": 1}
    assert counts(score(unrated, "--keep", "city")) == {"updated": 1}
    assert query("select rating, city, opinion from triplets") == [(4, "Solo", "bersih")]


def test_derived_ids_survive_new_positions_and_keep_guests_apart(score, query, dump):
    header = "id,hotel,nama,tanggal,ulasan,scraped_at"
    first = [["h", "Ani", "2 hari lalu", "Bagus"], ["h", "", "", "Bagus"], ["h", "", "", "Bagus"]]
    second = [["h", "Budi", "kemarin", "Bagus"], *first[1:], ["h", "Ani", "seminggu lalu", "Bagus"]]
    score(dump("1.csv", header, *([i + 1, *row, "2026-03-03"] for i, row in enumerate(first))))
    report = score(dump("2.csv", header, *([i + 1, *row, "2026-03-10"] for i, row in enumerate(second))))
    assert counts(report) == {"unchanged": 3, "scored": 1}
    assert "an edit to them will count as a new review" in report["log"]
    assert query("select day(review_date) from reviews order by 1") == [(1,), (9,), (None,), (None,)]


def test_a_dry_run_changes_nothing(cli, score, store, dump):
    assert "72 to be stored" in cli("score", SAMPLE, "--store", store, "--dry-run").out
    assert not store.exists()
    score(dump("1.csv", COLUMNS, ["m01", "melati", 1, "Kamar kotor"]))
    before = files_of(store)
    report = score(SAMPLE, "--dry-run")
    assert (report["unfinished"], report["edited"], files_of(store)) == (72, 1, before)


def test_only_rescore_moves_reviews_to_another_model(cli, score, query, store, tmp_path):
    other = shutil.copytree(BUNDLED, tmp_path / "other")
    (other / "config.json").write_text(
        (BUNDLED / "config.json").read_text().replace('"max_words": 40', '"max_words": 39')
    )
    first = score(SAMPLE)
    assert counts(score(SAMPLE, "--model", other)) == {"unchanged": 72}
    rescore = ("rescore", "--store", store, "--model", other, "--task", "uabsa", "--json")
    report = json.loads(cli(*rescore).out)
    assert report["scored"] == 70
    assert query("select model, count(*) from reviews group by all") == [(report["model"], 72)]
    assert query("select count(*), count(opinion) from triplets") == [(report["triplets"], 0)]
    assert query("select distinct model from reviews", as_of_run=first["run_id"]) == [(first["model"],)]
    assert counts(json.loads(cli(*rescore).out)) == {"unchanged": 72}
