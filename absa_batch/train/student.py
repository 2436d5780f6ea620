"""The student: a small mT5, trained from scratch on the teacher's labels and the gold ones.

Shapes: B examples, S prompt tokens, A answer tokens, D features.
"""

import random
from collections.abc import Sequence
from functools import cache
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

import msgspec
import sentencepiece
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy
from torch.nn.utils.rnn import pad_sequence
from transformers import MT5Config, MT5ForConditionalGeneration, PreTrainedTokenizerFast

from absa_batch.core.metrics import score
from absa_batch.core.records import SENTIMENTS, Example
from absa_batch.core.settings import Count, Settings, Share
from absa_batch.extract.checkpoint import Shape
from absa_batch.extract.codec import Codec, Tokens, from_ids, to_ids
from absa_batch.extract.extractor import Extractor
from absa_batch.extract.formats import CONFIG_KEY, FORMATS
from absa_batch.extract.network import position_buckets
from absa_batch.extract.ops import choose_ops
from absa_batch.train.loop import Schedule, fit, shuffled_batches
from absa_batch.train.muon import Muon
from absa_batch.train.recombine import Recombination, recombine
from absa_batch.train.spelling import Spelling
from absa_batch.train.teacher import span_tags
from absa_batch.train.vocabulary import EOS, PAD, learn_pieces, to_tokenizer

FORMAT = FORMATS["compact"]

_MARKERS = ["<of>", FORMAT.implicit, *FORMAT.sentiments.values()]
_IGNORED = -100
_DECODER_GROUPS = 3


class StudentRecipe(Settings, frozen=True, kw_only=True):
    """How the student is built and trained."""

    languages: tuple[str, ...]
    vocab_size: Count
    width: Count
    heads: Count
    feed_forward_width: Count
    encoder_layers: Count
    decoder_layers: Count
    gold_repeats: Count = 1
    """How often each gold example is seen in an epoch."""
    recombined: Recombination | None = None
    respell_rate: Share = 0.0
    """Share of gold and recombined words that get an informal spelling, where they have one."""
    resegment_rate: Share = 0.0
    """Share of words cut into pieces at random, so that it learns to copy unknown ones."""
    tagging_weight: float = 0.0
    """Weight of a side task in which the encoder tags spans. Its head is not saved."""
    matrix_learning_rate: float
    learning_rate: float
    """For embeddings, norms and position biases."""
    weight_decay: float = 0.0
    schedule: Schedule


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


def _padded(sequences: Sequence[Tokens]) -> Tensor:
    return pad_sequence([torch.from_numpy(to_ids(tokens)) for tokens in sequences], True, PAD)


