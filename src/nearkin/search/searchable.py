"""The searches that any index offers, checked here and handed to wherever its rows are."""

from numbers import Integral
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike

from nearkin.errors import NearkinError
from nearkin.search.filters import NO_FILTERS, Filters, row_filter_for
from nearkin.search.graphs import as_graph
from nearkin.search.kernels.arrays import Doubles, Ints
from nearkin.search.kernels.row_filter import RowFilter
from nearkin.search.matrices import Array, Matrix, query_matrix
from nearkin.search.segment import Recipe
from nearkin.search.table import ABSENT, Nearest, NeighborTable
from nearkin.search.tensor import could_stay, device_of, off_device, on_device


class Corpus(Protocol):
    """Rows that do not change. Queries of None are the rows themselves, each without itself."""

    @property
    def recipe(self) -> Recipe: ...

    @property
    def width(self) -> int: ...

    @property
    def n_numbers(self) -> int: ...

    @property
    def home(self) -> Any:
        """The device on which tensors of rows and queries can stay, if there is one."""

    def __len__(self) -> int: ...

    def numbers(self) -> Ints: ...

    def rows(self) -> Array: ...

    def fast_path(self, Q: Any, k: Any) -> Nearest | None:
        """The answer to an unchecked request, if it is of a kind that needs no checks."""

    def nearest(self, queries: Matrix | None, rules: RowFilter, k: int) -> Nearest: ...

    def within(self, queries: Matrix | None, rules: RowFilter, radii: Doubles) -> NeighborTable: ...


class Searchable:
    """What `Index` and `ShardedIndex` share. Each call reads `_corpus` once, so sees one state."""

    _corpus: Corpus
    _input_device: Any = None
    """The device of the tensor that the rows came as, if they did."""

    def __len__(self) -> int:
        return len(self._corpus)

    def search(
        self,
        Q: Any,
        k: int,
        groups: Any = None,
        *,
        allowed: Any = None,
        same: Any = None,
        before: Any = None,
    ) -> tuple[Any, Any]:
        """Find each query's k nearest stored rows.

        A filter's values for stored rows go by row number. With `Q=None`, give them alone, not in
        a pair.

        Parameters
        ----------
        Q : array-like, SciPy sparse matrix or tensor of shape (n_queries, n_columns), or None
            The queries. With None, each stored row is a query and is not its own neighbour.
        k : int
            How many rows to find. Fewer eligible rows than that is an error.
        groups : pair of array-likes, optional
            The stored rows' groups and the queries'. No query gets a row of its own group.
        allowed : array of bool, optional
            Search only the stored rows that are marked.
        same : pair of array-likes, optional
            The stored rows' keys and the queries'. A query gets only rows with its key.
        before : pair of array-likes, optional
            The stored rows' times and the queries'. A query gets only rows with a smaller time.

        Returns
        -------
        distances : float64 array of shape (n_queries, k)
            Ascending. A tensor on the queries' device, if those are a tensor.
        rows : int64 array of shape (n_queries, k)
            The row numbers, likewise. Rows at equal distances are in order of number.

        Examples
        --------
        >>> from nearkin import Index
        >>> index = Index([[0], [1], [3]])
        >>> index.search([[0]], k=1, same=(["a", "b", "b"], ["b"]))
        (array([[1.]]), array([[1]]))
        """
        corpus = self._corpus
        if groups is allowed is same is before is None and (found := corpus.fast_path(Q, k)):
            return found
        if isinstance(k, bool) or not isinstance(k, Integral) or k < 1:
            raise NearkinError(f"k is {k!r}. Give a whole number, 1 or more.")
        if k > (eligible := max(0, len(corpus) - (Q is None))):
            raise NearkinError(
                f"k is {k:,}, but there are only {eligible:,} {'other ' * (Q is None)}rows to "
                "search. Lower k, or store more rows."
            )
        filters = Filters(groups, allowed, same, before)
        distances, rows = corpus.nearest(*_checked(corpus, Q, filters), int(k))
        if len(short := np.flatnonzero(off_device(rows[:, -1]) == ABSENT)):
            n_found = int((rows[short[0]] != ABSENT).sum())
            raise NearkinError(
                f"k is {k:,}, but query {short[0]} has only {n_found:,} eligible rows. "
                "Lower k, or leave fewer rows out."
            )
        device = self._input_device if Q is None else device_of(Q)
        return on_device(distances, device), on_device(rows, device)


def up_to(index: Searchable, Q: Any, k: int, filters: Filters = NO_FILTERS) -> Nearest:
    """The k nearest rows as arrays, or as many as are eligible and then `ABSENT` ones."""
    corpus = index._corpus
    if filters.are_absent and (found := corpus.fast_path(Q, k)):
        return found
    distances, rows = corpus.nearest(*_checked(corpus, Q, filters), k)
    return off_device(distances), off_device(rows)


def unchecked(index: Searchable, Q: Any, k: Any) -> Nearest | None:
    """The nearest rows to one plain query, if a search just like it has been checked before."""
    return index._corpus.fast_path(Q, k)


def within(
    index: Searchable, Q: Any, radius: ArrayLike, filters: Filters = NO_FILTERS
) -> NeighborTable:
    """Every eligible row at a distance of at most `radius`: one number, or one for each query."""
    corpus = index._corpus
    queries, rules = _checked(corpus, Q, filters)
    radii, count = np.asarray(radius, np.float64), len(corpus if queries is None else queries)
    if radii.shape not in ((), (count,)) or not np.all(radii >= 0):
        raise NearkinError("The radius must be 0 or more: one number, or one for each query.")
    return corpus.within(queries, rules, np.full(count, radii))


def stored_rows(index: Searchable) -> Array:
    """The index's rows, for use as queries. They may be a tensor, and must not be changed."""
    return index._corpus.rows()


class Traits(NamedTuple):
    width: int
    metric: Any


def traits_of(index: Searchable) -> Traits:
    width, recipe = index._corpus.width, index._corpus.recipe
    return Traits(width, recipe.metric_name if recipe.metric.calls_python else recipe.metric.name)


def matching_matrix(corpus: Corpus, given: Any, name: str) -> Matrix:
    """Checked rows, which have the stored rows' columns."""
    metric = corpus.recipe.metric
    given = as_graph(given) if metric.is_precomputed else given
    home = could_stay(given) and corpus.home
    matrix = query_matrix(given, allow_nan=metric.takes_nan, name=name, home=home)
    if matrix.width != corpus.width:
        raise NearkinError(
            f"{name} has {matrix.width:,} columns, but the stored rows have {corpus.width:,}. "
            "Give the same columns, in the same order."
        )
    return matrix


def _checked(corpus: Corpus, Q: Any, filters: Filters) -> tuple[Matrix | None, RowFilter]:
    if Q is None:
        own_rows = 0 if filters.are_absent else corpus.numbers()
        return None, row_filter_for(filters, corpus.n_numbers, own_rows)
    queries = matching_matrix(corpus, Q, "Q")
    return queries, row_filter_for(filters, corpus.n_numbers, len(queries))
