"""One number for each row, predicted as the weighted mean of the neighbours'."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from nearkin.learn.arrays import Floats, Matrix, Singles, Targets
from nearkin.learn.audit import LIKELY_WRONG
from nearkin.learn.boosting.losses import Loss, SquaredLoss
from nearkin.learn.neighborhoods import Neighborhoods
from nearkin.learn.outcomes import Outcomes
from nearkin.learn.tasks.task import Answers, Calibrated, Linear, Task
from nearkin.learn.voting import Vote


@dataclass(frozen=True)
class Regression(Task):
    name, noun, significance_test = "regress", "numbers", "ols"
    score_names = ("r2", "rmse", "mae")

    def pooled(self, found: Neighborhoods) -> Neighborhoods:
        return found.pooled(by_target=False)

    def tally(self, vote: Vote) -> Floats:
        found = vote.neighborhoods
        weighted = np.bincount(found.queries, vote.counts * found.targets)
        return np.divide(weighted, np.bincount(found.queries, vote.counts), dtype=np.float64)

    def spreads(self, vote: Vote, values: Floats) -> Floats:
        found = vote.neighborhoods
        gaps = np.abs(found.targets - values[found.queries])
        return np.bincount(found.queries, vote.shares() * gaps).astype(np.float64)

    def covering(
        self, values: Floats, spreads: Floats, answers: Answers, rate: float, by: Calibrated
    ) -> dict[str, Any]:
        half = by(lambda each: each.half_widths(values, spreads, rate))
        return {"lower": values - half, "upper": values + half}

    def outcomes(self, truth: Targets, values: Floats, distances: Floats | None = None) -> Outcomes:
        return Outcomes.of(truth, values)

    def constant(self, targets: Targets) -> Floats:
        return np.array(targets.mean())

    def label_doubts(self, outcomes: Outcomes) -> Floats:
        errors = self.mistake_sizes(outcomes)
        usual = (outcomes.spread + errors.mean()) / 2
        pivot = 5 * usual * (1 - LIKELY_WRONG) / LIKELY_WRONG
        return np.divide(errors, errors + pivot, out=np.zeros_like(errors), where=errors > 0)

    def mistake_sizes(self, outcomes: Outcomes) -> Floats:
        return np.abs(outcomes.truth - outcomes.predicted)

    def disagreement(self, first: Targets, second: Targets, targets: Targets) -> Floats:
        by_chance = 2 * targets.var()
        return (first - second) ** 2 / by_chance if by_chance else np.ones(len(first))

    def strata(self, targets: Targets, n_bins: int) -> Targets:
        return np.searchsorted(np.quantile(targets, np.linspace(0, 1, n_bins + 1)[1:-1]), targets)

    def standardized(self, targets: Targets) -> Targets:
        return (targets - targets.mean()) / (targets.std() or 1.0)

    def soft_loss(
        self, votes: Singles, totals: Singles, truth: Targets, targets: Targets
    ) -> tuple[Floats, Floats, Singles]:
        """A smooth Huber loss of the mean."""
        values = targets.astype(votes.dtype)
        means = votes @ values / totals
        softened = np.sqrt(1 + (means - truth) ** 2)
        return 2 * (softened - 1), 2 * (means - truth) / softened, means[:, None] - values

    def linear_model(self, matrix: Matrix, targets: Targets, seed: int) -> Linear:
        from sklearn.linear_model import Ridge

        model = Ridge().fit(matrix, self.standardized(targets))
        return np.atleast_2d(model.coef_), np.atleast_1d(model.intercept_)

    def tree_loss(self, targets: Targets) -> Loss:
        return SquaredLoss(self.standardized(targets)[None].astype(np.float32))

    def is_sound(self, targets: Targets) -> bool:
        return targets.dtype.kind == "f" and targets.ndim == 1

    def suits(self, outcomes: Outcomes) -> bool:
        return self.is_sound(outcomes.truth) and self.is_sound(outcomes.predicted)
