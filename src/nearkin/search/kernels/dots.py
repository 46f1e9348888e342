"""Dot products of bytes, four to each 32-bit lane, in the best instructions that a processor has.

Stored rows are unsigned bytes and queries are signed ones. Each form also has a portable lowering,
in generic IR that does just what its instructions do, so that any processor can test all of them.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from llvmlite import ir
from numba.core import cgutils

from nearkin.search.kernels.vectors import FEATURES, TRIPLE, TileShape, Value, tile_shape

ZERO = 128
"""The byte that stands for 0 in a stored row."""

_WORD = ir.IntType(32)


@dataclass(frozen=True)
class DotForm:
    shape: TileShape
    add_dots: Callable[["Dots", Value, Value, Value], Value]
    """From the totals, the rows' bytes and a query's, each as a vector of words, to new totals."""
    is_portable: bool = False

    @property
    def largest_code(self) -> int:
        """Of a query. Two products by 255 must not saturate the 16 bits that pairs are added in."""
        return 63 if self.add_dots is Dots.by_pairs else 127

    @property
    def work(self) -> float:
        """Its tile's time over that of float32, on the 384-column line of benchmarks/search.py."""
        return math.inf if self.is_portable else 0.6 if self.add_dots is Dots.by_pairs else 0.3

    @property
    def row_offset(self) -> int:
        """What the instruction reads a stored zero as."""
        return 0 if self.add_dots is Dots.signed else ZERO


class Dots:
    """Emits the instructions of one form."""

    def __init__(self, builder: Any, form: DotForm) -> None:
        self._builder, self._form = builder, form
        self._bits = 32 * form.shape.lanes

    def fused(self, totals: Value, rows: Value, query: Value) -> Value:
        """`vpdpbusd`, of AVX-512 VNNI or AVX-VNNI."""
        if self._form.is_portable:
            return self._add_fours(totals, self._widened(rows, signed=False), self._widened(query))
        return self._call(f"x86.avx512.vpdpbusd.{self._bits}", 32, totals, rows, query)

    def signed(self, totals: Value, rows: Value, query: Value) -> Value:
        """ARM's `sdot`, which takes both sides as signed."""
        rows = self._builder.xor(self._as(8, rows), self._vector(8)(-ZERO))
        if self._form.is_portable:
            return self._add_fours(totals, self._widened(rows), self._widened(query))
        # Numba's target may not know of the instruction, and llvmlite has no word for this setting.
        features = FEATURES if "+dotprod" in FEATURES else "+dotprod"
        set.add(self._builder.function.attributes, f'"target-features"="{features}"')
        return self._call("aarch64.neon.sdot.v4i32.v16i8", 32, totals, rows, self._as(8, query))

    def by_pairs(self, totals: Value, rows: Value, query: Value) -> Value:
        """`vpmaddubsw` and `vpmaddwd`, of AVX2 or AVX-512."""
        builder = self._builder
        if self._form.is_portable:
            products = builder.mul(self._widened(rows, signed=False), self._widened(query))
            halves = [builder.trunc(each, self._vector(16)) for each in self._dealt(products, 2)]
            pairs = self._call(f"sadd.sat.v{self._bits // 16}i16", 16, *halves)
            fours = [builder.sext(each, totals.type) for each in self._dealt(pairs, 2)]
            return builder.add(totals, builder.add(*fours))
        names = "avx2.pmadd.ub.sw", "avx2.pmadd.wd"
        if self._bits == 512:
            names = "avx512.pmaddubs.w.512", "avx512.pmaddw.d.512"
        pairs = self._call(f"x86.{names[0]}", 16, self._as(8, rows), self._as(8, query))
        return builder.add(totals, self._call(f"x86.{names[1]}", 32, pairs, self._vector(16)(1)))

    def _add_fours(self, totals: Value, rows: Value, query: Value) -> Value:
        for products in self._dealt(self._builder.mul(rows, query), 4):
            totals = self._builder.add(totals, products)
        return totals

    def _widened(self, words: Value, *, signed: bool = True) -> Value:
        extend = self._builder.sext if signed else self._builder.zext
        return extend(self._as(8, words), ir.VectorType(_WORD, self._bits // 8))

    def _dealt(self, value: Value, step: int) -> list[Value]:
        """`value[first::step]`, for each first lane."""
        count, unused = value.type.count, value.type(ir.Undefined)
        order = ir.VectorType(_WORD, count // step)
        picks = (order(list(range(first, count, step))) for first in range(step))
        return [self._builder.shuffle_vector(value, unused, pick) for pick in picks]

    def _vector(self, element_bits: int) -> Any:
        return ir.VectorType(ir.IntType(element_bits), self._bits // element_bits)

    def _as(self, element_bits: int, value: Value) -> Value:
        return self._builder.bitcast(value, self._vector(element_bits))

    def _call(self, name: str, element_bits: int, *operands: Value) -> Value:
        signature = ir.FunctionType(self._vector(element_bits), [each.type for each in operands])
        function = cgutils.get_or_insert_function(self._builder.module, signature, f"llvm.{name}")
        return self._builder.call(function, operands)


def dot_form(triple: str, features: str) -> DotForm:
    """The fastest form for a processor."""
    enabled, shape = set(features.split(",")), tile_shape(triple, features)
    if shape.lanes == 16 and "+avx512bw" in enabled:
        return DotForm(shape, Dots.fused if "+avx512vnni" in enabled else Dots.by_pairs)
    if shape.lanes == 8 and "+avx2" in enabled:
        return DotForm(shape, Dots.fused if "+avxvnni" in enabled else Dots.by_pairs)
    if triple.startswith(("aarch64", "arm64")):
        return DotForm(shape, Dots.signed, is_portable="+dotprod" not in enabled)
    return DotForm(TileShape(lanes=4, height=2, vectors=4), Dots.fused, is_portable=True)


FORM = dot_form(TRIPLE, FEATURES)
