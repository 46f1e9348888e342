"""Running independent fits side by side."""

from collections.abc import Callable, Sequence
from typing import Any

from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits

from nearkin.search.threads import thread_count


def side_by_side(jobs: Sequence[Callable[[], Any]]) -> list[Any]:
    """The jobs' results, in order. The cores are shared out among the jobs that run at once.

    Much of a fit is small arrays, which one core gets through as fast as many, so whole fits in
    threads use a machine better than each fit's own threads do.
    """
    cores = thread_count(None)
    at_once = min(cores, len(jobs))
    with threadpool_limits(cores // at_once):
        return Parallel(n_jobs=at_once, require="sharedmem")(delayed(job)() for job in jobs)
