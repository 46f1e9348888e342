"""Running an engine over batches of queries, and assembling what the collectors hold."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nearkin.errors import NearkinError
from nearkin.search.engines.protocol import Engine, Screen
from nearkin.search.kernels.collect import (
    Batch,
    Catch,
    Groups,
    Shortlists,
    arrange_catch,
    finish_shortlists,
)
from nearkin.search.kernels.tile import HEIGHT
from nearkin.search.matrices import Matrix
from nearkin.search.table import NeighborTable
from nearkin.search.threads import Workload, run_batches

# Enough queries to repay fetching each block of rows; set on the 128-column line of
# benchmarks/search.py. Fewer go in a batch where each holds many numbers.
_MOST_QUERIES = 32 * HEIGHT
_MOST_NUMBERS_HELD = 2**20
_NANOSECONDS_PER_CANDIDATE = 40
_FIRST_ROOM_PER_QUERY = 256


class _Found(NamedTuple):
    """One batch of a radius search."""

    counts: NDArray[np.int64]
    distances: NDArray[np.float64]
    rows: NDArray[np.int64]


@dataclass(frozen=True)
class Search:
    """Checked queries, and the engine that will answer them."""

    engine: Engine
    n_rows: int
    queries: Matrix
    groups: Groups
    n_jobs: int | None

    def nearest(self, k: int) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
        distances = np.empty((len(self.queries), k))
        rows = np.empty((len(self.queries), k), np.int64)
        capacity = Shortlists.capacity_for(k, self.n_rows)

        def answer(span: slice, screen: Screen, batch: Batch) -> None:
            lists = Shortlists.empty(span.stop - span.start, k, capacity)
            screen.run(batch, lists)
            if (shortest := finish_shortlists(lists, screen.pairs, screen.margins)) < k:
                raise NearkinError(
                    f"k is {k:,}, but query {span.start + lists.counts.argmin()} has only "
                    f"{shortest:,} eligible rows. Lower k, or leave fewer rows out."
                )
            distances[span] = lists.distances.reshape(-1, capacity)[:-1, :k]
            rows[span] = lists.rows.reshape(-1, capacity)[:-1, :k]

        self._each_batch(answer, capacity)
        return distances, rows

    def within(self, radii: NDArray[np.float64]) -> NeighborTable:
        # The batches by their first query, after a seed that supplies the first offset, 0.
        found = {-1: _Found(np.zeros(1, np.int64), np.empty(0), np.empty(0, np.int64))}
        room_per_query = _FIRST_ROOM_PER_QUERY

        def answer(span: slice, screen: Screen, batch: Batch) -> None:
            nonlocal room_per_query
            n_queries = span.stop - span.start
            catch = Catch.empty(radii[span], screen.margins, n_queries * room_per_query)
            screen.run(batch, catch)
            if (total := int(catch.total[0])) > len(catch.rows):
                room_per_query = 2 * total // n_queries  # So that later batches need one try.
                catch = Catch.empty(radii[span], screen.margins, total)
                screen.run(batch, catch)
            found[span.start] = _arranged(catch)

        self._each_batch(answer, _FIRST_ROOM_PER_QUERY)
        counts, distances, rows = zip(*(found[start] for start in sorted(found)), strict=True)
        offsets = np.cumsum(np.concatenate(counts))
        return NeighborTable(offsets, np.concatenate(distances), np.concatenate(rows))

    def _each_batch(self, answer: Callable[[slice, Screen, Batch], None], candidates: int) -> None:
        cost, count = self.engine.cost, len(self.queries)
        nanoseconds = cost.nanoseconds + _NANOSECONDS_PER_CANDIDATE * candidates
        affordable = _MOST_NUMBERS_HELD // (cost.numbers_held + candidates)
        workload = Workload(
            count,
            largest_batch=max(1, min(_MOST_QUERIES, affordable)),
            granule=HEIGHT,
            nanoseconds=count * nanoseconds if cost.threads_help else 0,
        )

        def task(span: slice) -> None:
            whole = span.stop - span.start == count  # Slicing a sparse matrix is slow.
            screen = self.engine.screen(self.queries.array if whole else self.queries.array[span])
            groups = Groups(self.groups.stored, self.groups.queries[span])
            answer(span, screen, Batch(screen.pairs, screen.margins, groups, workload.cancelled))

        run_batches(task, workload, self.n_jobs)


def _arranged(catch: Catch) -> _Found:
    total = catch.total[0]
    counts = np.bincount(catch.queries[:total], minlength=len(catch.radii))
    distances, rows = np.empty(total + counts.max()), np.empty(total + counts.max(), np.int64)
    arrange_catch(catch, np.cumsum(counts) - counts, distances, rows)
    return _Found(counts, distances[:total], rows[:total])
