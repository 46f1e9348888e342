"""The float64 routines that define each distance. Every engine finishes here.

Terms are added in column order, with no fused multiply-add. A column in which both rows are zero
adds exactly nothing, so dense and sparse rows give the same bits.
"""

import math
from typing import Any, NamedTuple, Self

import numpy as np

from nearkin.search.kernels.arrays import Doubles, Ints, signed, unsigned
from nearkin.search.kernels.instructions import either, prefetch
from nearkin.search.kernels.jit import inlined, method
from nearkin.search.kernels.lanes import (
    DOUBLE_LANES,
    add_squared_gaps,
    at_most,
    gather,
    larger,
    smaller,
    spread,
    store,
)
from nearkin.search.kernels.rows import DenseRows, SparseRows, widen

# Plain integers, since an enum in an argument would take Numba's slow path on every call.
EUCLIDEAN, COSINE, MANHATTAN, CHEBYSHEV, MINKOWSKI, NAN_EUCLIDEAN, HAVERSINE, GOWER = range(8)

# Of every row, and of those that are next. The processor fetches any more unprompted.
_COLUMNS_PREFETCHED, _COLUMNS_FETCHED_NEXT = 32, 256
_NO_COLUMN = 2**63 - 1


class Formula(NamedTuple):
    kind: int
    p: float
    weights: Doubles
    """Minkowski's weight for each column, Gower's 1 / range, or empty."""


@method
def measure(pairs: "Pairs", query: int, rows: Ints, count: int, distances: Doubles) -> None:
    """Write the exact distances from one query of a batch to the first `count` of `rows`.

    Past that count, both arrays have `DOUBLE_LANES` entries that may be overwritten.
    """
    pairs.measure(query, rows, count, distances)


class DensePairs(NamedTuple):
    formula: Formula
    queries: DenseRows
    stored: DenseRows

    def measure(self, query: int, rows: Ints, count: int, distances: Doubles) -> None:
        """A sum in column order is a chain of waits, so several rows go side by side."""
        formula, queries, stored = self.formula, self.queries, self.stored
        width = stored.values.shape[1]
        for i in range(count):
            for column in range(0, min(width, _COLUMNS_PREFETCHED), 8):
                prefetch(stored.values, rows[i] * width + column)
        for padding in range(count, count + DOUBLE_LANES):
            rows[padding] = rows[0]
        for first in range(0, count, DOUBLE_LANES):
            for i in range(first + DOUBLE_LANES, min(first + 2 * DOUBLE_LANES, count)):
                for column in range(_COLUMNS_PREFETCHED, min(width, _COLUMNS_FETCHED_NEXT), 16):
                    prefetch(stored.values, rows[i] * width + column)
            total = shared = power = length = spread(0.0)
            if formula.kind == COSINE:
                power = gather(stored.lengths, rows, first, 0)
                length = gather(stored.lengths, rows, first, 1)
            point, done = queries.values[query], 0
            while formula.kind == EUCLIDEAN and done + DOUBLE_LANES <= width:
                total = add_squared_gaps(stored.values, rows, first, done, point, total)
                done += DOUBLE_LANES
            for column in range(done, width):
                left = spread(widen(queries.lengths, query, point[column]))
                right = gather(stored.values, rows, first, column)
                if formula.kind == COSINE:
                    right = right * power / length
                    shared = larger(shared, smaller(abs(left), abs(right)))
                gap = abs(left - right)
                if formula.kind == CHEBYSHEV:
                    total = larger(total, gap)
                else:
                    total = total + (gap if formula.kind == MANHATTAN else gap * gap)
            store(distances, first, total)
            apart = at_most(shared, 0.0)
            for lane in range(DOUBLE_LANES):
                overlap = not apart >> lane & 1
                distances[first + lane] = _finish(formula, distances[first + lane], overlap)


class ScalarPairs(NamedTuple):
    """Dense rows under the rarer metrics. Other jobs never compile them."""

    formula: Formula
    queries: DenseRows
    stored: DenseRows

    def measure(self, query: int, rows: Ints, count: int, distances: Doubles) -> None:
        formula, left = self.formula, self.queries.values[query]
        for i in range(count):
            right = self.stored.values[rows[i]]
            if formula.kind == HAVERSINE:
                distances[i] = _haversine(left, right)
            elif formula.kind == NAN_EUCLIDEAN:
                distances[i] = _nan_euclidean(left, right)
            elif formula.kind == GOWER:
                distances[i] = _gower(left, right, formula.weights)
            else:
                total = 0.0
                for column in range(len(left)):
                    gap = abs(left[column] - right[column])
                    total = _add_term(formula, formula.kind, total, gap, column)
                distances[i] = _finish(formula, total, False)


class Widened(NamedTuple):
    """Room for one sparse row. Its values follow a zero, and `_NO_COLUMN` follows its columns."""

    values: Doubles
    columns: Ints

    @classmethod
    def blank(cls, longest: int) -> Self:
        return cls(np.zeros(longest + 1), np.zeros(longest + 2, np.int64))


