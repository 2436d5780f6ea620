import json
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import torch
import yaml
from hypothesis import given
from hypothesis import strategies as st

from absa_batch.core.records import Example, WordTriplet
from absa_batch.train.adapters import Int8Linear
from absa_batch.train.recombine import Recombination, recombine
from absa_batch.train.spelling import Roughening, Spelling
from absa_batch.train.swapping import Swapper
from absa_batch.train.unlabelled import Source, draw_windows
from absa_batch.train.voting import Belief, beliefs_of, passes_over_cue, vote
from tests.train import toys


def test_a_tagger_teaches_a_student_and_that_student_teaches_another(cli, tmp_path):
    files = toys.labelled_files(tmp_path, most=2)
    texts = [" ".join(example.words) for example in toys.invent(random.Random(1), 1500)]
    pq.write_table(pa.table({"text": texts}), tmp_path / "raw.parquet")
    size = {"vocab_size": 60, "width": 48, "heads": 3, "feed_forward_width": 64, "encoder_layers": 1}
    recipe = {
        "dev": files["dev"],
        "unlabelled": [{"path": str(tmp_path / "raw.parquet"), "windows": 700}],
        "tagger": {"encoder": toys.untrained(tmp_path, "bert"), "layers": 1, "train": [{"path": files["train"]}]}
        | {"learning_rate": 1e-2, "head_learning_rate": 5e-3, "schedule": {"epochs": 5, "batch_tokens": 150}},
        "student": {"languages": ["id"], "size": size, "matrix_learning_rate": 5e-3, "learning_rate": 1e-2}
        | {
            "swap_rate": 0.1,
            "resegment_rate": 0.02,
            "roughened": {"share": 0.1},
            "schedule": {"epochs": 6, "batch_tokens": 400},
        },
    }
    (tmp_path / "recipe.yaml").write_text(yaml.safe_dump(recipe))

    def distill(name, *changes):
        done = cli("distill", tmp_path / "recipe.yaml", "--out", tmp_path / name, *(f"--set={c}" for c in changes))
        assert done.code == 0, done.err
        assert json.loads(cli("evaluate", files["dev"], "--model", tmp_path / name, "--json").out)["aste"]["f1"] > 60
        return done

    first, again = distill("first"), distill("first")
    assert (again.out, "epoch" in again.err, "labelled 1 of" in again.err) == (first.out, False, False)
    teacher = tmp_path / "first"
    distill(
        "second",
        "tagger=null",
        f"models={{{teacher}: 1}}",
        f"student.start_from={teacher}",
        "student.schedule.epochs=1",
        "student.learning_rate=0.001",
        "student.matrix_learning_rate=0.0005",
    )


def test_raw_copies_of_dev_reviews_never_reach_the_student(tmp_path):
    texts = ["Kamar GAK bersih!!", "Wah, ac di kamar kami gak dingin sama sekali", "Sarapan enak"]
    pq.write_table(pa.table({"text": texts}), tmp_path / "raw.parquet")
    dev = [Example(text.split(), []) for text in ("kamar tidak bersih .", "ac di kamar kami tidak dingin .")]
    source = Source(path=str(tmp_path / "raw.parquet"), windows=9)
    assert draw_windows(source, dev, Spelling({"tidak": ["gak"]}), 40, 0) == [["Sarapan", "enak"]]


def test_votes_pool_over_spans_that_differ_only_in_extent():
    words, negative = "ac kurang dingin sekali".split(), [0.0, 1.0, 0.0]
    unsure = [
        Belief((1, 3), 0.3, [((0, 1), 0.7), (None, 0.3)], negative),
        Belief((1, 4), 0.25, [((0, 1), 1)], negative),
    ]
    complaint = WordTriplet((0, 1), (1, 3), "negative")
    assert vote(words, [(1, unsure)]).triplets == [complaint]
    assert vote(words, [(1, unsure), (1, [])]).triplets == []
    assert vote(words, [(1, unsure), (1, [])], complaints=3).triplets == [complaint]
    longer = complaint._replace(opinion=(1, 4))
    assert vote(words, [(1, unsure)], dangling={"dingin"}).triplets == [longer]
    assert vote(words, [(1, unsure), (1, beliefs_of({longer: 0.9}))]).triplets == [longer]


