"""Which stored rows a query may have. Every engine asks here, inside its scan."""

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


class Sieve(NamedTuple):
    """A row must be allowed, outside the query's group, of its key, and earlier in time."""

    allowed: Flags = NO_MASK
    groups: Tags = NO_CODES
    keys: Tags = NO_CODES
    times: Tags = NO_TIMES

    @property
    def is_open(self) -> bool:
        return not (len(self.allowed) or any(len(tags.stored) for tags in self[1:]))

    def for_queries(self, which: slice | Ints) -> Self:
        if self is OPEN_SIEVE:
            return self
        rules = (Tags(tags.stored, _taken(tags.queries, which)) for tags in self[1:])
        return type(self)(self.allowed, *rules)

    def for_rows(self, which: slice | Ints) -> Self:
        if self is OPEN_SIEVE:
            return self
        rules = (Tags(_taken(tags.stored, which), tags.queries) for tags in self[1:])
        return type(self)(_taken(self.allowed, which), *rules)

    def among(self, rows: Flags) -> Self:
        """The same sieve, less the rows that are not marked."""
        return self._replace(allowed=self.allowed & rows if len(self.allowed) else rows)


OPEN_SIEVE = Sieve()


def _taken(values: NDArray[Any], which: slice | Ints) -> NDArray[Any]:
    return values[which] if len(values) else values


@inlined
def bars_any(sieve: Sieve) -> bool:
    rules = len(sieve.groups.stored) | len(sieve.keys.stored) | len(sieve.times.stored)
    return (len(sieve.allowed) | rules) != 0


@inlined
def bars(sieve: Sieve, query: int, row: int) -> bool:
    groups, keys, times, i, j = (
        sieve.groups,
        sieve.keys,
        sieve.times,
        unsigned(query),
        unsigned(row),
    )
    if len(sieve.allowed) and not sieve.allowed[j]:
        return True
    if len(groups.stored) and groups.stored[j] == groups.queries[i]:
        return True
    if len(keys.stored) and keys.stored[j] != keys.queries[i]:
        return True
    # A missing time is NaN, which is neither earlier nor later than anything.
    return len(times.stored) > 0 and not times.stored[j] < times.queries[i]
