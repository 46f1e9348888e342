"""A fitted predictor: stored rows, seen through one or two views, and their vote."""

from collections.abc import Callable, Iterator
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from nearkin.encode.categories import CategoryEncoder
from nearkin.encode.embedding import Embedding, EmbeddingEncoder
from nearkin.encode.frame import ColumnEncoder
from nearkin.learn.arrays import Bools, Floats, Ints, Matrix, Targets
from nearkin.learn.electorate import Electorate
from nearkin.learn.neighbors import have_neighbors
from nearkin.learn.scores import Outcomes
from nearkin.learn.votes import Rule, Vote, cast
from nearkin.model.examples import Examples, row_codes
from nearkin.model.scope import NO_SCOPE, Scope
from nearkin.model.spaces import Space
from nearkin.model.storage import UNSAVED
from nearkin.search import NO_FILTERS, Filters, Index, closed_up
from nearkin.search.matrices import stacked

# Bounds the encoded queries, the ballots and the class probabilities that are held at one time.
_ROWS_PER_BATCH = 10_000
_FEWEST_ROWS_TO_SORT = 64


@dataclass(frozen=True)
class View:
    """A space, the stored rows as points in it, how they vote, and their part of the vote.

    Nearly all unseen rows of the training data had a neighbour within `reach`.
    """

    space: Space
    stored: Matrix
    rule: Rule
    reach: float
    part: float = 1.0
    device: str | None = field(default=None, metadata=UNSAVED)

    @cached_property
    def index(self) -> Index:
        return Index(self.stored, self.space.metric, device=self.device)

    def plus(self, features: pl.DataFrame) -> Self:
        points = self.space.points(features)
        view = replace(self, stored=stacked([self.stored, points]))
        if "index" in vars(self):
            vars(view)["index"] = copy(self.index)
            view.index.add(points)
        return view

    def keeping(self, kept: Bools) -> Self:
        view = replace(self, stored=self.stored[kept])
        if "index" in vars(self):
            vars(view)["index"] = closed_up(self.index, np.flatnonzero(~kept))
        return view

    def ruled_by(self, rule: Rule) -> Self:
        view = copy(self)  # Unlike `replace`, this keeps the index.
        vars(view)["rule"] = rule
        return view


@dataclass(frozen=True)
class Answers:
    """Predicted numbers or class probabilities, with what is known of each one's reliability.

    `spreads` are the voters' mean distances from a predicted number. `remoteness` is the distance
    to the nearest stored row, in units of the heavier view's reach. A row that is not `answered`
    had no eligible neighbour, and its numbers mean nothing.
    """

    values: Floats
    spreads: Floats
    remoteness: Floats
    unfamiliar: Bools
    answered: Bools

    @classmethod
    def none(cls, count: int, n_classes: int) -> Self:
        values = np.zeros((count, n_classes) if n_classes else count)
        never = np.zeros(count, np.bool_)
        return cls(values, np.zeros(count), np.full(count, np.inf), ~never, never)

    def put(self, rows: Ints, answers: Self) -> None:
        for array, part in zip(vars(self).values(), vars(answers).values(), strict=True):
            array[rows] = part

    def take(self, rows: Ints) -> Self:
        return type(self)(*(array[rows] for array in vars(self).values()))


