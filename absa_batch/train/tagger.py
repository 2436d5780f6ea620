"""The tagger: a pretrained encoder that marks aspects and opinions, then labels each pair.

Shapes: B examples, W words, P pairs, D encoder width.
"""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy
from transformers import AutoModel, AutoTokenizer

from absa_batch.core.metrics import score
from absa_batch.core.records import SENTIMENTS, Example, Span
from absa_batch.core.settings import Count, Settings
from absa_batch.extract.checkpoint import reading_checkpoint
from absa_batch.extract.ops import precisions
from absa_batch.train import team
from absa_batch.train.adapters import adapt, merge, quantise
from absa_batch.train.labelled import LabelledSet
from absa_batch.train.loop import Schedule, fit, sized_batches
from absa_batch.train.spelling import Spelling
from absa_batch.train.voting import Belief, elected_by_one

OUTSIDE, BEGIN, INSIDE = range(3)
UNRELATED = len(SENTIMENTS)
_MAX_GAP = 16
_MAX_SPAN_WORDS = 10
_MIN_CHANCE = 0.04
_PAIR_WIDTH = 256
_PREDICT_TOKENS = 768
_SAMPLE_TEXTS = 24

Pair = tuple[int, Span | None, Span]
"""An example's row in its batch, an aspect and an opinion."""
Styled = tuple[str, list[str]]
"""Whose conventions to follow, and the words."""


class TaggerRecipe(Settings, frozen=True, kw_only=True):
    """How a tagger is built and trained."""

    encoder: str
    """A BERT-like encoder, as a folder or hub name."""
    layers: Count
    """How many of its layers are kept, from the bottom."""
    frozen_layers: int = 0
    """How many of those get no adapter."""
    rank: Count = 16
    """Of the adapters."""
    train: list[LabelledSet]
    """The first one's style is also dev's."""
    learning_rate: float
    head_learning_rate: float
    schedule: Schedule


def span_tags(spans: Iterable[Span | None], length: int) -> list[int]:
    """Begin, inside or outside, for each of `length` positions."""
    tags = [OUTSIDE] * length
    for start, end in sorted(span for span in spans if span):
        tags[start:end] = [BEGIN, *[INSIDE] * (end - start - 1)][: end - start]
    return tags


def _likely_spans(chances: Sequence[Sequence[float]]) -> dict[Span, float]:
    """Spans and their chances. The tags of one span rise and fall together, so the weakest one counts."""
    spans = {}
    for start, first in enumerate(chances):
        chance = first[BEGIN] + first[INSIDE] * (chances[start - 1][OUTSIDE] if start else 1.0)
        for end in range(start + 1, min(start + _MAX_SPAN_WORDS, len(chances)) + 1):
            goes_on = min(chance, chances[end][INSIDE]) if end < len(chances) else 0.0
            if chance - goes_on > _MIN_CHANCE:
                spans[start, end] = chance - goes_on
            chance = goes_on
    return spans


def _gap_bucket(aspect: Span | None, opinion: Span) -> int:
    if aspect is None:
        return 0
    gap = opinion[0] - aspect[1] + 1 if aspect < opinion else opinion[1] - aspect[0] - 1
    return 1 + _MAX_GAP + max(-_MAX_GAP, min(_MAX_GAP, gap))


