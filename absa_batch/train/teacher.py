"""The teacher: a pretrained encoder that tags aspects and opinions, then labels each pair.

Shapes: B examples, W words, P pairs, D encoder width.
"""

import random
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy
from transformers import AutoModel, AutoTokenizer

from absa_batch.core.metrics import score
from absa_batch.core.records import SENTIMENTS, Example, Span, WordTriplet
from absa_batch.core.settings import Count, Settings
from absa_batch.extract.int8 import Int8Matrix
from absa_batch.train.loop import Schedule, fit, shuffled_batches
from absa_batch.train.spelling import Spelling

OUTSIDE, BEGIN, INSIDE = range(3)
UNRELATED = len(SENTIMENTS)
_MAX_GAP = 16
_PAIR_WIDTH = 256
_PREDICT_TOKENS = 768

Pair = tuple[int, Span | None, Span]
"""An example's row in its batch, an aspect and an opinion."""


class TeacherRecipe(Settings, frozen=True, kw_only=True):
    """How the teacher is built and trained."""

    encoder: str
    """A BERT-like encoder, as a folder or hub name."""
    layers: Count
    """How many of its layers are kept, from the bottom."""
    frozen_layers: int = 0
    """How many of those stay as pretrained. The embeddings always do."""
    learning_rate: float
    head_learning_rate: float
    schedule: Schedule


def span_tags(spans: Iterable[Span | None], length: int) -> list[int]:
    """Begin, inside or outside, for each of `length` positions."""
    tags = [OUTSIDE] * length
    for start, end in sorted(span for span in spans if span):
        tags[start:end] = [BEGIN, *[INSIDE] * (end - start - 1)][: end - start]
    return tags


def _tagged_spans(tags: Sequence[int]) -> list[Span]:
    spans: list[Span] = []
    for i, tag in enumerate(tags):
        if tag == INSIDE and spans and spans[-1][1] == i:
            spans[-1] = (spans[-1][0], i + 1)
        elif tag != OUTSIDE:
            spans.append((i, i + 1))
    return spans


def _gap_bucket(aspect: Span | None, opinion: Span) -> int:
    if aspect is None:
        return 0
    gap = opinion[0] - aspect[1] + 1 if aspect < opinion else opinion[1] - aspect[0] - 1
    return 1 + _MAX_GAP + max(-_MAX_GAP, min(_MAX_GAP, gap))


class _Int8Linear(nn.Module):
    """Stands in for a linear layer whose inputs have a few very large features, as BERT's do.

    Rounding would drown the other features, so the large ones are scaled down and their weights
    scaled up (SmoothQuant, Xiao et al. 2023). The first batch shows which they are.
    """

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self.linear = linear
        self.matrix: Int8Matrix | None = None

    def forward(self, x: Tensor) -> Tensor:
        rows = x.flatten(0, -2)
        if self.matrix is None:
            self.spread = (rows.abs().amax(0).clamp(min=0.3) / self.linear.weight.abs().amax(0)).sqrt()
            self.matrix = Int8Matrix(self.linear.weight * self.spread)
        return self.matrix(rows / self.spread).add_(self.linear.bias).view(*x.shape[:-1], -1)


