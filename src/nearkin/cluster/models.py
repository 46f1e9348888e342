"""Models on a cluster. A model is small beside its work, so each worker gets all of it."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial

import polars as pl
from distributed import Client, Future
from joblib import parallel_config

from nearkin.cluster.waiting import connect, count_threads, in_order, send, sending_data, submit
from nearkin.model.prediction.batches import Predict
from nearkin.model.prediction.columns import predict
from nearkin.model.prediction.options import PredictOptions
from nearkin.model.state import State

_ROWS_PER_TASK = 10_000


@contextmanager
def fitting_on(address: str) -> Iterator[None]:
    """While in force, training's independent fits run on the cluster."""
    with connect(address, as_default=True) as client:
        count_threads(client)
        with parallel_config(backend="dask", client=client), sending_data():
            yield


@contextmanager
def predicting_on(address: str) -> Iterator[Predict]:
    with connect(address) as client:
        yield partial(_predict, client)


def _predict(
    client: Client, state: State, frames: Iterable[pl.DataFrame], asked: PredictOptions
) -> Iterator[pl.DataFrame]:
    n_threads, model = count_threads(client), send(client, state)

    def spread(features: pl.DataFrame) -> Future:
        # Under one name, so that Dask spreads these over the workers and copies the model there.
        with sending_data():
            parts = [
                client.submit(partial(predict, inputs=part, asked=asked), model, pure=False)
                for part in features.iter_slices(_ROWS_PER_TASK)
            ]
        return submit(client, pl.concat, parts)

    return in_order(map(spread, frames), ahead=2 * n_threads)
