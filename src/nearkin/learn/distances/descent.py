"""Fitting a shape by Adam, on batches whose size does not depend on the number of rows."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import count, islice
from typing import Self

import numpy as np

from nearkin.learn.arrays import Floats, Ints, Matrix, Singles, Targets, are_classes
from nearkin.learn.distances.pieces import Pieces
from nearkin.learn.distances.shapes import Shape
from nearkin.learn.distances.soft_vote import soft_vote
from nearkin.learn.splits import Fold

_QUERIES, _ROWS = 128, 2048
_STEPS_PER_LOOK, _MOST_LOOKS = 20, 30
_PATIENCE = 4
_LEAST_PROGRESS = 1e-4
_JUDGES = 1024
_OUT_OF_REACH = 1e30


@dataclass(frozen=True)
class Lesson:
    """Rows in the piecewise code, with their targets. No row learns from its own group."""

    code: Singles
    targets: Targets
    weights: Floats
    groups: Ints

    @classmethod
    def of(
        cls, pieces: Pieces, matrix: Matrix, targets: Targets, weights: Floats, groups: Ints
    ) -> Self:
        code = np.empty((len(targets), len(pieces)), np.float32)
        for start in range(0, len(code), _ROWS):
            code[start : start + _ROWS] = pieces.code(matrix[start : start + _ROWS])
        # Centred, because float32 loses a small distance between two long vectors.
        code -= code.mean(axis=0, dtype=np.float64).astype(np.float32)
        if not are_classes(targets):
            targets = (targets - targets.mean()) / (targets.std() or 1.0)
        return cls(code, targets, weights, groups.astype(np.int32))

    def loss(
        self, shape: Shape, parameters: Floats, queries: Ints, rows: Ints
    ) -> tuple[float, Callable[[], Floats]]:
        """The loss when `rows` vote on `queries`, and a function that gives its gradient."""
        distances, backward = shape.distances(parameters, self.code[queries], self.code[rows])
        np.putmask(distances, self.groups[queries][:, None] == self.groups[rows], _OUT_OF_REACH)
        weights = self.weights[queries] / self.weights[queries].sum()
        loss, slopes = soft_vote(distances, self.targets[queries], self.targets[rows], weights)
        return loss, lambda: backward(slopes)


def learn(shape: Shape, lesson: Lesson, fold: Fold, seed: int) -> Floats:
    """Parameters from the fold's training rows, stopped when its test rows gain no more."""
    rng = np.random.default_rng(seed)
    judges, rows = _some(fold.test, _JUDGES, rng), _some(fold.train, _ROWS, rng)
    best, least_loss, waited = shape.start(rng), np.inf, 0
    for parameters in islice(_descend(shape, best, lesson, fold.train, rng), _MOST_LOOKS):
        loss, _ = lesson.loss(shape, parameters, judges, rows)
        waited = 0 if loss < least_loss - _LEAST_PROGRESS else waited + 1
        if loss < least_loss:
            best, least_loss = parameters, loss
        if waited == _PATIENCE:
            break
    return best


def _descend(
    shape: Shape, parameters: Floats, lesson: Lesson, taught: Ints, rng: np.random.Generator
) -> Iterator[Floats]:
    """Adam, yielding a running mean of the parameters, which does the work of a falling rate."""
    mean, drift, power = parameters, np.zeros_like(parameters), np.zeros_like(parameters)
    for step in count(1):
        queries, rows = _some(taught, _QUERIES, rng), _some(taught, _ROWS, rng)
        _, gradient_of_loss = lesson.loss(shape, parameters, queries, rows)
        gradient = gradient_of_loss() + shape.decay(parameters) / len(taught)
        drift = 0.9 * drift + 0.1 * gradient
        power = 0.99 * power + 0.01 * gradient**2
        direction = drift / (1 - 0.9**step) / (np.sqrt(power / (1 - 0.99**step)) + 1e-8)
        parameters = parameters - shape.rate * direction
        mean = mean + (parameters - mean) * max(0.05, 3 / (step + 2))
        if step % _STEPS_PER_LOOK == 0:
            yield mean


def _some(rows: Ints, most: int, rng: np.random.Generator) -> Ints:
    return rows if len(rows) <= most else rng.choice(rows, most, replace=False)
