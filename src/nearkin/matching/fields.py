"""A field is what one column of each list says, for the rows of both lists in turn."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from nearkin.encode.dates import to_seconds
from nearkin.encode.grams import gram_sets, simplified
from nearkin.encode.vectors import is_vector
from nearkin.learn.arrays import Floats, Ints, unit_rows
from nearkin.learn.term_sets import TermSets
from nearkin.reading.columns.dates import without_midnight
from nearkin.reading.text import as_text

# A field is a description, and not a name, from this mean length. Only its opening is compared.
_LONG, _MOST_CHARACTERS = 100, 300
_MOST_WORDS_IN_ACRONYM = 6
# Levels of agreement, as in Fellegi and Sunter (1969): texts by the cosine of their unweighted
# grams, and amounts by their gap. Then how often a match is taken to reach each, and what is
# assumed of chance where there are few rows to measure it on.
_ALIKE, _APART = np.array([0.999, 0.8, 0.6, 0.4, 0.2]), np.array([0, 0.005, 0.02, 0.08, 0.3])
_IN_MATCHES = np.array([0.5, 0.14, 0.14, 0.1, 0.07, 0.05])
_PSEUDO_PAIRS, _RANDOM_PAIRS = np.array([0.2, 0.2, 0.5, 2, 10, 90]), 30_000


@dataclass(frozen=True)
class Field:
    """`amounts` and `directions` are there if every list has numbers or dates, or has vectors."""

    name: str
    texts: pl.Series
    is_long: bool
    amounts: Floats | None = None
    directions: Floats | None = None

    @classmethod
    def of(cls, name: str, lists: list[list[pl.Series]]) -> Self:
        """Each list may give several columns, as a first and a last name are for a whole one."""
        columns = [column for each in lists for column in each]
        is_single, amounts, directions = len(columns) == len(lists), None, None
        if is_single and all(each.dtype.is_numeric() for each in columns):
            amounts = np.concatenate([each.cast(pl.Float64) for each in columns])
        elif is_single and all(each.dtype.is_temporal() for each in columns):
            amounts = np.concatenate([to_seconds(each) for each in columns])
        elif is_single and all(is_vector(c) and c.dtype == columns[0].dtype for c in columns):
            directions = unit_rows(np.nan_to_num(np.vstack([each.to_numpy() for each in columns])))
        texts = [joined([spelled(column) for column in each]) for each in lists]
        lengths = (each.filter(each != "").str.len_chars().to_numpy() for each in texts)
        is_long = any(len(each) and each.mean() > _LONG for each in lengths)
        return cls(name, pl.concat(texts).str.head(_MOST_CHARACTERS), is_long, amounts, directions)

    @cached_property
    def with_acronyms(self) -> pl.Series:
        """Each text, and its initials if some other text has those as a word."""
        words = self.texts.str.split(" ")
        initials = words.list.eval(pl.element().str.head(1)).list.join("")
        is_phrase = words.list.len().is_between(2, _MOST_WORDS_IN_ACRONYM)
        is_used = is_phrase & initials.is_in(self.texts.filter(words.list.len() == 1).implode())
        return joined([self.texts, initials.set(~is_used, "")]) if is_used.any() else self.texts

    def agreement(self, first: Ints, second: Ints) -> tuple[Floats, Floats]:
        """Two measures from 0 to 1, of which the first is stricter. NaN where a row has a gap."""
        if self.directions is not None:
            cosines = dots(self.directions, first, second).clip(0)
            cosines[cosines == 0] = np.nan
            return cosines**2, cosines
        if self.amounts is None:
            return self._grams.overlaps(first, second)
        gaps = self.gaps(first, second)
        is_equal = self.amounts[first] == self.amounts[second]
        return np.where(np.isnan(gaps), np.nan, is_equal), np.exp(-5 * gaps)

    def gaps(self, first: Ints, second: Ints) -> Floats:
        """The share of all amounts that lie between each pair's two."""
        return np.abs(self._places[first] - self._places[second])

    def evidence(self, first: Ints, second: Ints) -> Floats:
        """The log of how much likelier such agreement is in a match than by chance. 0 for a gap."""
        return np.append(np.log(_IN_MATCHES / self._by_chance), 0)[self._levels(first, second)]

    def terms(self) -> csr_array:
        """An amount as terms to search by: itself, and the ever wider ranges that it is in."""
        rows = np.flatnonzero(~np.isnan(self._places))
        sizes = np.array([[2 * len(rows)], [128], [32], [8]]) + 1
        terms = (
            (self._places[rows] * (sizes - 1)).round().astype(int) + sizes.cumsum()[:, None] - sizes
        )
        places = np.tile(rows, len(sizes)), terms.ravel()
        return csr_array((np.ones(terms.size, np.float32), places), (len(self.texts), sizes.sum()))

    @property
    def values(self) -> pl.Series:
        """Equal where two rows read the same."""
        if self.directions is not None:
            return pl.Series(self.directions)
        return self.texts if self.amounts is None else pl.Series(self.amounts)

    def _levels(self, first: Ints, second: Ints) -> Ints:
        """From 0 where a pair's values are equal, to 5 where they are unlike. 6 is a gap."""

        def by_text() -> tuple[Ints, Floats]:
            alike = self._grams.unweighted().overlaps(first, second)[0]
            return np.searchsorted(-_ALIKE, -alike), alike

        if self.amounts is None:
            levels, measured = by_text()
        else:
            levels = np.searchsorted(_APART, measured := self.gaps(first, second))
            if not self.is_measure:
                levels = np.minimum(levels, by_text()[0].clip(1))
        return np.where(np.isnan(measured), len(_IN_MATCHES), levels)

    @cached_property
    def _by_chance(self) -> Floats:
        """How often two rows agree at each level. Sorted, so that their order plays no part."""
        order, n_rows = self.texts.arg_sort().to_numpy().astype(np.int64), len(self.texts)
        size = min(n_rows * (n_rows - 1) // 2, max(n_rows, _RANDOM_PAIRS))
        first, step = np.random.default_rng(0).integers([[0], [1]], max(n_rows, 2), (2, size))
        levels = self._levels(order[first], order[(first + step) % n_rows])
        counts = np.bincount(levels, minlength=len(_IN_MATCHES) + 1)[:-1] + _PSEUDO_PAIRS
        return counts / counts.sum()

    @cached_property
    def _grams(self) -> TermSets:
        return TermSets.of(gram_sets(self.with_acronyms))

    @cached_property
    def _places(self) -> Floats:
        """Each amount's quantile. A 0 among prices or weights stands for one that is not known."""
        amounts = pl.Series(self.amounts).fill_nan(None)
        if self.is_measure and (amounts >= 0).all():
            amounts = amounts.replace(0, None)
        return (amounts.rank() / max(1, amounts.count())).to_numpy()

    @property
    def is_measure(self) -> bool:
        """Whether it has fractions, and so is no year, postcode or phone number."""
        return self.amounts is not None and bool((self.amounts % 1 > 0).any())


def spelled(values: pl.Series) -> pl.Series:
    if is_vector(values):
        return pl.repeat("", len(values), eager=True)
    return simplified(as_text(without_midnight(values)).str.head(2 * _MOST_CHARACTERS))


def unspaced(values: pl.Series) -> pl.Series:
    return spelled(values).str.replace_all(" ", "")


def joined(texts: list[pl.Series]) -> pl.Series:
    return pl.select(pl.concat_str(texts, separator=" ").str.strip_chars()).to_series()


def dots(points: Floats, first: Ints, second: Ints) -> Floats:
    n_batches = 1 + len(first) * points.shape[1] // 2**22
    ends = zip(np.array_split(first, n_batches), np.array_split(second, n_batches), strict=True)
    return np.concatenate([np.vecdot(points[a], points[b]) for a, b in ends]).astype(np.float64)
