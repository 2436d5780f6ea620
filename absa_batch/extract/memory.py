"""The decoder's cache of keys and values, for one batch.

Shapes: B rows being decoded, R tokens of theirs.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from absa_batch.extract.ops import Keys, TorchOps

_FIRST_STEPS = 16


class Feed(NamedTuple):
    """What the decoder reads in one step."""

    token_R: Tensor
    """Each row's latest token, and then those that `earlier` describes."""
    earlier: Sequence[Tensor] = ()
    """Sets of rows, oldest first. Each has one more unread token before its latest."""


class Memory:
    """Dropping a finished row copies nothing. Room for answers doubles as they grow, for the rows still left."""

    def __init__(self, ops: TorchOps, prompts: list[Tensor], prompt_keys: Keys, max_tokens: int) -> None:
        self.prompts, self.prompt_keys = prompts, prompt_keys
        """For each decoder layer, packed."""
        self.answers = [kv.new_empty(len(prompt_keys.count_G), 0, kv.shape[1]) for kv in prompts]
        """For each decoder layer: slots, steps, features."""
        self.length_B = torch.zeros_like(prompt_keys.count_G)
        """How many tokens of its answer each row has read."""
        self._slot_B = torch.arange(len(self.length_B), device=self.length_B.device)
        self._ops, self._longest, self._room = ops, 0, max_tokens - len(prompts[0])

    def keep(self, rows: Tensor) -> None:
        """Go on with only these rows."""
        self.prompt_keys = self.prompt_keys.of(rows)
        self._slot_B, self.length_B = self._slot_B[rows], self.length_B[rows]

    def _grow(self) -> None:
        rows, steps = len(self._slot_B), max(_FIRST_STEPS, 2 * self.answers[0].shape[1], self._longest)
        if rows > 1 and rows * steps > self._room:
            raise torch.OutOfMemoryError("The answers have outgrown the cache's budget.")
        for layer, cache in enumerate(self.answers):
            self.answers[layer] = self._ops.cache(rows * steps, cache.shape[2]).view(rows, steps, -1)
            self.answers[layer][:, : cache.shape[1]] = cache.index_select(0, self._slot_B)
        self._slot_B = torch.arange(rows, device=self._slot_B.device)

    def add(self, feed: Feed) -> tuple[Tensor, Keys, Keys]:
        """Make room. Returns each token's place in the cache, its keys up to there, and its prompt's keys."""
        counts = []
        for rows in feed.earlier:
            self.length_B[rows] += 1
            counts.append(self.length_B[rows])
        self.length_B = self.length_B + 1
        self._longest = int(self.length_B.max()) if counts else self._longest + 1
        if self._longest > self.answers[0].shape[1]:
            self._grow()
        start_R, count_R, prompt_keys = self._slot_B * self.answers[0].shape[1], self.length_B, self.prompt_keys
        if counts:
            row_R = torch.cat([torch.arange(len(start_R), device=start_R.device), *feed.earlier])
            start_R, count_R, prompt_keys = start_R[row_R], torch.cat([count_R, *counts]), prompt_keys.of(row_R)
        return start_R + count_R - 1, Keys(start_R, count_R, self._longest), prompt_keys
