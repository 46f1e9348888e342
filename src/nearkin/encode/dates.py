"""Dates and times: a position on the time line, and a place in the day, the week and the year."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from nearkin.encode.encoder import ColumnEncoder
from nearkin.encode.numbers import NumberEncoder
from nearkin.learn.arrays import Floats

_DAY = 86_400.0
_WEEK = 7 * _DAY
_YEAR = 365.2425 * _DAY


@dataclass(frozen=True)
class DateEncoder(ColumnEncoder):
    """Each cycle is a point on a circle, so that 23:59 is beside 00:01 and December by January."""

    position: NumberEncoder
    periods: tuple[float, ...]

    @classmethod
    def fit(cls, values: pl.Series) -> Self:
        seconds = to_seconds(values)
        moments = seconds.drop_nulls().unique().sort().to_numpy()
        periods = [_DAY] if values.dtype == pl.Time else _cycles_in(moments)
        return cls(values.name, NumberEncoder.fit(seconds), tuple(periods))

    @property
    def width(self) -> int:
        return self.position.width + 2 * len(self.periods)

    def unclipped(self, values: pl.Series) -> Self:
        position = self.position.unclipped(to_seconds(values))
        return self if position is self.position else replace(self, position=position)

    def transform(self, values: pl.Series) -> Floats:
        seconds = to_seconds(values)
        periods = np.array(self.periods)
        angles = 2 * np.pi * (seconds.to_numpy()[:, None] % periods / periods)
        # A gap is NaN until here, and lands at the centre of each circle.
        circles = np.nan_to_num(np.hstack([np.sin(angles), np.cos(angles)]))
        return np.hstack([self.position.transform(seconds), circles]) / np.sqrt(1 + len(periods))


def to_seconds(values: pl.Series) -> pl.Series:
    """Seconds since 1970, or since midnight for times of day."""
    if values.dtype == pl.Time:
        return values.to_physical() / 1e9
    return values.cast(pl.Datetime("us")).to_physical() / 1e6


def _cycles_in(moments: Floats) -> list[float]:
    """The periods that the sorted, distinct moments go most of the way round, and resolve."""
    if len(moments) < 2:
        return []
    span, step = moments[-1] - moments[0], np.diff(moments).min()
    # Monthly figures say nothing about weekdays, though the 1st falls on a different one each time.
    return [period for period in (_DAY, _WEEK, _YEAR) if span > period / 2 and step <= period / 2]
