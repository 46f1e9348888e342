"""What becomes of the rows that pass a screen: each query's k nearest, or all within a radius.

A screen sees only a collector's `limits`, and calls `consider` for every row that scores within
its query's limit. It offers each query its rows in ascending order, so of two rows at the same
distance the one that came first wins.
"""

from typing import NamedTuple, Self

import numpy as np

from nearkin.search.kernels.arrays import Doubles, Flags, Ints, Singles
from nearkin.search.kernels.exact import Pairs, distance
from nearkin.search.kernels.jit import kernel, method, routine, spliced
from nearkin.search.kernels.margins import (
    OPEN,
    Margins,
    limit_to_beat,
    limit_to_match,
    limit_within,
)
from nearkin.search.kernels.ordering import cutoff, sort_by_distance


class Groups(NamedTuple):
    """A code for each stored row and each query. Both are empty where every row is eligible."""

    stored: Ints
    queries: Ints


class Batch(NamedTuple):
    """Some queries, with all that it takes to judge a stored row for them."""

    pairs: Pairs
    margins: Margins
    groups: Groups
    cancelled: Flags
    """One flag, which another thread may raise. Screens look at it between blocks."""


@spliced
def consider(collector: "Collector", batch: Batch, query: int, row: int, score: float) -> None:
    """Hand a row to the collector if it is eligible."""
    groups = batch.groups
    if len(groups.stored) == 0 or groups.stored[row] != groups.queries[query]:
        offer(collector, batch, query, row, score)


@method
def offer(collector: "Collector", batch: Batch, query: int, row: int, score: float) -> None:
    collector.offer(batch, query, row, score)


class Shortlists(NamedTuple):
    """For each query, the rows that may yet be among its k nearest.

    Rows are listed by score alone. A full list is thinned to the rows within the margin of the
    k-th score, so only about k rows ever need an exact distance. If too many are that close, the
    query is *crowded*: its list is settled by exact distance, and from then on a row must beat
    the k-th exactly to get in.
    """

    k: int
    capacity: int
    limits: Singles
    counts: Ints
    crowded: Flags
    scores: Singles
    """The lists lie end to end here, in `rows` and in `distances`. One more is room to sort."""
    rows: Ints
    distances: Doubles

    @staticmethod
    def capacity_for(k: int, n_rows: int) -> int:
        return min(2 * k + 32, n_rows + 1)

    @classmethod
    def empty(cls, n_queries: int, k: int, capacity: int) -> Self:
        size = (n_queries + 1) * capacity
        return cls(
            k,
            capacity,
            limits=np.full(n_queries, OPEN, np.float32),
            counts=np.zeros(n_queries, np.int64),
            crowded=np.zeros(n_queries, np.bool_),
            scores=np.empty(size, np.float32),
            rows=np.empty(size, np.int64),
            distances=np.empty(size),
        )

    def offer(self, batch: Batch, query: int, row: int, score: float) -> None:
        start, count = query * self.capacity, self.counts[query]
        if self.crowded[query]:
            exact = distance(batch.pairs, query, row)
            if exact >= self.distances[start + self.k - 1]:
                return
            self.distances[start + count] = exact
        self.scores[start + count] = score
        self.rows[start + count] = row
        self.counts[query] = count + 1
        if count + 1 == self.capacity and not _thin(self, batch.margins, query):
            _settle(self, batch.pairs, query)
            kth = self.distances[start + self.k - 1]
            self.limits[query] = limit_to_beat(batch.margins, query, kth)


@routine
def _thin(lists: Shortlists, margins: Margins, query: int) -> bool:
    """Drop the rows whose scores rule them out, and say whether that made enough room."""
    if lists.crowded[query]:
        return False
    start = query * lists.capacity
    scores = lists.scores[start : start + lists.counts[query]]
    limit = np.float32(limit_to_match(margins, query, cutoff(scores, lists.k)))
    kept = 0
    for i in range(len(scores)):
        score = scores[i]
        scores[kept], lists.rows[start + kept] = score, lists.rows[start + i]
        kept += score <= limit
    lists.counts[query], lists.limits[query] = kept, limit
    return 2 * kept < lists.k + lists.capacity


@routine
def _settle(lists: Shortlists, pairs: Pairs, query: int) -> None:
    """Cut a list down to its k nearest, in order of exact distance."""
    start, count = query * lists.capacity, lists.counts[query]
    if not lists.crowded[query]:
        for slot in range(start, start + count):
            lists.distances[slot] = distance(pairs, query, lists.rows[slot])
    sort_by_distance(lists.distances, lists.rows, start, count, len(lists.rows) - lists.capacity)
    lists.counts[query], lists.crowded[query] = min(count, lists.k), True


@kernel
def finish_shortlists(lists: Shortlists, pairs: Pairs, margins: Margins) -> int:
    """Leave each query's k nearest at the start of its list. Returns the shortest length."""
    shortest = lists.k
    for query in range(len(lists.counts)):
        if lists.counts[query] > lists.k:
            _thin(lists, margins, query)
        _settle(lists, pairs, query)
        shortest = min(shortest, lists.counts[query])
    return shortest


class Catch(NamedTuple):
    """Every row within its query's radius, in the order found.

    What does not fit is still counted, so that a second try can be given the right room.
    """

    radii: Doubles
    limits: Singles
    total: Ints
    queries: Ints
    rows: Ints
    distances: Doubles

    @classmethod
    def empty(cls, radii: Doubles, margins: Margins, room: int) -> Self:
        limits = np.empty(len(radii), np.float32)
        _limit_to_radii(margins, radii, limits)
        queries, rows = np.empty((2, room), np.int64)
        return cls(radii, limits, np.zeros(1, np.int64), queries, rows, np.empty(room))

    def offer(self, batch: Batch, query: int, row: int, score: float) -> None:
        exact = distance(batch.pairs, query, row)
        if exact <= self.radii[query]:
            slot = self.total[0]
            self.total[0] = slot + 1
            if slot < len(self.rows):
                self.queries[slot], self.rows[slot], self.distances[slot] = query, row, exact


@kernel
def _limit_to_radii(margins: Margins, radii: Doubles, limits: Singles) -> None:
    for query in range(len(radii)):
        limits[query] = limit_within(margins, query, radii[query])


@kernel
def arrange_catch(catch: Catch, cursors: Ints, distances: Doubles, rows: Ints) -> None:
    """Lay a catch out query by query, nearest first.

    Each cursor starts where its query's entries do. Past the last entry, the two arrays have room
    to sort the longest run.
    """
    total = catch.total[0]
    for found in range(total):
        slot = cursors[catch.queries[found]]
        distances[slot], rows[slot] = catch.distances[found], catch.rows[found]
        cursors[catch.queries[found]] += 1
    for query in range(len(cursors)):
        start = cursors[query - 1] if query else 0
        sort_by_distance(distances, rows, start, cursors[query] - start, total)


Collector = Shortlists | Catch