class SparsePairs(NamedTuple):
    formula: Formula
    queries: SparseRows
    stored: SparseRows
    left: Widened
    right: Widened

    @classmethod
    def of(cls, formula: Formula, queries: SparseRows, stored: SparseRows, longest: int) -> Self:
        """`longest` is the most values in a stored row."""
        room = Widened.blank(int(np.diff(queries.offsets).max())), Widened.blank(longest)
        return cls(formula, queries, stored, *room)

    def measure(self, query: int, rows: Ints, count: int, distances: Doubles) -> None:
        formula, left, right = self.formula, self.left, self.right
        _widen_row(self.queries, query, left)
        for i in range(count):
            _widen_row(self.stored, rows[i], right)
            if formula.kind <= COSINE:  # A constant kind leaves this loop with no branch.
                total, overlap = _merge(formula, signed(EUCLIDEAN), left, right)
            else:
                total, overlap = _merge(formula, formula.kind, left, right)
            distances[i] = _finish(formula, total, overlap)


class SetPairs(NamedTuple):
    """Jaccard's distance: the share of the columns in either row that are not in both."""

    queries: SparseRows
    stored: SparseRows

    def measure(self, query: int, rows: Ints, count: int, distances: Doubles) -> None:
        queries, stored = self.queries, self.stored
        left = queries.columns[queries.offsets[query] : queries.offsets[query + 1]]
        for place in range(count):
            right = stored.columns[stored.offsets[rows[place]] : stored.offsets[rows[place] + 1]]
            i, j, shared = 0, 0, 0
            while i < len(left) and j < len(right):
                a, b = left[unsigned(i)], right[unsigned(j)]
                i, j, shared = i + (a <= b), j + (b <= a), shared + (a == b)
            union = len(left) + len(right) - shared
            distances[place] = (union - shared) / union if union else 0.0


class PrecomputedPairs(NamedTuple):
    """Distances that the caller or another library worked out."""

    block: Doubles

    def measure(self, query: int, rows: Ints, count: int, distances: Doubles) -> None:
        for i in range(count):
            distances[i] = self.block[query, rows[i]]


class GraphPairs(NamedTuple):
    """Given distances for some pairs. Only those are measured."""

    graph: SparseRows

    def measure(self, query: int, rows: Ints, count: int, distances: Doubles) -> None:
        for i in range(count):
            low, high = self.graph.offsets[query], self.graph.offsets[query + 1]
            while high - low > 1:
                middle = (low + high) // 2
                if self.graph.columns[middle] <= rows[i]:
                    low = middle
                else:
                    high = middle
            distances[i] = self.graph.values[low]


Pairs = DensePairs | ScalarPairs | SparsePairs | SetPairs | PrecomputedPairs | GraphPairs


def dense_pairs(formula: Formula, queries: DenseRows, stored: DenseRows) -> Pairs:
    common = formula.kind in (EUCLIDEAN, COSINE, MANHATTAN, CHEBYSHEV)
    return (DensePairs if common else ScalarPairs)(formula, queries, stored)


@inlined
def _widen_row(rows: SparseRows, row: int, line: Widened) -> None:
    first, end = rows.offsets[row], rows.offsets[row + 1]
    values, columns, lengths = rows.values[first:end], rows.columns[first:end], rows.lengths
    to_values, to_columns = line.values[1:], line.columns
    for i in range(len(values)):
        to_values[i], to_columns[i] = widen(lengths, unsigned(row), values[i]), columns[i]
    to_columns[len(values)] = _NO_COLUMN


@inlined
def _merge(formula: Formula, kind: int, left: Widened, right: Widened) -> tuple[float, bool]:
    """Walk two sparse rows in column order. Gives the total, and whether they share a column."""
    lefts, rights, left_values, right_values = (
        left.columns,
        right.columns,
        left.values,
        right.values,
    )
    i, j, total, overlap = 0, 0, 0.0, 0.0
    left_column, right_column = lefts[0], rights[0]
    while min(left_column, right_column) != _NO_COLUMN:
        column = min(left_column, right_column)
        # Which row is behind is a coin toss, so it is used as a number and never as a branch.
        left_due, right_due = left_column <= right_column, right_column <= left_column
        # Both next columns are fetched regardless, so that no step waits for its own fetch.
        left_column = either(left_due, lefts[unsigned(i + 1)], left_column)
        right_column = either(right_due, rights[unsigned(j + 1)], right_column)
        i, j = i + left_due, j + right_due
        a, b = left_values[unsigned(i * left_due)], right_values[unsigned(j * right_due)]
        overlap = max(overlap, min(abs(a), abs(b)))
        total = _add_term(formula, kind, total, abs(a - b), column)
    return total, overlap > 0


@inlined
def _add_term(formula: Formula, kind: int, total: float, gap: float, column: int) -> float:
    if kind <= COSINE:  # Or Euclidean.
        return total + gap * gap
    if kind == MANHATTAN:
        return total + gap
    if kind == CHEBYSHEV:
        return max(total, gap)
    weight = formula.weights[column] if len(formula.weights) else 1.0
    if weight == 0:
        return total
    return max(total, gap) if formula.p == math.inf else total + weight * gap**formula.p


@inlined
def _finish(formula: Formula, total: float, overlap: bool) -> float:
    if formula.kind == EUCLIDEAN:
        return math.sqrt(total)
    if formula.kind == COSINE:
        return total / 2 if overlap else 1.0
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


@inlined
def _gower(query: Doubles, row: Any, scales: Doubles) -> float:
    """The mean, over the columns that both rows have, of a scaled difference of at most 1."""
    total, present = 0.0, 0
    for column in range(len(query)):
        gap = abs(query[column] - row[column])
        if gap > 0:
            total += min(gap * scales[column], 1.0)
        present += not math.isnan(gap)
    return total / present if present else math.inf
