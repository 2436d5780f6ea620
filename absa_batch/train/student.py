"""The student: a small mT5, trained on the teachers' labels and the gold ones.

Shapes: B examples, S prompt tokens, A answer tokens, D features.
"""

import random
from collections.abc import Sequence
from itertools import accumulate
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy
from transformers import AutoTokenizer, MT5Config, MT5ForConditionalGeneration

from absa_batch.core.errors import RequestError
from absa_batch.core.records import SENTIMENTS, Example
from absa_batch.core.settings import Count, Settings, Share
from absa_batch.extract.checkpoint import Checkpoint, Shape
from absa_batch.extract.codec import Codec, Tokens, from_ids
from absa_batch.extract.formats import FORMATS
from absa_batch.extract.generator import load_model, padded
from absa_batch.extract.network import position_buckets
from absa_batch.train import team
from absa_batch.train.generative import Trainee, windowed
from absa_batch.train.labelled import LabelledSet
from absa_batch.train.loop import Schedule, fit
from absa_batch.train.muon import Muon
from absa_batch.train.recombine import Recombination, recombine
from absa_batch.train.spelling import Roughening, Spelling
from absa_batch.train.swapping import swap_spans
from absa_batch.train.tagger import span_tags
from absa_batch.train.vocabulary import EOS, PAD, learn_tokenizer

FORMAT = FORMATS["compact"]

_MARKERS = ["<of>", FORMAT.implicit, *FORMAT.sentiments.values()]
_IGNORED = -100
_DECODER_GROUPS = 3
_RANDOM_RIVALS = 500

Lesson = Sequence[Example]
"""The labellings of one window. Each epoch takes one of them at random."""


class Size(Settings, frozen=True, kw_only=True):
    """A new student's size. The defaults are the bundled model's."""

    vocab_size: Count = 5000
    width: Count = 192
    heads: Count = 6
    feed_forward_width: Count = 384
    encoder_layers: Count = 4
    decoder_layers: Count = 2


class StudentRecipe(Settings, frozen=True, kw_only=True):
    """How the student is built and trained."""

    languages: tuple[str, ...]
    start_from: str | None = None
    """An earlier student, whose size, vocabulary and weights this one takes."""
    size: Size = Size()
    train: list[LabelledSet] = []  # noqa: RUF012 - msgspec copies it
    recombined: Recombination | None = None
    swap_rate: Share = 0.0
    """Share of the spans in plain remarks that are swapped for another of their kind."""
    roughened: Roughening = Roughening()
    resegment_rate: Share = 0.0
    """Share of words cut into pieces at random, so that it learns to copy unknown ones."""
    tagging_weight: float = 1.0
    """Weight of a side task in which the encoder tags spans. Its head is not saved."""
    compiled: bool = False
    """Train through `torch.compile`, which needs a C++ compiler and a minute to start."""
    matrix_learning_rate: float = 2e-3
    learning_rate: float = 8e-3
    """For embeddings, norms and position biases."""
    weight_decay: float = 0.05
    schedule: Schedule
    min_confidence: Share = 0.0
    """The checkpoint drops triplets whose calibrated confidence is lower, except each text's likeliest."""


class _Encoded(NamedTuple):
    prompt: Tokens
    answer: Tokens
    tags: bytes
    """For each prompt token: its aspect tag, opinion tag and sentiment."""


def _encode(codec: Codec, pieces: Sequence[Tokens], example: Example) -> _Encoded:
    starts = list(accumulate(map(len, pieces), initial=0))
    prompt = codec.wrap("".join(pieces))
    aspects = [(starts[a[0]], starts[a[1]]) for a, _, _ in example.triplets if a]
    opinions = [(starts[o[0]], starts[o[1]]) for _, o, _ in example.triplets]
    moods = [_IGNORED % 256] * len(prompt)
    for (start, end), triplet in zip(opinions, example.triplets, strict=True):
        moods[start:end] = [SENTIMENTS.index(triplet.sentiment)] * (end - start)
    tags = span_tags(aspects, len(prompt)) + span_tags(opinions, len(prompt)) + moods
    return _Encoded(prompt, codec.answer(pieces, example.triplets), bytes(tags))


