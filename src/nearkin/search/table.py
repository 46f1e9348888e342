"""The neighbour table: what a search hands to everything above it."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray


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
        """The table of a search that found the same number of rows for each query."""
        n_queries, k = rows.shape
        return cls(np.arange(n_queries + 1, dtype=np.int64) * k, distances.ravel(), rows.ravel())

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def queries(self) -> NDArray[np.int64]:
        """The query that each entry belongs to."""
        return np.repeat(np.arange(len(self), dtype=np.int64), np.diff(self.offsets))
