"""A frozen encoder's features, computed once and kept on disk."""

import logging
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file

from absa_batch.classify.network import Encoder, Windows
from absa_batch.extract.checkpoint import reading_checkpoint
from absa_batch.train import team
from absa_batch.train.polarity.recipe import ClassifierRecipe
from absa_batch.train.workspace import digest, stage

log = logging.getLogger(__name__)

_TEXTS_PER_FILE = 500


class Features:
    """Gives texts their windows of features: from disk, or from the encoder while that is being fine-tuned."""

    def __init__(self, recipe: ClassifierRecipe, out: Path) -> None:
        self._recipe = recipe
        self._folder = stage(out, "features", recipe.encoder, recipe.layers, recipe.window_tokens, files=recipe.encoder)
        self._known: dict[str, Windows] = {}

    @cached_property
    def encoder(self) -> Encoder:
        """Loaded only when it is needed."""
        with reading_checkpoint(self._recipe.encoder):
            encoder = Encoder(self._recipe.encoder, self._recipe.window_tokens, self._recipe.layers)
        encoder.requires_grad_(self._recipe.fine_tune).model.get_input_embeddings().requires_grad_(False)
        return encoder.to(team.device()).eval()

    def prepare(self, texts: Iterable[str]) -> None:
        """Make sure that a frozen encoder's features of these texts are at hand. Workers share the job."""
        todo = [] if self._recipe.fine_tune else sorted(set(texts) - self._known.keys(), key=lambda t: (len(t), t))
        parts = [todo[start : start + _TEXTS_PER_FILE] for start in range(0, len(todo), _TEXTS_PER_FILE)]
        files = [self._folder / f"{digest(part)}.safetensors" for part in parts]
        self._folder.mkdir(parents=True, exist_ok=True)
        for number in range(team.rank(), len(parts), team.size()):
            if not files[number].exists():
                reviews = self.encoder(parts[number])
                tensors = {
                    "features": torch.cat([window for review in reviews for window in review]).half(),
                    "lengths": torch.tensor([len(window) for review in reviews for window in review]),
                    "windows": torch.tensor(list(map(len, reviews))),
                }
                save_file(tensors, partial := files[number].with_suffix(".partial"))
                partial.replace(files[number])
                log.info("features: part %d of %d", number + 1, len(parts))
        team.wait()
        for part, file in zip(parts, files, strict=True):
            saved = load_file(file)
            windows = iter(saved["features"].split(saved["lengths"].tolist()))
            for text, count in zip(part, saved["windows"].tolist(), strict=True):
                self._known[text] = [next(windows) for _ in range(count)]

    def lengths(self, texts: Sequence[str]) -> list[int]:
        """Each text's number of tokens."""
        reviews = self.encoder.windows(texts) if self._recipe.fine_tune else self(texts)
        return [sum(map(len, review)) for review in reviews]

    def __call__(self, texts: Sequence[str]) -> list[Windows]:
        return self.encoder(texts) if self._recipe.fine_tune else [self._known[text] for text in texts]
