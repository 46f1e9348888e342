"""Running an engine over batches of queries, and assembling what the shortlists hold."""

from typing import NamedTuple

import numpy as np

from nearkin.search.engines.copies import has_many_copies, linked_copies
from nearkin.search.engines.protocol import DeviceEngine, Engine, Screen
from nearkin.search.engines.scans import FormulaScan
from nearkin.search.kernels.arrays import Doubles, Flags, Ints
from nearkin.search.kernels.collect import (
    GIVEN_UP,
    LARGEST_OFFER,
    Batch,
    RadiusHits,
    Shortlists,
    sort_hits,
)
from nearkin.search.kernels.exact import COSINE, DensePairs, ScalarPairs
from nearkin.search.kernels.row_filter import KEEP_ALL, RowFilter
from nearkin.search.kernels.row_map import RowMap, share_with_copies
from nearkin.search.kernels.tile import HEIGHT
from nearkin.search.matrices import Array, Matrix
from nearkin.search.single import SingleQuerySearch
from nearkin.search.table import ABSENT, Nearest, NeighborTable, empty_nearest, nearest_of
from nearkin.search.threads import Workload, run_batches, thread_count

_MOST_NUMBERS_HELD = 2**20
_QUERIES_ORDERED_AT_ONCE = 2**17
_NANOSECONDS_PER_CANDIDATE = 40
_FIRST_ROOM_PER_QUERY = 256
# With no batch to share each fetch, a query takes about this many times as long.
_UNBATCHED_SLOWDOWN = 4
_NEVER_CANCELLED = np.zeros(1, np.bool_)


class DeviceSearch(NamedTuple):
    """As `Search`, for an engine that makes its own batches."""

    engine: DeviceEngine
    queries: Array
    rules: RowFilter

    def nearest(self, k: int) -> Nearest:
        return self.engine.nearest(self.queries, self.rules, k)

    def within(self, radii: Doubles) -> NeighborTable:
        return self.engine.within(self.queries, self.rules, radii)


