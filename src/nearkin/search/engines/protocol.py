"""What an engine is."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

from nearkin.search.kernels.collect import Batch, Collector
from nearkin.search.kernels.exact import Pairs
from nearkin.search.kernels.margins import Margins
from nearkin.search.matrices import Array


class Screen(NamedTuple):
    """An engine made ready for one batch of queries."""

    pairs: Pairs
    margins: Margins
    run: Callable[[Batch, Collector], None]
    """Offers a collector every row within its limits. It may be run more than once."""


class Cost(NamedTuple):
    """What one query takes, roughly. This sizes batches and decides on threads."""

    nanoseconds: float
    numbers_held: int
    threads_help: bool = True


class Engine(Protocol):
    """The stored rows, arranged for searching. It never changes, so threads share it freely."""

    cost: Cost

    def screen(self, queries: Array) -> Screen: ...
