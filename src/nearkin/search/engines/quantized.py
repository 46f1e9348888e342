"""Wide dense rows, screened as bytes."""

from functools import partial
from typing import NamedTuple

import numpy as np

from nearkin.search.engines.axes import centred_sample, squared_distances
from nearkin.search.engines.copies import deduplicated
from nearkin.search.engines.dense import DenseEngine, Placement
from nearkin.search.engines.protocol import Cost, Screen, Waiting
from nearkin.search.kernels.arrays import Doubles, Singles
from nearkin.search.kernels.byte_tile import PANEL, BytePanels, ByteQueries, screen_bytes
from nearkin.search.kernels.dots import FORM
from nearkin.search.kernels.quantization import (
    LARGEST_ROW_CODE,
    LEAST_TOLERANCE,
    MOST_TOLERANCE,
    Line,
    pack_byte_queries,
    pack_bytes,
)
from nearkin.search.kernels.row_map import RowMap
from nearkin.search.kernels.tile import ADD_PRODUCT
from nearkin.search.matrices import Array, Matrix
from nearkin.search.metrics import Metric
from nearkin.search.threads import Workload, run_batches

_ROWS_SAMPLED, _ROWS_TRIED = 512, 32


class Trial(NamedTuple):
    """How a search of a sample went."""

    tolerance: float
    measured: float
    """The rows that bytes could not rule out, for each nearest one."""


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
        super().__init__(stored, metric, codes and Placement(codes.centre, codes.lengths))
        self.codes = codes or self._quantise(stored, trial, n_jobs)
        self.row_map = self.codes.row_map
        nanoseconds = self.codes.panels.words.size / FORM.shape.lanes
        self.cost = Cost(nanoseconds, stored.width, rows_divide=True)

    def screen(self, queries: Array) -> Screen:
        tolerance, panels = self.codes.tolerance, self.codes.panels
        pairs, margins = self._pairs_and_margins(queries)
        n_words, margins = panels.words.shape[1], margins._replace(two_sided=False)
        line, packed = Line.blank(n_words), ByteQueries.blank(queries.shape[0], n_words)
        refresh = partial(
            pack_byte_queries, self._frame, pairs.queries, tolerance, line, packed, margins
        )
        refresh()
        return Screen(pairs, margins, partial(screen_bytes, panels, packed), refresh)

    def _quantise(self, stored: Matrix, trial: Trial | None, n_jobs: int | None) -> Codes:
        tolerance = (trial or try_bytes(stored, as_units=self._as_units)).tolerance
        row_map = deduplicated(stored.array)
        n_places = len(row_map.firsts) or len(stored)
        panels = BytePanels.blank(n_places, stored.width)

        def pack(places: slice) -> None:
            line, span = Line.blank(panels.words.shape[1]), (places.start, places.stop)
            pack_bytes(self._frame, self._rows, row_map, tolerance, line, panels, span)

        run_batches(pack, Workload.over_values(n_places, stored.width, PANEL), n_jobs)
        return Codes(tolerance, self._frame.centre, self._rows.lengths, row_map, panels)


def try_bytes(stored: Matrix, *, as_units: bool) -> Trial:
    """The tolerance that suits the rows, and what it leaves. Any tolerance gives exact answers."""
    sample = centred_sample(stored, _ROWS_SAMPLED, as_units)
    tried = np.arange(len(sample)) % (_ROWS_SAMPLED // _ROWS_TRIED) == 1
    if not tried.any():
        return Trial(MOST_TOLERANCE, 1.0)
    distances = np.sqrt(squared_distances(sample[tried], sample[~tried]).clip(0))
    nearest = distances.min(axis=1, keepdims=True)
    errors = _rounding_errors(sample[~tried], LARGEST_ROW_CODE)
    reach = nearest + _rounding_errors(sample[tried], FORM.largest_code)[:, None] + errors
    tolerance = np.median(errors) / (np.median(nearest) or 1.0)
    measured = np.count_nonzero(distances <= reach) / np.count_nonzero(distances == nearest)
    return Trial(float(np.clip(tolerance, LEAST_TOLERANCE, MOST_TOLERANCE)), float(measured))


def _rounding_errors(rows: Singles, largest_code: int) -> Singles:
    """As if each value were off by an evenly spread part of its row's step."""
    return abs(rows).max(axis=1) / largest_code * (rows.shape[1] / 12) ** 0.5
