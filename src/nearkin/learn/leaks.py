"""How much of the target one column gives away on its own."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from nearkin.learn.arrays import Bools, Floats, Ints, Targets, are_classes


def disagreement(first: Targets, second: Targets, targets: Targets) -> Floats:
    """How far pairs of targets differ, where two of all the `targets` differ by 1 on average."""
    if are_classes(targets):
        apart, by_chance = first != second, 1 - np.sum((np.bincount(targets) / len(targets)) ** 2)
    else:
        apart, by_chance = (first - second) ** 2, 2 * targets.var()
    return apart / by_chance if by_chance else np.ones(len(first))


@dataclass(frozen=True)
class Succession:
    """Rows sorted by one column, and each compared with the next.

    That is a nearest neighbour in one dimension: no row predicts itself, so a column of unique
    values gives nothing away but by luck. Each figure is a share of the target's variation.
    """

    disagreements: Floats
    are_equal: Bools

    @classmethod
    def of(cls, ranks: Ints, targets: Targets) -> Self:
        # Shuffled within a rank, because files are often sorted by their target.
        order = np.lexsort((np.random.default_rng(0).permutation(len(ranks)), ranks))
        ranks, targets = ranks[order], targets[order]
        return cls(disagreement(targets[1:], targets[:-1], targets), ranks[1:] == ranks[:-1])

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
