"""Growing a forest by Newton boosting, for as long as held-out rows gain by it.

This is not scikit-learn's HistGradientBoosting because that grows a tree for each class, and keeps
its trees private. LightGBM and XGBoost need an OpenMP library from the system.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nearkin.learn.arrays import Floats, Ints, Singles
from nearkin.learn.boosting.forest import Forest, tree_inputs
from nearkin.learn.boosting.inputs import Inputs
from nearkin.learn.boosting.losses import Loss
from nearkin.learn.splits import Fold
from nearkin.search.kernels.boosting import Histogram, Sample, choose_splits, take_step

_TREES_PER_CHECK, _MOST_CHECKS, _PATIENCE = 10, 60, 4
_LEAST_PROGRESS = 5e-4
_SAMPLED_SHARE, _MOST_SAMPLED = 0.6, 16_000
_OFFERED_SHARE, _MOST_OFFERED = 0.5, 24
# On a split's gain, in units of what a useless one gains. It keeps the trees from being all alike.
_NOISE = 2.0
# As if each leaf had this many more rows that are already scored right.
_PENALTY = 2.0


@dataclass(frozen=True)
class Examples:
    """Rows to learn from, and the size of the trees that suits so many."""

    inputs: Inputs
    loss: Loss
    weights: Floats
    groups: Ints

    @property
    def n_levels(self) -> int:
        return 6 if len(self.weights) < 10_000 else 7

    @property
    def n_bins(self) -> int:
        return int(np.clip(2.5 * len(self.weights) ** 0.5, 32, 255))

    @property
    def rate(self) -> float:
        return 0.12


class Booster:
    """Trees of a fold's training rows, with the loss on its test rows after every few.

    There is one tree for all the scores. They take turns at choosing its splits.
    """

    def __init__(self, examples: Examples, fold: Fold, seed: int) -> None:
        self._examples, self._rng = examples, np.random.default_rng(seed)
        self._loss, self._test_loss = examples.loss.take(fold.train), examples.loss.take(fold.test)
        weights = (examples.weights / examples.weights.mean()).astype(np.float32)
        self._weights, self._test_weights = weights[fold.train], weights[fold.test]
        self._input_weights, inputs = examples.inputs.fit(
            fold.train, self._loss.signals, examples.groups[fold.train]
        )
        tested = tree_inputs(self._input_weights, examples.inputs.encoded[fold.test])
        self._edges = [_edges(values, examples.n_bins) for values in inputs]
        self._n_bins = np.array([len(edges) for edges in self._edges])
        rows = zip(self._edges, inputs, tested, strict=True)
        self._bins = np.array([np.searchsorted(e, np.append(a, b)).astype("B") for e, a, b in rows])
        self._scores = np.repeat(self._loss.start(), self._bins.shape[1], axis=1)
        self._splits: list[Ints] = []
        self._values: list[Singles] = []
        self._losses: list[float] = []

    def loss(self, n_checks: int) -> float:
        """On the test rows, summed, once there are trees for this many checks."""
        while len(self._losses) < n_checks:
            for _ in range(_TREES_PER_CHECK):
                self._add_tree()
            losses = self._test_loss.of(self._scores[:, len(self._weights) :])
            self._losses.append(float((losses * self._test_weights).sum()))
        return self._losses[n_checks - 1]

    def forest(self, n_checks: int) -> Forest:
        self.loss(n_checks)
        n_trees = n_checks * _TREES_PER_CHECK
        columns, cuts = np.stack(self._splits[:n_trees], axis=1)
        thresholds = np.concatenate(self._edges)[
            (self._n_bins.cumsum() - self._n_bins)[columns] + cuts
        ]
        return Forest(self._input_weights, columns, thresholds, np.array(self._values[:n_trees]))

    def _add_tree(self) -> None:
        slopes, curvatures = self._loss.derivatives(self._scores[:, : len(self._weights)])
        slopes *= self._weights
        curvatures *= self._weights
        turn, n_leaves = len(self._splits) % len(slopes), 2**self._examples.n_levels
        splits = self._choose_splits(slopes[turn], curvatures[turn])
        values = np.empty((len(slopes), n_leaves), np.float32)
        room = np.empty((n_leaves, 2)), np.empty(self._bins.shape[1], np.uint8)
        settings = self._examples.rate, _PENALTY * self._loss.curvature
        take_step(self._bins, splits, slopes, curvatures, *settings, *room, values, self._scores)
        self._splits.append(splits)
        self._values.append(values)

    def _choose_splits(self, slopes: Singles, curvatures: Singles) -> Ints:
        n_levels, n_inputs, rng = self._examples.n_levels, len(self._bins), self._rng
        n_offered = min(_MOST_OFFERED, int(_OFFERED_SHARE * n_inputs) + 1)
        offered = rng.random((n_levels, n_inputs)).argsort()[:, :n_offered].copy()
        curvature = curvatures.sum() / len(slopes) + _TINY
        noise = rng.normal(0, _NOISE * (slopes**2).sum() / len(slopes) / curvature, offered.shape)
        sample, splits = _sample(slopes, curvatures, rng), np.zeros((2, n_levels), np.int64)
        histogram = Histogram(*np.empty((3, self._examples.n_bins << n_levels - 1), np.float32))
        room = histogram, np.empty(len(sample.rows), np.uint8)
        penalty = np.float32(_PENALTY * curvature)
        choose_splits(self._bins, self._n_bins, sample, offered, noise, penalty, *room, splits)
        return splits


_TINY = 1e-12


def best_length(boosters: Sequence[Booster]) -> int:
    """The number of checks at which their summed loss is least. One fold's alone is noisy."""
    best, least_loss, waited = 1, np.inf, 0
    for n_checks in range(1, _MOST_CHECKS + 1):
        loss = sum(each.loss(n_checks) for each in boosters)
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


def _edges(values: Floats, n_bins: int) -> Floats:
    """The top of each bin, halfway to the next value, which rounding then cannot carry across."""
    distinct, counts = np.unique(values, return_counts=True)
    # By the root of the counts, so that an input of mostly zeros spends its bins on the rest.
    shares = np.cumsum(counts**0.5)
    lasts = np.arange(len(distinct))
    if len(distinct) > n_bins:
        lasts = np.unique(np.searchsorted(shares, np.arange(1, n_bins) / n_bins * shares[-1]))
    lasts = lasts[lasts < len(distinct) - 1]
    return np.append((distinct[lasts] + distinct[lasts + 1]) / 2, np.finfo(np.float64).max)
