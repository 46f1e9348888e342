"""A fitted predictor: stored rows, seen through any number of views, and their vote."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from nearkin.encode.categories import CategoryEncoder
from nearkin.encode.embedding import Embedding, EmbeddingEncoder
from nearkin.encode.encoder import ColumnEncoder
from nearkin.learn.arrays import Bools, Floats, Ints, Matrix, Targets
from nearkin.learn.neighbors import have_neighbors
from nearkin.learn.outcomes import Outcomes
from nearkin.learn.voters import Voters
from nearkin.learn.voting import Rule, Vote
from nearkin.model.dataset import row_codes
from nearkin.model.scope import NO_SCOPE, Scope
from nearkin.model.table_index import Space, TableIndex
from nearkin.search import NO_FILTERS, Filters
from nearkin.search.threads import Workload, run_batches

# Bounds the encoded queries, the neighbours and the class shares that are held at one time.
_ROWS_PER_BATCH = 10_000
_FEWEST_ROWS_TO_SORT, _FEWEST_ROWS_FOR_THREADS = 64, 1000


@dataclass(frozen=True)
class View:
    """The stored rows under one distance, how they vote there, and that vote's part of the whole.

    Nearly all unseen rows of the training data had a neighbour within `familiar_radius`.
    """

    name: str
    table: TableIndex
    rule: Rule
    familiar_radius: float
    part: float = 1.0

    @property
    def space(self) -> Space:
        return self.table.space

    def vote(self, voters: Voters, encoded: Matrix, filters: Filters, by_row: bool = False) -> Vote:
        queries = self.space.transform.apply(encoded)
        found = voters.search(self.table.index, queries, self.rule.k, filters, by_row=by_row)
        return Vote.of(found, self.rule)


@dataclass(frozen=True)
class Predictions:
    """The task's values, with what is known of each one's reliability.

    `relative_distances` are to the nearest stored row, in units of the first view's familiar
    radius. A row that is not `answered` had no eligible neighbour, and its numbers mean nothing.
    """

    values: Floats
    spreads: Floats
    relative_distances: Floats
    unfamiliar: Bools
    reach: Ints
    """How many rows voted, counted once for each view in which they did."""

    @property
    def answered(self) -> Bools:
        return self.reach > 0

    @classmethod
    def none(cls, count: int, shape: tuple[int, ...]) -> Self:
        values, spreads, far = np.zeros((count, *shape)), np.zeros(count), np.full(count, np.inf)
        return cls(values, spreads, far, np.ones(count, np.bool_), np.zeros(count, np.int64))

    def put(self, rows: Ints, others: Self) -> None:
        for array, part in zip(vars(self).values(), vars(others).values(), strict=True):
            array[rows] = part

    def take(self, rows: Ints) -> Self:
        return type(self)(*(array[rows] for array in vars(self).values()))


@dataclass(frozen=True)
class Predictor:
    """The view with the largest part comes first."""

    views: tuple[View, ...]
    voters: Voters
    scope: Scope = NO_SCOPE

    @property
    def columns(self) -> list[str]:
        """The features that predictions depend on."""
        return list(dict.fromkeys(each.column for each in self._encoders))

    @property
    def inputs(self) -> list[str]:
        """The columns that a query must have."""
        return list(dict.fromkeys([*self.columns, *(each.name for each in self.scope.series)]))

    @cached_property
    def categories(self) -> dict[str, CategoryEncoder]:
        """The encoder of each column whose levels must be known to count."""
        used = [*self._encoders, *([] if self.scope.same is None else [self.scope.coder])]
        return {each.column: each for each in used if isinstance(each, CategoryEncoder)}

    @cached_property
    def embedded(self) -> list[EmbeddingEncoder]:
        return [each for each in self._encoders if isinstance(each, EmbeddingEncoder)]

    @property
    def _encoders(self) -> list[ColumnEncoder]:
        return [each for view in self.views for each in view.space.encoder.columns]

    def with_tables(self, change: Callable[[TableIndex], TableIndex]) -> Self:
        views = tuple(replace(view, table=change(view.table)) for view in self.views)
        return replace(self, views=views)

    def on(self, device: str | None) -> Self:
        moved = self.with_tables(lambda table: replace(table, device=device))
        return moved.with_embedding(lambda embedding: embedding.on(device))

    def with_embedding(self, change: Callable[[Embedding], Embedding]) -> Self:
        if not self.embedded:
            return self
        embedding = change(self.embedded[0].embedding)

        def changed(table: TableIndex) -> TableIndex:
            encoder = table.space.encoder.with_embedding(embedding)
            return replace(table, space=replace(table.space, encoder=encoder))

        return self.with_tables(changed)

    def plus(self, inputs: pl.DataFrame, targets: Targets, weights: Floats) -> Self:
        """The same distances and rules, with more rows stored after the present ones."""
        views = self.with_tables(lambda table: table.plus(inputs)).views
        return type(self)(views, self.voters.plus(targets, weights), self.scope.plus(inputs))

    def keeping(self, kept: Bools) -> Self:
        """The same distances and rules, with only the marked rows stored."""
        views, rows = self.with_tables(lambda table: table.keeping(kept)).views, kept.nonzero()[0]
        return type(self)(views, self.voters.take(rows), self.scope.take(rows))

    def batches(self, inputs: pl.DataFrame, own_rows: Ints | None = None) -> Iterator[Predictions]:
        """The predictions for a batch of rows at a time.

        Queries that are stored give their row numbers as `own_rows`, so as not to meet themselves.
        """
        for start in range(0, len(inputs), _ROWS_PER_BATCH):
            batch = slice(start, start + _ROWS_PER_BATCH)
            if own_rows is not None:
                everyone = np.arange(len(self.voters))
                yield self.predict(inputs[batch], Filters(groups=(everyone, own_rows[batch])))
            elif len(inputs) < _FEWEST_ROWS_TO_SORT:
                yield self.predict(inputs[batch])
            else:
                # Copies have the same neighbours, often a vast tie, so one asks for all.
                copies = row_codes(inputs[batch])
                _, firsts, places = np.unique(copies, return_index=True, return_inverse=True)
                yield self.predict(inputs[start + firsts]).take(places)

    def outcomes(
        self, inputs: pl.DataFrame, truth: Targets, own_rows: Ints | None = None
    ) -> Outcomes:
        parts, start = [], 0
        for batch in self.batches(inputs, own_rows):
            rows = slice(start, start := start + len(batch.values))
            found = self.voters.task.outcomes(truth[rows], batch.values, batch.relative_distances)
            parts.append(replace(found, spread=batch.spreads, unfamiliar=batch.unfamiliar))
        return Outcomes.joined(parts)

    def predict(self, inputs: pl.DataFrame, apart: Filters = NO_FILTERS) -> Predictions:
        """`apart` has the groups or the mask that keep these queries from some stored rows."""
        filters = self.scope.filters(inputs, apart)
        if filters.are_absent:
            return self._predict(inputs, filters)
        found = Predictions.none(len(inputs), self.voters.task.shape)
        if len(rows := np.flatnonzero(have_neighbors(filters, len(self.voters), len(inputs)))):
            found.put(rows, self._predict(inputs[rows], filters.for_queries(rows)))
        return found

    def _predict(self, inputs: pl.DataFrame, filters: Filters) -> Predictions:
        voters, first, parts = self.voters, self.views[0], [view.part for view in self.views]
        encoded = self._encoded(inputs)
        votes = self._votes(encoded, filters)
        values = voters.predict(votes, parts)
        spreads = np.zeros(len(values))
        for vote, part in zip(votes, parts, strict=True):
            spreads += part * voters.task.spreads(vote, values)
        nearest, encoder = votes[0].neighborhoods.nearest_distances, first.space.encoder
        # The distance understates a number that was drawn in, and a row of which nothing is known.
        is_blank = encoder.knows_nothing(encoded[0])
        if all(inputs[name].has_nulls() for name in self.columns):
            is_blank |= np.all([inputs[name].is_null() for name in self.columns], axis=0)
        relative = in_radii(nearest, first.familiar_radius)
        relative[is_blank & (nearest > 0)] = np.inf
        unfamiliar = (relative > 1) | (encoder.has_extremes(inputs) & (nearest > 0)) | is_blank
        reach = np.sum([vote.neighborhoods.reach for vote in votes], axis=0)
        return Predictions(values, spreads, relative, unfamiliar, reach)

    def _encoded(self, inputs: pl.DataFrame) -> list[Matrix]:
        """For each view. Most differ only in their transforms, and those share one matrix."""
        own = {n: self.views[n].space.encoder.transform(inputs) for n in set(self._encoded_by)}
        return [own[n] for n in self._encoded_by]

    @cached_property
    def _encoded_by(self) -> list[int]:
        """For each view, the first one that has an equal encoder."""
        encoders = [view.space.encoder for view in self.views]
        return [next(n for n, e in enumerate(encoders) if e.equals(each)) for each in encoders]

    def _votes(self, encoded: list[Matrix], filters: Filters) -> list[Vote]:
        """Side by side, since half of a vote is array work that takes only one core."""
        votes: dict[int, Vote] = {}

        def vote(span: slice) -> None:
            view = span.start
            votes[view] = self.views[view].vote(self.voters, encoded[view], filters)

        is_long = len(self.views) > 1 and encoded[0].shape[0] >= _FEWEST_ROWS_FOR_THREADS
        run_batches(vote, Workload(len(self.views), 1, 1, np.inf if is_long else 0), None)
        return [votes[view] for view in range(len(self.views))]


def in_radii(distances: Floats, familiar_radius: float) -> Floats:
    return distances / (familiar_radius or np.finfo(np.float32).tiny)
