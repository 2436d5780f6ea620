"""The engine's front door: texts in, triplets with offsets out."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

from tokenizers import Tokenizer
from torch import Tensor

from absa_batch.core.errors import RequestError
from absa_batch.core.records import Example, Span, Triplet, WordTriplet
from absa_batch.core.tasks import TASKS
from absa_batch.core.words import reading, split_windows, word_offsets
from absa_batch.extract.checkpoint import Checkpoint, Shape, reading_checkpoint
from absa_batch.extract.codec import Codec
from absa_batch.extract.decoding import Decoder
from absa_batch.extract.formats import ModelFormat
from absa_batch.extract.grammar import Grammar
from absa_batch.extract.locate import locate
from absa_batch.extract.network import Network
from absa_batch.extract.ops import TorchOps, choose_ops

_TEXTS_AT_ONCE = 8192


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


class Extractor:
    """Finds (aspect, opinion, sentiment) triplets. Get one with `Extractor.load()`."""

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
        shortest = self.codec.answer(["?"], [WordTriplet((0, 1), (0, 1), s) for s in self.codec.sentiments])
        steps_per_token = len(shortest) // len(self.codec.sentiments) + 1
        self.decoder = Decoder(network, Grammar(self.codec, ops.device), steps_per_token)

    @classmethod
    def load(
        cls,
        model: str | Path | Checkpoint | None = None,
        *,
        device: str | None = None,
        precision: str | None = None,
        model_format: str | None = None,
    ) -> "Extractor":
        """Load the bundled model, or a fine-tuned mT5 or T5 from a folder or the hub.

        `device` is "cpu" or "cuda", and `precision` is "int8", "bf16" or "fp32". `model_format` is
        "lego" or "gas", for a checkpoint that does not record its own.
        """
        ops = choose_ops(device, precision)
        found = model if isinstance(model, Checkpoint) else Checkpoint.find(model, model_format)
        with reading_checkpoint(found.folder):
            return cls(found.shape, found.format, found.weights(), found.tokenizer(), ops)

    def _find(self, texts: Sequence[Sequence[str]]) -> list[dict[WordTriplet, float]]:
        """The triplets in each list of readings, with their confidence."""
        windows = [
            (row, window, words[window.start : window.end])
            for row, words in enumerate(texts)
            for window in split_windows(words, self.codec.format.max_words)
            if any(word[:1].isalnum() for word in words[window.start : window.end])
        ]
        prompts = [self.codec.prompt(words) for _, _, words in windows]
        found: list[dict[WordTriplet, float]] = [{} for _ in texts]
        answers = self.decoder.generate(prompts)
        for (row, window, words), prompt, answer in zip(windows, prompts, answers, strict=True):
            for triplet, mention in locate(words, prompt, self.codec.parse(answer.tokens)):
                aspect, opinion, sentiment = triplet
                if window.own_start <= window.start + opinion[0] < window.own_end:
                    aspect, opinion = aspect and _shift(aspect, window.start), _shift(opinion, window.start)
                    confidence = math.exp(sum(answer.log_probs[mention.steps]))
                    found[row][WordTriplet(aspect, opinion, sentiment)] = confidence
        return found

    def label(self, texts: Sequence[list[str]]) -> list[Example]:
        """Triplets by word position, for texts that are already split and read."""
        return [Example(words, list(found)) for words, found in zip(texts, self._find(texts), strict=True)]

    def _extract(self, texts: Sequence[str]) -> Iterable[list[Triplet]]:
        offsets = [word_offsets(text) for text in texts]
        words = [[reading(text[a:b]) for a, b in spans] for text, spans in zip(texts, offsets, strict=True)]

        def cut(row: int, span: Span | None) -> tuple[str | None, int | None, int | None]:
            if span is None:
                return None, None, None
            start, end = offsets[row][span[0]][0], offsets[row][span[1] - 1][1]
            return texts[row][start:end], start, end

        for row, found in enumerate(self._find(words)):
            yield [
                Triplet(*cut(row, aspect), *cut(row, opinion), sentiment, confidence)
                for (aspect, opinion, sentiment), confidence in found.items()
            ]

    def extract(self, texts: Iterable[str | None], task: str = "aste") -> list[list[Triplet]]:
        """One list of triplets for each text. Fields outside `task` are None."""
        if task not in TASKS:
            raise RequestError(f"Unknown task {task!r}. Use one of {', '.join(TASKS)}.")
        if isinstance(texts, str):
            raise RequestError("extract takes a list of texts. For one text, pass [text].")
        results: list[list[Triplet]] = []
        remaining = iter(texts)
        while chunk := list(islice(remaining, _TEXTS_AT_ONCE)):
            for text in chunk:
                if not isinstance(text, str | None):
                    raise RequestError(f"A text must be a string or None, not {text!r}.")
            results += self._extract([text or "" for text in chunk])
        return results if task == "aste" else [_project(triplets, task) for triplets in results]
