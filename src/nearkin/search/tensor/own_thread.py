"""A lasting thread for PyTorch's work.

It has none of a caller's autocast, default device or gradient mode. A forked child starts another,
and so gets new OpenMP workers where it would wait for ever on its parent's. The thread never ends,
because one that is ending holds a lock in MKL, which a child forked just then would inherit.
"""

import os
from collections.abc import Callable
from concurrent.futures import Future, wait
from functools import cache
from queue import SimpleQueue
from threading import Thread
from typing import TypeAlias

import torch

from nearkin.search.threads import POLL_SECONDS, failure_of

_Outcome: TypeAlias = Future[BaseException | None]
_Job: TypeAlias = tuple[Callable[[], None], _Outcome]


def on_own_thread(work: Callable[[], None], cancel: Callable[[], None]) -> None:
    """Do the work and raise its error. On Ctrl-C, `cancel` must bring it to a quick end."""
    outcome: _Outcome = Future()
    _jobs(os.getpid(), torch.get_num_threads()).put((work, outcome))
    try:
        while wait([outcome], POLL_SECONDS).not_done:
            pass
    except BaseException:
        cancel()
        if not outcome.cancel():
            wait([outcome])  # Python aborts if it exits under a thread that is inside PyTorch.
        raise
    if (failure := outcome.result()) is not None:
        raise failure


@cache
def _jobs(process: int, n_threads: int) -> SimpleQueue[_Job]:
    """A thread keeps the count of OpenMP workers that it began with, so each count has its own."""
    jobs: SimpleQueue[_Job] = SimpleQueue()

    def serve() -> None:
        while True:
            _do(*jobs.get())

    Thread(target=serve, name="nearkin-torch", daemon=True).start()
    return jobs


def _do(work: Callable[[], None], outcome: _Outcome) -> None:
    if outcome.set_running_or_notify_cancel():
        outcome.set_result(failure_of(work))
