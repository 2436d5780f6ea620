"""The paper's search: stage by stage, each stage's best choice is kept for the next."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from absa_batch.core.settings import Settings, override
from absa_batch.core.tasks import TASKS
from absa_batch.extract.checkpoint import Checkpoint
from absa_batch.train.evaluate import evaluate_freely
from absa_batch.train.finetune import TrainRecipe, train
from absa_batch.train.labelled import read_labelled
from absa_batch.train.workspace import digest

Changes = dict[str, Any]


class Comparison(Settings, frozen=True, kw_only=True):
    """`configs/paper/stages.yaml` is one."""

    base: TrainRecipe
    stages: dict[str, dict[str, Changes]]
    """For each stage, its candidates and what each changes."""
    rivals: dict[str, list[Changes]] = {}  # noqa: RUF012 - msgspec copies it
    """What the winner is then set against, as changes to `base`. A rival may be one model for each task."""
    test: str | None = None
    """Labels for that last table. By default, dev."""

    def __post_init__(self) -> None:
        if not all(self.stages.values()):
            raise ValueError("each stage needs a candidate")
        candidates = [changes for stage in self.stages.values() for changes in stage.values()]
        for changes in candidates + [changes for rival in self.rivals.values() for changes in rival]:
            override(self.base, changes)


def compare(comparison: Comparison, out: Path, workers: int | None = None) -> Iterator[str]:
    """Train each distinct recipe once, in a folder under `out`, and yield the tables' lines as they become known."""
    test = read_labelled(Path(comparison.test or comparison.base.dev))

    def trained(recipe: TrainRecipe) -> tuple[float, Path]:
        folder = out / digest(recipe, files=[recipe.train, recipe.dev, recipe.supplementary])
        if not (result := folder / "dev-f1.json").exists():
            f1 = train(recipe, folder, workers)
            result.write_bytes(msgspec.json.encode(f1))
        return msgspec.json.decode(result.read_bytes(), type=float), folder

    best = comparison.base
    yield f"{'stage':15} {'candidate':28} {'dev f1':>7}  folder"
    for stage, candidates in comparison.stages.items():
        recipes = {name: override(best, changes) for name, changes in candidates.items()}
        results = {name: trained(recipe) for name, recipe in recipes.items()}
        winner = max(results, key=lambda name: results[name][0])
        best = recipes[winner]
        for name, (f1, folder) in results.items():
            yield f"{stage:15} {name + ' *' * (name == winner):28} {f1:7.2f}  {folder}"

    finalists = {name: [override(comparison.base, c) for c in rival] for name, rival in comparison.rivals.items()}
    yield f"\n{'f1':28}" + "".join(f"{task:>8}" for task in TASKS)
    for name, models in [("exploration result", [best]), *finalists.items()]:
        scores: dict[str, Any] = {}
        for recipe in models:
            scores |= evaluate_freely(Checkpoint.find(trained(recipe)[1]), test)
        yield f"{name:28}" + "".join(f"{scores[task]['f1']:8.2f}" if task in scores else f"{'-':>8}" for task in TASKS)
