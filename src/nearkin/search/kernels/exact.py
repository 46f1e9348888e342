"""The float64 routines that define each distance. Every engine finishes here.

Terms are added in column order, with no fused multiply-add. A column in which both rows are zero
adds exactly nothing, so dense and sparse rows give the same bits.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from nearkin.search.kernels.arrays import Doubles, signed, unsigned
from nearkin.search.kernels.jit import inlined, method
from nearkin.search.kernels.rows import DenseRows, SparseRows, widen

# Plain integers, since an enum in an argument would take Numba's slow path on every call.
EUCLIDEAN, COSINE, MANHATTAN, CHEBYSHEV, MINKOWSKI, NAN_EUCLIDEAN, HAVERSINE = range(7)


class Formula(NamedTuple):
    kind: int
    p: float
    weights: Doubles
    """Minkowski's weight for each column, or empty."""


@method
def distance(pairs: "Pairs", query: int, row: int) -> float:
    """The exact distance from one query of a batch to one stored row."""
    return pairs.distance(query, row)


class DensePairs(NamedTuple):
    formula: Formula
    queries: DenseRows
    stored: DenseRows

    def distance(self, query: int, row: int) -> float:
        formula, queries, stored = self
        if formula.kind == HAVERSINE:
            return _haversine(queries.values[query], stored.values[row])
        if formula.kind == NAN_EUCLIDEAN:
            return _nan_euclidean(queries.values[query], stored.values[row])
        total, shared = 0.0, 0
        if formula.kind == EUCLIDEAN:  # The usual case earns a loop with no branch in it.
            for column in range(stored.values.shape[1]):
                gap = queries.values[query, column] - stored.values[row, column]
                total += gap * gap
            return math.sqrt(total)
        for column in range(stored.values.shape[1]):
            left, right = queries.values[query, column], np.float64(stored.values[row, column])
            if formula.kind == COSINE:
                left, right = widen(queries.lengths, query, left), widen(stored.lengths, row, right)
                shared += (left != 0) & (right != 0)
            total = _add_term(formula, total, abs(left - right), column)
        return _conclude(formula, total, shared)


class SparsePairs(NamedTuple):
    formula: Formula
    queries: SparseRows
    stored: SparseRows

    def distance(self, query: int, row: int) -> float:
        formula, queries, stored = self
        if formula.kind == COSINE:
            # With a constant kind this copy of the loop loses the other metrics' branches, and
            # runs nearly twice as fast (the newsgroups line of benchmarks/search.py at k=130).
            cosine = Formula(signed(COSINE), formula.p, formula.weights)
            return _merge(SparsePairs(cosine, queries, stored), query, row)
        return _merge(self, query, row)


class GivenPairs(NamedTuple):
    """Distances that the caller or another library worked out."""

    block: Doubles

    def distance(self, query: int, row: int) -> float:
        return self.block[query, row]


class GraphPairs(NamedTuple):
    """Given distances for some pairs. Only those are asked for."""

    graph: SparseRows

    def distance(self, query: int, row: int) -> float:
        low, high = self.graph.offsets[query], self.graph.offsets[query + 1]
        while high - low > 1:
            middle = (low + high) // 2
            if self.graph.columns[middle] <= row:
                low = middle
            else:
                high = middle
        return self.graph.values[low]


Pairs = DensePairs | SparsePairs | GivenPairs | GraphPairs


@inlined
def _merge(pairs: SparsePairs, query: int, row: int) -> float:
    """Walk two sparse rows together, in column order."""
    formula, queries, stored = pairs
    i, i_end = queries.offsets[query], queries.offsets[query + 1]
    j, j_end = stored.offsets[row], stored.offsets[row + 1]
    total, shared = 0.0, 0
    while i < i_end and j < j_end:
        # Which row is behind is a coin toss, so it is used as a number and never as a branch.
        left_column, right_column = queries.columns[unsigned(i)], stored.columns[unsigned(j)]
        left_due, right_due = left_column <= right_column, right_column <= left_column
        left = left_due * widen(queries.lengths, query, queries.values[unsigned(i)])
        right = right_due * widen(stored.lengths, row, stored.values[unsigned(j)])
        shared += (left != 0) & (right != 0)
        total = _add_term(formula, total, abs(left - right), min(left_column, right_column))
        i, j = i + left_due, j + right_due
    for rest in range(i, i_end):
        left = widen(queries.lengths, query, queries.values[rest])
        total = _add_term(formula, total, abs(left), queries.columns[rest])
    for rest in range(j, j_end):
        right = widen(stored.lengths, row, stored.values[rest])
        total = _add_term(formula, total, abs(right), stored.columns[rest])
    return _conclude(formula, total, shared)


@inlined
def _add_term(formula: Formula, total: float, gap: float, column: int) -> float:
    if formula.kind == MANHATTAN:
        return total + gap
    if formula.kind == CHEBYSHEV:
        return max(total, gap)
    if formula.kind != MINKOWSKI:
        return total + gap * gap
    weight = formula.weights[column] if len(formula.weights) else 1.0
    if weight == 0:
        return total
    return max(total, gap) if formula.p == math.inf else total + weight * gap**formula.p


@inlined
def _conclude(formula: Formula, total: float, shared: int) -> float:
    if formula.kind == EUCLIDEAN:
        return math.sqrt(total)
    if formula.kind == COSINE:
        return total / 2 if shared else 1.0
    if formula.kind == MINKOWSKI and formula.p != math.inf:
        return total ** (1 / formula.p)
    return total


@inlined
def _haversine(query: Doubles, row: Any) -> float:
    latitude = np.float64(row[0])
    north = math.sin((query[0] - latitude) / 2)
    east = math.sin((query[1] - row[1]) / 2)
    chord = north * north + math.cos(query[0]) * math.cos(latitude) * east * east
    return 2 * math.asin(math.sqrt(min(max(chord, 0.0), 1.0)))


@inlined
def _nan_euclidean(query: Doubles, row: Any) -> float:
    """Euclidean over the columns that both rows have, scaled up to all of them."""
    total, present = 0.0, 0
    for column in range(len(query)):
        gap = query[column] - row[column]
        if not math.isnan(gap):
            total += gap * gap
            present += 1
    return math.sqrt(total / present * len(query)) if present else math.inf
