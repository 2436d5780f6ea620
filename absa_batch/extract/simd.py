"""Short vectors of floats for numba kernels, which LLVM keeps in whatever registers a processor has.

numba does not vectorise loops as short as an attention head, so those are spelled with these.
They take `+`, `-`, `*` and `/`, with another vector or with a float32 on the right.
Positions count elements from the start of a contiguous array, and are not checked.
"""

import math
import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

_FLAGS = ("reassoc", "contract", "nsz", "nnan")
_FLOAT = ir.FloatType()


class _Vector(types.Type):  # type: ignore[misc]
    def __init__(self, width: int) -> None:
        self.width, self.llvm = width, ir.VectorType(_FLOAT, width)
        super().__init__(f"float32x{width}")


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: _Vector) -> None:
        super().__init__(manager, vector, vector.llvm)


def _address(context: Any, builder: Any, array_type: Any, args: Any, kind: Any) -> Any:
    """A pointer to `args[0][args[1]]`."""
    data = context.make_array(array_type)(context, builder, args[0]).data
    return builder.bitcast(builder.gep(data, [args[1]]), kind.as_pointer())


def call_llvm(builder: Any, name: str, result: Any, *operands: Any, flags: tuple[str, ...] = ()) -> Any:
    """For code that builds LLVM's instructions: a call to one of its own functions."""
    kind = ir.FunctionType(result, [operand.type for operand in operands])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}"), operands, fastmath=flags)


def _call(builder: Any, name: str, result: Any, *operands: Any) -> Any:
    """Likewise, on vectors of floats like the last operand."""
    return call_llvm(builder, f"{name}.v{operands[-1].type.count}f32", result, *operands, flags=_FLAGS)


def spread(builder: Any, value: Any, width: int) -> Any:
    """For code that builds LLVM's instructions: a vector with `value` in every lane."""
    empty, first = ir.VectorType(value.type, width)(None), ir.VectorType(cgutils.int32_t, width)(None)
    return builder.shuffle_vector(builder.insert_element(empty, value, cgutils.int32_t(0)), empty, first)


@intrinsic(prefer_literal=True)
def zeros(_: Any, width: Any) -> Any:
    """`zeros(width)`, where the width is a constant."""
    vector = _Vector(width.literal_value)
    return vector(width), lambda *_: vector.llvm(None)


@intrinsic
def number(_: Any, array: Any, at: Any) -> Any:
    """`number(array, at)` is one float32."""

    def build(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, array, args, _FLOAT), typ=_FLOAT)

    return types.float32(array, types.int64), build


@intrinsic
def load(_: Any, array: Any, at: Any, like: Any) -> Any:
    """`load(array, at, like)` is a vector as wide as `like`. An array of 16-bit integers holds bf16."""

    def build(context: Any, builder: Any, _: Any, args: Any) -> Any:
        halves, wholes = (ir.VectorType(ir.IntType(bits), like.width) for bits in (16, 32))
        kind = halves if array.dtype == types.int16 else like.llvm
        found = builder.load(_address(context, builder, array, args, kind), typ=kind, align=2)
        if kind is halves:
            return builder.bitcast(builder.shl(builder.zext(found, wholes), wholes([16] * like.width)), like.llvm)
        return found

    return like(array, types.int64, like), build


@intrinsic
def store(_: Any, array: Any, at: Any, vector: Any) -> Any:
    """`store(array, at, vector)`."""

    def build(context: Any, builder: Any, _: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, array, args, vector.llvm), align=4)

    return types.void(array, types.int64, vector), build


@intrinsic
def prefetch(_: Any, array: Any, at: Any) -> Any:
    """`prefetch(array, at)` starts to bring one cache line from memory."""

    def build(context: Any, builder: Any, _: Any, args: Any) -> None:
        for_reading, into_level_two, as_data = map(cgutils.int32_t, (0, 2, 1))
        address = _address(context, builder, array, args, cgutils.int8_t)
        call_llvm(builder, "prefetch.p0", ir.VoidType(), address, for_reading, into_level_two, as_data)

    return types.void(array, types.int64), build


def _arithmetic(instruction: str, *operators: Any) -> None:
    @intrinsic
    def apply(_: Any, left: Any, right: Any) -> Any:
        def build(_: Any, builder: Any, __: Any, args: Any) -> Any:
            other = args[1] if right == left else spread(builder, args[1], left.width)
            return getattr(builder, instruction)(args[0], other, flags=_FLAGS)

        return left(left, left if right == left else types.float32), build

    for symbol in operators:
        overload(symbol)(lambda a, b: (lambda a, b: apply(a, b)) if isinstance(a, _Vector) else None)


_arithmetic("fadd", operator.add, operator.iadd)
_arithmetic("fsub", operator.sub)
_arithmetic("fmul", operator.mul)
_arithmetic("fdiv", operator.truediv)


@intrinsic
def maximum(_: Any, left: Any, right: Any) -> Any:
    """The larger in each lane."""
    return left(left, right), lambda _, builder, __, args: _call(builder, "maxnum", left.llvm, *args)


@intrinsic
def largest(_: Any, vector: Any) -> Any:
    """The largest of a vector's numbers."""
    return types.float32(vector), lambda _, builder, __, args: _call(builder, "vector.reduce.fmax", _FLOAT, *args)


@intrinsic
def total(_: Any, vector: Any) -> Any:
    """The sum of a vector's numbers."""

    def build(_: Any, builder: Any, __: Any, args: Any) -> Any:
        return _call(builder, "vector.reduce.fadd", _FLOAT, _FLOAT(0), *args)

    return types.float32(vector), build


@intrinsic
def exp(_: Any, vector: Any) -> Any:
    """The exponential of numbers up to zero, to about five digits. Below -60 it is zero."""

    def build(_: Any, builder: Any, __: Any, args: Any) -> Any:
        floats, integers = vector.llvm, ir.VectorType(cgutils.int32_t, vector.width)

        def every(value: float, kind: Any = floats) -> Any:
            return kind([value] * vector.width)

        power = builder.fmul(args[0], every(math.log2(math.e)))
        whole = _call(builder, "rint", floats, power)
        rest, series = builder.fsub(power, whole), every(math.log(2) ** 5 / 120)
        for n in reversed(range(5)):
            series = _call(builder, "fmuladd", floats, series, rest, every(math.log(2) ** n / math.factorial(n)))
        exponent = builder.shl(builder.fptosi(whole, integers), every(23, integers))
        scaled = builder.bitcast(builder.add(builder.bitcast(series, integers), exponent), floats)
        return builder.select(builder.fcmp_ordered("<", args[0], every(-60)), every(0), scaled)

    return vector(vector), build
