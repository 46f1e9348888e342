"""Wide dense rows, screened by the register tile on their principal axes."""

from functools import partial

import numpy as np

from nearkin.search.engines.axes import Axes, principal_axes
from nearkin.search.engines.cells import put_in_kd_order
from nearkin.search.engines.copies import roster_of
from nearkin.search.engines.frames import frame_for
from nearkin.search.engines.protocol import Cost, Engine, Screen
from nearkin.search.kernels.arrays import Doubles, Ints, Span
from nearkin.search.kernels.dense import Frame, pack_panels, pack_probes, screen_dense
from nearkin.search.kernels.exact import DensePairs
from nearkin.search.kernels.margins import Margins
from nearkin.search.kernels.projection import ROWS_AT_ONCE, centre_rows, project
from nearkin.search.kernels.roster import EVERY_ROW, Roster
from nearkin.search.kernels.rows import DenseRows
from nearkin.search.kernels.tile import ADD_PRODUCT, WIDTH, Tiles, blank_panels
from nearkin.search.kernels.vectors import SHAPE
from nearkin.search.matrices import Array, Matrix, dense_rows
from nearkin.search.metrics import Metric
from nearkin.search.threads import Workload, run_batches

# Set on the Fashion-MNIST line of benchmarks/search.py.
_AXES_THAT_ORDER_QUERIES = 8
_FEWEST_QUERIES_TO_ORDER = 1024


class ProjectedEngine(Engine):
    scores_are_close = False

    def __init__(
        self, stored: Matrix, metric: Metric, n_jobs: int | None, axes: Axes | None = None
    ) -> None:
        assert metric.formula is not None
        self._formula, self._as_units = metric.formula, metric.on_unit_vectors
        self._axes = (axes or principal_axes(stored, as_units=self._as_units)).directions
        self._rows = dense_rows(stored.array, as_units=self._as_units)
        self._frame = frame_for(self._rows, stored.magnitude)
        self._as_they_are = Frame(np.zeros(len(self._axes) + 1), 1.0)
        self.roster = roster_of(stored.array)
        self._n_places = len(self.roster.firsts) or len(stored)
        self._panels = blank_panels(self._n_places, len(self._axes) + 1)
        packing = Workload.over_values(len(self._panels), WIDTH * self._axes.size // 4, 1)
        run_batches(self._pack, packing, n_jobs)
        self.cost = Cost(self._panels.size / SHAPE.lanes, 2 * stored.width, rows_divide=True)

    def screen(self, queries: Array) -> Screen:
        asked = dense_rows(queries, as_units=self._as_units, dtype=np.float64)
        n_queries, width = asked.values.shape
        tiles = Tiles.blank(ADD_PRODUCT, self._panels, n_queries)
        margins = Margins.blank(self._formula.kind, self._frame.scale, n_queries, width)
        shrunk = self._shrink(asked, EVERY_ROW, (0, n_queries), self._axes)
        pack_probes(self._as_they_are, shrunk, ADD_PRODUCT, tiles.probes, margins)
        pairs = DensePairs(self._formula, asked, self._rows)
        return Screen(pairs, margins._replace(two_sided=False), partial(screen_dense, tiles))

    def best_order(self, queries: Array, n_jobs: int | None) -> Ints | None:
        """Queries that are near each other measure the same rows, and find them in cache."""
        count, leading = len(queries), self._axes[:_AXES_THAT_ORDER_QUERIES]
        if count < _FEWEST_QUERIES_TO_ORDER:
            return None
        positions = np.empty((count, len(leading) + 1))

        def locate(span: slice) -> None:
            asked = dense_rows(queries[span], as_units=self._as_units, dtype=np.float64)
            positions[span] = self._shrink(asked, EVERY_ROW, (0, len(asked.values)), leading).values

        run_batches(locate, Workload.over_values(count, queries.shape[1], 1), n_jobs)
        order = np.arange(count, dtype=np.int64)
        put_in_kd_order(order, self._as_they_are, dense_rows(positions, as_units=False), n_jobs)
        return order

    def _pack(self, panels: slice) -> None:
        for panel in range(panels.start, panels.stop):
            span = panel * WIDTH, min((panel + 1) * WIDTH, self._n_places)
            shrunk = self._shrink(self._rows, self.roster, span, self._axes)
            target, whole = self._panels[panel:], (0, len(shrunk.values))
            pack_panels(self._as_they_are, shrunk, EVERY_ROW, ADD_PRODUCT, target, whole)

    def _shrink(self, rows: DenseRows, roster: Roster, span: Span, axes: Doubles) -> DenseRows:
        count = span[1] - span[0]
        centred = np.zeros((count + -count % ROWS_AT_ONCE, axes.shape[1]))
        shrunk = np.empty((len(centred), len(axes) + 1))
        centre_rows(self._frame, rows, roster, span, centred)
        project(centred, axes, shrunk)
        return dense_rows(shrunk[:count], as_units=False)
