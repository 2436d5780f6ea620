import json
import os
import re
import signal
import subprocess
import sys
from itertools import product
from pathlib import Path

import msgspec
import psutil
import pytest
import torch
import yaml
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from absa_batch import Extractor
from absa_batch.core.metrics import tuples
from absa_batch.core.records import Example, WordTriplet
from absa_batch.core.settings import load_settings
from absa_batch.core.tasks import TASKS
from absa_batch.extract.formats import paper_format
from absa_batch.extract.generator import Generator, load_model
from absa_batch.train.compare import Comparison
from absa_batch.train.finetune import TrainRecipe
from absa_batch.train.generative import asked, windowed
from absa_batch.train.supplementary import read_supplementary
from tests.support import ROOT
from tests.train import toys


def write_recipe(folder, kind="mt5", **settings):
    recipe = toys.labelled_files(folder) | {"model": toys.untrained(folder, kind)}
    recipe["learning_rate"] = {"mt5": 0.004, "mbart": 0.005, "xglm": 0.01}[kind]
    recipe |= {"schedule": {"epochs": 4, "batch_size": 12}} | settings
    (folder / "recipe.yaml").write_text(yaml.safe_dump(recipe))
    return folder / "recipe.yaml"


def losses(out):
    [work] = (out / "work").iterdir()
    return [event.value for event in EventAccumulator(str(work)).Reload().Scalars("train/loss")]


@pytest.mark.parametrize(
    ("kind", "prompt", "answer", "tasks", "epochs"),
    [
        ("mt5", "lego", "lego", ["single", "basic", "advanced"], 3),
        ("mt5", "one_token", "bartabsa", ["aste", "ote"], 8),
        ("mbart", "prefix", "gas", ["aste"], 16),
        ("xglm", "lego", "gas", ["aste"], 12),
    ],
)
def test_each_family_and_format_learns(cli, tmp_path, kind, prompt, answer, tasks, epochs):
    recipe = write_recipe(tmp_path, kind, prompt=prompt, answer=answer, tasks=tasks)
    out = tmp_path / "out"
    code, _, err = cli("train", recipe, "--out", out, "--set", f"schedule.epochs={epochs}")
    assert code == 0, err
    assert losses(out)[-1] < 0.1 < 3 < losses(out)[0]
    report = json.loads(cli("evaluate", tmp_path / "dev.txt", "--model", out, "--free", "--json").out)
    trained = load_settings(recipe, TrainRecipe).task_names
    assert {task for task in TASKS if task in report and report[task]["f1"] > 85} == set(trained), report
    [[found]] = Extractor.load(out).extract(["Kemarin KASUR kotor."])
    assert (found.aspect, found.opinion_start, found.sentiment) == ("KASUR", 14, "negative")
    if kind == "mt5":
        model = load_model(out)
        assert not torch.equal(model.lm_head.weight, model.shared.weight)


def test_a_model_of_one_task_is_evaluated_on_it_and_refused_for_scoring(cli, tmp_path):
    recipe = write_recipe(tmp_path, prompt="none", answer="gas", tasks=["ate"], repair=True)
    assert cli("train", recipe, "--out", tmp_path / "out").code == 0
    report = json.loads(cli("evaluate", tmp_path / "dev.txt", "--model", tmp_path / "out", "--json").out)
    assert (list(report), report["ate"]["f1"] > 85) == (["ate"], True)
    assert "gives no triplets" in cli("extract", "kamar bagus", "--model", tmp_path / "out").err
    assert "another recipe" in cli("train", recipe, "--out", tmp_path / "out", "--set", "seed=2").err


def test_the_bundled_model_learns_new_conventions_and_keeps_its_format(cli, tmp_path):
    (tmp_path / "mine.txt").write_text("kamar wangi####[([0], [1], 'NEG')]\nlobi wangi####[([0], [1], 'NEG')]\n" * 8)
    labels = [f"--set={name}={tmp_path / 'mine.txt'}" for name in ("train", "dev")]
    assert cli("train", ROOT / "configs" / "adapt.yaml", *labels, "--out", tmp_path / "out").code == 0
    adapted = Extractor.load(tmp_path / "out")
    assert [t.sentiment for t in adapted.extract(["kamar wangi"])[0]] == ["negative"]
    assert adapted.codec.format.languages == ("id", "en")


class Parrot(Generator):
    """Says a given answer, so that only reading it back is tested."""

    def _generate(self, prompts):
        return [(self.answer, [0.0] * len(self.answer))]


@pytest.mark.parametrize(("answer", "task"), list(product(["lego", "gas", "bartabsa"], TASKS)))
def test_every_answer_reads_back_as_the_tuples_that_it_was_made_from(answer, task):
    words = "kamar bagus , bersih . kamar kotor . buruk".split()
    spans = [((0, 1), (1, 2), "positive"), ((0, 1), (1, 4), "positive"), ((5, 6), (6, 7), "negative")]
    triplets = [WordTriplet(*triplet) for triplet in [*spans, (None, (8, 9), "neutral")]]
    model = type("Model", (), {"config": type("Config", (), {"eos_token_id": 1})})
    parrot = Parrot(model, paper_format("lego", answer, TASKS), toys.tokenizer().backend_tokenizer, task)
    for labels in (triplets, []):
        parrot.answer = parrot.codec.answer([parrot.codec.word(word)[0] for word in words], labels)
        assert asked(parrot, [words], task) == [tuples(Example(words, labels), task)]


