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

from absa_batch.extract import simd

Floats = NDArray[np.float32]
Ints = NDArray[np.int64]

ZERO_POINT = 128
_ZERO = np.float32(0)
_BLOCK = 32
"""Exponentials are taken in whole blocks, so that all go through the vectorised loop."""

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


@njit(cache=True, nogil=True)
def scale_rows(y_RD: Floats, scale_R: Floats, out_RD: Floats, add: bool) -> None:
    """Store each row times its scale in `out_RD`, or add it."""
    for r in range(out_RD.shape[0]):
        y, scale, out = y_RD[r], scale_R[r], out_RD[r]
        for d in range(len(out)):
            out[d] = y[d] * scale + (out[d] if add else _ZERO)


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

    def attend(
        q_RD: Floats, kv_TD: Floats, q_count_G: Ints, k_start_G: Ints, k_count_G: Ints, bias_TH: Floats
    ) -> Floats:
        """Queries are the first columns of `q_RD`. Keys, then values, are the last of `kv_TD`."""
        out_RD = np.empty((q_RD.shape[0], width), np.float32)
        scores = np.zeros(k_count_G.max() * num_heads + _BLOCK, np.float32)
        stride, reach, row = kv_TD.shape[1], len(bias_TH) // 2, 0
        for g in range(len(k_start_G)):
            # Unsigned indexes spare numba its check for negative ones.
            count = np.uint64(k_count_G[g])
            first_key = (k_start_G[g] + 1) * stride - 2 * width
            for position in range(k_count_G[g] - q_count_G[g], k_count_G[g]):
                for h in range(np.uint64(num_heads)):
                    q = simd.load(q_RD, row * q_RD.shape[1] + np.int64(h) * head_width, head_width)
                    at, top = first_key + np.int64(h) * head_width, np.float32(-3e38)
                    for t in range(count):
                        distance: int = np.int64(t) - position  # type: ignore[assignment]
                        offset = np.uint64(reach + max(-reach, min(reach, distance)))
                        score = simd.dot(q, simd.load(kv_TD, at, head_width)) + bias_TH[offset, h]
                        scores[h * count + t] = score
                        top = score if score > top else top
                        at += stride
                    for t in range(count):
                        scores[h * count + t] -= top
                for i in range(np.uint64((k_count_G[g] * num_heads + _BLOCK - 1) // _BLOCK * _BLOCK)):
                    scores[i] = _exp(min(scores[i], _ZERO))
                for h in range(np.uint64(num_heads)):
                    at, total, blend = first_key + width + np.int64(h) * head_width, _ZERO, simd.zeros(head_width)
                    for t in range(count):
                        blend = simd.add_scaled(blend, simd.load(kv_TD, at, head_width), scores[h * count + t])
                        total += scores[h * count + t]
                        at += stride
                    mean = simd.add_scaled(simd.zeros(head_width), blend, np.float32(1) / total)
                    simd.store(out_RD, row * width + np.int64(h) * head_width, mean)
                row += 1
        return out_RD

    # Cached code is linked by name, so two shapes loaded into one process must not share one.
    attend.__qualname__ = f"attend_{num_heads}x{head_width}"
    return cast(Callable[..., Floats], _kernel(attend))
