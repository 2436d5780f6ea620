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

import pyarrow.parquet as pq
import torch
import transformers

from absa_batch import Extractor
from absa_batch.core.metrics import score
from absa_batch.core.records import Example
from absa_batch.core.words import read_words, split_windows
from absa_batch.extract.checkpoint import Checkpoint
from absa_batch.extract.codec import Prompt, from_ids, to_ids
from absa_batch.extract.grammar import NOWHERE
from absa_batch.extract.locate import locate
from absa_batch.train.labelled import read_labelled

try:
    import ctranslate2
except ImportError:
    sys.exit("Benchmarks need ctranslate2. Run: pip install 'absa-batch[bench]'")

Ids = list[list[int]]
Engine = Callable[[Sequence[Prompt]], Callable[[], Ids]]
"""Takes prompts, converts them outside the timing, and returns the call to time."""

MAX_ANSWER_TOKENS = 128


def ours(extractor: Extractor, prompts: Sequence[Prompt]) -> Callable[[], Ids]:
    return lambda: [to_ids(answer.tokens).tolist() for answer in extractor.answerer.decoder.generate(prompts)]


def hold_to_length(extractor: Extractor, num_tokens: int) -> None:
    """Forbid the end token, and stop every answer at this length."""
    decoder = extractor.answerer.decoder
    decoder.grammar.edges_NK[:, decoder.grammar.markers_K == ord(extractor.codec.eos)] = NOWHERE
    decoder.limits = partial(torch.full_like, fill_value=num_tokens)


def with_ctranslate2(
    translator, names: list[str], length: int | None, batch: int, prompts: Sequence[Prompt]
) -> Callable[[], Ids]:
    sources = [[names[i] for i in to_ids(prompt.tokens)] for prompt in prompts]
    number = {name: i for i, name in enumerate(names)}
    options = {"beam_size": 1, "min_decoding_length": length or 0, "max_decoding_length": length or MAX_ANSWER_TOKENS}

    def run() -> Ids:  # It sorts by length itself.
        results = translator.translate_batch(sources, max_batch_size=batch, return_end_token=True, **options)
        return [[number[name] for name in result.hypotheses[0]] for result in results]

    return run


def with_transformers(model, length: int | None, batch: int, prompts: Sequence[Prompt]) -> Callable[[], Ids]:
    options = {"min_new_tokens": length, "max_new_tokens": length or MAX_ANSWER_TOKENS}
    rows = [torch.from_numpy(to_ids(prompt.tokens)) for prompt in prompts]

    def run() -> Ids:
        order, answers = sorted(range(len(rows)), key=lambda i: len(rows[i])), {}
        for start in range(0, len(order), batch):
            ids = torch.nn.utils.rnn.pad_sequence([rows[i] for i in order[start : start + batch]], batch_first=True)
            out = model.generate(ids.to(model.device), attention_mask=(ids != 0).to(model.device), **options)
            answers.update(zip(order[start:], ([t for t in row if t] for row in out.tolist()), strict=False))
        return [answers[i] for i in range(len(rows))]

    return run


def ctranslate2_settings(checkpoint: Checkpoint, model, args: argparse.Namespace) -> dict[str, Engine]:
    tokenizer = checkpoint.tokenizer()
    names = [tokenizer.id_to_token(i) or f"<unused {i}>" for i in range(model.config.vocab_size)]

    class Converter(ctranslate2.converters.TransformersConverter):
        def load_model(self, *_, **__):
            # With this flag, which transformers always sets for mT5, CTranslate2 rescales the logits.
            model.config.tie_word_embeddings = checkpoint.shape.output_scale != 1
            return model

        def _load(self):
            spec = super()._load()
            spec._vocabularies = {"source": [names], "target": [names]}
            return spec

    settings = {}
    with tempfile.TemporaryDirectory() as folder:
        Converter(str(checkpoint.folder)).convert(folder, force=True)
        for kind in args.precisions:
            translator = ctranslate2.Translator(folder, args.device, compute_type=kind, intra_threads=args.threads)
            for batch in args.batches:
                engine = partial(with_ctranslate2, translator, names, args.answer_tokens, batch)
                settings[f"{kind}, batch {batch}"] = engine
    return settings


