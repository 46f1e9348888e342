"""What the trees split on. Every input is a weighted sum of encoded columns.

A tree cuts across one input at a time, and takes many steps to follow a slant or to gather like
levels. So it is also offered the sums and differences of numbers that go together, and for each
category its levels' mean target.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csr_array, eye_array, vstack

from nearkin.learn.arrays import Floats, Ints, Matrix, Singles, dense, spread_columns
from nearkin.learn.boosting.forest import tree_inputs

_MOST_NUMBERS, _FEWEST_PAIRS, _MOST_PAIRS = 512, 4, 16
_ROWS_FOR_CORRELATIONS = 4096
# A level's mean is taken as if it also had this many rows of the overall mean.
_PRIOR_ROWS = 10
# A row's own target is a telling part of the mean of fewer rows than this.
_COMMON_LEVEL = 50
_FOLDS = 5


@dataclass(frozen=True)
class Inputs:
    """For each encoded column, `categories` has the number of its category, or -1."""

    encoded: Matrix
    categories: Ints
    of_numbers: csr_array

    @classmethod
    def of(cls, encoded: Matrix, categories: Ints) -> Self:
        numbers = np.flatnonzero(categories < 0)[:_MOST_NUMBERS]
        sample = dense(encoded[:: -(-encoded.shape[0] // _ROWS_FOR_CORRELATIONS)][:, numbers])
        weights = vstack([eye_array(len(numbers)), _pairs(sample)], format="csr")
        return cls(encoded, categories, spread_columns(weights, numbers, len(categories)))

    def fit(self, rows: Ints, signals: Singles, groups: Ints) -> tuple[csr_array, Floats]:
        """The weights, and the inputs of these rows for the trees to learn from.

        There, a rare level's mean comes from other groups of rows than the one that gets it.
        """
        encoded, signals = self.encoded[rows], signals - signals.mean(axis=1, keepdims=True)
        levels = csr_array(encoded * (self.categories >= 0))
        is_common = levels.sum(axis=0) >= _COMMON_LEVEL
        means = _level_means(levels, signals)
        weights = self._weights(means)
        inputs, n_numbers = tree_inputs(weights, encoded), self.of_numbers.shape[0]
        for fold in range(_FOLDS):
            own = groups % _FOLDS == fold
            apart = np.where(is_common, means, _level_means(levels[~own], signals[:, ~own]))
            inputs[n_numbers:, own] = tree_inputs(self._weights(apart)[n_numbers:], levels[own])
        return weights, inputs

    def _weights(self, means: Floats) -> csr_array:
        levels = np.flatnonzero(self.categories >= 0)
        distinct, owners = np.unique(self.categories[levels], return_inverse=True)
        shape = len(distinct), len(self.categories)
        of_levels = (csr_array((each[levels], (owners, levels)), shape=shape) for each in means)
        return vstack([self.of_numbers, *of_levels], format="csr")


def _level_means(levels: csr_array, signals: Singles) -> Floats:
    return signals @ levels / (levels.sum(axis=0) + _PRIOR_ROWS)


def _pairs(numbers: Floats) -> csr_array:
    """The weights of those differences and sums, among columns of more than two values."""
    (graded,) = np.nonzero([len(np.unique(values)) > 2 for values in numbers.T])
    if len(graded) < 2:
        return csr_array((0, numbers.shape[1]))
    correlations = np.nan_to_num(np.corrcoef(numbers[:, graded].T))
    first, second = np.triu_indices(len(graded), 1)
    n_pairs = np.clip(len(graded) // 2, _FEWEST_PAIRS, _MOST_PAIRS)
    closest = np.argsort(-abs(correlations[first, second]), kind="stable")[:n_pairs]
    one, other = (np.eye(len(graded))[each[closest]] for each in (first, second))
    weights = csr_array(np.vstack([one - other, one + other]))
    return spread_columns(weights, graded, numbers.shape[1])
