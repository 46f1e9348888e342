"""Dense rows, screened by the register tile."""

from nearkin.search.engines.copies import deduplicated
from nearkin.search.engines.dense import DenseEngine
from nearkin.search.engines.panels import FloatRows, Source
from nearkin.search.engines.protocol import Cost, Screen
from nearkin.search.matrices import Array, Matrix
from nearkin.search.metrics import Metric


class TiledEngine(DenseEngine):
    refreshes = True

    def __init__(self, stored: Matrix, metric: Metric, n_jobs: int | None) -> None:
        super().__init__(stored, metric, n_jobs)
        self.row_map = deduplicated(stored.array)
        source = Source(self._frame, self._rows, self.row_map, n_jobs)
        self._packed = FloatRows.of(source, self._step)
        self.cost = Cost(self._packed.nanoseconds, stored.width, rows_divide=True)

    def screen(self, queries: Array) -> Screen:
        pairs, margins = self._pairs_and_margins(queries)
        return self._packed.screen(pairs.queries, pairs, margins)
