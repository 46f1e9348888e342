"""A fitted predictor: stored rows, seen through one or two views, and their vote."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from nearkin.encode.frame import FrameEncoder
from nearkin.learn.arrays import Floats, Ints, Matrix, stacked
from nearkin.learn.electorate import Electorate
from nearkin.learn.neighbors import Groups
from nearkin.learn.votes import Rule, Vote, cast
from nearkin.model.examples import Examples, copy_codes
from nearkin.model.options import MetricName
from nearkin.search import Index

# Bounds the encoded queries, the ballots and the class probabilities that are held at one time.
_ROWS_PER_BATCH = 10_000


@dataclass(frozen=True)
class View:
    """A distance, the stored rows encoded for it, how they vote, and their part of the vote."""

    encoder: FrameEncoder
    stored: Matrix
    metric: MetricName
    rule: Rule
    part: float = 1.0

    @cached_property
    def index(self) -> Index:
        return Index(self.stored, self.metric)


@dataclass(frozen=True)
class Predictor:
    """The heavier view comes first."""

    views: tuple[View, ...]
    electorate: Electorate

    @property
    def columns(self) -> list[str]:
        """The features that predictions depend on."""
        used = (each.column for view in self.views for each in view.encoder.columns)
        return list(dict.fromkeys(used))

    def answers(self, features: pl.DataFrame, own_rows: Ints | None = None) -> Iterator[Floats]:
        """Predicted numbers or class probabilities, a batch of rows at a time.

        Queries that are stored give their row numbers as `own_rows`, so as not to meet themselves.
        """
        parts = [view.part for view in self.views]
        for start in range(0, len(features), _ROWS_PER_BATCH):
            batch = slice(start, start + _ROWS_PER_BATCH)
            if own_rows is None:
                # Copies have the same neighbours, often a vast tie, so one asks for all.
                copies = copy_codes(features[batch])
                _, firsts, askers = np.unique(copies, return_index=True, return_inverse=True)
                yield self.electorate.answers(self.votes(features[start + firsts]), parts)[askers]
            else:
                apart = np.arange(len(self.electorate.targets)), own_rows[batch]
                yield self.electorate.answers(self.votes(features[batch], apart), parts)

    def votes(self, features: pl.DataFrame, groups: Groups | None = None) -> list[Vote]:
        def vote(view: View) -> Vote:
            queries = view.encoder.transform(features)
            return cast(
                self.electorate.ballots(view.index, queries, view.rule.k, groups), view.rule
            )

        return [vote(view) for view in self.views]

    def with_examples(self, more: Examples) -> Self:
        """The same distances and rules, with more rows stored after the present ones."""
        views = [
            replace(view, stored=stacked(view.stored, view.encoder.transform(more.features)))
            for view in self.views
        ]
        electorate = replace(
            self.electorate,
            targets=np.concatenate([self.electorate.targets, more.targets]),
            weights=np.concatenate([self.electorate.weights, more.weights]),
        )
        return type(self)(tuple(views), electorate)
