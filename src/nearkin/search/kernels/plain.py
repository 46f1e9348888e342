"""The scans that screen nothing out: every row is offered, to be judged by its exact distance."""

from nearkin.search.kernels.arrays import signed
from nearkin.search.kernels.collect import Batch, Collector, consider
from nearkin.search.kernels.jit import kernel
from nearkin.search.kernels.rows import SparseRows

# Few enough rows to stay in cache while a whole batch passes over them.
_BLOCK_ROWS = 256


@kernel
def scan_rows(n_rows: int, batch: Batch, collector: Collector) -> None:
    for first in range(0, n_rows, _BLOCK_ROWS):
        for query in range(len(collector.limits)):
            if batch.cancelled[0]:
                return
            for row in range(first, min(first + _BLOCK_ROWS, n_rows)):
                consider(collector, batch, query, row, 0.0)


@kernel
def scan_graph(graph: SparseRows, batch: Batch, collector: Collector) -> None:
    """Offer each query only the rows that its line of a neighbour graph lists."""
    for query in range(len(collector.limits)):
        for entry in range(graph.offsets[query], graph.offsets[query + 1]):
            consider(collector, batch, query, signed(graph.columns[entry]), 0.0)
