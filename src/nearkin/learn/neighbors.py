"""Searching for the rows that get a vote, a bounded batch of queries at a time."""

from collections.abc import Iterator
from typing import Literal, TypeAlias

import numpy as np

from nearkin.learn.arrays import Bools, Floats, Ints, Matrix
from nearkin.search import ABSENT, NO_FILTERS, Filters, NeighborTable, Searchable, up_to, within

Ties: TypeAlias = Literal["first", "fair"]

_ENTRIES_PER_BATCH = 1 << 21
# A tie could take in every stored row, and batches are sized for that rare case.
_WORST_CASE_ENTRIES = 1 << 24
# Looking a little past k settles most ties without a second search.
_LOOK_PAST_K = 8


def neighbor_tables(
    index: Searchable,
    queries: Matrix,
    k: int,
    ties: Ties,
    filters: Filters = NO_FILTERS,
    *,
    most_queries: int = _ENTRIES_PER_BATCH,
) -> Iterator[NeighborTable]:
    """The k nearest rows of consecutive batches of queries; with fair ties, the whole last tie.

    A query with fewer eligible rows gets those that there are. No table has over `most_queries`.
    """
    k = min(k, len(index))
    wider_k = min(k + _LOOK_PAST_K, len(index)) if ties == "fair" else k
    size = max(1, min(most_queries, _ENTRIES_PER_BATCH // wider_k))
    for start in range(0, queries.shape[0], size):
        span = slice(start, start + size)
        batch, batch_filters = queries[span], filters.for_queries(span)
        distances, rows = up_to(index, batch, wider_k, batch_filters)
        if ties == "first":
            yield NeighborTable.of(distances, rows)
            continue
        radii = distances[:, k - 1]
        unsettled = (distances[:, -1] == radii) & (rows[:, -1] != ABSENT) & (wider_k < len(index))
        for run in _runs(unsettled, max(1, _WORST_CASE_ENTRIES // len(index))):
            wide = None
            if len(again := np.flatnonzero(unsettled[run]) + run.start):
                wide = within(index, batch[again], radii[again], batch_filters.for_queries(again))
            yield _splice(distances[run], rows[run], radii[run], unsettled[run], wide)


def have_neighbors(filters: Filters, n_stored: int, n_queries: int) -> Bools:
    """Which queries have any eligible row, without a search. Groups and keys are codes from 0."""
    keys, asked_keys = filters.same or (np.zeros(n_stored, int), np.zeros(n_queries, int))
    times, asked_times = filters.before or (np.zeros(n_stored), np.ones(n_queries))
    groups, asked_groups = filters.groups or (np.zeros(n_stored, int), np.ones(n_queries, int))
    if filters.allowed is not None:
        times = np.where(filters.allowed, times, np.inf)
    # A key's earliest row settles it, or for that row's own group, the earliest of another group.
    earliest, of_another = np.full((2, 1 + max(keys.max(), asked_keys.max(initial=0))), np.inf)
    np.fmin.at(earliest, keys, times)
    first, holders = times == earliest[keys], np.full(len(earliest), -1)
    holders[keys[first]] = groups[first]
    others = groups != holders[keys]
    np.fmin.at(of_another, keys[others], times[others])
    is_holder = asked_groups == holders[asked_keys]
    return np.where(is_holder, of_another[asked_keys], earliest[asked_keys]) < asked_times


def _runs(marked: Bools, most: int) -> list[slice]:
    """Consecutive slices that cover `marked`, each holding at most `most` marks."""
    starts = [0, *np.flatnonzero(marked)[most::most].tolist()]
    return [slice(*ends) for ends in zip(starts, [*starts[1:], len(marked)], strict=True)]


def _splice(
    distances: Floats, rows: Ints, radii: Floats, unsettled: Bools, wide: NeighborTable | None
) -> NeighborTable:
    """Cut each query's list at its radius, and take the unsettled queries' lists from `wide`."""
    kept = (distances <= radii[:, None]) & (rows != ABSENT) & ~unsettled[:, None]
    lengths = kept.sum(axis=1)
    distances, rows = distances[kept], rows[kept]
    if wide is not None:
        places = np.cumsum(lengths)[unsettled][wide.queries]
        distances = np.insert(distances, places, wide.distances)
        rows = np.insert(rows, places, wide.rows)
        lengths[unsettled] = np.diff(wide.offsets)
    return NeighborTable(np.concatenate([[0], np.cumsum(lengths)]), distances, rows)
