"""Which stored rows a query may have. Every engine checks this inside its scan."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from nearkin.search.kernels.arrays import Flags, Ints, unsigned
from nearkin.search.kernels.jit import inlined


class Tags(NamedTuple):
    """A value for each stored row and for each query. Both are empty where a rule is not in use."""

    stored: NDArray[Any]
    queries: NDArray[Any]


NO_CODES = Tags(np.empty(0, np.int64), np.empty(0, np.int64))
NO_TIMES = Tags(np.empty(0), np.empty(0))
NO_MASK = np.empty(0, np.bool_)


class RowFilter(NamedTuple):
    """A row must be allowed, outside the query's group, of its key, and earlier in time."""

    allowed: Flags = NO_MASK
    groups: Tags = NO_CODES
    keys: Tags = NO_CODES
    times: Tags = NO_TIMES

    @property
    def keeps_all(self) -> bool:
        return not (len(self.allowed) or any(len(tags.stored) for tags in self[1:]))

    def for_queries(self, which: slice | Ints) -> Self:
        if self is KEEP_ALL:
            return self
        parts = (Tags(tags.stored, _taken(tags.queries, which)) for tags in self[1:])
        return type(self)(self.allowed, *parts)

    def for_rows(self, which: slice | Ints) -> Self:
        if self is KEEP_ALL:
            return self
        parts = (Tags(_taken(tags.stored, which), tags.queries) for tags in self[1:])
        return type(self)(_taken(self.allowed, which), *parts)

    def among(self, rows: Flags) -> Self:
        """The same filter, less the rows that are not marked."""
        return self._replace(allowed=self.allowed & rows if len(self.allowed) else rows)

    def without_selves(self, rows: Ints, queries: Ints) -> Self:
        """For a self-search among these row numbers. Without groups, each row is its own group."""
        return self if len(self.groups.stored) else self._replace(groups=Tags(rows, queries))


KEEP_ALL = RowFilter()


def _taken(values: NDArray[Any], which: slice | Ints) -> NDArray[Any]:
    return values[which] if len(values) else values


@inlined
def excludes_any(rules: RowFilter) -> bool:
    sizes = len(rules.groups.stored) | len(rules.keys.stored) | len(rules.times.stored)
    return (len(rules.allowed) | sizes) != 0


@inlined
def excludes(rules: RowFilter, query: int, row: int) -> bool:
    groups, keys, times = rules.groups, rules.keys, rules.times
    i, j = unsigned(query), unsigned(row)
    if len(rules.allowed) and not rules.allowed[j]:
        return True
    if len(groups.stored) and groups.stored[j] == groups.queries[i]:
        return True
    if len(keys.stored) and keys.stored[j] != keys.queries[i]:
        return True
    # A missing time is NaN, which is neither earlier nor later than anything.
    return len(times.stored) > 0 and not times.stored[j] < times.queries[i]
