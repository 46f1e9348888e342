"""A neighbour table with each neighbour's target, weight and place in the order."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from nearkin.learn.arrays import Bools, Floats, Ints, Targets
from nearkin.learn.neighbors import Ties
from nearkin.search import NeighborTable


@dataclass(frozen=True)
class Neighborhoods:
    """One entry for each query and neighbour, by query and then by distance.

    `ahead` and `tied` place an entry in its query's order: that many rows come before its tie,
    and that many are in it. Under `ties="first"` every row is a tie of its own. The entries
    found for one k therefore serve every smaller k as well. Each query has at least one.
    """

    queries: Ints
    distances: Floats
    targets: Targets
    weights: Floats
    ahead: Ints
    tied: Ints
    rows: Ints | None = None
    """The stored rows' numbers, where they were asked for."""

    @classmethod
    def of(cls, table: NeighborTable, targets: Targets, weights: Floats, ties: Ties) -> Self:
        """Entry for entry. `targets` and `weights` are per stored row."""
        queries = table.queries
        ahead = np.arange(len(queries)) - table.offsets[:-1].repeat(np.diff(table.offsets))
        tied = np.ones(len(queries), np.int64)
        # Most rows tie with none, so only the others are looked at.
        if ties == "fair" and (follows := (ahead > 0) & ~_differs(table.distances)).any():
            (shared,) = (follows | np.roll(follows, -1)).nonzero()
            (firsts,) = (~follows[shared]).nonzero()
            sizes = np.diff(firsts, append=len(shared))
            ahead[shared] = np.repeat(ahead[shared[firsts]], sizes)
            tied[shared] = np.repeat(sizes, sizes)
        rows = table.rows
        return cls(queries, table.distances, targets.take(rows), weights.take(rows), ahead, tied)

    @classmethod
    def joined(cls, batches: Sequence[Self]) -> Self:
        """Those of consecutive batches of queries, as one."""
        if len(batches) == 1:
            return batches[0]
        starts = np.cumsum([0, *(batch.n_queries for batch in batches)])
        shifted = [
            replace(batch, queries=batch.queries + start)
            for batch, start in zip(batches, starts, strict=False)
        ]
        return cls(*map(np.concatenate, zip(*(each._arrays for each in shifted), strict=True)))

    @property
    def n_queries(self) -> int:
        return int(self.queries[-1]) + 1

    @property
    def offsets(self) -> Ints:
        return np.searchsorted(self.queries, np.arange(self.n_queries + 1))

    @property
    def nearest_distances(self) -> Floats:
        return self.distances[self.offsets[:-1]]

    @property
    def reach(self) -> Ints:
        """How many rows each query's entries stand for."""
        lasts = self.offsets[1:] - 1
        return self.ahead[lasts] + self.tied[lasts]

    def nearest(self, k: int) -> Self:
        """The entries that have a part in a vote of k."""
        voting = self.ahead < k
        if np.count_nonzero(voting) == len(voting):
            return self
        return self._entries(np.flatnonzero(voting))

    def for_queries(self, which: Ints) -> Self:
        """The entries of these queries, which may repeat, numbered anew."""
        offsets = self.offsets
        lengths = np.diff(offsets)[which]
        queries = np.repeat(np.arange(len(which)), lengths)
        shifts = offsets[which] - (np.cumsum(lengths) - lengths)
        return replace(self._entries(np.arange(len(queries)) + shifts[queries]), queries=queries)

    def pooled(self, *, by_target: bool) -> Self:
        """One entry for each target in a tie, or else one for its mean.

        A tie's members are summed in order of value, so the order of the stored rows cannot reach
        even the last bit.
        """
        (shared,) = (self.tied > 1).nonzero()
        if not len(shared):
            return self
        opens_pool = _differs(self.queries[shared]) | _differs(self.ahead[shared])
        order = shared[
            np.lexsort((self.weights[shared], self.targets[shared], opens_pool.cumsum()))
        ]
        targets, weights = self.targets[order], self.weights[order]

        if by_target:
            opens_pool |= _differs(targets)
        firsts = np.flatnonzero(opens_pool)
        totals = np.add.reduceat(weights, firsts)
        if by_target:
            targets = targets[firsts]
        else:
            parts = weights / totals[np.cumsum(opens_pool) - 1]
            targets = np.add.reduceat(parts * targets, firsts)
        kept = np.ones(len(self.queries), np.bool_)
        kept[shared] = opens_pool
        places = shared[firsts] - firsts + np.arange(len(firsts))
        pools = self._entries(np.flatnonzero(kept))
        pools = replace(pools, targets=pools.targets.astype(targets.dtype, copy=False))
        pools.targets[places], pools.weights[places] = targets, totals
        return pools

    @property
    def _arrays(self) -> list[Targets]:
        return [array for array in vars(self).values() if array is not None]

    def _entries(self, which: Ints) -> Self:
        return type(self)(*(array.take(which) for array in self._arrays))


def _differs(values: Targets) -> Bools:
    """Where a value is not the one before it."""
    return np.concatenate([[True], values[1:] != values[:-1]])
