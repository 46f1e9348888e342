"""The scans that arrange their rows first: those with gaps by column, and sets by member."""

import math
from functools import partial

import numpy as np

from nearkin.search.engines.protocol import Cost, Engine, Screen
from nearkin.search.kernels.arrays import aligned_zeros
from nearkin.search.kernels.exact import GOWER, Formula, ScalarPairs, SetPairs
from nearkin.search.kernels.margins import PLAIN, SQUARE, Margins, scale_for
from nearkin.search.kernels.ratios import (
    HIGHEST_OVERLAPPING,
    RUN,
    GappedRows,
    Members,
    Run,
    scan_gapped,
    scan_sets,
)
from nearkin.search.kernels.rows import SparseRows
from nearkin.search.matrices import Array, Matrix, dense_rows, sparse_rows


class GappedScan(Engine):
    """`nan_euclidean` and Gower's distance, which pass over the columns that either row lacks."""

    def __init__(self, stored: Matrix, formula: Formula) -> None:
        self._rows = dense_rows(stored.array, as_units=False)
        (n_rows, width), whole = stored.array.shape, len(stored) // RUN
        # Two singles make room for a double.
        panels = aligned_zeros(-(-n_rows // RUN), width, 2 * RUN).view(np.float64)
        by_row = panels.transpose(0, 2, 1)
        by_row[:whole] = stored.array[: whole * RUN].reshape(whole, RUN, width)
        by_row[whole:, : n_rows % RUN] = stored.array[whole * RUN :]
        scale = 1.0 if formula.kind == GOWER else scale_for(stored.magnitude)
        self._stored = GappedRows(formula, scale, n_rows, panels)
        self.cost = Cost(panels.size / 8, width, rows_divide=True)

    def screen(self, queries: Array) -> Screen:
        rows = dense_rows(queries, as_units=False, dtype=np.float64)
        formula, (n_queries, width) = self._stored.formula, queries.shape
        # The mean square is the square of `nan_euclidean`, over the width.
        squared = formula.kind != GOWER
        gain = self._stored.scale / math.sqrt(width) if squared else 1.0
        return Screen(
            ScalarPairs(formula, rows, self._rows),
            Margins.of_rounding(n_queries, gain, key=SQUARE if squared else PLAIN),
            partial(scan_gapped, self._stored, rows.values, Run.blank()),
        )


class SetScan(Engine):
    """Jaccard's distance between sparse rows, each of which is the set of its non-zero columns."""

    def __init__(self, stored: Matrix) -> None:
        self._sets, self._n_rows = _sets_of(stored.array), len(stored)
        sizes = np.diff(self._sets.offsets)
        # Sorted, and not indexed by column, since a hashed matrix can have billions of those.
        order = np.argsort(self._sets.columns, kind="stable")
        self._columns = self._sets.columns[order]
        self._holders = np.arange(len(stored)).repeat(sizes)[order]
        self._sizes = np.pad(sizes.astype(np.float64), (0, -len(stored) % RUN))
        self.cost = Cost(len(stored) / 2 + len(order) / 16, 3 * len(order) // len(stored))

    def screen(self, queries: Array) -> Screen:
        sets = _sets_of(queries)
        ends = [self._columns.searchsorted(sets.columns, side) for side in ("left", "right")]
        spans, shared = np.column_stack(ends), np.empty_like(self._sizes)
        members = Members(self._sizes, self._n_rows, self._holders, sets.offsets, spans, shared)
        margins = Margins.of_rounding(queries.shape[0], ceiling=HIGHEST_OVERLAPPING)
        return Screen(SetPairs(sets, self._sets), margins, partial(scan_sets, members, Run.blank()))


def _sets_of(array: Array) -> SparseRows:
    return sparse_rows(array != 0, as_units=False, dtype=np.uint8)
