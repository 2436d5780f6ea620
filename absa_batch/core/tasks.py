"""The five tasks of Indo LEGO-ABSA, each a choice of a triplet's elements."""

from typing import Literal

Element = Literal["aspect", "opinion", "sentiment"]

TASKS: dict[str, tuple[Element, ...]] = {
    "aste": ("aspect", "opinion", "sentiment"),
    "uabsa": ("aspect", "sentiment"),
    "aope": ("aspect", "opinion"),
    "ate": ("aspect",),
    "ote": ("opinion",),
}

TASK_LEVELS = {"single": ["ate", "ote"], "basic": ["aope", "uabsa"], "advanced": ["aste"]}
"""The groups in which the paper mixes them."""
