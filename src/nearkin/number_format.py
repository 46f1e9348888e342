"""A column's numbers as a page shows them."""

import math
from dataclasses import dataclass
from typing import Self

import polars as pl

_YEARS = 1700, 2300
# A number with no more digits than this was probably typed so, and is shown whole.
_MOST_TYPED_DIGITS = 10
_USUAL_DIGITS, MOST_DIGITS = 6, 15


@dataclass(frozen=True)
class NumberFormat:
    """Thousands are set apart, except in a year. No digit before the point is rounded away."""

    digits: int = _USUAL_DIGITS
    is_year: bool = False

    @classmethod
    def of(cls, column: pl.Series) -> Self:
        """Where values all start alike, as a town's longitudes do, they get more digits."""
        if not (column.dtype.is_numeric() and column.count()):
            return cls()
        values = column.cast(pl.Float64).drop_nulls()
        low, high = values.to_numpy().min().item(), values.to_numpy().max().item()
        shared = max(abs(low), abs(high)) / (high - low) if low < high else 1
        digits = min(_USUAL_DIGITS + int(math.log10(max(1, shared))), MOST_DIGITS)
        return cls(digits, _YEARS[0] <= low and high <= _YEARS[1] and (values % 1 == 0).all())

    def __call__(self, value: float) -> str:
        is_typed = float(f"{value:.{_MOST_TYPED_DIGITS}g}") == value
        return self.rounded(value, max(self.digits, _MOST_TYPED_DIGITS * is_typed))

    def rounded(self, value: float, digits: int) -> str:
        commas = "" if self.is_year else ","
        is_long = 10 ** (digits - 1) <= abs(value) < 10**MOST_DIGITS
        return format(value, f"{commas}.0f" if is_long else f"z{commas}.{digits}g")
