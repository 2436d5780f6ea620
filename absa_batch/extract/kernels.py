"""CPU kernels, compiled by numba on first use and cached on disk.

Every kernel treats each row on its own, so a review's result never depends on its neighbours.
Shapes: R rows, D features, C candidates, V vocabulary.
"""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from absa_batch.extract import simd

Floats = NDArray[np.float32]
Ints = NDArray[np.int64]

GELU_LANES = 16
_ZERO = np.float32(0)

kernel = njit(cache=True, nogil=True, fastmath=True, error_model="numpy")


@njit(cache=True, nogil=True)
def scale_rows(y_RD: Floats, scale_R: Floats, out_RD: Floats, add: bool) -> None:
    """Store each row times its scale in `out_RD`, or add it."""
    for r in range(out_RD.shape[0]):
        y, scale, out = y_RD[r], scale_R[r], out_RD[r]
        for d in range(len(out)):
            out[d] = y[d] * scale + (out[d] if add else _ZERO)


@kernel
def gated_gelu(y_RD: Floats) -> Floats:
    """GELU (its tanh form) of each row's first half, times its second. Each is a multiple of `GELU_LANES` wide."""
    half, zero = y_RD.shape[1] // 2, simd.zeros(GELU_LANES)
    out_RD = np.empty((y_RD.shape[0], half), np.float32)
    for r in range(y_RD.shape[0]):
        for d in range(0, half, GELU_LANES):
            gate, value = simd.load(y_RD, 2 * r * half + d, zero), simd.load(y_RD, (2 * r + 1) * half + d, zero)
            logit = (gate * gate * gate * np.float32(0.044715) + gate) * np.float32((8 / np.pi) ** 0.5)
            top = simd.maximum(logit, zero)
            yes, no = simd.exp(logit - top), simd.exp(zero - top)
            simd.store(out_RD, r * half + d, gate * value * yes / (yes + no))
    return out_RD


@kernel
def score_tokens(
    norm_eps: float, x_RD: Floats, norm_D: Floats, head_VD: Floats, tokens_RC: Ints, allowed_RC: NDArray[np.bool_]
) -> Floats:
    """The logit of each allowed token after an RMS norm, and minus infinity for the rest."""
    out_RC, x = np.full(tokens_RC.shape, -np.inf, np.float32), np.empty_like(norm_D)
    for r in range(tokens_RC.shape[0]):
        squares = _ZERO
        for d in range(len(x)):
            squares += x_RD[r, d] * x_RD[r, d]
            x[d] = x_RD[r, d] * norm_D[d]
        scale = 1 / np.sqrt(squares / len(x) + norm_eps)
        for c in range(tokens_RC.shape[1]):
            if allowed_RC[r, c]:
                weights, total = head_VD[tokens_RC[r, c]], _ZERO
                for d in range(len(x)):
                    total += x[d] * weights[d]
                out_RC[r, c] = total * scale
    return out_RC
