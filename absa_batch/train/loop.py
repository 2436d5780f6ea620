"""The training loop: schedule, clipping, checkpoints and the choice of the best epoch."""

import logging
import math
import random
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import torch
from torch import nn

from absa_batch.core.errors import GateError
from absa_batch.core.settings import Count, Settings, Share

log = logging.getLogger(__name__)

Batch = TypeVar("Batch")
Item = TypeVar("Item")

_LOG_EVERY_STEPS = 50


class Schedule(Settings, frozen=True, kw_only=True):
    """How long to train, and how the learning rate moves."""

    epochs: Count
    batch_tokens: Count
    """Padded input tokens in a batch."""
    warmup: Share = 0.05
    """Share of the run over which the rate rises from zero."""
    decay: Share = 0.6
    """Share of the run, at its end, over which the rate falls to zero."""

    def rate_factor(self, progress: float) -> float:
        """What the peak rate is multiplied by, for progress strictly between 0 and 1."""
        return min(1.0, progress / (self.warmup or progress), (1 - progress) / (self.decay or 1e-9))


def shuffled_batches(
    items: Sequence[Item], size: Callable[[Item], float], batch_tokens: int, rng: random.Random
) -> list[list[Item]]:
    """Batches of similar size, so that little is padding, in random order."""
    batches: list[list[Item]] = [[]]
    for item in sorted(rng.sample(items, len(items)), key=size):
        if batches[-1] and (len(batches[-1]) + 1) * size(item) > batch_tokens:
            batches.append([])
        batches[-1].append(item)
    rng.shuffle(batches)
    return batches


def fit(
    model: nn.Module,
    optimizers: Sequence[torch.optim.Optimizer],
    *,
    batches: Callable[[int, random.Random], Sequence[Batch]],
    loss: Callable[[Batch], torch.Tensor],
    evaluate: Callable[[], float],
    schedule: Schedule,
    seed: int,
    state_file: Path,
) -> float:
    """Train `model`, leave its best epoch's weights in it, and return that epoch's score.

    Progress is saved to `state_file` after each epoch, and a later call goes on from there.
    """
    groups = [(group, group["lr"]) for o in optimizers for group in o.param_groups]
    state: dict[str, Any] = {"epoch": 0, "best_score": -math.inf}
    if state_file.exists():
        state = torch.load(state_file, weights_only=True)
        model.load_state_dict(state["model"])
        for optimizer, saved in zip(optimizers, state["optimizers"], strict=True):
            optimizer.load_state_dict(saved)
        fresh = [group for o in optimizers for group in o.param_groups]
        groups = [(group, rate) for group, (_, rate) in zip(fresh, groups, strict=True)]

    for epoch in range(state["epoch"], schedule.epochs):
        torch.manual_seed(seed + epoch)
        todo = batches(epoch + 1, random.Random(seed + epoch))
        started, recent = time.monotonic(), []
        model.train()
        for step, batch in enumerate(todo, start=1):
            factor = schedule.rate_factor((epoch + (step - 0.5) / len(todo)) / schedule.epochs)
            for group, rate in groups:
                group["lr"] = rate * factor
            value = loss(batch)
            if not value.isfinite():
                raise GateError(f"The loss became {value.item()}. Lower the learning rate.")
            torch.autograd.backward(value)
            nn.utils.clip_grad_norm_(model.parameters(), 1.0, foreach=True)
            for optimizer in optimizers:
                optimizer.step()
            model.zero_grad()
            recent.append(value.item())
            if step % _LOG_EVERY_STEPS == 0:
                log.info(
                    "epoch %d, step %d of %d, loss %.3f, %.0f s",
                    *(epoch + 1, step, len(todo), sum(recent) / len(recent)),
                    time.monotonic() - started,
                )
                recent.clear()
        model.eval()
        result = evaluate()
        log.info("epoch %d: dev F1 %.2f", epoch + 1, result)
        if result >= state["best_score"]:
            best = {name: tensor.clone() for name, tensor in model.state_dict().items()}
            state |= {"best_score": result, "best": best}
        state |= {
            "epoch": epoch + 1,
            "model": model.state_dict(),
            "optimizers": [optimizer.state_dict() for optimizer in optimizers],
        }
        partial = state_file.with_suffix(".partial")
        torch.save(state, partial)
        partial.replace(state_file)

    model.load_state_dict(state["best"])
    model.eval()
    return float(state["best_score"])
