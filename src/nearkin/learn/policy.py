"""What the user wants of a decision between classes, beyond being right."""

from dataclasses import dataclass

import numpy as np

from nearkin.learn.arrays import Floats, Ints


@dataclass(frozen=True)
class Policy:
    """Classes are codes. Each of `costs` is a true class, a predicted one, and what that costs.

    A mistake that is not listed costs 1. With a `threshold` too, the costs only score.
    """

    positive: int | None = None
    threshold: float | None = None
    costs: tuple[tuple[int, int, float], ...] = ()

    def choose(self, shares: Floats, probabilities: Floats) -> Ints:
        if self.threshold is not None and self.positive is not None:
            others = probabilities.copy()
            others[:, self.positive] = -1
            reached = probabilities[:, self.positive] >= self.threshold
            return np.where(reached, self.positive, others.argmax(axis=1))
        if not self.costs:
            return shares.argmax(axis=1)
        expected = 1 - probabilities
        for truth, predicted, cost in self.costs:
            expected[:, predicted] += probabilities[:, truth] * (cost - (truth != predicted))
        return expected.argmin(axis=1)

    def incurred(self, truth: Ints, predicted: Ints) -> Floats:
        costs = (truth != predicted).astype(np.float64)
        for true_class, predicted_class, cost in self.costs:
            costs[(truth == true_class) & (predicted == predicted_class)] = cost
        return costs

    @property
    def costs_of_two(self) -> list[float]:
        """With two classes: of a hit, a miss, a false alarm and a right rejection."""
        yes = self.positive or 0
        truth, answers = np.array([[yes, yes, 1 - yes, 1 - yes], [yes, 1 - yes, yes, 1 - yes]])
        return self.incurred(truth, answers).tolist()

    @property
    def threshold_of_two(self) -> float:
        """With two classes: the one given, or else about the one that the costs come to."""
        hit, miss, alarm, rejection = self.costs_of_two
        gain, loss = miss - hit, alarm - rejection
        return self.threshold or (round(loss / (gain + loss), 4) if min(gain, loss) > 0 else 0.5)

    def is_sound(self, n_classes: int) -> bool:
        codes = [self.positive or 0, *(code for each in self.costs for code in each[:2])]
        return (
            all(0 <= code < n_classes for code in codes)
            and all(0 <= cost < np.inf for *_, cost in self.costs)
            and (self.threshold is None or 0 < self.threshold < 1)
        )
