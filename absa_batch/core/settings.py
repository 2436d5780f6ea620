"""YAML files to typed, frozen settings."""

from collections.abc import Mapping
from functools import reduce
from operator import getitem
from pathlib import Path
from typing import Annotated, Any

import msgspec
import msgspec.yaml

from absa_batch.core.errors import RequestError, first_line

Count = Annotated[int, msgspec.Meta(gt=0)]
Share = Annotated[float, msgspec.Meta(ge=0, le=1)]


class Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Base of all settings: an unknown key or a wrong type is refused."""


def load_settings[S: Settings](path: Path, kind: type[S]) -> S:
    """Read a YAML or JSON file as `kind`."""
    try:
        return msgspec.yaml.decode(path.read_bytes(), type=kind, strict=False)
    except (OSError, msgspec.DecodeError) as error:
        raise RequestError(f"Cannot use {path}: {first_line(error)}") from error


def override[S: Settings](settings: S, changes: Mapping[str, Any]) -> S:
    """The settings with some replaced. A dotted name, such as `schedule.epochs`, reaches inside one."""
    values = msgspec.to_builtins(settings)
    try:
        for name, value in changes.items():
            *outer, last = name.split(".")
            reduce(getitem, outer, values)[last] = value
        return msgspec.convert(values, type(settings), strict=False)
    except (LookupError, TypeError, msgspec.ValidationError) as error:
        raise RequestError(f"Cannot set {', '.join(changes)}: {first_line(error)}") from error
