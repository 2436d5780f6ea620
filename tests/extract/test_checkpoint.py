import json
import shutil

import pytest
import torch
from safetensors.torch import load_file, save_file
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer, MT5ForConditionalGeneration

from absa_batch import Extractor
from absa_batch.extract.checkpoint import BUNDLED, Checkpoint
from tests.support import SAMPLE, TEXTS, files_of, random_checkpoint


@pytest.fixture
def copy(tmp_path):
    return shutil.copytree(BUNDLED, tmp_path / "model")


def edit_config(folder, **changes):
    path = folder / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def edit_weights(folder, name, change):
    weights = {key: value.clone() for key, value in load_file(folder / "model.safetensors").items()}
    save_file(weights | {name: change(weights[name])}, folder / "model.safetensors")


def test_plain_transformers_runs_the_bundled_model():
    assert sum(path.stat().st_size for path in BUNDLED.iterdir()) <= 15_000_000
    model, tokenizer = AutoModelForSeq2SeqLM.from_pretrained(BUNDLED), AutoTokenizer.from_pretrained(BUNDLED)
    assert isinstance(model, MT5ForConditionalGeneration)
    answer = model.generate(**tokenizer("Kamar bersih .", return_tensors="pt"), max_new_tokens=9)
    assert tokenizer.decode(answer[0], skip_special_tokens=True) == "bersih<of> kamar<positive>"


def test_a_separate_head_survives_trimming_saving_and_loading(tmp_path):
    folder = random_checkpoint(tmp_path)
    expected = Extractor.load(folder, device="cpu").extract(TEXTS[:5])
    weights = {name: tensor.clone() for name, tensor in load_file(folder / "model.safetensors").items()}
    size = AutoTokenizer.from_pretrained(BUNDLED).vocab_size
    trimmed = {name: weights[name][:size].clone() for name in ("shared.weight", "lm_head.weight")}
    torch.save(weights | trimmed, folder / "pytorch_model.bin")
    (folder / "model.safetensors").unlink()
    shutil.copy(BUNDLED / "tokenizer.json", folder)
    assert Extractor.load(folder, device="cpu").extract(TEXTS[:5]) == expected
    torch.save(weights | trimmed | {"lm_head.weight": trimmed["shared.weight"]}, folder / "pytorch_model.bin")
    assert Extractor.load(folder, device="cpu").extract(TEXTS[:5]) != expected


def test_the_fingerprint_follows_the_weights_and_not_the_folder(copy):
    assert Checkpoint.find(copy).fingerprint() == Checkpoint.find().fingerprint()
    edit_weights(copy, "shared.weight", lambda weight: weight * 1.01)
    assert Checkpoint.find(copy).fingerprint() != Checkpoint.find().fingerprint()


def test_a_checkpoint_that_records_no_format_needs_one_named(cli, tmp_path):
    folder = random_checkpoint(tmp_path, "t5", record=False)
    refused = cli("extract", "bagus", "--model", folder)
    assert (refused.code, "--model-format" in refused.err) == (2, True)
    assert cli("extract", "bagus", "--model", folder, "--model-format", "lego").code == 0


def test_fp16_is_refused_with_the_remedy(cli):
    code, _, err = cli("extract", "bagus", "--precision", "fp16")
    assert code == 2
    assert "overflows" in err
    assert "fp32" in err


BREAKAGES = {
    "no folder": shutil.rmtree,
    "no config": lambda folder: (folder / "config.json").unlink(),
    "no weights": lambda folder: (folder / "model.safetensors").unlink(),
    "no tokenizer": lambda folder: (folder / "tokenizer.json").unlink(),
    "cut weights": lambda folder: (folder / "model.safetensors").write_bytes(b"\x10" * 5000),
    "cut tokenizer": lambda folder: (folder / "tokenizer.json").write_text("{"),
    "another family": lambda folder: edit_config(folder, model_type="bert"),
    "more layers": lambda folder: edit_config(folder, num_layers=9),
    "other heads": lambda folder: edit_config(folder, num_heads=4),
    "newer format": lambda folder: edit_config(folder, absa_batch={"version": 99, "triplet": ""}),
    "cut matrix": lambda folder: edit_weights(
        folder, "encoder.block.1.layer.0.SelfAttention.o.weight", lambda weight: weight[:7].clone()
    ),
    "NaN": lambda folder: edit_weights(folder, "shared.weight", lambda weight: weight * torch.nan),
}


@pytest.mark.parametrize("breakage", BREAKAGES)
def test_a_broken_checkpoint_gives_one_line_and_leaves_the_store(cli, score, store, copy, breakage):
    score(SAMPLE)
    before = files_of(store)
    BREAKAGES[breakage](copy)
    code, _, err = cli("score", SAMPLE, "--store", store, "--model", copy)
    assert (code, len(err.splitlines())) == (2, 1), err
    assert str(copy) in err
    assert files_of(store) == before
