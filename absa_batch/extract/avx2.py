"""An int8 matrix product for small matrices on processors that have AVX2 and no VNNI.

There oneDNN repacks the weights in every call, which costs as much as a small product itself.
The sums are the same as oneDNN's. Shapes: R rows, K inputs, N outputs.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

TILE_ROWS, TILE_COLUMNS, GROUP = 4, 16, 4
"""Sums held in registers, and the inputs that one instruction pair takes for each."""

_ROWS_IN_CACHE = 32
_BYTES, _SHORTS, _INTS = (ir.VectorType(ir.IntType(bits), 256 // bits) for bits in (8, 16, 32))
_FLOATS = ir.VectorType(ir.FloatType(), 8)


def pack(weights_NK: NDArray[np.int8]) -> NDArray[np.int8]:
    """The weights in the order that the tiles read them."""
    grouped = weights_NK.reshape(-1, TILE_COLUMNS, weights_NK.shape[1] // GROUP, GROUP)
    return np.ascontiguousarray(grouped.transpose(0, 2, 1, 3)).ravel()


@intrinsic
def _tile(_: Any, x: Any, packed: Any, starts: Any, scales: Any, out: Any, row: Any, column: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        x, packed, starts, scales, out = (
            context.make_array(kind)(context, builder, value)
            for kind, value in zip(signature.args[:5], args[:5], strict=True)
        )
        row, column = args[5:]
        inputs, outputs = (builder.extract_value(array.shape, 1) for array in (x, out))
        number, halves = row.type, (0, 8)

        def at(array: Any, kind: Any, major: Any, stride: Any, minor: Any, extra: int = 0) -> Any:
            index = builder.add(builder.add(builder.mul(major, stride), minor), number(extra))
            return builder.bitcast(builder.gep(array.data, [index]), kind.as_pointer())

        def load(array: Any, kind: Any, *place: Any) -> Any:
            return builder.load(at(array, kind, *place), typ=kind, align=1)

        def instruction(name: str, result: Any, *operands: Any) -> Any:
            kind = ir.FunctionType(result, [operand.type for operand in operands])
            return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.x86.avx2.{name}"), operands)

        rows = [builder.add(row, number(r)) for r in range(TILE_ROWS)]
        first = [load(starts, _INTS, column, number(1), number(half)) for half in halves]
        sums = [[cgutils.alloca_once_value(builder, value) for value in first] for _ in rows]
        with cgutils.for_range_slice(builder, number(0), inputs, number(GROUP)) as (k, _):
            offset = builder.mul(k, number(TILE_COLUMNS))
            weights = [load(packed, _BYTES, column, inputs, offset, GROUP * half) for half in halves]
            for r, totals in zip(rows, sums, strict=True):
                four = builder.insert_element(_INTS(None), load(x, cgutils.int32_t, r, inputs, k), cgutils.int32_t(0))
                spread = builder.bitcast(builder.shuffle_vector(four, four, _INTS(None)), _BYTES)
                for weight, total in zip(weights, totals, strict=True):
                    pairs = instruction("pmadd.ub.sw", _SHORTS, spread, weight)
                    fours = instruction("pmadd.wd", _INTS, pairs, _SHORTS([1] * 16))
                    builder.store(builder.add(builder.load(total), fours), total)
        for r, totals in zip(rows, sums, strict=True):
            for half, total in zip(halves, totals, strict=True):
                scale = load(scales, _FLOATS, column, number(1), number(half))
                value = builder.fmul(builder.sitofp(builder.load(total), _FLOATS), scale)
                builder.store(value, at(out, _FLOATS, r, outputs, column, half), align=1)

    return types.void(x, packed, starts, scales, out, types.int64, types.int64), build


@njit(cache=True, nogil=True)
def product(
    x_RK: NDArray[np.uint8], packed: NDArray[np.int8], starts_N: NDArray[np.int32], scales_N: NDArray[np.float32]
) -> NDArray[np.float32]:
    """`(starts + x @ weights.T) * scales`. Every size must be a multiple of its tile."""
    out_RN = np.empty((len(x_RK), len(scales_N)), np.float32)
    for block in range(0, len(x_RK), _ROWS_IN_CACHE):
        for column in range(0, len(scales_N), TILE_COLUMNS):
            for row in range(block, min(block + _ROWS_IN_CACHE, len(x_RK)), TILE_ROWS):
                _tile(x_RK, packed, starts_N, scales_N, out_RN, row, column)
    return out_RN
