"""The rows of both lists as whole records: how any two of them compare."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl
from scipy.sparse import hstack

from nearkin.encode.embedding import Embedding
from nearkin.encode.grams import gram_sets, match_sets, without_slips
from nearkin.learn.arrays import Floats, Ints
from nearkin.learn.term_sets import TermSets
from nearkin.matching.fields import Field, dots, joined
from nearkin.model.dataset import row_codes

WEIGHTS = {
    "any pair": -4.9,
    "cosine": 9.4,
    "contained": 2.2,
    "crowding": -7.1,
    "codes": 1.5,
    "numbers": 1.1,
    "fields": 0.1,
    "conflicts": 0.9,
}
"""The log odds of a match for each comparison, in data of any kind: see benchmarks/matching.py."""

# Fields are seldom independent, so the sum of their evidence is held within these.
_MOST_EVIDENCE, _MOST_CONFLICT = 8, 6


@dataclass(frozen=True)
class Records:
    """The `left` and `right` rows, which are the same ones when a list is compared with itself.

    `texts` join a record's short fields, so a value counts even where it is in the wrong column.
    `terms` are their grams, and any measures. Near misses most often differ in their `numbers`, or
    in `codes`: words with both letters and digits. Only records with equal `keys` can match.
    """

    fields: list[Field]
    left: slice
    right: slice
    texts: pl.Series
    terms: TermSets
    codes: TermSets
    numbers: TermSets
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
        def as_one(columns: list[pl.Series]) -> pl.Series:
            return joined(columns) if columns else pl.repeat("", sum(sizes), eager=True)

        names = [each.texts for each in fields if not each.is_long and each.amounts is None]
        worded = (each for each in fields if not (each.is_measure or (names and each.is_long)))
        texts = without_slips(as_one([each.with_acronyms for each in worded]))
        measures = (each.terms() for each in fields if each.is_measure)
        terms = TermSets.of(hstack([gram_sets(texts), *measures], format="csr"))
        coded = texts.str.extract_all(r"\S*(?:\d\pL|\pL\d)\S*").list.join(" ")
        codes, numbers = map(TermSets.of, (gram_sets(coded), match_sets(as_one(names), r"\d+")))
        directions = [each.directions for each in fields if each.directions is not None]
        if embedding:
            directions.append(embedding.vectors(texts).astype(np.float64))
        left, right = slice(0, sizes[0]), slice(sum(sizes) - sizes[-1], sum(sizes))
        return cls(fields, left, right, texts, terms, codes, numbers, directions, keys)

    def __len__(self) -> int:
        return len(self.texts)

    @property
    def has_terms(self) -> bool:
        return self.terms.marks.nnz > 0 or not self.directions

    def counted_by(self, groups: Ints) -> Self:
        return replace(self, terms=self.terms.counted_by(groups))

    @cached_property
    def originals(self) -> Ints:
        """For each record, the first that reads the same. An empty one is like no other."""
        columns = [each.values for each in self.fields]
        codes = row_codes(columns if self.keys is None else [*columns, pl.Series(self.keys)])
        _, firsts, places = np.unique(codes, return_index=True, return_inverse=True)
        has_content = np.any([self.terms.masses, *(d.any(axis=1) for d in self.directions)], axis=0)
        return np.where(has_content, firsts[places], np.arange(len(self)))

    def similarities(self, first: Ints, second: Ints) -> Floats:
        """Each pair's cosine, and how much of the lesser record the other contains."""
        by_terms = [self.terms.overlaps(first, second)] if self.has_terms else []
        by_direction = [(dots(each, first, second).clip(0) ** 2,) * 2 for each in self.directions]
        return np.nan_to_num(np.mean(by_terms + by_direction, axis=0)).clip(0, 1)

    def comparisons(self, first: Ints, second: Ints, crowding: Floats) -> Floats:
        """For each pair, what the `WEIGHTS` weigh. `crowding` is its two rows' mean."""
        codes = np.nan_to_num(self.codes.overlaps(first, second)[1] - 0.5)
        numbers = np.nan_to_num(self.numbers.overlaps(first, second)[1] - 1)
        short = (each for each in self.fields if not each.is_long and each.directions is None)
        by_field = [each.evidence(first, second) for each in short]
        evidence = np.array(by_field).reshape(len(by_field), len(first))
        # It must outweigh all the other rows. Even a few are a sample of many that they could be.
        odds = evidence.sum(axis=0) - np.log(len(self) + 50) * bool(by_field)
        fields = _MOST_EVIDENCE * np.tanh(odds / _MOST_EVIDENCE)
        conflicts = evidence.clip(max=0).sum(axis=0).clip(-_MOST_CONFLICT)
        whole = np.ones(len(first)), *self.similarities(first, second), crowding
        return np.column_stack([*whole, codes, numbers, fields, conflicts])

    def details(self, first: Ints, second: Ints) -> Floats:
        """Comparisons whose worth depends on the data: each field's two, then whole words.

        A gap is NaN.
        """
        by_field = [measure for each in self.fields for measure in each.agreement(first, second)]
        words = TermSets.of(match_sets(self.texts, r"\S+")).overlaps(first, second)[0]
        return np.column_stack([*by_field, words])
