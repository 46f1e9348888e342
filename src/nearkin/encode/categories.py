"""Categories: one column for each level."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from nearkin.encode.encoder import ColumnEncoder
from nearkin.learn.arrays import Ints

# A call into polars takes as long for one value as for hundreds, so a few are recalled instead.
_FEW_VALUES, _MOST_SPELLINGS, _LONGEST_SPELLING = 32, 10_000, 200


@dataclass(frozen=True)
class CategoryEncoder(ColumnEncoder):
    """One-hot and sparse, so that very many levels cost no more than few.

    Letter case is ignored, and a gap is a level like any other. A level that training never saw
    encodes as zeros, which is equally far from every known level.
    """

    levels: pl.Series

    is_by_name = True

    @classmethod
    def fit(cls, values: pl.Series) -> Self:
        return cls(values.name, level_names(values).unique().sort())

    @property
    def width(self) -> int:
        return len(self.levels)

    def equals(self, other: ColumnEncoder) -> bool:
        is_alike = isinstance(other, CategoryEncoder) and self.levels.equals(other.levels)
        return is_alike and self.column == other.column

    def is_sound(self) -> bool:
        return self.levels.is_unique().all()

    def grown(self, values: pl.Series, stored: pl.Series) -> Self:
        new = level_names(values).unique().sort()
        new = new.filter(~new.is_in(self.levels.implode()))
        return replace(self, levels=pl.concat([self.levels, new])) if len(new) else self

    def transform(self, values: pl.Series) -> csr_array:
        codes = self.codes(values)
        is_known = codes < self.width
        offsets, known = np.concatenate([[0], np.cumsum(is_known)]), codes[is_known]
        return csr_array((np.ones(len(known)), known, offsets), shape=(len(values), self.width))

    def codes(self, values: pl.Series) -> Ints:
        """Each value's column, or the width for a level that has none."""
        few = values.to_list() if len(values) <= _FEW_VALUES else []
        if few and all(value in self._spellings for value in few):
            return np.array([self._spellings[value] for value in few], np.int64)
        found = level_names(values).cast(self._enum, strict=False).to_physical()
        codes = found.cast(pl.Int64).fill_null(self.width).to_numpy()
        if len(self._spellings) < _MOST_SPELLINGS:
            pairs = zip(few, codes.tolist(), strict=False)
            self._spellings.update(e for e in pairs if len(str(e[0])) <= _LONGEST_SPELLING)
        return codes

    @cached_property
    def _enum(self) -> pl.Enum:
        return pl.Enum(self.levels)

    @cached_property
    def _spellings(self) -> dict[object, int]:
        return {}


def level_names(values: pl.Series) -> pl.Series:
    if values.dtype.is_float():
        values = values.set(values == 0, 0.0)  # -0.0 is 0, but is spelled otherwise.
    names = values.cast(pl.String).str.to_lowercase().fill_null("")
    # Normalising is the slowest step, and leaves ASCII as it is.
    is_ascii = names.str.len_bytes().sum() == names.str.len_chars().sum()
    return names if is_ascii else names.str.normalize("NFC")
