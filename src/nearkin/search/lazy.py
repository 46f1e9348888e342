"""A segment's engine, which is built only once that pays."""

import logging
import os
from threading import Lock

from nearkin.search.engines import Choice, Job, choose_engine, is_cpu
from nearkin.search.engines.protocol import DeviceEngine, Engine
from nearkin.search.engines.unpacked import UnpackedEngine
from nearkin.search.kernels.tile import ADD_PRODUCT

logger = logging.getLogger(__name__)

# Packing costs about as much as this many queries of the unpacked rows, on the 128-column lines of
# benchmarks/search.py.
_MOST_QUERIES_UNPACKED = 4
# A smaller build takes no time worth saving, and a larger one should not hold up a search.
_VALUES_THAT_WAIT = range(2**22, 2**25)


class LazyEngine:
    """Where the build can wait, a first search of a few queries does without it."""

    def __init__(self, job: Job, choice: Choice | None = None) -> None:
        self._job, self._choice = job, choice
        self._engine: Engine | DeviceEngine | None = None
        self._was_searched = False
        # By process, as a forked child may inherit one that is held.
        self._locks: dict[int, Lock] = {}
        if choice or not _can_wait(job):
            self.built()

    @property
    def name(self) -> str:
        self.built()
        assert self._choice is not None
        return self._choice.engine

    @property
    def is_built(self) -> bool:
        return self._engine is not None

    def built(self) -> Engine | DeviceEngine:
        if self._engine is not None:
            return self._engine
        with self._locks.setdefault(os.getpid(), Lock()):
            if self._engine is None:
                self._choice = choice = self._choice or choose_engine(self._job)
                logger.debug("Using the %s engine: %s", choice.engine, choice.reason)
                self._engine = choice.build(*self._job.for_builder)
            return self._engine

    def for_search(self, n_queries: int) -> Engine | DeviceEngine:
        if self.is_built or self._was_searched or n_queries > _MOST_QUERIES_UNPACKED:
            return self.built()
        self._was_searched = True
        return UnpackedEngine(*self._job.for_builder)


def _can_wait(job: Job) -> bool:
    is_plain = job.requested == "auto" and is_cpu(job.device) and not job.stored.is_sparse
    return (
        is_plain and job.metric.step == ADD_PRODUCT and job.stored.values.size in _VALUES_THAT_WAIT
    )
