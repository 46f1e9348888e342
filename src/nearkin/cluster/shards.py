"""The sharded index: a segment on a worker for each span of the rows.

A shard is the result of a task, so Dask keeps it while the index holds its future, and runs the
task again if its worker is lost. Each shard finds its own exact nearest rows under their global
numbers, and any order of merging those by (distance, row number) gives the same answer.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from distributed import Client, Future

from nearkin.cluster.sources import source_of
from nearkin.cluster.waiting import count_threads, in_order, result_of, send, submit
from nearkin.errors import NearkinError
from nearkin.search import NeighborTable, Searchable
from nearkin.search.kernels.arrays import Doubles, Ints
from nearkin.search.kernels.row_filter import KEEP_ALL, RowFilter, Tags
from nearkin.search.matrices import Array, Matrix
from nearkin.search.segment import Recipe, Segment
from nearkin.search.table import Nearest, empty_nearest, nearest_of

# Small enough to build, move and rebuild in seconds.
_MOST_BYTES_PER_SHARD = 2**29
_MOST_NUMBERS_PER_BATCH = 2**20
_MOST_QUERIES_PER_BATCH = 8192
_BATCHES_AHEAD = 2
_FAN_IN = 8
_NONE = slice(0, 0)


class ShardedIndex(Searchable):
    """Exact search over rows that are spread among the workers of a Dask cluster.

    The answers are those of `nearkin.Index` on the same rows, bit for bit.

    Parameters
    ----------
    client : distributed.Client
        The cluster, which must be on a trusted network.
    X_or_paths : paths, Dask array, array-like or SciPy sparse matrix
        The rows. Paths are `.npy` or Parquet files, folders of them or patterns, which the workers
        read. Rows are numbered on through the files.
    metric : str or callable, default="euclidean"
        As in `nearkin.Index`, except "precomputed".
    shards : int, optional
        How many even parts to cut the rows into. By default, as many for each worker's thread as
        keep a part under 512 MiB.
    p : float, default=2
        The power of the "minkowski" metric.
    metric_params : dict, optional
        The metric's other parameters.
    engine : str, default="auto"
        How each shard is searched, as in `nearkin.Index`.
    device : str, optional
        Where each worker screens, such as "cuda". By default, its CPU.

    Examples
    --------
    >>> from distributed import Client
    >>> local = {"protocol": "tcp", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    >>> with Client(processes=False, **local) as client:
    ...     ShardedIndex(client, [[0, 0], [3, 4], [6, 8]], shards=2).search([[3, 4]], k=2)
    (array([[0., 5.]]), array([[1, 0]]))
    """

    def __init__(
        self,
        client: Client,
        X_or_paths: Any,
        metric: str | Callable[..., float] = "euclidean",
        shards: int | None = None,
        *,
        p: float | None = 2,
        metric_params: Mapping[str, Any] | None = None,
        engine: str = "auto",
        device: str | None = None,
    ) -> None:
        if not isinstance(client, Client):
            raise NearkinError("The first argument must be a distributed.Client.")
        if shards is not None and (not isinstance(shards, Integral) or shards < 1):
            raise NearkinError(f"shards is {shards!r}. Give a whole number, 1 or more.")
        # A task has one of its worker's threads.
        recipe = Recipe(metric, p, metric_params, engine, device, n_jobs=1)
        if recipe.metric.is_precomputed:
            raise NearkinError("Precomputed distances cannot be sharded. Use nearkin.Index.")
        self._corpus = _build(client, X_or_paths, recipe, shards)

    def __repr__(self) -> str:
        corpus = self._corpus
        return f"<ShardedIndex of {len(self):,} x {corpus.width:,} by {corpus.recipe.metric.name}>"

    def __deepcopy__(self, memo: Any) -> "ShardedIndex":
        return self  # It never changes.


class _Shard(NamedTuple):
    rows: slice
    segment: Future


class _Batch(NamedTuple):
    span: slice
    queries: Future


@dataclass(frozen=True)
class _Shards:
    client: Client
    recipe: Recipe
    width: int
    n_numbers: int
    shards: Sequence[_Shard]

    def __len__(self) -> int:
        return self.n_numbers

    def numbers(self) -> Ints:
        return np.arange(self.n_numbers, dtype=np.int64)

    def rows(self) -> Array:
        raise NearkinError("The rows of a sharded index stay on the workers. Pass queries as X.")

    @property
    def home(self) -> None:
        """Queries go to the workers as arrays."""

    def fast_path(self, Q: Any, k: Any) -> None:
        return None

    def nearest(self, queries: Matrix | None, rules: RowFilter, k: int) -> Nearest:
        distances, rows = empty_nearest(self.n_numbers if queries is None else len(queries), k)
        merge, start = partial(nearest_of, k=k), 0
        for found in self._answers(Segment.nearest, lambda _: k, merge, queries, rules, k):
            span = slice(start, start := start + len(found[0]))
            distances[span], rows[span] = found
        return distances, rows

    def within(self, queries: Matrix | None, rules: RowFilter, radii: Doubles) -> NeighborTable:
        union = NeighborTable.union
        tables = self._answers(Segment.within, radii.__getitem__, union, queries, rules, 1)
        return NeighborTable.joined(list(tables))

    def _answers(
        self,
        search: Callable[..., Any],
        k_or_radii: Callable[[slice], Any],
        merge: Callable[[list[Any]], Any],
        queries: Matrix | None,
        rules: RowFilter,
        k: int,
    ) -> Iterator[Any]:
        """Search every shard for a batch at a time, and merge the results."""
        client = self.client

        def answer(batch: _Batch) -> Future:
            side = rules.for_rows(_NONE).for_queries(batch.span)
            own_rows = batch.span if queries is None else None
            request = _Request(search, k_or_radii(batch.span), side, own_rows)
            found = [
                submit(client, request.run, shard.segment, batch.queries, stored_side)
                for shard, stored_side in zip(self.shards, stored_sides, strict=True)
            ]
            while len(found) > 1:
                groups = (found[at : at + _FAN_IN] for at in range(0, len(found), _FAN_IN))
                found = [submit(client, merge, group) for group in groups]
            return found[0]

        # The stored rows' side of the filters goes out once, and not with every batch.
        stored_sides = [
            None if rules.keeps_all else send(client, rules.for_queries(_NONE).for_rows(shard.rows))
            for shard in self.shards
        ]
        size = max(1, min(_MOST_QUERIES_PER_BATCH, _MOST_NUMBERS_PER_BATCH // (self.width + k)))
        return in_order(map(answer, self._batches(queries, size)), _BATCHES_AHEAD)

    def _batches(self, queries: Matrix | None, size: int) -> Iterator[_Batch]:
        if queries is None:
            for rows, segment in self.shards:
                for span in _spans(rows, size):
                    yield _Batch(span, submit(self.client, partial(_own_rows, span), segment))
            return
        for span in _spans(slice(0, len(queries)), size):
            yield _Batch(span, send(self.client, Matrix(queries.array[span], queries.magnitude)))


@dataclass(frozen=True)
class _Request:
    """A search with its k or radii, and the queries' side of the filters."""

    search: Callable[..., Any]
    k_or_radii: int | Doubles
    side: RowFilter
    own_rows: slice | None
    """In a self-search, the numbers of the rows that are the queries."""

    def run(self, segment: Segment, queries: Matrix, stored_side: RowFilter | None) -> Any:
        # Copies, since an array that came over the network may be read-only.
        stored, side, k_or_radii = deepcopy((stored_side or KEEP_ALL, self.side, self.k_or_radii))
        pairs = zip(stored[1:], side[1:], strict=True)
        rules = RowFilter(stored.allowed, *(Tags(a.stored, b.queries) for a, b in pairs))
        if own := self.own_rows:
            rules = rules.without_selves(segment.all_numbers(), np.arange(own.start, own.stop))
        return self.search(segment, queries, rules, k_or_radii)


def _build(client: Client, given: Any, recipe: Recipe, n_shards: int | None) -> _Shards:
    n_threads = count_threads(client)
    (n_rows, width), n_bytes, span = source_of(client, given, allow_nan=recipe.metric.takes_nan)
    if not (n_rows and width):
        raise NearkinError("X has no rows or no columns, so there is nothing to search.")
    n_shards = n_shards or n_threads * -(-n_bytes // (n_threads * _MOST_BYTES_PER_SHARD))
    # With more shards than rows, the empty ones need no task.
    n_shards = min(max(1, n_shards), n_rows)
    edges = [n_rows * number // n_shards for number in range(n_shards + 1)]
    shards = [
        _Shard(slice(*ends), submit(client, partial(_index, recipe, *ends), span(*ends)))
        for ends in pairwise(edges)
    ]
    for ready in [submit(client, len, shard.segment) for shard in shards]:
        result_of(ready)
    return _Shards(client, recipe, width, n_rows, shards)


def _spans(rows: slice, size: int) -> Iterator[slice]:
    return (slice(at, min(at + size, rows.stop)) for at in range(rows.start, rows.stop, size))


def _index(recipe: Recipe, start: int, stop: int, rows: Any) -> Segment:
    rows = rows() if callable(rows) else rows
    try:
        return Segment.of(rows, recipe, start)
    except NearkinError as error:
        raise NearkinError(f"In the shard of rows {start:,} to {stop - 1:,}: {error}") from None


def _own_rows(span: slice, segment: Segment) -> Matrix:
    assert isinstance(segment.numbers, slice)
    first, stored = segment.numbers.start, segment.stored
    return Matrix(stored.array[span.start - first : span.stop - first].copy(), stored.magnitude)
