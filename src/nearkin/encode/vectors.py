"""Vectors: by their direction, as embeddings are meant to be compared, or entry by entry."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from nearkin.encode.encoder import ColumnEncoder
from nearkin.encode.numbers import NumberEncoder
from nearkin.learn.arrays import Floats

# Whole multiples of this add up exactly, and so to the same sum in any row order.
_STEP = 2.0**-32
# Directions that vary less than this differ only by rounding.
_LEAST_SPREAD = 1e-7


@dataclass(frozen=True)
class VectorEncoder(ColumnEncoder):
    """Each vector's direction. A vector of zeros has none, and stays so.

    One `scale` for all the entries keeps every cosine, and gives the block the variance of one
    standardised number. A gap sits at the mean. Where training had gaps, a further column marks
    them, which puts a gap as far from a vector as another one picked at random is.
    """

    mean: Floats
    scale: float
    marks_gaps: bool

    @classmethod
    def fit(cls, values: pl.Series) -> Self:
        directions = _directions(values.drop_nulls().to_numpy())
        count = max(1, len(directions))
        mean = (directions / _STEP).sum(axis=0, dtype=np.int64) * _STEP / count
        directions -= mean
        squares = np.square(directions, out=directions).sum(axis=1)
        spread = float(np.sqrt(np.sort(squares).sum() / count))
        return cls(values.name, mean, spread if spread > _LEAST_SPREAD else 1.0, values.has_nulls())

    @property
    def width(self) -> int:
        return len(self.mean) + self.marks_gaps

    def transform(self, values: pl.Series) -> Floats:
        block = _directions(values.to_numpy())
        block[values.is_null().to_numpy()] = self.mean
        block /= self.scale
        return _marked(block, values) if self.marks_gaps else block

    def is_sound(self) -> bool:
        return self.mean.ndim == 1 and _LEAST_SPREAD < self.scale < np.inf


@dataclass(frozen=True)
class EntryEncoder(ColumnEncoder):
    """Each entry as `NumberEncoder` takes a column, for vectors of measurements."""

    means: Floats
    scales: Floats
    lowest: Floats
    highest: Floats
    marks_gaps: bool

    @classmethod
    def fit(cls, values: pl.Series) -> Self:
        entries = (NumberEncoder.fit(pl.Series(each)) for each in values.drop_nulls().to_numpy().T)
        fields = np.array([(each.mean, each.scale, each.lowest, each.highest) for each in entries])
        means, scales, lowest, highest = fields.T
        return cls(values.name, means, scales, lowest, highest, values.has_nulls())

    @property
    def width(self) -> int:
        return len(self.means) + self.marks_gaps

    def transform(self, values: pl.Series) -> Floats:
        with np.errstate(over="ignore"):
            block = values.to_numpy() - self.means
            block /= self.scales
        block[values.is_null().to_numpy()] = 0
        np.clip(block, self.lowest, self.highest, out=block)
        return _marked(block, values) if self.marks_gaps else block

    def is_sound(self) -> bool:
        shapes = {each.shape for each in (self.means, self.scales, self.lowest, self.highest)}
        return shapes == {(len(self.means),)} and bool((self.scales > 0).all())


def is_vector(values: pl.Series) -> bool:
    return isinstance(values.dtype, pl.Array)


def _directions(vectors: Floats) -> Floats:
    # The largest entry goes first, so that the squares of huge or tiny ones stay in range.
    peaks = np.abs(vectors).max(axis=1, keepdims=True)
    directions = np.divide(vectors, np.where(peaks > 0, peaks, 1), order="C", dtype=np.float64)
    directions /= np.linalg.norm(directions, axis=1, keepdims=True).clip(min=1)
    return directions


def _marked(block: Floats, values: pl.Series) -> Floats:
    return np.column_stack([block, values.is_null().to_numpy()])
