"""Distillation: teachers vote on labels for raw reviews, and a small mT5 learns from the result."""

import logging
import random
from collections.abc import Collection, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Annotated

import msgspec

from absa_batch.core.records import Example
from absa_batch.core.settings import Settings
from absa_batch.extract.checkpoint import model_folder
from absa_batch.train.labelled import read_labelled
from absa_batch.train.launch import launch
from absa_batch.train.spelling import Spelling
from absa_batch.train.student import FORMAT, Lesson, StudentRecipe, train_student
from absa_batch.train.tagger import TaggerRecipe
from absa_batch.train.teachers import Ballot, Teachers
from absa_batch.train.unlabelled import Factor, Source, draw_windows
from absa_batch.train.voting import dangling_words, elected, favour, tally
from absa_batch.train.workspace import claim, stage

log = logging.getLogger(__name__)


class Topics(Settings, frozen=True, kw_only=True):
    """What a missed complaint costs most for."""

    odds: Factor = 1.0
    """Multiplies the odds of a window's likeliest complaint about each topic."""
    words: Sequence[str] = ()
    """For each topic, its words in standard spelling, with spaces between them. They also count with -nya."""


class DistillRecipe(Settings, frozen=True, kw_only=True):
    """A whole distillation. `configs/bundled.yaml` is one."""

    seed: int = 0
    dev: str
    """Gold labels that only choose the best epoch and calibrate the confidence."""
    taggers: Sequence[TaggerRecipe] = ()
    """Teachers to train."""
    models: dict[str, float] = {}  # noqa: RUF012 - msgspec copies it
    """Fine-tuned teachers, as `--model` names them, and the weight of each one's vote."""
    unlabelled: list[Source]
    topics: Topics = Topics()
    doubts: Annotated[Sequence[Factor], msgspec.Meta(min_length=1)] = (1.0,)
    """Each epoch multiplies a window's odds by one of these, so a doubtful triplet is only taught at times."""
    student: StudentRecipe
    spelling: dict[str, list[str]] = {}  # noqa: RUF012
    """Informal spellings of each standard word."""

    def __post_init__(self) -> None:
        if not (self.taggers or self.models) or any(weight <= 0 for weight in self.models.values()):
            raise ValueError("name a teacher: `taggers`, or `models` with weights above zero")
        if not (self.models or all(source.tagger_weights for source in self.unlabelled)):
            raise ValueError("without `models`, every source needs `tagger_weights`")


def lessons(recipe: DistillRecipe, ballots: Iterable[tuple[Source, Ballot]], dangling: Collection[str]) -> list[Lesson]:
    """What the vote makes of each distinct window."""
    taught, rng, spelling = {}, random.Random(recipe.seed), Spelling(recipe.spelling)
    topics = [{word + end for word in words.split() for end in ("", "nya")} for words in recipe.topics.words]
    for source, ballot in ballots:
        words, weights = ballot.words, [*recipe.models.values(), *source.tagger_weights]
        chances = tally(words, list(zip(weights, ballot.beliefs, strict=False)), source.complaints, dangling)
        chances = favour(list(map(spelling.standardise, words)), chances, topics, recipe.topics.odds)
        if elected(words, chances, source.threshold).triplets or rng.random() < source.silent_share:
            taught[" ".join(words).lower()] = [
                elected(words, chances, source.threshold, odds) for odds in recipe.doubts
            ]
    return list(taught.values())


def _distill(recipe: DistillRecipe, dev: Sequence[Example], out: Path) -> float:
    spelling, seed = Spelling(recipe.spelling), recipe.seed
    gold = [example for labelled in recipe.student.train for example in labelled.read()]
    teachers = Teachers(list(recipe.models), recipe.taggers, spelling, dev=dev, seed=seed, out=out)
    drawn = [(source, draw_windows(source, dev, spelling, FORMAT.max_words, seed)) for source in recipe.unlabelled]
    taught = lessons(recipe, teachers.poll(drawn), dangling_words(gold))
    start = [str(model_folder(recipe.student.start_from))] if recipe.student.start_from else []
    work = stage(out, "student", recipe.student, recipe.spelling, seed, taught, gold, dev, files=start)
    log.info("Training the student on %d model-labelled windows and %d labelled ones.", len(taught), len(gold))
    return train_student(recipe.student, spelling, taught=taught, gold=gold, dev=dev, seed=seed, work=work, out=out)


def distill(recipe: DistillRecipe, out: Path, workers: int | None = None) -> float:
    """Write a checkpoint to `out` and return its dev F1. A stopped run goes on from `out/work`."""
    dev = read_labelled(Path(recipe.dev))
    claim(out, recipe)
    return launch(partial(_distill, recipe, dev, out.resolve()), workers, out)
