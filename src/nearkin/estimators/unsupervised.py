"""Neighbours with no target: `NearestNeighbors` and `KNeighborsTransformer`."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from nearkin.errors import NearkinError
from nearkin.estimators.base import Graph, GraphMode, NeighborsEstimator
from nearkin.estimators.calls import answering, editing
from nearkin.learn.arrays import Ints
from nearkin.learn.checks import check_parameters
from nearkin.search import NeighborTable, within

Ragged: TypeAlias = NDArray[np.object_]
"""One array for each query."""


class _Unsupervised(NeighborsEstimator):
    def fit(self, X: Any, y: Any = None) -> Self:
        """Store the rows.

        Parameters
        ----------
        X : array-like, sparse matrix, tensor or index of shape (n_rows, n_features)
            The rows to store. With `metric="precomputed"`, the distances among them.
        y : object, optional
            Ignored.

        Returns
        -------
        self
            The fitted estimator.
        """
        self._finish_fit(self._begin_fit(X))
        return self

    @editing
    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """Store more rows, without indexing again those already fitted.

        Parameters
        ----------
        X : array-like, sparse matrix or tensor of shape (n_rows, n_features)
            The new rows. They are numbered on from those already fitted.
        y : object, optional
            Ignored.

        Returns
        -------
        self
            The fitted estimator.
        """
        if not self.__sklearn_is_fitted__():
            return self.fit(X)
        X = self._validated_rows(X, reset=False)
        self._extend(X, np.arange(X.shape[0]))
        return self


@dataclass(repr=False, eq=False, kw_only=True)
class NearestNeighbors(_Unsupervised):
    """Exact search for the k nearest rows, or for every row within a radius.

    Parameters
    ----------
    n_neighbors : int, default=5
        How many rows `kneighbors` finds, unless the call says otherwise.
    radius : float, default=1.0
        How far `radius_neighbors` reaches, unless the call says otherwise.
    metric : str or callable, default="minkowski"
        Any of scikit-learn's names, "precomputed", or a function of two rows.
    p : float, default=2
        The Minkowski power: 1 is Manhattan and 2 is Euclidean.
    metric_params : dict, optional
        Keyword arguments for the metric.
    n_jobs : int, optional
        The number of threads. By default all cores.
    engine : str, default="auto"
        How to search, as in `Index`. It changes no answer.
    device : str or torch.device, optional
        Where to search, such as "cuda". By default, where `X` is. It changes no answer.
    algorithm : str, default="auto"
        Accepted for scikit-learn's sake, and ignored.
    leaf_size : int, default=30
        Accepted for scikit-learn's sake, and ignored.

    Examples
    --------
    >>> search = NearestNeighbors(n_neighbors=2).fit([[0.0], [1.0], [5.0]])
    >>> search.kneighbors([[4.0]])
    (array([[1., 3.]]), array([[2, 1]]))
    """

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
        rows = _split(table.rows, table.offsets)
        return (_split(table.distances, table.offsets), rows) if return_distance else rows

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
        radius = self.radius if radius is None else radius
        check_parameters(radius=radius)
        if np.shape(radius) not in ((), queries.shape[:1]):
            raise NearkinError(
                f"There are {len(radius):,} radii for {queries.shape[0]:,} queries. "
                "Give one radius, or one for each query."
            )
        return within(self._index, queries, radius, filters)


@dataclass(repr=False, eq=False, kw_only=True)
class KNeighborsTransformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, _Unsupervised):
    """Turn rows into the sparse graph of their nearest fitted rows.

    The graph feeds any estimator with `metric="precomputed"`, such as `TSNE`, `DBSCAN` or `Isomap`.

    Parameters
    ----------
    mode : {"distance", "connectivity"}, default="distance"
        Whether an edge holds its distance or a 1.
    n_neighbors : int, default=5
        The edges in each row. "distance" adds one more, because a fitted row finds itself too.
    metric : str or callable, default="minkowski"
        Any of scikit-learn's names, "precomputed", or a function of two rows.
    p : float, default=2
        The Minkowski power: 1 is Manhattan and 2 is Euclidean.
    metric_params : dict, optional
        Keyword arguments for the metric.
    n_jobs : int, optional
        The number of threads. By default all cores.
    engine : str, default="auto"
        How to search, as in `Index`. It changes no answer.
    device : str or torch.device, optional
        Where to search, such as "cuda". By default, where `X` is. It changes no answer.
    algorithm : str, default="auto"
        Accepted for scikit-learn's sake, and ignored.
    leaf_size : int, default=30
        Accepted for scikit-learn's sake, and ignored.

    Examples
    --------
    >>> KNeighborsTransformer(n_neighbors=1).fit_transform([[0.0], [1.0], [5.0]]).toarray()
    array([[0., 1., 0.],
           [1., 0., 0.],
           [0., 4., 0.]])
    """

    mode: GraphMode = "distance"

    def transform(self, X: Any) -> Graph:
        """The graph from some rows to their nearest fitted rows.

        Parameters
        ----------
        X : array-like, sparse matrix or tensor of shape (n_queries, n_features)
            The queries.

        Returns
        -------
        sparse matrix of shape (n_queries, n_fitted_rows)
            In CSR form, with each query's edges in order of distance.
        """
        check_is_fitted(self)
        check_parameters(n_neighbors=self.n_neighbors)
        return self.kneighbors_graph(X, self.n_neighbors + (self.mode == "distance"), self.mode)

    @property
    def _n_features_out(self) -> int:
        return self.n_samples_fit_


def _split(values: NDArray[Any], offsets: Ints) -> Ragged:
    parts = (values[start:stop] for start, stop in pairwise(offsets.tolist()))
    return np.fromiter(parts, dtype=object, count=len(offsets) - 1)
