"""The stored rows as voters: from queries to ballots, and from votes to answers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from nearkin.learn.arrays import Floats, Ints, Matrix, Targets
from nearkin.learn.ballots import Ballots
from nearkin.learn.neighbors import Ties, neighbor_tables
from nearkin.learn.votes import Vote, settle_level_votes
from nearkin.search import NO_FILTERS, Filters, Searchable


@dataclass(frozen=True)
class Electorate:
    """Each stored row's target and weight. `n_classes` is 0 when the targets are numbers."""

    targets: Targets
    weights: Floats
    n_classes: int
    ties: Ties

    def take(self, rows: Ints) -> Self:
        return replace(self, targets=self.targets[rows], weights=self.weights[rows])

    @cached_property
    def class_sizes(self) -> Ints:
        return np.bincount(self.targets, minlength=self.n_classes)

    def ballots(
        self, index: Searchable, queries: Matrix, k: int, filters: Filters = NO_FILTERS
    ) -> Ballots:
        """Ballots for any vote of up to k rows, or of as many as a query has: one at least."""
        tables = neighbor_tables(index, queries, k, self.ties, filters)
        return Ballots.joined(
            [Ballots.of(table, self.targets, self.weights, self.ties).pooled() for table in tables]
        )

    def answers(self, votes: Sequence[Vote], parts: Sequence[float] = (1.0,)) -> Floats:
        """Numbers or class probabilities, from each view's vote and its part, heaviest first."""
        tallies = [v.probabilities(self.n_classes) if self.n_classes else v.means() for v in votes]
        blend = tallies[0] if len(votes) == 1 else parts[0] * tallies[0] + parts[1] * tallies[1]
        if self.n_classes and self.ties == "fair":
            return settle_level_votes(blend, votes[0].ballots, self.class_sizes)
        return blend
