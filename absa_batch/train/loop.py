"""The one training loop: schedule, accumulation, data parallelism, checkpoints and the best epoch."""

import logging
import math
import random
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, nullcontext
from pathlib import Path
from statistics import fmean
from typing import Any, Literal

import torch
from torch import Tensor, nn

from absa_batch.core.errors import GateError
from absa_batch.core.settings import Count, Settings, Share
from absa_batch.train import team

log = logging.getLogger(__name__)

_LOG_EVERY_SECONDS = 30


class Schedule(Settings, frozen=True, kw_only=True):
    """How long to train, in what batches, and how the learning rate moves."""

    epochs: Count
    batch_size: Count = 1024
    """The most examples in a batch."""
    batch_tokens: Count = 4096
    """The most input tokens in a batch, with padding."""
    accumulation: Count = 1
    """Batches in a step. They are shared among the workers, and rounded up to the same number for each."""
    warmup: Share = 0.05
    """Share of the run over which the rate rises from zero."""
    decay: Share = 0.6
    """Share of the run, at its end, over which the rate falls to zero."""
    patience: Count | None = None
    """Stop after this many epochs without a better dev score."""
    precision: Literal["auto", "bf16", "fp32"] = "auto"
    """`auto` is bf16 on hardware that has instructions for it."""

    def rate_factor(self, progress: float) -> float:
        """What the peak rate is multiplied by, for progress strictly between 0 and 1."""
        return min(1.0, progress / (self.warmup or progress), (1 - progress) / (self.decay or 1e-9))

    def batches[Item](self, items: Sequence[Item], size: Callable[[Item], int], rng: random.Random) -> list[list[Item]]:
        """Batches of similar size, so that little is padding, in random order."""
        batches = sized_batches(rng.sample(items, len(items)), size, self.batch_tokens, self.batch_size)
        rng.shuffle(batches)
        return batches


def sized_batches[Item](
    items: Sequence[Item], size: Callable[[Item], int], max_tokens: int, max_items: float = math.inf
) -> list[list[Item]]:
    """Batches from the shortest items to the longest."""
    batches: list[list[Item]] = []
    for item in sorted(items, key=size):
        if not batches or len(batches[-1]) >= max_items or (len(batches[-1]) + 1) * size(item) > max_tokens:
            batches.append([])
        batches[-1].append(item)
    return batches


class _Loss(nn.Module):
    """The loss as a module's forward pass, which is what DistributedDataParallel wraps."""

    def __init__(self, model: nn.Module, loss: Callable[[Any], Tensor], precision: str) -> None:
        super().__init__()
        self.model, self.loss = model, loss
        self.bf16 = precision == "bf16" or (precision == "auto" and team.has_bf16())

    def forward(self, batch: object) -> Tensor:
        with torch.autocast(team.device().type, torch.bfloat16, enabled=self.bf16):
            return self.loss(batch)


