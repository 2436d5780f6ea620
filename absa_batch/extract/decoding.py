"""Greedy, constrained generation over batches of prompts.

Shapes: B rows still being decoded, S prompt tokens, T packed tokens, C candidate tokens.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from absa_batch.core.errors import RetryableError
from absa_batch.extract.codec import Codec, Prompt, Tokens, from_ids, to_ids
from absa_batch.extract.grammar import DONE, Cursor, Grammar
from absa_batch.extract.memory import Feed
from absa_batch.extract.network import Network

_PROMPT_SHARE = 0.35
"""Of the cache's budget. The rest is for answers."""
_LARGE_WIDTH = 512
"""From here, looking ahead in the grammar costs far less than the steps that it saves."""
_MIN_COLUMNS = 16
"""torch sums a row shorter than a vector in another order, so a lone review would round differently."""
_FIRST_LOOP_CHECK, _STEPS_BETWEEN_LOOP_CHECKS = 32, 16


_Said = tuple[Tensor, Tensor, Tensor, Tensor]
"""Some rows, a token of each, its log probability, and whether the row was still speaking."""


class Answer(NamedTuple):
    """What the model said to one prompt."""

    tokens: Tokens
    log_probs: list[float]
    """Of each token, among those that the grammar allowed."""


def _groups(lengths: Sequence[int], budget: int) -> Iterator[slice]:
    """Consecutive runs whose lengths add up to no more than `budget`, or are one long item."""
    start = total = 0
    for i, length in enumerate(lengths):
        if total and total + length > budget:
            yield slice(start, i)
            start, total = i, 0
        total += length
    if total:
        yield slice(start, len(lengths))


def _answers(trace: Sequence[_Said], wanted: Iterable[int]) -> list[Answer]:
    """What some rows have said so far."""
    rows, tokens, log_probs, live = (torch.cat(column).cpu() for column in zip(*trace, strict=True))
    rows, by_row = rows[live].sort(stable=True)
    said, chances = from_ids(tokens[live][by_row].numpy()), log_probs[live][by_row].tolist()
    ends = [0, *np.bincount(rows.numpy()).cumsum().tolist()]
    return [Answer(said[ends[row] : ends[row + 1]], chances[ends[row] : ends[row + 1]]) for row in wanted]


class Decoder:
    """Runs a network under a grammar."""

    def __init__(self, network: Network, codec: Codec) -> None:
        ops = network.ops
        self.network, self.grammar, self._codec = network, Grammar(codec, ops.device), codec
        self.batch_tokens = min(ops.batch_tokens, int(_PROMPT_SHARE * ops.cache_bytes / network.kv_bytes_per_token))
        self.takes_forced = ops.device.type == "cpu" and network.shape.d_model >= _LARGE_WIDTH
        """Whether tokens that have no alternative are read together with the one before them."""

    def limits(self, length_B: Tensor) -> Tensor:
        """The most tokens in the answers to prompts of these lengths."""
        return length_B * self._codec.steps_per_token

    @torch.inference_mode()
    def generate(self, prompts: Sequence[Prompt]) -> list[Answer]:
        """The answer to each prompt, in the order given."""
        todo = sorted(range(len(prompts)), key=lambda i: -len(prompts[i].tokens))
        answers: dict[int, Answer] = {}
        while todo:
            batch = todo[next(_groups([len(prompts[i].tokens) for i in todo], self.batch_tokens))]
            try:
                answers.update(zip(batch, self._decode([prompts[i] for i in batch]), strict=True))
                del todo[: len(batch)]
            except torch.OutOfMemoryError as error:
                if len(batch) == 1:
                    raise RetryableError("There is no room for even one window. Is the GPU shared?") from error
                self.batch_tokens = sum(len(prompts[i].tokens) for i in batch) // 2
        return [answers[i] for i in range(len(prompts))]

    def _take_forced(self, at: Cursor, token_B: Tensor, row_B: Tensor, room_B: Tensor, trace: list[_Said]) -> Feed:
        """Say each token that the grammar leaves no choice about, short of an answer's last."""
        token_B, earlier, tokens = token_B.clone(), list[Tensor](), list[Tensor]()
        while True:
            allowed_BC = at.allowed()
            column_B1 = allowed_BC.byte().argmax(1, keepdim=True)
            next_B = at.tokens_BC.gather(1, column_B1)[:, 0]
            goes_on_B = (next_B != self.network.shape.eos_token_id) & (room_B > len(earlier) + 1)
            if not len(rows := ((allowed_BC.sum(1) == 1) & goes_on_B).nonzero()[:, 0]):
                return Feed(torch.cat([token_B, *tokens]), earlier)
            moved = at.keep(rows)
            self.grammar.advance(moved, column_B1[rows])
            at.put(rows, moved)
            earlier.append(rows)
            tokens.append(token_B[rows])
            token_B[rows] = next_B[rows]
            trace.append((row_B[rows], next_B[rows], torch.zeros(len(rows)), goes_on_B[rows]))

    def _decode(self, prompts: Sequence[Prompt]) -> list[Answer]:
        network, ops = self.network, self.network.ops
        lengths = [len(prompt.tokens) for prompt in prompts]
        tokens_T = torch.from_numpy(to_ids("".join(p.tokens for p in prompts))).to(ops.device)
        flags_T = torch.frombuffer(bytearray().join(p.flags for p in prompts), dtype=torch.uint8).to(ops.device)
        memory = network.encode(tokens_T, [lengths[g] for g in _groups(lengths, ops.encoder_tokens)])

        length_B = memory.prompt_keys.count_G
        real_BS = torch.arange(max(_MIN_COLUMNS, *lengths), device=ops.device) < length_B[:, None]
        cursor = self.grammar.start(
            *(packed.new_zeros(real_BS.shape).masked_scatter_(real_BS, packed) for packed in (tokens_T, flags_T))
        )
        row_B = torch.arange(len(prompts), device=ops.device)
        limit_B = self.limits(length_B)
        token_B = torch.full_like(row_B, network.shape.decoder_start_token_id or 0)
        live_B = torch.ones_like(row_B, dtype=torch.bool)
        trace: list[_Said] = []
        feed, steps = Feed(token_B), 0
        while len(row_B):
            logits_BC = network.step(memory, feed, cursor.tokens_BC, cursor.allowed())
            log_prob_B1, column_B1 = logits_BC.log_softmax(1).max(1, keepdim=True)
            token_B = cursor.tokens_BC.gather(1, column_B1)[:, 0]
            trace.append((row_B, token_B, log_prob_B1[:, 0], live_B))
            self.grammar.advance(cursor, column_B1)
            if (steps := steps + 1) >= _FIRST_LOOP_CHECK and steps % _STEPS_BETWEEN_LOOP_CHECKS == 0:
                left = row_B.tolist()
                so_far = zip(left, _answers(trace, left), strict=True)
                stuck = [self._codec.is_stuck(prompts[row], answer.tokens) for row, answer in so_far]
                limit_B = limit_B.masked_fill(torch.tensor(stuck, device=ops.device), 0)
            live_B = (cursor.node_B != DONE) & (limit_B > memory.length_B)
            if steps % ops.steps_between_checks == 0 and not live_B.all():
                rows = live_B.nonzero()[:, 0]
                memory.keep(rows)
                cursor = cursor.keep(rows)
                row_B, token_B, limit_B, live_B = row_B[rows], token_B[rows], limit_B[rows], live_B[rows]
            feed = Feed(token_B)
            if self.takes_forced:
                feed = self._take_forced(cursor, token_B, row_B, limit_B - memory.length_B, trace)
        return _answers(trace, range(len(prompts)))
