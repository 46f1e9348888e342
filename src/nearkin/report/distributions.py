"""How one column's values are spread."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from nearkin.learn.arrays import Floats, Ints
from nearkin.reading import Kind
from nearkin.report.phrases import cell
from nearkin.wording import counted

_MOST_LEVELS = 8
_MOST_BINS = 30
# Squares of numbers up to this stay finite, and so do the ranges that an axis works out.
_LARGEST = 1e150


@dataclass(frozen=True)
class Levels:
    """The commonest values with their counts. `note` accounts for the others."""

    counts: dict[str, int]
    note: str = ""

    @classmethod
    def of(cls, values: pl.Series, most: int = _MOST_LEVELS) -> Self:
        counts = values.rename("value").value_counts()
        return cls.commonest(dict(counts.sort("value").rows()), most, in_order=False)

    @classmethod
    def commonest(cls, counts: dict[str, int], most: int, *, in_order: bool) -> Self:
        """Largest first, unless they are to stay `in_order`."""
        ranked = sorted(counts, key=lambda name: -counts[name])
        shown = sorted(ranked[:most], key=list(counts).index) if in_order else ranked[:most]
        rest = [counts[name] for name in ranked[most:]]
        note = f"{counted(sum(rest), 'row')} in {len(rest):,} more not drawn"
        return cls({name: counts[name] for name in shown}, note if rest else "")


@dataclass(frozen=True)
class Histogram:
    """`edges` are numbers or datetimes. `note` gives the unit, and accounts for values left off."""

    edges: NDArray[Any]
    counts: Ints
    note: str = ""

    @classmethod
    def of(cls, values: Floats, unit: str = "") -> Self:
        # One wild value would press all the others into a single bar.
        low, high = np.quantile(values, [0.01, 0.99])
        reach = high - low or np.inf
        near = values[(values >= low - reach) & (values <= high + reach)]
        far = len(values) - len(near)
        notes = [unit, f"{counted(far, 'far value')} not drawn" if far else ""]
        edges = _edges(near)
        return cls(edges, np.histogram(near, edges)[0], " · ".join(filter(None, notes)))


def distribution(column: pl.Series, kind: Kind) -> Levels | Histogram | None:
    """None for a column with nothing to draw."""
    values = column.drop_nulls()
    if kind == "id" or values.is_empty():
        return None
    if kind == "text":
        return Histogram.of(numbers(values.str.len_chars()), "length in characters")
    if kind == "vector":
        vectors = np.clip(values.to_numpy(), -_LARGEST, _LARGEST)
        # Embeddings all have the length 1, but for rounding.
        lengths = pl.Series(np.linalg.norm(vectors, axis=1)).round_sig_figs(4)
        return Histogram.of(numbers(lengths), f"norm of its {counted(vectors.shape[1], 'number')}")
    if kind == "category":
        return Levels.of(values.cast(pl.String))
    if values.n_unique() <= _MOST_LEVELS:
        counts = values.rename("value").value_counts().sort("value").rows()
        if len(named := {cell(value): count for value, count in counts}) == len(counts):
            return Levels(named)
    if values.dtype == pl.Time:
        return Histogram.of(numbers(values.to_physical()) / 3.6e12, "hour of the day")
    if values.dtype.is_temporal():
        spread = Histogram.of(numbers(values.dt.epoch("ms")))
        return Histogram(spread.edges.astype("datetime64[ms]"), spread.counts, spread.note)
    return Histogram.of(numbers(values))


def numbers(values: pl.Series) -> Floats:
    """With NaN for what is missing."""
    return np.clip(values.cast(pl.Float64).to_numpy(), -_LARGEST, _LARGEST)


def _edges(values: Floats) -> Floats:
    low, high = values.min(), values.max()
    if (values % 1 == 0).all() and max(-low, high) < 2**50:
        # Bins that held two whole numbers and three by turns would draw a comb.
        step = np.ceil((high - low + 1) / _MOST_BINS)
        return np.arange(low - 0.5, high + step, step)
    padding = max(abs(low) * 1e-9, 1e-300)
    return np.linspace(low - padding, high + padding, _MOST_BINS + 1)
