"""What an engine is."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from typing import NamedTuple, Protocol

from nearkin.search.kernels.arrays import Doubles, Ints
from nearkin.search.kernels.collect import Batch, Shortlists
from nearkin.search.kernels.exact import Pairs
from nearkin.search.kernels.margins import Margins
from nearkin.search.kernels.row_filter import RowFilter
from nearkin.search.kernels.row_map import IDENTITY, RowMap
from nearkin.search.kernels.tile import HEIGHT
from nearkin.search.matrices import Array
from nearkin.search.table import Nearest, NeighborTable


class Screen(NamedTuple):
    """An engine made ready for one batch of queries."""

    pairs: Pairs
    margins: Margins
    run: Callable[[Batch, Shortlists], None]
    """Offers the lists every place within their limits. It may be run more than once."""
    refresh: partial[None] | None = None
    """Makes it ready again after the queries in `pairs` were overwritten, if it can be."""


class Cost(NamedTuple):
    """What one query takes, roughly. This sizes batches and decides on threads."""

    nanoseconds: float
    numbers_held: int
    threads_help: bool = True
    rows_divide: bool = False
    """Whether threads can share out the stored rows, and not only the queries."""
    most_queries: int = 32 * HEIGHT
    """Enough to repay fetching each block of rows: the 128-column line of benchmarks/search.py."""


class Waiting(NamedTuple):
    """A shortlist of room * k + spare, on which lower bounds wait until the limit is tight."""

    room: int
    spare: int
    measured_first: int
    """Times k. The better the bounds rank the rows, the fewer it takes to find a good limit."""


class Engine(Protocol):
    """The stored rows, arranged for searching. It never changes, so threads share it freely."""

    cost: Cost
    row_map: RowMap = IDENTITY
    lower_bounds: Waiting | None = None
    """Set where the scores are only lower bounds, and not close to the distances."""
    refreshes: bool = False
    """Whether to keep its screens for single queries. They must have a `refresh`."""

    def screen(self, queries: Array) -> Screen: ...

    def best_order(self, queries: Array, n_jobs: int | None) -> Ints | None:
        """An order in which these queries are answered faster, if there is one."""
        return None


class DeviceEngine(ABC):
    """An engine that also measures and ranks, and so has no screen to hand to the CPU's kernels."""

    @abstractmethod
    def nearest(self, queries: Array, rules: RowFilter, k: int) -> Nearest:
        """For queries that are a tensor, as tensors beside them."""

    @abstractmethod
    def within(self, queries: Array, rules: RowFilter, radii: Doubles) -> NeighborTable: ...
