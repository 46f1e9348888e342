"""How much of the target one column gives away on its own."""

import numpy as np

from nearkin.learn.arrays import Ints, Targets, are_classes


def given_away(ranks: Ints, targets: Targets, *, ordered: bool) -> float:
    """The share of the target's variation that is gone between rows alike in one column.

    Rows are sorted by the column's `ranks`, and each is compared with the next. That is a nearest
    neighbour in one dimension: no row predicts itself, so a column of unique values scores 0 by
    luck alone, not 1. Levels that are not `ordered` are alike only when they are equal.
    """
    # Shuffled within a rank, because files are often sorted by their target.
    order = np.lexsort((np.random.default_rng(0).permutation(len(ranks)), ranks))
    ranks, targets = ranks[order], targets[order]
    if are_classes(targets):
        apart = targets[1:] != targets[:-1]
        by_chance = 1 - np.sum((np.bincount(targets) / len(targets)) ** 2)
    else:
        apart = np.diff(targets) ** 2
        by_chance = 2 * targets.var()
    if not by_chance:
        return 0.0
    comparable = ordered | (ranks[1:] == ranks[:-1])
    return float(1 - np.where(comparable, apart, by_chance).mean() / by_chance)
