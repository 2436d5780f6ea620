"""How a model does on a labelled file: scores with intervals, calibration and mistakes."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from absa_batch.core.metrics import Score, Tuples, counts, score_tuples, tuples
from absa_batch.core.records import Example
from absa_batch.core.tasks import TASKS
from absa_batch.extract.checkpoint import Checkpoint, reading_checkpoint
from absa_batch.extract.extractor import Extractor
from absa_batch.extract.ops import choose_ops
from absa_batch.train.calibration import calibration_error, outcomes, reliability
from absa_batch.train.mistakes import KINDS, mistakes

Report = dict[str, Any]
"""What `evaluate --json` prints. docs/training.md describes it."""

_RESAMPLES = 1000
_EXAMPLES_OF_EACH_KIND = 3


def _scored(gold: Sequence[Tuples], predicted: Sequence[Tuples]) -> Report:
    """The scores, each with a 95% interval from resampling the texts."""
    table, rng = np.array(counts(gold, predicted)), np.random.default_rng(0)
    resampled = [Score.of(*table[rng.integers(len(table), size=len(table))].sum(0)) for _ in range(_RESAMPLES)]
    intervals = np.percentile(resampled, [2.5, 97.5], axis=0).T.tolist()
    named = {f"{name}_interval": interval for name, interval in zip(Score._fields, intervals, strict=True)}
    return score_tuples(gold, predicted)._asdict() | named | {"gold": int(table[:, 1].sum())}


def _by_aspect(gold: Sequence[Tuples], predicted: Sequence[Tuples]) -> Report:
    def only(texts: Sequence[Tuples], implicit: bool) -> list[Tuples]:
        return [Counter({key: n for key, n in text.items() if (key[0] is None) == implicit}) for text in texts]

    kinds = {"explicit": False, "implicit": True}
    return {name: _scored(only(gold, implicit), only(predicted, implicit)) for name, implicit in kinds.items()}


def evaluate(extractor: Extractor, examples: Sequence[Example]) -> Report:
    """The model as `score` runs it. The simpler tasks are read off its triplets."""
    found = extractor.confidences([example.words for example in examples])
    predicted = [Example(example.words, list(triplets)) for example, triplets in zip(examples, found, strict=True)]
    gold, said = ({task: [tuples(e, task) for e in texts] for task in TASKS} for texts in (examples, predicted))
    bins = reliability(outcomes(examples, found))
    wrong = [mistake for pair in zip(examples, predicted, strict=True) for mistake in mistakes(*pair)]
    errors = {}
    for kind, count in Counter(mistake.kind for mistake in wrong).most_common():
        shortest = sorted((m for m in wrong if m.kind == kind), key=lambda m: len(m.text))[:_EXAMPLES_OF_EACH_KIND]
        errors[kind] = {"count": count, "meaning": KINDS[kind], "examples": [m._asdict() for m in shortest]}
    return {task: _scored(gold[task], said[task]) for task in TASKS} | {
        "aspects": _by_aspect(gold["aste"], said["aste"]),
        "calibration": {"error": calibration_error(bins), "bins": [b._asdict() for b in bins]},
        "errors": errors,
    }


def evaluate_freely(
    checkpoint: Checkpoint, examples: Sequence[Example], device: str | None = None, precision: str | None = None
) -> Report:
    """The model as the papers run it: each task by its own prompt, with nothing to constrain the answer."""
    from absa_batch.extract.generator import Generator
    from absa_batch.train.generative import asked

    ops, report = choose_ops(device, precision), {}
    for task in TASKS:
        if task in checkpoint.format.tasks or (task == "aste" and checkpoint.format.gives_triplets):
            with reading_checkpoint(checkpoint.folder):
                generator = Generator.load(checkpoint, ops, task)
            gold, said = [tuples(e, task) for e in examples], asked(generator, [e.words for e in examples], task)
            report[task] = _scored(gold, said)
            if task == "aste":
                report["aspects"] = _by_aspect(gold, said)
    return report


def describe(report: Report) -> Iterator[str]:
    """The report as lines for a person."""
    rows = {task: report[task] for task in TASKS if task in report}
    rows |= {f"aste, {name}": scores for name, scores in report.get("aspects", {}).items() if scores["gold"]}
    yield f"{'task':15} {'gold':>6} {'precision':>10} {'recall':>7} {'f1':>7}   95% interval of f1"
    for name, s in rows.items():
        low, high = s["f1_interval"]
        scores = f"{s['precision']:10.2f} {s['recall']:7.2f} {s['f1']:7.2f}"
        yield f"{name:15} {s['gold']:6} {scores}   {low:.1f} to {high:.1f}"
    if calibration := report.get("calibration"):
        yield f"\nCalibration error {calibration['error']:.3f}\n  triplets  confidence  right"
        yield from (f"{b['triplets']:10} {b['confidence']:11.2f} {b['right']:6.2f}" for b in calibration["bins"])
    for kind, errors in report.get("errors", {}).items():
        yield f"\n{kind} ({errors['count']}): {errors['meaning']}"
        for example in errors["examples"]:
            yield f"  {example['text']}"
            yield f"    expected {example['expected'] or 'nothing'}, found {example['found'] or 'nothing'}"
