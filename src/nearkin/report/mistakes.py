"""The rows that validation got most wrong, each with the stored rows that voted on it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from nearkin.learn.arrays import Bools, Floats, Ints, Targets
from nearkin.model.dataset import copy_codes, only
from nearkin.model.held_out import MOST_VOTERS, NO_VOTER
from nearkin.model.prediction.neighbors import compare
from nearkin.model.prediction.voter_table import VoterTable
from nearkin.model.state import State
from nearkin.report.rows import RowName, StoredRows
from nearkin.search import Filters

_MOST_MISTAKES, _MOST_COLUMNS = 8, 8


class ShownRow(NamedTuple):
    """A voter has its share, the columns in which it `agrees`, and the terms that it shares."""

    name: RowName
    label: str
    cells: dict[str, str]
    share: float | None = None
    agrees: Sequence[str] = ()
    shared_terms: Sequence[str] = ()


@dataclass(frozen=True)
class Mistake:
    """`share` is the predicted class's, and `miss` how far off a number was."""

    row: ShownRow
    predicted: str
    share: float
    miss: float
    voters: list[ShownRow]
    n_voters: int


def shown_columns(state: State) -> list[str]:
    scope = (each.name for each in state.predictor.scope.series)
    return list(dict.fromkeys([*scope, *list(state.summary.importance)[:_MOST_COLUMNS]]))


def listed_outcomes(state: State) -> Ints:
    """The places, among the outcomes, of the mistakes to list. Copies are listed once."""
    codes = copy_codes(only(state.held_out.worst, state.predictor.columns))
    return np.sort(np.unique(codes, return_index=True)[1])[:_MOST_MISTAKES]


def worst_mistakes(stored: StoredRows) -> Iterator[Mistake]:
    state, columns = stored.state, shown_columns(stored.state)
    outcomes = state.held_out.calibration.outcomes
    misses = state.predictor.voters.task.mistake_sizes(outcomes)
    for place in listed_outcomes(state).tolist():
        query = state.held_out.worst[place : place + 1]
        truth, predicted = (
            stored.caption(_label(state, each[place : place + 1]))
            for each in (outcomes.truth, outcomes.predicted)
        )
        rows, shares, n_voters = _voters(state, place)
        voters = _shown(stored, query, rows, shares)
        own_row = ShownRow(_name(stored, place), truth, stored.cells(query, columns)[0])
        share, miss = float(outcomes.winning_share[place]), float(misses[place])
        yield Mistake(own_row, predicted, share, miss, voters, n_voters)


def _shown(stored: StoredRows, query: pl.DataFrame, rows: Ints, shares: Floats) -> list[ShownRow]:
    state, labels = stored.state, stored.labels(rows)
    cells = stored.cells(state.inputs[rows], shown_columns(state))
    compared = compare(state, query, np.zeros_like(rows), rows, np.zeros(len(rows)))
    return [
        ShownRow(stored.names[int(rows[n])], labels[n], cells[n], float(shares[n]), agrees, terms)
        for n, (_, agrees, terms) in enumerate(compared)
    ]


def _name(stored: StoredRows, place: int) -> RowName:
    held_out = stored.state.held_out
    if not stored.state.summary.split.is_test:
        return stored.names[int(held_out.rows[place])]
    found = held_out.test_places and held_out.test_places.describe(place)
    return RowName(found or f"test row {held_out.rows[place]} from 0", None)


def _label(state: State, targets: Targets) -> Any:
    """Test rows may be of classes that training never met. The summary lists those last."""
    n_trained = len(state.target.labels) - state.summary.edits.new_classes
    if state.predictor.voters.task.exclusive and targets[0] >= n_trained:
        return state.summary.classes[targets[0]].label
    return state.target.named(targets[..., :n_trained] if targets.ndim > 1 else targets)[0]


def _voters(state: State, place: int) -> tuple[Ints, Floats, int]:
    """The leading ones with their shares, and the count of all."""
    if kept := state.held_out.voters:
        present = kept.rows[place] != NO_VOTER
        return kept.rows[place, present], kept.shares[place, present], int(kept.counts[place])
    # A model of format 1 kept none, and the finished model's stand in.
    query = state.held_out.worst[place : place + 1]
    table = VoterTable.of(state.predictor, query, Filters(allowed=_all_but_copies(state, query)))
    return table.rows[:MOST_VOTERS], table.shares[:MOST_VOTERS], len(table.rows)


def _all_but_copies(state: State, query: pl.DataFrame) -> Bools | None:
    """A stored row is its own nearest neighbour, which explains nothing."""
    if state.summary.split.is_test:
        return None
    columns = state.predictor.columns
    codes = copy_codes(pl.concat([only(query, columns), only(state.features, columns)]))
    return codes[1:] != codes[0]
