"""Categories: one column for each level."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl
from scipy.sparse import csr_array


@dataclass(frozen=True)
class CategoryEncoder:
    """One-hot and sparse, so that very many levels cost no more than few.

    Letter case is ignored, and a gap is a level like any other. A level that training never saw
    encodes as zeros, which is equally far from every known level.
    """

    column: str
    levels: pl.Series

    @classmethod
    def fit(cls, values: pl.Series) -> Self:
        return cls(values.name, level_names(values).unique().sort())

    @property
    def width(self) -> int:
        return len(self.levels)

    def grown(self, values: pl.Series) -> Self:
        """The encoder with a further column for each level that it lacks."""
        new = level_names(values).unique().sort()
        new = new.filter(~new.is_in(self.levels.implode()))
        return replace(self, levels=pl.concat([self.levels, new])) if len(new) else self

    def transform(self, values: pl.Series) -> csr_array:
        codes = level_names(values).cast(pl.Enum(self.levels), strict=False).to_physical()
        offsets = np.concatenate([[0], np.cumsum(codes.is_not_null().to_numpy())])
        known = codes.drop_nulls().cast(pl.Int64).to_numpy()
        return csr_array((np.ones(len(known)), known, offsets), shape=(len(values), self.width))


def level_names(values: pl.Series) -> pl.Series:
    return values.cast(pl.String).str.to_lowercase().str.normalize("NFC").fill_null("")