@torch.no_grad()
def _new_model(size: Size, vocab_size: int) -> Any:
    """It starts with small logits, and with heads that look at near words."""
    config = MT5Config(
        vocab_size=vocab_size,
        d_model=size.width,
        d_kv=size.width // size.heads,
        num_heads=size.heads,
        d_ff=size.feed_forward_width,
        num_layers=size.encoder_layers,
        num_decoder_layers=size.decoder_layers,
        feed_forward_proj="gated-relu",
        dropout_rate=0.0,
    )
    mt5, shape = MT5ForConditionalGeneration(config), msgspec.convert(config.to_dict(), Shape)
    mt5.shared.weight.normal_(std=0.3)
    mt5.decoder.final_layer_norm.weight.fill_(0.2)
    reach = shape.relative_attention_max_distance
    distance = torch.arange(-reach, reach + 1).abs().float()
    slopes = 2.0 ** -torch.linspace(0, 6, shape.num_heads)
    for stack in (mt5.encoder, mt5.decoder):
        table = stack.get_parameter("block.0.layer.0.SelfAttention.relative_attention_bias.weight")
        buckets = position_buckets(shape, bidirectional=stack is mt5.encoder)
        nearest = torch.zeros(len(table)).scatter_reduce(0, buckets, distance, "amin", include_self=False)
        table.copy_((-nearest[:, None] * slopes).clamp(min=-12))
    return mt5


def _begin(recipe: StudentRecipe, examples: Sequence[Example], work: Path) -> Trainee:
    model_format = msgspec.structs.replace(FORMAT, languages=recipe.languages)
    if recipe.start_from is None:
        # It is learnt once and kept: SentencePiece does not repeat itself exactly.
        if team.leads() and not (work / "tokenizer.json").exists():
            learn_tokenizer((e.words for e in examples), _MARKERS, recipe.size.vocab_size).save_pretrained(work)
        team.wait()
        tokenizer = AutoTokenizer.from_pretrained(work, trust_remote_code=False)
        return Trainee(_new_model(recipe.size, len(tokenizer)), tokenizer, model_format)
    earlier = Checkpoint.find(recipe.start_from)
    if earlier.format.triplet != FORMAT.triplet:
        raise RequestError(f"start_from takes a model that `distill` made, and {recipe.start_from} is not one.")
    tokenizer = AutoTokenizer.from_pretrained(earlier.folder, trust_remote_code=False)
    return Trainee(load_model(earlier.folder), tokenizer, model_format)


