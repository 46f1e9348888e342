"""Dense rows, screened by the register tile."""

from functools import partial

import numpy as np
from numpy.typing import NDArray

from nearkin.search.engines.protocol import Cost, Screen
from nearkin.search.kernels.dense import Frame, pack_panels, pack_probes, screen_dense
from nearkin.search.kernels.exact import DensePairs
from nearkin.search.kernels.margins import Margins, scale_for
from nearkin.search.kernels.rows import DenseRows
from nearkin.search.kernels.tile import Tiles, blank_panels
from nearkin.search.kernels.vectors import SHAPE
from nearkin.search.matrices import Array, Matrix, dense_rows
from nearkin.search.metrics import Metric

_ROWS_SAMPLED = 64
# Python takes Ctrl-C only between kernels, so a large build is several calls.
_VALUES_PACKED_AT_ONCE = 2**24


class TiledEngine:
    def __init__(self, stored: Matrix, metric: Metric) -> None:
        assert metric.formula is not None
        assert metric.step is not None
        self._formula, self._step = metric.formula, metric.step
        self._as_units = metric.on_unit_vectors
        self._rows = dense_rows(stored.array, as_units=self._as_units)
        scale = scale_for(1.0 if self._as_units else stored.magnitude)
        self._frame = Frame(_centre(self._rows), scale)
        self._panels = blank_panels(len(stored), stored.width)
        stride = max(1, _VALUES_PACKED_AT_ONCE // stored.width)
        for start in range(0, len(stored), stride):
            span = start, min(start + stride, len(stored))
            pack_panels(self._frame, self._rows, self._step, self._panels, span)
        self.cost = Cost(self._panels.size / (2 * SHAPE.lanes), stored.width)

    def screen(self, queries: Array) -> Screen:
        asked = dense_rows(queries, as_units=self._as_units, dtype=np.float64)
        n_queries, width = asked.values.shape
        tiles = Tiles.blank(self._step, self._panels, n_queries)
        margins = Margins.blank(self._formula.kind, self._frame.scale, n_queries, width)
        pack_probes(self._frame, asked, tiles, margins)
        pairs = DensePairs(self._formula, asked, self._rows)
        return Screen(pairs, margins, partial(screen_dense, tiles))


def _centre(rows: DenseRows) -> NDArray[np.float64]:
    """The median of a sample, which outliers do not move.

    Any centre is correct. One near the queries keeps their margins narrow.
    """
    stride = -(-len(rows.values) // _ROWS_SAMPLED)
    sample = rows.values[::stride].astype(np.float64)
    if len(rows.lengths):
        sample = sample * rows.lengths[::stride, :1] / rows.lengths[::stride, 1:]
    return np.sort(sample, axis=0)[len(sample) // 2].copy()
