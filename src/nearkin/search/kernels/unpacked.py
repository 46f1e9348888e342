"""The screen that reads the stored rows themselves, for Euclidean and cosine.

It adds the exact routine's own squares, in whatever order vectorises. So its margins are those of
rounding alone.
"""

from nearkin.search.kernels.arrays import Doubles, Singles, signed, unsigned
from nearkin.search.kernels.collect import LARGEST_OFFER, Batch, Shortlists, flush, offer
from nearkin.search.kernels.exact import DensePairs
from nearkin.search.kernels.jit import kernel, summing_routine
from nearkin.search.kernels.margins import NO_LIMIT
from nearkin.search.kernels.references import by_reference
from nearkin.search.kernels.rows import DenseRows, widen

BLOCK_ROWS = LARGEST_OFFER


@kernel
def screen_unpacked(
    pairs: DensePairs,
    scale: float,
    point: Doubles,
    scores: Singles,
    batch: Batch,
    lists: Shortlists,
) -> None:
    """`point` is room for one query, and `scores` for one block of rows."""
    batch, lists = by_reference(batch), by_reference(lists)
    queries, stored, n_rows = pairs.queries, pairs.stored, len(pairs.stored.values)
    start, end = batch.part * n_rows // batch.parts, (batch.part + 1) * n_rows // batch.parts
    for query in range(len(lists.limits)):
        for column in range(len(point)):
            point[column] = widen(queries.lengths, query, queries.values[query, column])
        for first in range(start, end, BLOCK_ROWS):
            hits = signed(0)
            for lane in range(min(BLOCK_ROWS, end - first)):
                total = _squared_distance(point, stored, first + lane)
                scores[lane] = min(total * scale * scale, NO_LIMIT)
                hits |= signed(scores[lane] <= lists.limits[query]) << lane
            offer(lists, batch, query, first, hits, scores)
    flush(lists, batch)


@summing_routine
def _squared_distance(point: Doubles, stored: DenseRows, row: int) -> float:
    total, values, lengths = 0.0, stored.values[unsigned(row)], stored.lengths
    for column in range(len(point)):
        gap = point[column] - widen(lengths, row, values[column])
        total += gap * gap
    return total
