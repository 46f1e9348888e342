"""The stored rows' targets, and the one way from queries to predictions."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from nearkin.learn.arrays import Floats, Ints, Matrix, Targets
from nearkin.learn.neighborhoods import Neighborhoods
from nearkin.learn.neighbors import Ties, neighbor_tables
from nearkin.learn.tasks import Task
from nearkin.learn.voting import Vote
from nearkin.search import NO_FILTERS, Filters, NeighborTable, Searchable


@dataclass(frozen=True)
class Voters:
    """Each stored row's target and weight."""

    task: Task
    targets: Targets
    weights: Floats
    ties: Ties

    def __len__(self) -> int:
        return len(self.targets)

    def take(self, rows: Ints) -> Self:
        return replace(self, targets=self.targets[rows], weights=self.weights[rows])

    def plus(self, targets: Targets, weights: Floats) -> Self:
        more = np.concatenate([self.targets, targets]), np.concatenate([self.weights, weights])
        return type(self)(self.task, *more, self.ties)

    def search(
        self,
        index: Searchable,
        queries: Matrix,
        k: int,
        filters: Filters = NO_FILTERS,
        *,
        by_row: bool = False,
    ) -> Neighborhoods:
        """Neighbours for any vote of up to k rows, or of as many as a query has: one at least."""
        tables = neighbor_tables(index, queries, k, self.ties, filters)
        return Neighborhoods.joined([self.gather(table, by_row=by_row) for table in tables])

    def gather(self, table: NeighborTable, *, by_row: bool = False) -> Neighborhoods:
        """The rows of a tie are pooled, unless they are wanted `by_row`, as for an explanation."""
        found = Neighborhoods.of(table, self.targets, self.weights, self.ties)
        return replace(found, rows=table.rows) if by_row else self.task.pooled(found)

    def predict(self, votes: Sequence[Vote], parts: Sequence[float] = (1.0,)) -> Floats:
        """The task's values, from each view's vote and its part, heaviest first."""
        values = self.task.tally(votes[0])
        if len(votes) > 1:
            values *= parts[0]
            for vote, part in zip(votes[1:], parts[1:], strict=True):
                values += part * self.task.tally(vote)
        if self.ties == "fair":
            return self.task.break_ties(values, votes[0].neighborhoods, self.targets)
        return values
