"""Multitask fine-tuning of a pretrained generative model, as in Indo LEGO-ABSA."""

import logging
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
import torch
from torch.nn.functional import cross_entropy
from transformers import AutoTokenizer

from absa_batch.core.records import Example
from absa_batch.core.settings import Count, Settings, Share
from absa_batch.core.tasks import TASK_LEVELS, TASKS
from absa_batch.extract.checkpoint import model_folder, reading_checkpoint
from absa_batch.extract.codec import Codec, Tokens
from absa_batch.extract.formats import CONFIG_KEY, AnswerStyle, ModelFormat, PromptStyle, paper_format, task_token
from absa_batch.extract.generator import first_token, load_model, padded
from absa_batch.train import team
from absa_batch.train.generative import Trainee, windowed
from absa_batch.train.labelled import read_labelled
from absa_batch.train.launch import launch
from absa_batch.train.loop import Schedule, fit
from absa_batch.train.supplementary import QUESTIONS, Kind, read_supplementary
from absa_batch.train.workspace import claim, stage

log = logging.getLogger(__name__)

Lesson = tuple[Tokens, Tokens]
"""A prompt and its answer."""


class TrainRecipe(Settings, frozen=True, kw_only=True):
    """One fine-tuning. docs/training.md describes each setting."""

    model: str = "bundled"
    train: str | list[str]
    dev: str
    tasks: list[str] = msgspec.field(default_factory=lambda: ["aste"])
    """Tasks, or levels of them."""
    prompt: PromptStyle | None = None
    answer: AnswerStyle | None = None
    """With neither of these two, a model keeps the format that it records."""
    repair: bool = False
    supplementary: dict[Kind, str] = {}  # noqa: RUF012 - msgspec copies it
    free_decoding: bool = False
    """Score dev as the papers do, without the engine's grammar."""
    lowercase: bool | None = None
    max_words: Count | None = None
    languages: tuple[str, ...] | None = None
    learning_rate: float = 3e-4
    weight_decay: float = 0.0
    dropout: Share | None = None
    """By default, the model's own."""
    schedule: Schedule
    seed: int = 0

    def __post_init__(self) -> None:
        if not self.tasks or not set(self.tasks) <= {*TASKS, *TASK_LEVELS}:
            raise ValueError(f"tasks are any of {', '.join([*TASKS, *TASK_LEVELS])}")
        if self.prompt == "none" and len(self.task_names) > 1:
            raise ValueError("several tasks need a prompt that tells them apart")

    @property
    def task_names(self) -> list[str]:
        """The tasks, with each level spelled out."""
        return list(dict.fromkeys(task for name in self.tasks for task in TASK_LEVELS.get(name, [name])))


def _format(recipe: TrainRecipe, recorded: object) -> ModelFormat:
    if recorded and not (recipe.prompt or recipe.answer):
        base = msgspec.convert(recorded, ModelFormat)
        if unknown := set(recipe.task_names) - {"aste", *base.tasks}:
            raise ValueError(f"it has no prompt for {', '.join(sorted(unknown))}. Set `prompt` and `answer`.")
    else:
        base = paper_format(recipe.prompt or "lego", recipe.answer or "lego", recipe.task_names)
    given = {name: getattr(recipe, name) for name in ("repair", "lowercase", "max_words", "languages")}
    return msgspec.structs.replace(base, **{name: value for name, value in given.items() if value is not None})


def _load(recipe: TrainRecipe, folder: Path) -> Trainee:
    with reading_checkpoint(recipe.model):
        model, tokenizer = (
            load_model(folder, recipe.dropout),
            AutoTokenizer.from_pretrained(folder, trust_remote_code=False),
        )
        model_format = _format(recipe, getattr(model.config, CONFIG_KEY, None))
    if recipe.prompt == "one_token":
        tokenizer.add_tokens([task_token(task) for task in TASKS])
    if len(tokenizer) > model.get_input_embeddings().num_embeddings:
        model.resize_token_embeddings(len(tokenizer))
    return Trainee(model.to(team.device()), tokenizer, model_format)


def _lessons(recipe: TrainRecipe, trainee: Trainee, examples: Sequence[Example]) -> Iterator[Lesson]:
    windows = list(windowed(examples, trainee.format.max_words))
    for task in recipe.task_names:
        codec = Codec(trainee.format, trainee.tokenizer, trainee.model.config.eos_token_id, task)
        for words, triplets in windows:
            pieces = [codec.word(word)[0] for word in words]
            yield codec.wrap("".join(pieces)), codec.answer(pieces, triplets)
    for kind, path in recipe.supplementary.items():
        for words, answer in read_supplementary(kind, Path(path)):
            if len(words) <= trainee.format.max_words:
                text = "".join(codec.word(word)[0] for word in words)
                yield text + codec.literal(QUESTIONS[kind]) + codec.eos, codec.literal(answer) + codec.eos


def _loss(model: Any, batch: Sequence[Lesson]) -> torch.Tensor:
    """Cross-entropy of the answers. The head, which is most of a multilingual model, skips padding and prompts."""
    first, device = chr(first_token(model)), model.device
    answers, real = padded([answer for _, answer in batch], device)
    if model.config.is_encoder_decoder:
        prompts, mask = padded([prompt for prompt, _ in batch], device)
        inputs = {"decoder_input_ids": padded([first + answer[:-1] for _, answer in batch], device)[0]}
        wanted = real
    else:
        prompts, mask = padded([first + prompt + answer[:-1] for prompt, answer in batch], device)
        starts = torch.tensor([[len(prompt)] for prompt, _ in batch], device=device)
        inputs, wanted = {}, mask & (torch.arange(mask.shape[1], device=device) >= starts)
    with model.get_output_embeddings().register_forward_pre_hook(lambda _, states: states[0][wanted]):
        logits = model(input_ids=prompts, attention_mask=mask.long(), use_cache=False, **inputs).logits
    return cross_entropy(logits.float(), answers[real])


def _train(recipe: TrainRecipe, examples: Sequence[Example], dev: Sequence[Example], out: Path) -> float:
    folder = model_folder(recipe.model)
    work = stage(out, "train", recipe, examples, dev, files=[str(folder), recipe.supplementary])
    torch.manual_seed(recipe.seed)
    trainee = _load(recipe, folder)
    lessons = list(_lessons(recipe, trainee, examples))
    log.info("Training %s on %d examples. Curves: tensorboard --logdir %s", recipe.model, len(lessons), work)
    parameters = trainee.model.parameters()
    best = fit(
        trainee.model,
        [torch.optim.AdamW(parameters, recipe.learning_rate, weight_decay=recipe.weight_decay, fused=True)],
        batches=lambda _, rng: recipe.schedule.batches(lessons, lambda lesson: len(lesson[0]), rng),
        loss=partial(_loss, trainee.model),
        evaluate=lambda: trainee.dev_f1(dev, free=recipe.free_decoding),
        schedule=recipe.schedule,
        seed=recipe.seed,
        work=work,
    )
    trainee.save(out, dev)
    return best


def train(recipe: TrainRecipe, out: Path, workers: int | None = None) -> float:
    """Write the best epoch's checkpoint to `out` and return its dev F1. A stopped run goes on from `out/work`."""
    paths = [recipe.train] if isinstance(recipe.train, str) else recipe.train
    examples = [example for path in paths for example in read_labelled(Path(path))]
    dev = read_labelled(Path(recipe.dev))
    claim(out, recipe)
    return launch(partial(_train, recipe, examples, dev, out.resolve()), workers, out)
