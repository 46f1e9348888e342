"""Running batches side by side.

Threads last for one call, so there is no pool for concurrent searches to share or for a forked
child to inherit. The calling thread only waits, which leaves it free to take Ctrl-C.
"""

import os
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, lru_cache
from numbers import Integral
from queue import Empty, SimpleQueue
from threading import Thread
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from nearkin.errors import NearkinError

# A shorter job would not win back the time that it takes to start threads and wake from waiting.
_NANOSECONDS_WORTH_THREADS = 500_000
# A wait with no timeout ignores Ctrl-C on Windows, or when the signal lands on another thread.
POLL_SECONDS = 0.1
# A batch of this many values is still in cache for a second pass.
_VALUES_PER_BATCH = 2**18
_LIMITING_VARIABLES = ("OMP_NUM_THREADS", "NUMBA_NUM_THREADS")


@dataclass(frozen=True)
class Workload:
    """Some rows to be worked through in batches."""

    count: int
    largest_batch: int
    granule: int
    """A batch larger than this is rounded up to a multiple of it."""
    nanoseconds: float
    """A rough time for the whole. Zero keeps it on the calling thread."""
    cancelled: NDArray[np.bool_] = field(default_factory=lambda: np.zeros(1, np.bool_))
    """Set once the result is no longer wanted."""

    @classmethod
    def over_values(cls, count: int, values_each: int, granule: int) -> Self:
        """A simple pass over items of so many values, at about a nanosecond for each."""
        largest_batch = max(granule, _VALUES_PER_BATCH // values_each)
        return cls(count, largest_batch, granule, nanoseconds=count * values_each)

    @staticmethod
    def is_brief(nanoseconds: float) -> bool:
        return nanoseconds < _NANOSECONDS_WORTH_THREADS

    def batch_starts(self, n_threads: int) -> range:
        """Batches of even size, as many for one thread as for another."""
        rounds = -(-self.count // (self.largest_batch * n_threads))
        size = -(-self.count // (rounds * n_threads))
        if size > self.granule:
            size += -size % self.granule
        return range(0, self.count, size)


def run_batches(task: Callable[[slice], None], workload: Workload, n_jobs: int | None) -> None:
    """Call `task` once for each batch. The first error, or Ctrl-C, cancels the rest."""
    if workload.count == 0:
        return
    brief = workload.is_brief(workload.nanoseconds)
    n_threads = 1 if brief else thread_count(n_jobs)
    starts = workload.batch_starts(n_threads)
    pending = iter(starts)

    def work() -> None:
        for start in pending:
            if workload.cancelled[0]:
                return
            task(slice(start, min(start + starts.step, workload.count)))

    if brief:
        work()
        return
    try:
        _in_threads(work, min(n_threads, len(starts)))
    except BaseException:
        workload.cancelled[0] = True
        raise


def _in_threads(work: Callable[[], None], n_threads: int) -> None:
    """Wait until every thread is done or one has failed.

    An executor would refuse work from a thread that outlives the main one.
    """
    outcomes: SimpleQueue[BaseException | None] = SimpleQueue()
    for _ in range(n_threads):
        Thread(target=lambda: outcomes.put(failure_of(work)), name="nearkin").start()
    while n_threads:
        try:
            failure = outcomes.get(timeout=POLL_SECONDS)
        except Empty:
            continue
        if failure is not None:
            raise failure
        n_threads -= 1


def failure_of(work: Callable[[], None]) -> BaseException | None:
    """Do the work, and return any error for the waiting thread to raise."""
    try:
        work()
    except BaseException as error:
        return error
    return None


def check_n_jobs(n_jobs: Any) -> None:
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise NearkinError(f"n_jobs is {n_jobs!r}. Give a number of threads, or None for all.")


def thread_count(n_jobs: int | None) -> int:
    """The threads that `n_jobs` asks for. As in joblib, -1 is all and -2 is all but one."""
    if n_jobs is not None and n_jobs > 0:
        return int(n_jobs)
    # joblib limits its worker processes through variables, and threadpoolctl through libraries.
    settings = [os.environ.get(name, "") for name in _LIMITING_VARIABLES]
    limits = [int(setting) for setting in settings if setting.isdecimal()]
    limits += [library.num_threads for library in _threaded_libraries(len(sys.modules))]
    allowed = min([_cores(), *filter(None, limits)])
    return allowed if n_jobs is None else max(1, allowed + 1 + int(n_jobs))


@cache
def _cores() -> int:
    from joblib import cpu_count  # It knows about affinity and container quotas.

    return cpu_count()


@lru_cache(maxsize=1)
def _threaded_libraries(n_modules: int) -> list[Any]:
    """The BLAS and OpenMP libraries loaded. Finding them is slow, and only imports add any."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().lib_controllers
