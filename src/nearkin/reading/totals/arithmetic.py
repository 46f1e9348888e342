"""How unlikely it is that a row's cells are the sums or means of other rows by chance."""

from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]

_STEPS = 10.0 ** np.arange(-8, 1)
# The errors of adding in float64, and in float32.
_EXACT, _CLOSE = 1e-11, 2e-6
_ADDEND_ERROR = np.finfo(np.float64).eps
# How often a cell in a row of totals is each of these. The last covers ratios, counts and years.
_SUM, _ROUNDED_SUM, _MEAN, _OTHER = 0.5, 0.15, 0.3, 0.25


class Span(NamedTuple):
    """What some rows come to in each column. Arrays with two axes hold one span to a line."""

    size: Floats
    total: Floats
    low: Floats
    high: Floats

    @classmethod
    def of(cls, rows: pl.DataFrame) -> Self:
        facts = [(c.count(), total(c), c.min(), c.max()) for c in rows]
        return cls(*np.array(facts, dtype=float).T)

    @classmethod
    def running(cls, rows: Floats) -> Self:
        """For each row, the span from the first row up to and including it."""
        sums = np.cumsum(~np.isnan(rows), axis=0, dtype=float), np.nancumsum(rows, axis=0)
        return cls(*sums, np.fmin.accumulate(rows), np.fmax.accumulate(rows))

    def join(self, other: "Span") -> "Span":
        ends = np.fmin(self.low, other.low), np.fmax(self.high, other.high)
        return Span(self.size + other.size, self.total + other.total, *ends)

    def pick(self, lines: int | NDArray[np.intp]) -> "Span":
        return Span(*(part[lines] for part in self))


class Weight(NamedTuple):
    """For each row: its evidence, whether sums give any of it, and whether every cell fits."""

    score: Floats
    summed: Mask
    whole: Mask


@dataclass(frozen=True)
class Columns:
    """What is ordinary in each column, which sets the chance that a cell matches by accident."""

    step: Floats
    """The place of the last digit."""
    grid: Floats
    """What all values are multiples of."""
    spread: Floats
    ties: Floats
    """The chance that two cells other than zero are equal."""
    distinct: Mask
    """False for a multiple of an earlier column, which matches whenever that one does."""
    ordered: Floats

    @classmethod
    def of(cls, sample: Floats) -> Self:
        step, grid, spread, ties = np.array([_statistics(column) for column in sample.T]).T
        few = sample[:50]
        ratios = few[:, :, None] / few[:, None, :]
        low, high = np.fmin.reduce(ratios), np.fmax.reduce(ratios)
        multiple = np.triu(high - low < 0.01 * np.abs(high), 1).any(axis=0)
        return cls(step, grid, spread, ties, ~multiple, np.sort(sample, axis=0))

    def near(self, cells: Floats, span: Span) -> Mask:
        """A quick test that rows pass if a third of their cells are about a sum or a mean."""
        slack = np.minimum(0.5, 0.05 * self.spread) + self.step + _CLOSE * np.abs(cells)
        close = np.abs(cells - span.total) <= slack + self.step * np.sqrt(span.size)
        close |= np.abs(cells - span.total / span.size) <= slack
        return np.asarray(3 * close.sum(axis=1) >= np.maximum(1, (~np.isnan(cells)).sum(axis=1)))

    def weigh(self, cells: Floats, span: Span, before: Floats) -> Weight:
        """Rows against their spans. `before` holds, for each, the two rows that precede it."""
        own, size = _step(cells), np.abs(cells)
        shown = own / 2 + _CLOSE * size
        # Each addend may be rounded by half a step: this is 3.5 deviations of the sum of that.
        slack = shown + self.step * np.sqrt(span.size)
        peak = np.fmax(np.abs(span.low), np.abs(span.high))
        # Where debits and credits nearly cancel, the error of adding is that of the addends.
        rounding = np.fmax(_EXACT * size, _ADDEND_ERROR * span.size * peak)
        exact = np.abs(cells - span.total) <= rounding
        is_sum = np.abs(cells - span.total) <= slack
        mean_slack = shown + self.step * np.minimum(0.5, 1 / np.sqrt(span.size))
        mean_error = np.abs(cells - span.total / span.size)
        is_mean = mean_error <= mean_slack

        width = np.maximum(np.where(exact, rounding, 2 * slack), self.grid)
        beyond = np.minimum(1, 2 * peak / size) ** 4
        chance = np.maximum(width / np.maximum(size, peak), self.ties) * beyond
        chance = np.maximum(chance, self._share(cells, np.where(exact, 0, slack)))
        # A sum of one number is a copy, and a series such as 1, 2, 3 or 2, 4, 8 is no total.
        last, second = before[:, 1], before[:, 0]
        trivial = (np.abs(size - peak) <= slack) | (size == 0) | (span.size < 2)
        trivial |= np.isclose(cells - last, last - second) | np.isclose(cells, 2 * last)
        trivial |= np.abs(cells / last - last / second) < 0.01
        by_sum = np.where(is_sum & ~trivial, np.where(exact, _SUM, _ROUNDED_SUM) / chance, 0)

        width = 2 * np.where(mean_error <= shown, shown, mean_slack)
        spread = np.minimum(span.high - span.low, self.spread)
        width = np.maximum(width, np.where(own >= self.step, self.grid, 0))
        chance = np.maximum(width / spread, self._share(cells, width / 2))
        by_mean = np.where(is_mean & (span.size > 2) & (spread > 0), _MEAN / chance, 0)

        fits = is_sum | is_mean | np.isnan(cells)
        ratio = np.where(fits, np.fmax(1, np.fmax(by_sum, by_mean)), _OTHER)
        score = np.log10(ratio) @ self.distinct.astype(float)
        summed = (by_sum > np.fmax(by_mean, 2)).any(axis=1)
        return Weight(score, np.asarray(summed), np.asarray(fits.all(axis=1)))

    def describes(self, cells: Floats, span: Span) -> Mask:
        """Whether most of each row is the sum, mean, least, greatest or count of its span."""
        slack = _step(cells) / 2 + _CLOSE * np.abs(cells)
        fits = np.abs(cells - span.total) <= slack + self.step * np.sqrt(span.size)
        fits |= np.abs(cells - span.total / span.size) <= slack + self.step / np.sqrt(span.size)
        needed = np.maximum(1, 0.6 * (~np.isnan(cells)).sum(axis=1))
        matches = np.array([fits, *(cells == fact for fact in (span.low, span.high, span.size))])
        return np.asarray(matches.sum(axis=2).max(axis=0) >= needed)

    def _share(self, cells: Floats, slack: Floats) -> Floats:
        """The share of a column's other cells that are as good a match as this one."""
        counts = [
            np.searchsorted(column, high, "right") - np.searchsorted(column, low)
            for column, low, high in zip(
                self.ordered.T, (cells - slack).T, (cells + slack).T, strict=True
            )
        ]
        return np.asarray(np.maximum(0, np.transpose(counts) - 1) / len(self.ordered))


