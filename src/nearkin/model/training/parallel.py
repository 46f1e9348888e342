"""Running independent fits side by side."""

import logging
from collections.abc import Callable, Sequence
from typing import Any

# Fits import these on first use, to spare predictions. That must not begin on two threads at once.
import sklearn.feature_extraction.text
import sklearn.linear_model
import sklearn.svm  # noqa: F401
from joblib import Parallel, delayed, effective_n_jobs
from threadpoolctl import threadpool_limits

from nearkin.search.threads import thread_count

_log = logging.getLogger(__name__)


def run_fits(jobs: Sequence[Callable[[], Any]]) -> list[Any]:
    """The jobs' results, in order. The cores are shared out among the jobs that run at once.

    Much of a fit is small arrays, which one core gets through as fast as many, so whole fits in
    threads use a machine better than each fit's own threads do. Where the caller has chosen a
    joblib backend, such as a Dask cluster, the jobs go there instead.
    """
    cores = thread_count(None)
    at_once, results = min(cores, len(jobs)), []
    _log.info("Fitting: 0 of %d done", len(jobs))
    with threadpool_limits(cores // at_once):
        n_jobs = max(at_once, effective_n_jobs(None))
        run = Parallel(n_jobs, prefer="threads", batch_size=1, return_as="generator")
        for result in run(delayed(job)() for job in jobs):
            results.append(result)
            _log.info("Fitting: %d of %d done", len(results), len(jobs))
    return results
