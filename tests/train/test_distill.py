import json
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import torch
import transformers
import yaml

from absa_batch import GateError
from absa_batch.core.records import Example, WordTriplet
from absa_batch.extract.checkpoint import BUNDLED
from absa_batch.train.labelled import write_labelled
from absa_batch.train.loop import Schedule, fit
from absa_batch.train.recombine import Recombination, recombine
from absa_batch.train.spelling import Spelling
from absa_batch.train.unlabelled import Source, draw_windows

ASPECTS = "kamar kasur wifi staf sarapan lokasi handuk parkir".split()
OPINIONS = dict.fromkeys(["bagus", "nyaman", "bersih"], "positive") | dict.fromkeys(
    ["buruk", "kotor", "rusak"], "negative"
)


def invent(rng, count):
    examples = []
    for _ in range(count):
        words, triplets = [], []
        for aspect in rng.sample(ASPECTS, rng.randint(1, 2)):
            words += rng.sample(["menurut", "saya", "kemarin", "itu"], rng.randint(0, 2))
            opinion, at = rng.choice(list(OPINIONS)), len(words)
            words += [aspect, opinion, "."]
            triplets.append(WordTriplet((at, at + 1), (at + 1, at + 2), OPINIONS[opinion]))
        examples.append(Example(words, triplets))
    return examples


def test_a_toy_distillation_learns_and_its_checkpoint_runs(cli, tmp_path):
    rng, tokenizer = random.Random(0), transformers.AutoTokenizer.from_pretrained(BUNDLED)
    sizes = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 64}
    torch.manual_seed(0)
    transformers.BertModel(transformers.BertConfig(vocab_size=len(tokenizer), **sizes)).save_pretrained(
        tmp_path / "bert"
    )
    tokenizer.save_pretrained(tmp_path / "bert")
    write_labelled(tmp_path / "train.txt", invent(rng, 300))
    write_labelled(tmp_path / "dev.txt", invent(rng, 40))
    pq.write_table(pa.table({"text": [" ".join(e.words) for e in invent(rng, 900)]}), tmp_path / "raw.parquet")
    recipe = {
        "train": str(tmp_path / "train.txt"),
        "dev": str(tmp_path / "dev.txt"),
        "unlabelled": [{"path": str(tmp_path / "raw.parquet"), "windows": 600}],
        "teacher": {"encoder": str(tmp_path / "bert"), "layers": 1, "learning_rate": 5e-3, "head_learning_rate": 5e-3}
        | {"schedule": {"epochs": 5, "batch_tokens": 150}},
        "student": {"languages": ["id"], "vocab_size": 80, "width": 48, "heads": 3, "feed_forward_width": 64}
        | {"encoder_layers": 1, "decoder_layers": 2, "matrix_learning_rate": 5e-3, "learning_rate": 1e-2}
        | {"tagging_weight": 1, "resegment_rate": 0.02, "schedule": {"epochs": 7, "batch_tokens": 400}},
    }
    (tmp_path / "recipe.yaml").write_text(yaml.safe_dump(recipe))
    command = ("distill", tmp_path / "recipe.yaml", "--out", tmp_path / "out")
    first = cli(*command)
    assert first.code == 0, first.err
    assert (
        json.loads(cli("evaluate", tmp_path / "dev.txt", "--model", tmp_path / "out", "--json").out)["aste"]["f1"] > 80
    )
    again = cli(*command)
    assert (again.out, "epoch" in again.err) == (first.out, False)
    (tmp_path / "recipe.yaml").write_text(yaml.safe_dump(recipe | {"seed": 5}))
    assert "another recipe" in cli(*command).err


def test_raw_copies_of_dev_reviews_never_reach_the_student(tmp_path):
    texts = ["Kamar GAK bersih!!", "Wah, ac di kamar kami gak dingin sama sekali", "Sarapan enak"]
    pq.write_table(pa.table({"text": texts}), tmp_path / "raw.parquet")
    dev = [Example(text.split(), []) for text in ("kamar tidak bersih .", "ac di kamar kami tidak dingin .")]
    source = Source(path=str(tmp_path / "raw.parquet"), windows=9)
    assert draw_windows([source], dev, Spelling({"tidak": ["gak"]}), 40, 0) == [["Sarapan", "enak"]]


def test_recombined_examples_flip_only_what_the_labels_show_to_flip():
    def labelled(text, sentiment):
        return Example(text.split(), [WordTriplet((0, 1), (1, len(text.split())), sentiment)])

    examples = [labelled("ac berisik", "negative"), labelled("air panas", "negative")] * 10
    examples += [labelled("kamar tidak berisik", "positive"), labelled("kopi tidak panas", "negative")]
    made = recombine(examples, Recombination(examples=50, negation="tidak", negated_share=1), 10, random.Random(0))
    phrases = {(*words[a[0] : o[1]], sentiment) for words, triplets in made for a, o, sentiment in triplets}
    assert phrases == {("ac", "tidak", "berisik", "positive")}
    assert 7 <= max(len(example.words) for example in made) <= 10


def fit_line(state_file, fail_at=None):
    torch.manual_seed(0)
    model, steps = torch.nn.Linear(1, 1), iter(range(100))

    def loss(x):
        error = (model(torch.tensor([x])) - 3 * x).square().sum()
        return error * torch.nan if next(steps) == fail_at else error

    fit(
        model,
        [torch.optim.AdamW(model.parameters(), 0.3)],
        batches=lambda _, rng: [rng.random() for _ in range(10)],
        loss=loss,
        evaluate=lambda: -abs(model.weight.item() - 3),
        schedule=Schedule(epochs=4, batch_tokens=1),
        seed=0,
        state_file=state_file,
    )
    return model.weight.item()


def test_a_nan_loss_stops_the_run_and_a_resumed_one_equals_an_unbroken_one(tmp_path):
    with pytest.raises(GateError, match="learning rate"):
        fit_line(tmp_path / "broken.pt", fail_at=25)
    assert torch.load(tmp_path / "broken.pt")["model"]["weight"].isfinite().all()
    assert fit_line(tmp_path / "broken.pt") == fit_line(tmp_path / "whole.pt") == pytest.approx(3, abs=0.6)
