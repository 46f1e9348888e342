"""The screen for sparse rows: an inverted index, with the commonest columns in panels.

Those columns are the *head*, and go through the register tile. The rest are the *tail*: each has
a list of the rows that use it, and a query walks the lists of its own columns.

Rows are not centred, as that would fill them in. Under cosine every squared length is the same,
so both are left to the base, and a row that shares no column with the query scores exactly 0.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nearkin.search.kernels.arrays import Ints, Singles, signed, unsigned
from nearkin.search.kernels.collect import Batch, Shortlists, flush
from nearkin.search.kernels.jit import inlined, kernel
from nearkin.search.kernels.margins import Margins, set_ceiling, set_margin
from nearkin.search.kernels.references import by_reference
from nearkin.search.kernels.rows import SparseRows, widen
from nearkin.search.kernels.tile import WIDTH, Strip, Tiles, strip_at, sweep

# Two scaled values of at least this size have a product that float32 cannot lose.
_SURELY_POSITIVE = 2.0**-50


class Postings(NamedTuple):
    """The stored rows by column. A *term* is a column's number in the index."""

    scale: float
    head_lines: Ints
    """For each term, its line in the panels, or 0 for a term of the tail."""
    offsets: NDArray[np.uint64]
    rows: NDArray[np.uint32]
    values: Singles


class Lookup(NamedTuple):
    """A batch's queries, and their cursors in the postings: an entry for each non-zero."""

    offsets: Ints
    terms: NDArray[Any]
    weights: Singles
    cursors: NDArray[np.uint64]
    tails: Singles
    """Room for the tail products of one strip. Its width sets the block of rows."""


@kernel
def fill_postings(
    stored: SparseRows, terms: NDArray[Any], postings: Postings, panels: Singles, ends: Ints
) -> bool:
    """File every stored value, moving `ends` along each list. Says whether all are positive."""
    positive = True
    for row in range(len(stored.offsets) - 1):
        panel, lane = row // WIDTH, row % WIDTH
        squares = 0.0
        for entry in range(stored.offsets[row], stored.offsets[row + 1]):
            value = widen(stored.lengths, row, stored.values[entry]) * postings.scale
            squares += value * value
            positive &= value == 0 or value >= _SURELY_POSITIVE
            term = terms[entry]
            if postings.head_lines[term]:
                panels[panel, postings.head_lines[term], lane] = value
            else:
                postings.rows[ends[term]], postings.values[ends[term]] = row, value
                ends[term] += 1
        panels[panel, 0, lane] = 0.0 if len(stored.lengths) else squares
    return positive


@kernel
def fill_lookup(
    queries: SparseRows,
    postings: Postings,
    lookup: Lookup,
    packed: Singles,
    margins: Margins,
    stored_positive: bool,
) -> None:
    """Fill in each query's weights, packed head and margin."""
    cosine, unit = len(queries.lengths) > 0, postings.scale * postings.scale
    for query in range(len(packed)):
        first, end = queries.offsets[query], queries.offsets[query + 1]
        size, positive = 0.0, stored_positive
        for entry in range(first, end):
            value = widen(queries.lengths, query, queries.values[entry]) * postings.scale
            lookup.weights[entry] = -2 * value
            size += value * value
            positive &= value == 0 or value >= _SURELY_POSITIVE
        # Only the query's own columns round in float32. The float64 sums also run over the row's,
        # and 2^27 of their roundings weigh less than one more term.
        terms = end - first + 1 + len(postings.head_lines) * 2.0**-27
        base, size = (2 * unit, unit) if cosine else (size, size)
        bounded = set_margin(margins, query, base, size, terms)
        if cosine and bounded and (positive or first == end):
            # Nothing cancels or underflows, so a score of 0 means that no column is shared.
            set_ceiling(margins, query, -_SURELY_POSITIVE * _SURELY_POSITIVE)
        for entry in range(first, end):
            if not bounded:
                lookup.weights[entry] = 0
            line = postings.head_lines[lookup.terms[entry]]
            if line:
                packed[query, line - 1] = lookup.weights[entry]


@kernel
def screen_sparse(
    postings: Postings, lookup: Lookup, tiles: Tiles, batch: Batch, lists: Shortlists
) -> None:
    batch, lists = by_reference(batch), by_reference(lists)
    for entry in range(len(lookup.terms)):
        lookup.cursors[entry] = postings.offsets[lookup.terms[entry]]
    block = lookup.tails.shape[1] // WIDTH
    for first_panel in range(0, len(tiles.panels), block):
        query = signed(0)
        while query < len(tiles.packed) and not batch.cancelled[0]:
            strip = strip_at(tiles, query, first_panel, block)
            for level in range(strip.height):
                _add_up_tail(postings, lookup, strip, level)
            sweep(tiles, strip, lookup.tails, batch, lists)
            query += strip.height
    flush(lists, batch)


@inlined
def _add_up_tail(postings: Postings, lookup: Lookup, strip: Strip, level: int) -> None:
    """Follow one query's lists as far as the end of the strip."""
    tail, query = lookup.tails[level], strip.query + level
    first_row, end_row = unsigned(strip.first_panel * WIDTH), unsigned(strip.end_panel * WIDTH)
    for row in range(end_row - first_row):
        tail[row] = 0
    for entry in range(lookup.offsets[query], lookup.offsets[query + 1]):
        weight, cursor = lookup.weights[entry], lookup.cursors[entry]
        end = postings.offsets[lookup.terms[entry] + 1]
        while cursor < end and postings.rows[cursor] < end_row:
            tail[postings.rows[cursor] - first_row] += weight * postings.values[cursor]
            cursor += unsigned(1)
        lookup.cursors[entry] = cursor
