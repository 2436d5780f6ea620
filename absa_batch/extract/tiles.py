"""An int8 matrix product for x86, as one register tile that numba repeats.

It skips the set-up that oneDNN does in every call, which outweighs a small model's arithmetic, and
it scales its results as it stores them. With VNNI one instruction multiplies bytes and adds them up.
AVX2 adds in 16 bits, and widens the sums after each run of inputs: `rounding` keeps that exact.
Every tile gives the same sums as oneDNN.
Shapes: R rows, K inputs, N outputs, U runs.
"""

from collections.abc import Callable
from functools import cache
from itertools import chain
from typing import Any, NamedTuple, cast

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from absa_batch.extract.kernels import Floats
from absa_batch.extract.rounding import RUN, ZERO_POINT, half_runs
from absa_batch.extract.simd import call_llvm, spread

TILE_INPUTS = 8
STORE, ADD, GATE = range(3)
"""What becomes of the results. `GATE` stores a tile's rectified first vector times its second."""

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


AVX2, AVX_VNNI, AVX512_VNNI = Tile(6, 8, vnni=False), Tile(6, 8, vnni=True), Tile(8, 16, vnni=True)


def pack(weights_NK: NDArray[np.int8], tile: Tile) -> NDArray[np.int8]:
    """The weights in the order that the tiles read them."""
    grouped = weights_NK.view(np.int32).reshape(-1, tile.columns, weights_NK.shape[1] // _GROUP)
    return np.ascontiguousarray(grouped.transpose(0, 2, 1)).ravel().view(np.int8)


def starts(weights_NK: NDArray[np.int8], tile: Tile) -> NDArray[np.int32]:
    """What each run's sums start from, to cancel the zero point. With VNNI all inputs are one run."""
    sums_NU2 = -ZERO_POINT * half_runs(weights_NK).sum(3, dtype=np.int32)
    if tile.vnni:
        return np.atleast_2d(sums_NU2.sum((1, 2), dtype=np.int32))
    # These wrap round, as the sums do on their way. Only where a sum ends has to fit.
    return np.ascontiguousarray(sums_NU2.astype(np.int16, order="C").view(np.int32)[:, :, 0].T)


class _Code:
    """Writes LLVM's instructions for the tile whose corner is at `row` and `column`."""

    def __init__(self, builder: Any, tile: Tile, row: Any, column: Any) -> None:
        self.builder, self.tile, self.column, self.number = builder, tile, column, row.type
        self.rows = [builder.add(row, row.type(r)) for r in range(tile.rows)]
        self.halves = (0, tile.lanes)

    def at(self, array: Any, kind: Any, major: Any, minor: Any, extra: int = 0) -> Any:
        """A pointer to `array[major, minor + extra]`, or with no `major` into an array of one dimension."""
        builder, index = self.builder, self.builder.add(minor, self.number(extra))
        if major is not None:
            index = builder.add(index, builder.mul(major, builder.extract_value(array.shape, 1)))
        return builder.bitcast(builder.gep(array.data, [index]), kind.as_pointer())

    def load(self, array: Any, kind: Any, *place: Any) -> Any:
        return self.builder.load(self.at(array, kind, *place), typ=kind, align=1)

    def _add_products(self, total: Any, unsigned: Any, signed: Any) -> Any:
        if self.tile.vnni:
            name = f"x86.avx512.vpdpbusd.{32 * self.tile.lanes}"
            return call_llvm(self.builder, name, total.type, total, unsigned, signed)
        return self.builder.add(total, call_llvm(self.builder, "x86.avx2.pmadd.ub.sw", total.type, unsigned, signed))

    def sums(self, x: Any, packed: Any, starts: Any) -> list[list[Any]]:
        """Two vectors of whole numbers for each row."""
        builder, tile, number = self.builder, self.tile, self.number
        octets, ints = ir.VectorType(ir.IntType(8), _GROUP * tile.lanes), ir.VectorType(cgutils.int32_t, tile.lanes)
        running = ints if tile.vnni else ir.VectorType(ir.IntType(16), 2 * tile.lanes)
        inputs = builder.extract_value(x.shape, 1)
        run = inputs if tile.vnni else number(RUN)
        sums = [[cgutils.alloca_once_value(builder, ints(None)) for _ in self.halves] for _ in self.rows]
        with cgutils.for_range_slice(builder, number(0), inputs, run) as (begin, runs_done):
            first = [self.load(starts, running, runs_done, self.column, half) for half in self.halves]
            parts = [[cgutils.alloca_once_value(builder, value) for value in first] for _ in self.rows]
            end = call_llvm(builder, "smin.i64", number, builder.add(begin, run), inputs)
            with cgutils.for_range_slice(builder, begin, end, number(TILE_INPUTS)) as (k, _):
                panel = builder.add(builder.mul(self.column, inputs), builder.mul(k, number(tile.columns)))
                for step in range(0, TILE_INPUTS, _GROUP):
                    weights = [
                        self.load(packed, octets, None, panel, step * tile.columns + _GROUP * h) for h in self.halves
                    ]
                    for row, totals in zip(self.rows, parts, strict=True):
                        four = builder.bitcast(
                            spread(builder, self.load(x, cgutils.int32_t, row, k, step), tile.lanes), octets
                        )
                        for total, theirs in zip(totals, weights, strict=True):
                            builder.store(self._add_products(builder.load(total), four, theirs), total)
            for total, part in zip(chain(*sums), map(builder.load, chain(*parts)), strict=True):
                wide = part if tile.vnni else call_llvm(builder, "x86.avx2.pmadd.wd", ints, part, running([1] * 16))
                builder.store(builder.add(builder.load(total), wide), total)
        return [[builder.load(total) for total in totals] for totals in sums]

    def finish(self, mode: int, sums: list[list[Any]], row_scales: Any, scales: Any, out: Any) -> None:
        """Scale the sums and put them in `out`, which may lack the tile's last rows."""
        builder, floats = self.builder, ir.VectorType(ir.FloatType(), self.tile.lanes)
        column_scales = [self.load(scales, floats, None, self.column, half) for half in self.halves]
        column = builder.lshr(self.column, self.number(1)) if mode == GATE else self.column
        for row, totals in zip(self.rows, sums, strict=True):
            with builder.if_then(builder.icmp_signed("<", row, builder.extract_value(out.shape, 0)), likely=True):
                row_scale = spread(builder, self.load(row_scales, ir.FloatType(), None, row), self.tile.lanes)
                values = [
                    builder.fmul(builder.fmul(builder.sitofp(total, floats), scale), row_scale)
                    for total, scale in zip(totals, column_scales, strict=True)
                ]
                if mode == GATE:
                    gate = builder.select(builder.fcmp_ordered(">", values[0], floats(None)), values[0], floats(None))
                    values = [builder.fmul(gate, values[1])]
                for half, value in zip(self.halves, values, strict=False):
                    place = (out, floats, row, column, half)
                    builder.store(
                        builder.fadd(self.load(*place), value) if mode == ADD else value, self.at(*place), align=1
                    )


@intrinsic(prefer_literal=True)
def _tile(_: Any, rows: Any, lanes: Any, vnni: Any, arrays: Any, mode: Any, row: Any, column: Any) -> Any:
    def build(context: Any, builder: Any, _: Any, args: Any) -> None:
        x, packed, starts, *results = (
            context.make_array(kind)(context, builder, value)
            for kind, value in zip(arrays, cgutils.unpack_tuple(builder, args[3]), strict=True)
        )
        code = _Code(builder, Tile(rows.literal_value, lanes.literal_value, vnni.literal_value), *args[5:])
        sums = code.sums(x, packed, starts)
        for each in (STORE, ADD, GATE):
            with builder.if_then(builder.icmp_signed("==", args[4], args[4].type(each))):
                code.finish(each, sums, *results)

    return types.void(rows, lanes, vnni, arrays, types.int64, types.int64, types.int64), build


@cache
def product(tile: Tile) -> Callable[..., None]:
    """The kernel. Only a processor that has the tile's instructions may call it."""
    (rows, lanes, vnni), columns = tile, tile.columns

    def multiply(
        packed: NDArray[np.int8],
        starts_UN: NDArray[np.int32],
        scales_N: Floats,
        x_RK: NDArray[np.uint8],
        scales_R: Floats,
        out: Floats,
        mode: int,
    ) -> None:
        """`x @ weights.T`, scaled by column and by row. `x` is padded to whole tiles."""
        for block in range(0, len(x_RK), _ROWS_IN_CACHE):
            for column in range(0, len(scales_N), columns):
                for row in range(block, min(block + _ROWS_IN_CACHE, len(x_RK)), rows):
                    _tile(rows, lanes, vnni, (x_RK, packed, starts_UN, scales_R, scales_N, out), mode, row, column)

    multiply.__qualname__ = f"multiply_{rows}x{columns}{'_vnni' * vnni}"  # Cached code is linked by name.
    return cast(Callable[..., None], njit(cache=True, nogil=True)(multiply))
