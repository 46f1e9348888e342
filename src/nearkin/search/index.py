"""The index, on a plain blocked scan."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from nearkin.errors import NearkinError
from nearkin.search.table import NeighborTable


def _matrix(X: Any, metric: Any) -> Any:
    X = sparse.csr_array(X, dtype=float, copy=True) if sparse.issparse(X) else np.array(X, float)
    if sparse.issparse(X):
        X.sum_duplicates()
    if metric != "nan_euclidean" and not np.isfinite(X.data if sparse.issparse(X) else X).all():
        raise NearkinError("The rows hold NaN or infinity. Fill in or drop those values.")
    return X


class Index:
    """Exact nearest-neighbour search over the rows of `X`."""

    def __init__(
        self,
        X: Any,
        metric: Any = "euclidean",
        p: float | None = 2,
        metric_params: dict[str, Any] | None = None,
        engine: str = "auto",
        device: str | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self._rows, self._params = _matrix(X, metric), dict(metric_params or {})
        if metric == "minkowski":
            p = self._params.setdefault("p", p)
            if self._params.get("w") is None and p in (1, 2):
                metric, self._params = "manhattan" if p == 1 else "euclidean", {}
        self._metric = metric

    def __len__(self) -> int:
        return self._rows.shape[0]

    def search(
        self, Q: Any, k: int, groups: Any = None
    ) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
        """The distances and row numbers of each query's k nearest rows."""
        distances, rows = [], []
        for block in self._blocks(Q, groups):
            rows.append(np.argsort(block, axis=1, kind="stable")[:, :k].copy())
            distances.append(np.take_along_axis(block, rows[-1], axis=1))
            if k > len(self) or np.isinf(distances[-1]).any():
                raise NearkinError(f"k={k} is more than the eligible rows. Lower k.")
        return np.concatenate(distances), np.concatenate(rows)

    def _blocks(self, Q: Any, groups: Any) -> Iterator[NDArray[np.float64]]:
        from scipy.spatial.distance import cdist
        from sklearn.metrics import pairwise_distances

        queries = self._rows if Q is None else _matrix(Q, self._metric)
        if Q is None:
            groups = (np.arange(len(self)) if groups is None else groups,) * 2
        dense = not (sparse.issparse(queries) or sparse.issparse(self._rows))
        for start in range(0, queries.shape[0], 256):
            batch = queries[start : start + 256]
            if self._metric == "precomputed":
                block = batch.copy() if dense else np.full(batch.shape, np.inf)
                if not dense:
                    block[batch.tocoo().coords] = batch.tocoo().data
            elif dense and self._metric == "euclidean":
                block = cdist(batch, self._rows)
            else:
                block = pairwise_distances(batch, self._rows, self._metric, **self._params)
            if groups is not None:
                stored, asked = map(np.asarray, groups)
                block[asked[start : start + 256, None] == stored] = np.inf
            yield block


def within(index: Index, Q: Any, radius: Any, groups: Any = None) -> NeighborTable:
    """Every row at most `radius` from each query."""
    lines = (line for block in index._blocks(Q, groups) for line in block)
    distances, rows = [], []
    for query, line in enumerate(lines):
        reach = radius[query] if np.ndim(radius) else radius
        near = np.flatnonzero((line <= reach) & np.isfinite(line))
        rows.append(near[np.argsort(line[near], kind="stable")])
        distances.append(line[rows[-1]])
    offsets = np.cumsum([0, *map(len, rows)])
    return NeighborTable(offsets, np.concatenate(distances), np.concatenate(rows))