def numbers(frame: pl.DataFrame) -> Floats:
    return np.array([column.to_numpy() for column in frame], dtype=float).T


def total(column: pl.Series) -> float:
    # Integers wrap around where floats do not.
    mean = column.mean()
    return mean * column.count() if isinstance(mean, float) else 0.0


def _step(values: Floats) -> Floats:
    """The place of each value's last decimal: 1 for a whole number, and 0 if there is no end."""

    def coarser(found: Floats, step: float) -> Floats:
        scaled = values / step
        return np.where(np.abs(scaled - np.rint(scaled)) <= 1e-14 * np.abs(scaled), step, found)

    return reduce(coarser, _STEPS, np.zeros_like(values))


def _fraction(values: Floats) -> float:
    """What values without a last decimal are multiples of, as sevenths are, or else 0."""
    levels = np.unique(np.append(values[:20], 0))
    grids = np.diff(levels).min() / np.arange(1, 50)
    multiples = levels[:, None] / grids
    return float(grids[(np.abs(multiples - np.rint(multiples)) < 1e-6).all(axis=0)].max(initial=0))


def _statistics(column: Floats) -> tuple[float, float, float, float]:
    values = np.sort(column[~np.isnan(column) & (column != 0)])
    if len(values) < 2:
        return 1, 1, 0, 1
    steps = _step(values)
    # Averages have more decimals than the data, and must not set the column's.
    step = np.sort(steps)[len(steps) // 3]
    usual = values[steps >= step]
    countable = step > 0 and np.abs(usual).max() / step < 2**53
    grid = step * np.gcd.reduce(np.rint(usual / step).astype(np.int64)) if countable else 0
    grid = grid or _fraction(values)
    counts = np.unique_counts(values).counts
    ties = (counts * (counts - 1)).sum() / (len(values) * (len(values) - 1))
    quarter = len(values) // 4
    return step, grid, 2 * (values[-1 - quarter] - values[quarter]), ties
