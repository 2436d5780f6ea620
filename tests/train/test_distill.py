import json
import random

import msgspec
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import torch
import yaml
from hypothesis import given
from hypothesis import strategies as st

from absa_batch.core.records import Example, WordTriplet
from absa_batch.train.adapters import Adapted, Int8Linear
from absa_batch.train.distill import DistillRecipe, lessons
from absa_batch.train.recombine import Recombination, recombine
from absa_batch.train.spelling import Roughening, Spelling
from absa_batch.train.swapping import swap_spans
from absa_batch.train.teachers import Ballot
from absa_batch.train.unlabelled import Source, draw_windows
from absa_batch.train.voting import Belief, beliefs_of, elected, favour, tally
from tests.train import toys


def test_taggers_teach_a_student_and_that_student_teaches_another(cli, tmp_path):
    files = toys.labelled_files(tmp_path, most=2)
    texts = [" ".join(example.words) for example in toys.invent(random.Random(1), 1500)]
    pq.write_table(pa.table({"text": texts}), tmp_path / "raw.parquet")
    size = {"vocab_size": 60, "width": 48, "heads": 3, "feed_forward_width": 64, "encoder_layers": 1}
    tagger = {"encoder": toys.untrained(tmp_path, "bert"), "layers": 1, "train": [{"path": files["train"]}]}
    tagger |= {"learning_rate": 1e-2, "head_learning_rate": 5e-3, "schedule": {"epochs": 5, "batch_tokens": 150}}
    recipe = {
        "dev": files["dev"],
        "unlabelled": [{"path": str(tmp_path / "raw.parquet"), "windows": 700, "tagger_weights": [2, 1]}],
        "taggers": [tagger, tagger | {"schedule": {"epochs": 2, "batch_tokens": 150}}],
        "doubts": [0.5, 2],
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
        "taggers=[]",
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
    def vote(words, votes, **options):
        return elected(words, tally(words, votes, **options))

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


def test_only_the_likeliest_complaint_about_a_topic_is_favoured():
    words = "ac bocor , ac berisik , ac baru , pintu macet".split()
    said = [(0, "negative", 0.2), (3, "negative", 0.1), (6, "positive", 0.3), (9, "negative", 0.2)]
    chances = {WordTriplet((at, at + 1), (at + 1, at + 2), sentiment): chance for at, sentiment, chance in said}
    favoured = favour(words, chances, [{"ac"}, {"bocor"}, {"wifi"}], 4)
    assert list(favoured.values()) == pytest.approx([0.5, 0.1, 0.3, 0.2])


def test_a_doubtful_triplet_is_taught_only_at_times_and_a_favoured_one_always():
    student = {"languages": ["id"], "schedule": {"epochs": 1}}
    settings = {"dev": "", "models": {"bundled": 1}, "unlabelled": [], "student": student, "doubts": [0.25, 4]}
    recipe = msgspec.convert(settings | {"topics": {"odds": 20, "words": ["tv wifi"]}}, DistillRecipe)
    sure, doubtful, favoured = (WordTriplet((at, at + 1), (at + 1, at + 2), "negative") for at in (0, 2, 4))
    beliefs = beliefs_of({sure: 0.9, doubtful: 0.4, favoured: 0.4})
    ballot = Ballot("ac bocor pintu macet Wifinya lemot".split(), [beliefs])
    [lesson] = lessons(recipe, [(Source(path="", windows=1), ballot)], ())
    assert [example.triplets for example in lesson] == [[sure, favoured], [sure, doubtful, favoured]]


def test_a_ballot_is_sure_only_of_confident_and_equal_answers():
    words, found = ["ac", "bocor"], WordTriplet((0, 1), (1, 2), "negative")

    def is_sure(*answers):
        return Ballot(words, [beliefs_of(answer) for answer in answers]).is_sure(0.8)

    assert is_sure({found: 0.9}, {found: 0.85})
    assert not is_sure({found: 0.9}, {found: 0.7})
    assert not is_sure({found: 0.9}, {found._replace(aspect=None): 0.9})
    assert not is_sure({}, {})
    assert not is_sure()


@given(st.lists(st.text("abkmru", min_size=1, max_size=8), max_size=9), st.randoms())
def test_retyping_keeps_every_word_in_its_place(words, rng):
    typed = Spelling({}).respell(words, Roughening(share=1, typo_rate=1), rng)
    assert [word[0] for word in typed] == [word[0] for word in words]


def test_tidying_gives_the_standard_spelling():
    spelling, words = Spelling({"tidak": ["gak"]}), ["gak", "luas"]
    assert spelling.respell(words, Roughening(tidied_share=1), random.Random(0)) == ["tidak", "luas"]
    assert spelling.respell(words, Roughening(), random.Random(0)) == words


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


@pytest.mark.parametrize("rounded", [False, True])
def test_a_merged_adapter_gives_what_it_gave_apart(rounded):
    torch.manual_seed(0)
    linear, x = torch.nn.Linear(64, 32).requires_grad_(False), torch.randn(9, 64)
    adapted = Adapted(Int8Linear(linear, x.abs().amax(0)) if rounded else linear, 4)
    torch.nn.init.normal_(adapted.up)
    apart = adapted(x).detach()
    assert (adapted.merged()(x) - apart).norm() / apart.norm() == pytest.approx(0, abs=0.03)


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
    made = [remarks(swap_spans([first, *others], 0.5, random.Random(seed))[0]) for seed in range(60)]
    assert {found[0] for found in made} == {
        (aspect, opinion, "negative") for aspect in ("ac", "air panas") for opinion in ("rusak", "kurang dingin")
    }
    assert all(found[1:] == remarks(first)[1:] for found in made)
