"""Reaching a cluster and waiting on it. A failure is a message, and never a partial answer."""

import time
import uuid
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from typing import Any

from distributed import Client, Future, KilledWorker

from nearkin.errors import NearkinError

_SECONDS_TO_CONNECT = 10
# Long enough for a nanny or a cluster manager to start a lost worker again.
_SECONDS_WITHOUT_WORKERS = 60
_POLL_SECONDS = 1


def connect(address: str, *, as_default: bool = False) -> Client:
    try:
        return Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=as_default)
    except (OSError, ValueError) as error:
        raise NearkinError(
            f"Cannot reach a Dask scheduler at {address!r} ({error}). Give the address that "
            "`dask scheduler` printed, such as tcp://10.0.0.5:8786."
        ) from error


def submit(client: Client, task: Callable[..., Any], *arguments: Any) -> Future:
    """Run a task where its largest argument is.

    Dask sends many tasks of one name to any idle worker, with their arguments after them, so
    each gets a name of its own. Naming a worker instead would leave the task waiting for ever, if
    the cluster were once to have no workers.
    """
    with sending_data():
        return client.submit(task, *arguments, key=(f"nearkin-{uuid.uuid4().hex}", 0))


def send(client: Client, value: Any) -> Future:
    return submit(client, lambda: value)


def count_threads(client: Client) -> int:
    """The cluster's threads, once it has any."""
    deadline = time.monotonic() + _SECONDS_WITHOUT_WORKERS
    while not (counts := client.nthreads()):
        if time.monotonic() > deadline:
            raise NearkinError("The cluster has no workers. Start some with `dask worker ADDRESS`.")
        time.sleep(_POLL_SECONDS / 10)
    return sum(counts.values())


def result_of(future: Future) -> Any:
    while True:
        try:
            return future.result(timeout=_POLL_SECONDS)
        except TimeoutError:
            if future.status == "error":  # It was the task's own.
                raise
            count_threads(future.client)
        except KilledWorker as error:
            raise NearkinError(
                "Workers died again and again on one task, most likely for want of memory. "
                "Use more shards or more workers."
            ) from error
        except CancelledError as error:
            raise NearkinError(
                f"The cluster has lost this work ({error}). Connect and build the index again."
            ) from error


def in_order(futures: Iterable[Future], ahead: int) -> Iterator[Any]:
    """The results of lazily submitted work. Only so many are ever waiting, which bounds memory."""
    waiting: deque[Future] = deque()
    for future in futures:
        waiting.append(future)
        if len(waiting) > ahead:
            yield result_of(waiting.popleft())
    while waiting:
        yield result_of(waiting.popleft())


@contextmanager
def sending_data() -> Iterator[None]:
    """Data goes inside a task on purpose. Scattered data could not be had again if it were lost."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        yield
