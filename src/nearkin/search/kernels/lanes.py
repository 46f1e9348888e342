"""A vector that kernels can use as a number: 16 lanes of float32, or 8 of float64.

LLVM splits it over as many registers as the processor needs. `+`, `-`, `*`, `/` and `abs` work
lane by lane, and round exactly as they do on single numbers. Positions count the elements of a
C-ordered array from its start, whatever its shape.
"""

import operator
from collections.abc import Callable, Iterator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from nearkin.search.kernels.vectors import Value, Vectors

SINGLE_LANES, DOUBLE_LANES = 16, 8


class _Lanes(types.Type):
    def __init__(self, dtype: Any) -> None:
        single = dtype == types.float32
        self.count = SINGLE_LANES if single else DOUBLE_LANES
        self.vector = ir.VectorType(ir.FloatType() if single else ir.DoubleType(), self.count)
        super().__init__(f"Lanes({dtype})")


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: _Lanes) -> None:
        super().__init__(manager, lanes, lanes.vector)


def _define(function: Any, emit: Callable[..., Value], arity: int = 2) -> None:
    """Teach one of Python's functions to work lane by lane."""

    def of_one(only: Any) -> Any:
        return only if isinstance(only, _Lanes) else None

    def of_two(left: Any, right: Any) -> Any:
        return of_one(left) if left == right else None

    type_callable(function)(lambda _: of_one if arity == 1 else of_two)

    @lower_builtin(function, *[_Lanes] * arity)
    def lower(_: Any, builder: Any, signature: Any, operands: Any) -> Value:
        return emit(builder, *operands)


_define(operator.add, ir.IRBuilder.fadd)
_define(operator.sub, ir.IRBuilder.fsub)
_define(operator.mul, ir.IRBuilder.fmul)
_define(operator.truediv, ir.IRBuilder.fdiv)
_define(abs, lambda builder, value: Vectors(builder, value.type).absolute(value), arity=1)


def _lanewise(operation: Callable[..., Value]) -> Any:
    def typed(_: Any, left: Any, right: Any) -> Any:
        def emit(_: Any, builder: Any, signature: Any, arguments: Any) -> Value:
            return operation(Vectors(builder, left.vector), *arguments)

        return left(left, left), emit

    return intrinsic(typed)


larger, smaller = _lanewise(Vectors.larger), _lanewise(Vectors.smaller)


@intrinsic
def spread(_: Any, number: Any) -> Any:
    """One number in every lane."""
    lanes = _Lanes(number)

    def emit(_: Any, builder: Any, signature: Any, arguments: Any) -> Value:
        return Vectors(builder, lanes.vector).spread(arguments[0])

    return lanes(number), emit


@intrinsic
def load(_: Any, array: Any, position: Any) -> Any:
    lanes = _Lanes(array.dtype)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Value:
        start = context.make_array(array)(context, builder, arguments[0]).data
        return Vectors(builder, lanes.vector).load(builder.gep(start, [arguments[1]]), 0)

    return lanes(array, types.intp), emit


@intrinsic
def store(_: Any, array: Any, position: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        start = context.make_array(array)(context, builder, arguments[0]).data
        Vectors(builder, lanes.vector).store(arguments[2], builder.gep(start, [arguments[1]]), 0)

    return types.void(array, types.intp, lanes), emit


@intrinsic
def gather(_: Any, table: Any, rows: Any, first: Any, column: Any) -> Any:
    """`table[rows[first:], column]`, as far as the lanes go, in float64."""
    lanes = _Lanes(types.float64)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Value:
        vector = ir.VectorType(context.get_value_type(table.dtype), lanes.count)(ir.Undefined)
        for lane, cell in enumerate(_cells(context, builder, table, rows, arguments)):
            vector = builder.insert_element(vector, builder.load(cell), cgutils.intp_t(lane))
        return _as_doubles(builder, vector, table.dtype)

    return lanes(table, rows, types.intp, types.intp), emit


@intrinsic
def add_squared_gaps(
    _: Any, table: Any, rows: Any, first: Any, column: Any, point: Any, totals: Any
) -> Any:
    """Add `(point[c] - gather(table, rows, first, c))²`, for each of 8 columns in turn.

    Loading the square of them and transposing it is quicker than gathering. `point` is float64.
    """

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Value:
        line = Vectors(builder, ir.VectorType(context.get_value_type(table.dtype), DOUBLE_LANES))
        block = [line.load(cell, 0) for cell in _cells(context, builder, table, rows, arguments)]
        values = context.make_array(point)(context, builder, arguments[4]).data
        start = builder.gep(values, [arguments[3]])
        total, simd = arguments[5], Vectors(builder, totals.vector)
        for n, right in enumerate(line.transposed(block)):
            left = simd.broadcast(builder.gep(start, [cgutils.intp_t(n)]))
            gap = builder.fsub(left, _as_doubles(builder, right, table.dtype))
            total = builder.fadd(total, builder.fmul(gap, gap))
        return total

    return totals(table, rows, types.intp, types.intp, point, totals), emit


def _cells(context: Any, builder: Any, table: Any, rows: Any, arguments: Any) -> Iterator[Value]:
    """The address of `table[rows[first + lane], column]` for each lane of float64."""
    source = context.make_array(table)(context, builder, arguments[0])
    listed = context.make_array(rows)(context, builder, arguments[1]).data
    width = cgutils.unpack_tuple(builder, source.shape)[1]
    for lane in map(cgutils.intp_t, range(DOUBLE_LANES)):
        row = builder.load(builder.gep(listed, [builder.add(arguments[2], lane)]))
        yield builder.gep(builder.gep(source.data, [builder.mul(row, width)]), [arguments[3]])


def _as_doubles(builder: Any, vector: Value, dtype: Any) -> Value:
    doubles = ir.VectorType(ir.DoubleType(), DOUBLE_LANES)
    if isinstance(dtype, types.Integer):
        return (builder.sitofp if dtype.signed else builder.uitofp)(vector, doubles)
    return builder.fpext(vector, doubles)


@intrinsic
def at_most(_: Any, lanes: Any, limit: Any) -> Any:
    """A bit for each lane that does not exceed a number."""

    def emit(_: Any, builder: Any, signature: Any, arguments: Any) -> Value:
        simd = Vectors(builder, lanes.vector)
        return simd.bits(simd.at_most(arguments[0], simd.spread(arguments[1])))

    return types.int64(lanes, limit), emit


@intrinsic
def choose(_: Any, lanes: Any, limit: Any, within: Any, beyond: Any) -> Any:
    """`within` where a lane does not exceed a number, and elsewhere `beyond`."""

    def emit(_: Any, builder: Any, signature: Any, arguments: Any) -> Value:
        simd = Vectors(builder, lanes.vector)
        return builder.select(simd.at_most(arguments[0], simd.spread(arguments[1])), *arguments[2:])

    return lanes(lanes, limit, within, beyond), emit


@intrinsic
def least(_: Any, lanes: Any) -> Any:
    """The smallest number in float32 lanes."""

    def emit(_: Any, builder: Any, signature: Any, arguments: Any) -> Value:
        return Vectors(builder, lanes.vector).least(arguments[0])

    return types.float32(lanes), emit