def test_labels_that_pass_over_a_request_are_noticed():
    words = "kamar luas , Tolong sprei diganti".split()
    praise, request = WordTriplet((0, 1), (1, 2), "positive"), WordTriplet((4, 5), (5, 6), "negative")
    assert passes_over_cue(Example(words, [praise]), ["tolong"])
    assert passes_over_cue(Example(words, [praise._replace(sentiment="negative")]), ["tolong"])
    assert not passes_over_cue(Example(words, [praise, request]), ["tolong"])
    assert not passes_over_cue(Example(words, [praise]), ["mohon"])


@given(st.lists(st.text("abkmru", min_size=1, max_size=8), max_size=9), st.randoms())
def test_retyping_keeps_every_word_in_its_place(words, rng):
    typed = Spelling({}).respell(words, Roughening(share=1, typo_rate=1), rng)
    assert [word[0] for word in typed] == [word[0] for word in words]


def test_a_frozen_int8_layer_passes_values_and_gradients_as_the_real_one_does():
    torch.manual_seed(0)
    linear, x, upstream = torch.nn.Linear(64, 32), torch.randn(9, 64), torch.randn(9, 32)
    x[:, 3] *= 40
    results = []
    for layer in (linear, Int8Linear(linear, x.abs().amax(0))):
        y = layer(x.requires_grad_())
        results.append((y.detach(), *torch.autograd.grad(y, x, upstream)))
    for real, rounded in zip(*results, strict=True):
        assert (rounded - real).norm() / real.norm() == pytest.approx(0, abs=0.03)


def test_recombined_examples_flip_only_what_the_labels_show_to_flip():
    def labelled(text, sentiment):
        return Example(text.split(), [WordTriplet((0, 1), (1, len(text.split())), sentiment)])

    examples = [labelled("ac berisik", "negative"), labelled("air panas", "negative")] * 10
    examples += [labelled("kamar tidak berisik", "positive"), labelled("kopi tidak panas", "negative")]
    made = recombine(examples, Recombination(examples=50, negation="tidak", negated_share=1), 10, random.Random(0))
    phrases = {(*words[a[0] : o[1]], sentiment) for words, triplets in made for a, o, sentiment in triplets}
    assert phrases == {("ac", "tidak", "berisik", "positive")}
    assert 7 <= max(len(example.words) for example in made) <= 10


def test_swapped_spans_keep_their_labels_and_stay_with_partners_that_they_have_had():
    def remarks(example):
        words = example.words
        return [(" ".join(words[slice(*a)]), " ".join(words[slice(*o)]), s) for a, o, s in example.triplets]

    spans = [((0, 1), (1, 2), "negative"), ((3, 4), (4, 5), "positive"), ((3, 4), (6, 7), "positive")]
    first = Example("ac rusak , kamar luas dan bersih".split(), [WordTriplet(*triplet) for triplet in spans])
    others = [
        Example("air panas rusak".split(), [WordTriplet((0, 2), (2, 3), "negative")]),
        Example("ac kurang dingin".split(), [WordTriplet((0, 1), (1, 3), "negative")]),
        Example("ac sejuk".split(), [WordTriplet((0, 1), (1, 2), "positive")]),
        Example("kolam luas".split(), [WordTriplet((0, 1), (1, 2), "positive")]),
    ]
    swapper, rng = Swapper([first, *others], 0.5), random.Random(0)
    made = [remarks(swapper.swap(first, rng)) for _ in range(60)]
    assert {found[0] for found in made} == {
        (aspect, opinion, "negative") for aspect in ("ac", "air panas") for opinion in ("rusak", "kurang dingin")
    }
    assert all(found[1:] == remarks(first)[1:] for found in made)
