"""How predictions turned out, row by row. Every score and every measured rate starts from these."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from nearkin.learn.arrays import Bools, Floats, Ints, Targets


@dataclass(frozen=True)
class Outcomes:
    """For each scored row: the truth, the prediction, and how the vote went.

    Classes have the shares of the true and the predicted class, and the probabilities of those.
    Numbers have the spread of the voters. Where a row may have several labels, `truth` and
    `predicted` have a column for each.
    """

    truth: Targets
    predicted: Targets
    true_share: Floats
    winning_share: Floats
    true_probability: Floats
    confidence: Floats
    spread: Floats
    unfamiliar: Bools
    n_classes: int
    probabilities: Floats | None = None
    """Of every class. Only scores need these, so a model does not keep them."""

    @classmethod
    def of(cls, truth: Targets, predicted: Targets, n_classes: int = 0, **known: Floats) -> Self:
        """With zeros for what is not `known`."""
        names = "true_share", "winning_share", "true_probability", "confidence", "spread"
        arrays = dict.fromkeys(names, np.zeros(len(truth))) | known
        familiar = np.zeros(len(truth), np.bool_)
        return cls(truth, predicted, **arrays, unfamiliar=familiar, n_classes=n_classes)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        arrays: dict[str, Any] = {
            n: np.concatenate([vars(p)[n] for p in parts]) for n in parts[0].per_row
        }
        return replace(parts[0], **arrays)

    @property
    def per_row(self) -> dict[str, Any]:
        return {name: each for name, each in vars(self).items() if isinstance(each, np.ndarray)}

    def take(self, rows: Ints) -> Self:
        return replace(self, **{name: each[rows] for name, each in self.per_row.items()})

    def without_probabilities(self) -> Self:
        return replace(self, probabilities=None)

    @property
    def right(self) -> Bools:
        agree = self.truth == self.predicted
        return agree if agree.ndim == 1 else agree.all(axis=1)

    @property
    def hit_rates(self) -> Floats:
        """What `confidence` estimates: being right, or the share of given labels that are."""
        if self.truth.ndim == 1:
            return self.right.astype(np.float64)
        given, hits = self.predicted.sum(axis=1), (self.truth & self.predicted).sum(axis=1)
        return np.where(given > 0, hits / given.clip(1), self.right)