class Teacher(nn.Module):
    """Accurate and slow. It labels the text that the student learns from."""

    def __init__(self, recipe: TeacherRecipe, spelling: Spelling) -> None:
        super().__init__()
        self.spelling = spelling
        self.tokenizer = AutoTokenizer.from_pretrained(recipe.encoder)
        self.encoder = AutoModel.from_pretrained(
            recipe.encoder, num_hidden_layers=recipe.layers, add_pooling_layer=False
        )
        self.encoder.embeddings.requires_grad_(False)
        self.encoder.encoder.layer[: recipe.frozen_layers].requires_grad_(False)
        width = self.encoder.config.hidden_size
        self.tags = nn.Linear(width, 2 * 3)
        self.aspect = nn.Linear(width, _PAIR_WIDTH)
        self.opinion = nn.Linear(width, _PAIR_WIDTH)
        self.implicit = nn.Parameter(torch.zeros(width))
        self.gap = nn.Embedding(2 * _MAX_GAP + 2, _PAIR_WIDTH)
        self.relation = nn.Sequential(
            nn.Linear(4 * _PAIR_WIDTH, _PAIR_WIDTH), nn.GELU(), nn.Linear(_PAIR_WIDTH, UNRELATED + 1)
        )

    def quantise(self) -> None:
        """Switch the encoder to int8, which labels faster and can no longer be trained."""
        for name, module in list(self.encoder.named_modules()):
            if isinstance(module, nn.Linear):
                self.encoder.set_submodule(name, _Int8Linear(module))

    def num_tokens(self, words: Sequence[str]) -> int:
        """How long the encoder's input is for these words."""
        return len(self.tokenizer(" ".join(map(self.spelling.standardise, words))).input_ids)

    def _word_states(self, texts: Sequence[Sequence[str]]) -> Tensor:
        """The state of each word's first piece."""
        standard = [list(map(self.spelling.standardise, words)) for words in texts]
        inputs = self.tokenizer(standard, is_split_into_words=True, padding=True, return_tensors="pt")
        first_BW = torch.zeros(len(texts), max(map(len, texts)), dtype=torch.long)
        for row in range(len(texts)):
            firsts = {w: i for i, w in reversed(list(enumerate(inputs.word_ids(row)))) if w is not None}
            first_BW[row, list(firsts)] = torch.tensor(list(firsts.values()), dtype=torch.long)
        states: Tensor = self.encoder(**inputs).last_hidden_state
        return states[torch.arange(len(texts))[:, None], first_BW]

    def _relations(self, states_BWD: Tensor, pairs: Sequence[Pair]) -> Tensor:
        """Logits over the sentiments and `UNRELATED` for each pair."""
        rows_P = torch.tensor([row for row, _, _ in pairs])
        sums_BWD = nn.functional.pad(states_BWD.cumsum(1), (0, 0, 1, 0))

        def mean(spans: list[Span]) -> Tensor:
            start_P, end_P = torch.tensor(spans).unbind(1)
            total_PD = sums_BWD[rows_P, end_P] - sums_BWD[rows_P, start_P]
            return total_PD / (end_P - start_P).clamp(min=1)[:, None]

        implicit_P1 = torch.tensor([[aspect is None] for _, aspect, _ in pairs])
        aspect = self.aspect(mean([a or (0, 0) for _, a, _ in pairs]) + implicit_P1 * self.implicit)
        opinion = self.opinion(mean([o for _, _, o in pairs]))
        gap = self.gap(torch.tensor([_gap_bucket(a, o) for _, a, o in pairs]))
        logits: Tensor = self.relation(torch.cat([aspect, opinion, aspect * opinion, gap], dim=1))
        return logits

    def loss(self, batch: Sequence[Example]) -> Tensor:
        """Tagging loss plus pairing loss."""
        states_BWD = self._word_states([example.words for example in batch])
        tags = torch.full((*states_BWD.shape[:2], 2), -100)
        pairs: list[Pair] = []
        relations: list[int] = []
        for row, (words, triplets) in enumerate(batch):
            aspects = list(dict.fromkeys([None, *(t.aspect for t in triplets)]))
            opinions = list(dict.fromkeys(t.opinion for t in triplets))
            tags[row, : len(words), 0] = torch.tensor(span_tags(aspects, len(words)))
            tags[row, : len(words), 1] = torch.tensor(span_tags(opinions, len(words)))
            known = {(t.aspect, t.opinion): SENTIMENTS.index(t.sentiment) for t in triplets}
            pairs += [(row, a, o) for a in aspects for o in opinions]
            relations += [known.get((a, o), UNRELATED) for a in aspects for o in opinions]
        loss = 2 * cross_entropy(self.tags(states_BWD).view(-1, 3), tags.view(-1))
        if pairs:
            loss = loss + cross_entropy(self._relations(states_BWD, pairs), torch.tensor(relations))
        return loss

    def _label_batch(self, texts: Sequence[list[str]]) -> list[Example]:
        states_BWD = self._word_states(texts)
        tags = self.tags(states_BWD).unflatten(2, (2, 3)).argmax(3).transpose(1, 2).tolist()
        groups: list[list[Pair]] = []
        for row, words in enumerate(texts):
            aspects, opinions = (_tagged_spans(kind[: len(words)]) for kind in tags[row])
            groups += [[(row, a, o) for a in [None, *aspects]] for o in opinions]
        examples = [Example(words, []) for words in texts]
        if not groups:
            return examples
        chances = self._relations(states_BWD, [pair for g in groups for pair in g]).softmax(1)
        for group, rows in zip(groups, chances.split([len(g) for g in groups]), strict=True):
            unrelated = rows[:, UNRELATED].tolist()
            # Each opinion keeps its likeliest aspect, and any other explicit one that is likely.
            best = unrelated.index(min(unrelated))
            for i, (row, aspect, opinion) in enumerate(group):
                if i == best or (best and aspect and unrelated[i] < 0.5):
                    sentiment = SENTIMENTS[int(rows[i, :UNRELATED].argmax())]
                    examples[row].triplets.append(WordTriplet(aspect, opinion, sentiment))
        return examples

    @torch.inference_mode()
    def label(self, texts: Sequence[list[str]]) -> list[Example]:
        """The triplets of each text, in the order given."""
        sizes = [self.num_tokens(words) for words in texts]
        found: dict[int, Example] = {}
        for rows in shuffled_batches(range(len(texts)), sizes.__getitem__, _PREDICT_TOKENS, random.Random(0)):
            found.update(zip(rows, self._label_batch([texts[i] for i in rows]), strict=True))
        return [found[i] for i in range(len(texts))]


def train_teacher(
    recipe: TeacherRecipe,
    spelling: Spelling,
    train: Sequence[Example],
    dev: Sequence[Example],
    seed: int,
    state_file: Path,
) -> Teacher:
    """Fine-tune the teacher, or reload it when `state_file` holds a finished run."""
    torch.manual_seed(seed)
    teacher = Teacher(recipe, spelling)
    pretrained = [p for p in teacher.encoder.parameters() if p.requires_grad]
    heads = [p for name, p in teacher.named_parameters() if not name.startswith("encoder.")]
    groups: list[dict[str, Any]] = [{"params": pretrained}, {"params": heads, "lr": recipe.head_learning_rate}]
    optimizer = torch.optim.AdamW(groups, lr=recipe.learning_rate, fused=True)
    sized = [(teacher.num_tokens(example.words), example) for example in train]
    fit(
        teacher,
        [optimizer],
        batches=lambda _, rng: shuffled_batches(sized, lambda s: s[0], recipe.schedule.batch_tokens, rng),
        loss=lambda batch: teacher.loss([example for _, example in batch]),
        evaluate=lambda: score(dev, teacher.label([example.words for example in dev])).f1,
        schedule=recipe.schedule,
        seed=seed,
        state_file=state_file,
    )
    return teacher
