"""How one column's values are spread."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from nearkin.learn.arrays import Floats, Ints
from nearkin.number_format import NumberFormat
from nearkin.reading import Kind
from nearkin.reading.text import commonest_first
from nearkin.report.phrases import cell, cell_writer
from nearkin.wording import counted

_MOST_LEVELS = 8
_MOST_BINS = 30
_MOST_FAR_NAMED = 3
# Squares of numbers up to this stay finite, and so do the ranges that an axis works out.
_LARGEST = 1e150


@dataclass(frozen=True)
class Levels:
    """The commonest values with their counts. `note` accounts for the others."""

    counts: dict[str, int]
    note: str = ""

    @classmethod
    def of(cls, values: pl.Series, most: int = _MOST_LEVELS) -> Self:
        return cls.commonest(dict(commonest_first(values).rows()), most)

    @classmethod
    def commonest(cls, counts: dict[str, int], most: int) -> Self:
        """They stay in the order given."""
        ranked = sorted(counts, key=lambda name: -counts[name])
        shown, rest = set(ranked[:most]), [counts[name] for name in ranked[most:]]
        note = f"{counted(sum(rest), 'row')} in {len(rest):,} more not drawn"
        return cls({name: n for name, n in counts.items() if name in shown}, note if rest else "")


@dataclass(frozen=True)
class Histogram:
    """`edges` are numbers or datetimes. `note` gives the unit, and the values that are left off."""

    edges: NDArray[Any]
    counts: Ints
    note: str = ""
    are_years: bool = False
    cuts: tuple[float, ...] = ()
    """Where one class ends and the next begins."""

    @classmethod
    def of(cls, values: Floats, unit: str = "", write: Callable[[float], str] = cell) -> Self:
        # One wild value would press all the others into a single bar.
        low, high = np.quantile(values, [0.01, 0.99])
        reach = high - low or np.inf
        is_near = (values >= low - reach) & (values <= high + reach)
        notes = [unit, _about_far(values[~is_near], low, write)]
        edges = _edges(near := values[is_near])
        return cls(edges, np.histogram(near, edges)[0], " · ".join(filter(None, notes)))

    @classmethod
    def of_amounts(cls, values: pl.Series, cuts: tuple[float, ...] = ()) -> Self:
        amounts, write = numbers(values), NumberFormat.of(values)
        # A whole number's bar is centred on it, and a class takes in its lower edge.
        between = tuple(np.ceil(cuts) - 0.5) if (amounts % 1 == 0).all() else cuts
        return replace(cls.of(amounts, write=write), are_years=write.is_year, cuts=between)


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
        counts, write = values.rename("value").value_counts().sort("value"), cell_writer(values)
        if len(named := {write(value): count for value, count in counts.rows()}) == len(counts):
            return Levels(named)
    if values.dtype == pl.Time:
        return Histogram.of(numbers(values.to_physical()) / 3.6e12, "hour of the day")
    if values.dtype.is_temporal():
        spread = Histogram.of(numbers(values.dt.epoch("ms")), write=_moment)
        return replace(spread, edges=spread.edges.astype("datetime64[ms]"))
    return Histogram.of_amounts(values)


def numbers(values: pl.Series) -> Floats:
    """With NaN for what is missing."""
    return np.clip(values.cast(pl.Float64).to_numpy(), -_LARGEST, _LARGEST)


def _moment(milliseconds: float) -> str:
    return cell(np.datetime64(int(milliseconds), "ms").item())


def _about_far(far: Floats, low: float, write: Callable[[float], str]) -> str:
    """Each of a few values, or else the range of those on each side."""
    if not len(far):
        return ""
    if len(levels := np.unique(far)) <= _MOST_FAR_NAMED:
        named = [write(level) for level in levels]
    else:
        sides = (side for side in (levels[levels < low], levels[levels > low]) if len(side))
        named = [" to ".join(dict.fromkeys(map(write, side[[0, -1]]))) for side in sides]
    return f"{counted(len(far), 'far value')} not drawn: {'; '.join(named)}"


def _edges(values: Floats) -> Floats:
    low, high = values.min(), values.max()
    if (values % 1 == 0).all() and max(-low, high) < 2**50:
        # Bins that held two whole numbers and three by turns would draw a comb.
        step = np.ceil((high - low + 1) / _MOST_BINS)
        return np.arange(low - 0.5, high + step, step)
    padding = max(abs(low) * 1e-9, 1e-300)
    return np.linspace(low - padding, high + padding, _MOST_BINS + 1)
