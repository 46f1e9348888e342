"""A segment's engine, which is built only once that pays."""

import logging
import os
from collections.abc import Callable
from threading import Lock
from typing import Any

from nearkin.search.engines import Choice, is_cpu
from nearkin.search.engines.protocol import Engine
from nearkin.search.engines.unpacked import UnpackedEngine
from nearkin.search.kernels.tile import ADD_PRODUCT
from nearkin.search.matrices import Matrix
from nearkin.search.metrics import Metric

logger = logging.getLogger(__name__)

# Packing costs about as much as this many queries of the unpacked rows, on the 128-column lines of
# benchmarks/search.py.
_MOST_QUERIES_UNPACKED = 4
# A smaller build takes no time worth saving, and a larger one should not hold up a search.
_VALUES_THAT_WAIT = range(2**22, 2**25)


def can_wait(requested: str, stored: Matrix, metric: Metric, device: Any) -> bool:
    """Whether to leave the build to a search."""
    is_plain = requested == "auto" and is_cpu(device) and not stored.is_sparse
    return is_plain and metric.step == ADD_PRODUCT and stored.values.size in _VALUES_THAT_WAIT


class LazyEngine:
    """A first search of a few queries does without the engine. Any other builds it."""

    def __init__(
        self, choose: Callable[[], Choice], stored: Matrix, metric: Metric, n_jobs: int | None
    ) -> None:
        self._choose, self._job = choose, (stored, metric, n_jobs)
        self._built: tuple[str, Engine] | None = None
        self._was_searched = False
        # By process, as a forked child may inherit one that is held.
        self._locks: dict[int, Lock] = {}

    def built(self) -> tuple[str, Engine]:
        """The engine's name, and the engine."""
        if self._built is None:
            with self._locks.setdefault(os.getpid(), Lock()):
                self._built = self._built or self._build()
        return self._built

    @property
    def is_built(self) -> bool:
        return self._built is not None

    def for_search(self, n_queries: int) -> Engine:
        if self._built or self._was_searched or n_queries > _MOST_QUERIES_UNPACKED:
            return self.built()[1]
        self._was_searched = True
        return UnpackedEngine(*self._job)

    def _build(self) -> tuple[str, Engine]:
        choice = self._choose()
        logger.debug("Using the %s engine: %s", choice.engine, choice.reason)
        return choice.engine, choice.build(*self._job)
