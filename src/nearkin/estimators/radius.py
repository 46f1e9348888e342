"""Finding every fitted row within a radius."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from nearkin.errors import NearkinError
from nearkin.estimators.base import Graph, GraphMode, IndexEstimator
from nearkin.estimators.calls import answering
from nearkin.learn.arrays import Floats, Ints
from nearkin.learn.checks import check_parameters
from nearkin.search import NeighborTable, within

Ragged: TypeAlias = NDArray[np.object_]
"""One array for each query."""

_ENTRIES_PER_BATCH = 1 << 20
# Queries may pass from an empty region to a crowded one, so even easy batches are kept small.
_MOST_QUERIES_PER_BATCH = 4096


@dataclass(repr=False, eq=False, kw_only=True)
class RadiusEstimator(IndexEstimator):
    """An estimator that looks as far as a distance."""

    radius: float = 1.0

    @answering
    def radius_neighbors(
        self,
        X: Any = None,
        radius: ArrayLike | None = None,
        return_distance: bool = True,
        sort_results: bool = False,
    ) -> tuple[Ragged, Ragged] | Ragged:
        """Find every fitted row within a radius of each query.

        Parameters
        ----------
        X : array-like, sparse matrix or tensor of shape (n_queries, n_features), or None
            The queries. With None they are the fitted rows, and none is its own neighbour.
        radius : float, or array-like of shape (n_queries,), optional
            The largest distance, which is included. By default, the estimator's `radius`.
        return_distance : bool, default=True
            If false, only the row numbers are returned.
        sort_results : bool, default=False
            Ignored: the rows are always in order of distance, and then of number.

        Returns
        -------
        distances : ndarray of shape (n_queries,)
            An array for each query. Left out if `return_distance` is false.
        rows : ndarray of shape (n_queries,)
            For each query, an array of the neighbours' positions among the fitted rows.
        """
        table = self._within(X, radius)
        rows = ragged(self._present[table.rows], table.offsets)
        return (ragged(table.distances, table.offsets), rows) if return_distance else rows

    @answering
    def radius_neighbors_graph(
        self,
        X: Any = None,
        radius: ArrayLike | None = None,
        mode: GraphMode = "connectivity",
        sort_results: bool = False,
    ) -> Graph:
        """`radius_neighbors` as a sparse graph.

        Parameters
        ----------
        X : array-like, sparse matrix or tensor of shape (n_queries, n_features), or None
            The queries. With None they are the fitted rows, and none is its own neighbour.
        radius : float, or array-like of shape (n_queries,), optional
            The largest distance, which is included. By default, the estimator's `radius`.
        mode : {"connectivity", "distance"}, default="connectivity"
            Whether an edge holds a 1 or its distance.
        sort_results : bool, default=False
            Ignored: the rows are always in order of distance, and then of number.

        Returns
        -------
        sparse matrix of shape (n_queries, n_fitted_rows)
            In CSR form, with each query's edges in order of distance.
        """
        check_parameters(mode=mode)
        return self._graph(self._within(X, radius), mode)

    def _within(self, X: Any, radius: Any) -> NeighborTable:
        queries, filters = self._queries(X)
        return within(self._index, queries, self._radii(radius, queries.shape[0]), filters)

    def _batches_within(self, X: Any) -> Iterator[NeighborTable]:
        """`_within` for consecutive batches of queries, each sized by what the last one found."""
        queries, filters = self._queries(X)
        radii = self._radii(None, queries.shape[0])
        start, size = 0, 1 + _ENTRIES_PER_BATCH // len(self._index)
        while start < len(radii):
            span = slice(start, start + size)
            table = within(self._index, queries[span], radii[span], filters.for_queries(span))
            yield table
            affordable = 1 + size * _ENTRIES_PER_BATCH // (1 + len(table.rows))
            start, size = span.stop, min(affordable, 4 * size, _MOST_QUERIES_PER_BATCH)

    def _radii(self, radius: Any, n_queries: int) -> Floats:
        radius = self.radius if radius is None else radius
        check_parameters(radius=radius)
        if np.shape(radius) not in ((), (n_queries,)):
            raise NearkinError(
                f"There are {len(radius):,} radii for {n_queries:,} queries. "
                "Give one radius, or one for each query."
            )
        return np.full(n_queries, radius, np.float64)


def ragged(values: NDArray[Any], offsets: Ints) -> Ragged:
    parts = (values[start:stop] for start, stop in pairwise(offsets.tolist()))
    return np.fromiter(parts, dtype=object, count=len(offsets) - 1)
