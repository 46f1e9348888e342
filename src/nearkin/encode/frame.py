"""A whole frame: one encoder for each column, their blocks side by side."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from operator import is_
from typing import Self

import numpy as np
import polars as pl
from scipy import sparse

from nearkin.encode.categories import CategoryEncoder
from nearkin.encode.dates import DateEncoder
from nearkin.encode.embedding import Embedding, EmbeddingEncoder
from nearkin.encode.encoder import ColumnEncoder
from nearkin.encode.numbers import NumberEncoder
from nearkin.encode.text import TermCounter, TextEncoder
from nearkin.encode.vectors import EntryEncoder, VectorEncoder, is_vector
from nearkin.learn.arrays import Bools, Ints, Matrix, dense

# A matrix stays dense up to this width, or up to this many columns for each column of the frame.
_DENSE_WIDTH = 128
_DENSE_WIDTH_PER_COLUMN = 8


@dataclass(frozen=True)
class FrameEncoder:
    columns: tuple[ColumnEncoder, ...]

    @classmethod
    def fit_transform(
        cls,
        frame: pl.DataFrame,
        texts: Collection[str] = (),
        counter: TermCounter | None = None,
        *,
        by_entry: bool = False,
    ) -> tuple[Self, Matrix]:
        """Encode each column by its dtype. String columns are categories, except for `texts`.

        A vector counts as one column, or `by_entry` as one for each of its numbers.
        """
        fitted = [
            TextEncoder.fit_transform(values, counter or TermCounter())
            if values.name in texts
            else _fit_transform(values, by_entry)
            for values in frame
        ]
        encoder = cls(tuple(column for column, _ in fitted))
        return encoder, encoder.side_by_side([block for _, block in fitted])

    def equals(self, other: Self) -> bool:
        pairs = zip(self.columns, other.columns, strict=False)
        return len(self.columns) == len(other.columns) and all(a.equals(b) for a, b in pairs)

    def unclipped(self, frame: pl.DataFrame) -> Self:
        """An encoder that draws in no extreme value of the frame, and so tells those apart."""
        columns = tuple(each.unclipped(frame[each.column]) for each in self.columns)
        return self if all(map(is_, columns, self.columns)) else type(self)(columns)

    @property
    def owners(self) -> Ints:
        """For each column of the matrix, the position of the encoder that gives it."""
        return np.repeat(np.arange(len(self.columns)), [column.width for column in self.columns])

    @property
    def variables(self) -> Ints:
        """As `owners`, but with a number of its own for each entry of a vector."""
        owners = self.owners
        is_entry = np.array([isinstance(each, EntryEncoder) for each in self.columns])[owners]
        return np.cumsum(is_entry | (np.diff(owners, prepend=-1) > 0)) - 1

    @property
    def is_level(self) -> Bools:
        """Which columns of the matrix are the levels of a category."""
        return np.array([isinstance(each, CategoryEncoder) for each in self.columns])[self.owners]

    def grown(self, frame: pl.DataFrame, stored: pl.DataFrame) -> Self:
        """The encoder with the frame's new levels and terms, each at the end of its own block."""
        grown = (each.grown(frame[each.column], stored[each.column]) for each in self.columns)
        return type(self)(tuple(grown))

    def with_embedding(self, embedding: Embedding) -> Self:
        columns = (
            embedding.encoder(each.column) if isinstance(each, EmbeddingEncoder) else each
            for each in self.columns
        )
        return type(self)(tuple(columns))

    def places_in(self, grown: Self) -> Ints:
        """Where each column of the matrix is in that of a grown encoder."""
        pairs = zip(self.columns, grown.columns, strict=True)
        shifts = np.cumsum([0, *(new.width - old.width for old, new in pairs)])
        return np.arange(len(self.owners)) + shifts[self.owners]

    def transform(self, frame: pl.DataFrame) -> Matrix:
        return self.side_by_side([each.transform(frame[each.column]) for each in self.columns])

    def has_extremes(self, frame: pl.DataFrame) -> Bools:
        """Which rows have a number so far outside the training rows' that it was drawn in."""
        return np.any([each.are_extreme(frame[each.column]) for each in self.columns], axis=0)

    def knows_nothing(self, encoded: Matrix) -> Bools:
        """Which encoded rows have only unseen levels and terms, and no number or date to go by."""
        return (abs(encoded).sum(axis=1) == 0) & all(each.is_by_name for each in self.columns)

    def side_by_side(self, blocks: Sequence[Matrix]) -> Matrix:
        width = sum(column.width for column in self.columns)
        if not width:
            return np.zeros((blocks[0].shape[0], 1))
        has_text = any(isinstance(column, TextEncoder) for column in self.columns)
        entries = sum(c.width for c in self.columns if isinstance(c, VectorEncoder | EntryEncoder))
        is_wide = width - entries > max(
            _DENSE_WIDTH, _DENSE_WIDTH_PER_COLUMN * len(blocks), entries
        )
        if has_text or (is_wide and any(map(sparse.issparse, blocks))):
            return sparse.hstack([sparse.csr_array(block) for block in blocks], format="csr")
        return np.hstack([dense(block) for block in blocks])


def _fit_transform(values: pl.Series, by_entry: bool) -> tuple[ColumnEncoder, Matrix]:
    encoder: ColumnEncoder
    if values.dtype.is_numeric():
        encoder = NumberEncoder.fit(values)
    elif values.dtype.is_temporal():
        encoder = DateEncoder.fit(values)
    elif is_vector(values):
        encoder = (EntryEncoder if by_entry else VectorEncoder).fit(values)
    else:
        encoder = CategoryEncoder.fit(values)
    return encoder, encoder.transform(values)
