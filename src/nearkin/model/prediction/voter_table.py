"""Which stored rows voted on each query, and with what share over all the views."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from nearkin.learn.arrays import Floats, Ints
from nearkin.learn.neighbors import have_neighbors
from nearkin.model.predictor import Predictions, Predictor
from nearkin.search import NO_FILTERS, Filters, paired_distances

_ENTRIES_PER_BATCH = 1 << 18


@dataclass(frozen=True)
class VoterTable:
    """One entry for each query and voter, by query and then by falling share. `ranks` are from 0.

    The last three have a column for each view: the voter's part of its share, its distance, and
    how many rows are nearer. Where a view did not hear it, they hold 0, NaN and -1.
    """

    queries: Ints
    rows: Ints
    ranks: Ints
    shares: Floats
    view_shares: Floats
    view_distances: Floats
    view_ranks: Ints

    @classmethod
    def of(cls, predictor: Predictor, inputs: pl.DataFrame, apart: Filters = NO_FILTERS) -> Self:
        """A query with no eligible neighbour has no entry."""
        voters, filters = predictor.voters, predictor.scope.filters(inputs, apart)
        able = np.arange(len(inputs))
        if not filters.are_absent:
            able = np.flatnonzero(have_neighbors(filters, len(voters), len(inputs)))
        none = np.zeros(0, np.int64)
        entries = [(none, none, np.zeros(0), np.zeros(0), none)]
        for number, view in enumerate(predictor.views if len(able) else ()):
            encoded = view.space.encoder.transform(inputs[able])
            vote = view.vote(voters, encoded, filters.for_queries(able), by_row=True)
            found = vote.neighborhoods
            assert found.rows is not None
            pairs = able[found.queries] * len(voters) + found.rows
            views = np.full(len(pairs), number)
            entries.append((pairs, views, view.part * vote.shares(), found.distances, found.ahead))
        pairs, views, *measures = map(np.concatenate, zip(*entries, strict=True))
        merged, firsts, places = np.unique(pairs, return_index=True, return_inverse=True)
        by_view = [
            np.full((len(merged), len(predictor.views)), blank) for blank in (0.0, np.nan, -1)
        ]
        for table, values in zip(by_view, measures, strict=True):
            table[places, views] = values
        (queries, rows), shares = np.divmod(merged, len(voters)), by_view[0].sum(axis=1)
        order = np.lexsort((firsts, -shares, queries))
        order = order[shares[order] > 0]
        ranks = np.arange(len(order)) - np.searchsorted(queries[order], queries[order])
        return cls(queries[order], rows[order], ranks, shares[order], *(e[order] for e in by_view))

    def leading(self, most: int | None) -> Self:
        if most is None:
            return self
        return type(self)(*(array[self.ranks < most] for array in vars(self).values()))

    def distances(self, predictor: Predictor, inputs: pl.DataFrame) -> Floats:
        """Each voter's distance in the first view, whether or not it voted there."""
        known = self.view_distances[:, 0]
        return first_view_distances(predictor, inputs, self.queries, self.rows, known)


def voter_tables(
    predictor: Predictor, inputs: pl.DataFrame, most: int | None
) -> Iterator[tuple[slice, Predictions, VoterTable]]:
    """Each batch of the inputs, with its predictions and up to so many voters for each query."""
    for span, found in counted_batches(predictor, inputs, _ENTRIES_PER_BATCH):
        yield span, found, VoterTable.of(predictor, inputs[span]).leading(most)


def counted_batches(
    predictor: Predictor, inputs: pl.DataFrame, n_entries: int
) -> Iterator[tuple[slice, Predictions]]:
    """Runs of the inputs that have about so many voters in all, with their predictions.

    A tie may take in every stored row. Predicting pools it, and so can count it cheaply.
    """
    start = 0
    for found in predictor.batches(inputs):
        runs = np.cumsum(found.reach + 1) // n_entries
        for own in np.split(np.arange(len(runs)), 1 + np.flatnonzero(np.diff(runs))):
            yield slice(start, start := start + len(own)), found.take(own)


def first_view_distances(
    predictor: Predictor, inputs: pl.DataFrame, queries: Ints, rows: Ints, known: Floats
) -> Floats:
    """For pairs of a query and a stored row: those `known`, with the ones that are NaN measured."""
    found, table = known.copy(), predictor.views[0].table
    if (unknown := np.isnan(found)).any():
        sides = table.space.points(inputs), table.points
        found[unknown] = paired_distances(
            table.space.metric, *sides, queries[unknown], rows[unknown]
        )
    return found
