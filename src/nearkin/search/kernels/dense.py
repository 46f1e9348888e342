"""The screen for dense rows: every column goes through the register tile."""

from typing import NamedTuple

import numpy as np

from nearkin.search.kernels.arrays import Doubles, Singles, Span, signed
from nearkin.search.kernels.collect import Batch, Shortlists, flush
from nearkin.search.kernels.jit import inlined, kernel
from nearkin.search.kernels.margins import Margins, set_margin, trade_slack
from nearkin.search.kernels.references import by_reference
from nearkin.search.kernels.row_map import RowMap, first_row
from nearkin.search.kernels.rows import DenseRows, lacks_direction, widen
from nearkin.search.kernels.tile import (
    ADD_GAP,
    ADD_PRODUCT,
    ADD_SQUARED_GAP,
    LARGEST_GAP,
    WIDTH,
    Tiles,
    strip_at,
    sweep,
)

# The panels that a whole batch passes over before moving on: half of a small L2 cache.
# 64 KiB and 512 KiB time alike on the 16- and 128-column lines of benchmarks/search.py.
BLOCK_BYTES = 256 * 1024


class Frame(NamedTuple):
    """The coordinates of the screen: (value - centre) * scale."""

    centre: Doubles
    scale: float


@inlined
def coordinate(frame: Frame, rows: DenseRows, row: int, column: int) -> np.float32:
    value = widen(rows.lengths, row, rows.values[row, column])
    return np.float32((value - frame.centre[column]) * frame.scale)


@inlined
def own_axis(frame: Frame, rows: DenseRows, row: int) -> float:
    """What a zero vector adds to its squared length, so as to be orthogonal to everything."""
    return frame.scale * frame.scale if lacks_direction(rows.lengths, row) else 0.0


@kernel
def pack_panels(
    frame: Frame, stored: DenseRows, row_map: RowMap, step: int, panels: Singles, span: Span
) -> None:
    """Copy the rows at a span of places into their panels."""
    for place in range(span[0], span[1]):
        row, panel, lane = first_row(row_map, place), place // WIDTH, place % WIDTH
        squares = own_axis(frame, stored, row)
        for column in range(len(frame.centre)):
            value = coordinate(frame, stored, row, column)
            panels[panel, 1 + column, lane] = value
            squares += np.float64(value) * np.float64(value)
        panels[panel, 0, lane] = squares if step == ADD_PRODUCT else 0.0


@kernel
def pack_lines(frame: Frame, stored: DenseRows, lines: Singles, span: Span) -> None:
    """Copy a span of rows into plain lines. A column to spare gets the squared length."""
    width = len(frame.centre)
    for row in range(span[0], span[1]):
        squares = own_axis(frame, stored, row)
        for column in range(width):
            value = lines[row, column] = coordinate(frame, stored, row, column)
            squares += np.float64(value) * np.float64(value)
        if lines.shape[1] > width:
            lines[row, width] = squares


@kernel
def pack_queries(
    frame: Frame, queries: DenseRows, step: int, packed: Singles, margins: Margins
) -> None:
    """Copy each query into the screen's coordinates, and fill in its margin."""
    width, by_product = len(frame.centre), step == ADD_PRODUCT
    for query in range(len(queries.values)):
        size = own_axis(frame, queries, query)
        if size and step == ADD_SQUARED_GAP:  # The tree has no axis to spare.
            size = np.inf
        for column in range(width):
            value = float(np.float64(coordinate(frame, queries, query, column)))
            packed[query, column] = -2 * value if by_product else value
            if step == LARGEST_GAP:
                size = max(size, abs(value))
            else:
                size += abs(value) if step == ADD_GAP else value * value
        if not set_margin(margins, query, size if by_product else 0.0, size, width):
            for column in range(width):
                packed[query, column] = 0
        elif step == ADD_SQUARED_GAP:
            trade_slack(margins, query, 2.0**-35 * size, 2.0**-10)  # Derived in `tree`.


@kernel
def screen_dense(tiles: Tiles, batch: Batch, lists: Shortlists) -> None:
    batch, lists = by_reference(batch), by_reference(lists)
    block = max(1, BLOCK_BYTES // tiles.panels.strides[0])
    for first_panel in range(batch.part * block, len(tiles.panels), batch.parts * block):
        query = signed(0)
        while query < len(tiles.packed) and not batch.cancelled[0]:
            strip = strip_at(tiles, query, first_panel, block)
            sweep(tiles, strip, None, batch, lists)
            query += strip.height
    flush(lists, batch)
