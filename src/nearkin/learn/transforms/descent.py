"""Fitting a metric model by Adam, on batches whose size does not depend on the number of rows."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import count, islice
from typing import Self

import numpy as np

from nearkin.learn.arrays import Floats, Ints, Matrix, Singles
from nearkin.learn.splits import Fold
from nearkin.learn.transforms.metric_models import MetricModel
from nearkin.learn.transforms.projection import Pieces
from nearkin.learn.voters import Voters

_QUERIES = 128
# Each step's queries meet a quarter of the rows, and enough of each class, within these bounds.
_FEWEST_ROWS, _MOST_ROWS, _ROWS_PER_CLASS = 1024, 2048, 64
# Few rows are gone through sooner, and so are checked twice as often.
_STEPS_PER_CHECK, _FEW_ROWS, _MOST_CHECKS = 20, 1024, 30
_PATIENCE = 3
_LEAST_PROGRESS = 3e-4
_VALIDATION_ROWS = 1024
_OUT_OF_REACH = 1e30
# Far past this, exp(-d) would be a denormal float32, on which processors are very slow.
_FARTHEST = 40.0


@dataclass(frozen=True)
class TrainingSet:
    """Rows in the piecewise code, with their targets. No row learns from its own group."""

    code: Singles
    voters: Voters
    groups: Ints

    @classmethod
    def of(cls, pieces: Pieces, matrix: Matrix, voters: Voters, groups: Ints) -> Self:
        code = np.empty((len(voters), len(pieces)), np.float32)
        for start in range(0, len(code), _MOST_ROWS):
            code[start : start + _MOST_ROWS] = pieces.code(matrix[start : start + _MOST_ROWS])
        # Centred, because float32 loses a small distance between two long vectors.
        code -= code.mean(axis=0, dtype=np.float64).astype(np.float32)
        voters = replace(voters, targets=voters.task.standardized(voters.targets))
        return cls(code, voters, groups.astype(np.int32))

    @property
    def n_voters(self) -> int:
        wanted = max(len(self.code) // 4, _ROWS_PER_CLASS * self.voters.task.n_classes)
        return min(max(_FEWEST_ROWS, wanted), _MOST_ROWS)

    def loss(
        self, model: MetricModel, parameters: Floats, queries: Ints, rows: Ints
    ) -> tuple[float, Callable[[], Floats]]:
        """The loss when `rows` vote on `queries`, and a function that gives its gradient.

        The vote is soft: a row at distance d counts exp(-d).
        """
        coded = (self.code.take(each, axis=0) for each in (queries, rows))
        distances, backward = model.distances(parameters, *coded)
        distances[_equal_pairs(self.groups[queries], self.groups[rows])] = _OUT_OF_REACH
        votes = np.subtract(distances.min(axis=1, keepdims=True), distances, out=distances)
        # Against a scalar, NumPy's `clip` is quicker than its `maximum`.
        np.exp(votes.clip(-_FARTHEST, 0, out=votes), out=votes)
        asking, totals = self.voters.take(queries), votes.sum(axis=1)
        weights, targets = asking.weights / asking.weights.sum(), self.voters.targets[rows]
        losses, by_mean, gaps = asking.task.soft_loss(votes, totals, asking.targets, targets)
        # Moving a row away lowers its vote, which moves the mean away from that row's value.
        votes *= gaps
        votes *= (weights * by_mean / totals).astype(votes.dtype)[:, None]
        return float(weights @ losses), lambda: backward(votes)


def learn(model: MetricModel, data: TrainingSet, fold: Fold, seed: int) -> Floats:
    """Parameters from the fold's training rows, stopped when its test rows gain no more."""
    rng = np.random.default_rng(seed)
    held_out, rows = _some(fold.test, _VALIDATION_ROWS, rng), _some(fold.train, data.n_voters, rng)
    best, least_loss, waited = model.start(rng), np.inf, 0
    for parameters in islice(_descend(model, best, data, fold.train, rng), _MOST_CHECKS):
        loss, _ = data.loss(model, parameters, held_out, rows)
        waited = 0 if loss < least_loss - _LEAST_PROGRESS else waited + 1
        if loss < least_loss:
            best, least_loss = parameters, loss
        if waited == _PATIENCE:
            break
    return best


def _descend(
    model: MetricModel, parameters: Floats, data: TrainingSet, train: Ints, rng: np.random.Generator
) -> Iterator[Floats]:
    """Adam, yielding a running mean of the parameters, which does the work of a falling rate."""
    mean, drift, power = parameters, np.zeros_like(parameters), np.zeros_like(parameters)
    steps_per_check = _STEPS_PER_CHECK // (2 if len(train) <= _FEW_ROWS else 1)
    for step in count(1):
        queries, rows = _some(train, _QUERIES, rng), _some(train, data.n_voters, rng)
        _, gradient_of_loss = data.loss(model, parameters, queries, rows)
        gradient = gradient_of_loss() + model.decay(parameters) / len(train)
        drift = 0.9 * drift + 0.1 * gradient
        power = 0.99 * power + 0.01 * gradient**2
        direction = drift / (1 - 0.9**step) / (np.sqrt(power / (1 - 0.99**step)) + 1e-8)
        parameters = parameters - model.rate * direction
        mean = mean + (parameters - mean) * max(0.05, 3 / (step + 2))
        if step % steps_per_check == 0:
            yield mean


def _equal_pairs(first: Ints, second: Ints) -> tuple[Ints, Ints]:
    """The places of each pair of equal values. Most values have no partner, and are passed over."""
    (partnered,) = np.isin(second, first).nonzero()
    own, others = (first[:, None] == second[partnered]).nonzero()
    return own, partnered[others]


def _some(rows: Ints, most: int, rng: np.random.Generator) -> Ints:
    return rows if len(rows) <= most else rng.choice(rows, most, replace=False)
