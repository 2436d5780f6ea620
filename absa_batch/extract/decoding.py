"""Greedy, constrained generation over batches of prompts.

Shapes: B rows still being decoded, S prompt tokens, T packed tokens, C candidate tokens.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch

from absa_batch.core.errors import RetryableError
from absa_batch.extract.codec import Prompt, Tokens, from_ids, to_ids
from absa_batch.extract.grammar import DONE, Grammar
from absa_batch.extract.network import Network

_BUNDLED_KV_FLOATS = 768
_MIN_BATCH_TOKENS = 2048
_MIN_COLUMNS = 16
"""torch sums a row shorter than a vector in another order, so a lone review would round differently."""
_STRAGGLER_SHARE = 0.015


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


class Decoder:
    """Runs a network under a grammar."""

    def __init__(self, network: Network, grammar: Grammar, steps_per_token: int) -> None:
        self.network, self.grammar, self._steps_per_token = network, grammar, steps_per_token
        scaled = network.ops.batch_tokens * _BUNDLED_KV_FLOATS // network.kv_floats_per_token
        self.batch_tokens = max(_MIN_BATCH_TOKENS, min(network.ops.batch_tokens, scaled))

    @torch.inference_mode()
    def generate(self, prompts: Sequence[Prompt]) -> list[Answer]:
        """The answer to each prompt, in the order given."""
        todo = sorted(range(len(prompts)), key=lambda i: -len(prompts[i].tokens))
        answers: dict[int, Answer] = {}
        while todo:
            batches = [todo[part] for part in _groups([len(prompts[i].tokens) for i in todo], self.batch_tokens)]
            # A step costs nearly as much for one row as for twenty. So each batch leaves its few
            # longest answers, and those of all batches are begun again together.
            for batch in batches:
                spare = int(len(batch) * _STRAGGLER_SHARE) if len(batches) > 1 else 0
                try:
                    finished = self._decode([prompts[i] for i in batch], spare)
                except torch.OutOfMemoryError as error:
                    if len(batch) == 1:
                        raise RetryableError("The GPU has no room for even one window. Is it shared?") from error
                    self.batch_tokens = sum(len(prompts[i].tokens) for i in batch) // 2
                    break
                answers |= {batch[row]: answer for row, answer in finished.items()}
            todo = [i for i in todo if i not in answers]
        return [answers[i] for i in range(len(prompts))]

    def _decode(self, prompts: Sequence[Prompt], spare: int) -> dict[int, Answer]:
        """The answer of each row, except for up to `spare` that are left unfinished."""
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
        limit_B = length_B * self._steps_per_token
        token_B = torch.full_like(row_B, network.shape.decoder_start_token_id or 0)
        live_B = torch.ones_like(row_B, dtype=torch.bool)
        trace = []
        while len(row_B) > spare:
            logits_BC = network.step(memory, token_B, cursor.tokens_BC, cursor.allowed())
            log_prob_B1, column_B1 = logits_BC.log_softmax(1).max(1, keepdim=True)
            token_B = cursor.tokens_BC.gather(1, column_B1)[:, 0]
            trace.append((row_B, token_B, log_prob_B1[:, 0], live_B))
            self.grammar.advance(cursor, column_B1)
            live_B = (cursor.node_B != DONE) & (limit_B > len(trace))
            if len(trace) % ops.steps_between_checks == 0 and not live_B.all():
                rows = live_B.nonzero()[:, 0]
                memory.keep(rows)
                cursor = cursor.keep(rows)
                row_B, token_B, limit_B, live_B = row_B[rows], token_B[rows], limit_B[rows], live_B[rows]

        rows, tokens, log_probs, live = (torch.cat(column).cpu() for column in zip(*trace, strict=True))
        rows, by_row = rows[live].sort(stable=True)
        said, chances = from_ids(tokens[live][by_row].numpy()), log_probs[live][by_row].tolist()
        ends = np.bincount(rows.numpy()).cumsum().tolist()
        spans, left = enumerate(pairwise([0, *ends])), set(row_B.tolist())
        return {row: Answer(said[a:b], chances[a:b]) for row, (a, b) in spans if row not in left}
