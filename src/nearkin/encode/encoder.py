"""What a frame needs of each column's encoder."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
import polars as pl

from nearkin.learn.arrays import Bools, Matrix


@dataclass(frozen=True)
class ColumnEncoder(ABC):
    column: str

    is_by_name: ClassVar[bool] = False
    """Whether it goes by levels or terms, so that a row of zeros means that none was known."""

    @property
    @abstractmethod
    def width(self) -> int: ...

    @abstractmethod
    def transform(self, values: pl.Series) -> Matrix: ...

    def equals(self, other: "ColumnEncoder") -> bool:
        """Whether the other is known to give the same matrix."""
        return self is other

    def grown(self, values: pl.Series, stored: pl.Series) -> Self:
        """The encoder with a further column, at its end, for each new level or term."""
        return self

    def are_extreme(self, values: pl.Series) -> Bools:
        """Which values lie so far outside the training rows' that a slip is likely."""
        return np.zeros(len(values), np.bool_)

    def unclipped(self, values: pl.Series) -> Self:
        """An encoder that draws in none of these values."""
        return self

    def is_sound(self) -> bool:
        """Whether what a file held fits together."""
        return True