@dataclass(frozen=True)
class Predictor:
    """The heavier view comes first."""

    views: tuple[View, ...]
    electorate: Electorate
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

    def on(self, device: str | None) -> Self:
        moved = replace(self, views=tuple(replace(view, device=device) for view in self.views))
        return moved.with_embedding(lambda embedding: embedding.on(device))

    def with_embedding(self, change: Callable[[Embedding], Embedding]) -> Self:
        if not self.embedded:
            return self
        embedding = change(self.embedded[0].embedding)

        def changed(space: Space) -> Space:
            return replace(space, encoder=space.encoder.with_embedding(embedding))

        return replace(self, views=tuple(replace(v, space=changed(v.space)) for v in self.views))

    def answers(self, features: pl.DataFrame, own_rows: Ints | None = None) -> Iterator[Answers]:
        """The answers for a batch of rows at a time.

        Queries that are stored give their row numbers as `own_rows`, so as not to meet themselves.
        """
        for start in range(0, len(features), _ROWS_PER_BATCH):
            batch = slice(start, start + _ROWS_PER_BATCH)
            if own_rows is None and len(features) < _FEWEST_ROWS_TO_SORT:
                yield self.answer(features)
            elif own_rows is None:
                # Copies have the same neighbours, often a vast tie, so one asks for all.
                copies = row_codes(features[batch])
                _, firsts, askers = np.unique(copies, return_index=True, return_inverse=True)
                yield self.answer(features[start + firsts]).take(askers)
            else:
                everyone = np.arange(len(self.electorate.targets))
                yield self.answer(features[batch], Filters(groups=(everyone, own_rows[batch])))

    def outcomes(
        self, features: pl.DataFrame, truth: Targets, own_rows: Ints | None = None
    ) -> Outcomes:
        parts, start = [], 0
        for answers in self.answers(features, own_rows):
            rows = slice(start, start := start + len(answers.values))
            parts.append(Outcomes.of(truth[rows], answers.values, answers.spreads))
        return Outcomes.joined(parts)

    def with_examples(self, more: Examples) -> Self:
        """The same distances and rules, with more rows stored after the present ones."""
        views = tuple(view.plus(more.features) for view in self.views)
        electorate = replace(
            self.electorate,
            targets=np.concatenate([self.electorate.targets, more.targets]),
            weights=np.concatenate([self.electorate.weights, more.weights]),
        )
        return type(self)(views, electorate, self.scope.plus(more.scope))

    def keeping(self, kept: Bools) -> Self:
        """The same distances and rules, with only the marked rows stored."""
        views, rows = tuple(view.keeping(kept) for view in self.views), np.flatnonzero(kept)
        return type(self)(views, self.electorate.take(rows), self.scope.take(rows))

    def answer(self, features: pl.DataFrame, apart: Filters = NO_FILTERS) -> Answers:
        """`apart` has the groups or the mask that keep these queries from some stored rows."""
        filters = self.scope.filters(features, apart)
        if filters.are_absent:
            return self._answer(features, filters)
        answers = Answers.none(len(features), self.electorate.n_classes)
        able = have_neighbors(filters, len(self.electorate.targets), len(features))
        if len(rows := np.flatnonzero(able)):
            answers.put(rows, self._answer(features[rows], filters.for_queries(rows)))
        return answers

    def _answer(self, features: pl.DataFrame, filters: Filters) -> Answers:
        encoded = [view.space.encoder.transform(features) for view in self.views]
        votes = [self._vote(*pair, filters) for pair in zip(self.views, encoded, strict=True)]
        parts = [view.part for view in self.views]
        values = self.electorate.answers(votes, parts)
        spreads = np.zeros(len(values))
        if not self.electorate.n_classes:
            for vote, part in zip(votes, parts, strict=True):
                gaps = np.abs(vote.ballots.targets - values[vote.ballots.queries])
                spreads += part * np.bincount(vote.ballots.queries, vote.shares() * gaps)
        heavier, nearest = self.views[0], votes[0].ballots.nearest_distances
        remoteness = nearest / (heavier.reach or np.finfo(np.float32).tiny)
        # The distance understates a number that was reined in, and a row of which nothing is known.
        encoder = heavier.space.encoder
        strange = (encoder.has_extremes(features) & (nearest > 0)) | encoder.knows_nothing(
            encoded[0]
        )
        return Answers(
            values, spreads, remoteness, (remoteness > 1) | strange, np.ones(len(values), bool)
        )

    def _vote(self, view: View, encoded: Matrix, filters: Filters) -> Vote:
        queries = view.space.project(encoded)
        return cast(self.electorate.ballots(view.index, queries, view.rule.k, filters), view.rule)
