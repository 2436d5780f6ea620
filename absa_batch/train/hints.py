"""Hints (Romero et al. 2015): a student's encoder learns to predict the tagger's state at each word.

A label says a few bits about a window, and the states say how the tagger read each of its words.

Shapes: W words, D the student's features, H `HINT_WIDTH`.
"""

from collections.abc import Iterable, Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import mse_loss

HINT_WIDTH = 128
_SAMPLE_TEXTS = 4000


def _decode(hints: Iterable[bytes]) -> Tensor:
    return torch.tensor(np.frombuffer(b"".join(hints), np.float16)).view(-1, HINT_WIDTH).float()


class HintGiver(nn.Module):
    """Shortens a tagger's states by a fixed random projection, to `HINT_WIDTH` numbers in fp16."""

    projection: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        drawn = torch.randn(width, HINT_WIDTH, generator=torch.Generator().manual_seed(0))
        self.register_buffer("projection", drawn / width**0.5)

    def forward(self, states_WD: Tensor) -> bytes:
        return (states_WD @ self.projection).half().cpu().numpy().tobytes()


class HintLoss(nn.Module):
    """How far a linear map of the student's states is from the hints. It starts at about 1."""

    mean: Tensor
    evening: Tensor

    def __init__(self, width: int, hints: Sequence[bytes]) -> None:
        super().__init__()
        self.head = nn.Linear(width, HINT_WIDTH)
        nn.init.zeros_(self.head.weight)
        # A few directions hold most of the variance. Half a whitening lets the others count too.
        sample_WH = _decode(hints[:: 1 + len(hints) // _SAMPLE_TEXTS])
        variances, directions = torch.linalg.eigh(sample_WH.T.cov(correction=0))
        deviations = variances.clamp(min=1e-6).sqrt()
        self.register_buffer("mean", sample_WH.mean(0))
        self.register_buffer("evening", directions / (deviations * deviations.mean()).sqrt() @ directions.T)

    def forward(self, states_WD: Tensor, hints: Iterable[bytes]) -> Tensor:
        return mse_loss(self.head(states_WD), (_decode(hints).to(self.mean.device) - self.mean) @ self.evening)
