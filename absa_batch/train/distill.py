"""Distillation: teachers vote on labels for raw reviews, and a small mT5 learns from the result."""

import logging
import random
from collections.abc import Collection, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

import msgspec

from absa_batch.core.records import Example
from absa_batch.core.settings import Settings
from absa_batch.extract.checkpoint import model_folder
from absa_batch.extract.extractor import Extractor
from absa_batch.train import team
from absa_batch.train.labelled import read_labelled
from absa_batch.train.launch import launch
from absa_batch.train.spelling import Spelling
from absa_batch.train.student import FORMAT, StudentRecipe, train_student
from absa_batch.train.tagger import Tagger, TaggerRecipe, train_tagger
from absa_batch.train.unlabelled import Source, draw_windows
from absa_batch.train.voting import Belief, beliefs_of, dangling_words, passes_over_cue, vote
from absa_batch.train.workspace import claim, digest, stage

log = logging.getLogger(__name__)

_WINDOWS_PER_FILE = 500

Ballots = list[list[list[Belief]]]
"""For each window, the beliefs of each model and then, unless it was spared, of the tagger."""


class DistillRecipe(Settings, frozen=True, kw_only=True):
    """A whole distillation. `configs/bundled.yaml` is one."""

    seed: int = 0
    dev: str
    """Gold labels that only choose the best epoch and calibrate the confidence."""
    tagger: TaggerRecipe | None = None
    """A teacher to train."""
    models: dict[str, float] = {}  # noqa: RUF012 - msgspec copies it
    """Fine-tuned teachers, as `--model` names them, and the weight of each one's vote."""
    unlabelled: list[Source]
    complaint_cues: list[str] = []  # noqa: RUF012
    """Words that announce a complaint. A window in which the teachers find none after one is left out."""
    student: StudentRecipe
    spelling: dict[str, list[str]] = {}  # noqa: RUF012
    """Informal spellings of each standard word."""

    def __post_init__(self) -> None:
        if not (self.tagger or self.models) or any(weight <= 0 for weight in self.models.values()):
            raise ValueError("name a teacher: a `tagger`, or `models` with weights above zero")


class _Part(NamedTuple):
    place: float
    """How far through its source it lies."""
    source: Source
    windows: list[list[str]]
    file: Path


class _Teachers:
    """Labels windows, and keeps what the teachers said so that none is asked twice."""

    def __init__(self, recipe: DistillRecipe, dev: Sequence[Example], out: Path) -> None:
        self.recipe, self.dev, self.spelling = recipe, dev, Spelling(recipe.spelling)
        self.folders = [model_folder(name) for name in recipe.models]
        files = [labelled.path for labelled in recipe.tagger.train] if recipe.tagger else []
        self.tagger_work = stage(out, "tagger", recipe.tagger, recipe.spelling, recipe.seed, dev, files=files)
        self.work = stage(out, "labels", self.tagger_work.name, files=list(map(str, self.folders)))

    @cached_property
    def models(self) -> list[Extractor]:
        return [Extractor.load(folder, device=str(team.device())) for folder in self.folders]

    def parts(self) -> list[_Part]:
        parts = []
        for source in self.recipe.unlabelled:
            windows = draw_windows(source, self.dev, self.spelling, FORMAT.max_words, self.recipe.seed)
            for start in range(0, len(windows), _WINDOWS_PER_FILE):
                some = windows[start : start + _WINDOWS_PER_FILE]
                file = self.work / f"{digest(some, source.style, source.sure)}.msgpack"
                parts.append(_Part(start / len(windows), source, some, file))
        return sorted(parts, key=lambda part: part.place)

    def ask(self, part: _Part, tagger: Tagger | None) -> Ballots:
        said = [model.confidences(part.windows) for model in self.models]
        ballots = [[beliefs_of(found[row]) for found in said] for row in range(len(part.windows))]

        def is_sure(row: int) -> bool:
            agreed = said and all(found[row] and found[row].keys() == said[0][row].keys() for found in said)
            return bool(agreed and part.source.sure and min(min(f[row].values()) for f in said) >= part.source.sure)

        if tagger:
            rows = [row for row in range(len(ballots)) if not is_sure(row)]
            for row, beliefs in zip(
                rows, tagger.believe([(part.source.style, part.windows[r]) for r in rows]), strict=True
            ):
                ballots[row].append(beliefs)
        return ballots

    def label(self, dangling: Collection[str]) -> list[Example]:
        parts = self.parts()
        todo = [part for part in parts if not part.file.exists()]
        team.wait()
        recipe = self.recipe.tagger
        tagger = (
            train_tagger(recipe, self.spelling, self.dev, self.recipe.seed, self.tagger_work)
            if todo and recipe
            else None
        )
        self.work.mkdir(parents=True, exist_ok=True)
        for done, part in enumerate(mine := todo[team.rank() :: team.size()], start=1):
            partial_file = part.file.with_suffix(f".{team.rank()}")
            partial_file.write_bytes(msgspec.msgpack.encode(self.ask(part, tagger)))
            partial_file.replace(part.file)
            log.info("labelled %d of %d parts", done, len(mine))
        team.wait()

        taught, rng = {}, random.Random(self.recipe.seed)
        for _, source, windows, file in parts:
            weights = [*self.recipe.models.values(), source.tagger_weight]
            for words, ballot in zip(windows, msgspec.msgpack.decode(file.read_bytes(), type=Ballots), strict=True):
                votes = list(zip(weights, ballot, strict=False))
                example = vote(words, votes, source.threshold, source.complaints, dangling)
                kept = example.triplets or rng.random() < source.silent_share
                if kept and not passes_over_cue(example, self.recipe.complaint_cues):
                    taught[" ".join(words).lower()] = example
        return list(taught.values())


def _distill(recipe: DistillRecipe, dev: Sequence[Example], out: Path) -> float:
    gold = [example for labelled in recipe.student.train for example in labelled.read()]
    taught = _Teachers(recipe, dev, out).label(dangling_words(gold))
    start = [str(model_folder(recipe.student.start_from))] if recipe.student.start_from else []
    work = stage(out, "student", recipe.student, recipe.spelling, recipe.seed, taught, gold, dev, files=start)
    log.info("Training the student on %d model-labelled windows and %d labelled ones.", len(taught), len(gold))
    return train_student(
        recipe.student,
        Spelling(recipe.spelling),
        taught=taught,
        gold=gold,
        dev=dev,
        seed=recipe.seed,
        work=work,
        out=out,
    )


def distill(recipe: DistillRecipe, out: Path, workers: int | None = None) -> float:
    """Write a checkpoint to `out` and return its dev F1. A stopped run goes on from `out/work`."""
    dev = read_labelled(Path(recipe.dev))
    claim(out, recipe)
    return launch(partial(_distill, recipe, dev, out.resolve()), workers, out)
