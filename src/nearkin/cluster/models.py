"""Models on a cluster. A model is small beside its work, so each worker gets all of it."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import cycle

import polars as pl
from distributed import Client, Future
from joblib import parallel_config

from nearkin.cluster.waiting import connect, in_order, sending_data, threads_of
from nearkin.model.batches import Predict
from nearkin.model.predictions import Assurance
from nearkin.model.state import State

_ROWS_PER_TASK = 10_000


@contextmanager
def fitting_on(address: str) -> Iterator[None]:
    """While in force, training's independent fits run on the cluster."""
    with connect(address, as_default=True) as client:
        threads_of(client)
        with parallel_config(backend="dask", client=client), sending_data():
            yield


@contextmanager
def predicting_on(address: str) -> Iterator[Predict]:
    with connect(address) as client:
        yield partial(_predict, client)


def _predict(
    client: Client, state: State, frames: Iterable[pl.DataFrame], asked: Assurance
) -> Iterator[pl.DataFrame]:
    threads = threads_of(client)
    with sending_data():
        resident = client.submit(lambda: state, pure=False)
    turns = cycle(threads)

    def submit(features: pl.DataFrame) -> Future:
        # A task goes to the worker that has the model unless it is told otherwise.
        parts = [
            client.submit(
                partial(State.predictions, features=part, asked=asked),
                resident,
                workers=[next(turns)],
                allow_other_workers=True,
                pure=False,
            )
            for part in features.iter_slices(_ROWS_PER_TASK)
        ]
        return client.submit(pl.concat, parts, pure=False)

    with sending_data():
        yield from in_order(map(submit, frames), ahead=len(threads))
