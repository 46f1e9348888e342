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
        offsets = np.arange(0, n_queries * k + 1, k, dtype=np.int64)
        return cls(offsets, distances.ravel(), rows.ravel())

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def queries(self) -> NDArray[np.int64]:
        """The query that each entry belongs to."""
        return np.arange(len(self), dtype=np.int64).repeat(self.offsets[1:] - self.offsets[:-1])