class Tagger(nn.Module):
    """Accurate and slow. It labels the text that a student learns from."""

    def __init__(self, recipe: TaggerRecipe, spelling: Spelling, sample: Sequence[Styled]) -> None:
        super().__init__()
        self.spelling = spelling
        with reading_checkpoint(recipe.encoder):
            self.tokenizer = AutoTokenizer.from_pretrained(recipe.encoder, trust_remote_code=False)
            # Dropout is slow on a CPU, and small adapters need none.
            options = {"hidden_dropout_prob": 0.0, "attention_probs_dropout_prob": 0.0, "add_pooling_layer": False}
            self.encoder = AutoModel.from_pretrained(
                recipe.encoder, num_hidden_layers=recipe.layers, trust_remote_code=False, **options
            )
        self.encoder.requires_grad_(False)
        if precisions(team.device())[0] == "int8":
            quantise(self.encoder, self._inputs(sample))
        adapt(self.encoder.encoder.layer[recipe.frozen_layers :], recipe.rank)
        width = self.encoder.config.hidden_size
        self.dropout = nn.Dropout(0.1)
        self.tags = nn.Linear(width, 2 * 3)
        self.aspect = nn.Linear(width, _PAIR_WIDTH)
        self.opinion = nn.Linear(width, _PAIR_WIDTH)
        self.implicit = nn.Parameter(torch.zeros(width))
        self.gap = nn.Embedding(2 * _MAX_GAP + 2, _PAIR_WIDTH)
        self.relation = nn.Sequential(
            nn.Linear(4 * _PAIR_WIDTH, _PAIR_WIDTH), nn.GELU(), nn.Linear(_PAIR_WIDTH, UNRELATED + 1)
        )
        self.to(team.device())

    def _inputs(self, texts: Sequence[Styled]) -> Any:
        standard = [[style, *map(self.spelling.standardise, words)] for style, words in texts]
        return self.tokenizer(standard, is_split_into_words=True, padding=True, truncation=True, return_tensors="pt")

    def num_tokens(self, words: Sequence[str]) -> int:
        """About how long the encoder's input is for these words."""
        return len(self.tokenizer(" ".join(map(self.spelling.standardise, words))).input_ids)

    def _word_states(self, texts: Sequence[Styled]) -> Tensor:
        """The state of each word's first piece."""
        inputs = self._inputs(texts)
        first_BW = torch.zeros(len(texts), 1 + max(len(words) for _, words in texts), dtype=torch.long)
        for row in range(len(texts)):
            firsts = {w: i for i, w in reversed(list(enumerate(inputs.word_ids(row)))) if w is not None}
            first_BW[row, list(firsts)] = torch.tensor(list(firsts.values()), dtype=torch.long)
        states: Tensor = self.dropout(self.encoder(**inputs.to(team.device())).last_hidden_state)
        return states[torch.arange(len(texts))[:, None], first_BW[:, 1:]]

    def _relations(self, states_BWD: Tensor, pairs: Sequence[Pair]) -> Tensor:
        """Logits over the sentiments and `UNRELATED` for each pair."""
        rows_P = torch.tensor([row for row, _, _ in pairs])
        sums_BWD = nn.functional.pad(states_BWD.cumsum(1), (0, 0, 1, 0))

        def mean(spans: list[Span]) -> Tensor:
            start_P, end_P = torch.tensor(spans, device=team.device()).unbind(1)
            total_PD = sums_BWD[rows_P, end_P] - sums_BWD[rows_P, start_P]
            return total_PD / (end_P - start_P).clamp(min=1)[:, None]

        implicit_P1 = states_BWD.new_tensor([[aspect is None] for _, aspect, _ in pairs])
        aspect = self.aspect(mean([a or (0, 0) for _, a, _ in pairs]) + implicit_P1 * self.implicit)
        opinion = self.opinion(mean([o for _, _, o in pairs]))
        gap = self.gap(torch.tensor([_gap_bucket(a, o) for _, a, o in pairs], device=team.device()))
        logits: Tensor = self.relation(torch.cat([aspect, opinion, aspect * opinion, gap], dim=1))
        return logits

    def loss(self, batch: Sequence[tuple[str, Example]]) -> Tensor:
        """Tagging loss plus pairing loss."""
        states_BWD = self._word_states([(style, example.words) for style, example in batch])
        tags = torch.full((*states_BWD.shape[:2], 2), -100)
        pairs: list[Pair] = []
        relations: list[int] = []
        for row, (_, (words, triplets)) in enumerate(batch):
            aspects = list(dict.fromkeys([None, *(t.aspect for t in triplets)]))
            opinions = list(dict.fromkeys(t.opinion for t in triplets))
            tags[row, : len(words), 0] = torch.tensor(span_tags(aspects, len(words)))
            tags[row, : len(words), 1] = torch.tensor(span_tags(opinions, len(words)))
            known = {(t.aspect, t.opinion): SENTIMENTS.index(t.sentiment) for t in triplets}
            pairs += [(row, a, o) for a in aspects for o in opinions]
            relations += [known.get((a, o), UNRELATED) for a in aspects for o in opinions]
        loss = 2 * cross_entropy(self.tags(states_BWD).view(-1, 3), tags.view(-1).to(team.device()))
        if pairs:
            wanted_P = torch.tensor(relations, device=team.device())
            loss = loss + cross_entropy(self._relations(states_BWD, pairs), wanted_P)
        return loss

    def _believe(self, texts: Sequence[Styled]) -> list[list[Belief]]:
        states_BWD = self._word_states(texts)
        tags = self.tags(states_BWD).unflatten(2, (2, 3)).softmax(3).transpose(1, 2).tolist()
        candidates = []
        for row, (_, words) in enumerate(texts):
            explicit, opinions = (_likely_spans(kind[: len(words)]) for kind in tags[row])
            aspects: list[tuple[Span | None, float]] = [(None, 1.0), *explicit.items()]
            candidates += [(row, opinion, chance, aspects) for opinion, chance in opinions.items()]
        beliefs: list[list[Belief]] = [[] for _ in texts]
        if not candidates:
            return beliefs
        pairs = [(row, aspect, opinion) for row, opinion, _, aspects in candidates for aspect, _ in aspects]
        relations = self._relations(states_BWD, pairs).softmax(1)[:, :UNRELATED].cpu()
        for (row, opinion, chance, aspects), related in zip(
            candidates, relations.split([len(aspects) for *_, aspects in candidates]), strict=True
        ):
            # An aspect is tagged only where its opinion is, so its chance is taken given the opinion's.
            related = related * torch.tensor([[min(1.0, tagged / chance)] for _, tagged in aspects]) + 1e-9
            shares = (related.sum(1) / related.sum().clamp(max=1)).tolist()
            likely = [(aspect, share) for (aspect, _), share in zip(aspects, shares, strict=True) if share > 0.01]
            beliefs[row].append(Belief(opinion, chance, likely, (related.sum(0) / related.sum()).tolist()))
        return beliefs

    @torch.inference_mode()
    def read(self, texts: Sequence[Styled]) -> list[list[Belief]]:
        """The candidate opinions of each text, in the order given."""
        sizes = [self.num_tokens(words) for _, words in texts]
        found: dict[int, list[Belief]] = {}
        for rows in sized_batches(range(len(texts)), sizes.__getitem__, _PREDICT_TOKENS):
            found.update(zip(rows, self._believe([texts[row] for row in rows]), strict=True))
        return [found[row] for row in range(len(texts))]


