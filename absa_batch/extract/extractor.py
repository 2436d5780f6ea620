"""The front door: texts in, triplets with offsets out."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Protocol

from tokenizers import Tokenizer
from torch import Tensor

from absa_batch.core.errors import RequestError
from absa_batch.core.records import Example, Span, Triplet, WordTriplet
from absa_batch.core.tasks import TASKS
from absa_batch.core.words import reading, split_windows, text_chunks, word_offsets
from absa_batch.extract.checkpoint import Checkpoint, Shape, reading_checkpoint
from absa_batch.extract.codec import Codec, Mention, Prompt
from absa_batch.extract.decoding import Decoder
from absa_batch.extract.formats import ModelFormat
from absa_batch.extract.locate import locate
from absa_batch.extract.network import Network
from absa_batch.extract.ops import TorchOps, choose_ops


def _shift(span: Span, by: int) -> Span:
    return span[0] + by, span[1] + by


def _project(triplets: list[Triplet], task: str) -> list[Triplet]:
    """Blank the fields outside the task. Triplets that become equal keep their best confidence."""
    blanks = {
        field: None
        for element in set(TASKS["aste"]) - set(TASKS[task])
        for field in Triplet.__slots__
        if field.startswith(element)
    }
    best: dict[Triplet, float] = {}
    for triplet in triplets:
        key = replace(triplet, confidence=0.0, **blanks)
        best[key] = max(best.get(key, 0.0), triplet.confidence)
    return [replace(key, confidence=confidence) for key, confidence in best.items()]


class Answerer(Protocol):
    """A model that is ready to run: the engine, or transformers."""

    codec: Codec

    def triplets(self, prompts: Sequence[Prompt]) -> Sequence[tuple[Sequence[Mention], Sequence[float]]]:
        """What it says to each prompt, and the log probability of each step."""


class Engine:
    """The fast `Answerer`, for T5 and mT5."""

    def __init__(
        self,
        shape: Shape,
        model_format: ModelFormat,
        weights: Mapping[str, Tensor],
        tokenizer: Tokenizer,
        ops: TorchOps,
    ) -> None:
        network = Network(shape, weights, ops)
        if tokenizer.get_vocab_size() > network.vocab_size:
            raise ValueError("its tokenizer has more tokens than its weights")
        self.codec = Codec(model_format, tokenizer, shape.eos_token_id)
        self.decoder = Decoder(network, self.codec)

    def triplets(self, prompts: Sequence[Prompt]) -> list[tuple[list[Mention], list[float]]]:
        return [(self.codec.parse(answer.tokens), answer.log_probs) for answer in self.decoder.generate(prompts)]


def _confident(found: dict[WordTriplet, float], least: float) -> dict[WordTriplet, float]:
    """A text keeps its likeliest triplet: a complaint told as a story is real, though its exact words are unsure."""
    least = min(least, max(found.values(), default=0.0))
    return {triplet: confidence for triplet, confidence in found.items() if confidence >= least}


class Extractor:
    """Finds (aspect, opinion, sentiment) triplets. Get one with `Extractor.load()`."""

    def __init__(self, answerer: Answerer) -> None:
        self.answerer, self.codec = answerer, answerer.codec

    @classmethod
    def load(
        cls,
        model: str | Path | Checkpoint | None = None,
        *,
        device: str | None = None,
        precision: str | None = None,
        model_format: str | None = None,
    ) -> Extractor:
        """Load the bundled model, or a fine-tuned one from a folder or the hub.

        `device` is "cpu" or "cuda", and `precision` is "int8", "bf16" or "fp32". `model_format` is
        "lego" or "gas", for a checkpoint that does not record its own.
        """
        ops = choose_ops(device, precision)
        found = model if isinstance(model, Checkpoint) else Checkpoint.find(model, model_format)
        if not found.format.gives_triplets:
            raise RequestError(f"{found.folder} was trained on {', '.join(found.format.tasks)} and gives no triplets.")
        with reading_checkpoint(found.folder):
            if found.shape:
                return cls(Engine(found.shape, found.format, found.weights(), found.tokenizer(), ops))
            from absa_batch.extract.generator import Generator

            return cls(Generator.load(found, ops))

    def confidences(self, texts: Sequence[Sequence[str]]) -> list[dict[WordTriplet, float]]:
        """The triplets in each list of readings, with their confidence."""
        windows = [
            (row, window, words[window.start : window.end])
            for row, words in enumerate(texts)
            for window in split_windows(words, self.codec.format.max_words)
            if any(word[:1].isalnum() for word in words[window.start : window.end])
        ]
        prompts = [self.codec.prompt(words) for _, _, words in windows]
        found: list[dict[WordTriplet, float]] = [{} for _ in texts]
        answers = self.answerer.triplets(prompts)
        for (row, window, words), prompt, (mentions, log_probs) in zip(windows, prompts, answers, strict=True):
            for (aspect, opinion, sentiment), mention in locate(words, prompt, mentions):
                if window.own_start <= window.start + opinion[0] < window.own_end:
                    aspect, opinion = aspect and _shift(aspect, window.start), _shift(opinion, window.start)
                    confidence = self.codec.format.calibration(math.exp(sum(log_probs[mention.steps])))
                    found[row][WordTriplet(aspect, opinion, sentiment)] = confidence
        return [_confident(triplets, self.codec.format.min_confidence) for triplets in found]

    def label(self, texts: Sequence[list[str]]) -> list[Example]:
        """Triplets by word position, for texts that are already split and read."""
        return [Example(words, list(found)) for words, found in zip(texts, self.confidences(texts), strict=True)]

    def _extract(self, texts: Sequence[str]) -> Iterable[list[Triplet]]:
        offsets = [word_offsets(text) for text in texts]
        words = [[reading(text[a:b]) for a, b in spans] for text, spans in zip(texts, offsets, strict=True)]

        def cut(row: int, span: Span | None) -> tuple[str | None, int | None, int | None]:
            if span is None:
                return None, None, None
            start, end = offsets[row][span[0]][0], offsets[row][span[1] - 1][1]
            return texts[row][start:end], start, end

        for row, found in enumerate(self.confidences(words)):
            yield [
                Triplet(*cut(row, aspect), *cut(row, opinion), sentiment, confidence)
                for (aspect, opinion, sentiment), confidence in found.items()
            ]

    def extract(self, texts: Iterable[str | None], task: str = "aste") -> list[list[Triplet]]:
        """One list of triplets for each text. Fields outside `task` are None."""
        if task not in TASKS:
            raise RequestError(f"Unknown task {task!r}. Use one of {', '.join(TASKS)}.")
        results = [triplets for chunk in text_chunks(texts) for triplets in self._extract(chunk)]
        return results if task == "aste" else [_project(triplets, task) for triplets in results]
