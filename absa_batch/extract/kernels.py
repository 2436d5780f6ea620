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

ZERO_POINT = 128
GELU_LANES = 16
_ZERO = np.float32(0)

kernel = njit(cache=True, nogil=True, fastmath=True, error_model="numpy")


@kernel
def quantise(x_RD: Floats, norm_eps: float, out_RD: NDArray[np.uint8], scale_R: Floats) -> None:
    """Round each row to bytes. With `norm_eps` above zero, the scale also applies an RMS norm."""
    width = x_RD.shape[1]
    bits_RD = x_RD.view(np.int32)
    for r in range(x_RD.shape[0]):
        x, bits, out = x_RD[r], bits_RD[r], out_RD[r]
        # Magnitudes order as their bit patterns do, and an integer maximum vectorises.
        top_bits, squares = np.int32(0), _ZERO
        for d in range(width):
            top_bits = max(top_bits, np.int32(bits[d] & 0x7FFFFFFF))
            squares += x[d] * x[d]
        step = max(np.int32(top_bits).view(np.float32), np.float32(1e-20)) / np.float32(127)
        for d in range(width):
            out[d] = np.uint8(np.int32(x[d] / step + np.float32(ZERO_POINT + 0.5)))
        scale_R[r] = step / np.sqrt(squares / width + norm_eps) if norm_eps > 0 else step


@njit(cache=True, nogil=True)
def scale_rows(y_RD: Floats, scale_R: Floats, out_RD: Floats, add: bool) -> None:
    """Store each row times its scale in `out_RD`, or add it."""
    for r in range(out_RD.shape[0]):
        y, scale, out = y_RD[r], scale_R[r], out_RD[r]
        for d in range(len(out)):
            out[d] = y[d] * scale + (out[d] if add else _ZERO)


@kernel
def gated_relu(y_RD: Floats) -> Floats:
    """The rectified first half of each row, times its second half."""
    half = y_RD.shape[1] // 2
    out_RD = np.empty((y_RD.shape[0], half), np.float32)
    for r in range(y_RD.shape[0]):
        gate, value, out = y_RD[r, :half], y_RD[r, half:], out_RD[r]
        for d in range(half):
            out[d] = max(gate[d], _ZERO) * value[d]
    return out_RD


@kernel
def gated_gelu(y_RD: Floats) -> Floats:
    """Likewise with the tanh form of GELU, as a sigmoid. Each half is a multiple of `GELU_LANES` wide."""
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
