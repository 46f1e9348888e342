"""What becomes of the rows that pass a screen: each query's k nearest, or all within a radius.

A screen sees only the `limits`. It calls `offer` with the places that score within them, and
`flush` at the end. Places wait on a shortlist, by score alone. A full list is thinned to those
within the margin of the k-th score, so only about k ever need an exact distance. If that makes
too little room, they are measured, lowest scores first, and the k-th distance sets the limit.

Places must be offered in ascending order where the row map is `IDENTITY`.
"""

from typing import NamedTuple, Self

import numpy as np

from nearkin.search.kernels.arrays import Doubles, Flags, Ints, Singles, signed, unsigned
from nearkin.search.kernels.exact import Pairs, measure
from nearkin.search.kernels.instructions import trailing_zeros
from nearkin.search.kernels.jit import inlined, kernel, routine
from nearkin.search.kernels.lanes import DOUBLE_LANES, SINGLE_LANES
from nearkin.search.kernels.margins import (
    NO_LIMIT,
    Margins,
    limit_to_beat,
    limit_to_match,
    limit_within,
)
from nearkin.search.kernels.ordering import cutoff, sort_by_distance
from nearkin.search.kernels.row_filter import RowFilter, excludes_any
from nearkin.search.kernels.row_map import NO_ROW, RowMap, eligible_from, first_row, next_copy

LARGEST_OFFER = 48
GIVEN_UP = -1
"""In place of the rows found, for a query that a screen leaves to the plain scan."""
# Past its capacity, a list has room for one more offer and for `cutoff` to work in.
_OVERHANG = LARGEST_OFFER + SINGLE_LANES


class Batch(NamedTuple):
    """Some queries, with all that it takes to judge a stored row for them."""

    pairs: Pairs
    margins: Margins
    row_map: RowMap
    rules: RowFilter
    cancelled: Flags
    """One flag, which another thread may raise. Screens look at it between blocks."""
    part: int = 0
    parts: int = 1
    """Where threads share out the stored rows, this one takes one block in so many."""


class RadiusHits(NamedTuple):
    """Every row within its query's radius, in the order found.

    What does not fit is still counted, so that a second try can be given the right room.
    """

    radii: Doubles
    total: Ints
    queries: Ints
    rows: Ints
    distances: Doubles

    @classmethod
    def empty(cls, radii: Doubles, room: int) -> Self:
        queries, rows = np.empty((2, room), np.int64)
        return cls(radii, np.zeros(1, np.int64), queries, rows, np.empty(room))


_NO_HITS = RadiusHits.empty(np.empty(0), 0)


class Shortlists(NamedTuple):
    """For each query, the places that wait to be measured, and the nearest rows so far.

    A radius search has a k of 0, and fills `in_radius`. With one type, screens compile once.
    """

    first_round: int
    """How many places to measure before looking at the limit again. Later rounds double."""
    limits: Singles
    waiting: Ints
    scores: Singles
    places: Ints
    found: Ints
    distances: Doubles
    rows: Ints
    spare_distances: Doubles
    spare_rows: Ints
    """Three equal stretches: the rows of a round, those that compete, and room to sort them."""
    in_radius: RadiusHits

    @classmethod
    def for_nearest(cls, distances: Doubles, rows: Ints, capacity: int, first_round: int) -> Self:
        """Lists that leave the answer in these two arrays, of shape (queries, k)."""
        n_queries, k = rows.shape
        shape = n_queries, capacity + _OVERHANG
        spare = 3 * (shape[1] + 2 * k + DOUBLE_LANES)
        limits = np.empty(n_queries, np.float32)
        limits.fill(NO_LIMIT)
        return cls(
            first_round,
            limits,
            np.zeros(n_queries, np.int64),
            np.empty(shape, np.float32),
            np.empty(shape, np.int64),
            np.zeros(n_queries, np.int64),
            distances,
            rows,
            np.empty(spare),
            np.empty(spare, np.int64),
            _NO_HITS,
        )

    @classmethod
    def for_radius(cls, in_radius: RadiusHits, margins: Margins) -> Self:
        none, room = (len(in_radius.radii), 0), LARGEST_OFFER
        lists = cls.for_nearest(
            np.empty(none), np.empty(none, np.int64), room, first_round=2 * room
        )
        _limit_to_radii(margins, in_radius.radii, lists.limits)
        return lists._replace(in_radius=in_radius)


