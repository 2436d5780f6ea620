"""Distillation: train a teacher, have it label raw reviews, and train a small mT5 on the result."""

import logging
from functools import cache
from pathlib import Path

import msgspec

from absa_batch.core.errors import RequestError
from absa_batch.core.records import Example
from absa_batch.core.settings import Settings
from absa_batch.train.labelled import read_labelled, write_labelled
from absa_batch.train.spelling import Spelling
from absa_batch.train.student import FORMAT, StudentRecipe, train_student
from absa_batch.train.teacher import Teacher, TeacherRecipe, train_teacher
from absa_batch.train.unlabelled import Source, draw_windows

log = logging.getLogger(__name__)

_WINDOWS_PER_FILE = 5000


class DistillRecipe(Settings, frozen=True, kw_only=True):
    """A whole distillation. `configs/bundled.yaml` is one."""

    seed: int = 0
    train: str
    """Gold labels, for both teacher and student."""
    dev: str
    """Gold labels that only choose the best epoch."""
    teacher: TeacherRecipe
    unlabelled: list[Source]
    student: StudentRecipe
    spelling: dict[str, list[str]] = {}  # noqa: RUF012 - msgspec copies it
    """Informal spellings of each standard word."""


def _claim(work: Path, recipe: DistillRecipe) -> None:
    """Saved progress is only valid for the recipe that made it."""
    saved, wanted = work / "recipe.json", msgspec.json.format(msgspec.json.encode(recipe))
    if saved.exists() and saved.read_bytes() != wanted:
        raise RequestError(f"{work} holds a run of another recipe. Choose another --out.")
    work.mkdir(parents=True, exist_ok=True)
    saved.write_bytes(wanted)


def distill(recipe: DistillRecipe, out: Path) -> float:
    """Write a checkpoint to `out` and return its dev F1. A stopped run goes on from `out/work`."""
    gold, dev = read_labelled(Path(recipe.train)), read_labelled(Path(recipe.dev))
    spelling, work = Spelling(recipe.spelling), out / "work"
    windows = draw_windows(recipe.unlabelled, dev, spelling, FORMAT.max_words, recipe.seed)
    _claim(work, recipe)

    @cache
    def teacher() -> Teacher:
        trained = train_teacher(recipe.teacher, spelling, gold, dev, recipe.seed, work / "teacher.pt")
        trained.quantise()
        return trained

    taught: list[Example] = []
    for number, start in enumerate(range(0, len(windows), _WINDOWS_PER_FILE)):
        path = work / f"labels-{number:03}.txt"
        if not path.exists():
            write_labelled(path, teacher().label(windows[start : start + _WINDOWS_PER_FILE]))
            log.info("labelled %d of %d windows", min(start + _WINDOWS_PER_FILE, len(windows)), len(windows))
        taught += read_labelled(path)
    teacher.cache_clear()
    return train_student(
        recipe.student, spelling, taught=taught, gold=gold, dev=dev, seed=recipe.seed, work=work, out=out
    )
