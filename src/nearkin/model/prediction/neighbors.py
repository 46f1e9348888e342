"""The stored rows that an explanation shows, each compared with the row that it was found for."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import time
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl

from nearkin.learn.arrays import Floats, Ints
from nearkin.model.dataset import only
from nearkin.model.prediction.attribution import column_parts, shared_terms
from nearkin.model.prediction.records import dicts_of, instances_of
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
    comparisons = np.full((3, len(rows)), None)
    for place, comparison in zip(compared.tolist(), compare(state, inputs, *pairs), strict=True):
        comparisons[0, place], comparisons[1, place], comparisons[2, place] = comparison
    ids, labels, cells, weights = _facts(state, rows)
    shares = (table.shares[entries] * (entries != _NO_VOTE)).tolist()
    views = _view_shares(state.predictor, table, entries)
    fields = ids, labels, distances.tolist(), shares, cells, *comparisons.tolist(), weights, views
    neighbors = instances_of(Neighbor, fields)

    ends = np.searchsorted(queries[: len(shown)], np.arange(len(inputs) + 1)).tolist()
    runners_up = dict(zip(asking.tolist(), neighbors[len(shown) :], strict=True))
    voters = [neighbors[start:end] for start, end in pairwise(ends)]
    return voters, list(map(runners_up.get, range(len(inputs))))


def _facts(state: State, rows: Ints) -> tuple[list[Any], ...]:
    """The rows' ids, labels, cells and weights."""
    predictor, voters = state.predictor, state.predictor.voters.take(rows)
    weights = voters.weights * state.row_rules.weight_unit
    if class_weights := predictor.views[0].rule.class_weights:
        weights *= np.array(class_weights)[voters.targets]
    stored = predictor.scope.take(rows).beside(only(state.features, predictor.columns)[rows])
    ids, labels = state.ids.gather(rows), state.target.named(voters.targets)
    return ids.to_list(), labels.to_list(), cells_of(stored), weights.tolist()


def _view_shares(
    predictor: Predictor, table: VoterTable, entries: Ints
) -> list[tuple[ViewShare, ...]]:
    heard = (table.view_ranks[entries] >= 0) & (entries != _NO_VOTE)[:, None]
    places, views = heard.nonzero()
    names = np.array([view.name for view in predictor.views], object)[views]
    cells = entries[places], views
    parts = table.view_ranks[cells] + 1, table.view_distances[cells], table.view_shares[cells]
    shares = tuple(instances_of(ViewShare, [each.tolist() for each in (names, *parts)]))
    return [shares[start:end] for start, end in pairwise([0, *heard.sum(axis=1).cumsum().tolist()])]


def compare(
    state: State, inputs: pl.DataFrame, queries: Ints, rows: Ints, distances: Floats
) -> Iterator[tuple[Any, Any, Any]]:
    """Each pair's `adds`, `agrees` and `shared_terms`."""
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
        yield (
            {name: part[n] for name, part in adds.items()},
            [name for name, value in theirs.items() if value == own[query][name]],
            max((terms[n] for terms in by_view), key=len),
        )


def cells_of(features: pl.DataFrame) -> list[dict[str, Any]]:
    return dicts_of(features.columns, list(map(_cells, features)))


def _cells(column: pl.Series) -> list[Any]:
    """Stored values as they were typed: 3 rather than 3.0, and a day without its midnight."""
    if isinstance(column.dtype, pl.Array):
        return [cell and abridged(cell) for cell in column.to_list()]
    if column.dtype == pl.String:
        is_changed = column.str.len_chars() > _EXCERPT
        changed = column.filter(is_changed).str.head(_EXCERPT - 1) + "…"
    elif column.dtype.is_float():
        is_changed = (column == column.floor()) & (column.abs() < 2**53)
        changed = column.filter(is_changed).cast(pl.Int64)
    elif column.dtype == pl.Datetime:
        is_changed = column.dt.time() == time.min
        changed = column.filter(is_changed).dt.date()
    else:
        return column.to_list()
    if len(changed) == len(column):
        return changed.to_list()
    cells = column.to_list()
    for place, cell in zip(is_changed.arg_true().to_list(), changed.to_list(), strict=True):
        cells[place] = cell
    return cells
