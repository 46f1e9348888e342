"""A fitted predictor: stored rows, seen through one or two views, and their vote."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from nearkin.learn.arrays import Bools, Floats, Ints, Matrix, Targets, stacked
from nearkin.learn.electorate import Electorate
from nearkin.learn.neighbors import Groups
from nearkin.learn.scores import Outcomes
from nearkin.learn.votes import Rule, Vote, cast
from nearkin.model.examples import Examples, row_codes
from nearkin.model.spaces import Space
from nearkin.search import Index

# Bounds the encoded queries, the ballots and the class probabilities that are held at one time.
_ROWS_PER_BATCH = 10_000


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

    @cached_property
    def index(self) -> Index:
        return Index(self.stored, self.space.metric)


@dataclass(frozen=True)
class Answers:
    """Predicted numbers or class probabilities, with what is known of each one's reliability.

    `spreads` are the voters' mean distances from a predicted number. `remoteness` is the distance
    to the nearest stored row, in units of the heavier view's reach.
    """

    values: Floats
    spreads: Floats
    remoteness: Floats
    unfamiliar: Bools

    def take(self, rows: Ints) -> Self:
        return type(self)(*(array[rows] for array in vars(self).values()))


@dataclass(frozen=True)
class Predictor:
    """The heavier view comes first."""

    views: tuple[View, ...]
    electorate: Electorate

    @property
    def columns(self) -> list[str]:
        """The features that predictions depend on."""
        used = (each.column for view in self.views for each in view.space.encoder.columns)
        return list(dict.fromkeys(used))

    def answers(self, features: pl.DataFrame, own_rows: Ints | None = None) -> Iterator[Answers]:
        """The answers for a batch of rows at a time.

        Queries that are stored give their row numbers as `own_rows`, so as not to meet themselves.
        """
        for start in range(0, len(features), _ROWS_PER_BATCH):
            batch = slice(start, start + _ROWS_PER_BATCH)
            if own_rows is None:
                # Copies have the same neighbours, often a vast tie, so one asks for all.
                copies = row_codes(features[batch])
                _, firsts, askers = np.unique(copies, return_index=True, return_inverse=True)
                yield self.answer(features[start + firsts]).take(askers)
            else:
                everyone = np.arange(len(self.electorate.targets))
                yield self.answer(features[batch], (everyone, own_rows[batch]))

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
        views = [
            replace(view, stored=stacked(view.stored, view.space.points(more.features)))
            for view in self.views
        ]
        electorate = replace(
            self.electorate,
            targets=np.concatenate([self.electorate.targets, more.targets]),
            weights=np.concatenate([self.electorate.weights, more.weights]),
        )
        return type(self)(tuple(views), electorate)

    def answer(self, features: pl.DataFrame, groups: Groups | None = None) -> Answers:
        encoded = [view.space.encoder.transform(features) for view in self.views]
        votes = [self._vote(*pair, groups) for pair in zip(self.views, encoded, strict=True)]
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
        return Answers(values, spreads, remoteness, (remoteness > 1) | strange)

    def _vote(self, view: View, encoded: Matrix, groups: Groups | None) -> Vote:
        queries = view.space.project(encoded)
        return cast(self.electorate.ballots(view.index, queries, view.rule.k, groups), view.rule)
