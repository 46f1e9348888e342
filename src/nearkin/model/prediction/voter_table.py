"""Which stored rows voted on each query, and with what share over all the views."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from nearkin.learn.arrays import Floats, Ints
from nearkin.learn.neighbors import have_neighbors
from nearkin.model.predictor import Predictor
from nearkin.search import NO_FILTERS, Filters, Index

# A tie could take in every stored row, and a batch of queries is sized for that rare case.
_WORST_CASE_ENTRIES, _FEWEST_QUERIES, _MOST_QUERIES = 1 << 21, 16, 2000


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
) -> Iterator[tuple[slice, VoterTable]]:
    """Each batch of the inputs, with up to so many voters for each query."""
    size = queries_per_batch(predictor)
    for start in range(0, len(inputs), size):
        span = slice(start, start + size)
        yield span, VoterTable.of(predictor, inputs[span]).leading(most)


def queries_per_batch(predictor: Predictor) -> int:
    return min(max(_WORST_CASE_ENTRIES // len(predictor.voters), _FEWEST_QUERIES), _MOST_QUERIES)


def first_view_distances(
    predictor: Predictor, inputs: pl.DataFrame, queries: Ints, rows: Ints, known: Floats
) -> Floats:
    """For pairs of a query and a stored row: those `known`, with the ones that are NaN measured."""
    found, table = known.copy(), predictor.views[0].table
    if len(unknown := np.flatnonzero(np.isnan(found))):
        points, unknown = (
            table.space.points(inputs),
            unknown[queries[unknown].argsort(kind="stable")],
        )
        for pairs in np.split(unknown, 1 + np.flatnonzero(np.diff(queries[unknown]))):
            index = Index(table.points[rows[pairs]], table.space.metric)
            distances, order = index.search(points[queries[pairs[:1]]], len(pairs))
            found[pairs[order[0]]] = distances[0]
    return found
