"""What the trees split on. Every input is a weighted sum of encoded columns.

A tree cuts across one input at a time, and takes many steps to follow a slant or to gather like
levels. So it is also offered the sums and differences of numbers that go together, and for each
category its levels' mean target.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csr_array, eye_array, vstack

from nearkin.learn.arrays import Bools, Floats, Ints, Matrix, Singles, dense, spread_columns
from nearkin.learn.boosting.forest import tree_inputs

# These bound the memory for a wide table. The other columns still count in the plain distance.
_MOST_NUMBERS, _MOST_MEANS = 512, 256
_FEWEST_PAIRS, _MOST_PAIRS = 4, 16
_ROWS_FOR_CORRELATIONS = 4096
# A level's mean is taken as if it also had this many rows of the overall mean.
_PRIOR_ROWS = 10
# A row's own target is a telling part of the mean of fewer rows than this.
_COMMON_LEVEL = 50
_FOLDS = 5


@dataclass(frozen=True)
class Inputs:
    """The `encoded` rows, the weights of the inputs that need no target, and the categories.

    `categories` has a row for each, which marks the encoded columns of its levels.
    """

    encoded: Matrix
    of_numbers: csr_array
    categories: csr_array

    @classmethod
    def of(cls, encoded: Matrix, owners: Ints, is_level: Bools) -> Self:
        """`owners` has the table's column for each encoded one. Wide vectors give way to others."""
        numbers = np.flatnonzero(~is_level)
        narrowest = np.argsort(np.bincount(owners)[owners[numbers]], kind="stable")
        numbers = np.sort(numbers[narrowest[:_MOST_NUMBERS]])
        sample = dense(encoded[:: -(-encoded.shape[0] // _ROWS_FOR_CORRELATIONS)][:, numbers])
        weights = vstack([eye_array(len(numbers)), _pairs(sample)], format="csr")
        categories = np.unique(owners[is_level])[:_MOST_MEANS, None] == owners
        return cls(encoded, spread_columns(weights, numbers, len(owners)), csr_array(categories))

    def fit(self, rows: Ints, signals: Singles, groups: Ints) -> tuple[csr_array, Floats]:
        """The weights, and the inputs of these rows for the trees to learn from.

        There, a rare level's mean comes from other groups of rows than the one that gets it.
        Otherwise the trees would read each row's own target from it.
        """
        encoded, n_numbers = self.encoded[rows], self.of_numbers.shape[0]
        if not self.categories.shape[0]:
            return self.of_numbers, tree_inputs(self.of_numbers, encoded)
        levels, signals = csr_array(encoded), signals - signals.mean(axis=1, keepdims=True)
        means, is_common = _level_means(levels, signals), levels.sum(axis=0) >= _COMMON_LEVEL
        weights = vstack([self.of_numbers, self._of_categories(means)], format="csr")
        inputs = tree_inputs(weights, encoded)
        for fold in range(_FOLDS):
            own = groups % _FOLDS == fold
            apart = np.where(is_common, means, _level_means(levels[~own], signals[:, ~own]))
            inputs[n_numbers:, own] = tree_inputs(self._of_categories(apart), levels[own])
        return weights, inputs

    def _of_categories(self, means: Floats) -> csr_array:
        categories = self.categories[: max(1, _MOST_MEANS // len(means))]
        return vstack([categories * each for each in means], format="csr")


def _level_means(encoded: csr_array, signals: Singles) -> Floats:
    """For each signal and encoded column. Only those of levels mean anything."""
    return signals @ encoded / (abs(encoded).sum(axis=0) + _PRIOR_ROWS)


def _pairs(numbers: Floats) -> csr_array:
    """The weights of those differences and sums, among columns of more than two values."""
    (graded,) = np.nonzero([len(np.unique(values)) > 2 for values in numbers.T])
    if len(graded) < 2:
        return csr_array((0, numbers.shape[1]))
    first, second = np.triu_indices(len(graded), 1)
    with np.errstate(invalid="ignore", divide="ignore"):
        correlations = np.atleast_2d(np.corrcoef(numbers[:, graded].T))[first, second]
    n_pairs = np.clip(len(graded) // 2, _FEWEST_PAIRS, _MOST_PAIRS)
    closest = np.argsort(-abs(correlations), kind="stable")[:n_pairs]
    one, other = (np.eye(len(graded))[each[closest]] for each in (first, second))
    weights = csr_array(np.vstack([one - other, one + other]))
    return spread_columns(weights, graded, numbers.shape[1])
