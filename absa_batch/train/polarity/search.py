"""The paper's Bayesian search over its own space, on Ray Tune with Optuna."""

import logging
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch

from absa_batch.core.errors import RequestError, RetryableError, first_line
from absa_batch.core.ray_start import ray_session
from absa_batch.core.settings import override
from absa_batch.extract.generator import quiet_transformers
from absa_batch.train.polarity.features import Features
from absa_batch.train.polarity.fitting import Fit, parts_of
from absa_batch.train.polarity.recipe import ClassifierRecipe
from absa_batch.train.polarity.reviews import Review
from absa_batch.train.workspace import require_no_model

log = logging.getLogger(__name__)

SPACE: dict[str, Sequence[float]] = {
    "head.filters": (200, 250, 300),
    "head.filter_size": (3, 4, 5),
    "head.units": (100, 150, 200),
    **{f"l2.{layer}": (0.001, 0.01) for layer in ("convolution", "kernel", "recurrent", "dense")},
}


def search(recipe: ClassifierRecipe, reviews: Sequence[Review], out: Path, trials: int) -> ClassifierRecipe:
    """The recipe with the lowest validation loss that `trials` fits find. Their work stays under `out`."""
    if trials < 1:
        raise RequestError("--search takes a number of trials, from 1.")
    require_no_model(out)
    quiet_transformers()
    out, parts, features = out.resolve(), parts_of(reviews, recipe), Features(recipe, out)
    for part in parts:
        features.prepare(review.text for review in part)

    def trial(changes: dict[str, Any]) -> dict[str, float]:
        quiet_transformers()
        tried = override(recipe, changes)
        return {"loss": Fit(tried, parts, Features(tried, out), out).validation_loss}

    with ray_session(), tempfile.TemporaryDirectory(prefix="absa-batch-") as scratch:
        import optuna
        from ray import tune
        from ray.tune.search.optuna import OptunaSearch

        optuna.logging.set_verbosity(optuna.logging.ERROR)
        sampler = optuna.samplers.TPESampler(n_startup_trials=max(2, trials // 4), seed=recipe.seed)
        results = tune.Tuner(
            tune.with_resources(trial, {"cpu": 1, "gpu": int(torch.cuda.is_available())}),
            param_space={name: tune.choice(values) for name, values in SPACE.items()},
            tune_config=tune.TuneConfig(
                metric="loss", mode="min", num_samples=trials, search_alg=OptunaSearch(sampler=sampler)
            ),
            run_config=tune.RunConfig(storage_path=scratch, verbose=0),
        ).fit()
        if results.errors:
            raise RetryableError(
                f"A trial failed: {first_line(getattr(results.errors[0], 'cause', results.errors[0]))}"
            )
        for result in results:
            log.info("validation loss %.4f with %s", result.metrics["loss"], result.config)
        return override(recipe, results.get_best_result().config)
