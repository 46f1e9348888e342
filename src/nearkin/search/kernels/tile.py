"""The register tile: the scores of a few queries against one panel of stored rows.

A panel holds `WIDTH` rows column by column. Its first line is the score that each row starts
from, and each further line is one column. The tile stays in registers while those lines stream
past, and is then compared with each query's limit. Only a tile with a hit is written to memory.
"""

from dataclasses import dataclass
from functools import reduce
from typing import Any, NamedTuple, Self

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from nearkin.search.kernels.arrays import Ints, Singles, aligned_zeros
from nearkin.search.kernels.collect import Batch, Shortlists, offer
from nearkin.search.kernels.instructions import trailing_zeros
from nearkin.search.kernels.jit import inlined
from nearkin.search.kernels.vectors import SHAPE, TileShape, Value, Vectors

HEIGHT = SHAPE.height
WIDTH = SHAPE.vectors * SHAPE.lanes

# How one column changes a score. Only the tree takes the last.
ADD_PRODUCT, ADD_GAP, LARGEST_GAP, ADD_SQUARED_GAP = range(4)
_STEPS = {
    ADD_PRODUCT: lambda simd, score, point, line: simd.multiply_add(point, line, score),
    ADD_GAP: lambda simd, score, point, line: simd.add(score, simd.gap(point, line)),
    LARGEST_GAP: lambda simd, score, point, line: simd.larger(score, simd.gap(point, line)),
}


