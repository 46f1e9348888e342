"""Wide dense rows, screened on their principal axes, in float32 or in bytes."""

import numpy as np

from nearkin.search.engines.copies import deduplicated
from nearkin.search.engines.dense import DenseEngine
from nearkin.search.engines.kd_order import put_in_kd_order
from nearkin.search.engines.panels import ByteRows, FloatRows, Source
from nearkin.search.engines.protocol import Cost, Screen, Waiting
from nearkin.search.engines.trials import Axes, principal_axes
from nearkin.search.kernels.arrays import Doubles, Ints, Span
from nearkin.search.kernels.dense import Frame
from nearkin.search.kernels.projection import ROWS_AT_ONCE, centre_rows, project
from nearkin.search.kernels.row_map import IDENTITY, RowMap
from nearkin.search.kernels.rows import DenseRows
from nearkin.search.kernels.tile import ADD_PRODUCT
from nearkin.search.matrices import Array, Matrix, dense_rows
from nearkin.search.metrics import Metric
from nearkin.search.threads import Workload, run_batches

# Set on the Fashion-MNIST line of benchmarks/search.py.
_AXES_THAT_ORDER_QUERIES = 8
_FEWEST_QUERIES_TO_ORDER = 1024
_ROWS_PROJECTED_AT_ONCE = 48


class ProjectedEngine(DenseEngine):
    lower_bounds = Waiting(room=8, spare=1024, measured_first=2)

    def __init__(
        self, stored: Matrix, metric: Metric, n_jobs: int | None, axes: Axes | None = None
    ) -> None:
        super().__init__(stored, metric, n_jobs)
        self._axes, _, tolerance = axes or principal_axes(stored, as_units=self._as_units)
        self._identity_frame = Frame(np.zeros(len(self._axes) + 1), 1.0)
        self.row_map = deduplicated(stored.array)
        source = Source(self._identity_frame, self._project_stored(n_jobs), IDENTITY, n_jobs)
        self._packed = (
            ByteRows.of(source, tolerance) if tolerance else FloatRows.of(source, ADD_PRODUCT)
        )
        self.cost = Cost(2 * self._packed.nanoseconds, 2 * stored.width, rows_divide=True)

    def screen(self, queries: Array) -> Screen:
        pairs, margins = self._pairs_and_margins(queries)
        projected = self._project(pairs.queries, IDENTITY, (0, queries.shape[0]), self._axes)
        return self._packed.screen(projected, pairs, margins._replace(two_sided=False))

    def best_order(self, queries: Array, n_jobs: int | None) -> Ints | None:
        """Queries that are near each other measure the same rows, and find them in cache."""
        count, leading = len(queries), self._axes[:_AXES_THAT_ORDER_QUERIES]
        if count < _FEWEST_QUERIES_TO_ORDER:
            return None
        positions = np.empty((count, len(leading) + 1))

        def locate(span: slice) -> None:
            rows = self._query_rows(queries[span])
            positions[span] = self._project(rows, IDENTITY, (0, len(rows.values)), leading).values

        run_batches(locate, Workload.over_values(count, queries.shape[1], 1), n_jobs)
        order = np.arange(count, dtype=np.int64)
        put_in_kd_order(order, self._identity_frame, dense_rows(positions, as_units=False), n_jobs)
        return order

    def _project_stored(self, n_jobs: int | None) -> DenseRows:
        """In float32, which is the one rounding that packing would make."""
        n_places = len(self.row_map.firsts) or len(self._rows.values)
        projected = np.empty((n_places, len(self._axes) + 1), np.float32)

        def fill(places: slice) -> None:
            span = places.start, places.stop
            projected[places] = self._project(self._rows, self.row_map, span, self._axes).values

        workload = Workload(n_places, _ROWS_PROJECTED_AT_ONCE, 1, n_places * self._axes.size / 4)
        run_batches(fill, workload, n_jobs)
        return dense_rows(projected, as_units=False)

    def _project(self, rows: DenseRows, row_map: RowMap, span: Span, axes: Doubles) -> DenseRows:
        count = span[1] - span[0]
        centred = np.zeros((count + -count % ROWS_AT_ONCE, axes.shape[1]))
        projected = np.empty((len(centred), len(axes) + 1))
        centre_rows(self._frame, rows, row_map, span, centred)
        project(centred, axes, projected)
        return dense_rows(projected[:count], as_units=False)
