"""A caller's filters, checked and coded as the `RowFilter` that a scan applies."""

from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np

from nearkin.errors import NearkinError
from nearkin.search.kernels.arrays import Flags, Ints
from nearkin.search.kernels.row_filter import KEEP_ALL, NO_CODES, NO_MASK, NO_TIMES, RowFilter, Tags
from nearkin.search.tags import Values, codes_of, times_of, values_of
from nearkin.search.tensor import off_device


class Filters(NamedTuple):
    """The filters of `Index.search`, each None or as that method takes it."""

    groups: Any = None
    allowed: Any = None
    same: Any = None
    before: Any = None

    @property
    def are_absent(self) -> bool:
        return self.groups is self.allowed is self.same is self.before is None

    def for_queries(self, which: slice | Ints) -> Self:
        """The filters of some of the queries. Each pair must be of arrays."""
        if self.are_absent:
            return self
        groups, same, before = (
            pair and (pair[0], pair[1][which]) for pair in (self.groups, self.same, self.before)
        )
        return type(self)(groups, self.allowed, same, before)

    def for_rows(self, which: Ints) -> Self:
        """The filters of some of the stored rows."""
        groups, same, before = (
            pair and (pair[0][which], pair[1]) for pair in (self.groups, self.same, self.before)
        )
        allowed = None if self.allowed is None else self.allowed[which]
        return type(self)(groups, allowed, same, before)


NO_FILTERS = Filters()


def row_filter_for(filters: Filters, n_numbers: int, queries: int | Ints) -> RowFilter:
    """`queries` is how many queries there are or, in a self-search, their row numbers."""
    if filters.are_absent:
        return KEEP_ALL

    def tags(name: str, coded: Callable[[Values, Values], Tags], unused: Tags) -> Tags:
        given = getattr(filters, name)
        return unused if given is None else coded(*_both_sides(name, given, n_numbers, queries))

    return RowFilter(
        NO_MASK if filters.allowed is None else _mask(filters.allowed, n_numbers),
        tags("groups", codes_of, NO_CODES),
        tags("same", codes_of, NO_CODES),
        tags("before", times_of, NO_TIMES),
    )


def _both_sides(
    name: str, given: Any, n_numbers: int, queries: int | Ints
) -> tuple[Values, Values]:
    is_pair = isinstance(given, tuple | list) and len(given) == 2
    if isinstance(queries, int):
        if not is_pair:
            raise NearkinError(
                f"With queries, {name} must label both sides. "
                f"Pass {name}=(stored_labels, query_labels)."
            )
        stored = _values(name, given[0], n_numbers, "stored rows")
        return stored, _values(name, given[1], queries, "queries")
    # A pair of groups could put a row outside its own group, and so among its own neighbours.
    if name != "groups" and is_pair and _is_sequence(given[0]):
        stored, of_queries = (_values(name, side, n_numbers, "stored rows") for side in given)
    else:
        stored = of_queries = _values(name, given, n_numbers, "stored rows")
    return stored, of_queries[queries]


def _is_sequence(given: Any) -> bool:
    return isinstance(given, list | tuple) or np.ndim(given) > 0


def _values(name: str, given: Any, count: int, owners: str) -> Values:
    # The order of pandas' ordered categories and of polars' Enum does not reach NumPy.
    dtype = getattr(given, "dtype", None)
    if name == "before" and getattr(dtype, "ordered", type(dtype).__name__ == "Enum"):
        raise NearkinError("before holds ordered categories. Give their codes, which are numbers.")
    values = values_of(given)
    if values.shape != (count,):
        removed = ", removed ones too" * (owners == "stored rows")
        raise NearkinError(
            f"{name} has shape {values.shape} for {count:,} {owners}. Give one for each{removed}."
        )
    return values


def _mask(given: Any, n_numbers: int) -> Flags:
    mask = _values("allowed", np.asarray(off_device(given)), n_numbers, "stored rows")
    if mask.dtype == object and all(isinstance(flag, bool | np.bool_) for flag in mask):
        return mask.astype(np.bool_)
    if mask.dtype != np.bool_:
        raise NearkinError(
            f"allowed holds {mask.dtype} values. Give True or False for each stored row."
        )
    return mask.copy()
