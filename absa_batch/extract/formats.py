"""How a checkpoint is prompted and how it answers. A checkpoint records this in its config."""

import math
from collections.abc import Iterable, Mapping
from typing import Literal

import msgspec

from absa_batch.core.records import SENTIMENTS, Sentiment
from absa_batch.core.settings import Count, Settings, Share
from absa_batch.core.tasks import TASKS

FORMAT_VERSION = 1
CONFIG_KEY = "absa_batch"

TEXT, ASPECT, OPINION, SENTIMENT = "{text}", "{aspect}", "{opinion}", "{sentiment}"
SENTINEL = "{sentinel}"
"""The next `<extra_id_N>`, counting modulo 100 through the answer."""

PromptStyle = Literal["lego", "prefix", "one_token", "none"]
AnswerStyle = Literal["lego", "gas", "bartabsa"]

_INSTRUCTION = "Temukan unsur sentimen dalam ulasan ini dengan bentuk"


def log_odds(chance: float) -> float:
    """The logit, kept finite."""
    chance = min(max(chance, 1e-6), 1 - 1e-6)
    return math.log(chance / (1 - chance))


class Calibration(Settings, frozen=True):
    """Platt scaling: a line from the log odds of a triplet's tokens to the log odds of its being right."""

    slope: float = 1.0
    intercept: float = 0.0

    def __call__(self, chance: float) -> float:
        return 0.5 + 0.5 * math.tanh((self.slope * log_odds(chance) + self.intercept) / 2)


class Templates(Settings, frozen=True, kw_only=True):
    """One task's question and answer. Templates are words with spaces between them."""

    prompt: str = TEXT
    triplet: str
    """One tuple of the answer."""


class ModelFormat(Templates, frozen=True, kw_only=True):
    """The templates for triplets, and all else that running a checkpoint takes."""

    version: int = FORMAT_VERSION
    separator: str = ""
    """What stands between two triplets."""
    implicit: str = "NULL"
    """What stands for an implicit aspect."""
    empty: str = ""
    """The answer when there is no triplet."""
    sentiments: Mapping[Sentiment, str] = msgspec.field(default_factory=lambda: {s: s for s in SENTIMENTS})
    indexes: bool = False
    """A span is given as the indexes of its first and last words, with a comma between."""
    repair: bool = False
    """A span that is not in the text becomes the nearest that is, by edit distance."""
    tasks: Mapping[str, Templates] = {}
    """The tasks that it was trained to answer, each by a prompt of its own."""
    lowercase: bool = True
    max_words: Count = 64
    """The longest window, with punctuation."""
    languages: tuple[str, ...] = ()
    """ISO 639-1 codes of the languages that it was trained to read."""
    calibration: Calibration = Calibration()
    min_confidence: Share = 0.0
    """Triplets below this are dropped, except each text's likeliest."""

    def __post_init__(self) -> None:
        if self.version > FORMAT_VERSION:
            raise ValueError(f"format version {self.version} needs a newer absa-batch")
        if self.prompt.split().count(TEXT) != 1:
            raise ValueError(f"the prompt needs {TEXT} once, with spaces around it")
        parts = self.triplet.split()
        if any(parts.count(field) != 1 for field in (ASPECT, OPINION, SENTIMENT)):
            raise ValueError(f"a triplet needs each of {ASPECT}, {OPINION} and {SENTIMENT} once")
        if parts[-1] in (ASPECT, OPINION) or abs(parts.index(ASPECT) - parts.index(OPINION)) == 1:
            raise ValueError("each span needs a marker after it")
        if not self.implicit.strip() or not self.sentiments:
            raise ValueError("implicit and sentiments cannot be empty")

    @property
    def gives_triplets(self) -> bool:
        """Whether its tasks, between them, have shown it every element of a triplet."""
        return not self.tasks or {e for task in self.tasks for e in TASKS[task]} == set(TASKS["aste"])


def task_token(task: str) -> str:
    """The one-token prompt, such as `<aos>`."""
    return f"<{''.join(element[0] for element in TASKS[task])}>"


def _templates(prompt: PromptStyle, answer: AnswerStyle, task: str) -> Templates:
    elements = TASKS[task]
    fields = [f"{{{element}}}" for element in elements]
    if answer == "lego":
        shown = " , ".join(f"{element} : <extra_id_{n}>" for n, element in enumerate(elements))
        triplet = " ".join(f"{SENTINEL} {field}" for field in fields)
    else:
        frame = "( {} )" if answer == "gas" else "{}"
        shown, triplet = frame.format(" , ".join(elements)), frame.format(" , ".join(fields))
    prompts = {
        "lego": f"{TEXT} | {shown}",
        "prefix": f"{_INSTRUCTION} {shown} | {TEXT}",
        "one_token": f"{task_token(task)} : {TEXT}",
        "none": TEXT,
    }
    return Templates(prompt=prompts[prompt], triplet=triplet)


def paper_format(prompt: PromptStyle, answer: AnswerStyle, tasks: Iterable[str] = ()) -> ModelFormat:
    """One of Indo LEGO-ABSA's. Answers follow Gao et al. (2022), Zhang et al. (2021) or Yan et al. (2021)."""
    triplets = _templates(prompt, answer, "aste")
    return ModelFormat(
        prompt=triplets.prompt,
        triplet=triplets.triplet,
        separator=";",
        implicit="-1 , -1" if answer == "bartabsa" else "NULL",
        empty="NULL",
        indexes=answer == "bartabsa",
        tasks={task: _templates(prompt, answer, task) for task in tasks},
    )


FORMATS = {
    # Ours: two markers a triplet, so as few decoder steps as can be.
    "compact": ModelFormat(
        triplet=f"{OPINION} <of> {ASPECT} {SENTIMENT}",
        implicit="<null>",
        sentiments={sentiment: f"<{sentiment}>" for sentiment in SENTIMENTS},
        max_words=40,
    ),
    "lego": paper_format("lego", "lego"),
    "gas": paper_format("none", "gas"),
}
