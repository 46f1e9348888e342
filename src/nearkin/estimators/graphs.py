"""`kneighbors_graph` and `radius_neighbors_graph`: the graph among some rows, in one call."""

from collections.abc import Callable
from typing import Any, Literal

import numpy as np
from sklearn.base import BaseEstimator

from nearkin.errors import NearkinError
from nearkin.estimators.base import Graph, GraphMode, IndexEstimator
from nearkin.estimators.unsupervised import NearestNeighbors
from nearkin.learn.checks import check_parameters
from nearkin.search import Searchable


def kneighbors_graph(
    X: Any,
    n_neighbors: int,
    *,
    mode: GraphMode = "connectivity",
    metric: str | Callable[..., float] = "minkowski",
    p: float | None = 2,
    metric_params: dict[str, Any] | None = None,
    include_self: bool | Literal["auto"] = False,
    n_jobs: int | None = None,
) -> Graph:
    """The sparse graph from each row to its nearest rows.

    Parameters
    ----------
    X : array-like, sparse matrix, tensor or index of shape (n_rows, n_features), or estimator
        The rows, or one of nearkin's estimators that was fitted on them with the same metric.
    n_neighbors : int
        The edges from each row.
    mode : {"connectivity", "distance"}, default="connectivity"
        Whether an edge holds a 1 or its distance.
    metric : str or callable, default="minkowski"
        Any of scikit-learn's names, "precomputed", or a function of two rows.
    p : float, default=2
        The Minkowski power: 1 is Manhattan and 2 is Euclidean.
    metric_params : dict, optional
        Keyword arguments for the metric.
    include_self : bool or "auto", default=False
        Whether a row may be its own neighbour. "auto" allows it under "connectivity".
    n_jobs : int, optional
        The number of threads. By default all cores.

    Returns
    -------
    sparse matrix of shape (n_rows, n_rows)
        In CSR form, with each row's edges in order of distance.

    Examples
    --------
    >>> kneighbors_graph([[0.0], [1.0], [5.0]], 1, mode="distance").toarray()
    array([[0., 1., 0.],
           [1., 0., 0.],
           [0., 4., 0.]])
    """
    check_parameters(n_neighbors=n_neighbors, mode=mode, include_self=include_self)
    search = _fitted(X, "kneighbors", n_jobs, metric=metric, p=p, metric_params=metric_params)
    return search.kneighbors_graph(_queries(search, X, include_self, mode), n_neighbors, mode)


def radius_neighbors_graph(
    X: Any,
    radius: float,
    *,
    mode: GraphMode = "connectivity",
    metric: str | Callable[..., float] = "minkowski",
    p: float | None = 2,
    metric_params: dict[str, Any] | None = None,
    include_self: bool | Literal["auto"] = False,
    n_jobs: int | None = None,
) -> Graph:
    """The sparse graph from each row to the rows within a radius.

    Parameters
    ----------
    X : array-like, sparse matrix, tensor or index of shape (n_rows, n_features), or estimator
        The rows, or one of nearkin's estimators that was fitted on them with the same metric.
    radius : float
        The longest edge.
    mode : {"connectivity", "distance"}, default="connectivity"
        Whether an edge holds a 1 or its distance.
    metric : str or callable, default="minkowski"
        Any of scikit-learn's names, "precomputed", or a function of two rows.
    p : float, default=2
        The Minkowski power: 1 is Manhattan and 2 is Euclidean.
    metric_params : dict, optional
        Keyword arguments for the metric.
    include_self : bool or "auto", default=False
        Whether a row may be its own neighbour. "auto" allows it under "connectivity".
    n_jobs : int, optional
        The number of threads. By default all cores.

    Returns
    -------
    sparse matrix of shape (n_rows, n_rows)
        In CSR form, with each row's edges in order of distance.

    Examples
    --------
    >>> radius_neighbors_graph([[0.0], [1.0], [5.0]], 2).toarray()
    array([[0., 1., 0.],
           [1., 0., 0.],
           [0., 0., 0.]])
    """
    check_parameters(radius=radius, mode=mode, include_self=include_self)
    search = _fitted(X, "radius_neighbors", n_jobs, metric=metric, p=p, metric_params=metric_params)
    return search.radius_neighbors_graph(_queries(search, X, include_self, mode), radius, mode)


def _fitted(X: Any, method: str, n_jobs: int | None, **measure: Any) -> Any:
    """An estimator that holds the rows, has this method and measures as asked."""
    if not isinstance(X, BaseEstimator):
        return NearestNeighbors(n_jobs=n_jobs, **measure).fit(X)
    if not (isinstance(X, IndexEstimator) and hasattr(X, method)):
        raise NearkinError(
            f"X is an estimator, but not one of nearkin's that has {method}. "
            "Give the rows, or a fitted nearkin.NearestNeighbors."
        )
    for name, asked in measure.items():
        if not _is_same(asked, held := getattr(X, name)):
            raise NearkinError(
                f"{name}={asked!r}, but the estimator has {name}={held!r}. Give the same to both."
            )
    return X


def _is_same(left: Any, right: Any) -> bool:
    if isinstance(left, dict) and isinstance(right, dict):
        return left.keys() == right.keys() and all(_is_same(left[key], right[key]) for key in left)
    return np.array_equal(left, right)


def _queries(search: IndexEstimator, X: Any, include_self: bool | str, mode: GraphMode) -> Any:
    """The rows as queries, or None, which keeps each from finding itself."""
    if not (mode == "connectivity" if include_self == "auto" else include_self):
        return None
    return search._queries(None)[0] if isinstance(X, IndexEstimator | Searchable) else X
