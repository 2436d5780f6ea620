"""The engine against CTranslate2 and transformers: the same checkpoint, windows and threads.

Each is timed from token ids to token ids, greedily, at the best of the settings tried. Rounds are
interleaved and the median is reported. The peers are not held to the answer grammar.
"""

import argparse
import json
import random
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import ctranslate2
import pyarrow.parquet as pq
import torch
import transformers

from absa_batch import Extractor
from absa_batch.core.metrics import score
from absa_batch.core.records import Example
from absa_batch.core.words import read_words, split_windows
from absa_batch.extract.checkpoint import Checkpoint
from absa_batch.extract.codec import Prompt, from_ids, to_ids
from absa_batch.extract.locate import locate
from absa_batch.train.labelled import read_labelled

Ids = list[list[int]]
Engine = Callable[[Sequence[Prompt]], Callable[[], Ids]]
"""Takes prompts, converts them outside the timing, and returns the call to time."""

MAX_ANSWER_TOKENS = 128


def ours(extractor: Extractor, prompts: Sequence[Prompt]) -> Callable[[], Ids]:
    return lambda: [to_ids(answer.tokens).tolist() for answer in extractor.answerer.decoder.generate(prompts)]


def with_ctranslate2(translator, names: list[str], batch: int, prompts: Sequence[Prompt]) -> Callable[[], Ids]:
    sources = [[names[i] for i in to_ids(prompt.tokens)] for prompt in prompts]
    number = {name: i for i, name in enumerate(names)}
    options = {"beam_size": 1, "min_decoding_length": 0, "max_decoding_length": MAX_ANSWER_TOKENS}

    def run() -> Ids:  # It sorts by length itself.
        results = translator.translate_batch(sources, max_batch_size=batch, return_end_token=True, **options)
        return [[number[name] for name in result.hypotheses[0]] for result in results]

    return run


def with_transformers(model, batch: int, prompts: Sequence[Prompt]) -> Callable[[], Ids]:
    rows = [torch.from_numpy(to_ids(prompt.tokens)) for prompt in prompts]

    def run() -> Ids:
        order, answers = sorted(range(len(rows)), key=lambda i: len(rows[i])), {}
        for start in range(0, len(order), batch):
            ids = torch.nn.utils.rnn.pad_sequence([rows[i] for i in order[start : start + batch]], batch_first=True)
            out = model.generate(ids, attention_mask=ids != 0, max_new_tokens=MAX_ANSWER_TOKENS)
            answers.update(zip(order[start:], ([t for t in row if t] for row in out.tolist()), strict=False))
        return [answers[i] for i in range(len(rows))]

    return run


def candidates(checkpoint: Checkpoint, extractor: Extractor, threads: int) -> dict[str, dict[str, Engine]]:
    """Each engine's settings to choose from."""
    model = transformers.AutoModelForSeq2SeqLM.from_pretrained(checkpoint.folder).eval()
    tokenizer = checkpoint.tokenizer()
    names = [tokenizer.id_to_token(i) for i in range(tokenizer.get_vocab_size())]

    class Converter(ctranslate2.converters.TransformersConverter):
        def load_model(self, *_, **__):
            # With this flag, which transformers always sets for mT5, CTranslate2 rescales the logits.
            model.config.tie_word_embeddings = checkpoint.shape.output_scale != 1
            return model

    with tempfile.TemporaryDirectory() as folder:
        Converter(str(checkpoint.folder)).convert(folder, force=True)
        translators = {
            kind: ctranslate2.Translator(folder, compute_type=kind, intra_threads=threads)
            for kind in ("int8", "float32")
        }
    return {
        "absa_batch": {"default": partial(ours, extractor)},
        "ctranslate2": {
            f"{kind}, batch {batch}": partial(with_ctranslate2, translators[kind], names, batch)
            for kind, batches in (("int8", (8, 16, 32, 64, 128)), ("float32", (32,)))
            for batch in batches
        },
        "transformers": {f"fp32, batch {batch}": partial(with_transformers, model, batch) for batch in (32, 64)},
    }


def seconds(call: Callable[[], object]) -> float:
    started = time.perf_counter()
    call()
    return time.perf_counter() - started


def f1(engine: Engine, extractor: Extractor, gold: Sequence[Example]) -> float:
    """On the labelled lines that fit one window."""
    codec = extractor.codec
    gold = [example for example in gold if len(example.words) <= codec.format.max_words]
    prompts = [codec.prompt(example.words) for example in gold]
    predicted = [
        Example(words, [triplet for triplet, _ in locate(words, prompt, codec.parse(from_ids(answer)))])
        for (words, _), prompt, answer in zip(gold, prompts, engine(prompts)(), strict=True)
    ]
    return score(gold, predicted).f1


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("input", help="Parquet with a text column")
    parser.add_argument("--reviews", type=int, default=1000, help="how many to draw")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--model", help="default: the bundled one")
    parser.add_argument("--labelled", type=Path, help="also measure each engine's F1 on this file")
    parser.add_argument("--json", action="store_true", help="end with reviews a second, as JSON")
    args = parser.parse_args()
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    torch.set_num_threads(args.threads)

    texts = [text for text in pq.read_table(args.input, columns=["text"])["text"].to_pylist() if text]
    texts = random.Random(0).sample(texts, min(args.reviews, len(texts)))
    checkpoint = Checkpoint.find(args.model)
    extractor = Extractor.load(checkpoint, device="cpu")
    prompts = [
        extractor.codec.prompt(words[window.start : window.end])
        for words in map(read_words, texts)
        for window in split_windows(words, checkpoint.format.max_words)
    ]
    print(f"{len(texts)} reviews, {len(prompts)} windows, {torch.backends.cpu.get_cpu_capability()}", file=sys.stderr)

    best = {}
    for name, settings in candidates(checkpoint, extractor, args.threads).items():
        for engine in settings.values():
            engine(prompts[:64])()
        times = {setting: seconds(engine(prompts)) for setting, engine in settings.items()}
        setting = min(times, key=times.get)
        best[name] = setting, settings[setting]
    calls = {name: engine(prompts) for name, (_, engine) in best.items()}
    calls["text to triplets"] = partial(extractor.extract, texts)
    rounds = [{name: seconds(call) for name, call in calls.items()} for _ in range(args.rounds)]
    rates = {name: len(texts) / statistics.median(times[name] for times in rounds) for name in calls}

    for name, (setting, engine) in best.items():
        accuracy = f", F1 {f1(engine, extractor, read_labelled(args.labelled)):.2f}" if args.labelled else ""
        print(f"{name:13} {rates[name]:7.1f} reviews/s ({setting}){accuracy}")
    print(f"absa_batch from text to triplets: {rates['text to triplets']:.1f} reviews/s")
    print(f"absa_batch is {rates['absa_batch'] / rates['ctranslate2']:.2f} times CTranslate2")
    if args.json:
        print(json.dumps({name: round(rates[name], 1) for name in best}))


if __name__ == "__main__":
    main()
