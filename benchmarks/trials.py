"""Timing one library on one piece of work, in a process of that library's own."""

import multiprocessing
import os
import pickle
import time
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import numpy as np

from benchmarks.timing import best_time, peak_memory

QUERIES_CHECKED = 64
SECONDS_FOR_A_PART = 0.5


class Work(NamedTuple):
    file: Path
    """A pickle of the stored rows and the queries."""
    k: int
    metric: str
    with_build: bool
    threads: int


class Trial(NamedTuple):
    seconds: float
    label: str
    scaled: bool
    """Whether the time was scaled up from a part of the queries."""
    megabytes: float
    rows: np.ndarray
    """The answers to the queries that are checked."""


def checked_queries(count):
    return np.unique(np.linspace(0, count - 1, QUERIES_CHECKED).astype(int))


def rough_trial(peer, work):
    """A peer at its best setting, in about a second for each. None if it cannot do the work."""
    return _process_of(peer).submit(_rough, peer.settings, work).result()


def full_trial(peer, work, label):
    """One setting on all the queries, as the best of a few runs."""
    return _process_of(peer).submit(_full, peer.settings, work, label).result()


@cache
def _process_of(peer):
    """Libraries read their variables once, and their idle threads would slow each other."""
    inherited = {name: value for name, value in os.environ.items() if "OPENBLAS_" not in name}
    process = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
    with mock.patch.dict(os.environ, inherited | peer.variables, clear=True):
        process.submit(int).result()
    return process


def _rough(settings, work):
    X, Q = pickle.loads(work.file.read_bytes())
    found = [_estimate(setting, X, Q, work) for setting in settings(X, work.metric, work.threads)]
    return min(found, key=lambda trial: trial.seconds, default=None)


def _estimate(setting, X, Q, work):
    """Search ever more of the queries, until it is all of them or takes long enough to scale."""
    Q, k = (X, work.k + 1) if Q is None else (Q, work.k)
    count = Q.shape[0]
    setting.build(X[:2000])(Q[:64], k)
    checked, times = checked_queries(count), []
    with peak_memory() as megabytes:
        building, search = best_time(lambda: setting.build(X), seconds=SECONDS_FOR_A_PART)
        size = 4 * QUERIES_CHECKED
        while True:
            part = np.union1d(checked, np.linspace(0, count - 1, min(size, count)).astype(int))
            queries, start = Q[part], time.perf_counter()
            rows = search(queries, k)
            times.append(time.perf_counter() - start)
            if len(part) == count or times[-1] > SECONDS_FOR_A_PART:
                break
            size = int(size * np.clip(1.5 * SECONDS_FOR_A_PART / times[-1], 2, 16))
    searching = times[-1] * count / len(part)
    if searching < SECONDS_FOR_A_PART:
        searching = best_time(lambda: search(Q, k), 50, SECONDS_FOR_A_PART / 2)[0]
    seconds = searching + building * work.with_build
    rows = rows.reshape(len(part), k)[np.searchsorted(part, checked)]
    return Trial(seconds, setting.label, len(part) < count, megabytes(), rows)


def _full(settings, work, label):
    X, Q = pickle.loads(work.file.read_bytes())
    build = dict(settings(X, work.metric, work.threads))[label]
    checked, k = checked_queries((X if Q is None else Q).shape[0]), work.k
    # A peer finds each row among its own neighbours, and so is asked for one more.
    if Q is None and settings.__name__ != "nearkin":
        Q, k = X, k + 1
    with peak_memory() as megabytes:
        built = None if work.with_build else build(X)
        seconds, rows = best_time(lambda: (built or build(X))(Q, k), repeats=50)
    return Trial(seconds, label, False, megabytes(), rows.reshape(-1, k)[checked])
