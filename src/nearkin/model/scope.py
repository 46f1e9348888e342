"""`--same` and `--before`: which stored rows a row may be compared with."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl

from nearkin.encode.categories import CategoryEncoder
from nearkin.encode.dates import to_seconds
from nearkin.learn.arrays import Bools, Floats, Ints
from nearkin.learn.neighbors import have_neighbors
from nearkin.search import NO_FILTERS, Filters


@dataclass(frozen=True, eq=False)
class Scope:
    """The stored rows' values in the two columns, where those were named.

    Keys compare as categories do: without regard to case, and with a gap as a value of its own.
    """

    same: pl.Series | None = None
    before: pl.Series | None = None

    @property
    def series(self) -> list[pl.Series]:
        return [each for each in (self.same, self.before) if each is not None]

    @property
    def names(self) -> dict[str, Any]:
        pairs = ("same", self.same), ("before", self.before)
        return {part: None if each is None else each.name for part, each in pairs}

    def take(self, rows: Ints) -> Self:
        return type(self)(*(e if e is None else e.gather(rows) for e in (self.same, self.before)))

    def plus(self, more: pl.DataFrame) -> Self:
        own = self.same, self.before
        return type(self)(*(e if e is None else pl.concat([e, more[e.name]]) for e in own))

    def beside(self, features: pl.DataFrame) -> pl.DataFrame:
        return features.with_columns(list({each.name: each for each in self.series}.values()))

    def filters(self, queries: pl.DataFrame, others: Filters = NO_FILTERS) -> Filters:
        """The filters for these queries, added to any others."""
        if self.same is not None:
            others = others._replace(same=(self._keys, self.coder.codes(queries[self.same.name])))
        if self.before is not None:
            asked = as_times(queries[self.before.name]).to_numpy()
            others = others._replace(before=(self._times, asked))
        return others

    def has_neighbors(self, queries: pl.DataFrame) -> Bools:
        if not self.series:
            return np.ones(len(queries), np.bool_)
        return have_neighbors(self.filters(queries), len(self.series[0]), len(queries))

    @cached_property
    def coder(self) -> CategoryEncoder:
        return CategoryEncoder.fit(self.series[0])

    @cached_property
    def _keys(self) -> Ints:
        return self.coder.codes(self.series[0])

    @cached_property
    def _times(self) -> Floats:
        return as_times(self.series[-1]).to_numpy()


NO_SCOPE = Scope()


def as_times(values: pl.Series) -> pl.Series:
    """Dates or numbers as floats in the same order, and anything else as null."""
    return (to_seconds(values) if values.dtype.is_temporal() else values).cast(
        pl.Float64, strict=False
    )
