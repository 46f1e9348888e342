"""Timing that is fair to a peer."""

import multiprocessing
import os
import platform
import time
from concurrent.futures import ProcessPoolExecutor
from importlib.metadata import version
from unittest import mock

from nearkin.search.kernels.vectors import SHAPE
from nearkin.search.threads import thread_count

BLAS_VARIABLES = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
SECONDS_FOR_REPEATS = 2


def best_time(work, repeats=7):
    """The shortest of a few runs, and the result. Long work is repeated less."""
    times = []
    while len(times) < repeats and (len(times) < 2 or sum(times) < SECONDS_FOR_REPEATS):
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return min(times), result


def under_each_blas_setting(function, *arguments):
    """Call a function here, and again without any variables that override OpenBLAS's choices.

    They can halve or double a peer's speed. OpenBLAS reads them once, hence the fresh process.
    """
    yield function(*arguments)
    plain = {name: value for name, value in os.environ.items() if name not in BLAS_VARIABLES}
    if len(plain) < len(os.environ):
        fresh = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
        with mock.patch.dict(os.environ, plain, clear=True), fresh:
            result = fresh.submit(function, *arguments).result()
        yield result


def machine():
    libraries = ", ".join(f"{name} {version(name)}" for name in ("numba", "numpy", "scikit-learn"))
    return (
        f"{platform.machine()}, {thread_count(None)} threads, {32 * SHAPE.lanes}-bit vectors; "
        f"Python {platform.python_version()}, {libraries}"
    )
