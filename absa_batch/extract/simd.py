"""Short vectors of floats for numba kernels, which LLVM keeps in whatever registers a processor has.

numba does not vectorise loops as short as an attention head, so those are spelled with these.
Positions count elements from the start of a contiguous array, and are not checked.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

_FLAGS = ("reassoc", "contract", "nsz")


class _Vector(types.Type):  # type: ignore[misc]
    def __init__(self, width: int) -> None:
        self.width, self.llvm = width, ir.VectorType(ir.FloatType(), width)
        super().__init__(f"float32x{width}")


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: _Vector) -> None:
        super().__init__(manager, vector, vector.llvm)


def _address(context: Any, builder: Any, array_type: Any, array: Any, at: Any, vector: _Vector) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [at]), vector.llvm.as_pointer())


@intrinsic(prefer_literal=True)
def zeros(_: Any, width: Any) -> Any:
    """`zeros(width)`, where the width is a constant."""
    vector = _Vector(width.literal_value)
    return vector(width), lambda *_: ir.Constant(vector.llvm, None)


@intrinsic(prefer_literal=True)
def load(_: Any, array: Any, at: Any, width: Any) -> Any:
    """`load(array, at, width)`, where the width is a constant."""
    vector = _Vector(width.literal_value)

    def build(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, array, args[0], args[1], vector), typ=vector.llvm, align=4)

    return vector(array, types.int64, width), build


@intrinsic
def store(_: Any, array: Any, at: Any, vector: Any) -> Any:
    """`store(array, at, vector)`."""

    def build(context: Any, builder: Any, _: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, array, args[0], args[1], vector), align=4)

    return types.void(array, types.int64, vector), build


@intrinsic
def add_scaled(_: Any, total: Any, vector: Any, factor: Any) -> Any:
    """`total + vector * factor`, for a number `factor`."""

    def build(context: Any, builder: Any, _: Any, args: Any) -> Any:
        first = builder.insert_element(ir.Constant(vector.llvm, None), args[2], cgutils.int32_t(0))
        spread = builder.shuffle_vector(first, first, ir.Constant(ir.VectorType(cgutils.int32_t, vector.width), None))
        return builder.fadd(args[0], builder.fmul(args[1], spread, flags=_FLAGS), flags=_FLAGS)

    return total(total, vector, types.float32), build


@intrinsic
def dot(_: Any, left: Any, right: Any) -> Any:
    """The sum of the products of two vectors' elements."""

    def build(context: Any, builder: Any, _: Any, args: Any) -> Any:
        number = ir.FloatType()
        name = f"llvm.vector.reduce.fadd.v{left.width}f32"
        add_up = cgutils.get_or_insert_function(builder.module, ir.FunctionType(number, [number, left.llvm]), name)
        return builder.call(add_up, [number(0), builder.fmul(*args, flags=_FLAGS)], fastmath=_FLAGS)

    return types.float32(left, right), build
