"""Attention over unpadded sequences, compiled for one shape so that its inner loops unroll.

Queries are the first columns of their array. Keys, then values, are the last of theirs. The bias
runs over key minus query position, with zero in the middle. No sequence affects another's result.
Shapes: R rows, D features, T keys, G sequences, H heads.
"""

import math
from collections.abc import Callable
from functools import cache
from typing import Any, cast

import numpy as np
from numba import njit
from numpy.typing import NDArray

from absa_batch.extract import simd
from absa_batch.extract.kernels import Floats, Ints, kernel

_NEVER = np.float32(-1e30)
_LINE = 32
"""The bf16 numbers in a cache line."""
_ROWS = 4
"""Queries taken together, so that each key is loaded once for all of them."""


def _compiled(function: Callable[..., Floats], num_heads: int, head_width: int) -> Callable[..., Floats]:
    # Cached code is linked by name, so two shapes loaded into one process must not share one.
    function.__qualname__ = f"{function.__name__}_{num_heads}x{head_width}"
    return cast(Callable[..., Floats], kernel(function))


@njit(inline="always")
def _tile(left: Floats, rows: Any, right: Floats, at: int, stride: int, depth: int, start: Any) -> Any:
    """A corner of a matrix product: the four rows that begin at `rows`, by the columns from `at`."""
    a = b = c = d = start
    for i in range(depth):
        columns = simd.load(right, at + i * stride, start)
        a += columns * simd.number(left, rows[0] + i)
        b += columns * simd.number(left, rows[1] + i)
        c += columns * simd.number(left, rows[2] + i)
        d += columns * simd.number(left, rows[3] + i)
    return a, b, c, d


@cache
def all_to_all(num_heads: int, head_width: int) -> Callable[..., Floats]:
    """The encoder's kernel, in which every token attends to every token of its sequence."""
    width, lanes = num_heads * head_width, math.gcd(16, head_width)

    def all_to_all(qkv_TD: Floats, count_G: Ints, bias_TH: Floats) -> Floats:
        stride, reach, room = 3 * width, len(bias_TH) // 2, int(count_G.max()) + lanes
        out_TD = np.empty((len(qkv_TD), width), np.float32)
        bias_HT = np.empty((num_heads, 2 * room), np.float32)
        for t in range(2 * room):
            bias_HT[:, t] = bias_TH[reach + max(-reach, min(reach, t - room))]
        keys_DT, mask_T = np.zeros((head_width, room), np.float32), np.empty(room, np.float32)
        scores_RT, share_R = np.empty((_ROWS, room), np.float32), np.empty(_ROWS, np.float32)
        zero, first = simd.zeros(lanes), 0
        for count in count_G:
            mask_T[:count], mask_T[count:] = 0, _NEVER
            for h in range(num_heads):
                head = first * stride + h * head_width
                for t in range(count):
                    for d in range(head_width):
                        keys_DT[np.uint64(d), np.uint64(t)] = simd.number(qkv_TD, head + t * stride + width + d)
                for row in range(0, count, _ROWS):
                    # A last, short set of queries repeats its final one.
                    last = count - 1
                    at = row, min(row + 1, last), min(row + 2, last), min(row + 3, last)
                    queries = head + at[0] * stride, head + at[1] * stride, head + at[2] * stride, head + at[3] * stride
                    for t in range(0, count, lanes):
                        dots = _tile(qkv_TD, queries, keys_DT, t, room, head_width, simd.load(mask_T, t, zero))
                        for r in range(_ROWS):
                            bias = simd.load(bias_HT, (2 * h + 1) * room + t - at[r], zero)
                            simd.store(scores_RT, r * room + t, dots[r] + bias)
                    for r in range(_ROWS):
                        top, total = zero + _NEVER, zero
                        for t in range(r * room, r * room + count, lanes):
                            top = simd.maximum(top, simd.load(scores_RT, t, zero))
                        peak = simd.largest(top)
                        for t in range(r * room, r * room + count, lanes):
                            weights = simd.exp(simd.load(scores_RT, t, zero) - peak)
                            simd.store(scores_RT, t, weights)
                            total += weights
                        share_R[r] = np.float32(1) / simd.total(total)
                    weights_at = 0, room, 2 * room, 3 * room
                    for d in range(0, head_width, lanes):
                        blends = _tile(scores_RT, weights_at, qkv_TD, head + 2 * width + d, stride, count, zero)
                        for r in range(_ROWS):
                            simd.store(out_TD, (first + at[r]) * width + h * head_width + d, blends[r] * share_R[r])
            first += count
        return out_TD

    return _compiled(all_to_all, num_heads, head_width)


@cache
def last_to_all(num_heads: int, head_width: int) -> Callable[..., Floats]:
    """The decoder's kernel, with one query at the last position of each sequence. Its keys and values are bf16."""
    width, lanes = num_heads * head_width, num_heads + -num_heads % 8

    def last_to_all(q_GD: Floats, kv_TD: NDArray[np.int16], start_G: Ints, count_G: Ints, bias_TH: Floats) -> Floats:
        out_GD = np.empty((len(q_GD), width), np.float32)
        scores_TH, total_H = np.zeros((count_G.max(), lanes), np.float32), np.empty(lanes, np.float32)
        reach, zero, blank = len(bias_TH) // 2, simd.zeros(lanes), simd.zeros(head_width)
        for g in range(len(q_GD)):
            count, query, keys = count_G[g], g * q_GD.shape[1], start_G[g] * 2 * width
            next_keys = start_G[min(g + 1, len(q_GD) - 1)] * 2 * width
            for t in range(count):
                # A batch's keys do not fit the processor's cache, so the next sequence's are sent for now.
                for line in range(0, 2 * width, _LINE):
                    simd.prefetch(kv_TD, next_keys + t * 2 * width + line)
                offset = reach - min(reach, count - 1 - t)
                for h in range(num_heads):
                    q = simd.load(q_GD, query + h * head_width, blank)
                    k = simd.load(kv_TD, keys + t * 2 * width + h * head_width, blank)
                    score = simd.total(q * k) + simd.number(bias_TH, offset * num_heads + h)
                    scores_TH[np.uint64(t), np.uint64(h)] = score
            top, total = zero + _NEVER, zero
            for t in range(count):
                top = simd.maximum(top, simd.load(scores_TH, t * lanes, zero))
            for t in range(count):
                weights = simd.exp(simd.load(scores_TH, t * lanes, zero) - top)
                simd.store(scores_TH, t * lanes, weights)
                total += weights
            simd.store(total_H, 0, total)
            for h in range(num_heads):
                values, blend = keys + width + h * head_width, blank
                for t in range(count):
                    weight = simd.number(scores_TH, t * lanes + h)
                    blend += simd.load(kv_TD, values + t * 2 * width, blank) * weight
                simd.store(out_GD, g * width + h * head_width, blend * (np.float32(1) / total_H[h]))
        return out_GD

    return _compiled(last_to_all, num_heads, head_width)
