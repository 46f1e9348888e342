"""Single instructions that Numba has no word for."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import intrinsic

from nearkin.search.kernels.vectors import Value

__all__ = ["count_bits", "either", "prefetch", "trailing_zeros"]


@intrinsic
def count_bits(_: Any, bits: Any) -> Any:
    def emit(_: Any, builder: Any, signature: Any, arguments: Any) -> Value:
        return builder.ctpop(arguments[0])

    return bits(bits), emit


@intrinsic
def either(_: Any, condition: Any, if_true: Any, if_false: Any) -> Any:
    """A choice of integer that is a coin toss, and so must not be compiled as a branch."""

    def emit(_: Any, builder: Any, signature: Any, arguments: Any) -> Value:
        choice = builder.select(*arguments)
        choice.set_metadata("unpredictable", builder.module.add_metadata([]))
        return choice

    return types.int64(types.boolean, types.int64, types.int64), emit


@intrinsic
def prefetch(_: Any, array: Any, position: Any) -> Any:
    """Start to fetch an element's cache line. A position beyond the array does no harm."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        start = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(start, [arguments[1]]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [address.type, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        for_reading, kept_close, of_data = map(cgutils.int32_t, (0, 3, 1))
        builder.call(function, [address, for_reading, kept_close, of_data])

    return types.void(array, types.intp), emit