def _steps[Batch](batches: Sequence[Batch], accumulation: int) -> Iterator[list[Batch]]:
    """This worker's batches for each step. Every worker gets as many, so a last step may repeat some."""
    per_step = -(-accumulation // team.size()) * team.size()
    for start in range(0, len(batches), per_step):
        count = -(-min(per_step, len(batches) - start) // team.size()) * team.size()
        yield [batches[i % len(batches)] for i in range(start + team.rank(), start + count, team.size())]


def _backward(loss: nn.Module, batches: Sequence[object]) -> float:
    """Accumulate gradients, and return the step's mean loss over all workers."""
    total = torch.zeros((), device=team.device())
    for done, batch in enumerate(batches, start=1):
        with getattr(loss, "no_sync", nullcontext)() if done < len(batches) else nullcontext():
            value = loss(batch) / len(batches)
            value.backward()
        total += value.detach()
    mean = team.mean(total)
    if not math.isfinite(mean):
        raise GateError(f"The loss became {mean}. Lower the learning rate.")
    return mean


def _trained(model: nn.Module) -> dict[str, Tensor]:
    return {name: p.detach().to("cpu", copy=True) for name, p in model.named_parameters() if p.requires_grad}


def fit[Batch](
    model: nn.Module,
    optimizers: Sequence[torch.optim.Optimizer],
    *,
    batches: Callable[[int, random.Random], Sequence[Batch]],
    loss: Callable[[Batch], Tensor],
    evaluate: Callable[[], float],
    schedule: Schedule,
    seed: int,
    work: Path,
) -> float:
    """Train `model`, leave its best epoch's weights in it, and return that epoch's score.

    `work` receives TensorBoard curves and, after each epoch, the state that a later call goes on
    from. Every worker of a team calls this, and `evaluate`, with the same arguments.
    """
    from torch.utils.tensorboard import SummaryWriter

    rates = [group["lr"] for optimizer in optimizers for group in optimizer.param_groups]
    state: dict[str, Any] = {"epoch": 0, "step": 0, "best_epoch": 0, "best_score": -math.inf}
    if (state_file := work / "state.pt").exists():
        state = torch.load(state_file, "cpu", weights_only=True)
        model.load_state_dict(state.pop("model", {}), strict=False)
        for optimizer, saved in zip(optimizers, state.pop("optimizers", []), strict=False):
            optimizer.load_state_dict(saved)
    groups = [group for optimizer in optimizers for group in optimizer.param_groups]

    def finished() -> bool:
        stalled = state["epoch"] - state["best_epoch"] >= (schedule.patience or math.inf)
        return bool(stalled or state["epoch"] >= schedule.epochs)

    with ExitStack() as stack:
        work.mkdir(parents=True, exist_ok=True)
        curves = team.leads() and stack.enter_context(SummaryWriter(str(work), purge_step=state["step"] + 1))
        shared_loss = team.parallel(_Loss(model, loss, schedule.precision))
        while not finished():
            epoch = state["epoch"] = state["epoch"] + 1
            torch.manual_seed(hash((seed, epoch, team.rank())))
            steps = list(_steps(batches(epoch, random.Random(f"{seed} {epoch}")), schedule.accumulation))
            started = logged = time.monotonic()
            recent = []
            model.train()
            for done, step in enumerate(steps, start=1):
                factor = schedule.rate_factor((epoch - 1 + (done - 0.5) / len(steps)) / schedule.epochs)
                for group, rate in zip(groups, rates, strict=True):
                    group["lr"] = rate * factor
                recent.append(_backward(shared_loss, step))
                nn.utils.clip_grad_norm_(model.parameters(), 1.0, foreach=True)
                for optimizer in optimizers:
                    optimizer.step()
                model.zero_grad()
                state["step"] += 1
                if curves:
                    curves.add_scalar("train/loss", recent[-1], state["step"])
                    curves.add_scalar("train/learning_rate", groups[0]["lr"], state["step"])
                if (now := time.monotonic()) - logged > _LOG_EVERY_SECONDS:
                    left = (now - started) / done * (len(steps) * (schedule.epochs - epoch + 1) - done) / 60
                    progress = f"epoch {epoch}, step {done} of {len(steps)}"
                    log.info("%s: loss %.3f, %.0f min left", progress, fmean(recent), left)
                    logged, recent = now, []

            model.eval()
            result = team.mean(torch.tensor(float(evaluate()), dtype=torch.float64))
            if result > state["best_score"] or "best" not in state:
                state |= {"best_epoch": epoch, "best_score": result, "best": _trained(model)}
            if curves:
                curves.add_scalar("dev/score", result, state["step"])
                curves.flush()
                going_on = {"model": _trained(model), "optimizers": [o.state_dict() for o in optimizers]}
                torch.save(state if finished() else state | going_on, partial := work / "state.partial")
                partial.replace(state_file)
            log.info("epoch %d of %d: dev score %.3f", epoch, schedule.epochs, result)
            team.wait()

    model.load_state_dict(state["best"], strict=False)
    model.eval()
    return float(state["best_score"])
