"""Neighbours with no target: `NearestNeighbors` and the two graph transformers."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from nearkin.estimators.base import Graph, GraphMode, IndexEstimator, NeighborsEstimator
from nearkin.estimators.calls import editing
from nearkin.estimators.radius import RadiusEstimator
from nearkin.learn.checks import check_parameters


class _Unsupervised(IndexEstimator):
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
class NearestNeighbors(_Unsupervised, RadiusEstimator, NeighborsEstimator):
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


class _GraphTransformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, _Unsupervised):
    @property
    def _n_features_out(self) -> int:
        return self.n_samples_fit_


@dataclass(repr=False, eq=False, kw_only=True)
class KNeighborsTransformer(_GraphTransformer, NeighborsEstimator):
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


@dataclass(repr=False, eq=False, kw_only=True)
class RadiusNeighborsTransformer(_GraphTransformer, RadiusEstimator):
    """Turn rows into the sparse graph of the fitted rows within a radius.

    The graph feeds `DBSCAN(metric="precomputed")` for any `eps` up to that radius.

    Parameters
    ----------
    mode : {"distance", "connectivity"}, default="distance"
        Whether an edge holds its distance or a 1.
    radius : float, default=1.0
        The longest edge.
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
    >>> RadiusNeighborsTransformer(radius=2).fit_transform([[0.0], [1.0], [5.0]]).toarray()
    array([[0., 1., 0.],
           [1., 0., 0.],
           [0., 0., 0.]])
    """

    mode: GraphMode = "distance"

    def transform(self, X: Any) -> Graph:
        """The graph from some rows to the fitted rows within the radius.

        Parameters
        ----------
        X : array-like, sparse matrix or tensor of shape (n_queries, n_features)
            The queries.

        Returns
        -------
        sparse matrix of shape (n_queries, n_fitted_rows)
            In CSR form, with each query's edges in order of distance.
        """
        return self.radius_neighbors_graph(X, mode=self.mode)
