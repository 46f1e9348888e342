"""`explain`: the stored rows behind a prediction, with their real shares of the vote."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime, time
from numbers import Integral
from typing import Any

import numpy as np
import polars as pl

from nearkin.errors import NearkinError
from nearkin.learn.arrays import Floats, Ints, Matrix
from nearkin.learn.tasks import Answers
from nearkin.model.dataset import only
from nearkin.model.options import check_count
from nearkin.model.prediction.attribution import column_parts, shared_terms
from nearkin.model.prediction.explanation_text import explanation_lines
from nearkin.model.prediction.voter_table import VoterTable, distances_to
from nearkin.model.predictor import Predictor
from nearkin.model.state import State
from nearkin.reading.lists import abridged
from nearkin.search import NO_FILTERS, Filters, NeighborTable, up_to

_EXCERPT = 240
_SHARED_TERMS = 8
_KEY_COLUMNS = 5
# A vote may take in hundreds of rows, and comparing texts term by term is the slow part.
_MOST_COMPARED = 10


@dataclass(frozen=True)
class ViewShare:
    """What a row has of the vote through one view, where it is the `rank`-th nearest."""

    view: str
    rank: int
    distance: float
    share: float


@dataclass(frozen=True)
class Neighbor:
    """A stored row. `values` has its cells, with long texts and vectors cut to an excerpt.

    `distance` is in the model's first view, while `share` adds up those in `views`. Its vote was
    multiplied by `weight`, which is the row's own times its class's.

    The ten with the largest shares are also compared with the query: `adds` splits the distance
    among the columns, `agrees` names those with equal values, and `shared_terms` is for text.
    """

    id: Any
    label: Any
    distance: float
    share: float
    values: dict[str, Any] = field(repr=False)
    adds: dict[str, float] | None = field(default=None, repr=False)
    agrees: list[str] | None = field(default=None, repr=False)
    shared_terms: list[str] | None = field(default=None, repr=False)
    weight: float = field(default=1.0, repr=False)
    views: tuple[ViewShare, ...] = field(default=(), repr=False)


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
    return (explain_row(state, inputs[each : each + 1], each, most=most) for each in rows)


def explain_row(
    state: State,
    query: pl.DataFrame,
    row: int,
    without: Ints | None = None,
    most: int | None = None,
) -> Explanation:
    """Explain a frame of one row, leaving the stored rows `without` out of its vote."""
    predictor, target = state.predictor, state.target
    apart = NO_FILTERS
    if without is not None:
        apart = Filters(allowed=~np.isin(np.arange(len(state.features)), without))
    if not (found := predictor.predict(query, apart)).answered[0]:
        return Explanation(row, None, True, _cells(query)[0], [], None)
    answers = predictor.voters.task.answer(found.values, found.relative_distances)
    table, features = VoterTable.of(predictor, query, apart), only(query, predictor.columns)
    point = predictor.views[0].space.points(features)
    rival = _runner_up(predictor, point, found.values[0], predictor.scope.filters(query, apart))
    rivals = _neighbors(state, features, point, rival, table)
    return Explanation(
        row,
        target.named(answers.predicted)[0],
        bool(found.unfamiliar[0]),
        _cells(query)[0],
        _neighbors(state, features, point, table.rows[:most], table),
        rivals[0] if rivals else None,
        None if answers.confidence is None else float(answers.confidence[0]),
        *_vote(state, found.values[0], answers),
        len(table.rows),
        target.column,
        tuple(state.summary.importance)[:_KEY_COLUMNS],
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


def _runner_up(predictor: Predictor, point: Matrix, values: Floats, filters: Filters) -> Ints:
    """The nearest row that speaks for another answer, or none."""
    rivals = predictor.voters.task.rivals(values, predictor.voters.targets)
    if filters.allowed is not None:
        rivals &= filters.allowed
    if not rivals.any():
        return np.zeros(0, dtype=np.int64)
    found = up_to(predictor.views[0].table.index, point, 1, filters._replace(allowed=rivals))
    return NeighborTable.of(*found).rows


def _neighbors(
    state: State, query: pl.DataFrame, point: Matrix, rows: Ints, table: VoterTable
) -> list[Neighbor]:
    """These stored rows, with what the table has of them, if anything."""
    if not len(rows):
        return []
    predictor, voters = state.predictor, state.predictor.voters.take(rows)
    distances = distances_to(predictor.views[0].table, point, rows)
    weights = voters.weights * state.row_rules.weight_unit
    if class_weights := predictor.views[0].rule.class_weights:
        weights *= np.array(class_weights)[voters.targets]
    stored = only(state.features, query.columns)[rows]
    comparisons = _compare(predictor, query, stored[:_MOST_COMPARED], distances)
    by_row = dict(zip(table.rows.tolist(), _view_shares(predictor, table), strict=True))
    facts = zip(
        state.ids.gather(rows),
        state.target.named(voters.targets),
        distances.tolist(),
        _cells(predictor.scope.take(rows).beside(stored)),
        weights.tolist(),
        (by_row.get(row, ()) for row in rows.tolist()),
        strict=True,
    )
    found = [
        Neighbor(
            id,
            label,
            distance,
            sum((v.share for v in views), 0.0),
            cells,
            weight=weight,
            views=views,
        )
        for id, label, distance, cells, weight, views in facts
    ]
    compared = [replace(each, **more) for each, more in zip(found, comparisons, strict=False)]
    return compared + found[len(compared) :]


def _view_shares(predictor: Predictor, table: VoterTable) -> Iterator[tuple[ViewShare, ...]]:
    names = [view.name for view in predictor.views]
    parts = (
        (table.view_ranks + 1).tolist(),
        table.view_distances.tolist(),
        table.view_shares.tolist(),
    )
    for entry in zip(*parts, strict=True):
        yield tuple(ViewShare(*each) for each in zip(names, *entry, strict=True) if each[1])


def _compare(
    predictor: Predictor, query: pl.DataFrame, stored: pl.DataFrame, distances: Floats
) -> list[dict[str, Any]]:
    both, asked = pl.concat([query, stored]), np.zeros(len(stored), dtype=np.int64)
    spaces = [view.space for view in predictor.views]
    encoded = [space.encoder.transform(both) for space in spaces]
    parts = column_parts(spaces[0], encoded[0][asked], encoded[0][1:])
    by_view = [
        shared_terms(space, matrix[asked], matrix[1:], _SHARED_TERMS)
        for space, matrix in zip(spaces, encoded, strict=True)
    ]
    own = query.row(0, named=True)
    return [
        {
            "adds": {name: float(part[n] * distances[n]) for name, part in parts.items()},
            "agrees": [name for name, value in theirs.items() if value == own[name]],
            "shared_terms": max((terms[n] for terms in by_view), key=len),
        }
        for n, theirs in enumerate(stored.iter_rows(named=True))
    ]


def _cells(features: pl.DataFrame) -> list[dict[str, Any]]:
    return [
        {name: _cell(value) for name, value in row.items()}
        for row in features.iter_rows(named=True)
    ]


def _cell(value: Any) -> Any:
    """A stored value as it was typed: 3 rather than 3.0, and a day without its midnight."""
    match value:
        case str() if len(value) > _EXCERPT:
            return value[: _EXCERPT - 1] + "…"
        case list():
            return abridged(value)
        case float() if value.is_integer() and abs(value) < 2**53:
            return int(value)
        case datetime() if value.time() == time.min:
            return value.date()
    return value
