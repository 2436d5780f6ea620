"""An int8 matrix product for processors that have AVX2 and no VNNI.

There a product of bytes takes two multiplying instructions: one to 16 bits, and one to widen that.
This one widens only every fourth time, which `lane_sums` lets the caller make exact. It also skips
the repacking that oneDNN does in every call. The sums are the same as oneDNN's.
Shapes: R rows, K inputs, N outputs.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from absa_batch.extract.kernels import Floats
from absa_batch.extract.simd import spread

TILE_ROWS, TILE_COLUMNS, TILE_INPUTS = 4, 16, 16

_GROUP = 4
"""The inputs that one instruction takes for each output."""
_ROWS_IN_CACHE = 64
_BYTES, _SHORTS, _INTS = (ir.VectorType(ir.IntType(bits), 256 // bits) for bits in (8, 16, 32))
_FLOATS = ir.VectorType(ir.FloatType(), 8)


def lane_sums(weights_NK: Floats) -> Floats:
    """For each output, the largest sum among its sets of weights whose products meet in 16 bits."""
    whole = np.pad(weights_NK, ((0, 0), (0, -weights_NK.shape[1] % TILE_INPUTS)))
    steps = (whole[:, 0::2] + whole[:, 1::2]).reshape(len(whole), -1, TILE_INPUTS // _GROUP, 2)
    largest: Floats = np.einsum("ntsl->ntl", steps).reshape(len(whole), -1).max(1)
    return largest


def pack(weights_NK: NDArray[np.int8]) -> NDArray[np.int8]:
    """The weights in the order that the tiles read them."""
    grouped = weights_NK.view(np.int32).reshape(-1, TILE_COLUMNS, weights_NK.shape[1] // _GROUP)
    return np.ascontiguousarray(grouped.transpose(0, 2, 1)).ravel().view(np.int8)


@intrinsic
def _tile(_: Any, arrays: Any, add: Any, row: Any, column: Any) -> Any:
    def build(context: Any, builder: Any, _: Any, args: Any) -> None:
        x, row_scales, packed, starts, scales, out = (
            context.make_array(kind)(context, builder, value)
            for kind, value in zip(arrays, cgutils.unpack_tuple(builder, args[0]), strict=True)
        )
        add, row, column = args[1:]
        inputs, outputs = (builder.extract_value(array.shape, 1) for array in (x, out))
        number, halves = row.type, range(0, TILE_COLUMNS, 8)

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
        with cgutils.for_range_slice(builder, number(0), inputs, number(TILE_INPUTS)) as (k, _):
            offset = builder.mul(k, number(TILE_COLUMNS))
            narrow = [[_SHORTS(None) for _ in halves] for _ in rows]
            for step in range(0, TILE_INPUTS, _GROUP):
                ahead = [step * TILE_COLUMNS + _GROUP * half for half in halves]
                weights = [load(packed, _BYTES, column, inputs, offset, extra) for extra in ahead]
                for r, lanes in zip(rows, narrow, strict=True):
                    four = builder.bitcast(spread(builder, load(x, cgutils.int32_t, r, inputs, k, step), 8), _BYTES)
                    for i, weight in enumerate(weights):
                        lanes[i] = builder.add(lanes[i], instruction("pmadd.ub.sw", _SHORTS, four, weight))
            for lanes, totals in zip(narrow, sums, strict=True):
                for lane, total in zip(lanes, totals, strict=True):
                    wide = instruction("pmadd.wd", _INTS, lane, _SHORTS([1] * 16))
                    builder.store(builder.add(builder.load(total), wide), total)
        for r, totals in zip(rows, sums, strict=True):
            with builder.if_then(builder.icmp_signed("<", r, builder.extract_value(out.shape, 0)), likely=True):
                row_scale = spread(builder, load(row_scales, ir.FloatType(), r, number(1), number(0)), 8)
                for half, total in zip(halves, totals, strict=True):
                    scale = load(scales, _FLOATS, column, number(1), number(half))
                    value = builder.fmul(builder.fmul(builder.sitofp(builder.load(total), _FLOATS), scale), row_scale)
                    before = builder.select(add, load(out, _FLOATS, r, outputs, column, half), _FLOATS(None))
                    builder.store(builder.fadd(before, value), at(out, _FLOATS, r, outputs, column, half), align=1)

    return types.void(arrays, types.boolean, types.int64, types.int64), build


@njit(cache=True, nogil=True)
def product(
    packed: NDArray[np.int8],
    starts_N: NDArray[np.int32],
    scales_N: Floats,
    x_RK: NDArray[np.uint8],
    scales_R: Floats,
    out_RN: Floats,
    add: bool,
) -> None:
    """Store or add `starts + x @ weights.T`, scaled by column and by row. `x` is padded to whole tiles."""
    for block in range(0, len(x_RK), _ROWS_IN_CACHE):
        for column in range(0, len(scales_N), TILE_COLUMNS):
            for row in range(block, min(block + _ROWS_IN_CACHE, len(x_RK)), TILE_ROWS):
                _tile((x_RK, scales_R, packed, starts_N, scales_N, out_RN), add, row, column)
