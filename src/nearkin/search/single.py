"""Answering one query at a time, with everything but the query made ready beforehand.

A search of a small index takes a few microseconds, and ten times that to allocate its arrays and
have Numba work out their types. Here both are done once.
"""

import math
from functools import partial
from typing import Any

from nearkin.search.engines.protocol import Screen
from nearkin.search.kernels.arrays import Doubles, Ints
from nearkin.search.kernels.collect import GIVEN_UP, Batch, Shortlists
from nearkin.search.kernels.exact import DensePairs
from nearkin.search.kernels.jit import with_fixed_types
from nearkin.search.kernels.margins import NO_LIMIT
from nearkin.search.kernels.rows import measure_rows

SAFE_MAGNITUDE = 1e100
"""No distance between rows within this overflows, under any metric that is searched this way."""


class SingleQuerySearch:
    """The arrays of a one-query search. Only one thread may use it at a time."""

    def __init__(self, screen: Screen, batch: Batch, lists: Shortlists) -> None:
        assert isinstance(screen.pairs, DensePairs)
        assert screen.refresh is not None
        self._arrays = *screen.pairs.queries, lists.distances, lists.rows
        # A memoryview sets one number in half the time that an array does.
        self._limits: Any = lists.limits.data
        self._found = lists.found.data
        self._refresh = with_fixed_types(screen.refresh)
        self._run = with_fixed_types(partial(screen.run, batch, lists))

    def nearest(self, Q: Any) -> tuple[Doubles, Ints] | None:
        """The nearest rows, or None for a query that needs the usual way."""
        query, lengths, distances, rows = self._arrays
        if Q.shape != query.shape or Q.dtype.char not in "df":
            return None
        if not math.hypot(*Q.tolist()[0]) < SAFE_MAGNITUDE:
            return None
        query[...] = Q
        if len(lengths):
            measure_rows(query, lengths)
        self._limits[0], self._found[0] = NO_LIMIT, 0
        self._refresh()
        self._run()
        return None if self._found[0] == GIVEN_UP else (distances.copy(), rows.copy())
