"""The rows of both lists as whole records: how any two of them compare."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from nearkin.encode.embedding import Embedding
from nearkin.encode.grams import gram_sets, match_sets
from nearkin.learn.arrays import Floats, Ints
from nearkin.learn.term_sets import TermSets
from nearkin.matching.fields import Field, dots, joined

WEIGHTS = {"any pair": -6.8, "cosine": 9.1, "contained": 4.8, "crowding": -8.3, "codes": 2.8}
"""The log odds of a match for each comparison, in data of any kind: see benchmarks/matching.py."""


@dataclass(frozen=True)
class Records:
    """The `left` and `right` rows, which are the same ones when a list is compared with itself.

    `texts` join a record's short fields, so a value counts even where it is in the wrong column.
    `codes` are their words with both letters and digits, in which near misses most often differ.
    Only records with equal `keys` can match.
    """

    fields: list[Field]
    left: slice
    right: slice
    texts: pl.Series
    grams: TermSets
    codes: TermSets
    directions: list[Floats]
    keys: Ints | None

    @classmethod
    def of(
        cls,
        fields: list[Field],
        sizes: list[int],
        keys: Ints | None = None,
        embedding: Embedding | None = None,
    ) -> Self:
        has_name = any(not each.is_long and each.amounts is None for each in fields)
        named = [each for each in fields if not (has_name and (each.is_long or each.is_measure))]
        texts = joined([each.with_acronyms for each in named])
        directions = [each.directions for each in fields if each.directions is not None]
        if embedding:
            directions.append(embedding.vectors(texts).astype(np.float64))
        left, right = slice(0, sizes[0]), slice(sum(sizes) - sizes[-1], sum(sizes))
        codes = texts.str.extract_all(r"\S*(?:\d\pL|\pL\d)\S*").list.join(" ")
        sets = TermSets.of(gram_sets(texts)), TermSets.of(gram_sets(codes))
        return cls(fields, left, right, texts, *sets, directions, keys)

    def counted_by(self, groups: Ints) -> Self:
        return replace(self, grams=self.grams.counted_by(groups))

    def comparisons(self, first: Ints, second: Ints, crowding: Floats) -> Floats:
        """For each pair, what the `WEIGHTS` weigh. `crowding` is its two rows' mean."""
        by_grams = [self.grams.overlaps(first, second)] if self.has_text else []
        by_direction = [(dots(each, first, second).clip(0) ** 2,) * 2 for each in self.directions]
        cosine, contained = np.nan_to_num(np.mean(by_grams + by_direction, axis=0)).clip(0, 1)
        codes = np.nan_to_num(self.codes.overlaps(first, second)[1] - 0.5)
        return np.column_stack([np.ones(len(first)), cosine, contained, crowding, codes])

    def details(self, first: Ints, second: Ints) -> Floats:
        """Comparisons whose worth depends on the data: each field's two, then numbers and words.

        A gap is NaN.
        """
        by_field = [measure for each in self.fields for measure in each.agreement(first, second)]
        numbers = TermSets.of(match_sets(self._names, r"\d+")).overlaps(first, second)[1]
        words = TermSets.of(match_sets(self.texts, r"\S+")).overlaps(first, second)[0]
        return np.column_stack([*by_field, numbers, words])

    @property
    def has_text(self) -> bool:
        return self.grams.marks.nnz > 0 or not self.directions

    @property
    def _names(self) -> pl.Series:
        names = [each.texts for each in self.fields if not each.is_long and each.amounts is None]
        return joined(names) if names else self.texts
