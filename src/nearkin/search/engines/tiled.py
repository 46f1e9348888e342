"""Dense rows, screened by the register tile."""

from functools import partial

import numpy as np

from nearkin.search.engines.copies import roster_of
from nearkin.search.engines.frames import frame_for
from nearkin.search.engines.protocol import Cost, Engine, Screen
from nearkin.search.kernels.dense import pack_panels, pack_probes, screen_dense
from nearkin.search.kernels.exact import DensePairs
from nearkin.search.kernels.margins import Margins
from nearkin.search.kernels.tile import WIDTH, Tiles, blank_panels
from nearkin.search.kernels.vectors import SHAPE
from nearkin.search.matrices import Array, Matrix, dense_rows
from nearkin.search.metrics import Metric
from nearkin.search.threads import Workload, run_batches


class TiledEngine(Engine):
    refreshes = True

    def __init__(self, stored: Matrix, metric: Metric, n_jobs: int | None) -> None:
        assert metric.formula is not None
        assert metric.step is not None
        self._formula, self._step = metric.formula, metric.step
        self._as_units = metric.on_unit_vectors
        self._rows = dense_rows(stored.array, as_units=self._as_units)
        self._frame = frame_for(self._rows, stored.magnitude)
        self.roster = roster_of(stored.array)
        n_places = len(self.roster.firsts) or len(stored)
        self._panels = blank_panels(n_places, stored.width)
        run_batches(self._pack, Workload.over_values(n_places, stored.width, WIDTH), n_jobs)
        self.cost = Cost(self._panels.size / (2 * SHAPE.lanes), stored.width, rows_divide=True)

    def screen(self, queries: Array) -> Screen:
        asked = dense_rows(queries, as_units=self._as_units, dtype=np.float64)
        n_queries, width = asked.values.shape
        tiles = Tiles.blank(self._step, self._panels, n_queries)
        margins = Margins.blank(self._formula.kind, self._frame.scale, n_queries, width)
        refresh = partial(pack_probes, self._frame, asked, self._step, tiles.probes, margins)
        refresh()
        pairs = DensePairs(self._formula, asked, self._rows)
        return Screen(pairs, margins, partial(screen_dense, tiles), refresh)

    def _pack(self, places: slice) -> None:
        span = places.start, places.stop
        pack_panels(self._frame, self._rows, self.roster, self._step, self._panels, span)
