"""Fitting one classifier, measuring it and saving it."""

import math
import random
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import torch
from safetensors.torch import save_file
from sklearn import metrics
from sklearn.utils.class_weight import compute_sample_weight
from torch import Tensor, nn

from absa_batch.classify.design import CONFIG_KEY, HEAD_FILE, Design
from absa_batch.classify.network import CnnGru
from absa_batch.train import team
from absa_batch.train.launch import launch
from absa_batch.train.loop import fit, sized_batches
from absa_batch.train.polarity.augment import augmented
from absa_batch.train.polarity.features import Features
from absa_batch.train.polarity.recipe import ClassifierRecipe
from absa_batch.train.polarity.reviews import Review, split, stop_words
from absa_batch.train.workspace import claim, stage

_SAMPLE_REVIEWS = 200


class Measures(NamedTuple):
    """The paper's five, with positive reviews as the positive class and a threshold of 0.5."""

    precision: float
    recall: float
    specificity: float
    auc_roc: float
    auc_pr: float

    @classmethod
    def of(cls, reviews: Sequence[Review], chances: Sequence[float]) -> Measures:
        """How well these chances of being positive fit the labels."""
        truth, said = [review.positive for review in reviews], [chance >= 0.5 for chance in chances]
        return cls(
            metrics.precision_score(truth, said, zero_division=0),
            metrics.recall_score(truth, said),
            metrics.recall_score(truth, said, pos_label=False),
            metrics.roc_auc_score(truth, chances),
            metrics.average_precision_score(truth, chances),
        )


class Parts(NamedTuple):
    """What one fit sees."""

    train: list[Review]
    made: list[Review]
    """From `train` alone, by augmentation."""
    validation: list[Review]


def parts_of(reviews: Sequence[Review], recipe: ClassifierRecipe) -> Parts:
    """Split first, then augment."""
    train, validation = split(reviews, recipe.validation_share, random.Random(recipe.seed))
    return Parts(train, augmented(train, recipe), validation)


def _class_weights(reviews: Sequence[Review]) -> Tensor:
    counts = torch.bincount(torch.tensor([review.positive for review in reviews]).long(), minlength=2)
    return (len(reviews) / 2 / counts.clamp(min=1)).to(team.device())


class Fit:
    """A head, trained until the validation loss stops falling."""

    def __init__(self, recipe: ClassifierRecipe, parts: Parts, features: Features, out: Path) -> None:
        self._recipe, self._features = recipe, features
        for reviews in parts:
            features.prepare(review.text for review in reviews)
        torch.manual_seed(recipe.seed)
        with torch.no_grad():
            sample = features([review.text for review in parts.train[:: len(parts.train) // _SAMPLE_REVIEWS + 1]])
            tokens_TD = torch.cat([window for review in sample for window in review]).float()
        self.head = CnnGru(recipe.head, tokens_TD.shape[1]).to(team.device())
        self.head.mean.copy_(tokens_TD.mean(0))
        self.head.deviation.copy_(tokens_TD.std(0).clamp(min=1e-3))

        train, model = parts.train + parts.made, nn.ModuleList([self.head])
        groups: list[dict[str, Any]] = [{"params": self.head.parameters()}]
        if recipe.fine_tune:
            model.append(features.encoder)
            trained = [p for p in features.encoder.parameters() if p.requires_grad]
            groups.append({"params": trained, "lr": recipe.encoder_learning_rate})
        weighted, lengths = recipe.balance == "class_weights", features.lengths([review.text for review in train])
        weights = _class_weights(train) if weighted else None

        def validation_score() -> float:
            # Classes count equally in validation whenever they do in training.
            kind = None if recipe.balance == "none" else "balanced"
            truth = [review.positive for review in parts.validation]
            shares = compute_sample_weight(kind, truth)
            return -float(metrics.log_loss(truth, self.chances(parts.validation), sample_weight=shares))

        self.validation_loss = -fit(
            model,
            [torch.optim.Adam(groups, recipe.learning_rate, fused=True)],
            batches=lambda _, rng: recipe.schedule.batches(range(len(train)), lengths.__getitem__, rng),
            loss=lambda rows: self._loss([train[row] for row in rows], weights),
            evaluate=validation_score,
            schedule=recipe.schedule,
            seed=recipe.seed,
            work=stage(out, "classifier", recipe, parts, files=recipe.encoder),
        )
        self.head.dense.bias.detach()[0] += math.log(recipe.negative_odds)

    def _loss(self, batch: Sequence[Review], weights: Tensor | None) -> Tensor:
        head, l2 = self.head, self._recipe.l2
        truth = torch.tensor([review.positive for review in batch], device=team.device()).long()
        logits = head(self._features([review.text for review in batch])).float()
        penalised = [
            (l2.convolution, head.convolution.weight),
            (l2.kernel, head.gru.get_parameter("weight_ih_l0")),
            (l2.recurrent, head.gru.get_parameter("weight_hh_l0")),
            (l2.dense, head.dense.weight),
        ]
        mistakes = nn.functional.cross_entropy(logits, truth, weights, reduction="none").mean()
        return mistakes + sum(rate * weight.square().sum() for rate, weight in penalised)

    @torch.inference_mode()
    def chances(self, reviews: Sequence[Review]) -> list[float]:
        """P(positive) for each review."""
        texts = [review.text for review in reviews]
        found: dict[str, float] = {}
        self._features.prepare(texts)
        lengths = dict(zip(texts, self._features.lengths(texts), strict=True))
        for batch in sized_batches(texts, lengths.__getitem__, self._recipe.schedule.batch_tokens):
            found.update(zip(batch, self.head.chances(self._features(batch)), strict=True))
        return [found[text] for text in texts]

    def save(self, out: Path) -> None:
        """Write a folder that holds the encoder too, so that it needs nothing else."""
        recipe, encoder = self._recipe, self._features.encoder
        design = Design(head=recipe.head, window_tokens=recipe.window_tokens, stop_words=stop_words(recipe))
        setattr(encoder.model.config, CONFIG_KEY, msgspec.to_builtins(design, order="deterministic"))
        save_file({name: tensor.clone() for name, tensor in self.head.state_dict().items()}, out / HEAD_FILE)
        encoder.tokenizer.save_pretrained(out)
        encoder.model.save_pretrained(out)


def _train(recipe: ClassifierRecipe, reviews: Sequence[Review], out: Path) -> Measures:
    [parts] = team.share(lambda mine: [parts_of(reviews, recipe) for _ in mine], [0])
    fitted = Fit(recipe, parts, Features(recipe, out), out)
    if team.leads():
        fitted.save(out)
    return Measures.of(parts.validation, fitted.chances(parts.validation))


def train_classifier(recipe: ClassifierRecipe, reviews: Sequence[Review], out: Path, workers: int | None) -> Measures:
    """Write a classifier to `out` and return how it does on the validation part."""
    claim(out, recipe)
    return launch(partial(_train, recipe, reviews, out.resolve()), workers, out)
