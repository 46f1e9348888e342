"""Fitted trees, as a few arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csr_array, vstack

from nearkin.learn.arrays import Floats, Ints, Matrix, Singles, dense
from nearkin.search.kernels.boosting import add_scores

# A leaf's number is a byte.
_MOST_LEVELS = 8
# The inputs of this many rows stay in cache from one tree to the next.
_ROWS_PER_BATCH = 512


@dataclass(frozen=True)
class Forest:
    """`weights` has a row for each input of the trees, which is a sum over the encoded columns.

    At each level, a tree asks whether the input in `columns` is above its `thresholds`. The answers
    are the bits of a leaf's number. `values` is by tree, score and leaf.
    """

    weights: Matrix
    columns: Ints
    thresholds: Floats
    values: Singles

    @classmethod
    def mean(cls, forests: Sequence[Self], parts: Sequence[float]) -> Self:
        """One forest that gives the weighted mean of these, without the inputs that none uses."""
        starts = np.cumsum([0, *(each.weights.shape[0] for each in forests)])
        columns = np.vstack([each.columns + n for each, n in zip(forests, starts, strict=False)])
        used, places = np.unique(columns, return_inverse=True)
        values = (each.values * np.float32(part) for each, part in zip(forests, parts, strict=True))
        return cls(
            vstack([each.weights for each in forests], format="csr")[used],
            places,
            np.vstack([each.thresholds for each in forests]),
            np.vstack(list(values)),
        )

    @property
    def n_scores(self) -> int:
        return self.values.shape[1]

    def scores(self, encoded: Matrix) -> Floats:
        starts = range(0, max(1, encoded.shape[0]), _ROWS_PER_BATCH)
        batches = (encoded[start : start + _ROWS_PER_BATCH] for start in starts)
        return np.vstack([self._scores_of(tree_inputs(self.weights, each)) for each in batches])

    def shifts(self, encoded: Matrix, rows: Ints, changes: Matrix) -> Floats:
        """How far the scores move, when each of the `changes` is added to one of the `rows`."""
        inputs, moved = tree_inputs(self.weights, encoded), np.empty((len(rows), self.n_scores))
        for start in range(0, len(rows), _ROWS_PER_BATCH):
            batch = slice(start, start + _ROWS_PER_BATCH)
            changed = tree_inputs(self.weights, changes[batch])
            changed += inputs[:, rows[batch]]
            moved[batch] = self._scores_of(changed)
        return moved - self._scores_of(inputs)[rows]

    def _scores_of(self, inputs: Floats) -> Floats:
        """A row of scores for each column of `inputs`."""
        scores, leaves = np.zeros((self.n_scores, inputs.shape[1])), np.empty(inputs.shape[1], "B")
        add_scores(inputs, self.columns, self.thresholds, self.values, leaves, scores)
        return scores.T

    def is_sound(self, width: int) -> bool:
        """The kernel checks no bounds, so this has to cover every index that it follows."""
        if not (self.weights.ndim == self.columns.ndim == 2 and self.values.ndim == 3):
            return False
        n_trees, n_levels = self.columns.shape
        return (
            self.weights.shape[1] == width
            and self.thresholds.shape == self.columns.shape
            and n_levels <= _MOST_LEVELS
            and self.values.shape == (n_trees, self.n_scores, 2**n_levels)
            and self.values.size > 0
            and bool(np.all((self.columns >= 0) & (self.columns < self.weights.shape[0])))
        )


def tree_inputs(weights: Matrix, encoded: Matrix) -> Floats:
    """A column for each row. A sparse product adds in one fixed order, whatever the batch."""
    return np.ascontiguousarray(dense(csr_array(weights) @ encoded.T), np.float64)
