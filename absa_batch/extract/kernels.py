"""CPU kernels, compiled by numba on first use and cached on disk.

Every kernel treats each row on its own, so a review's result never depends on its neighbours.
Shapes: R rows, D features, T keys, G groups, H heads, C candidates, V vocabulary.
"""

from collections.abc import Callable
from functools import cache
from typing import cast

import numpy as np
from numba import njit
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Ints = NDArray[np.int64]

ZERO_POINT = 128
_ZERO = np.float32(0)

_kernel = njit(cache=True, nogil=True, fastmath=True, error_model="numpy")


@_kernel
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


@_kernel
def scale_rows(y_RD: Floats, scale_R: Floats) -> None:
    """Multiply each row by its scale, in place."""
    for r in range(y_RD.shape[0]):
        y, scale = y_RD[r], scale_R[r]
        for d in range(len(y)):
            y[d] *= scale


@_kernel
def add_scaled_rows(total_RD: Floats, y_RD: Floats, scale_R: Floats) -> None:
    """Add each scaled row of `y_RD` to `total_RD`, in place."""
    for r in range(total_RD.shape[0]):
        total, y, scale = total_RD[r], y_RD[r], scale_R[r]
        for d in range(len(total)):
            total[d] += y[d] * scale


@_kernel
def gated_relu(y_RD: Floats) -> Floats:
    """The rectified first half of each row, times its second half."""
    half = y_RD.shape[1] // 2
    out_RD = np.empty((y_RD.shape[0], half), np.float32)
    for r in range(y_RD.shape[0]):
        gate, value, out = y_RD[r, :half], y_RD[r, half:], out_RD[r]
        for d in range(half):
            out[d] = max(gate[d], _ZERO) * value[d]
    return out_RD


@_kernel
def score_tokens(x_RD: Floats, head_VD: Floats, tokens_RC: Ints, allowed_RC: NDArray[np.bool_]) -> Floats:
    """The logit of each allowed token, and minus infinity for the rest."""
    out_RC = np.full(tokens_RC.shape, -np.inf, np.float32)
    for r in range(tokens_RC.shape[0]):
        x = x_RD[r]
        for c in range(tokens_RC.shape[1]):
            if allowed_RC[r, c]:
                weights, total = head_VD[tokens_RC[r, c]], _ZERO
                for d in range(len(x)):
                    total += x[d] * weights[d]
                out_RC[r, c] = total
    return out_RC


@njit(inline="always", fastmath=True)
def _exp(x: np.float32) -> np.float32:
    """exp(x) for x <= 0, to about five digits. Unlike the C library's, it vectorises."""
    power = max(x, np.float32(-80)) * np.float32(1.4426950408889634)
    whole = np.floor(power + np.float32(0.5))
    f = (power - whole) * np.float32(0.6931471805599453)
    tail = np.float32(1 / 6) + f * (np.float32(1 / 24) + f * np.float32(1 / 120))
    series = np.float32(1) + f * (np.float32(1) + f * (np.float32(0.5) + f * tail))
    result: np.float32 = series * np.int32((np.int32(whole) + 127) << 23).view(np.float32)
    return result


@cache
def attention(num_heads: int, head_width: int) -> Callable[..., Floats]:
    """Attention over unpadded sequences, compiled for one shape so that its inner loops unroll."""
    width = num_heads * head_width

    @_kernel
    def attend(
        q_RD: Floats, kv_TD: Floats, q_count_G: Ints, k_start_G: Ints, k_count_G: Ints, bias_TH: Floats
    ) -> Floats:
        """Queries are the first columns of `q_RD`. Keys, then values, are the last of `kv_TD`."""
        out_RD = np.empty((q_RD.shape[0], width), np.float32)
        scores = np.empty(k_count_G.max() * num_heads, np.float32)
        top_H = np.empty(num_heads, np.float32)
        total_H = np.empty(num_heads, np.float32)
        first_key = kv_TD.shape[1] - 2 * width
        reach = len(bias_TH) // 2
        row = 0
        for g in range(len(k_start_G)):
            start, count = k_start_G[g], k_count_G[g]
            for position in range(count - q_count_G[g], count):
                q, out = q_RD[row], out_RD[row]
                row += 1
                top_H[:] = -3e38
                for t in range(count):
                    key = kv_TD[start + t, first_key:]
                    bias_H = bias_TH[reach + max(-reach, min(reach, t - position))]
                    scores_H = scores[t * num_heads :]
                    for h in range(num_heads):
                        dot = bias_H[h]
                        for d in range(head_width):
                            dot += q[h * head_width + d] * key[h * head_width + d]
                        scores_H[h] = dot
                        top_H[h] = max(top_H[h], dot)
                for t in range(count):
                    scores_H = scores[t * num_heads :]
                    for h in range(num_heads):
                        scores_H[h] -= top_H[h]
                for i in range(count * num_heads):
                    scores[i] = _exp(scores[i])
                out[:] = 0
                total_H[:] = 0
                for t in range(count):
                    value = kv_TD[start + t, first_key + width :]
                    scores_H = scores[t * num_heads :]
                    for h in range(num_heads):
                        weight = scores_H[h]
                        total_H[h] += weight
                        for d in range(head_width):
                            out[h * head_width + d] += weight * value[h * head_width + d]
                for h in range(num_heads):
                    for d in range(head_width):
                        out[h * head_width + d] /= total_H[h]
        return out_RD

    return cast(Callable[..., Floats], attend)