def candidates(checkpoint: Checkpoint, extractor: Extractor, args: argparse.Namespace) -> dict[str, dict[str, Engine]]:
    """Each engine's settings to choose from."""
    model = transformers.AutoModelForSeq2SeqLM.from_pretrained(checkpoint.folder).eval()
    found = {"absa_batch": {"default": partial(ours, extractor)}}
    found["ctranslate2"] = ctranslate2_settings(checkpoint, model, args)
    if not args.no_generate:
        model.to(args.device, torch.float32 if args.device == "cpu" else torch.bfloat16)
        engine = partial(with_transformers, model, args.answer_tokens)
        found["transformers"] = {f"{model.dtype}, batch {size}": partial(engine, size) for size in args.batches}
    return found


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


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("input", help="Parquet with a text column, or a labelled .txt file")
    add("--reviews", type=int, default=1000, help="how many to draw")
    add("--words", type=int, nargs=2, default=[1, sys.maxsize], metavar=("MIN", "MAX"), help="only reviews this long")
    add("--rounds", type=int, default=3)
    add("--threads", type=int, default=1)
    add("--device", default="cpu", choices=["cpu", "cuda"])
    add("--model", help="default: the bundled one")
    add("--batches", type=int, nargs="+", default=[16, 32, 64, 128], help="the sizes that each peer may choose from")
    add("--precisions", nargs="+", default=["int8", "float32"], help="those that CTranslate2 may choose from")
    add("--no-generate", action="store_true", help="leave transformers out")
    add("--answer-tokens", type=int, metavar="N", help="hold every answer to this length, for random weights")
    add("--labelled", type=Path, help="also measure each engine's F1 on this file")
    add("--json", action="store_true", help="end with reviews a second, as JSON")
    return parser.parse_args()


def read_texts(args: argparse.Namespace) -> list[str]:
    if args.input.endswith(".txt"):
        texts = [" ".join(example.words) for example in read_labelled(Path(args.input))]
    else:
        texts = pq.read_table(args.input, columns=["text"])["text"].to_pylist()
    texts = [text for text in texts if text and args.words[0] <= len(text.split()) <= args.words[1]]
    return random.Random(0).sample(texts, min(args.reviews, len(texts)))


def main() -> None:
    args = arguments()
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    torch.set_num_threads(args.threads)

    texts, checkpoint = read_texts(args), Checkpoint.find(args.model)
    extractor = Extractor.load(checkpoint, device=args.device)
    if args.answer_tokens:
        hold_to_length(extractor, args.answer_tokens)
    prompts = [
        extractor.codec.prompt(words[window.start : window.end])
        for words in map(read_words, texts)
        for window in split_windows(words, checkpoint.format.max_words)
    ]
    size = f"{len(prompts)} windows of {statistics.fmean(len(prompt.tokens) for prompt in prompts):.0f} tokens"
    print(f"{len(texts)} reviews in {size}, {torch.backends.cpu.get_cpu_capability()}", file=sys.stderr)

    best = {}
    for name, settings in candidates(checkpoint, extractor, args).items():
        for engine in settings.values():
            said = engine(prompts[:4])()
            assert not args.answer_tokens or max(map(len, said)) == args.answer_tokens, (name, said)
        times = {setting: seconds(engine(prompts)) for setting, engine in settings.items()}
        print(name, ", ".join(f"{setting}: {taken:.1f} s" for setting, taken in times.items()), file=sys.stderr)
        setting = min(times, key=times.get)
        best[name] = setting, settings[setting]
    calls = {name: engine(prompts) for name, (_, engine) in best.items()}
    calls["text to triplets"] = partial(extractor.extract, texts)
    rounds = [{name: seconds(call) for name, call in calls.items()} for _ in range(args.rounds)]
    rates = {name: len(texts) / statistics.median(times[name] for times in rounds) for name in calls}

    gold = read_labelled(args.labelled) if args.labelled else None
    for name, (setting, engine) in best.items():
        accuracy = f", F1 {f1(engine, extractor, gold):.2f}" if gold else ""
        ratio = f", and absa_batch is {rates['absa_batch'] / rates[name]:.2f} times that" * (name != "absa_batch")
        print(f"{name:13} {rates[name]:7.1f} reviews/s ({setting}){accuracy}{ratio}")
    print(f"absa_batch from text to triplets: {rates['text to triplets']:.1f} reviews/s")
    if gold:
        exact = Extractor.load(checkpoint, device=args.device, precision="fp32")
        print(f"absa_batch in fp32: F1 {f1(partial(ours, exact), exact, gold):.2f}")
    if args.json:
        print(json.dumps({name: round(rates[name], 1) for name in best}))


if __name__ == "__main__":
    main()
