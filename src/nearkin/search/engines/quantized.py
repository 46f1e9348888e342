"""Wide dense rows, screened as bytes."""

from typing import NamedTuple

import numpy as np

from nearkin.search.engines.copies import deduplicated
from nearkin.search.engines.dense import DenseEngine, Placement
from nearkin.search.engines.panels import ByteRows, Source
from nearkin.search.engines.protocol import Cost, Screen, Waiting
from nearkin.search.engines.trials import Trial, try_bytes
from nearkin.search.kernels.arrays import Doubles
from nearkin.search.kernels.byte_tile import BytePanels
from nearkin.search.kernels.quantization import (
    LEAST_TOLERANCE,
    MOST_TOLERANCE,
)
from nearkin.search.kernels.row_map import RowMap
from nearkin.search.kernels.tile import ADD_PRODUCT
from nearkin.search.matrices import Array, Matrix
from nearkin.search.metrics import Metric


class Codes(NamedTuple):
    """All that the engine adds to the rows. It is the same on every processor."""

    tolerance: float
    centre: Doubles
    lengths: Doubles
    row_map: RowMap
    panels: BytePanels

    def suit(self, stored: Matrix, metric: Metric) -> bool:
        """Whether codes from a file are safe to search. They may still be those of other rows."""
        n_rows, n_lengths = len(stored), len(stored) * metric.on_unit_vectors
        return (
            not stored.is_sparse
            and metric.step == ADD_PRODUCT
            and 0 <= stored.magnitude < np.inf
            and LEAST_TOLERANCE <= self.tolerance <= MOST_TOLERANCE
            and self.centre.dtype == self.lengths.dtype == np.float64
            and (self.centre.shape, self.lengths.shape) == ((stored.width,), (n_lengths, 2))
            and bool(np.isfinite(self.centre).all())
            and self.row_map.covers(n_rows)
            and self.panels.hold(len(self.row_map.firsts) or n_rows, stored.width)
        )


class QuantizedEngine(DenseEngine):
    refreshes = True
    # Set on the 128- and 384-column lines of benchmarks/search.py, with k from 1 to 100.
    lower_bounds = Waiting(room=16, spare=64, measured_first=1)

    def __init__(
        self,
        stored: Matrix,
        metric: Metric,
        n_jobs: int | None,
        trial: Trial | None = None,
        codes: Codes | None = None,
    ) -> None:
        super().__init__(stored, metric, n_jobs, codes and Placement(codes.centre, codes.lengths))
        if codes:
            self.row_map = codes.row_map
            self._packed = ByteRows(self._frame, codes.tolerance, codes.panels)
        else:
            self.row_map = deduplicated(stored.array)
            tolerance = (trial or try_bytes(stored, as_units=self._as_units)).tolerance
            source = Source(self._frame, self._rows, self.row_map, n_jobs)
            self._packed = ByteRows.of(source, tolerance)
        self.cost = Cost(self._packed.nanoseconds, stored.width, rows_divide=True)

    @property
    def codes(self) -> Codes:
        frame, tolerance, panels = self._packed
        return Codes(tolerance, frame.centre, self._rows.lengths, self.row_map, panels)

    def screen(self, queries: Array) -> Screen:
        pairs, margins = self._pairs_and_margins(queries)
        return self._packed.screen(pairs.queries, pairs, margins)
