"""The screen for bytes, with its dot products from Intel's matrix unit.

A panel is already laid out as the unit wants it. Three of them stay in cache while all the queries
pass, 16 at a time. The integers are those of `byte_tile`, which goes on to score them.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from nearkin.search.kernels import amx
from nearkin.search.kernels.amx import SIDE, Unit
from nearkin.search.kernels.arrays import Bytes, Words, aligned_zeros
from nearkin.search.kernels.byte_tile import PANEL, BytePanels, ByteQueries, tile_scorer
from nearkin.search.kernels.collect import Batch, Shortlists, flush
from nearkin.search.kernels.dots import DotForm, Dots
from nearkin.search.kernels.instructions import prefetch
from nearkin.search.kernels.jit import kernel
from nearkin.search.kernels.references import by_reference
from nearkin.search.kernels.tile import Lines, offer_tile
from nearkin.search.kernels.vectors import TileShape, Value

_HEIGHT, _PANELS = 8, 3
AMX_FORM = DotForm(TileShape(lanes=PANEL, height=_HEIGHT, vectors=_PANELS), Dots.fused)

# The eight registers. The last two are shaped for the words that whole registers leave over.
_DOTS, _QUERIES, _ROWS, _LAST_QUERIES, _LAST_ROWS = (0, 1, 2), 3, (4, 5, 4), 6, (7, 7, 7)


def pays(n_queries: int, n_words: int) -> bool:
    """Whether the queries fill a register, on a processor that has one."""
    return min(n_queries, n_words) >= SIDE and amx.is_available()


class Registers(NamedTuple):
    """Their shapes, and room for what they add up."""

    settings: Bytes
    dots: Words

    @classmethod
    def blank(cls, n_words: int) -> Self:
        last = n_words % SIDE or SIDE
        shapes = [*[(SIDE, SIDE)] * _LAST_QUERIES, (SIDE, last), (last, SIDE)]
        return cls(amx.settings_for(shapes), aligned_zeros(SIDE, _PANELS * PANEL).view(np.int32))


@kernel
def screen_by_amx(
    panels: BytePanels, queries: ByteQueries, registers: Registers, batch: Batch, lists: Shortlists
) -> None:
    batch, lists = by_reference(batch), by_reference(lists)
    count, n_words = queries.words.shape
    lines_fetched = -(-_PANELS * n_words // (count // SIDE))
    _configure(registers.settings)
    for panel in range(_PANELS * batch.part, len(panels.words), _PANELS * batch.parts):
        if batch.cancelled[0]:
            break
        for first in range(0, count, SIDE):
            top = min(first, count - SIDE)  # The last strip may go back over some queries.
            _multiply(panels.words, panel, queries.words, top, registers.dots)
            ahead = (panel + _PANELS) * n_words + first // SIDE * lines_fetched
            for line in range(ahead, ahead + lines_fetched):
                prefetch(panels.words, line * PANEL)
            for query in range(top, top + SIDE, _HEIGHT):
                dots = registers.dots[query - top :]
                queries_hit = _score_tile(panels, panel, queries, query, dots, lists.limits)
                queries_hit &= -1 << max(0, first - query)
                offer_tile(lists, batch, queries, query, panel * PANEL, queries_hit)
    _release()
    flush(lists, batch)


@intrinsic
def _configure(_: Any, settings: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        Unit(builder).configure(context.make_array(settings)(context, builder, arguments[0]).data)

    return types.void(settings), emit


@intrinsic
def _release(_: Any) -> Any:
    return types.void(), lambda context, builder, *_: Unit(builder).release()


@intrinsic
def _multiply(_: Any, rows: Any, panel: Any, queries: Any, query: Any, dots: Any) -> Any:
    """Fill `dots`, for 16 queries and the rows of three panels."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        word, unit = cgutils.intp_t, Unit(builder)
        stored = Lines.starting(context, builder, rows, arguments[0], arguments[1])
        asked = Lines.starting(context, builder, queries, arguments[2], arguments[3])
        found = Lines.starting(context, builder, dots, arguments[4], word(0))
        n_words = asked.length

        def add_from(column: Value, left: int, rights: Sequence[int]) -> None:
            unit.load(left, asked.at(0, column), n_words)
            for n, (total, right) in enumerate(zip(_DOTS, rights, strict=True)):
                line = builder.add(builder.mul(word(n), n_words), column)
                unit.load(right, stored.at(line), stored.length)
                unit.add_dots(total, left, right)

        for total in _DOTS:
            unit.clear(total)
        whole = builder.and_(n_words, word(-SIDE))
        with cgutils.for_range_slice(builder, word(0), whole, word(SIDE)) as (column, _):
            add_from(column, _QUERIES, _ROWS)
        with builder.if_then(builder.icmp_signed("<", whole, n_words)):
            add_from(whole, _LAST_QUERIES, _LAST_ROWS)
        for n, total in enumerate(_DOTS):
            unit.store(total, found.at(0, n * PANEL), found.length)

    return types.void(rows, types.intp, queries, types.intp, dots), emit


_score_tile = tile_scorer(AMX_FORM)