def blank_panels(n_rows: int, n_columns: int) -> Singles:
    """Panels of zeros. The rows that pad the last one start from infinity."""
    panels = aligned_zeros(-(-n_rows // WIDTH), 1 + n_columns, WIDTH)
    panels[-1, 0, (n_rows - 1) % WIDTH + 1 :] = np.inf
    return panels


class Tiles(NamedTuple):
    """The operands of the tiles for one batch, and room for the latest hit."""

    step: int
    panels: Singles
    packed: Singles
    """The queries in the panels' coordinates, times -2 where the step is a product."""
    scores: Singles
    hits: Ints
    """For each query of the tile, a bit for each row within its limit."""

    @classmethod
    def blank(cls, step: int, panels: Singles, n_queries: int) -> Self:
        packed = np.zeros((n_queries, panels.shape[1] - 1), np.float32)
        scores = np.empty((HEIGHT, WIDTH), np.float32)
        return cls(step, panels, packed, scores, np.empty(HEIGHT, np.int64))


class Strip(NamedTuple):
    """A few queries against a run of panels."""

    query: int
    height: int
    first_panel: int
    end_panel: int


@inlined
def strip_at(tiles: Tiles, query: int, first_panel: int, block: int) -> Strip:
    """A strip of full height, or of one query where too few are left."""
    height = HEIGHT if query + HEIGHT <= len(tiles.packed) else 1
    return Strip(query, height, first_panel, min(first_panel + block, len(tiles.panels)))


@inlined
def sweep(
    tiles: Tiles, strip: Strip, tails: Singles | None, batch: Batch, lists: Shortlists
) -> None:
    """Score a strip, and offer the rows within their limits.

    `tails` holds, for each query and row of the strip, a product over columns that the panels lack.
    """
    for panel in range(strip.first_panel, strip.end_panel):
        queries_hit = _score_tile(tiles, strip, panel, lists.limits, tails)
        offer_tile(lists, batch, tiles, strip.query, panel * WIDTH, queries_hit)


@inlined
def offer_tile(
    lists: Shortlists, batch: Batch, tile: Any, query: int, row: int, queries_hit: int
) -> None:
    """Offer the `hits` and `scores` that a tile reported, from its first query and row on."""
    while queries_hit:
        level = trailing_zeros(queries_hit)
        queries_hit &= queries_hit - 1
        offer(lists, batch, query + level, row, tile.hits[level], tile.scores[level])


@intrinsic
def _score_tile(_: Any, tiles: Any, strip: Any, panel: Any, limits: Any, tails: Any) -> Any:
    """Score one tile. Returns a bit for each query with a hit, having filled `hits` for it."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Value:
        tile = Tiles(*cgutils.unpack_tuple(builder, arguments[0]))
        query, height, first_panel, _ = cgutils.unpack_tuple(builder, arguments[1])
        arrays = Tiles(*tiles.types)

        def lines(kind: Any, value: Value, *origin: Value) -> Lines:
            return Lines.of(builder, context.make_array(kind)(context, builder, value), origin)

        zero = cgutils.intp_t(0)
        offset = builder.mul(builder.sub(arguments[2], first_panel), cgutils.intp_t(WIDTH))
        emitter = _Emitter(
            builder,
            panel=lines(arrays.panels, tile.panels, arguments[2], zero, zero),
            packed=lines(arrays.packed, tile.packed, query, zero),
            tails=None if tails == types.none else lines(tails, arguments[4], zero, offset),
            report=Report(
                builder,
                SHAPE,
                limits=lines(limits, arguments[3], query),
                scores=lines(arrays.scores, tile.scores, zero, zero),
                hits=lines(arrays.hits, tile.hits, zero),
            ),
        )
        return emitter.any_tile(tile.step, height)

    return types.int64(tiles, strip, panel, limits, tails), emit


@dataclass(frozen=True)
class Lines:
    """The last two axes of a C-ordered array, from some element on."""

    builder: Any
    origin: Value
    length: Value

    @classmethod
    def of(cls, builder: Any, array: Any, origin: tuple[Value, ...]) -> Self:
        shape = cgutils.unpack_tuple(builder, array.shape)
        offset = cgutils.intp_t(0)
        for length, index in zip(shape, origin, strict=True):
            offset = builder.add(builder.mul(offset, length), index)
        return cls(builder, builder.gep(array.data, [offset]), shape[-1])

    @classmethod
    def starting(cls, context: Any, builder: Any, kind: Any, array: Value, first: Value) -> Self:
        """From `array[first]` on."""
        origin = first, *[cgutils.intp_t(0)] * (kind.ndim - 1)
        return cls.of(builder, context.make_array(kind)(context, builder, array), origin)

    def at(self, line: int | Value, column: int | Value = 0) -> Value:
        line, column = (cgutils.intp_t(i) if isinstance(i, int) else i for i in (line, column))
        offset = self.builder.add(self.builder.mul(line, self.length), column)
        return self.builder.gep(self.origin, [offset])


@dataclass(frozen=True)
class _Emitter:
    """Writes a tile's IR. Python's loops here unroll it, so each score names one register."""

    builder: Any
    panel: Lines
    packed: Lines
    tails: Lines | None
    report: "Report"

    def any_tile(self, step: Value, height: Value) -> Value:
        """Every step at both heights, behind branches that never change within a strip."""
        builder = self.builder
        queries_hit = cgutils.alloca_once_value(builder, cgutils.intp_t(0))
        for known_step in _STEPS if self.tails is None else [ADD_PRODUCT]:
            for known_height in (HEIGHT, 1):
                chosen = builder.and_(
                    builder.icmp_signed("==", step, step.type(known_step)),
                    builder.icmp_signed("==", height, height.type(known_height)),
                )
                with builder.if_then(chosen):
                    self.report.emit(self._score(known_step, known_height), queries_hit)
        return builder.load(queries_hit)

    def _score(self, step: int, height: int) -> list[list[Value]]:
        builder, simd, across = self.builder, Vectors(self.builder), range(SHAPE.vectors)
        starts = [simd.load(self.panel.at(0), vector) for vector in across]
        tile = [[cgutils.alloca_once_value(builder, s) for s in starts] for _ in range(height)]
        with cgutils.for_range(builder, self.packed.length) as column:
            skipped = builder.mul(column.index, cgutils.intp_t(WIDTH))
            lines = [simd.load(self.panel.at(1, skipped), vector) for vector in across]
            for level, slots in enumerate(tile):
                point = simd.broadcast(self.packed.at(level, column.index))
                for slot, line in zip(slots, lines, strict=True):
                    builder.store(_STEPS[step](simd, builder.load(slot), point, line), slot)
        scores = [[builder.load(slot) for slot in slots] for slots in tile]
        if self.tails is not None:
            for level, vectors in enumerate(scores):
                tail = self.tails.at(level)
                vectors[:] = [simd.add(vectors[i], simd.load(tail, i)) for i in across]
        return scores


@dataclass(frozen=True)
class Report:
    """Writes the IR that compares a tile with its queries' limits, and stores it if any is hit."""

    builder: Any
    shape: TileShape
    limits: Lines
    scores: Lines
    hits: Lines

    def emit(self, scores: list[list[Value]], queries_hit: Value) -> None:
        builder, simd, word = self.builder, Vectors(self.builder, scores[0][0].type), cgutils.intp_t
        limits = [simd.broadcast(self.limits.at(0, level)) for level in range(len(scores))]
        near = [
            simd.at_most(reduce(simd.smaller, vectors), limit)
            for vectors, limit in zip(scores, limits, strict=True)
        ]
        any_near = builder.icmp_unsigned("!=", simd.bits(reduce(builder.or_, near)), word(0))
        with builder.if_then(any_near, likely=False):
            levels = word(0)
            for level, (vectors, limit) in enumerate(zip(scores, limits, strict=True)):
                rows = word(0)
                for i, vector in enumerate(vectors):
                    simd.store(vector, self.scores.at(level), i)
                    lanes = simd.bits(simd.at_most(vector, limit))
                    rows = builder.or_(rows, builder.shl(lanes, word(i * self.shape.lanes)))
                builder.store(rows, self.hits.at(0, level))
                is_hit = builder.icmp_unsigned("!=", rows, word(0))
                levels = builder.or_(levels, builder.select(is_hit, word(1 << level), word(0)))
            builder.store(levels, queries_hit)
