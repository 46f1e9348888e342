"""The index: stored rows, and the two questions that can be asked of them."""

import logging
from collections.abc import Callable, Mapping
from copy import deepcopy
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from nearkin.errors import NearkinError
from nearkin.search.booth import SAFE_MAGNITUDE, Booth
from nearkin.search.engines import choose_engine
from nearkin.search.gather import Search
from nearkin.search.groups import groups_among_rows, groups_for_queries
from nearkin.search.matrices import query_matrix, stored_matrix
from nearkin.search.metrics import check_values, fit_rows, resolve_metric
from nearkin.search.table import NeighborTable
from nearkin.search.threads import check_n_jobs

logger = logging.getLogger(__name__)

_MOST_BOOTHS = 8


class Index:
    """Exact nearest-neighbour search over the rows of a matrix.

    A search returns what a float64 scan of every row would, ordered by (distance, row number),
    whatever the engine, the threads or the container. Many threads may search at once.

    Parameters
    ----------
    X : array-like or SciPy sparse matrix of shape (n_rows, n_columns)
        The rows to search, of any real dtype. They are copied.
    metric : str or callable
        Any of scikit-learn's names, or a function of two rows. "euclidean", "cosine",
        "manhattan" and "chebyshev" are the fast ones.
    p : float
        The power of the "minkowski" metric.
    metric_params : dict, optional
        The metric's other parameters, such as Minkowski's weights `w`.
    engine : {"auto", "tiled", "tree", "projected", "inverted", "scan"}
        How to search. `repr(index)` shows what "auto" chose.
    device : None or "cpu"
    n_jobs : int, optional
        The number of threads. By default all cores, within joblib's and threadpoolctl's limits.

    Examples
    --------
    >>> index = Index([[0, 0], [3, 4], [6, 8]])
    >>> index.search([[3, 4]], k=2)
    (array([[0., 5.]]), array([[1, 0]]))
    """

    def __init__(
        self,
        X: Any,
        metric: str | Callable[..., float] = "euclidean",
        p: float | None = 2,
        metric_params: Mapping[str, Any] | None = None,
        engine: str = "auto",
        device: str | None = None,
        n_jobs: int | None = None,
    ) -> None:
        check_n_jobs(n_jobs)
        metric_params = {
            name: deepcopy(value) if isinstance(value, np.ndarray | list) else value
            for name, value in (metric_params or {}).items()
        }
        self._settings = metric, p, metric_params, engine, device, n_jobs
        self._n_jobs = n_jobs
        self._metric = resolve_metric(metric, p, metric_params)
        stored = stored_matrix(X, n_jobs, allow_nan=self._metric.takes_nan)
        self._stored = fit_rows(self._metric, stored)
        self._choice = choose_engine(engine, self._stored, self._metric, device)
        logger.debug("Using the %s engine: %s", self._choice.engine, self._choice.reason)
        self._engine = self._choice.build(self._stored, self._metric, n_jobs)
        # Idle booths by k. A thread takes one out while it asks, so none is ever shared.
        self._booths: dict[int, Booth] = {}

    def __len__(self) -> int:
        return len(self._stored)

    def __repr__(self) -> str:
        shape = f"{len(self):,} x {self._stored.width:,}"
        return f"<Index of {shape} by {self._metric.name}, on the {self._choice.engine} engine>"

    def __reduce__(self) -> tuple[Any, ...]:
        # An engine's layout suits one processor, and is quick to build again.
        return type(self), (self._stored.array, *self._settings)

    def search(
        self, Q: Any, k: int, groups: Any = None
    ) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
        """Find each query's k nearest stored rows.

        Parameters
        ----------
        Q : array-like or SciPy sparse matrix of shape (n_queries, n_columns), or None
            The queries. With None, each stored row is a query and is not its own neighbour.
        k : int
            How many rows to find. Fewer eligible rows than that is an error.
        groups : optional
            Labels that keep a query from rows of its own group: one for each stored row when `Q`
            is None, and otherwise the pair (stored rows' labels, queries' labels).

        Returns
        -------
        distances, rows : arrays of shape (n_queries, k), float64 and int64
        """
        alone = type(Q) is np.ndarray and Q.shape[:1] == (1,) and groups is None and type(k) is int
        if alone and (booth := self._booths.pop(k, None)):
            found = booth.ask(Q)
            self._booths[k] = booth
            if found:
                return found
        if isinstance(k, bool) or not isinstance(k, Integral) or k < 1:
            raise NearkinError(f"k is {k!r}. Give a whole number, 1 or more.")
        if k > (eligible := len(self) - (Q is None)):
            rows = "other rows" if Q is None else "rows"
            raise NearkinError(
                f"k is {k:,}, but there are only {eligible:,} {rows} to search. "
                "Lower k, or store more rows."
            )
        search = self._prepare(Q, groups)
        if Q is None and groups is None and len(self._engine.roster.nexts):
            return search.nearest_to_copies(int(k))
        if alone and k not in self._booths:
            self._open_booth(search, k)
        return search.nearest(int(k))

    def _open_booth(self, search: Search, k: int) -> None:
        if self._stored.magnitude < SAFE_MAGNITUDE and (booth := search.booth(k)):
            if len(self._booths) >= _MOST_BOOTHS:
                self._booths.clear()
            self._booths[k] = booth

    def _prepare(self, Q: Any, groups: Any) -> Search:
        if Q is None:
            queries, codes = self._stored, groups_among_rows(groups, len(self))
        else:
            queries = query_matrix(Q, allow_nan=self._metric.takes_nan)
            if queries.width != self._stored.width:
                raise NearkinError(
                    f"Q has {queries.width:,} columns, but the stored rows have "
                    f"{self._stored.width:,}. Give the same columns, in the same order."
                )
            check_values(self._metric, self._stored, queries)
            codes = groups_for_queries(groups, len(self), len(queries))
        return Search(self._engine, len(self), queries.array, codes, self._n_jobs)


def within(index: Index, Q: Any, radius: ArrayLike, groups: Any = None) -> NeighborTable:
    """Every stored row at a distance of at most `radius`: one number, or one for each query.

    `Q` and `groups` are as in `Index.search`.
    """
    search = index._prepare(Q, groups)
    radii, count = np.asarray(radius, np.float64), search.queries.shape[0]
    if radii.shape not in ((), (count,)) or not np.all(radii >= 0):
        raise NearkinError("The radius must be 0 or more: one number, or one for each query.")
    return search.within(np.full(count, radii))


def stored_rows(index: Index) -> Any:
    """The index's own copy of its rows, for use as queries. It must not be changed."""
    return index._stored.array
