"""Dense rows, screened by the register tile."""

from functools import partial

from nearkin.search.engines.copies import deduplicated
from nearkin.search.engines.dense import DenseEngine
from nearkin.search.engines.protocol import Cost, Screen
from nearkin.search.kernels.dense import pack_panels, screen_dense
from nearkin.search.kernels.tile import WIDTH, Tiles, blank_panels
from nearkin.search.kernels.vectors import SHAPE
from nearkin.search.matrices import Array, Matrix
from nearkin.search.metrics import Metric
from nearkin.search.threads import Workload, run_batches


class TiledEngine(DenseEngine):
    refreshes = True

    def __init__(self, stored: Matrix, metric: Metric, n_jobs: int | None) -> None:
        super().__init__(stored, metric)
        self.row_map = deduplicated(stored.array)
        n_places = len(self.row_map.firsts) or len(stored)
        self._panels = blank_panels(n_places, stored.width)
        run_batches(self._pack, Workload.over_values(n_places, stored.width, WIDTH), n_jobs)
        self.cost = Cost(self._panels.size / (2 * SHAPE.lanes), stored.width, rows_divide=True)

    def screen(self, queries: Array) -> Screen:
        tiles = Tiles.blank(self._step, self._panels, queries.shape[0])
        return self._screen(queries, tiles.packed, partial(screen_dense, tiles))

    def _pack(self, places: slice) -> None:
        span = places.start, places.stop
        pack_panels(self._frame, self._rows, self.row_map, self._step, self._panels, span)
