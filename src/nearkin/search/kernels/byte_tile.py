"""The register tile for rows that are quantised to bytes, and the screen that runs it.

A panel holds 16 rows on every processor, so that a saved index suits them all, and a tile spans as
many panels as it needs. A line of a panel has a word for each row, which is four of its columns.
"""

from typing import Any, NamedTuple, Self

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from nearkin.search.kernels.arrays import Ints, Singles, Words, aligned_zeros, signed
from nearkin.search.kernels.collect import Batch, Shortlists, flush, offer
from nearkin.search.kernels.dense import BLOCK_BYTES
from nearkin.search.kernels.dots import FORM, DotForm, Dots
from nearkin.search.kernels.instructions import trailing_zeros
from nearkin.search.kernels.jit import kernel
from nearkin.search.kernels.references import by_reference
from nearkin.search.kernels.tile import Lines, Report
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
        words, offsets = np.empty((count, n_words), np.int32), np.empty(count, np.int32)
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
                while queries_hit:
                    level = trailing_zeros(queries_hit)
                    queries_hit &= queries_hit - 1
                    hits, scores = queries.hits[level], queries.scores[level]
                    offer(lists, batch, query + level, panel * PANEL, hits, scores)
            query += height
    flush(lists, batch)


def tile_scorer(form: DotForm) -> Any:
    """Scores one tile, of full height or of one query. It reports as `tile` does."""

    @intrinsic
    def score(
        _: Any, panels: Any, panel: Any, queries: Any, query: Any, n: Any, limits: Any
    ) -> Any:
        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Value:
            def lines(kind: Any, value: Value, first: Value) -> Lines:
                origin = first, *[cgutils.intp_t(0)] * (kind.ndim - 1)
                return Lines.of(builder, context.make_array(kind)(context, builder, value), origin)

            def fields(kind: Any, value: Value, *firsts: Value) -> list[Lines]:
                return list(map(lines, kind.types, cgutils.unpack_tuple(builder, value), firsts))

            top, zero = arguments[3], cgutils.intp_t(0)
            stored = fields(panels, arguments[0], arguments[1], arguments[1])
            *asked, scores, hits = fields(queries, arguments[2], top, top, top, zero, zero)
            report = Report(builder, form.shape, lines(limits, arguments[5], top), scores, hits)
            queries_hit = cgutils.alloca_once_value(builder, zero)
            for height in form.shape.height, 1:
                with builder.if_then(builder.icmp_signed("==", arguments[4], zero.type(height))):
                    report.emit(_scores(builder, form, height, *stored, *asked), queries_hit)
            return builder.load(queries_hit)

        return types.int64(panels, types.intp, queries, types.intp, types.intp, limits), emit

    return score


def _scores(
    builder: Any,
    form: DotForm,
    height: int,
    rows: Lines,
    terms: Lines,
    queries: Lines,
    offsets: Lines,
    factors: Lines,
) -> list[list[Value]]:
    """Python's loops here unroll the tile, so each total names one register."""
    lanes, dots, word = form.shape.lanes, Dots(builder, form), cgutils.intp_t
    register = ir.VectorType(ir.FloatType(), lanes)
    floats, words = (
        Vectors(builder, register),
        Vectors(builder, ir.VectorType(ir.IntType(32), lanes)),
    )
    places = [divmod(vector * lanes, PANEL) for vector in range(form.shape.vectors)]
    starts = [words.broadcast(offsets.at(0, level)) for level in range(height)]
    tile = [[cgutils.alloca_once_value(builder, start) for _ in places] for start in starts]
    firsts = [rows.at(builder.mul(word(panel), queries.length), lane) for panel, lane in places]
    with cgutils.for_range(builder, queries.length) as column:
        skipped = builder.mul(column.index, word(PANEL))
        lines = [words.load(builder.gep(first, [skipped]), 0) for first in firsts]
        for level, slots in enumerate(tile):
            point = words.broadcast(queries.at(level, column.index))
            for slot, line in zip(slots, lines, strict=True):
                builder.store(form.add_dots(dots, builder.load(slot), line, point), slot)

    def score(total: Value, level: int, panel: int, lane: int) -> Value:
        start, step = (floats.load(terms.at(2 * panel + line, lane), 0) for line in (START, STEP))
        product = builder.fmul(builder.sitofp(builder.load(total), register), step)
        return floats.multiply_add(product, floats.broadcast(factors.at(0, level)), start)

    return [
        [score(total, level, *place) for total, place in zip(totals, places, strict=True)]
        for level, totals in enumerate(tile)
    ]


_score_tile = tile_scorer(FORM)
