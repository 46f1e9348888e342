"""For each gap, the nearest rows that have a value there."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from nearkin.learn.arrays import Bools, Floats, Ints, Matrix
from nearkin.search import Filters, Searchable, up_to

_ENTRIES_PER_BATCH = 1 << 20
# A column that fewer rows have is cheaper to search for apart than to look deeper for.
_SCARCEST_SHARE = 1 / 32


class Donors(NamedTuple):
    """For some queries that lack one column, a line each. An empty place is infinitely far."""

    column: int
    queries: Ints
    distances: Floats
    rows: Ints


def donors_for(
    index: Searchable, held: Bools, queries: Matrix, gaps: Bools, k: int
) -> Iterator[Donors]:
    """The k nearest donors for all the `gaps`. `held` says, by column, which rows have a value.

    One search, a little deeper than k, serves all the gaps of a query. Only a gap that it leaves
    short gets a search of its own, among that column's donors.
    """
    if not len(receivers := np.flatnonzero(gaps.any(axis=1))):
        return
    counts = held.sum(axis=1)
    share = max(counts[gaps.any(axis=0)].min() / len(index), _SCARCEST_SHARE)
    # The donors among so many rows fall short of k only by three standard deviations.
    depth = min(len(index), math.ceil((k + 1 + 3 * math.sqrt(k * (1 - share))) / share))
    size = max(1, _ENTRIES_PER_BATCH // (depth + gaps.shape[1]))
    for start in range(0, len(receivers), size):
        batch = receivers[start : start + size]
        asked, wanted = queries[batch], gaps[batch]
        distances, rows = up_to(index, asked, depth)
        for column in np.flatnonzero(wanted.any(axis=0)).tolist():
            lacking, most = np.flatnonzero(wanted[:, column]), min(k, int(counts[column]))
            near, donors = _first_of(held[column], distances[lacking], rows[lacking], most)
            # Past an undefined distance there are only more of them.
            short = np.isinf(near[:, -1]) & np.isfinite(distances[lacking, -1])
            if short.any():
                among = Filters(allowed=held[column])
                near[short], donors[short] = up_to(index, asked[lacking[short]], most, among)
            yield Donors(column, batch[lacking], near, donors)


def _first_of(eligible: Bools, distances: Floats, rows: Ints, k: int) -> tuple[Floats, Ints]:
    kept = eligible[rows]
    places = np.arange(len(rows))[:, None], np.argsort(~kept, axis=1, kind="stable")[:, :k]
    return np.where(kept[places], distances[places], np.inf), rows[places]
