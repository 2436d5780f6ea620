"""Asking teachers about windows, and keeping what they said so that none is asked twice."""

import logging
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import msgspec

from absa_batch.core.records import Example
from absa_batch.extract.checkpoint import model_folder
from absa_batch.extract.extractor import Extractor
from absa_batch.train import team
from absa_batch.train.spelling import Spelling
from absa_batch.train.tagger import Tagger, TaggerRecipe, train_tagger
from absa_batch.train.unlabelled import Source
from absa_batch.train.voting import Belief, beliefs_of, elected_by_one
from absa_batch.train.workspace import digest, stage

log = logging.getLogger(__name__)

_WINDOWS_PER_FILE = 500


class Ballot(msgspec.Struct):
    """What the teachers said about one window."""

    words: list[str]
    beliefs: list[list[Belief]]
    """Of each model, and then of each tagger that was asked."""

    def unanimous(self) -> bool:
        """Whether they all find the same triplets."""
        found = (elected_by_one(self.words, beliefs) for beliefs in self.beliefs)
        return len({frozenset(example.triplets) for example in found}) == 1

    def is_sure(self, least: float) -> bool:
        """Whether they all find the same triplets, with this confidence."""
        confident = all(beliefs and min(belief.chance for belief in beliefs) >= least for beliefs in self.beliefs)
        return confident and self.unanimous()


class _Part(NamedTuple):
    source: Source
    windows: Sequence[list[str]]
    file: Path


class Teachers:
    """Fine-tuned models, which are quick, and then taggers, which are slow and trained when first needed."""

    def __init__(
        self,
        models: Sequence[str],
        taggers: Sequence[TaggerRecipe],
        spelling: Spelling,
        *,
        dev: Sequence[Example],
        seed: int,
        out: Path,
    ) -> None:
        self._folders, self._recipes = [model_folder(name) for name in models], taggers
        self._spelling, self._dev, self._seed = spelling, dev, seed
        self._tagger_work = [
            stage(out, "tagger", recipe, spelling.informal, seed + n, dev, files=[each.path for each in recipe.train])
            for n, recipe in enumerate(taggers)
        ]
        names = [work.name for work in self._tagger_work]
        self._work = stage(out, "ballots", names, files=list(map(str, self._folders)))

    @cached_property
    def _models(self) -> list[Extractor]:
        return [Extractor.load(folder, device=str(team.device())) for folder in self._folders]

    def _ask(self, part: _Part, taggers: Sequence[Tagger]) -> list[Ballot]:
        source, said = part.source, [model.confidences(part.windows) for model in self._models]
        ballots = [Ballot(words, [beliefs_of(found[row]) for found in said]) for row, words in enumerate(part.windows)]
        open_ = [ballot for ballot in ballots if not (source.sure and ballot.is_sure(source.sure))]
        for tagger, recipe, _ in zip(taggers, self._recipes, source.tagger_weights, strict=False):
            styles = [labelled.style for labelled in recipe.train]
            style = source.style if source.style in styles else styles[0]
            for ballot, beliefs in zip(open_, tagger.read([(style, ballot.words) for ballot in open_]), strict=True):
                ballot.beliefs.append(beliefs)
            open_ = [ballot for ballot in open_ if not (source.sure and said and ballot.unanimous())]
        return ballots

    def poll(self, drawn: Sequence[tuple[Source, Sequence[list[str]]]]) -> list[tuple[Source, Ballot]]:
        """A ballot for each window of each source. The whole team calls this, and shares the work."""
        parts = []
        for source, windows in drawn:
            for start in range(0, len(windows), _WINDOWS_PER_FILE):
                some = windows[start : start + _WINDOWS_PER_FILE]
                name = digest(some, source.style, source.sure, len(source.tagger_weights))
                parts.append(_Part(source, some, self._work / f"{name}.msgpack"))
        todo = [part for part in parts if not part.file.exists()]
        team.wait()
        asked = max((len(part.source.tagger_weights) for part in todo), default=0)
        taggers = [
            train_tagger(recipe, self._spelling, self._dev, self._seed + n, self._tagger_work[n])
            for n, recipe in enumerate(self._recipes[:asked])
        ]
        self._work.mkdir(parents=True, exist_ok=True)
        for done, part in enumerate(mine := todo[team.rank() :: team.size()], start=1):
            partial = part.file.with_suffix(f".{team.rank()}")
            partial.write_bytes(msgspec.msgpack.encode(self._ask(part, taggers)))
            partial.replace(part.file)
            log.info("labelled %d of %d parts", done, len(mine))
        team.wait()
        decode = msgspec.msgpack.Decoder(list[Ballot]).decode
        return [(part.source, ballot) for part in parts for ballot in decode(part.file.read_bytes())]
