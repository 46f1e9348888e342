"""Rows as sets of terms, where a rarer term counts for more, compared a pair at a time."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from nearkin.learn.arrays import Floats, Ints, Singles, unit_rows

_ENTRIES_PER_BATCH = 4_000_000


@dataclass(frozen=True)
class TermSets:
    """`marks` has a 1 for each of a row's terms. A row's mass is the sum of their `weights`."""

    marks: csr_array
    weights: Singles
    masses: Floats

    @classmethod
    def of(cls, marks: csr_array) -> Self:
        """A term weighs the square of its IDF, as a share of that of a term that one row has."""
        counts = np.bincount(marks.indices, minlength=marks.shape[1])
        used = np.flatnonzero(counts)
        places = np.cumsum(counts > 0, dtype=np.int32)[marks.indices] - 1
        marks = csr_array((marks.data, places, marks.indptr), shape=(marks.shape[0], len(used)))
        return cls._weighted(marks, counts[used], marks.shape[0])

    def counted_by(self, groups: Ints) -> Self:
        """With each group of rows counted once, as a term is no commoner for being copied."""
        sizes, marks = np.bincount(groups), self.marks
        counts = np.maximum((1 / sizes[groups]) @ marks, 1)
        return self._weighted(marks, counts, int(np.count_nonzero(sizes)))

    def unweighted(self) -> Self:
        sizes = np.diff(self.marks.indptr).astype(np.float64)
        return type(self)(self.marks, np.ones_like(self.weights), sizes)

    @classmethod
    def _weighted(cls, marks: csr_array, counts: Floats | Ints, total: int) -> Self:
        idf = 1 + np.log((1 + total) / (1 + np.append(counts, 1)))
        weights = ((idf[:-1] / idf[-1]) ** 2).astype(np.float32)
        return cls(marks, weights, (marks @ weights).astype(np.float64))

    def shared(self, first: Ints, second: Ints) -> Floats:
        """The mass of the terms that each pair has in common."""
        size = max(1, _ENTRIES_PER_BATCH * len(self.masses) // max(1, self.marks.nnz))
        spans = (slice(start, start + size) for start in range(0, len(first), size))
        parts = [(self.marks[first[s]] * self.marks[second[s]]) @ self.weights for s in spans]
        return np.concatenate([np.zeros(0), *parts])

    def overlaps(self, first: Ints, second: Ints) -> tuple[Floats, Floats]:
        """Each pair's cosine, and how much of the lesser set the other has. NaN if one is empty."""
        shared, ends = self.shared(first, second), (self.masses[first], self.masses[second])
        with np.errstate(invalid="ignore"):
            return shared / np.sqrt(ends[0] * ends[1]), shared / np.minimum(*ends)

    def points(self, is_first: slice, is_second: slice, most_pairs: float) -> csr_array:
        """Unit vectors to search, without the commonest terms if those link too many pairs.

        A search's work is the number of pairs that each term links, summed over the terms.
        """
        counts = [self.marks[rows].sum(axis=0, dtype=np.float64) for rows in (is_first, is_second)]
        order = np.argsort(links := counts[0] * counts[1], kind="stable")
        kept = np.sort(order[np.cumsum(links[order]) <= most_pairs])
        points = self.marks[:, kept] if len(kept) else csr_array((len(self.masses), 1))
        points.data = np.sqrt(self.weights[kept])[points.indices]
        return csr_array(unit_rows(points))
