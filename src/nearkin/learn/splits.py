"""Splitting rows so that those which score a model took no part in making it."""

from dataclasses import dataclass

import numpy as np
import scipy
from scipy.sparse import coo_array

from nearkin.learn.arrays import Floats, Ints, Targets
from nearkin.learn.tasks import Task

_MOST_FOLDS = 5


@dataclass(frozen=True)
class Fold:
    train: Ints
    test: Ints


# scikit-learn's StratifiedGroupKFold takes hundreds of times as long on 10,000 groups, and refuses
# numeric targets (benchmarks/libraries.py).
def grouped_folds(
    groups: Ints, task: Task, targets: Targets, n_folds: int, seed: int
) -> list[Fold]:
    """Folds that keep each group whole, with like sizes and a like mix of targets.

    Groups are shuffled, sorted by size and target, and assigned in turn. With fewer groups
    than `n_folds`, each group is a fold. The first fold holds the smallest of the largest groups.
    Only the first five are made: a finer cut is for holding out less, and all would fill memory.
    """
    _, members, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    n_folds = min(n_folds, len(sizes))
    lowest = np.full(len(sizes), np.inf)
    np.minimum.at(lowest, members, targets)
    # Numbers in their exact order would match the folds more closely than new data does.
    strata, shuffled = task.strata(lowest, 4), np.random.default_rng(seed).permutation(len(sizes))
    order = np.lexsort((shuffled, strata, -np.log2(sizes).astype(int)))
    folds = np.empty(len(sizes), dtype=np.int64)
    folds[order] = n_folds - 1 - np.arange(len(sizes)) % n_folds
    in_folds = (folds[members] == fold for fold in range(min(n_folds, _MOST_FOLDS)))
    return [Fold(np.flatnonzero(~tested), np.flatnonzero(tested)) for tested in in_folds]


def forward_folds(times: Floats, n_folds: int, tested: float) -> list[Fold]:
    """Folds in which the past predicts the future, over the latest `tested` share of the rows.

    Rows with the same time stay on the same side, so there is no fold when all times are equal.
    """
    later = np.unique(times)[1:]
    if not len(later):
        return []
    shares = 1 - tested + tested * np.arange(n_folds) / n_folds
    starts = np.unique(np.maximum(np.quantile(times, shares, method="higher"), later[0]))
    return [
        Fold(np.flatnonzero(times < start), np.flatnonzero((times >= start) & (times < end)))
        for start, end in zip(starts, [*starts[1:], np.inf], strict=True)
    ]


def merge_groups(first: Ints, second: Ints) -> Ints:
    """The finest grouping that splits no group of either."""
    offset = first.max() + 1
    size = offset + second.max() + 1
    links = coo_array((np.ones(len(first)), (first, second + offset)), shape=(size, size))
    return scipy.sparse.csgraph.connected_components(links, directed=False)[1][first].astype(
        np.int64
    )
