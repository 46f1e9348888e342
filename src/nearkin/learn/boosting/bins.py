"""Cutting each input into bins, so that a tree finds its best split from a histogram."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from nearkin.learn.arrays import Floats, Ints
from nearkin.search.kernels.arrays import Bytes

_BINS_PER_ROOT_OF_ROWS, _MOST_BINS = 4, 256
_ABOVE_ALL = np.finfo(np.float64).max


@dataclass(frozen=True)
class Bins:
    """For each input, the top of each bin and the number of bins. The last bin takes all above."""

    tops: Floats
    counts: Ints

    @classmethod
    def fit(cls, inputs: Floats) -> Self:
        most = min(int(_BINS_PER_ROOT_OF_ROWS * inputs.shape[1] ** 0.5), _MOST_BINS)
        tops = np.full((len(inputs), most), _ABOVE_ALL)
        for own, values in zip(tops, inputs, strict=True):
            cuts = _cuts(values, most)
            own[: len(cuts)] = cuts
        return cls(tops, 1 + (tops < _ABOVE_ALL).sum(axis=1))

    def codes(self, inputs: Floats) -> Bytes:
        pairs = zip(self.tops, inputs, strict=True)
        return np.array([tops.searchsorted(values).astype(np.uint8) for tops, values in pairs])


def _cuts(values: Floats, n_bins: int) -> Floats:
    """Each is halfway between two values, so that rounding carries neither across."""
    distinct, counts = np.unique(values, return_counts=True)
    below = np.arange(len(distinct))
    if len(distinct) > n_bins:
        # By the root of the counts, so that an input of mostly zeros spends its bins on the rest.
        totals = np.cumsum(counts**0.5)
        below = np.unique(totals.searchsorted(np.arange(1, n_bins) / n_bins * totals[-1]))
    below = below[below < len(distinct) - 1]
    return (distinct[below] + distinct[below + 1]) / 2
