"""How a checkpoint is prompted and how it answers. A checkpoint records this in its config."""

from collections.abc import Mapping

import msgspec

from absa_batch.core.records import SENTIMENTS, Sentiment
from absa_batch.core.settings import Count, Settings

FORMAT_VERSION = 1
CONFIG_KEY = "absa_batch"

TEXT, ASPECT, OPINION, SENTIMENT = "{text}", "{aspect}", "{opinion}", "{sentiment}"
SENTINEL = "{sentinel}"
"""The next `<extra_id_N>`, counting modulo 100 through the answer."""


class ModelFormat(Settings, frozen=True, kw_only=True):
    """Templates are words with spaces between them."""

    version: int = FORMAT_VERSION
    prompt: str = TEXT
    triplet: str
    """One triplet of the answer."""
    separator: str = ""
    """What stands between two triplets."""
    implicit: str = "NULL"
    """What stands for an implicit aspect."""
    empty: str = ""
    """The answer when there is no triplet."""
    sentiments: Mapping[Sentiment, str] = msgspec.field(default_factory=lambda: {s: s for s in SENTIMENTS})
    lowercase: bool = True
    max_words: Count = 64
    """The longest window, with punctuation."""
    languages: tuple[str, ...] = ()
    """ISO 639-1 codes of the languages that it was trained to read."""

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


_LEGO_PROMPT = f"{TEXT} | aspect : <extra_id_0> , opinion : <extra_id_1> , sentiment : <extra_id_2>"

FORMATS = {
    # Ours: two markers a triplet, so as few decoder steps as can be.
    "compact": ModelFormat(
        triplet=f"{OPINION} <of> {ASPECT} {SENTIMENT}",
        implicit="<null>",
        sentiments={sentiment: f"<{sentiment}>" for sentiment in SENTIMENTS},
        max_words=40,
    ),
    # Gao et al. (2022), as Indo LEGO-ABSA uses it.
    "lego": ModelFormat(
        prompt=_LEGO_PROMPT,
        triplet=f"{SENTINEL} {ASPECT} {SENTINEL} {OPINION} {SENTINEL} {SENTIMENT}",
        separator=";",
        empty="NULL",
    ),
    # Zhang et al. (2021), extraction style.
    "gas": ModelFormat(triplet=f"( {ASPECT} , {OPINION} , {SENTIMENT} )", separator=";", empty="NULL"),
}
