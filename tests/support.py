"""Invented data and miniature models, shared by the tests."""

import csv
import os
import random
import subprocess
import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

ROOT = Path(__file__).parent.parent
INPUTS = ROOT / "tests" / "inputs"
SAMPLE = ROOT / "examples" / "invented-reviews.csv"

with SAMPLE.open(encoding="utf-8") as _file:
    TEXTS = [row["text"] for row in csv.DictReader(_file)]


def write_reviews(path, count, texts=None):
    """A Parquet dump of distinct reviews. `texts` replaces some, by row number."""
    rng = random.Random(0)
    rows = [
        {"review_id": f"r{i}", "hotel_id": f"h{i % 7}", "text": (texts or {}).get(i, " ".join(rng.sample(TEXTS, 2)))}
        for i in range(count)
    ]
    pq.write_table(pa.Table.from_pylist(rows), path)
    return path


def spawn(*args, env=None):
    command = [sys.executable, "-m", "absa_batch", *map(str, args)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(command, text=True, env=os.environ | (env or {}), **pipes)


def files_of(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def sabotage(folder, statement):
    """An environment in which every Python process runs `statement` on meeting the word RACUN."""
    folder.mkdir()
    (folder / "sitecustomize.py").write_text(
        "import os, signal, time\n"
        "from absa_batch.core import words\n"
        "offsets = words.word_offsets\n"
        "def word_offsets(text):\n"
        "    if 'RACUN' in text:\n"
        f"        {statement}\n"
        "    return offsets(text)\n"
        "words.word_offsets = word_offsets\n"
    )
    return {"PYTHONPATH": str(folder)}


def random_checkpoint(folder, kind="mt5", model_format="compact", record=True, **config):
    """An untrained model with the bundled vocabulary, plus sentinels as T5 or mT5 holds them."""
    import json

    import msgspec
    import torch
    import transformers

    from absa_batch.extract.checkpoint import BUNDLED
    from absa_batch.extract.formats import CONFIG_KEY, FORMATS

    tokenizer = json.loads((BUNDLED / "tokenizer.json").read_bytes())
    prefix = "▁" if kind == "mt5" else ""
    tokenizer["model"]["vocab"] += [[f"{prefix}<extra_id_{n}>", 0.0] for n in range(100)]
    sizes = {"d_model": 32, "d_kv": 8, "num_heads": 3, "d_ff": 48, "num_layers": 2, "num_decoder_layers": 2}
    config = transformers.AutoConfig.for_model(
        kind, vocab_size=len(tokenizer["model"]["vocab"]), decoder_start_token_id=0, **sizes, **config
    )
    if record:
        setattr(config, CONFIG_KEY, msgspec.to_builtins(FORMATS[model_format]))
    torch.manual_seed(0)
    model = transformers.AutoModelForSeq2SeqLM.from_config(config)
    with torch.no_grad():
        for name, parameter in model.named_parameters():
            if "layer_norm" in name or "relative_attention_bias" in name:
                parameter.add_(0.3 * torch.randn_like(parameter))
    if kind == "mt5":  # as in the published mT5
        model.lm_head.weight = torch.nn.Parameter(0.2 * torch.randn_like(model.lm_head.weight))
    model.save_pretrained(folder)
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer), encoding="utf-8")
    return folder
