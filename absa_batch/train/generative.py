"""What every generative model in training needs: windows to learn, a dev score, calibration and saving."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import msgspec
from tokenizers import Tokenizer

from absa_batch.core.metrics import Tuples, score, score_tuples, tuples
from absa_batch.core.records import Example, WordTriplet
from absa_batch.core.tasks import TASKS
from absa_batch.core.words import split_windows
from absa_batch.extract.checkpoint import engine_shape
from absa_batch.extract.extractor import Engine, Extractor
from absa_batch.extract.formats import CONFIG_KEY, Calibration, ModelFormat
from absa_batch.extract.generator import Generator
from absa_batch.extract.ops import choose_ops
from absa_batch.train import team
from absa_batch.train.calibration import fit_calibration, outcomes


def windowed(examples: Iterable[Example], max_words: int) -> Iterator[Example]:
    """The examples, cut as the model will see them. An aspect outside its opinion's window is implicit there."""
    for words, triplets in examples:
        for start, end, _, _ in split_windows(words, max_words):
            kept = [
                WordTriplet(
                    (a[0] - start, a[1] - start) if a and start <= a[0] and a[1] <= end else None,
                    (o[0] - start, o[1] - start),
                    sentiment,
                )
                for a, o, sentiment in triplets
                if start <= o[0] and o[1] <= end
            ]
            yield Example(words[start:end], kept)


def asked(generator: Generator, texts: Sequence[Sequence[str]], task: str) -> list[Tuples]:
    """The tuples that a model says to the task's own prompt. One that is not in the text still counts."""
    found = []
    for mentions, _ in generator.triplets([generator.codec.prompt(words) for words in texts]):
        spelled = [
            {"aspect": a and generator.spell(a), "opinion": generator.spell(o), "sentiment": sentiment}
            for a, o, sentiment, _ in mentions
        ]
        found.append(Counter(tuple(said[element] for element in TASKS[task]) for said in spelled))
    return found


class Trainee:
    """A transformers model, with its tokenizer and format."""

    def __init__(self, model: Any, tokenizer: Any, model_format: ModelFormat) -> None:
        self.model, self._named_tokenizer = model, tokenizer
        self.tokenizer: Tokenizer = tokenizer.backend_tokenizer
        self.format = msgspec.structs.replace(model_format, calibration=Calibration(), min_confidence=0.0)

    def extractor(self) -> Extractor:
        """The present weights, run as `score` would run them."""
        if shape := engine_shape(self.model.config.to_dict(), self.format):
            ops = choose_ops(str(team.device()), None)
            return Extractor(Engine(shape, self.format, self.model.state_dict(), self.tokenizer, ops))
        return Extractor(Generator(self.model, self.format, self.tokenizer))

    def dev_f1(self, dev: Sequence[Example], *, free: bool = False) -> float:
        """F1 on triplets or, for a model that gives none, on its first task. `free` decodes as the papers do."""
        texts = [example.words for example in dev]
        if self.format.gives_triplets and not free:
            return score(dev, team.share(self.extractor().label, texts)).f1
        task = "aste" if self.format.gives_triplets else next(iter(self.format.tasks))
        generator = Generator(self.model, self.format, self.tokenizer, task)
        said = team.share(lambda part: asked(generator, part, task), texts)
        return score_tuples((tuples(example, task) for example in dev), said).f1

    def save(self, out: Path, dev: Sequence[Example], min_confidence: float = 0.0) -> None:
        """Calibrate the confidence on dev, and write a checkpoint as transformers does."""
        recorded = self.format
        if recorded.gives_triplets:
            found = team.share(self.extractor().confidences, [example.words for example in dev])
            calibration = fit_calibration(outcomes(dev, found))
            recorded = msgspec.structs.replace(recorded, calibration=calibration, min_confidence=min_confidence)
        if team.leads():
            setattr(self.model.config, CONFIG_KEY, msgspec.to_builtins(recorded))
            self._named_tokenizer.save_pretrained(out)
            self.model.save_pretrained(out)
        team.wait()
