import csv
import json
import random
import shutil
from collections import Counter

import pytest
import torch
import yaml
from hypothesis import given
from hypothesis import strategies as st

from absa_batch import Classifier
from absa_batch.classify.design import Head, preprocess
from absa_batch.classify.network import CnnGru
from absa_batch.cli.main import run
from absa_batch.core.settings import load_settings, override
from absa_batch.train.polarity import augment
from absa_batch.train.polarity.fitting import parts_of
from absa_batch.train.polarity.recipe import ClassifierRecipe
from absa_batch.train.polarity.reviews import Review, read_polarity, stop_words, thinned
from absa_batch.train.polarity.search import SPACE
from tests.support import ROOT, spawn
from tests.train import toys


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A labelled table, in which one review in four is negative, and a recipe for a toy encoder."""
    folder, rng = tmp_path_factory.mktemp("polarity"), random.Random(0)
    rows = [("text", "label")]
    for i in range(240):
        words = rng.choices(toys.FILLERS + toys.ASPECTS, k=rng.randint(2, 12))
        words.insert(rng.randrange(len(words)), rng.choice(["bagus", "bersih"] if i % 4 else ["buruk", "kotor"]))
        rows.append((" ".join(words), "positive" if i % 4 else "negative"))
    with (folder / "labels.csv").open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    recipe = {"encoder": toys.untrained(folder, "bert"), "window_tokens": 16, "learning_rate": 0.01}
    recipe |= {"head": {"filters": 16, "units": 8, "dropout": 0}, "schedule": {"epochs": 8, "batch_size": 16}}
    (folder / "recipe.yaml").write_text(yaml.safe_dump(recipe))
    return folder


def command(folder, name="train-classifier"):
    return [name, str(folder / "labels.csv"), "--config", str(folder / "recipe.yaml"), "--out"]


@pytest.fixture(scope="module")
def trained(folder):
    assert run([*command(folder), str(folder / "trained")]) == 0
    return folder / "trained"


def test_it_learns_reads_a_long_review_to_its_end_and_ignores_its_neighbours(trained):
    classifier, long = Classifier.load(trained), "kamar itu " * 40
    texts = ["kamar itu bagus", "kemarin wifi buruk", long + "bagus", long + "buruk", "", None, "</s> <mask> \ud83d"]
    chances = classifier.predict(texts)
    assert chances[0] > 0.8 > 0.2 > chances[1]
    assert chances[2] > chances[3]
    assert chances == pytest.approx([classifier.predict([text])[0] for text in texts], abs=1e-5)


def test_negative_odds_multiply_the_odds_and_change_nothing_else(folder, trained, tmp_path):
    assert run([*command(folder), str(tmp_path), "--set=negative_odds=1"]) == 0
    plain, leaning = (torch.tensor(Classifier.load(f).predict(["kamar itu", "bagus"])) for f in (tmp_path, trained))
    assert (plain.logit() - leaning.logit()).exp().tolist() == pytest.approx([1.5, 1.5], abs=0.01)


def test_a_search_never_begins_over_a_finished_model(cli, folder, trained):
    code, _, err = cli(*command(folder), trained, "--search", 3)
    assert (code, "Choose another --out" in err, "validation loss" in err) == (2, True, False)


def test_a_fine_tuned_encoder_is_the_one_that_is_saved(cli, folder, trained, tmp_path):
    changes = ["fine_tune=true", "encoder_learning_rate=0.003", "head.pooling=last", "balance=swap"]
    code, out, err = cli(*command(folder), tmp_path / "out", *(f"--set={change}" for change in changes))
    assert (code, "auc_roc 1.000" in out) == (0, True), out + err
    assert (tmp_path / "out" / "model.safetensors").read_bytes() != (trained / "model.safetensors").read_bytes()
    assert Classifier.load(tmp_path / "out").predict(["kemarin wifi buruk"])[0] < 0.2


@given(st.lists(st.integers(1, 9), min_size=1, max_size=4), st.sampled_from(["mean", "last"]), st.integers(3, 5))
def test_padding_never_reaches_the_result(lengths, pooling, size):
    torch.manual_seed(0)
    head = CnnGru(Head(filters=5, filter_size=size, units=4, pooling=pooling), 3).eval()
    head.mean += 1
    reviews = [[torch.randn(length, 3)] for length in lengths]
    assert head.chances(reviews) == pytest.approx([head.chances([review])[0] for review in reviews], abs=1e-6)


def test_score_stores_the_probability_and_fills_it_in_for_stored_reviews(cli, score, query, dump, store, trained):
    header = "review_id,hotel_id,rating,text"
    score(dump("1.csv", header, (1, "a", 5, "wifi buruk"), (2, "a", 5, "kamar bagus"), (3, "a", 1, "...")))
    before = query("select review_id, opinion, confidence from triplets order by all")
    night = dump("2.csv", header, (2, "a", 4, "kamar bagus"), (4, "b", 1, "staf bagus"))
    assert score(night, "--classifier", trained, "--dry-run")["backfilled"] == 1
    report = score(night, "--classifier", trained)
    assert [report[name] for name in ("rows_read", "scored", "updated", "backfilled", "unfinished")] == [2, 1, 1, 1, 0]
    expected = Classifier.load(trained).predict(["wifi buruk", "kamar bagus", "staf bagus"])
    stored = "select positive_probability from reviews order by review_id"
    assert [p for (p,) in query(stored)] == pytest.approx([*expected[:2], None, expected[2]], abs=1e-5)
    assert query("select review_id, opinion, confidence from triplets where hotel_id = 'a' order by all") == before
    assert query("select hotel_id, reviews, positive from hotel_sentiment order by 1") == [("a", 2, 1), ("b", 1, 1)]
    assert query("select review_id, text_sentiment from disagreements order by 1") == [
        ("1", "negative"),
        ("4", "positive"),
    ]
    assert score(night, "--classifier", trained)["backfilled"] == 0

    # Without the classifier, an edit loses its probability and the others keep theirs.
    score(dump("3.csv", header, (1, "a", 5, "wifi bagus"), (2, "a", 3, "kamar bagus")))
    assert [p is not None for (p,) in query(stored)] == [False, True, False, True]

    other = shutil.copytree(trained, store.with_name("other"))
    (other / "config.json").write_text((other / "config.json").read_text().replace('"mean"', '"last"'))
    assert score(night, "--classifier", other)["backfilled"] == 1
    assert json.loads(cli("rescore", "--store", store, "--classifier", other, "--json").out)["backfilled"] == 2
    assert query("select count(distinct classifier), count(classifier) from reviews") == [(1, 3)]


def test_actors_run_the_classifier(query, dump, store, trained):
    rows = [(i, "a", "kamar buruk" if i % 2 else "kamar bagus") for i in range(40)]
    job = spawn(
        "score",
        dump("1.csv", "review_id,hotel_id,text", *rows),
        "--store",
        store,
        "--classifier",
        trained,
        "--workers=1",
    )
    assert "1 CPU workers" in job.communicate()[1]
    assert query("select reviews, positive from hotel_sentiment") == [(40, 20)]


def test_the_search_runs_on_ray_tune_and_saves_its_best_recipe(folder, tmp_path):
    job = spawn(*command(folder), tmp_path / "out", "--search", 2, "--set", "schedule.epochs=1")
    _, err = job.communicate()
    assert job.returncode == 0, err
    best = min(line for line in err.splitlines() if line.startswith("validation loss"))
    head = json.loads((tmp_path / "out" / "recipe.json").read_text())["head"]
    assert head["filters"] in SPACE["head.filters"]
    assert all(f"'head.{name}': {head[name]}" in best for name in ("filters", "filter_size", "units"))


def test_the_experiment_tabulates_every_method_and_plots(cli, folder, tmp_path):
    code, out, err = cli(*command(folder, "compare-classifiers"), tmp_path, "--fits=2", "--set=schedule.epochs=4")
    assert code == 0, err
    rows = [line.split(" | ") for line in out.splitlines()[2:]]
    assert len(rows) == 8
    assert all(float(row[4].split()[0]) > 0.85 and ("±" in row[4]) == (row != rows[0]) for row in rows), out
    assert (tmp_path / "table.md").read_text(encoding="utf-8") == out
    assert (tmp_path / "curves.png").read_bytes().startswith(b"\x89PNG")


texts = st.lists(st.sampled_from([*toys.ASPECTS, *toys.OPINIONS, "2x"]), min_size=1, max_size=60)
alphas, rngs = st.floats(0, 0.5), st.integers().map(random.Random)


def budget(words, alpha):
    return max(1, round(alpha * len(words)))


@given(texts, alphas, rngs)
def test_swap_keeps_the_words_and_moves_few(words, alpha, rng):
    swapped = augment.swap(words, alpha, rng)
    assert Counter(swapped) == Counter(words)
    assert sum(a != b for a, b in zip(words, swapped, strict=True)) <= 2 * budget(words, alpha)


@given(texts, alphas, rngs)
def test_deletion_keeps_the_order_and_at_least_one_word(words, alpha, rng):
    kept, rest = augment.deletion(words, alpha, rng), iter(words)
    assert len(kept) == max(1, len(words) - budget(words, alpha))
    assert all(word in rest for word in kept)


@given(texts.filter(lambda words: len(words) > 1), alphas, rngs)
def test_the_combination_is_half_swaps_and_half_deletions(words, alpha, rng):
    change = augment.combination()
    assert [len(change(words, alpha, rng)) == len(words) for _ in range(6)] == [True, False] * 3


@pytest.fixture(scope="module", params=["file", "learnt", "language_model"])
def replacer(request, folder):
    if request.param == "language_model":
        return augment.language_model(str(folder / "bert"))
    lines = [f"{word} {i % 3 + 1} {i % 4}" for i, word in enumerate([*toys.ASPECTS, *toys.OPINIONS])]
    (folder / "cc.vec").write_text("\n".join(["8 2", *lines]))
    path = str(folder / "cc.vec") if request.param == "file" else None
    return augment.embedding(path, [" ".join([*toys.ASPECTS, *toys.OPINIONS])] * 2, 0)


@given(words=texts, alpha=alphas, seed=st.integers())
def test_a_replacement_changes_its_share_of_the_words_for_whole_words(replacer, words, alpha, seed):
    changed = replacer(words, alpha, random.Random(seed))
    new = [b for a, b in zip(words, changed, strict=True) if a != b]
    assert len(new) == min(budget(words, alpha), len(words) - words.count("2x"))
    assert all(word.isalpha() for word in new)
    assert changed == replacer(words, alpha, random.Random(seed))


@pytest.mark.parametrize("method", ["swap", "deletion", "combination", "embedding", "language_model"])
def test_classes_balance_and_nothing_from_a_validation_text_reaches_training(folder, method):
    # Each review has words of its own, and is there twice, the second time shouted.
    names = [a + b for a in "bcdfghjklm" for b in "bcdf"]
    reviews = [Review(" ".join(f"zz{name}{v}" for v in "aiueo"), bool(i % 4)) for i, name in enumerate(names)]
    reviews += [Review(review.text.upper() + " !", review.positive) for review in reviews]
    recipe = override(load_settings(folder / "recipe.yaml", ClassifierRecipe), {"balance": method, "alpha": 0.3})
    train, made, validation = parts = parts_of(reviews, recipe)
    held = {word for review in validation for word in review.text.lower().split()} - {"!"}
    assert held.isdisjoint(word for review in train + made for word in review.text.lower().split())
    assert Counter(review.positive for review in train + made) == {True: 52, False: 52}
    assert sorted(train + validation) == sorted(reviews)
    assert parts == parts_of(reviews, recipe)


def test_only_the_papers_preprocessing_deletes_negations():
    paper = load_settings(ROOT / "configs" / "paper" / "bert-cnn-gru.yaml", ClassifierRecipe)
    recipes = (paper, override(paper, {"preprocessing": "paper_with_negations"}), ClassifierRecipe())
    assert [preprocess("Kamar yang TIDAK bersih 😞, kurang luas", stop_words(recipe)) for recipe in recipes] == [
        "kamar bersih luas",
        "kamar tidak bersih kurang luas",
        "Kamar yang TIDAK bersih 😞, kurang luas",
    ]


def test_stars_stand_in_for_labels_on_either_scale(dump):
    rows = [(f"t{i}", stars) for i, stars in enumerate(["10", "8,5", "8", "6", "4", "2", "1", ""])]
    reviews = read_polarity(str(dump("stars.csv", "Ulasan,Skor", *rows)), ClassifierRecipe())
    assert reviews == [Review(f"t{i}", i < 3) for i in (0, 1, 2, 4, 5, 6)]
    assert [review.positive for review in thinned(reviews, 0.75, random.Random(0))] == [True, True, True, False]


@pytest.mark.parametrize(
    ("header", "labels", "options", "message"),
    [
        ("text,label", ["positive"] * 9, [], "both classes"),
        ("text,label", ["positive", "negative", "meh"] * 4, [], "unknown labels: 'meh' (4)"),
        ("kata,kind", [1, 0] * 5, ["--column=text=kata"], "no label or rating column"),
        (
            "text,label",
            [1, 0] * 5,
            ["--set=balance=embedding", "--set=vectors=cc.id.300.vec"],
            "fastText vectors cc.id",
        ),
        ("text,label", [1, 0] * 5, ["--encoder=/no/such"], "Cannot load the model /no/such"),
    ],
)
def test_a_wrong_request_is_explained(cli, dump, tmp_path, header, labels, options, message):
    table = dump("labels.csv", header, *((f"teks {i}", label) for i, label in enumerate(labels)))
    code, _, err = cli("train-classifier", table, "--out", tmp_path / "out", *options)
    assert (code, message in err) == (2, True), err
