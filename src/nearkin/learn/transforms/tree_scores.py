"""A learned distance for tables: the plain one, with a forest's scores as further coordinates.

The scores only place a row in space. The prediction is still the vote of the rows found there, and
the plain coordinates keep those rows like it.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import sparse

from nearkin.learn.arrays import Floats, Ints, Matrix, dense, spread_columns
from nearkin.learn.boosting.forest import Forest, tree_inputs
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
        weights, gaps = sparse.csc_array(self.forest.weights), second - first
        inputs = tree_inputs(weights, first)
        scores = self.forest.scores_of(inputs)
        for column in range(owners.max() + 1):
            own = np.flatnonzero(owners == column)
            moved = self.forest.scores_of(inputs + dense(weights[:, own] @ gaps[:, own].T))
            yield self._beside(gaps[:, own], moved - scores)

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
