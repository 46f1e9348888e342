"""The scans with no screen of their own: they offer every row, or those that another has scored."""

import numpy as np

from nearkin.search.kernels.arrays import Doubles, Ints, Singles, signed
from nearkin.search.kernels.collect import LARGEST_OFFER, Batch, Shortlists, flush, offer
from nearkin.search.kernels.exact import Pairs, measure
from nearkin.search.kernels.jit import kernel
from nearkin.search.kernels.references import by_reference
from nearkin.search.kernels.rows import SparseRows

# Few enough rows to stay in cache while a whole batch passes over them.
_BLOCK_ROWS = 8 * LARGEST_OFFER
_NO_SCORES = np.zeros(LARGEST_OFFER, np.float32)


@kernel
def scan_rows(n_rows: int, batch: Batch, lists: Shortlists) -> None:
    batch, lists = by_reference(batch), by_reference(lists)
    for block in range(batch.part * _BLOCK_ROWS, n_rows, batch.parts * _BLOCK_ROWS):
        for query in range(len(lists.limits)):
            if batch.cancelled[0]:
                return
            for first in range(block, min(block + _BLOCK_ROWS, n_rows), LARGEST_OFFER):
                all_rows = (1 << min(LARGEST_OFFER, n_rows - first)) - 1
                offer(lists, batch, query, first, all_rows, _NO_SCORES)
    flush(lists, batch)


@kernel
def scan_graph(graph: SparseRows, batch: Batch, lists: Shortlists) -> None:
    """Offer each query only the rows that its line of a neighbour graph lists."""
    batch, lists = by_reference(batch), by_reference(lists)
    for query in range(len(lists.limits)):
        for entry in range(graph.offsets[query], graph.offsets[query + 1]):
            offer(lists, batch, query, signed(graph.columns[entry]), signed(1), _NO_SCORES)
    flush(lists, batch)


@kernel
def scan_runs(
    queries: Ints, first_rows: Ints, scores: Singles, last: bool, batch: Batch, lists: Shortlists
) -> None:
    """Offer runs of scored rows, each to its query. After the `last` of them, flush."""
    batch, lists = by_reference(batch), by_reference(lists)
    for run in range(len(queries)):
        hits = signed(0)
        for lane in range(scores.shape[1]):
            hits |= signed(scores[run, lane] <= lists.limits[queries[run]]) << lane
        offer(lists, batch, queries[run], first_rows[run], hits, scores[run])
    if last:
        flush(lists, batch)


@kernel
def measure_pairs(
    pairs: Pairs, queries: Ints, rows: Ints, room: tuple[Ints, Doubles], distances: Doubles
) -> None:
    """The distance from each of `queries` to the row beside it. `room` is for `measure`."""
    for pair in range(len(rows)):
        room[0][0] = rows[pair]
        measure(pairs, queries[pair], room[0], signed(1), room[1])
        distances[pair] = room[1][0]
