"""Growing a forest by Newton boosting, for as long as held-out rows gain by it.

This is not scikit-learn's HistGradientBoosting, which grows a tree for each class and keeps its
trees private (benchmarks/libraries.py times it). LightGBM and XGBoost need OpenMP from the system.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nearkin.learn.arrays import Floats, Ints, Singles
from nearkin.learn.boosting.bins import Bins
from nearkin.learn.boosting.forest import Forest, tree_inputs
from nearkin.learn.boosting.inputs import Inputs
from nearkin.learn.boosting.losses import Loss
from nearkin.learn.splits import Fold
from nearkin.search.kernels.boosting import Histogram, Sample, choose_splits, take_step

_TREES_PER_CHECK, _MOST_CHECKS, _PATIENCE = 10, 80, 5
_RATE, _LEAST_PROGRESS = 0.09, 5e-4
# There is one level more from this many rows.
_LEVELS, _MANY_ROWS = 5, 10_000
# Each tree chooses its splits on some of the rows, and each level among some of the inputs.
_SAMPLED_SHARE, _MOST_SAMPLED = 0.6, 16_000
_OFFERED_SHARE, _MOST_OFFERED = 0.5, 24
# As if each leaf had this many more rows that are already scored right.
_PENALTY = 2.0
# Keeps a ratio finite once every row is scored right.
_TINY = 1e-12


@dataclass(frozen=True)
class Examples:
    """Rows to learn from. Those of one group are too alike to vouch for each other."""

    inputs: Inputs
    loss: Loss
    weights: Floats
    groups: Ints


class Booster:
    """Trees of a fold's training rows, with the loss on its test rows after every few.

    One tree serves all the scores, which take turns at choosing its splits.
    """

    def __init__(self, examples: Examples, fold: Fold, seed: int) -> None:
        self._rng = np.random.default_rng(seed)
        self._n_levels = _LEVELS + (len(examples.weights) >= _MANY_ROWS)
        self._loss, self._test_loss = examples.loss.take(fold.train), examples.loss.take(fold.test)
        weights = (examples.weights / examples.weights.mean()).astype(np.float32)
        self._weights, self._test_weights = weights[fold.train], weights[fold.test]
        self._input_weights, inputs = examples.inputs.fit(
            fold.train, self._loss.signals, examples.groups[fold.train]
        )
        tested = tree_inputs(self._input_weights, examples.inputs.encoded[fold.test])
        self._bins = Bins.fit(inputs)
        self._codes = np.hstack([self._bins.codes(inputs), self._bins.codes(tested)])
        self._scores = np.repeat(self._loss.start(), self._codes.shape[1], axis=1)
        self._splits: list[Ints] = []
        self._values: list[Singles] = []
        self._test_losses: list[float] = []

    def test_loss(self, n_checks: int) -> float:
        """Summed over the test rows, with the trees of so many checks, which it grows as needed."""
        while len(self._test_losses) < n_checks:
            for _ in range(_TREES_PER_CHECK):
                self._add_tree()
            losses = self._test_loss.of(self._scores[:, len(self._weights) :])
            self._test_losses.append(float((losses * self._test_weights).sum()))
        return self._test_losses[n_checks - 1]

    def forest(self, n_checks: int) -> Forest:
        self.test_loss(n_checks)
        n_trees = n_checks * _TREES_PER_CHECK
        columns, cuts = np.stack(self._splits[:n_trees], axis=1)
        values = np.array(self._values[:n_trees])
        values[0] += self._loss.start()
        return Forest(self._input_weights, columns, self._bins.tops[columns, cuts], values)

    def _add_tree(self) -> None:
        slopes, curvatures = self._loss.derivatives(self._scores[:, : len(self._weights)])
        slopes *= self._weights
        curvatures *= self._weights
        turn, n_leaves = len(self._splits) % len(slopes), 2**self._n_levels
        splits = self._choose_splits(slopes[turn], curvatures[turn])
        values = np.empty((len(slopes), n_leaves), np.float32)
        room = np.empty((n_leaves, 2)), np.empty(self._codes.shape[1], np.uint8)
        settings = _RATE, _PENALTY * self._loss.curvature
        take_step(self._codes, splits, slopes, curvatures, *settings, *room, values, self._scores)
        self._splits.append(splits)
        self._values.append(values)

    def _choose_splits(self, slopes: Singles, curvatures: Singles) -> Ints:
        (n_inputs, most_bins), n_levels = self._bins.tops.shape, self._n_levels
        n_offered = min(_MOST_OFFERED, int(_OFFERED_SHARE * n_inputs) + 1)
        offered = self._rng.random((n_levels, n_inputs)).argsort()[:, :n_offered].copy()
        sample = _sample(slopes, curvatures, self._rng)
        penalty = np.float32(_PENALTY * curvatures.sum() / len(slopes) + _TINY)
        histogram = Histogram(*np.empty((3, most_bins * 2 ** (n_levels - 1)), np.float32))
        room, splits = (
            (histogram, np.empty(len(sample.rows), np.uint8)),
            np.zeros((2, n_levels), np.int64),
        )
        choose_splits(self._codes, self._bins.counts, sample, offered, penalty, *room, splits)
        return splits


def best_length(boosters: Sequence[Booster]) -> int:
    """The number of checks at which their summed loss is least. One fold's alone is noisy."""
    best, least_loss, waited = 1, np.inf, 0
    for n_checks in range(1, _MOST_CHECKS + 1):
        loss = sum(each.test_loss(n_checks) for each in boosters)
        waited = 0 if loss < least_loss * (1 - _LEAST_PROGRESS) else waited + 1
        if loss < least_loss:
            best, least_loss = n_checks, loss
        if waited == _PATIENCE:
            break
    return best


def _sample(slopes: Singles, curvatures: Singles, rng: np.random.Generator) -> Sample:
    """Rows that are scored badly are drawn more often, and count for that much less."""
    squares = slopes**2
    sizes = np.sqrt(squares + (squares.sum() / len(slopes) / 2 + _TINY))
    chances = sizes * (min(_SAMPLED_SHARE * len(sizes), _MOST_SAMPLED) / sizes.sum())
    (rows,) = (rng.random(len(sizes), np.float32) < chances).nonzero()
    chances = np.minimum(chances[rows], 1)
    return Sample(rows, slopes[rows] / chances, curvatures[rows] / chances)
