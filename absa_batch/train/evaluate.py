"""How a model does on a labelled file."""

from collections.abc import Sequence

from absa_batch.core.metrics import Score, score
from absa_batch.core.records import Example
from absa_batch.core.tasks import TASKS
from absa_batch.extract.extractor import Extractor


def evaluate(extractor: Extractor, examples: Sequence[Example]) -> dict[str, Score]:
    """The score of each task. The simpler tasks are read off the model's triplets."""
    predicted = extractor.label([example.words for example in examples])
    return {task: score(examples, predicted, task) for task in TASKS}
