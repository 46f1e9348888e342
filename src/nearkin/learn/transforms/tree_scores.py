"""A learned distance for tables: the plain one, with a forest's scores as further coordinates.

The scores only place a row in space. The prediction is still the vote of the rows found there, and
the plain coordinates keep those rows like it.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import sparse

from nearkin.learn.arrays import Floats, Ints, Matrix, spread_columns
from nearkin.learn.boosting.forest import Forest
from nearkin.learn.transforms.transform import Transform

_ROWS_FOR_SCALE = 1024


@dataclass(frozen=True)
class TreeScores(Transform):
    forest: Forest
    scale: float

    use_of_labels = "class scores"

    @classmethod
    def of(cls, forest: Forest, encoded: Matrix, strength: float) -> Self:
        """With scores that spread these rows `strength` times as far as their columns do."""
        some = encoded[:: -(-encoded.shape[0] // _ROWS_FOR_SCALE)]
        spread = _spread(forest.scores(some))
        return cls(forest, strength * _spread(some) / spread if spread else 0.0)

    def apply(self, encoded: Matrix) -> Matrix:
        return self._beside(encoded, self.forest.scores(encoded))

    def moves(self, first: Matrix, second: Matrix, owners: Ints, metric: str) -> Iterator[Matrix]:
        """A column moves the scores as far as they go when it alone takes the other value."""
        gaps, n_pairs, n_columns = second - first, first.shape[0], owners.max() + 1
        # A row for each column and pair that differ, with the gaps in that column alone.
        cells = sparse.coo_array(gaps)
        pairs, places = cells.coords
        cases, rows = np.unique(owners[places] * n_pairs + pairs, return_inverse=True)
        alone = sparse.csr_array((cells.data, (rows, places)), shape=(len(cases), len(owners)))
        shifts = np.zeros((n_columns * n_pairs, self.forest.n_scores))
        shifts[cases] = self.forest.shifts(first, cases % n_pairs, alone)
        for column, own in enumerate(np.split(shifts, n_columns)):
            yield self._beside(gaps[:, np.flatnonzero(owners == column)], own)

    def widened(self, places: Ints, owners: Ints, metric: str) -> tuple[Self, Ints]:
        """To the trees, a new level is like the mean of all rows."""
        weights = spread_columns(self.forest.weights, places, len(owners))
        wider = replace(self, forest=replace(self.forest, weights=weights))
        return wider, np.append(places, len(owners) + np.arange(self.forest.n_scores))

    def is_sound(self, width: int, n_classes: int) -> bool:
        return self.forest.is_sound(width) and 0 <= self.scale < np.inf

    def _beside(self, encoded: Matrix, scores: Floats) -> Matrix:
        if sparse.issparse(encoded):
            return sparse.hstack([encoded, sparse.csr_array(self.scale * scores)], format="csr")
        return np.hstack([encoded, self.scale * scores])


def _spread(points: Matrix) -> float:
    """The root of the mean squared distance from the centre."""
    variances = (points**2).mean(axis=0) - points.mean(axis=0) ** 2
    return float(np.sqrt(max(0.0, variances.sum())))
