"""What a classifier is made of. Its `config.json` records this, beside the encoder's own settings."""

import json
from pathlib import Path
from typing import Literal, NamedTuple

import msgspec
import regex

from absa_batch.core.errors import RequestError
from absa_batch.core.settings import Count, Settings, Share
from absa_batch.extract.checkpoint import fingerprint, model_folder, reading_checkpoint

FORMAT_VERSION = 1
CONFIG_KEY = "absa_batch_classifier"
HEAD_FILE = "head.safetensors"

Layers = Count | Literal["auto"] | None
"""How many of an encoder's layers are kept, from the bottom. `auto` is two thirds, and None is all.

The top ones are specialised to guess masked words, and say less about sentiment.
"""

_PLAIN_WORD = regex.compile(r"[\p{L}\p{N}][\p{L}\p{M}\p{N}]*")


class Head(Settings, frozen=True, kw_only=True):
    """The layers above the encoder."""

    filters: Count = 200
    filter_size: Count = 3
    units: Count = 100
    """Of the GRU."""
    pooling: Literal["mean", "last"] = "mean"
    """Which of the GRU's states reach the output. The paper takes the last."""
    dropout: Share = 0.3


class Design(Settings, frozen=True, kw_only=True):
    """All that prediction needs beyond the weights."""

    version: int = FORMAT_VERSION
    head: Head
    window_tokens: Count
    stop_words: frozenset[str] | None = None
    """When given, a text is lower-cased and loses these, its punctuation and its emoji."""

    def __post_init__(self) -> None:
        if self.version > FORMAT_VERSION:
            raise ValueError(f"format version {self.version} needs a newer absa-batch")


def preprocess(text: str, stop_words: frozenset[str] | None) -> str:
    """The text as the encoder gets it."""
    if stop_words is None:
        return " ".join(text.encode(errors="replace").decode().split())
    return " ".join(word for word in _PLAIN_WORD.findall(text.lower()) if word not in stop_words)


class SavedClassifier(NamedTuple):
    """A folder that `train-classifier` wrote."""

    folder: Path
    design: Design

    @classmethod
    def find(cls, name: str | Path) -> SavedClassifier:
        """Open a folder, an `s3://` address or a hub name."""
        folder = model_folder(name)
        with reading_checkpoint(name):
            config = json.loads((folder / "config.json").read_bytes())
            if CONFIG_KEY not in config:
                raise RequestError(f"{name} is not a classifier. `absa-batch train-classifier` makes one.")
            return cls(folder, msgspec.convert(config[CONFIG_KEY], Design))

    def _weight_files(self) -> list[Path]:
        return sorted(self.folder.glob("*.safetensors"))

    def num_bytes(self) -> int:
        """The size of the weights."""
        return sum(path.stat().st_size for path in self._weight_files())

    def fingerprint(self) -> str:
        """A short hash of the weights and design."""
        return fingerprint(self.design, self._weight_files())
