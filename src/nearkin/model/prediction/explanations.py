"""`explain`: the stored rows behind a prediction, with their real shares of the vote."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, time
from typing import Any

import numpy as np
import polars as pl

from nearkin.errors import NearkinError
from nearkin.learn.arrays import Floats, Ints, Matrix
from nearkin.model.dataset import only
from nearkin.model.prediction.attribution import column_parts, shared_terms
from nearkin.model.predictor import Predictor
from nearkin.model.state import State
from nearkin.search import NO_FILTERS, Filters, Index, NeighborTable, up_to

_EXCERPT = 240
_SHARED_TERMS = 8
# A vote may take in hundreds of rows, and comparing texts term by term is the slow part.
_MOST_COMPARED = 10


@dataclass(frozen=True)
class Neighbor:
    """A stored row. `values` has its cells, with long texts cut to an excerpt.

    The ten with the largest shares are also compared with the query: `adds` splits the distance
    among the columns, `agrees` names those with equal values, and `shared_terms` is for text.
    """

    id: Any
    label: Any
    distance: float
    share: float
    values: dict[str, Any]
    adds: dict[str, float] | None = None
    agrees: list[str] | None = None
    shared_terms: list[str] | None = None


@dataclass(frozen=True)
class Explanation:
    """`neighbors` are all the rows that voted, by falling share. The shares sum to 1.

    Summed by label, the largest is the prediction; for numbers it is the share-weighted mean.
    `runner_up` is the nearest stored row of the class that came second. A row with no eligible
    neighbour has no prediction.
    """

    row: int
    prediction: Any
    unfamiliar: bool
    values: dict[str, Any]
    neighbors: list[Neighbor]
    runner_up: Neighbor | None


def explain_rows(state: State, features: pl.DataFrame, row: int | None) -> Iterator[Explanation]:
    if row is not None and not 0 <= row < len(features):
        raise NearkinError(f"--row {row} is not among the {len(features):,} rows, counted from 0.")
    rows = range(len(features)) if row is None else [row]
    return (explain_row(state, features[each : each + 1], each) for each in rows)


def explain_row(
    state: State, query: pl.DataFrame, row: int, without: Ints | None = None
) -> Explanation:
    """Explain a frame of one row, leaving the stored rows `without` out of its vote."""
    predictor = state.predictor
    apart = NO_FILTERS
    if without is not None:
        apart = Filters(allowed=~np.isin(np.arange(len(state.features)), without))
    found, filters = predictor.predict(query, apart), predictor.scope.filters(query, apart)
    if not found.answered[0]:
        return Explanation(row, None, True, _cells(query)[0], [], None)
    voters, shares = _voters(predictor, query, filters)

    features = only(query, predictor.columns)
    point = predictor.views[0].space.points(features)
    rival = _runner_up(predictor, point, found.values[0], filters)
    neighbors = _neighbors(state, features, point, voters, shares)
    rivals = _neighbors(state, features, point, rival, (rival[:, None] == voters) @ shares)
    return Explanation(
        row,
        state.target.named(predictor.voters.task.decide(found.values))[0],
        bool(found.unfamiliar[0]),
        _cells(query)[0],
        neighbors,
        rivals[0] if rivals else None,
    )


def _voters(predictor: Predictor, query: pl.DataFrame, filters: Filters) -> tuple[Ints, Floats]:
    """The rows that count in any view, and their shares added over the views, largest first."""
    rows, shares = [], []
    for view in predictor.views:
        vote = view.vote(
            predictor.voters, view.space.encoder.transform(query), filters, by_row=True
        )
        assert vote.neighborhoods.rows is not None
        rows.append(vote.neighborhoods.rows)
        shares.append(view.part * vote.shares())
    merged, firsts, places = np.unique(np.concatenate(rows), return_index=True, return_inverse=True)
    totals = np.bincount(places, np.concatenate(shares)).astype(np.float64)
    order = np.lexsort((firsts, -totals))[: np.count_nonzero(totals)]
    return merged[order], totals[order]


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
    state: State, query: pl.DataFrame, point: Matrix, rows: Ints, shares: Floats
) -> list[Neighbor]:
    if not len(rows):
        return []
    first, targets = state.predictor.views[0].table, state.predictor.voters.targets[rows]
    found, order = Index(first.points[rows], first.space.metric).search(point, len(rows))
    distances = found[0][np.argsort(order[0])]
    labels = state.target.named(targets)
    stored = only(state.features, query.columns)[rows]
    facts = zip(
        state.ids.gather(rows),
        labels,
        distances.tolist(),
        shares.tolist(),
        _cells(state.predictor.scope.take(rows).beside(stored)),
        strict=True,
    )
    comparisons = _compare(state.predictor, query, stored[:_MOST_COMPARED], distances)
    return [
        Neighbor(*fact, **(comparisons[n] if n < _MOST_COMPARED else {}))
        for n, fact in enumerate(facts)
    ]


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
        case float() if value.is_integer() and abs(value) < 2**53:
            return int(value)
        case datetime() if value.time() == time.min:
            return value.date()
    return value