@pytest.mark.parametrize(("repair", "aspect"), [(False, "kasur"), (True, "kamar")])
def test_a_span_that_is_not_in_the_text_counts_as_wrong_unless_repaired(repair, aspect):
    model = type("Model", (), {"config": type("Config", (), {"eos_token_id": 1})})
    model_format = msgspec.structs.replace(paper_format("none", "gas"), repair=repair)
    parrot = Parrot(model, model_format, toys.tokenizer().backend_tokenizer)
    parrot.answer = parrot.codec.literal("( kasur , bagus , positive )") + parrot.codec.eos
    assert list(asked(parrot, ["itu kamar bagus".split()], "aste")[0]) == [(aspect, "bagus", "positive")]


def test_long_examples_are_cut_as_the_engine_cuts_them():
    triplets = [WordTriplet((0, 1), (1, 2), "positive"), WordTriplet((0, 1), (4, 5), "negative")]
    assert list(windowed([Example("kamar bagus . tapi kotor".split(), triplets)], 4)) == [
        Example(["kamar", "bagus", "."], triplets[:1]),
        Example(["tapi", "kotor"], [WordTriplet(None, (1, 2), "negative")]),
    ]


def test_the_comparison_keeps_each_stages_winner_and_trains_a_recipe_once(cli, tmp_path):
    (tmp_path / "emot.csv").write_text('label,tweet\nhappy,"kamar, bagus"\nsad,kotor\n')
    base = yaml.safe_load(write_recipe(tmp_path, answer="gas", free_decoding=True).read_text())
    stages = {
        "tasks": {"basic": {"tasks": ["basic"], "schedule.epochs": 1}, "advanced": {}},
        "supplementary": {"none": {}, "emotion": {"supplementary": {"emotion": str(tmp_path / "emot.csv")}}},
    }
    (tmp_path / "stages.yaml").write_text(yaml.safe_dump({"base": base, "stages": stages}, sort_keys=False))
    code, out, err = cli("compare", tmp_path / "stages.yaml", "--out", tmp_path / "runs")
    assert code == 0, err
    assert re.search(r"tasks +advanced \*", out)
    assert re.findall(r"on (\d+) examples", err) == ["600", "300", "302"]
    assert float(out.splitlines()[-1].split()[2]) > 85
    assert len(list((tmp_path / "runs").iterdir())) == 3


def test_supplementary_files(tmp_path):
    (tmp_path / "pos").write_text('"\tSYM\nkamar\tNNO\n\nbagus\tADJ\n')
    (tmp_path / "smsa").write_text('"tidak enak\tnegative\n')
    assert read_supplementary("pos", tmp_path / "pos") == [
        (['"', "kamar"], '" SYM ; kamar NNO'),
        (["bagus"], "bagus ADJ"),
    ]
    assert read_supplementary("sentiment", tmp_path / "smsa") == [(['"', "tidak", "enak"], "negative")]


def test_the_papers_recipes_load():
    recipes = {path.stem: path for path in (ROOT / "configs" / "paper").iterdir()}
    del recipes["bert-cnn-gru"]
    assert len(load_settings(recipes.pop("stages"), Comparison).stages["tasks"]) == 6
    assert len([load_settings(path, TrainRecipe) for path in recipes.values()]) == 4


@pytest.mark.parametrize(
    ("change", "message"),
    [("tasks=[all]", "tasks are any of"), ("schedule.epoch=1", "epoch"), ("model=/no/such", "not a folder")],
)
def test_a_wrong_recipe_is_refused(cli, tmp_path, change, message):
    code, _, err = cli("train", write_recipe(tmp_path), "--out", tmp_path / "out", "--set", change)
    assert (code, message in err) == (2, True)


def test_two_workers_survive_a_kill_stay_on_loopback_and_end_as_one_worker_does(cli, tmp_path):
    recipe = write_recipe(tmp_path, schedule={"epochs": 8, "batch_size": 5, "accumulation": 2, "precision": "fp32"})
    command = [Path(sys.executable).with_name("absa-batch"), "train", recipe, "--out", tmp_path / "two", "--workers=2"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as run:
        log = ""
        while "epoch 1 of 8" not in log:
            log += (line := run.stderr.readline())
            assert line, log
        family = psutil.Process(run.pid).children(recursive=True)
        listeners = {c.laddr.ip for p in family for c in p.net_connections() if c.status == "LISTEN"}
        workers = [process for process in family if "RayTrainWorker" in " ".join(process.cmdline())]
        os.kill(workers[-1].pid, signal.SIGKILL)
        log += run.communicate()[1]
    assert (run.returncode, len(workers)) == (0, 2), log
    assert listeners <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}
    assert (log.count("Training "), log.count("epoch 1 of 8"), log.count("epoch 8 of 8")) == (2, 1, 1), log
    assert all(re.match("Training |epoch ", line) for line in log.splitlines()), log

    assert cli("train", recipe, "--out", tmp_path / "one").code == 0
    two, one = losses(tmp_path / "two"), losses(tmp_path / "one")
    assert len(two) == len(one)
    assert two[:45] == pytest.approx(one[:45], abs=0.01)
    assert two[-1] < 0.1