def train_tagger(recipe: TaggerRecipe, spelling: Spelling, dev: Sequence[Example], seed: int, work: Path) -> Tagger:
    """Train the tagger, or reload it when `work` holds a finished run."""
    train = [(labelled.style, example) for labelled in recipe.train for example in labelled.read()]
    torch.manual_seed(seed)
    sample = [(style, example.words) for style, example in train[:: max(1, len(train) // _SAMPLE_TEXTS)]]
    tagger = Tagger(recipe, spelling, sample)
    adapters = [p for p in tagger.encoder.parameters() if p.requires_grad]
    heads = [p for name, p in tagger.named_parameters() if not name.startswith("encoder.")]
    groups: list[dict[str, Any]] = [{"params": adapters}, {"params": heads, "lr": recipe.head_learning_rate}]
    sizes = [tagger.num_tokens(example.words) for _, example in train]

    def evaluate() -> float:
        readings = team.share(tagger.read, [(recipe.train[0].style, example.words) for example in dev])
        found = [elected_by_one(e.words, beliefs) for e, beliefs in zip(dev, readings, strict=True)]
        return score(dev, found).f1

    fit(
        tagger,
        [torch.optim.AdamW(groups, lr=recipe.learning_rate, betas=(0.9, 0.98), fused=True)],
        batches=lambda _, rng: recipe.schedule.batches(range(len(train)), sizes.__getitem__, rng),
        loss=lambda rows: tagger.loss([train[row] for row in rows]),
        evaluate=evaluate,
        schedule=recipe.schedule,
        seed=seed,
        work=work,
    )
    merge(tagger.encoder)
    return tagger
