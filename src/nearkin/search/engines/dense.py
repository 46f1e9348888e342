"""What the dense engines share: their rows, and the coordinates in which they screen."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from nearkin.search.engines.protocol import Engine, Screen
from nearkin.search.kernels.arrays import Doubles, Singles
from nearkin.search.kernels.dense import Frame, pack_queries
from nearkin.search.kernels.exact import DensePairs
from nearkin.search.kernels.margins import Margins, scale_for
from nearkin.search.kernels.rows import DenseRows
from nearkin.search.matrices import Array, Matrix, dense_rows
from nearkin.search.metrics import Metric

_ROWS_SAMPLED = 64


class Placement(NamedTuple):
    """The centre of the rows and, if they are read as unit vectors, their lengths."""

    centre: Doubles
    lengths: Doubles

    @classmethod
    def of(cls, stored: Matrix, *, as_units: bool, n_jobs: int | None) -> Self:
        rows = dense_rows(stored.array, as_units=as_units, n_jobs=n_jobs)
        # Any centre is correct. A sample's median keeps margins narrow, whatever the outliers.
        sample = sample_of(rows, _ROWS_SAMPLED)
        return cls(np.sort(sample, axis=0)[len(sample) // 2].copy(), rows.lengths)


class DenseEngine(Engine):
    def __init__(
        self, stored: Matrix, metric: Metric, n_jobs: int | None, known: Placement | None = None
    ) -> None:
        assert metric.formula is not None
        assert metric.step is not None
        self._formula, self._step = metric.formula, metric.step
        self._as_units = metric.on_unit_vectors
        centre, lengths = known or Placement.of(stored, as_units=self._as_units, n_jobs=n_jobs)
        self._rows = DenseRows(stored.array, lengths)
        self._frame = Frame(centre, scale_for(1.0 if self._as_units else stored.magnitude))

    def _query_rows(self, queries: Array) -> DenseRows:
        return dense_rows(queries, as_units=self._as_units, dtype=np.float64)

    def _pairs_and_margins(self, queries: Array) -> tuple[DensePairs, Margins]:
        """The margins are blank, for `pack_queries` to fill in."""
        pairs = DensePairs(self._formula, self._query_rows(queries), self._rows)
        return pairs, Margins.blank(self._formula.kind, self._frame.scale, *queries.shape)

    def _screen(
        self, queries: Array, packed: Singles, run: Callable[..., None], *, two_sided: bool = True
    ) -> Screen:
        """Pack the queries as they are, into the array that `run` reads."""
        pairs, margins = self._pairs_and_margins(queries)
        refresh = partial(pack_queries, self._frame, pairs.queries, self._step, packed, margins)
        refresh()
        return Screen(pairs, margins._replace(two_sided=two_sided), run, refresh)


def sample_of(rows: DenseRows, most: int) -> Doubles:
    """Evenly spaced rows, as the distance sees them."""
    stride = -(-len(rows.values) // most)
    sample = rows.values[::stride].astype(np.float64)
    if len(rows.lengths):
        sample = sample * rows.lengths[::stride, :1] / rows.lengths[::stride, 1:]
    return sample
