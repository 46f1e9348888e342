"""The stored rows that an explanation shows, each compared with the row that it was found for."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime, time
from typing import Any

import numpy as np
import polars as pl

from nearkin.learn.arrays import Floats, Ints
from nearkin.model.dataset import only
from nearkin.model.prediction.attribution import column_parts, shared_terms
from nearkin.model.prediction.voter_table import VoterTable, first_view_distances
from nearkin.model.predictor import Predictor
from nearkin.model.state import State
from nearkin.reading.lists import abridged
from nearkin.search import ABSENT

_EXCERPT = 240
_SHARED_TERMS = 8
# A vote may take in hundreds of rows, and comparing texts term by term is the slow part.
_MOST_COMPARED = 10
# In place of an entry of the voter table. What it indexes is not used.
_NO_VOTE = -1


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


def neighbors_of(
    state: State, inputs: pl.DataFrame, table: VoterTable, most: int | None, rivals: Ints
) -> tuple[list[list[Neighbor]], list[Neighbor | None]]:
    """For each query, its `most` leading voters, and its row of the `rivals` unless `ABSENT`."""
    (shown,), (asking,) = (table.ranks < (most or np.inf)).nonzero(), (rivals != ABSENT).nonzero()
    # A rival may have voted, and then has its shares like any voter.
    (voted,) = (table.rows == rivals[table.queries]).nonzero()
    own_entries = np.full(len(inputs), _NO_VOTE)
    own_entries[table.queries[voted]] = voted
    entries = np.append(shown, own_entries[asking])
    queries, rows = (
        np.append(table.queries[shown], asking),
        np.append(table.rows[shown], rivals[asking]),
    )
    known = np.where(entries == _NO_VOTE, np.nan, table.view_distances[entries, 0])
    distances = first_view_distances(state.predictor, inputs, queries, rows, known)
    compared = np.flatnonzero(np.append(table.ranks[shown], np.zeros(len(asking))) < _MOST_COMPARED)
    pairs = queries[compared], rows[compared], distances[compared]
    comparisons = dict(zip(compared.tolist(), _compare(state, inputs, *pairs), strict=True))
    facts = zip(
        _facts(state, rows, distances), _view_shares(state.predictor, table, entries), strict=True
    )

    voters: list[list[Neighbor]] = [[] for _ in rivals]
    runners_up: list[Neighbor | None] = [None] * len(rivals)
    for n, (query, ((id, label, distance, cells, weight), views)) in enumerate(
        zip(queries.tolist(), facts, strict=True)
    ):
        share, more = sum((each.share for each in views), 0.0), comparisons.get(n, {})
        neighbor = Neighbor(id, label, distance, share, cells, **more, weight=weight, views=views)
        if n < len(shown):
            voters[query].append(neighbor)
        else:
            runners_up[query] = neighbor
    return voters, runners_up


def _facts(state: State, rows: Ints, distances: Floats) -> Iterator[tuple[Any, ...]]:
    """Each row's id, label, distance, cells and weight."""
    predictor, voters = state.predictor, state.predictor.voters.take(rows)
    weights = voters.weights * state.row_rules.weight_unit
    if class_weights := predictor.views[0].rule.class_weights:
        weights *= np.array(class_weights)[voters.targets]
    stored = predictor.scope.take(rows).beside(only(state.features, predictor.columns)[rows])
    ids, labels = state.ids.gather(rows), state.target.named(voters.targets)
    return zip(ids, labels, distances.tolist(), cells_of(stored), weights.tolist(), strict=True)


def _view_shares(
    predictor: Predictor, table: VoterTable, entries: Ints
) -> Iterator[tuple[ViewShare, ...]]:
    names = [view.name for view in predictor.views]
    ranks = (table.view_ranks[entries] + 1) * (entries != _NO_VOTE)[:, None]
    parts = ranks, table.view_distances[entries], table.view_shares[entries]
    for entry in zip(*(part.tolist() for part in parts), strict=True):
        yield tuple(ViewShare(*each) for each in zip(names, *entry, strict=True) if each[1])


def _compare(
    state: State, inputs: pl.DataFrame, queries: Ints, rows: Ints, distances: Floats
) -> Iterator[dict[str, Any]]:
    if not len(rows):
        return
    predictor = state.predictor
    asked, stored = only(inputs, predictor.columns), only(state.features, predictor.columns)[rows]
    encoded = [
        (space, space.encoder.transform(asked)[queries], space.encoder.transform(stored))
        for space in (view.space for view in predictor.views)
    ]
    adds = {name: (part * distances).tolist() for name, part in column_parts(*encoded[0]).items()}
    by_view = [shared_terms(*each, _SHARED_TERMS) for each in encoded]
    own = asked.rows(named=True)
    for n, (query, theirs) in enumerate(
        zip(queries.tolist(), stored.iter_rows(named=True), strict=True)
    ):
        yield {
            "adds": {name: part[n] for name, part in adds.items()},
            "agrees": [name for name, value in theirs.items() if value == own[query][name]],
            "shared_terms": max((terms[n] for terms in by_view), key=len),
        }


def cells_of(features: pl.DataFrame) -> list[dict[str, Any]]:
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
