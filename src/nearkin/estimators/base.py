"""What the estimators stand on: storing rows, and finding the nearest of them."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np
from scipy.sparse import csr_array, csr_matrix
from sklearn import get_config
from sklearn.base import BaseEstimator, MultiOutputMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, check_non_negative, validate_data

from nearkin.errors import NearkinError
from nearkin.estimators.calls import answering
from nearkin.learn.arrays import Floats, Ints, Matrix
from nearkin.learn.checks import check_parameters, refusing
from nearkin.pickles import Versioned
from nearkin.search import (
    NO_FILTERS,
    Filters,
    Index,
    NeighborTable,
    Searchable,
    closed_up,
    stored_rows,
    traits_of,
)
from nearkin.search.graphs import as_graph
from nearkin.search.matrices import stacked
from nearkin.search.metrics import METRICS_BY_POWER
from nearkin.search.tensor import could_stay, device_of, off_device

GraphMode: TypeAlias = Literal["connectivity", "distance"]
Graph: TypeAlias = csr_matrix | csr_array


@dataclass(repr=False, eq=False, kw_only=True)
class IndexEstimator(Versioned, MultiOutputMixin, BaseEstimator):
    """An `Index` behind scikit-learn's interface.

    The index holds the rows that are present: those of weight 0 are left out of it, and those
    that bagging drew several times are repeated. `_present` gives each indexed row's number in the
    caller's `X`, and those are the numbers reported.
    """

    algorithm: str = "auto"
    leaf_size: int = 30
    metric: str | Callable[..., float] = "minkowski"
    p: float | None = 2
    metric_params: dict[str, Any] | None = None
    n_jobs: int | None = None
    engine: str = "auto"
    device: Any = None

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_index")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = tags.input_tags.positive_only = self.metric == "precomputed"
        tags.input_tags.allow_nan = self.metric in ("nan_euclidean", "gower")
        return tags

    def _begin_fit(self, X: Any, **target: Any) -> Any:
        """Check the parameters, then return `X` as a matrix, or `X` and `y` if `y` is given."""
        # A fit that fails must not leave the old rows to answer for the new columns and labels.
        self.__dict__.pop("_index", None)
        self._check_parameters()
        self._home = device_of(X)
        if not isinstance(X, Searchable):
            return self._validated_rows(X, reset=True, **target)
        # The estimator must not see later edits, nor gaps in the row numbers.
        index = closed_up(X, np.empty(0, np.int64)) if isinstance(X, Index) else X
        stand_in = np.broadcast_to(0.0, (len(index), 1))
        checked = self._validated_rows(stand_in, reset=True, **target)
        self.n_features_in_ = traits_of(index).width
        return (index, checked[1]) if target else index

    def _validated_rows(self, X: Any, **options: Any) -> Any:
        with refusing("Give X as rows of numbers, and y, if it is needed, with a value for each."):
            return self._validated(X, **options)

    def _check_parameters(self) -> None:
        parameters = self.get_params(deep=False)
        # None leaves a value to be given later, and what then needs it checks it.
        check_parameters(**{name: value for name, value in parameters.items() if value is not None})

    def _finish_fit(self, X: Matrix | Searchable, present: Ints | None = None) -> None:
        """Index the rows of `X` that are present, which is all of them by default."""
        if isinstance(X, Searchable):
            self._adopt(X, present)
            return
        n_rows, n_columns = X.shape
        if self.metric == "precomputed" and n_rows != n_columns:
            raise NearkinError(
                f"A precomputed matrix must be square, but X is {n_rows:,} by {n_columns:,}. "
                "Fit on the distances between the training rows."
            )
        self.effective_metric_, self.effective_metric_params_ = self._effective_metric()
        self.n_samples_fit_ = n_rows
        self._present = np.arange(n_rows) if present is None else present
        whole = present is None or np.array_equal(present, np.arange(n_rows))
        # Every fitted row is a query when `X=None`, even one that the index does not hold.
        self._fitted_rows = None if whole else off_device(X).copy()
        self._index: Searchable = Index(
            self._against_present(X if whole else X[self._present]),
            metric=self.metric,
            p=self.p,
            metric_params=self.metric_params,
            engine=self.engine,
            device=self.device or (self._home if self.engine in ("auto", "torch") else None),
            n_jobs=self.n_jobs,
        )

    @contextmanager
    def _unfitted_on_error(self) -> Iterator[None]:
        """For the part of a fit that comes after `_finish_fit`."""
        try:
            yield
        except BaseException:
            del self._index
            raise

    def _adopt(self, index: Searchable, present: Ints | None) -> None:
        """Search an index that is already built, by its own metric."""
        if present is not None and not np.array_equal(present, np.arange(len(index))):
            raise NearkinError("A row of an index cannot have weight 0. Leave it out of the index.")
        asked, metric = self._effective_metric()[0], traits_of(index).metric
        if (self.metric, self.p) != ("minkowski", 2) and metric not in (asked, self.metric):
            raise NearkinError(
                f"The index measures by {metric!r}, and the estimator by {asked!r}. "
                "Leave the estimator's metric out."
            )
        self.effective_metric_, self.effective_metric_params_ = metric, {}
        self.n_samples_fit_, self._present = len(index), np.arange(len(index))
        self._fitted_rows, self._index = None, index

    def _extend(self, X: Matrix, present: Ints) -> None:
        """Index more rows. Nothing is changed in place, as a search may be reading it."""
        if not isinstance(self._index, Index):
            raise NearkinError("A sharded index cannot take more rows. Build it again with them.")
        index = copy(self._index)
        index.add(X[present])
        if self._fitted_rows is not None:
            self._fitted_rows = stacked([self._fitted_rows, X])
        elif len(present) < X.shape[0]:
            self._fitted_rows = off_device(stacked([stored_rows(self._index), X]))
        self._present = np.concatenate([self._present, self.n_samples_fit_ + present])
        self.n_samples_fit_ += X.shape[0]
        self._index = index

    def _effective_metric(self) -> tuple[str | Callable[..., float], dict[str, Any]]:
        parameters = dict(self.metric_params or {})
        if self.metric != "minkowski":
            return self.metric, parameters
        p, w = parameters.pop("p", self.p), parameters.pop("w", None)
        if w is None and p in METRICS_BY_POWER:
            return METRICS_BY_POWER[p], parameters
        return self.metric, {**parameters, "p": p, "w": w}

    def _validated(self, X: Any, **options: Any) -> Any:
        # `Index` refuses NaN and infinity, so only distances, which are read anyway, are read here.
        given = self.metric == "precomputed"
        # An estimator that was fitted on an index has the index's metric.
        is_graph = given or (not options["reset"] and self.effective_metric_ == "precomputed")
        if could_stay(X) and not is_graph:
            # scikit-learn would copy it to the host, and needs only its shape.
            valid = self._validated(np.broadcast_to(0.0, X.shape), **options)
            return (X, valid[1]) if "y" in options else X
        X = as_graph(off_device(X)) if is_graph else off_device(X)
        valid = validate_data(self, X, accept_sparse="csr", ensure_all_finite=given, **options)
        if given:
            check_non_negative(valid[0] if "y" in options else valid, "a precomputed metric")
        return valid

    def _check_fitted(self) -> None:
        # scikit-learn's check takes longer than a small search, so it only words the error.
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)

    def _queries(self, X: Any) -> tuple[Matrix, Filters]:
        """What to ask the index for `X`. Each fitted row is a group, and so never meets itself."""
        self._check_fitted()
        if X is None:
            apart = Filters(groups=(self._present, np.arange(self.n_samples_fit_)))
            if self._fitted_rows is None:
                return stored_rows(self._index), apart
            return self._against_present(self._fitted_rows), apart
        if not self._is_plain(X):
            with refusing("Give X as rows of numbers, in the columns that fit was given."):
                X = self._validated(X, reset=False)
        return self._against_present(X), NO_FILTERS

    def _is_plain(self, X: Any) -> bool:
        """Whether `X` would pass validation untouched, which takes longer than a small search."""
        return (
            type(X) is np.ndarray
            and X.dtype.kind == "f"
            and X.shape[1:] == (self.n_features_in_,)
            and len(X) > 0
            and self.metric != "precomputed"
            and not hasattr(self, "feature_names_in_")
        )

    def _against_present(self, X: Matrix) -> Matrix:
        """Precomputed distances have a column for each fitted row, and absent rows lose theirs."""
        if self.effective_metric_ == "precomputed" and self._fitted_rows is not None:
            return X[:, self._present]
        return X

    def _graph(self, table: NeighborTable, mode: GraphMode) -> Graph:
        """Each row stays in order of distance, zeros included, as a precomputed graph must."""
        values = table.distances if mode == "distance" else np.ones(len(table.rows))
        graph = csr_matrix(
            (values, self._present[table.rows], table.offsets),
            shape=(len(table), self.n_samples_fit_),
        )
        return csr_array(graph) if get_config().get("sparse_interface") == "sparray" else graph


@dataclass(repr=False, eq=False, kw_only=True)
class NeighborsEstimator(IndexEstimator):
    """An estimator that looks for a number of rows."""

    n_neighbors: int = 5

    @answering
    def kneighbors(
        self, X: Any = None, n_neighbors: int | None = None, return_distance: bool = True
    ) -> tuple[Floats, Ints] | Ints:
        """Find each query's nearest fitted rows, in order of distance and then of row number.

        Parameters
        ----------
        X : array-like, sparse matrix or tensor of shape (n_queries, n_features), or None
            The queries. With None they are the fitted rows, and none is its own neighbour.
        n_neighbors : int, optional
            How many rows to find. By default, the estimator's `n_neighbors`.
        return_distance : bool, default=True
            If false, only the row numbers are returned.

        Returns
        -------
        distances : ndarray of shape (n_queries, n_neighbors)
            Left out if `return_distance` is false.
        rows : ndarray of shape (n_queries, n_neighbors)
            The neighbours' positions among the fitted rows.
        """
        distances, rows = self._nearest(X, n_neighbors)
        return (distances, self._present[rows]) if return_distance else self._present[rows]

    @answering
    def kneighbors_graph(
        self, X: Any = None, n_neighbors: int | None = None, mode: GraphMode = "connectivity"
    ) -> Graph:
        """`kneighbors` as a sparse graph.

        Parameters
        ----------
        X : array-like, sparse matrix or tensor of shape (n_queries, n_features), or None
            The queries. With None they are the fitted rows, and none is its own neighbour.
        n_neighbors : int, optional
            How many rows to find. By default, the estimator's `n_neighbors`.
        mode : {"connectivity", "distance"}, default="connectivity"
            Whether an edge holds a 1 or its distance.

        Returns
        -------
        sparse matrix of shape (n_queries, n_fitted_rows)
            In CSR form, with each query's edges in order of distance.
        """
        check_parameters(mode=mode)
        return self._graph(NeighborTable.of(*self._nearest(X, n_neighbors)), mode)

    def _checked_k(self, n_neighbors: int | None, *, leave_one_out: bool) -> int:
        k = self.n_neighbors if n_neighbors is None else n_neighbors
        check_parameters(n_neighbors=k)
        if k > (most := len(self._present) - leave_one_out):
            absent = self.n_samples_fit_ - len(self._present)
            raise NearkinError(
                f"n_neighbors={k}, but a query has only {most:,} rows to choose from "
                f"(n_samples_fit = {self.n_samples_fit_}"
                + (f", less {absent:,} of weight 0" if absent > 0 else "")
                + (", less the query itself" if leave_one_out else "")
                + "). Lower n_neighbors, or fit on more rows."
            )
        return int(k)

    def _nearest(self, X: Any, n_neighbors: int | None) -> tuple[Floats, Ints]:
        self._check_fitted()
        k = self._checked_k(n_neighbors, leave_one_out=X is None)
        if X is None and self._fitted_rows is None:
            distances, rows = self._index.search(None, k)  # It has a shortcut for repeated rows.
        else:
            queries, filters = self._queries(X)
            distances, rows = self._index.search(queries, k, filters.groups)
        return off_device(distances), off_device(rows)
