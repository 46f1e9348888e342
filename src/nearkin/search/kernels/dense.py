"""The screen for dense rows: every column goes through the register tile."""

from typing import NamedTuple

import numpy as np

from nearkin.search.kernels.arrays import Doubles, Singles, signed
from nearkin.search.kernels.collect import Batch, Collector
from nearkin.search.kernels.jit import inlined, kernel
from nearkin.search.kernels.margins import Margins, set_margin
from nearkin.search.kernels.rows import DenseRows, lacks_direction, widen
from nearkin.search.kernels.tile import ADD_GAP, ADD_PRODUCT, WIDTH, Tiles, strip_at, sweep

# The panels that a whole batch passes over before moving on: half of a small L2 cache.
# 64 KiB and 512 KiB time alike on the 16- and 128-column lines of benchmarks/search.py.
_BLOCK_BYTES = 256 * 1024


class Frame(NamedTuple):
    """The coordinates of the screen: (value - centre) * scale."""

    centre: Doubles
    scale: float


@inlined
def _coordinate(frame: Frame, rows: DenseRows, row: int, column: int) -> np.float32:
    value = widen(rows.lengths, row, rows.values[row, column])
    return np.float32((value - frame.centre[column]) * frame.scale)


@inlined
def _own_axis(frame: Frame, rows: DenseRows, row: int) -> float:
    """What a zero vector adds to its squared length, so as to be orthogonal to everything."""
    return frame.scale * frame.scale if lacks_direction(rows.lengths, row) else 0.0


@kernel
def pack_panels(
    frame: Frame, stored: DenseRows, step: int, panels: Singles, span: tuple[int, int]
) -> None:
    """Copy a span of the stored rows into their panels."""
    for row in range(span[0], span[1]):
        panel, lane = row // WIDTH, row % WIDTH
        squares = _own_axis(frame, stored, row)
        for column in range(len(frame.centre)):
            value = _coordinate(frame, stored, row, column)
            panels[panel, 1 + column, lane] = value
            squares += np.float64(value) * np.float64(value)
        panels[panel, 0, lane] = squares if step == ADD_PRODUCT else 0.0


@kernel
def pack_probes(frame: Frame, queries: DenseRows, tiles: Tiles, margins: Margins) -> None:
    """Fill in each query's probe and margin."""
    width, by_product = len(frame.centre), tiles.step == ADD_PRODUCT
    for query in range(len(queries.values)):
        size = _own_axis(frame, queries, query)
        for column in range(width):
            value = float(np.float64(_coordinate(frame, queries, query, column)))
            tiles.probes[query, column] = -2 * value if by_product else value
            if by_product:
                size += value * value
            else:
                size = size + abs(value) if tiles.step == ADD_GAP else max(size, abs(value))
        if not set_margin(margins, query, size if by_product else 0.0, size, width):
            for column in range(width):
                tiles.probes[query, column] = 0


@kernel
def screen_dense(tiles: Tiles, batch: Batch, collector: Collector) -> None:
    block = max(1, _BLOCK_BYTES // tiles.panels.strides[0])
    for first_panel in range(0, len(tiles.panels), block):
        query = signed(0)
        while query < len(tiles.probes) and not batch.cancelled[0]:
            strip = strip_at(tiles, query, first_panel, block)
            sweep(tiles, strip, None, batch, collector)
            query += strip.height