@inlined
def offer(
    lists: Shortlists, batch: Batch, query: int, first_place: int, hits: int, scores: Singles
) -> None:
    """List the eligible places among those that have a bit in `hits`, and a score in `scores`."""
    line, count = unsigned(query), lists.waiting[query]
    while hits:
        lane = trailing_zeros(hits)
        hits &= hits - 1
        lists.scores[line, unsigned(count)] = scores[unsigned(lane)]
        lists.places[line, unsigned(count)] = first_place + lane
        if excludes_any(batch.rules):
            row = first_row(batch.row_map, first_place + lane)
            count -= eligible_from(batch.row_map, batch.rules, query, row) == NO_ROW
        count += 1
    lists.waiting[query] = count
    capacity = lists.scores.shape[1] - _OVERHANG
    if count > capacity:
        _make_room(lists, batch, query, (capacity + lists.rows.shape[1]) // 2)


@inlined
def flush(lists: Shortlists, batch: Batch) -> None:
    """Measure whatever still waits."""
    for query in range(len(lists.limits)):
        if not batch.cancelled[0]:
            _make_room(lists, batch, query, signed(0))


@routine
def _make_room(lists: Shortlists, batch: Batch, query: int, most_waiting: int) -> None:
    k, margins, scores = lists.rows.shape[1], batch.margins, lists.scores[query]
    # Once k are measured, thinning has failed for this query, and would most likely fail again.
    if margins.two_sided and lists.found[query] < k < lists.waiting[query]:
        kth_score = cutoff(scores, lists.waiting[query], k)
        _lower_limit(lists, query, limit_to_match(margins, query, kth_score))
    size = lists.first_round
    while lists.waiting[query] > most_waiting:
        count = _pop_lowest(lists, batch.row_map, query, size)
        measure(batch.pairs, query, lists.spare_rows, count, lists.spare_distances)
        size *= 2
        if k == 0:
            _add_in_radius(lists, batch, query, count)
            continue
        _add_to_nearest(lists, batch, query, count)
        if lists.found[query] == k:
            kth_distance = lists.distances[query, k - 1]
            # If every row still to come has a higher number, one that only ties cannot get in.
            if len(batch.row_map.firsts) == 0 and lists.waiting[query] == 0:
                limit = limit_to_beat(margins, query, kth_distance)
            else:
                limit = limit_within(margins, query, kth_distance)
            _lower_limit(lists, query, limit)


@inlined
def _lower_limit(lists: Shortlists, query: int, limit: float) -> None:
    """Tighten a query's limit, and drop the waiting places that are now beyond it."""
    lists.limits[query] = min(lists.limits[query], np.float32(limit))
    waiting = lists.scores[query, : lists.waiting[query]]
    lists.waiting[query] = _keep_within(waiting, lists.places[query], lists.limits[query])


@routine
def _keep_within(scores: Singles, places: Ints, limit: float) -> int:
    kept = 0
    for i in range(len(scores)):
        score = scores[i]
        scores[unsigned(kept)], places[unsigned(kept)] = score, places[i]
        kept += score <= limit
    return kept


@inlined
def _pop_lowest(lists: Shortlists, row_map: RowMap, query: int, size: int) -> int:
    """Move about `size` of the lowest scorers off a list, as the rows of a round."""
    scores, places = lists.scores[query, : lists.waiting[query]], lists.places[query]
    highest = np.inf
    if size < len(scores):
        highest = cutoff(lists.scores[query], len(scores), size)
    count = 0
    for i in range(len(scores)):
        score, place = scores[i], places[i]
        scores[unsigned(i - count)], places[unsigned(i - count)] = score, place
        lists.spare_rows[unsigned(count)] = first_row(row_map, place)
        count += score <= highest
    lists.waiting[query] -= count
    return count


@inlined
def _add_to_nearest(lists: Shortlists, batch: Batch, query: int, count: int) -> None:
    """Let the rows of a round, and up to k copies of each, compete with the nearest so far."""
    distances, rows = lists.spare_distances, lists.spare_rows
    k, start, candidate = lists.rows.shape[1], len(rows) // 3, 0
    while candidate < count:
        found = lists.found[query]
        kth = lists.distances[query, k - 1] if found == k else np.inf
        last = lists.rows[query, k - 1] if found == k else 2**63 - 1
        end = start + found
        while candidate < count and end + k <= 2 * start:
            distance, row, full = distances[candidate], rows[candidate], end + k
            while end < full and (distance < kth or (distance == kth and row < last)):
                row = eligible_from(batch.row_map, batch.rules, query, row)
                if row == NO_ROW:
                    break
                distances[unsigned(end)], rows[unsigned(end)] = distance, row
                end, row = end + 1, next_copy(batch.row_map, row)
            candidate += 1
        if end > start + found:
            for i in range(found):
                distances[start + i] = lists.distances[query, i]
                rows[start + i] = lists.rows[query, i]
            best = sort_by_distance(distances, rows, start, end - start, 2 * start)
            lists.found[query] = min(end - start, k)
            for i in range(lists.found[query]):
                lists.distances[query, i] = distances[best + i]
                lists.rows[query, i] = rows[best + i]


@inlined
def _add_in_radius(lists: Shortlists, batch: Batch, query: int, count: int) -> None:
    hits = lists.in_radius
    for i in range(count):
        distance, row = lists.spare_distances[i], lists.spare_rows[i]
        while distance <= hits.radii[query]:
            row = eligible_from(batch.row_map, batch.rules, query, row)
            if row == NO_ROW:
                break
            slot = hits.total[0]
            if slot < len(hits.rows):
                hits.queries[slot], hits.rows[slot], hits.distances[slot] = query, row, distance
            hits.total[0], row = slot + 1, next_copy(batch.row_map, row)


@kernel
def _limit_to_radii(margins: Margins, radii: Doubles, limits: Singles) -> None:
    for query in range(len(radii)):
        limits[query] = limit_within(margins, query, radii[query])


@kernel
def sort_hits(in_radius: RadiusHits, cursors: Ints, distances: Doubles, rows: Ints) -> None:
    """Lay the hits out query by query, nearest first.

    Each cursor starts where its query's entries do. Past the last entry, the two arrays have room
    to sort the longest run.
    """
    total = in_radius.total[0]
    for found in range(total):
        slot = cursors[in_radius.queries[found]]
        distances[slot], rows[slot] = in_radius.distances[found], in_radius.rows[found]
        cursors[in_radius.queries[found]] += 1
    for query in range(len(cursors)):
        start = cursors[query - 1] if query else 0
        best = sort_by_distance(distances, rows, start, cursors[query] - start, total)
        for i in range(cursors[query] - start):
            distances[start + i], rows[start + i] = distances[best + i], rows[best + i]
