"""Predicting for data of any length, a batch at a time, here or on other machines."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import polars as pl

from nearkin.model.prediction.columns import beside, predict
from nearkin.model.prediction.input_check import InputCheck
from nearkin.model.prediction.options import PredictOptions
from nearkin.model.state import State
from nearkin.reading import ReadOptions, Table, cells_for, read_batches

Predict: TypeAlias = Callable[
    [State, Iterable[pl.DataFrame], PredictOptions], Iterator[pl.DataFrame]
]
"""Gives the prediction columns for each frame of features, in order."""


class Batch(NamedTuple):
    rows: pl.DataFrame
    unanswered: int
    notes: tuple[str, ...]
    warnings: tuple[str, ...]


def predict_here(
    state: State, frames: Iterable[pl.DataFrame], asked: PredictOptions
) -> Iterator[pl.DataFrame]:
    return (predict(state, features, asked) for features in frames)


def predict_in_batches(
    state: State,
    data: Any,
    options: ReadOptions,
    asked: PredictOptions,
    check: InputCheck,
    where: Predict = predict_here,
    output: Path | None = None,
) -> Iterator[Batch]:
    """`check` has seen every row once the batches have run out. Cells suit the `output`."""
    caveats = list(asked.caveats(state))
    waiting: deque[Table] = deque()

    def frames() -> Iterator[pl.DataFrame]:
        required = state.predictor.inputs
        for table in read_batches(data, options, layout=state.layout, required=required):
            waiting.append(table)
            check.count(features := state.inputs_of(table))
            yield features

    for ours in where(state, frames(), asked):
        table = waiting.popleft()
        doubts = (*caveats, *(doubt.message for doubt in table.doubts))
        yield Batch(
            beside(cells_for(table, output), ours),
            ours["prediction"].null_count(),
            table.notes,
            doubts,
        )
