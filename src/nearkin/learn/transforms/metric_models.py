"""The two forms of learned distance over the piecewise code, with their gradients."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Protocol, TypeAlias

import numpy as np
from scipy.sparse import csr_array

from nearkin.learn.arrays import Floats, Ints, Singles
from nearkin.learn.transforms.projection import Pieces, Projection
from nearkin.search.kernels.manhattan import add_gradients, fill_distances

Backward: TypeAlias = Callable[[Singles], Floats]
"""From a loss's derivative by each distance to its gradient by the parameters."""


_DIMENSIONS = 32
_POOLED_DIMENSIONS = 48
# Keeps the root's slope finite where two rows coincide.
_SOFTENING = 0.01


class MetricModel(Protocol):
    rate: ClassVar[float]

    def start(self, rng: np.random.Generator) -> Floats: ...

    def decay(self, parameters: Floats) -> Floats:
        """The gradient of the prior that holds the parameters back where rows are few."""

    def distances(
        self, parameters: Floats, queries: Singles, rows: Singles
    ) -> tuple[Singles, Backward]:
        """From each coded query to each coded row."""

    def projection(self, fits: Sequence[Floats]) -> Projection:
        """The mean of the distances that these parameters give."""


@dataclass(frozen=True)
class ColumnWeights:
    """Manhattan distance with a positive weight on each piece.

    A column's pieces all rise together, so their weighted sum is one bent and stretched column,
    and the search needs no more dimensions than the table has. The parameters are the logarithm
    of a factor for each piece, then of one for each of the table's columns, named by `owners`.
    """

    rate: ClassVar[float] = 0.08

    pieces: Pieces
    owners: Ints

    def start(self, rng: np.random.Generator) -> Floats:
        n_owners = self._owner.max() + 1
        return np.append(np.zeros(len(self.pieces)), np.full(n_owners, -np.log(n_owners) / 2))

    def decay(self, parameters: Floats) -> Floats:
        return np.where(np.arange(len(parameters)) < len(self.pieces), parameters, 0)

    def distances(
        self, parameters: Floats, queries: Singles, rows: Singles
    ) -> tuple[Singles, Backward]:
        weights = self._weights(parameters)
        matrix = self._matrix(weights.astype(queries.dtype))
        points = np.ascontiguousarray((matrix @ queries.T).T)
        rows = np.ascontiguousarray(rows.T)
        others = matrix @ rows
        distances = np.empty((len(points), others.shape[1]), queries.dtype)
        fill_distances(points, others, distances)

        def backward(slopes: Singles) -> Floats:
            by_point, by_other = np.zeros_like(points), np.zeros_like(others)
            add_gradients(points, others, slopes, by_point, by_other)
            by_weight = np.vecdot(by_point.T[self._dimension], queries.T)
            by_piece = weights * (by_weight + np.vecdot(by_other[self._dimension], rows))
            return np.append(by_piece, np.bincount(self._owner, by_piece))

        return distances, backward

    def projection(self, fits: Sequence[Floats]) -> Projection:
        weights = np.mean([self._weights(parameters) for parameters in fits], axis=0)
        return Projection(self.pieces, self._matrix(weights))

    @cached_property
    def _owner(self) -> Ints:
        return np.unique(self.owners[self.pieces.columns], return_inverse=True)[1]

    @cached_property
    def _dimension(self) -> Ints:
        return np.cumsum(self.pieces.is_whole) - 1

    def _weights(self, parameters: Floats) -> Floats:
        own, shared = np.split(parameters, [len(self.pieces)])
        return np.exp(own + shared[self._owner]) * np.where(self.pieces.is_whole, 1.0, 0.5)

    def _matrix(self, weights: Floats) -> csr_array:
        offsets = np.append(np.flatnonzero(self.pieces.is_whole), len(weights))
        return csr_array((weights, np.arange(len(weights)), offsets))


@dataclass(frozen=True)
class LinearMap:
    """Euclidean distance after a linear map of the pieces, which can also combine columns."""

    rate: ClassVar[float] = 0.03

    pieces: Pieces

    def start(self, rng: np.random.Generator) -> Floats:
        """The plain distance, turned at random, or as near to it as the dimensions allow."""
        whole = np.flatnonzero(self.pieces.is_whole)
        turn, _ = np.linalg.qr(rng.normal(size=(max(_DIMENSIONS, len(whole)), _DIMENSIONS)))
        start = np.zeros((len(self.pieces), _DIMENSIONS))
        start[whole] = turn[: len(whole)] / 2
        return start

    def decay(self, parameters: Floats) -> Floats:
        return parameters

    def distances(
        self, parameters: Floats, queries: Singles, rows: Singles
    ) -> tuple[Singles, Backward]:
        matrix = parameters.astype(queries.dtype)
        points, others = queries @ matrix, rows @ matrix
        squares = (-2 * points) @ others.T
        squares += np.vecdot(points, points)[:, None] + _SOFTENING
        squares += np.vecdot(others, others)
        distances = np.sqrt(squares.clip(_SOFTENING / 2, np.inf, out=squares), out=squares)

        def backward(slopes: Singles) -> Floats:
            pulls = np.divide(slopes, distances, out=slopes)
            by_point = pulls.sum(axis=1)[:, None] * points - pulls @ others
            by_other = pulls.sum(axis=0)[:, None] * others - pulls.T @ points
            return (queries.T @ by_point + rows.T @ by_other).astype(np.float64)

        return distances.copy(), backward

    def projection(self, fits: Sequence[Floats]) -> Projection:
        # Side by side, the maps give the mean squared distance. Its main axes give it in fewer.
        axes, lengths, _ = np.linalg.svd(np.hstack(fits) / len(fits) ** 0.5, full_matrices=False)
        return Projection(self.pieces, (axes * lengths).T[:_POOLED_DIMENSIONS])
