"""Finding and reading a checkpoint, without running any code from it."""

import hashlib
import json
import os
import uuid
from collections import ChainMap
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import msgspec
from msgspec.structs import asdict
from safetensors import safe_open
from tokenizers import Tokenizer

from absa_batch.core.errors import AbsaError, RequestError, first_line
from absa_batch.extract.formats import CONFIG_KEY, FORMATS, ModelFormat

if TYPE_CHECKING:
    from torch import Tensor

BUNDLED = Path(__file__).parent / "bundled"

_WEIGHT_FILES = ("model*.safetensors", "pytorch_model*.bin")


class Shape(msgspec.Struct, frozen=True, kw_only=True):
    """What the engine needs of `config.json`. Names and defaults are transformers'."""

    model_type: Literal["t5", "mt5"]
    d_model: int
    d_kv: int
    d_ff: int
    num_heads: int
    num_layers: int
    num_decoder_layers: int | None = None
    feed_forward_proj: Literal["relu", "gelu", "gated-relu", "gated-gelu", "gated-silu"] = "relu"
    layer_norm_epsilon: float = 1e-6
    relative_attention_num_buckets: int = 32
    relative_attention_max_distance: int = 128
    decoder_start_token_id: int | None = 0
    eos_token_id: int = 1
    tie_word_embeddings: bool = True
    scale_decoder_outputs: bool | None = None

    @property
    def output_scale(self) -> float:
        """The first T5 scales its decoder's output. T5 1.1 and mT5 do not."""
        scaled = self.tie_word_embeddings if self.scale_decoder_outputs is None else self.scale_decoder_outputs
        return self.d_model**-0.5 if scaled and self.model_type == "t5" else 1.0


def engine_shape(config: Mapping[str, object], model_format: ModelFormat) -> Shape | None:
    """The engine runs T5 and mT5 models that spell out their spans."""
    runs = config["model_type"] in ("t5", "mt5") and not model_format.indexes
    return msgspec.convert(config, Shape) if runs else None


@contextmanager
def reading_checkpoint(name: object) -> Iterator[None]:
    """Blame the checkpoint for a failure. Its readers raise many types, plain `Exception` too."""
    try:
        yield
    except AbsaError:
        raise
    except Exception as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else first_line(error)
        raise RequestError(f"Cannot load the model {name}: {cause}") from error


def fingerprint(settings: object, files: Iterable[Path]) -> str:
    """A short hash of some settings and of what the files hold."""
    digest = hashlib.sha256(msgspec.json.encode(settings, order="sorted"))
    for path in files:
        with reading_checkpoint(path.parent), path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:12]


def _download(address: str) -> Path:
    """A copy of an S3 folder in this machine's cache, fetched again whenever a file changes."""
    from pyarrow.fs import copy_files

    from absa_batch.core.places import Place

    files = [(file, file.info()) for file in Place.of(address).files()]
    if not files:
        raise RequestError(f"Cannot load the model {address}: there are no files.")
    state = repr([(info.path, info.size, info.mtime_ns) for _, info in files])
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "absa-batch"
    folder = cache / hashlib.sha256(state.encode()).hexdigest()[:16]
    with reading_checkpoint(address):
        folder.mkdir(parents=True, exist_ok=True)
        for file, _ in files:
            if not (folder / file.name).exists():
                partial = folder / f".{uuid.uuid4().hex}"
                copy_files(file.path, str(partial), source_filesystem=file.filesystem)
                partial.replace(folder / file.name)
    return folder


def model_folder(name: str | Path | None) -> Path:
    """A local folder for a model's name. None and "bundled" are the bundled one."""
    if name is None or name == "bundled":
        return BUNDLED
    if "://" in str(name):
        return _download(str(name))
    path = Path(name).expanduser()
    if path.is_dir():
        return path.resolve()
    if isinstance(name, Path) or path.exists() or len(path.parts) > 2 or name.startswith(("/", ".", "~")):
        raise RequestError(f"Cannot load the model {name}: it is not a folder.")
    from huggingface_hub import snapshot_download

    with reading_checkpoint(f"{name}, which is not a folder, from the hub"):
        for weights in _WEIGHT_FILES:
            path = Path(snapshot_download(name, allow_patterns=["*.json", "*.model", "head.safetensors", weights]))
            if any(path.glob(weights)):
                break
    return path


class _MappedWeights(Mapping[str, "Tensor"]):
    """Each lookup maps its tensor from disk anew, so only the parts still in use take up memory."""

    def __init__(self, files: Iterable[Path]) -> None:
        self._file_of = {name: path for path in files for name in safe_open(path, "pt").offset_keys()}

    def __getitem__(self, name: str) -> Tensor:
        found: Tensor = safe_open(self._file_of[name], "pt").get_tensor(name)
        return found

    def __iter__(self) -> Iterator[str]:
        return iter(self._file_of)

    def __len__(self) -> int:
        return len(self._file_of)


@dataclass(frozen=True)
class Checkpoint:
    """A folder as transformers saves it, with the format that its model was trained on."""

    folder: Path
    shape: Shape | None
    """None for a model that the engine cannot run."""
    format: ModelFormat

    @classmethod
    def find(cls, name: str | Path | None = None, model_format: str | None = None) -> Checkpoint:
        """Open a folder, an `s3://` address, a hub name or, by default, the bundled model.

        `model_format` names one of `FORMATS`, for a checkpoint that records none.
        """
        folder = model_folder(name)
        with reading_checkpoint(folder):
            config = json.loads((folder / "config.json").read_bytes())
            if CONFIG_KEY in config:
                recorded = msgspec.convert(config[CONFIG_KEY], ModelFormat)
                return cls(folder, engine_shape(config, recorded), recorded)
            shape = msgspec.convert(config, Shape)
        if model_format not in FORMATS:
            raise RequestError(
                f"Cannot load the model {name}: its config.json records no prompt and answer format. "
                f"Name the one that it was trained on with --model-format {'|'.join(FORMATS)}."
            )
        return cls(folder, shape, FORMATS[model_format])

    def _weight_files(self) -> list[Path]:
        for pattern in _WEIGHT_FILES:
            if files := sorted(self.folder.glob(pattern)):
                return files
        raise RequestError(f"Cannot load the model {self.folder}: it has no model.safetensors.")

    def num_bytes(self) -> int:
        """The size of the weights, which stands in for the cost of running them."""
        return sum(path.stat().st_size for path in self._weight_files())

    def fingerprint(self) -> str:
        """A short hash of the weights and format, the same wherever the folder lies."""
        # Defaults are left out, so that a field added to the format changes no fingerprint.
        usual = ModelFormat(triplet=self.format.triplet)
        stated = {key: value for key, value in asdict(self.format).items() if value != getattr(usual, key)}
        return fingerprint([usual.triplet, stated], self._weight_files())

    def weights(self) -> Mapping[str, Tensor]:
        """Every tensor by its transformers name."""
        import torch

        files = self._weight_files()
        if files[0].suffix != ".bin":
            return _MappedWeights(files)
        return ChainMap(*(torch.load(path, "cpu", weights_only=True) for path in files))

    def tokenizer(self) -> Tokenizer:
        """The checkpoint's tokenizer."""
        if (self.folder / "tokenizer.json").exists() or not (self.folder / "spiece.model").exists():
            return Tokenizer.from_str((self.folder / "tokenizer.json").read_text(encoding="utf-8"))
        from transformers import T5Tokenizer

        converted: Tokenizer = T5Tokenizer.from_pretrained(self.folder).backend_tokenizer
        return converted
