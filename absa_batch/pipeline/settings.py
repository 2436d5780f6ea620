"""Everything that a scoring run can be told. `configs/score.yaml` shows the defaults."""

from typing import Annotated, Literal

import msgspec

from absa_batch.core.settings import Share
from absa_batch.ingest.options import DumpOptions


class ScoreSettings(DumpOptions, frozen=True, kw_only=True):
    """The options for dumps, and those for the run itself."""

    model: str | None = None
    """A folder, an `s3://` address or a hub name. By default, the bundled model."""
    model_format: str | None = None
    """For a checkpoint that records no prompt and answer format."""
    task: Literal["aste", "uabsa"] = "aste"
    classifier: str | None = None
    """What `train-classifier` wrote, as a folder or an `s3://` address."""
    workers: Annotated[int, msgspec.Meta(ge=0)] | None = None
    """Ray actors, or zero to score in this process. By default the work and the hardware decide."""
    device: Literal["cpu", "cuda"] | None = None
    """By default GPUs are used when there are any. With cuda, a cluster is asked for them."""
    precision: str | None = None
    check_model: bool = True
    """Try the model on known Indonesian and English sentences first."""
    max_rejected_share: Share = 0.05
    """Of the reviews to store. A single rejected review never stops a run."""
    stall_timeout_s: Annotated[float, msgspec.Meta(gt=0)] = 900
    """How long the run may go without finishing a shard."""
