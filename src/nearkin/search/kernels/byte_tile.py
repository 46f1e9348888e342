"""The register tile for rows that are quantised to bytes, and the screen that runs it.

A panel holds 16 rows on every processor, so that a saved index suits them all, and a tile spans as
many panels as it needs. A line of a panel has a word for each row, which is four of its columns.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from nearkin.search.kernels.arrays import Ints, Singles, Words, aligned_zeros, signed
from nearkin.search.kernels.collect import Batch, Shortlists, flush
from nearkin.search.kernels.dense import BLOCK_BYTES
from nearkin.search.kernels.dots import FORM, DotForm, Dots
from nearkin.search.kernels.jit import kernel
from nearkin.search.kernels.references import by_reference
from nearkin.search.kernels.tile import Lines, Report, offer_tile
from nearkin.search.kernels.vectors import Value, Vectors

PANEL, _ROWS_IN_ANY_TILE = 16, 48
START, STEP = range(2)

_HEIGHT, _PANELS_PER_TILE = FORM.shape.height, FORM.shape.lanes * FORM.shape.vectors // PANEL


class BytePanels(NamedTuple):
    """A row scores `start + step * (its bytes . the query's) * (the query's factor)`."""

    words: Words
    terms: Singles
    """For each panel, a line of starts and one of steps."""

    @classmethod
    def blank(cls, n_rows: int, n_columns: int) -> Self:
        """Enough for whole tiles of any shape. The rows that pad them start from infinity."""
        n_panels, n_words = _size_for(n_rows, n_columns)
        terms = aligned_zeros(n_panels, 2, PANEL)
        panels, lanes = np.divmod(np.arange(n_rows, n_panels * PANEL), PANEL)
        terms[panels, START, lanes] = np.inf
        return cls(aligned_zeros(n_panels, n_words, PANEL).view(np.int32), terms)

    def hold(self, n_rows: int, n_columns: int) -> bool:
        """Whether they are of that size, no score can be minus infinity, and no padding be hit."""
        (words, terms), (n_panels, n_words) = self, _size_for(n_rows, n_columns)
        return (
            (words.dtype.name, terms.dtype.name) == ("int32", "float32")
            and (words.shape, terms.shape) == ((n_panels, n_words, PANEL), (n_panels, 2, PANEL))
            and terms.min() > -(2.0**116)
            # As bits, a negative step is larger than any other.
            and terms[:, STEP].view(np.uint32).max() < np.float32(2.0**36).view(np.uint32)
            and bool(np.all(terms[n_rows // PANEL :, START].ravel()[n_rows % PANEL :] == np.inf))
        )


def _size_for(n_rows: int, n_columns: int) -> tuple[int, int]:
    return -(-n_rows // _ROWS_IN_ANY_TILE) * _ROWS_IN_ANY_TILE // PANEL, -(-n_columns // 4)


class ByteQueries(NamedTuple):
    """A batch of quantised queries, and room for the latest hit."""

    words: Words
    offsets: Words
    """What each dot product starts from, to undo the offset of the stored bytes."""
    factors: Singles
    scores: Singles
    hits: Ints

    @classmethod
    def blank(cls, count: int, n_words: int, form: DotForm = FORM) -> Self:
        height, width = form.shape.height, form.shape.lanes * form.shape.vectors
        room = np.empty((height, width), np.float32), np.empty(height, np.int64)
        words, offsets = aligned_zeros(count, n_words).view(np.int32), np.empty(count, np.int32)
        return cls(words, offsets, np.empty(count, np.float32), *room)


@kernel
def screen_bytes(panels: BytePanels, queries: ByteQueries, batch: Batch, lists: Shortlists) -> None:
    batch, lists = by_reference(batch), by_reference(lists)
    n_panels, count = len(panels.words), len(queries.words)
    block = max(1, BLOCK_BYTES // panels.words.strides[0] // _PANELS_PER_TILE) * _PANELS_PER_TILE
    for first in range(batch.part * block, n_panels, batch.parts * block):
        query = signed(0)
        while query < count and not batch.cancelled[0]:
            height = _HEIGHT if query + _HEIGHT <= count else 1
            for panel in range(first, min(first + block, n_panels), _PANELS_PER_TILE):
                queries_hit = _score_tile(panels, panel, queries, query, height, lists.limits)
                offer_tile(lists, batch, queries, query, panel * PANEL, queries_hit)
            query += height
    flush(lists, batch)


def tile_scorer(form: DotForm) -> Any:
    """Scores one tile, and reports as `tile` does.

    `given` is its height, which is full or 1; or else a full tile's dot products, to be used.
    """

    @intrinsic
    def score(
        _: Any, panels: Any, panel: Any, queries: Any, query: Any, given: Any, limits: Any
    ) -> Any:
        has_dots = isinstance(given, types.Array)

        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Value:
            lines = partial(Lines.starting, context, builder)

            def fields(kind: Any, value: Value, *firsts: Value) -> list[Lines]:
                return list(map(lines, kind.types, cgutils.unpack_tuple(builder, value), firsts))

            top, zero = arguments[3], cgutils.intp_t(0)
            stored = fields(panels, arguments[0], arguments[1], arguments[1])
            *asked, scores, hits = fields(queries, arguments[2], top, top, top, zero, zero)
            report = Report(builder, form.shape, lines(limits, arguments[5], top), scores, hits)
            tile = _Emitter(builder, form, *stored, *asked)
            queries_hit = cgutils.alloca_once_value(builder, zero)
            if has_dots:
                report.emit(tile.scores(tile.loaded(lines(given, arguments[4], zero))), queries_hit)
                return builder.load(queries_hit)
            for height in form.shape.height, 1:
                with builder.if_then(builder.icmp_signed("==", arguments[4], zero.type(height))):
                    report.emit(tile.scores(tile.multiplied(height)), queries_hit)
            return builder.load(queries_hit)

        given_type = given if has_dots else types.intp
        return types.int64(panels, types.intp, queries, types.intp, given_type, limits), emit

    return score


@dataclass(frozen=True)
class _Emitter:
    """Writes a tile's IR. Python's loops here unroll it, so each total names one register."""

    builder: Any
    form: DotForm
    rows: Lines
    terms: Lines
    queries: Lines
    offsets: Lines
    factors: Lines

    def multiplied(self, height: int) -> list[list[Value]]:
        builder, words, word = self.builder, self._words, cgutils.intp_t
        dots, n_words, places = Dots(builder, self.form), self.queries.length, self._places
        starts = self._starts(height)
        tile = [[cgutils.alloca_once_value(builder, start) for _ in places] for start in starts]
        firsts = [self.rows.at(builder.mul(word(panel), n_words), lane) for panel, lane in places]
        with cgutils.for_range(builder, n_words) as column:
            skipped = builder.mul(column.index, word(PANEL))
            lines = [words.load(builder.gep(first, [skipped]), 0) for first in firsts]
            for level, slots in enumerate(tile):
                point = words.broadcast(self.queries.at(level, column.index))
                for slot, line in zip(slots, lines, strict=True):
                    builder.store(self.form.add_dots(dots, builder.load(slot), line, point), slot)
        return [list(map(builder.load, slots)) for slots in tile]

    def loaded(self, dots: Lines) -> list[list[Value]]:
        across = range(self.form.shape.vectors)
        return [
            [self.builder.add(start, self._words.load(dots.at(level), n)) for n in across]
            for level, start in enumerate(self._starts(self.form.shape.height))
        ]

    def scores(self, tile: list[list[Value]]) -> list[list[Value]]:
        builder, register = self.builder, ir.VectorType(ir.FloatType(), self.form.shape.lanes)
        floats = Vectors(builder, register)

        def score(total: Value, level: int, panel: int, lane: int) -> Value:
            terms = (self.terms.at(2 * panel + line, lane) for line in (START, STEP))
            start, step = (floats.load(each, 0) for each in terms)
            product = builder.fmul(builder.sitofp(total, register), step)
            return floats.multiply_add(product, floats.broadcast(self.factors.at(0, level)), start)

        return [
            [score(total, level, *place) for total, place in zip(totals, self._places, strict=True)]
            for level, totals in enumerate(tile)
        ]

    def _starts(self, height: int) -> list[Value]:
        return [self._words.broadcast(self.offsets.at(0, level)) for level in range(height)]

    @property
    def _words(self) -> Vectors:
        return Vectors(self.builder, ir.VectorType(ir.IntType(32), self.form.shape.lanes))

    @property
    def _places(self) -> list[tuple[int, int]]:
        """Each vector's panel, and its first lane there."""
        return [divmod(n * self.form.shape.lanes, PANEL) for n in range(self.form.shape.vectors)]


_score_tile = tile_scorer(FORM)
