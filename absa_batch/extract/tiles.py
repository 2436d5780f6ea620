"""An int8 matrix product for x86, as one register tile that numba repeats.

It skips the set-up that oneDNN does in every call, which outweighs a small model's arithmetic, and
it scales its results as it stores them. With VNNI one instruction multiplies bytes and adds them up.
AVX2 takes two: one to 16 bits, and one to widen that. There this widens only every fourth time, which
`lane_sums` lets the caller make exact. Every tile gives the same sums as oneDNN.
Shapes: R rows, K inputs, N outputs.
"""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple, cast

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from absa_batch.extract.kernels import Floats
from absa_batch.extract.simd import call_llvm, spread

TILE_INPUTS = 16

_GROUP = 4
"""The inputs that one instruction takes for each output."""
_ROWS_IN_CACHE = 72


class Tile(NamedTuple):
    """How many rows by two vectors of outputs a processor's registers hold."""

    rows: int
    lanes: int
    vnni: bool

    @property
    def columns(self) -> int:
        """Its outputs."""
        return 2 * self.lanes


AVX2, AVX_VNNI, AVX512_VNNI = Tile(4, 8, vnni=False), Tile(6, 8, vnni=True), Tile(8, 16, vnni=True)


def lane_sums(weights_NK: Floats) -> Floats:
    """For each output, the largest sum among its sets of weights whose products meet in 16 bits."""
    whole = np.pad(weights_NK, ((0, 0), (0, -weights_NK.shape[1] % TILE_INPUTS)))
    steps = (whole[:, 0::2] + whole[:, 1::2]).reshape(len(whole), -1, TILE_INPUTS // _GROUP, 2)
    largest: Floats = np.einsum("ntsl->ntl", steps).reshape(len(whole), -1).max(1)
    return largest


def pack(weights_NK: NDArray[np.int8], tile: Tile) -> NDArray[np.int8]:
    """The weights in the order that the tiles read them."""
    grouped = weights_NK.view(np.int32).reshape(-1, tile.columns, weights_NK.shape[1] // _GROUP)
    return np.ascontiguousarray(grouped.transpose(0, 2, 1)).ravel().view(np.int8)


def _add_products(builder: Any, tile: Tile, total: Any, pairs: list[tuple[Any, Any]]) -> Any:
    """Each lane of `total` gains the products of its four unsigned and four signed bytes, from every pair."""
    if tile.vnni:
        for pair in pairs:
            total = call_llvm(builder, f"x86.avx512.vpdpbusd.{32 * tile.lanes}", total.type, total, *pair)
        return total
    shorts = ir.VectorType(ir.IntType(16), 16)
    narrow = shorts(None)
    for pair in pairs:
        narrow = builder.add(narrow, call_llvm(builder, "x86.avx2.pmadd.ub.sw", shorts, *pair))
    return builder.add(total, call_llvm(builder, "x86.avx2.pmadd.wd", total.type, narrow, shorts([1] * 16)))


@intrinsic(prefer_literal=True)
def _tile(_: Any, rows: Any, lanes: Any, vnni: Any, arrays: Any, add: Any, row: Any, column: Any) -> Any:
    tile = Tile(rows.literal_value, lanes.literal_value, vnni.literal_value)
    octets = ir.VectorType(ir.IntType(8), _GROUP * tile.lanes)
    ints, floats = (ir.VectorType(kind, tile.lanes) for kind in (cgutils.int32_t, ir.FloatType()))

    def build(context: Any, builder: Any, _: Any, args: Any) -> None:
        x, row_scales, packed, starts, scales, out = (
            context.make_array(kind)(context, builder, value)
            for kind, value in zip(arrays, cgutils.unpack_tuple(builder, args[3]), strict=True)
        )
        add, row, column = args[4:]
        inputs, outputs = (builder.extract_value(array.shape, 1) for array in (x, out))
        number, halves = row.type, (0, tile.lanes)

        def at(array: Any, kind: Any, major: Any, stride: Any, minor: Any, extra: int = 0) -> Any:
            index = builder.add(builder.add(builder.mul(major, stride), minor), number(extra))
            return builder.bitcast(builder.gep(array.data, [index]), kind.as_pointer())

        def load(array: Any, kind: Any, *place: Any) -> Any:
            return builder.load(at(array, kind, *place), typ=kind, align=1)

        rows = [builder.add(row, number(r)) for r in range(tile.rows)]
        first = [load(starts, ints, column, number(1), number(half)) for half in halves]
        sums = [[cgutils.alloca_once_value(builder, value) for value in first] for _ in rows]
        steps = range(0, _GROUP if tile.vnni else TILE_INPUTS, _GROUP)
        with cgutils.for_range_slice(builder, number(0), inputs, number(steps.stop)) as (k, _):
            panel = (packed, octets, column, inputs, builder.mul(k, number(tile.columns)))
            weights = [[load(*panel, step * tile.columns + _GROUP * half) for step in steps] for half in halves]
            for r, totals in zip(rows, sums, strict=True):
                fours = [spread(builder, load(x, cgutils.int32_t, r, inputs, k, step), tile.lanes) for step in steps]
                for total, theirs in zip(totals, weights, strict=True):
                    pairs = [(builder.bitcast(four, octets), w) for four, w in zip(fours, theirs, strict=True)]
                    builder.store(_add_products(builder, tile, builder.load(total), pairs), total)
        for r, totals in zip(rows, sums, strict=True):
            with builder.if_then(builder.icmp_signed("<", r, builder.extract_value(out.shape, 0)), likely=True):
                row_scale = spread(builder, load(row_scales, ir.FloatType(), r, number(1), number(0)), tile.lanes)
                for half, total in zip(halves, totals, strict=True):
                    scale = load(scales, floats, column, number(1), number(half))
                    value = builder.fmul(builder.fmul(builder.sitofp(builder.load(total), floats), scale), row_scale)
                    before = builder.select(add, load(out, floats, r, outputs, column, half), floats(None))
                    builder.store(builder.fadd(before, value), at(out, floats, r, outputs, column, half), align=1)

    return types.void(rows, lanes, vnni, arrays, types.boolean, types.int64, types.int64), build


@cache
def product(tile: Tile) -> Callable[..., None]:
    """The kernel. Only a processor that has the tile's instructions may call it."""
    (rows, lanes, vnni), columns = tile, tile.columns

    def multiply(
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
            for column in range(0, len(scales_N), columns):
                for row in range(block, min(block + _ROWS_IN_CACHE, len(x_RK)), rows):
                    _tile(rows, lanes, vnni, (x_RK, scales_R, packed, starts_N, scales_N, out_RN), add, row, column)

    multiply.__qualname__ = f"multiply_{rows}x{columns}"  # Cached code is linked by name.
    return cast(Callable[..., None], njit(cache=True, nogil=True)(multiply))
