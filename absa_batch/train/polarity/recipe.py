"""Everything that training a classifier can be told. docs/classifier.md describes each setting."""

from typing import Annotated, Literal

import msgspec

from absa_batch.classify.design import Head, Layers
from absa_batch.core.settings import Count, Settings, Share
from absa_batch.ingest.options import DumpOptions
from absa_batch.train.loop import Schedule

Augmentation = Literal["swap", "deletion", "combination", "embedding", "language_model"]
Balance = Literal["none", "class_weights"] | Augmentation
Part = Annotated[float, msgspec.Meta(gt=0, lt=1)]


class Penalties(Settings, frozen=True, kw_only=True):
    """Each multiplies the sum of one layer's squared weights, which is added to the loss."""

    convolution: float = 0.01
    kernel: float = 0.01
    recurrent: float = 0.001
    dense: float = 0.001


class ClassifierRecipe(Settings, frozen=True, kw_only=True):
    """The defaults are the recommended recipe. `configs/paper/bert-cnn-gru.yaml` is the paper's."""

    table: DumpOptions = DumpOptions()
    """How to read the labelled table."""
    label_column: str | None = None
    validation_share: Part = 0.15
    preprocessing: Literal["none", "paper", "paper_with_negations"] = "none"

    encoder: str = "FacebookAI/xlm-roberta-base"
    layers: Layers = "auto"
    window_tokens: Count = 128
    fine_tune: bool = False
    encoder_learning_rate: float = 3e-5
    head: Head = Head()
    l2: Penalties = Penalties()
    learning_rate: float = 4e-4
    schedule: Schedule = Schedule(epochs=3, batch_size=32, batch_tokens=4096, patience=3)
    seed: int = 0

    balance: Balance = "class_weights"
    negative_odds: Annotated[float, msgspec.Meta(gt=0)] = 1.5
    """Multiplies the odds of "negative" after training: a missed complaint costs more than a false alarm."""
    alpha: Share = 0.1
    """The share of a text's words that an augmentation changes."""
    vectors: str | None = None
    """A fastText file for `embedding`. Without one, vectors are learnt from the training texts."""
    language_model: str | None = None
    """A masked language model for `language_model`. By default, the encoder."""
