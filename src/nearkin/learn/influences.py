"""Scores that are no mean over rows, each written as one all the same.

A row's loss here is 1 minus the score, less the row's influence on it, in Hampel's sense.
The losses' mean is then exactly 1 minus the score, and their spread gives its standard error.
"""

import numpy as np

from nearkin.learn.arrays import Bools, Floats, Ints


def roc_auc_losses(truth: Bools, probabilities: Floats) -> Floats:
    """The mean over the classes of each one's area against the rest, by DeLong's placements."""
    n_rows, sizes = len(truth), truth.sum(axis=0)
    classes = np.flatnonzero((sizes > 0) & (sizes < n_rows))
    losses = np.zeros(n_rows) if len(classes) else np.full(n_rows, 0.5)
    for code in classes:
        positive = truth[:, code]
        levels, hits, misses = _by_level(positive, probabilities[:, code])
        above = (np.cumsum(hits) - hits / 2) / hits.sum()
        below = 1 - (np.cumsum(misses) - misses / 2) / misses.sum()
        area = (hits * below).sum() / hits.sum()
        pulls = np.where(positive, below[levels], above[levels]) - area
        losses += 1 - area - n_rows * pulls / np.where(positive, hits.sum(), misses.sum())
    return losses / max(1, len(classes))


def average_precision_losses(positive: Bools, probabilities: Floats) -> Floats:
    if not positive.any():
        return np.ones(len(positive))
    levels, hits, misses = _by_level(positive, probabilities)
    called = np.cumsum(hits + misses)
    precisions = np.cumsum(hits) / called
    average = (hits * precisions).sum() / hits.sum()
    # A row also moves the precision at each level that is no higher than its own.
    raised, lowered = (
        np.cumsum((hits * part / called)[::-1])[::-1] for part in (1 - precisions, precisions)
    )
    pulls = np.where(positive, (precisions - average + raised)[levels], -lowered[levels])
    return 1 - average - len(positive) * pulls / hits.sum()


def f1_losses(truth: Bools, predicted: Bools, *, pooled: bool) -> Floats:
    """Of all the labels `pooled`, or else the mean over those that are true or predicted at all."""
    hits, mentions = truth & predicted, truth.astype(np.int8) + predicted
    if pooled:
        hits, mentions = (each.sum(axis=1, keepdims=True) for each in (hits, mentions))
    if not (used := mentions.any(axis=0)).any():
        return np.zeros(len(truth))
    hits, mentions = hits[:, used], mentions[:, used]
    usual = mentions.mean(axis=0)
    f1 = 2 * hits.mean(axis=0) / usual
    return 1 - (f1 + (2 * hits - f1 * mentions) / usual).mean(axis=1)


def quadratic_kappa_losses(truth: Ints, predicted: Ints) -> Floats:
    """From places in the classes' order: the squared error, over that of pairing them by chance."""
    errors = (truth - predicted) ** 2.0
    by_chance = truth**2.0 + predicted**2.0 - 2 * truth * predicted.mean()
    if not (expected := by_chance.mean()):
        return np.ones(len(truth))
    pulls = by_chance - expected - 2 * truth.mean() * (predicted - predicted.mean())
    return (errors - errors.mean() * pulls / expected) / expected


def _by_level(positive: Bools, probabilities: Floats) -> tuple[Ints, Floats, Floats]:
    """Each row's place among the distinct probabilities, highest first, and the rows at each."""
    levels = np.unique(-probabilities, return_inverse=True)[1]
    hits, misses = (np.bincount(levels, each).astype(float) for each in (positive, ~positive))
    return levels, hits, misses
