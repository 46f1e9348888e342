"""Numbers: standardised, with gaps marked and extreme outliers reined in."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from nearkin.encode.encoder import ColumnEncoder
from nearkin.learn.arrays import Bools, Floats

# A value is extreme when it lies this many widths of the middle 90% outside the middle 90%: about
# 35 standard deviations of a normal column. That catches a typing slip or a 999999 for "unknown",
# and leaves an honest long tail to be standardised exactly as scikit-learn would.
_FENCE_WIDTHS = 10
_TAIL = 0.05
# Extreme values are drawn in to this many standard deviations past the farthest ordinary one.
_MARGIN = 3
_FARTHEST = 1e100  # Its square is still a number.


@dataclass(frozen=True)
class NumberEncoder(ColumnEncoder):
    """A gap sits at the mean. Where training had gaps, a second column marks them."""

    mean: float
    scale: float
    lowest: float
    highest: float
    marks_gaps: bool

    @classmethod
    def fit(cls, values: pl.Series) -> Self:
        # Sorted, so that the sums come out the same to the last bit in any row order.
        ordinary = _without_extremes(values.drop_nulls().cast(pl.Float64).sort().to_numpy())
        if not len(ordinary) or ordinary[0] == ordinary[-1]:
            # A constant says nothing about which rows are alike: every value encodes as 0.
            return cls(values.name, 0.0, 1.0, 0.0, 0.0, values.has_nulls())
        # A power of two changes no digit, and keeps the squares of huge or tiny values in range.
        unit = np.ldexp(0.5, np.frexp(np.abs(ordinary).max())[1])
        mean, scale = (ordinary / unit).mean(), (ordinary / unit).std()
        lowest, highest = (ordinary[[0, -1]] / unit - mean) / scale + [-_MARGIN, _MARGIN]
        limits = float(lowest), float(highest)
        return cls(
            values.name, float(mean * unit), float(scale * unit), *limits, values.has_nulls()
        )

    @property
    def width(self) -> int:
        return 1 + self.marks_gaps

    def equals(self, other: ColumnEncoder) -> bool:
        return self == other

    def unclipped(self, values: pl.Series) -> Self:
        clips = self.are_extreme(values).any()
        return replace(self, lowest=-_FARTHEST, highest=_FARTHEST) if clips else self

    def transform(self, values: pl.Series) -> Floats:
        drawn_in = np.minimum(np.maximum(self._standard(values), self.lowest), self.highest)
        if not self.marks_gaps:
            return drawn_in[:, None]
        return np.column_stack([drawn_in, values.is_null().to_numpy()])

    def are_extreme(self, values: pl.Series) -> Bools:
        standard = self._standard(values)
        return ((standard < self.lowest) | (standard > self.highest)) & (self.lowest < self.highest)

    def _standard(self, values: pl.Series) -> Floats:
        numbers = values.to_numpy().astype(np.float64, copy=False)
        if values.has_nulls():
            numbers = np.where(np.isnan(numbers), self.mean, numbers)
        with np.errstate(over="ignore"):
            return (numbers - self.mean) / self.scale


def _without_extremes(ordered: Floats) -> Floats:
    # In a column that is nearly all one value, the distinct values say what is ordinary.
    for sample in (ordered, np.unique(ordered)):
        tail = int(np.ceil(_TAIL * len(sample)))
        if len(sample) > 4 * tail and (low := float(sample[tail])) < sample[-1 - tail]:
            high = float(sample[-1 - tail])
            reach = _FENCE_WIDTHS * (high - low)
            return ordered[(ordered >= low - reach) & (ordered <= high + reach)]
    return ordered