class Student(nn.Module):
    """An `MT5ForConditionalGeneration`, with the head of its side task."""

    def __init__(self, recipe: StudentRecipe, vocab_size: int) -> None:
        super().__init__()
        self.format = msgspec.structs.replace(FORMAT, languages=recipe.languages)
        config = MT5Config.from_dict(
            {
                "vocab_size": vocab_size,
                "d_model": recipe.width,
                "d_kv": recipe.width // recipe.heads,
                "num_heads": recipe.heads,
                "d_ff": recipe.feed_forward_width,
                "num_layers": recipe.encoder_layers,
                "num_decoder_layers": recipe.decoder_layers,
                "feed_forward_proj": "gated-relu",
                "dropout_rate": 0.0,
                CONFIG_KEY: msgspec.to_builtins(self.format),
            }
        )
        self.shape = msgspec.convert(config.to_dict(), Shape)
        self.mt5 = MT5ForConditionalGeneration(config)
        self.tags = nn.Linear(recipe.width, 3 * 3)
        self._tagging_weight = recipe.tagging_weight
        self._initialise()

    @torch.no_grad()
    def _initialise(self) -> None:
        """Small first logits, and heads that begin by looking at near words."""
        self.mt5.shared.weight.normal_(std=0.3)
        self.mt5.decoder.final_layer_norm.weight.fill_(0.2)
        reach = self.shape.relative_attention_max_distance
        distance = torch.arange(-reach, reach + 1).abs().float()
        slopes = 2.0 ** -torch.linspace(0, 6, self.shape.num_heads)
        for stack in (self.mt5.encoder, self.mt5.decoder):
            table = stack.get_parameter("block.0.layer.0.SelfAttention.relative_attention_bias.weight")
            buckets = position_buckets(self.shape, bidirectional=stack is self.mt5.encoder)
            nearest = torch.zeros(len(table)).scatter_reduce(0, buckets, distance, "amin", include_self=False)
            table.copy_((-nearest[:, None] * slopes).clamp(min=-12))

    def loss(self, batch: Sequence[_Encoded]) -> Tensor:
        """Cross-entropy of the answers, over the whole vocabulary, plus the side task's."""
        batch = sorted(batch, key=lambda example: len(example.answer))
        prompts_BS = _padded([example.prompt for example in batch])
        real_BS = prompts_BS != PAD
        states_BSD = self.mt5.encoder(prompts_BS, attention_mask=real_BS).last_hidden_state

        # Answers vary widely in length, so the decoder takes them in groups and pads less.
        outputs, targets, done = [], [], 0
        groups = zip(states_BSD.chunk(_DECODER_GROUPS), real_BS.chunk(_DECODER_GROUPS), strict=True)
        for states, real in groups:
            answers_BA = _padded([example.answer for example in batch[done : done + len(real)]])
            done += len(real)
            decoded = self.mt5.decoder(
                nn.functional.pad(answers_BA[:, :-1], (1, 0), value=PAD),
                encoder_hidden_states=states,
                encoder_attention_mask=real,
                use_cache=False,
            )
            outputs.append(decoded.last_hidden_state[answers_BA != PAD])
            targets.append(answers_BA[answers_BA != PAD])
        answering = cross_entropy(self.mt5.lm_head(torch.cat(outputs)), torch.cat(targets))

        tags = torch.cat([torch.frombuffer(bytearray(e.tags), dtype=torch.int8).view(3, -1).T for e in batch])
        tagging = cross_entropy(self.tags(states_BSD)[real_BS].view(-1, 3), tags.long().flatten())
        return answering + self._tagging_weight * tagging


def train_student(
    recipe: StudentRecipe,
    spelling: Spelling,
    *,
    taught: Sequence[Example],
    gold: Sequence[Example],
    dev: Sequence[Example],
    seed: int,
    work: Path,
    out: Path,
) -> float:
    """Train the student, save it to `out` as transformers does, and return its dev F1."""
    pieces_file = work / "student-pieces.model"
    if not pieces_file.exists():
        pieces_file.write_bytes(learn_pieces((e.words for e in [*taught, *gold]), _MARKERS, recipe.vocab_size))
    pieces = sentencepiece.SentencePieceProcessor(model_proto=pieces_file.read_bytes())
    tokenizer = to_tokenizer(pieces)
    torch.manual_seed(seed)
    student = Student(recipe, len(pieces))
    codec = Codec(student.format, tokenizer, EOS)

    @cache
    def segmentations(word: str) -> list[Tokens]:
        return [from_ids(ids) for ids in pieces.nbest_encode_as_ids(word.lower(), 8)]

    def batches(epoch: int, rng: random.Random) -> list[list[_Encoded]]:
        def segment(word: str) -> Tokens:
            return rng.choice(segmentations(word)) if rng.random() < recipe.resegment_rate else codec.word(word)[0]

        standard = [*gold] * recipe.gold_repeats
        if recipe.recombined and epoch >= recipe.recombined.from_epoch:
            standard += recombine([*taught, *gold], recipe.recombined, FORMAT.max_words, rng)
        respelled = [
            Example(spelling.respell(words, recipe.respell_rate, rng), triplets) for words, triplets in standard
        ]
        encoded = [_encode(codec, list(map(segment, e.words)), e) for e in [*taught, *respelled]]
        return shuffled_batches(encoded, lambda e: len(e.prompt), recipe.schedule.batch_tokens, rng)

    def evaluate() -> float:
        weights = student.mt5.state_dict()
        engine = Extractor(student.shape, student.format, weights, tokenizer, choose_ops("cpu", None))
        return score(dev, engine.label([example.words for example in dev])).f1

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
        evaluate=evaluate,
        schedule=recipe.schedule,
        seed=seed,
        state_file=work / "student.pt",
    )
    student.mt5.save_pretrained(out)
    named = {"pad_token": "<pad>", "eos_token": "</s>", "unk_token": "<unk>"}
    PreTrainedTokenizerFast(tokenizer_object=tokenizer, **named).save_pretrained(out)
    return best
