"""A training run's folder: the checkpoint at its top, and what a stopped run goes on from under `work`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from absa_batch.core.errors import RequestError, first_line
from absa_batch.core.settings import Settings
from absa_batch.extract.checkpoint import fingerprint


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)


def digest(*inputs: object, files: object = ()) -> str:
    """A short hash of settings or data, and of each file or folder that `files` names anywhere in it."""
    paths = [Path(name) for name in _strings(msgspec.to_builtins(files)) if name]
    named = (file for path in paths for file in (sorted(path.iterdir()) if path.is_dir() else [path]))
    return fingerprint(inputs, filter(Path.is_file, named))


def stage(out: Path, name: str, *inputs: object, files: object = ()) -> Path:
    """Where one stage keeps its work. It is named for the inputs, so changed ones never meet stale work."""
    return out / "work" / f"{name}-{digest(*inputs, files=files)}"


def require_no_model(out: Path) -> None:
    """A finished model is never overwritten by a different one."""
    if (out / "config.json").exists():
        raise RequestError(f"{out} holds the model of another recipe. Choose another --out.")


def claim(out: Path, recipe: Settings) -> None:
    """Record the recipe in `out`, unless that would lead to overwriting another recipe's model."""
    saved, wanted = out / "recipe.json", msgspec.json.format(msgspec.json.encode(recipe))
    if not (saved.exists() and saved.read_bytes() == wanted):
        require_no_model(out)
    try:
        (out / "work").mkdir(parents=True, exist_ok=True)
        saved.write_bytes(wanted)
    except OSError as error:
        raise RequestError(f"Cannot write to {out}: {first_line(error)}") from error
