"""What the trees are fitted to. `signals` and scores have a row for each score."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from nearkin.learn.arrays import Ints, Singles

# An error counts in full up to this many mean errors. The bias that this brings does no harm, since
# the score only orders the rows, and the vote is of their real targets.
_HUBER_ERRORS = 4
_SUREST = 15.0


@dataclass(frozen=True)
class Loss(ABC):
    signals: Singles

    curvature: ClassVar[float]
    """Of a typical row's loss."""

    def take(self, rows: Ints) -> Self:
        return type(self)(np.ascontiguousarray(self.signals[:, rows]))

    @abstractmethod
    def start(self) -> Singles:
        """The best constant scores, as one column."""

    @abstractmethod
    def of(self, scores: Singles) -> Singles: ...

    @abstractmethod
    def derivatives(self, scores: Singles) -> tuple[Singles, Singles]:
        """The first and the second."""


class SquaredLoss(Loss):
    curvature = 1.0

    def start(self) -> Singles:
        return self.signals.mean(axis=1, keepdims=True)

    def of(self, scores: Singles) -> Singles:
        return (scores - self.signals) ** 2

    def derivatives(self, scores: Singles) -> tuple[Singles, Singles]:
        errors = scores - self.signals
        most = _HUBER_ERRORS * abs(errors).sum() / errors.size
        return np.minimum(np.maximum(errors, -most), most), np.ones_like(errors)


class LogisticLoss(Loss):
    """Signals are 0 or 1, and scores are log odds."""

    curvature = 0.25

    def start(self) -> Singles:
        hits = self.signals.sum(axis=1, keepdims=True)
        return np.log((hits + 0.5) / (self.signals.shape[1] - hits + 0.5))

    def of(self, scores: Singles) -> Singles:
        return np.log1p(np.exp(np.minimum(scores * (1 - 2 * self.signals), _SUREST)))

    def derivatives(self, scores: Singles) -> tuple[Singles, Singles]:
        chances = 1 / (1 + np.exp(np.minimum(-scores, _SUREST)))
        return chances - self.signals, chances * (1 - chances)
