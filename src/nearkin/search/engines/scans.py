"""The engines that measure every row: by our formula, by another library's, or by looking it up."""

from functools import partial

import numpy as np
from numpy.typing import NDArray

from nearkin.search.engines.protocol import Cost, Engine, Screen
from nearkin.search.engines.ratios import GappedScan, SetScan
from nearkin.search.kernels import exact
from nearkin.search.kernels.exact import Formula, Pairs
from nearkin.search.kernels.margins import Margins
from nearkin.search.kernels.plain import scan_graph, scan_rows
from nearkin.search.kernels.rows import DenseRows
from nearkin.search.matrices import Array, Matrix, dense_rows, sparse_rows
from nearkin.search.metrics import Metric, Pairwise

# Other libraries take float64, so the stored rows are widened for them this many at a time.
_ROWS_WIDENED_AT_ONCE = 4096


def scan_engine(stored: Matrix, metric: Metric, n_jobs: int | None) -> Engine:
    if metric.name == "jaccard" and stored.is_sparse:
        return SetScan(stored)
    if metric.formula is not None and metric.takes_nan:
        return GappedScan(stored, metric.formula)
    if metric.formula is not None:
        return FormulaScan(stored, metric.formula, as_units=metric.on_unit_vectors)
    if metric.pairwise is not None:
        return PairwiseScan(stored, metric.pairwise, threads_help=not metric.calls_python)
    return PrecomputedScan(stored)


class FormulaScan(Engine):
    def __init__(self, stored: Matrix, formula: Formula, *, as_units: bool) -> None:
        self._formula, self._as_units, self._n_rows = formula, as_units, len(stored)
        read = sparse_rows if stored.is_sparse else dense_rows
        self._rows = read(stored.array, as_units=as_units)
        self._longest = stored.longest_row()
        n_values = stored.values.size
        self.cost = Cost(2.0 * (n_values + len(stored)), n_values // len(stored), rows_divide=True)

    def screen(self, queries: Array) -> Screen:
        pairs: Pairs
        if isinstance(self._rows, DenseRows):
            dense = dense_rows(queries, as_units=self._as_units, dtype=np.float64)
            pairs = exact.dense_pairs(self._formula, dense, self._rows)
        else:
            sparse = sparse_rows(queries, as_units=self._as_units, dtype=np.float64)
            pairs = exact.SparsePairs.of(self._formula, sparse, self._rows, self._longest)
        return _unscreened(pairs, queries.shape[0], self._n_rows)


class PairwiseScan(Engine):
    def __init__(self, stored: Matrix, pairwise: Pairwise, *, threads_help: bool) -> None:
        self._stored, self._pairwise = stored, pairwise
        # Wide rows get smaller batches, since a call into SciPy cannot be cancelled.
        numbers_held = max(len(stored), stored.values.size // 16)
        self.cost = Cost(2.0 * stored.values.size, numbers_held, threads_help)

    def screen(self, queries: Array) -> Screen:
        if not (self._stored.is_sparse or isinstance(queries, np.ndarray)):
            queries = queries.toarray()
        block = np.empty((queries.shape[0], len(self._stored)))
        for start in range(0, len(self._stored), _ROWS_WIDENED_AT_ONCE):
            span = slice(start, start + _ROWS_WIDENED_AT_ONCE)
            block[:, span] = self._pairwise(queries, self._stored.array[span])
        block[np.isnan(block)] = np.inf  # An undefined distance ranks last.
        return _looked_up(block)


class PrecomputedScan(Engine):
    """Each query is its own distances: a full line of them, or a line of a neighbour graph."""

    def __init__(self, stored: Matrix) -> None:
        self.cost = Cost(2.0 * stored.values.size / len(stored), len(stored))

    def screen(self, queries: Array) -> Screen:
        if isinstance(queries, np.ndarray):
            return _looked_up(np.array(queries, np.float64, order="C"))
        graph = sparse_rows(queries, as_units=False, dtype=np.float64)
        margins = Margins.unbounded(queries.shape[0])
        return Screen(exact.GraphPairs(graph), margins, partial(scan_graph, graph))


def _looked_up(block: NDArray[np.float64]) -> Screen:
    return _unscreened(exact.PrecomputedPairs(block), *block.shape)


def _unscreened(pairs: Pairs, n_queries: int, n_rows: int) -> Screen:
    return Screen(pairs, Margins.unbounded(n_queries), partial(scan_rows, n_rows))
