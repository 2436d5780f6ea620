import random
import sys

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from absa_batch import GateError
from absa_batch.train.loop import Schedule, fit


def fit_line(work, fail_at=None, scores=None, **schedule):
    torch.manual_seed(0)
    model, steps, seen = torch.nn.Linear(1, 1), iter(range(1000)), []

    def loss(xs):
        x = torch.tensor(xs)[:, None]
        error = (model(x) - 3 * x).square().mean()
        return error * torch.nan if next(steps) == fail_at else error

    def batches(_, rng):
        xs, size = [rng.random() for _ in range(20)], schedule.get("batch_size", 2)
        return [xs[i : i + size] for i in range(0, 20, size)]

    def evaluate():
        seen.append(model.weight.item())
        return scores[len(seen) - 1] if scores else -abs(model.weight.item() - 3)

    optimizers = [torch.optim.AdamW(model.parameters(), 0.3)]
    plan = Schedule(**{"epochs": 4, "precision": "fp32"} | schedule)
    fit(model, optimizers, batches=batches, loss=loss, evaluate=evaluate, schedule=plan, seed=0, work=work)
    return model.weight.item(), seen


def test_a_nan_loss_stops_the_run_and_a_resumed_one_equals_an_unbroken_one(tmp_path):
    with pytest.raises(GateError, match="learning rate"):
        fit_line(tmp_path / "broken", fail_at=25)
    assert fit_line(tmp_path / "broken")[0] == fit_line(tmp_path / "whole")[0] == pytest.approx(3, abs=0.6)


def test_accumulated_batches_train_as_one_large_batch(tmp_path):
    large = fit_line(tmp_path / "large", batch_size=4)[0]
    assert fit_line(tmp_path / "small", batch_size=2, accumulation=2)[0] == pytest.approx(large, abs=1e-4)
    assert fit_line(tmp_path / "bf16", batch_size=4, precision="bf16")[0] == pytest.approx(large, abs=0.1)


def test_patience_stops_the_run_and_the_best_epoch_is_kept(tmp_path):
    weight, seen = fit_line(tmp_path, scores=[1, 5, 2, 3, 9], epochs=5, patience=2)
    assert (len(seen), weight) == (4, seen[1])


@given(st.lists(st.integers(1, 30), max_size=60))
def test_batches_hold_every_item_once_within_both_limits(sizes):
    batches = Schedule(epochs=1, batch_size=5, batch_tokens=40).batches(sizes, int, random.Random(0))
    assert sorted(size for batch in batches for size in batch) == sorted(sizes)
    assert all(len(batch) <= 5 and len(batch) * max(batch) <= 40 for batch in batches)


@pytest.mark.parametrize("command", ["train", "distill", "train-classifier"])
def test_a_missing_extra_names_its_install_command(cli, monkeypatch, tmp_path, command):
    monkeypatch.setitem(sys.modules, "sklearn", None)
    code, _, err = cli(command, "anything", "--out", tmp_path)
    assert (code, "pip install 'absa-batch[train]'" in err) == (2, True)


@pytest.mark.parametrize(
    ("command", "needs_it"),
    [
        (["train-classifier", "--set=balance=embedding"], True),
        (["compare-classifiers"], True),
        (["train-classifier"], False),
        (["compare-classifiers", "--method=swap"], False),
    ],
)
def test_only_the_embedding_method_asks_for_gensim_and_it_asks_first(cli, monkeypatch, tmp_path, command, needs_it):
    monkeypatch.setitem(sys.modules, "gensim", None)
    code, _, err = cli(*command, tmp_path / "absent.csv", "--out", tmp_path)
    assert (code, "scripts/install-gensim" in err, "absent.csv" in err) == (2, needs_it, not needs_it)
