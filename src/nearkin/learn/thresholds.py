"""What each threshold of probability would have found, for one class against all the others."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from nearkin.learn.arrays import Bools, Floats, Ints

# Hundredths, and thousandths at the ends, where a good model puts most of its rows.
_THOUSANDTHS = np.r_[0:10, 10:990:10, 990:1000]


@dataclass(frozen=True, eq=False)
class ThresholdCounts:
    """For each class and threshold: how many rows of that class, and of others, reached it.

    The first threshold is 0, which every row reaches.
    """

    thresholds: Floats
    true_positives: Ints
    false_positives: Ints

    @classmethod
    def of(cls, truth: Bools, probabilities: Floats, chosen: float | None) -> Self:
        """Both have a column for each class. A `chosen` threshold is counted exactly too."""
        thresholds = np.union1d(_THOUSANDTHS / 1000, [chosen or 0])
        counts = np.empty((2, probabilities.shape[1], len(thresholds)), np.int64)
        for code, own in enumerate(probabilities.T):
            for side, rows in enumerate((truth[:, code], ~truth[:, code])):
                counts[side, code] = rows.sum() - np.sort(own[rows]).searchsorted(thresholds)
        return cls(thresholds, *counts)

    def is_sound(self, n_classes: int) -> bool:
        """Classes that came after validation have no counts."""
        shape, both = self.true_positives.shape, (self.true_positives, self.false_positives)
        return (
            len(shape) == 2
            and 0 < shape[0] <= n_classes
            and self.false_positives.shape == shape
            and self.thresholds.shape == shape[1:] != (0,)
            and all(each.min() >= 0 and np.all(np.diff(each) <= 0) for each in both)
        )
