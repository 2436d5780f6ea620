"""Texts in, the chance that each is positive out."""

from collections.abc import Iterable
from itertools import batched
from pathlib import Path

import torch
from safetensors.torch import load_file

from absa_batch.classify.design import HEAD_FILE, Design, SavedClassifier, preprocess
from absa_batch.classify.network import CnnGru, Encoder
from absa_batch.core.words import text_chunks
from absa_batch.extract.checkpoint import reading_checkpoint
from absa_batch.extract.generator import quiet_transformers
from absa_batch.extract.ops import choose_ops

_TEXTS_AT_ONCE = 64


class Classifier:
    """Gives a whole review its polarity. Get one with `Classifier.load(folder)`."""

    def __init__(self, design: Design, encoder: Encoder, head: CnnGru) -> None:
        self._design, self._encoder, self._head = design, encoder.eval(), head.eval()

    @classmethod
    def load(cls, classifier: str | Path | SavedClassifier, *, device: str | None = None) -> Classifier:
        """Load what `absa-batch train-classifier` wrote. `device` is "cpu" or "cuda"."""
        target = choose_ops(device, "fp32").device
        folder, design = classifier if isinstance(classifier, SavedClassifier) else SavedClassifier.find(classifier)
        quiet_transformers()
        with reading_checkpoint(folder):
            encoder = Encoder(folder, design.window_tokens)
            head = CnnGru(design.head, encoder.width)
            head.load_state_dict(load_file(folder / HEAD_FILE))
        return cls(design, encoder.to(target), head.to(target))

    @torch.inference_mode()
    def predict(self, texts: Iterable[str | None]) -> list[float]:
        """P(positive) for each text."""
        chances = []
        for chunk in text_chunks(texts):
            prepared = [preprocess(text, self._design.stop_words) for text in chunk]
            found: dict[str, float] = {}
            ordered = sorted(set(prepared), key=lambda text: (len(text), text))
            for batch in batched(ordered, _TEXTS_AT_ONCE, strict=False):
                found.update(zip(batch, self._head.chances(self._encoder(batch)), strict=True))
            chances += [found[text] for text in prepared]
        return chances
