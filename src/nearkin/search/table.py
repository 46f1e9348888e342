"""The neighbour table: what a search hands to everything above it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

Nearest: TypeAlias = tuple[NDArray[np.float64], NDArray[np.int64]]
"""Distances and rows, with a line for each query. A line that fell short ends in `ABSENT` rows.

For queries that stayed on a device, both are tensors there.
"""

ABSENT = np.iinfo(np.int64).max
"""At an infinite distance, this sorts after every real row."""


def empty_nearest(n_queries: int, k: int) -> Nearest:
    return np.empty((n_queries, k)), np.empty((n_queries, k), np.int64)


def nearest_of(parts: Sequence[Nearest], k: int) -> Nearest:
    """The k nearest of what the same queries found among different rows."""
    if len(parts) == 1:
        return parts[0]
    if not isinstance(parts[0][0], np.ndarray):
        from nearkin.search.tensor import resident

        return resident.nearest_of(parts, k)
    distances, rows = (np.hstack(side) for side in zip(*parts, strict=True))
    best = np.lexsort((rows, distances))[:, :k]
    return np.take_along_axis(distances, best, axis=1), np.take_along_axis(rows, best, axis=1)


@dataclass(frozen=True)
class NeighborTable:
    """Each query's neighbours in (distance, row number) order, laid out as a CSR matrix is.

    Query `i` owns the entries from `offsets[i]` to `offsets[i + 1]`. Lengths differ after a
    radius search, and where a table carries the whole tie at the k-th distance.
    """

    offsets: NDArray[np.int64]
    distances: NDArray[np.float64]
    rows: NDArray[np.int64]

    @classmethod
    def of(cls, distances: NDArray[np.float64], rows: NDArray[np.int64]) -> Self:
        """The table of a search for the nearest rows."""
        n_queries, k = rows.shape
        if n_queries and rows[:, -1].max() == ABSENT:
            found = rows != ABSENT
            return cls(np.append(0, np.cumsum(found.sum(axis=1))), distances[found], rows[found])
        offsets = np.arange(0, n_queries * k + 1, k, dtype=np.int64)
        return cls(offsets, distances.ravel(), rows.ravel())

    @classmethod
    def union(cls, parts: Sequence[Self]) -> Self:
        """All that the same queries found among different rows."""
        if len(parts) == 1:
            return parts[0]
        columns = zip(*((part.rows, part.distances, part.queries) for part in parts), strict=True)
        rows, distances, queries = map(np.concatenate, columns)
        order = np.lexsort((rows, distances, queries))
        return cls(np.sum([part.offsets for part in parts], axis=0), distances[order], rows[order])

    @classmethod
    def joined(cls, batches: Sequence[Self]) -> Self:
        """The tables of consecutive batches of queries, as one."""
        counts = [np.zeros(1, np.int64), *(np.diff(batch.offsets) for batch in batches)]
        distances = np.concatenate([np.empty(0), *(batch.distances for batch in batches)])
        rows = np.concatenate([np.empty(0, np.int64), *(batch.rows for batch in batches)])
        return cls(np.cumsum(np.concatenate(counts)), distances, rows)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def queries(self) -> NDArray[np.int64]:
        """The query that each entry belongs to."""
        return np.arange(len(self), dtype=np.int64).repeat(self.offsets[1:] - self.offsets[:-1])
