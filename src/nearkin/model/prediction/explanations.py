"""`explain`: the stored rows behind a prediction, with their real shares of the vote."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from numbers import Integral
from typing import Any

import numpy as np
import polars as pl

from nearkin.errors import NearkinError
from nearkin.learn.arrays import Floats, Ints
from nearkin.learn.tasks import Answers
from nearkin.model.options import check_count
from nearkin.model.prediction.explanation_text import explanation_lines
from nearkin.model.prediction.neighbors import Neighbor, cells_of, neighbors_of
from nearkin.model.prediction.voter_table import VoterTable, counted_batches
from nearkin.model.predictor import Predictions, Predictor
from nearkin.model.state import State
from nearkin.search import ABSENT, up_to

_KEY_COLUMNS = 5
# Each voter is several objects, so few are held at a time.
_VOTERS_PER_BATCH = 1 << 15


@dataclass(frozen=True)
class ClassVote:
    """A class's share of the vote, and the calibrated probability that comes of it."""

    label: Any
    share: float
    probability: float


@dataclass(frozen=True, repr=False)
class Explanation:
    """`neighbors` are the `voters` rows that voted, by falling share. The shares sum to 1.

    Summed by label they are the `vote`, whose largest share is the prediction unless `overturned`
    says why not. For numbers, the prediction is the share-weighted mean. `runner_up` is the
    nearest stored row of the class that came second. A row with no eligible neighbour has no
    prediction. Printed, an explanation is the few rows and `key_columns` that matter most.
    """

    row: int
    prediction: Any
    unfamiliar: bool
    values: dict[str, Any]
    neighbors: list[Neighbor]
    runner_up: Neighbor | None
    confidence: float | None = None
    vote: tuple[ClassVote, ...] = ()
    overturned: str | None = None
    voters: int = 0
    target: str = "label"
    key_columns: tuple[str, ...] = ()

    def __repr__(self) -> str:
        if "vote" not in vars(self):  # The first release pickled it, and kept too little to print.
            return f"Explanation(row={self.row}, prediction={self.prediction!r})"
        return "\n".join(line for line, _ in explanation_lines(self))


def chosen_rows(inputs: pl.DataFrame, row: int | None, most: int | None) -> range:
    check_count("--neighbors", most, least=1)
    if row is not None and not (isinstance(row, Integral) and 0 <= row < len(inputs)):
        raise NearkinError(f"--row {row} is not among the {len(inputs):,} rows, counted from 0.")
    return range(len(inputs)) if row is None else range(row, row + 1)


def explain_rows(
    state: State, inputs: pl.DataFrame, row: int | None, most: int | None = None
) -> Iterator[Explanation]:
    rows = chosen_rows(inputs, row, most)
    inputs = inputs[rows.start : rows.stop]
    return chain.from_iterable(
        _explain(state, inputs[span], rows[span], found, most)
        for span, found in counted_batches(state.predictor, inputs, _VOTERS_PER_BATCH)
    )


def _explain(
    state: State, inputs: pl.DataFrame, numbers: range, found: Predictions, most: int | None
) -> Iterator[Explanation]:
    predictor, target, task = state.predictor, state.target, state.predictor.voters.task
    table = VoterTable.of(predictor, inputs)
    n_voters = np.bincount(table.queries, minlength=len(inputs))
    rivals = _runners_up(predictor, inputs, found)
    voters, runners_up = neighbors_of(state, inputs, table, most, rivals)
    answers = task.answer(found.values, found.relative_distances)
    predictions, key_columns = target.named(answers.predicted), tuple(state.summary.importance)
    for n, (row, cells) in enumerate(zip(numbers, cells_of(inputs), strict=True)):
        if not found.answered[n]:
            yield Explanation(row, None, True, cells, [], None)
            continue
        own = Answers._make(each if each is None else each[n : n + 1] for each in answers)
        yield Explanation(
            row,
            predictions[n],
            bool(found.unfamiliar[n]),
            cells,
            voters[n],
            runners_up[n],
            None if own.confidence is None else float(own.confidence[0]),
            *_vote(state, found.values[n], own),
            int(n_voters[n]),
            target.column,
            key_columns[:_KEY_COLUMNS],
        )


def _vote(
    state: State, shares: Floats, answers: Answers
) -> tuple[tuple[ClassVote, ...], str | None]:
    """The classes that had a share or were predicted, and why the largest share lost, if it did."""
    if answers.probabilities is None:
        return (), None
    task, labels, chances = (
        state.predictor.voters.task,
        state.target.labels,
        answers.probabilities[0],
    )
    predicted = task.members(answers.predicted)[0]
    codes = [c for c in np.argsort(-shares, kind="stable").tolist() if shares[c] or predicted[c]]
    vote = tuple(ClassVote(labels[c], float(shares[c]), float(chances[c])) for c in codes)
    if not codes or predicted[codes[0]]:
        return vote, None
    cause = state.target.why_not(codes[0], task, chances)
    return vote, f"{labels[codes[0]]} has the largest share of the vote, but {cause}."


def _runners_up(predictor: Predictor, inputs: pl.DataFrame, found: Predictions) -> Ints:
    """For each query, the nearest row that speaks for another answer, or `ABSENT`."""
    task, table = predictor.voters.task, predictor.views[0].table
    rows, (asking,) = np.full(len(inputs), ABSENT), found.answered.nonzero()
    if not (task.exclusive and len(asking)):
        return rows
    points, filters = table.space.points(inputs), predictor.scope.filters(inputs)
    rivals = [task.rivals(values, np.arange(task.n_classes)) for values in found.values[asking]]
    kinds, places = np.unique(rivals, axis=0, return_inverse=True)
    for place, is_rival in enumerate(kinds):
        queries, allowed = asking[places == place], is_rival[predictor.voters.targets]
        if allowed.any():
            own = filters.for_queries(queries)._replace(allowed=allowed)
            rows[queries] = up_to(table.index, points[queries], 1, own)[1][:, 0]
    return rows