class Search(NamedTuple):
    """Checked queries, and the engine that will answer them."""

    engine: Engine
    n_rows: int
    queries: Array
    rules: RowFilter
    n_jobs: int | None

    def nearest(self, k: int) -> Nearest:
        """Where the stored rows repeat, the queries may too, and one then asks for its copies."""
        is_plain = self.rules is KEEP_ALL and isinstance(self.queries, np.ndarray)
        if not (is_plain and len(self.engine.row_map.nexts) and has_many_copies(self.queries)):
            return self._nearest(k)
        firsts = linked_copies(self.queries)[0]
        is_first = firsts == np.arange(len(firsts))
        distances, rows = self._replace(queries=self.queries[is_first])._nearest(k)
        places = (np.cumsum(is_first) - 1)[firsts]
        return distances.take(places, axis=0), rows.take(places, axis=0)

    def _nearest(self, k: int) -> Nearest:
        count = self.queries.shape[0]
        distances, rows = empty_nearest(count, k)
        if 0 < count <= HEIGHT:
            self._few_nearest(distances, rows)
            return distances, rows
        for start in range(0, count, _QUERIES_ORDERED_AT_ONCE):
            window = slice(start, min(start + _QUERIES_ORDERED_AT_ONCE, count))
            self._many_nearest(window, distances, rows)
        return distances, rows

    def nearest_to_copies(self, k: int) -> Nearest:
        """A self-search without filters, in which the copies of a row are one query."""
        distances, rows = empty_nearest(self.n_rows, k)
        firsts, nexts = self.engine.row_map
        stride = max(HEIGHT, _MOST_NUMBERS_HELD // (k + self.queries.shape[1]))
        for start in range(0, len(firsts), stride):
            distinct = RowMap(firsts[start : start + stride], nexts)
            search = self._replace(queries=self.queries[distinct.firsts], rules=KEEP_ALL)
            share_with_copies(distinct, search._nearest(k + 1), distances, rows)
        return distances, rows

    def for_single_queries(self, k: int) -> SingleQuerySearch | None:
        """Reusable arrays for more one-query searches like this one, if they would serve."""
        nanoseconds = _UNBATCHED_SLOWDOWN * self.engine.cost.nanoseconds
        if not (self.engine.refreshes and Workload.is_brief(nanoseconds)):
            return None
        screen, batch = self._prepare(slice(0, 1), _NEVER_CANCELLED)
        lists = self._shortlists(*empty_nearest(1, k))
        return SingleQuerySearch(screen, batch, lists)

    def within(self, radii: Doubles) -> NeighborTable:
        found: dict[int, NeighborTable] = {}
        room_per_query = _FIRST_ROOM_PER_QUERY
        workload = self._workload(len(radii), _FIRST_ROOM_PER_QUERY)

        def answer(span: slice) -> None:
            nonlocal room_per_query
            n_queries = span.stop - span.start
            screen, batch = self._prepare(span, workload.cancelled)
            hits = RadiusHits.empty(radii[span], n_queries * room_per_query)
            screen.run(batch, Shortlists.for_radius(hits, screen.margins))
            if (total := int(hits.total[0])) > len(hits.rows):
                room_per_query = 2 * total // n_queries  # So that later batches need one try.
                hits = RadiusHits.empty(radii[span], total)
                screen.run(batch, Shortlists.for_radius(hits, screen.margins))
            found[span.start] = _as_table(hits)

        run_batches(answer, workload, self.n_jobs)
        return NeighborTable.joined([found[start] for start in sorted(found)])

    def _many_nearest(self, window: slice, distances: Doubles, rows: Ints) -> None:
        """Share a window of the queries among the threads."""
        k, count = rows.shape[1], window.stop - window.start
        workload = self._workload(count, self._capacity(k))
        dense = isinstance(self.queries, np.ndarray)
        order = self.engine.best_order(self.queries[window], self.n_jobs) if dense else None

        def answer(span: slice) -> None:
            which = slice(window.start + span.start, window.start + span.stop)
            if order is None:
                self._fill(*self._prepare(which, workload.cancelled), distances[which], rows[which])
                return
            chosen = window.start + order[span]
            found = empty_nearest(len(chosen), k)
            self._fill(*self._prepare(chosen, workload.cancelled), *found)
            distances[chosen], rows[chosen] = found

        run_batches(answer, workload, self.n_jobs)

    def _few_nearest(self, distances: Doubles, rows: Ints) -> None:
        """Too few queries to share out. If they take long, share out the stored rows instead."""
        cost, (count, k) = self.engine.cost, rows.shape
        all_queries = slice(0, count)
        nanoseconds = _UNBATCHED_SLOWDOWN * count * cost.nanoseconds
        if Workload.is_brief(nanoseconds):
            self._fill(*self._prepare(all_queries, _NEVER_CANCELLED), distances, rows)
            return
        if not cost.rows_divide:
            self._many_nearest(all_queries, distances, rows)
            return
        parts = thread_count(self.n_jobs)
        workload = Workload(parts, largest_batch=1, granule=1, nanoseconds=nanoseconds)
        found = [empty_nearest(count, k) for _ in range(parts)]

        def answer(span: slice) -> None:
            screen, batch = self._prepare(all_queries, workload.cancelled)
            self._fill(screen, batch._replace(part=span.start, parts=parts), *found[span.start])

        run_batches(answer, workload, parts)
        distances[:], rows[:] = nearest_of(found, k)

    def _fill(self, screen: Screen, batch: Batch, distances: Doubles, rows: Ints) -> None:
        lists = self._shortlists(distances, rows)
        screen.run(batch, lists)
        if (fewest := lists.found.min()) == GIVEN_UP:
            self._scan_the_rest(batch, lists)
        if fewest < rows.shape[1]:
            unfilled = np.arange(rows.shape[1]) >= lists.found[:, None]
            distances[unfilled], rows[unfilled] = np.inf, ABSENT

    def _scan_the_rest(self, batch: Batch, lists: Shortlists) -> None:
        """A search of its own, as it may take far longer than was planned for, and need threads."""
        assert isinstance(batch.pairs, DensePairs | ScalarPairs)
        (formula, queries, stored), (again,) = batch.pairs, (lists.found == GIVEN_UP).nonzero()
        scan = FormulaScan(Matrix(stored.values, np.inf), formula, as_units=formula.kind == COSINE)
        rules, k = batch.rules.for_queries(again), lists.rows.shape[1]
        search = self._replace(engine=scan, queries=queries.values[again], rules=rules)
        lists.distances[again], lists.rows[again] = search._nearest(k)
        lists.found[again] = k

    def _prepare(self, which: slice | Ints, stop: Flags) -> tuple[Screen, Batch]:
        queries, rules = self.queries, self.rules.for_queries(which)
        # Slicing a sparse matrix is slow.
        whole = isinstance(which, slice) and which.stop - which.start == queries.shape[0]
        screen = self.engine.screen(queries if whole else queries[which])
        return screen, Batch(screen.pairs, screen.margins, self.engine.row_map, rules, stop)

    def _shortlists(self, distances: Doubles, rows: Ints) -> Shortlists:
        k, row_map = rows.shape[1], self.engine.row_map
        capacity = self._capacity(k)
        if len(row_map.nexts):  # Fewer than k places may hold the k nearest rows.
            first_round = 1 + k * len(row_map.firsts) // self.n_rows
        elif waiting := self.engine.lower_bounds:
            first_round = waiting.measured_first * k
        else:
            first_round = capacity + LARGEST_OFFER
        return Shortlists.for_nearest(distances, rows, capacity, first_round)

    def _capacity(self, k: int) -> int:
        waiting = self.engine.lower_bounds
        return min(waiting.room * k + waiting.spare if waiting else 2 * k + 8, self.n_rows)

    def _workload(self, count: int, candidates: int) -> Workload:
        cost = self.engine.cost
        nanoseconds = cost.nanoseconds + _NANOSECONDS_PER_CANDIDATE * candidates
        affordable = _MOST_NUMBERS_HELD // (cost.numbers_held + candidates)
        return Workload(
            count,
            largest_batch=max(1, min(cost.most_queries, affordable)),
            granule=HEIGHT,
            nanoseconds=count * nanoseconds if cost.threads_help else 0,
        )


def _as_table(hits: RadiusHits) -> NeighborTable:
    total = hits.total[0]
    counts = np.bincount(hits.queries[:total], minlength=len(hits.radii))
    distances, rows = np.empty(total + counts.max()), np.empty(total + counts.max(), np.int64)
    offsets = np.concatenate([[0], np.cumsum(counts)])
    sort_hits(hits, offsets[:-1].copy(), distances, rows)
    return NeighborTable(offsets, distances[:total], rows[:total])