class _Student(nn.Module):
    """An `MT5ForConditionalGeneration`, with the head of its side task."""

    def __init__(self, mt5: Any, recipe: StudentRecipe) -> None:
        super().__init__()
        self.mt5, self._recipe = mt5, recipe
        self.tags = nn.Linear(mt5.config.d_model, 3 * 3)
        nn.init.zeros_(self.tags.weight)
        for stack in (mt5.encoder, mt5.decoder):
            stack.config._attn_implementation = "eager"  # The faster one, on texts this short.
            for block in stack.block if recipe.compiled else ():
                block.compile(dynamic=True)

    def loss(self, batch: Sequence[_Encoded]) -> Tensor:
        """Cross-entropy of the answers, plus the side task's loss."""
        batch = sorted(batch, key=lambda example: len(example.answer))
        prompts_BS, real_BS = padded([example.prompt for example in batch], team.device())
        # Each kind of input is compiled anew, so there is always a mask, and never a lone answer token.
        mask_B11S = torch.where(real_BS, 0.0, -1e9)[:, None, None]
        states_BSD = self.mt5.encoder(prompts_BS, attention_mask=mask_B11S).last_hidden_state

        # Answers vary widely in length, so the decoder takes them in groups and pads less.
        outputs, targets, done = [], [], 0
        groups = zip(states_BSD.chunk(_DECODER_GROUPS), mask_B11S.chunk(_DECODER_GROUPS), strict=True)
        for states, mask in groups:
            answers_BA, said_BA = padded([example.answer for example in batch[done : done + len(mask)]], team.device())
            done += len(mask)
            length = answers_BA.shape[1]
            decoded = self.mt5.decoder(
                nn.functional.pad(answers_BA, (1, 0), value=PAD)[:, : max(2, length)],
                encoder_hidden_states=states,
                encoder_attention_mask=mask,
                use_cache=False,
            )
            outputs.append(decoded.last_hidden_state[:, :length][said_BA])
            targets.append(answers_BA[said_BA])
        # An answer copies, so its rivals are the batch's own tokens. A few others keep free decoding sound.
        head, wanted = self.mt5.lm_head.weight, torch.cat(targets)
        others = torch.randint(len(head), (_RANDOM_RIVALS,), device=team.device())
        rivals, places = torch.cat([wanted, prompts_BS[real_BS], others]).unique(return_inverse=True)
        answering = cross_entropy(torch.cat(outputs) @ head[rivals].T, places[: len(wanted)])

        tags = torch.cat([torch.frombuffer(bytearray(e.tags), dtype=torch.int8).view(3, -1).T for e in batch])
        tagging = cross_entropy(self.tags(states_BSD)[real_BS].view(-1, 3), tags.long().flatten().to(team.device()))
        return answering + self._recipe.tagging_weight * tagging


def train_student(
    recipe: StudentRecipe,
    spelling: Spelling,
    *,
    taught: Sequence[Lesson],
    gold: Sequence[Example],
    dev: Sequence[Example],
    seed: int,
    work: Path,
    out: Path,
) -> float:
    """Train the student, save it to `out` as transformers does, and return its dev F1."""
    lessons = [*taught, *([example] for example in windowed(gold, FORMAT.max_words))]
    torch.manual_seed(seed)
    trainee = _begin(recipe, [lesson[0] for lesson in lessons], work)
    student = _Student(trainee.model, recipe).to(team.device())
    codec = Codec(trainee.format, trainee.tokenizer, EOS)

    def batches(_: int, rng: random.Random) -> list[list[_Encoded]]:
        def segment(word: str) -> Tokens:
            if len(word) < 2 or rng.random() >= recipe.resegment_rate:
                return codec.word(word)[0]
            cut = rng.randrange(1, len(word))
            rest = trainee.tokenizer.model.tokenize(word[cut:].lower())
            return codec.word(word[:cut])[0] + from_ids([token.id for token in rest])

        def encode(example: Example) -> _Encoded:
            words = spelling.respell(example.words, recipe.roughened, rng)
            return _encode(codec, list(map(segment, words)), example)

        examples = [rng.choice(lesson) for lesson in lessons]
        made = recombine(examples, recipe.recombined, FORMAT.max_words, rng) if recipe.recombined else []
        swapped = swap_spans(examples, recipe.swap_rate, rng) if recipe.swap_rate else examples
        return recipe.schedule.batches(list(map(encode, swapped + made)), lambda e: len(e.prompt), rng)

    linears = [m.weight for name, m in student.named_modules() if ".block." in name and isinstance(m, nn.Linear)]
    others = [p for p in student.parameters() if not any(p is weight for weight in linears)]
    best = fit(
        student,
        [
            Muon(linears, recipe.matrix_learning_rate, recipe.weight_decay),
            torch.optim.AdamW(others, recipe.learning_rate, betas=(0.9, 0.98), weight_decay=0.0, fused=True),
        ],
        batches=batches,
        loss=student.loss,
        evaluate=lambda: trainee.dev_f1(dev),
        schedule=recipe.schedule,
        seed=seed,
        work=work,
    )
    trainee.save(out, dev, recipe.min_confidence)
    return best
