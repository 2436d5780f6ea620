"""Rounding inputs and weights to bytes, so that their products add up exactly on every x86 processor.

Without VNNI, products are added in 16 bits. The inputs are taken in runs, and alternate pairs of a run
go to two sums, its halves. A sum is at most the norm of its inputs times the norm of its weights
(Cauchy-Schwarz), so both are rounded coarsely enough to keep that below 2 ** 15.
Shapes: R rows, K inputs, N outputs, U runs.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from absa_batch.extract import simd
from absa_batch.extract.kernels import Floats, kernel

ZERO_POINT = 128
RUN = 128

_LANES = 32
_NORM_OF_ROUNDING = (RUN / 2) ** 0.5 / 2
_MAX_INPUT_NORM = 180
_MAX_WEIGHT_NORM = (2**15 - 1) / (_MAX_INPUT_NORM + _NORM_OF_ROUNDING) - _NORM_OF_ROUNDING
_MAX_WEIGHT_PAIR = 127
"""The instruction saturates when a pair of products passes 255 * 128. Rounding may add one."""
_ZERO, _TINY = np.float32(0), np.float32(1e-36)


def half_runs(weights_NK: NDArray[Any]) -> NDArray[Any]:
    """The weights by output, run and half, with each pair side by side."""
    whole = np.pad(weights_NK, ((0, 0), (0, -weights_NK.shape[1] % RUN)))
    pairs = whole.view(f"V{2 * whole.itemsize}").reshape(len(whole), -1, RUN // 4, 2)
    return np.ascontiguousarray(pairs.swapaxes(2, 3)).view(whole.dtype)


def round_weights(weights_NK: Floats) -> tuple[NDArray[np.int8], Floats]:
    """Bytes, and each output's scale."""
    halves = half_runs(np.abs(weights_NK))
    norm_N = np.sqrt(np.einsum("nuhi,nuhi->nuh", halves, halves).max((1, 2)))
    pair_N = (halves[..., 0::2] + halves[..., 1::2]).max((1, 2, 3))
    scale_N = np.maximum(norm_N / _MAX_WEIGHT_NORM, pair_N / _MAX_WEIGHT_PAIR).clip(_TINY)
    return np.rint(weights_NK / scale_N[:, None]).astype(np.int8, order="C"), scale_N


@kernel
def round_rows(x_RK: Floats, norm_eps: float, out_RK: NDArray[np.uint8], scale_R: Floats) -> None:
    """Bytes, and each row's scale. With `norm_eps` above zero, the scale also applies an RMS norm."""
    width, zero = x_RK.shape[1], simd.zeros(_LANES)
    whole = width - width % _LANES
    in_second_half = simd.load((np.arange(_LANES) // 2 % 2).astype(np.float32), 0, zero)
    for r in range(len(x_RK)):
        x, out = x_RK[r], out_RK[r]
        squares, top_half, top = _ZERO, _ZERO, zero
        for start in range(0, whole, RUN):
            run = zero
            for k in range(start, min(start + RUN, whole), _LANES):
                square = simd.load(x, k, zero) * simd.load(x, k, zero)
                run, top = run + square, simd.maximum(top, square)
            both, second = simd.total(run), simd.total(run * in_second_half)
            squares, top_half = squares + both, max(top_half, second, both - second)
        for k in range(whole, width):  # The last few of an odd width count toward every bound.
            last = x[k] * x[k]
            squares, top_half, top = squares + last, top_half + last, simd.maximum(top, zero + last)
        step = np.sqrt(max(simd.largest(top) / np.float32(127**2), top_half / np.float32(_MAX_INPUT_NORM**2), _TINY))
        for k in range(width):
            out[k] = np.uint8(np.int32(x[k] / step + np.float32(ZERO_POINT + 0.5)))
        scale_R[r] = step / np.sqrt(squares / width + norm_eps) if norm_eps > 0 else step
