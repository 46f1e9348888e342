"""Vectors of float32 as wide as the processor's registers, for code that emits LLVM IR.

Numba's own vectoriser stops at 256 bits and will not hold a tile in registers. These are LLVM's
generic vectors, which it lowers to AVX-512, AVX2, NEON or whatever else there is.
"""

from dataclasses import dataclass
from typing import Any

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


SHAPE = tile_shape(
    binding.get_process_triple(),
    codegen.get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES,
)


class Vectors:
    """Emits operations on whole registers."""

    def __init__(self, builder: Any) -> None:
        self._builder = builder
        self._type = ir.VectorType(ir.FloatType(), SHAPE.lanes)

    def load(self, address: Value, vector: int) -> Value:
        return self._builder.load(self._address(address, vector), align=4)

    def store(self, value: Value, address: Value, vector: int) -> None:
        self._builder.store(value, self._address(address, vector), align=4)

    def broadcast(self, address: Value) -> Value:
        """The number at an address, in every lane."""
        blank, index = self._type(ir.Undefined), ir.IntType(32)
        first = self._builder.insert_element(blank, self._builder.load(address), index(0))
        return self._builder.shuffle_vector(first, blank, ir.VectorType(index, SHAPE.lanes)(None))

    def add(self, left: Value, right: Value) -> Value:
        return self._builder.fadd(left, right)

    def multiply_add(self, left: Value, right: Value, total: Value) -> Value:
        return self._call("fmuladd", left, right, total)

    def gap(self, left: Value, right: Value) -> Value:
        return self._call("fabs", self._builder.fsub(left, right))

    def smaller(self, left: Value, right: Value) -> Value:
        return self._builder.select(self._builder.fcmp_ordered("<", left, right), left, right)

    def larger(self, left: Value, right: Value) -> Value:
        return self._builder.select(self._builder.fcmp_ordered(">", left, right), left, right)

    def at_most(self, left: Value, right: Value) -> Value:
        """One boolean for each lane."""
        return self._builder.fcmp_ordered("<=", left, right)

    def bits(self, booleans: Value) -> Value:
        """Booleans as the low bits of a 64-bit integer."""
        packed = self._builder.bitcast(booleans, ir.IntType(SHAPE.lanes))
        return self._builder.zext(packed, ir.IntType(64))

    def _address(self, address: Value, vector: int) -> Value:
        moved = self._builder.gep(address, [cgutils.intp_t(vector * SHAPE.lanes)])
        return self._builder.bitcast(moved, self._type.as_pointer())

    def _call(self, name: str, *operands: Value) -> Value:
        signature = ir.FunctionType(self._type, [self._type] * len(operands))
        function = cgutils.get_or_insert_function(
            self._builder.module, signature, f"llvm.{name}.v{SHAPE.lanes}f32"
        )
        return self._builder.call(function, operands)
