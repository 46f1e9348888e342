"""How much of the target one column gives away on its own."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from nearkin.learn.arrays import Bools, Floats, Ints, Targets
from nearkin.learn.tasks import Task


@dataclass(frozen=True)
class SortedPairs:
    """Rows sorted by one column, and each compared with the next.

    That is a nearest neighbour in one dimension: no row predicts itself, so a column of unique
    values gives nothing away but by luck. Each figure is a share of the target's variation.
    """

    disagreements: Floats
    are_equal: Bools

    @classmethod
    def of(cls, ranks: Ints, task: Task, targets: Targets) -> Self:
        # Shuffled within a rank, because files are often sorted by their target.
        order = np.lexsort((np.random.default_rng(0).permutation(len(ranks)), ranks))
        ranks, targets = ranks[order], targets[order]
        return cls(task.disagreement(targets[1:], targets[:-1], targets), ranks[1:] == ranks[:-1])

    @property
    def n_values(self) -> int:
        return 1 + int(np.count_nonzero(~self.are_equal))

    def given_away(self, *, ordered: bool) -> float:
        """What is gone between alike rows. Unless values are `ordered`, only equals are alike."""
        return float(1 - np.where(ordered | self.are_equal, self.disagreements, 1).mean())

    def gone_between(self, *, equals: bool) -> float:
        """What is gone between rows of one value, or else between those of adjacent values."""
        chosen = self.disagreements[self.are_equal == equals]
        return float(1 - chosen.mean()) if len(chosen) else 0.0
