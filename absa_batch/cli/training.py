"""The commands that train, and those that get and measure against labels."""

import json
import logging
from argparse import Namespace

import msgspec
import msgspec.yaml

from absa_batch.core.errors import RequestError, first_line, require_gensim, require_training_extra
from absa_batch.core.settings import Settings, load_settings, override

log = logging.getLogger(__name__)


def _recipe[S: Settings](args: Namespace, kind: type[S]) -> S:
    changes = {"encoder": args.encoder} if getattr(args, "encoder", None) else {}
    changes |= {f"table.columns.{field}": name for field, name in getattr(args, "column", None) or []}
    for name, value in args.set or []:
        try:
            changes[name] = msgspec.yaml.decode(value)
        except msgspec.DecodeError as error:
            raise RequestError(f"Cannot set {name}: {first_line(error)}") from error
    return override(load_settings(args.config, kind) if args.config else kind(), changes)


def evaluate(args: Namespace) -> None:
    from absa_batch.extract.checkpoint import Checkpoint
    from absa_batch.extract.extractor import Extractor
    from absa_batch.train import evaluate
    from absa_batch.train.labelled import read_labelled

    examples = read_labelled(args.labelled)
    checkpoint = Checkpoint.find(args.model, args.model_format)
    if args.free or not checkpoint.format.gives_triplets:
        result = evaluate.evaluate_freely(checkpoint, examples, args.device, args.precision)
    else:
        result = evaluate.evaluate(Extractor.load(checkpoint, device=args.device, precision=args.precision), examples)
    print(json.dumps(result, ensure_ascii=False) if args.json else "\n".join(evaluate.describe(result)))


def fetch_airy(args: Namespace) -> None:
    from absa_batch.train import fetch

    fetch.fetch_airy(args.out, args.mirror)
    log.info("The Airy set is in %s. William and Khodra (2022) and their annotators labelled it.", args.out)


def train(args: Namespace) -> None:
    require_training_extra()
    from absa_batch.train import finetune

    f1 = finetune.train(_recipe(args, finetune.TrainRecipe), args.out, args.workers)
    print(f"Saved {args.out}, with dev F1 {f1:.2f}")


def compare(args: Namespace) -> None:
    require_training_extra()
    from absa_batch.train import compare

    for line in compare.compare(_recipe(args, compare.Comparison), args.out, args.workers):
        print(line, flush=True)


def distill(args: Namespace) -> None:
    require_training_extra()
    from absa_batch.train import distill

    f1 = distill.distill(_recipe(args, distill.DistillRecipe), args.out, args.workers)
    print(f"Saved {args.out}, with dev F1 {f1:.2f}")


def train_classifier(args: Namespace) -> None:
    require_training_extra()
    from absa_batch.train.polarity import fitting, search
    from absa_batch.train.polarity.recipe import ClassifierRecipe
    from absa_batch.train.polarity.reviews import read_polarity

    recipe = _recipe(args, ClassifierRecipe)
    if recipe.balance == "embedding":
        require_gensim()
    reviews = read_polarity(args.labelled, recipe)
    if args.search is not None:
        recipe = search.search(recipe, reviews, args.out, args.search)
    measures = fitting.train_classifier(recipe, reviews, args.out, args.workers)
    print(f"Saved {args.out}. On validation:", ", ".join(f"{k} {v:.3f}" for k, v in measures._asdict().items()))


def compare_classifiers(args: Namespace) -> None:
    require_training_extra()
    from absa_batch.train.polarity.experiment import METHODS, experiment
    from absa_batch.train.polarity.recipe import ClassifierRecipe
    from absa_batch.train.polarity.reviews import read_polarity

    recipe = _recipe(args, ClassifierRecipe)
    options = {"fits": args.fits, "methods": args.method or METHODS, "positive_share": args.positive_share}
    if "embedding" in options["methods"]:
        require_gensim()
    for line in experiment(recipe, read_polarity(args.labelled, recipe), args.out, **options):
        print(line, flush=True)
    log.info("Wrote table.md and curves.png in %s.", args.out)
