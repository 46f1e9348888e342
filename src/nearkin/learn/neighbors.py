"""Searching for the rows that get a vote, a bounded batch of queries at a time."""

from collections.abc import Iterator
from typing import Literal, TypeAlias

import numpy as np

from nearkin.learn.arrays import Bools, Floats, Ints, Matrix
from nearkin.search import Index, NeighborTable, within

Ties: TypeAlias = Literal["first", "fair"]

Groups: TypeAlias = tuple[Ints, Ints]
"""Group codes, from 0, of the stored rows and of the queries. No query meets its own group."""

_ENTRIES_PER_BATCH = 1 << 21
# A tie could take in every stored row, and batches are sized for that rare case.
_WORST_CASE_ENTRIES = 1 << 24
# Looking a little past k settles most ties without a second search.
_LOOK_PAST_K = 8


def eligible_rows(n_stored: int, groups: Groups | None) -> int:
    """The largest k that every query can be given."""
    if groups is None:
        return n_stored
    stored, queried = groups
    sizes = np.bincount(stored, minlength=queried.max(initial=0) + 1)
    return n_stored - int(sizes[queried].max(initial=0))


def neighbor_tables(
    index: Index,
    queries: Matrix,
    k: int,
    ties: Ties,
    groups: Groups | None = None,
    *,
    most_queries: int = _ENTRIES_PER_BATCH,
    look_past_k: bool = True,
) -> Iterator[NeighborTable]:
    """The k nearest rows of consecutive batches of queries; with fair ties, the whole last tie.

    No table has more than `most_queries`. Pass `look_past_k=False` where a query may have no more
    than k rows to choose from, for a reason other than its group.
    """
    reach = k
    if ties == "fair" and look_past_k:
        reach = max(k, min(k + _LOOK_PAST_K, eligible_rows(len(index), groups)))
    size = max(1, min(most_queries, _ENTRIES_PER_BATCH // reach))
    for start in range(0, queries.shape[0], size):
        batch, batch_groups = _take(queries, groups, slice(start, start + size))
        distances, rows = index.search(batch, reach, groups=batch_groups)
        if ties == "first":
            yield NeighborTable.of(distances, rows)
            continue
        radii = distances[:, k - 1]
        unsettled = (distances[:, -1] == radii) & (reach < len(index))
        for run in _runs(unsettled, max(1, _WORST_CASE_ENTRIES // len(index))):
            wide = None
            if len(again := np.flatnonzero(unsettled[run]) + run.start):
                tied, tied_groups = _take(batch, batch_groups, again)
                wide = within(index, tied, radii[again], groups=tied_groups)
            yield _splice(distances[run], rows[run], radii[run], unsettled[run], wide)


def _take(
    queries: Matrix, groups: Groups | None, which: slice | Ints
) -> tuple[Matrix, Groups | None]:
    return queries[which], None if groups is None else (groups[0], groups[1][which])


def _runs(marked: Bools, most: int) -> list[slice]:
    """Consecutive slices that cover `marked`, each holding at most `most` marks."""
    starts = [0, *np.flatnonzero(marked)[most::most].tolist()]
    return [slice(*ends) for ends in zip(starts, [*starts[1:], len(marked)], strict=True)]


def _splice(
    distances: Floats, rows: Ints, radii: Floats, unsettled: Bools, wide: NeighborTable | None
) -> NeighborTable:
    """Cut each query's list at its radius, and take the unsettled queries' lists from `wide`."""
    kept = (distances <= radii[:, None]) & ~unsettled[:, None]
    lengths = kept.sum(axis=1)
    distances, rows = distances[kept], rows[kept]
    if wide is not None:
        places = np.cumsum(lengths)[unsettled][wide.queries]
        distances = np.insert(distances, places, wide.distances)
        rows = np.insert(rows, places, wide.rows)
        lengths[unsettled] = np.diff(wide.offsets)
    return NeighborTable(np.concatenate([[0], np.cumsum(lengths)]), distances, rows)
