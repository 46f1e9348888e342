"""Vectors of float32 as wide as the processor's registers, for code that emits LLVM IR.

Numba's own vectoriser stops at 256 bits and will not hold a tile in registers. These are LLVM's
generic vectors, which it lowers to AVX-512, AVX2, NEON or whatever else there is.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import config
from numba.core import cgutils, codegen

Value = Any
"""A value in LLVM IR."""


@dataclass(frozen=True)
class TileShape:
    """A tile of scores takes `height * vectors` registers, and leaves a few for its operands."""

    lanes: int
    height: int
    vectors: int


def tile_shape(triple: str, features: str) -> TileShape:
    """The largest tile that fits a processor's register file."""
    enabled = features.split(",")
    if "+avx512f" in enabled:
        return TileShape(lanes=16, height=8, vectors=3)  # 24 of 32 registers
    if "+avx" in enabled:
        return TileShape(lanes=8, height=6, vectors=2)  # 12 of 16
    if triple.startswith(("aarch64", "arm64")):
        return TileShape(lanes=4, height=6, vectors=4)  # 24 of 32
    return TileShape(lanes=4, height=4, vectors=2)  # 8 of 16, as two-operand code needs copies


def _host_features() -> str:
    """LLVM does not look for ARM's `sdot`, but NumPy does."""
    extensions = np.show_config("dicts").get("SIMD Extensions", {})
    has_dots = "ASIMDDP" in (*extensions.get("baseline", ()), *extensions.get("found", ()))
    return ",".join(filter(None, [codegen.get_host_cpu_features(), "+dotprod" * has_dots]))


TRIPLE = binding.get_process_triple()
FEATURES = _host_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
SHAPE = tile_shape(TRIPLE, FEATURES)

_INDEX = ir.IntType(32)
_REGISTER = ir.VectorType(ir.FloatType(), SHAPE.lanes)


class Vectors:
    """Emits operations on one type of vector: by default, a register of float32."""

    def __init__(self, builder: Any, vector_type: Any = _REGISTER) -> None:
        self._builder, self._type = builder, vector_type

    def load(self, address: Value, vector: int) -> Value:
        return self._builder.load(self._address(address, vector), align=1)

    def store(self, value: Value, address: Value, vector: int) -> None:
        self._builder.store(value, self._address(address, vector), align=4)

    def broadcast(self, address: Value) -> Value:
        """The number at an address, in every lane."""
        return self.spread(self._builder.load(address))

    def spread(self, number: Value) -> Value:
        first = self._builder.insert_element(self._type(ir.Undefined), number, _INDEX(0))
        return self._shuffle(first, [0] * self._type.count)

    def add(self, left: Value, right: Value) -> Value:
        return self._builder.fadd(left, right)

    def multiply_add(self, left: Value, right: Value, total: Value) -> Value:
        return self._call("fmuladd", left, right, total)

    def absolute(self, value: Value) -> Value:
        return self._call("fabs", value)

    def gap(self, left: Value, right: Value) -> Value:
        return self.absolute(self._builder.fsub(left, right))

    def smaller(self, left: Value, right: Value) -> Value:
        return self._builder.select(self._builder.fcmp_ordered("<", left, right), left, right)

    def larger(self, left: Value, right: Value) -> Value:
        return self._builder.select(self._builder.fcmp_ordered(">", left, right), left, right)

    def least(self, value: Value) -> Value:
        """The smallest lane, as a number."""
        reach = self._type.count
        while reach := reach // 2:
            partners = [lane ^ reach for lane in range(self._type.count)]
            value = self.smaller(value, self._shuffle(value, partners))
        return self._builder.extract_element(value, _INDEX(0))

    def at_most(self, left: Value, right: Value) -> Value:
        """One boolean for each lane."""
        return self._builder.fcmp_ordered("<=", left, right)

    def bits(self, booleans: Value) -> Value:
        """Booleans as the low bits of a 64-bit integer."""
        packed = self._builder.bitcast(booleans, ir.IntType(self._type.count))
        return self._builder.zext(packed, ir.IntType(64))

    def transposed(self, square: list[Value]) -> list[Value]:
        """Each round swaps one bit of a vector's number with that bit of the lane's."""
        count = len(square)
        for bit in (1 << n for n in range(count.bit_length() - 1)):
            low = [count + lane - bit if lane & bit else lane for lane in range(count)]
            high = [lane + bit for lane in low]
            square = [
                self._shuffle(square[n & ~bit], high if n & bit else low, square[n | bit])
                for n in range(count)
            ]
        return square

    def _shuffle(self, value: Value, lanes: list[int], following: Value = None) -> Value:
        order = ir.VectorType(_INDEX, len(lanes))(lanes)
        return self._builder.shuffle_vector(value, following or self._type(ir.Undefined), order)

    def _address(self, address: Value, vector: int) -> Value:
        moved = self._builder.gep(address, [cgutils.intp_t(vector * self._type.count)])
        return self._builder.bitcast(moved, self._type.as_pointer())

    def _call(self, name: str, *operands: Value) -> Value:
        signature = ir.FunctionType(self._type, [self._type] * len(operands))
        suffix = f"v{self._type.count}{self._type.element.intrinsic_name}"
        module = self._builder.module
        function = cgutils.get_or_insert_function(module, signature, f"llvm.{name}.{suffix}")
        return self._builder.call(function, operands)
