"""The screen that reads the stored rows themselves, for Euclidean and cosine.

It adds the exact routine's own squares, in whatever order vectorises. So its margins are those of
rounding alone.
"""

from typing import NamedTuple, Self

import numpy as np

from nearkin.search.kernels.arrays import Doubles, Singles, signed, unsigned
from nearkin.search.kernels.collect import LARGEST_OFFER, Batch, Shortlists, flush, offer
from nearkin.search.kernels.exact import DensePairs
from nearkin.search.kernels.instructions import prefetch
from nearkin.search.kernels.jit import kernel, summing_routine
from nearkin.search.kernels.margins import NO_LIMIT
from nearkin.search.kernels.references import by_reference
from nearkin.search.kernels.rows import DenseRows, widen

_BLOCK_ROWS = LARGEST_OFFER
_VALUES_AHEAD = 1024


class Room(NamedTuple):
    """For one query, and for the sums and scores of one block of rows."""

    point: Doubles
    totals: Doubles
    scores: Singles

    @classmethod
    def blank(cls, width: int) -> Self:
        return cls(np.empty(width), np.empty(_BLOCK_ROWS), np.empty(_BLOCK_ROWS, np.float32))


@kernel
def screen_unpacked(
    pairs: DensePairs, scale: float, room: Room, batch: Batch, lists: Shortlists
) -> None:
    point, totals, scores = room
    batch, lists = by_reference(batch), by_reference(lists)
    queries, stored, n_rows = pairs.queries, pairs.stored, len(pairs.stored.values)
    start, end = batch.part * n_rows // batch.parts, (batch.part + 1) * n_rows // batch.parts
    for query in range(len(lists.limits)):
        for column in range(len(point)):
            point[column] = widen(queries.lengths, query, queries.values[query, column])
        for first in range(start, end, _BLOCK_ROWS):
            count, hits = min(_BLOCK_ROWS, end - first), signed(0)
            _add_squares(point, stored, first, totals[:count])
            for lane in range(count):
                scores[lane] = min(totals[lane] * scale * scale, NO_LIMIT)
                hits |= signed(scores[lane] <= lists.limits[query]) << lane
            offer(lists, batch, query, first, hits, scores)
    flush(lists, batch)


@summing_routine
def _add_squares(point: Doubles, stored: DenseRows, first: int, totals: Doubles) -> None:
    """The squared distance to each of a run of rows."""
    width, lengths = len(point), stored.lengths
    for row in range(first, first + len(totals)):
        for column in range(0, width, 16):
            prefetch(stored.values, row * width + _VALUES_AHEAD + column)
        total, values = 0.0, stored.values[unsigned(row)]
        for column in range(width):
            gap = point[column] - widen(lengths, unsigned(row), values[column])
            total += gap * gap
        totals[row - first] = total
