"""One class for each row. Targets are codes from 0, and values each class's share of the vote."""

from dataclasses import dataclass

import numpy as np

from nearkin.learn.arrays import Bools, Floats, Matrix, Singles, Targets
from nearkin.learn.influences import average_precision_losses, quadratic_kappa_losses
from nearkin.learn.neighborhoods import Neighborhoods
from nearkin.learn.outcomes import Outcomes
from nearkin.learn.scores import Score, ScoreName
from nearkin.learn.svm import fit_svm
from nearkin.learn.tasks.probabilistic import SOFT_VOTE_FLOOR, ProbabilisticTask, are_below
from nearkin.learn.tasks.task import Answers, Linear
from nearkin.learn.voting import Vote

# Thirds that add up to one vote miss it by rounding; classes this close are tied.
_TIED = 1e-12
# A class with no voter has a share of 0, and an infinite log loss when it turns out right. So where
# shares stand for probabilities, this much of the vote is first spread evenly over the classes.
_SMOOTHING = 0.01


@dataclass(frozen=True)
class Classification(ProbabilisticTask):
    """If the classes have an order, `ranks` has each one's place in it."""

    ranks: tuple[int, ...] = ()

    name, noun, significance_test = "classify", "classes", "likelihood_ratio"
    # Accuracy stays at the baseline's until several columns are in. Log loss moves with the first.
    selection_objective = "log_loss"
    exclusive = doubts_by_distance = True

    @property
    def score_names(self) -> tuple[ScoreName, ...]:
        further: dict[ScoreName, object] = {
            "average_precision": self.n_classes == 2 or self.policy.positive is not None,
            "cost": self.policy.costs,
            "quadratic_kappa": self.ranks,
        }
        extra = (name for name, applies in further.items() if applies)
        return "accuracy", "balanced_accuracy", "macro_f1", "log_loss", "roc_auc", "brier", *extra

    def score(self, name: ScoreName) -> Score:
        match name:
            case "average_precision":
                return Score.mean_of(self._precision_losses, is_rate=True, ranks=True)
            case "cost":
                incurred = self.policy.incurred
                return Score.mean_of(
                    lambda o: incurred(o.truth, o.predicted), higher_is_better=False, coarse=True
                )
            case "quadratic_kappa":
                return Score.mean_of(self._kappa_losses, balanced=True)
        return super().score(name)

    def tally(self, vote: Vote) -> Floats:
        found = vote.neighborhoods
        cells = found.queries * self.n_classes + found.targets
        totals = np.bincount(cells, vote.counts, found.n_queries * self.n_classes)
        totals = totals.reshape(-1, self.n_classes)
        return totals / totals.sum(axis=1, keepdims=True)

    def break_ties(self, values: Floats, found: Neighborhoods, targets: Targets) -> Floats:
        """A tied vote goes to the nearer class, then the commoner, then the first.

        The winner is raised, in place, by one unit in the last place.
        """
        best = values.max(axis=1)
        leading = values >= (best * (1 - _TIED))[:, None]
        if not len(tied := np.flatnonzero(leading.sum(axis=1) > 1)):
            return values
        voters = found.for_queries(tied)
        nearness = np.full((len(tied), self.n_classes), np.inf)
        np.minimum.at(nearness, (voters.queries, voters.targets), voters.distances)
        nearness[~leading[tied]] = np.inf
        nearest = leading[tied] & (nearness == nearness.min(axis=1, keepdims=True))
        sizes = np.bincount(targets, minlength=self.n_classes)
        values[tied, np.where(nearest, sizes, -1).argmax(axis=1)] = np.nextafter(best[tied], 2.0)
        return values

    def decide(self, values: Floats) -> Targets:
        return values.argmax(axis=1)

    def answer(self, values: Floats, distances: Floats | None) -> Answers:
        probabilities = self.probabilities(values, distances)
        predicted = self.policy.choose(values, probabilities)
        return Answers(predicted, probabilities, probabilities[np.arange(len(values)), predicted])

    def rivals(self, values: Floats, targets: Targets) -> Bools:
        """Those of the second class or, after a unanimous vote, of any other."""
        winner, second = np.argsort(-values, kind="stable")[:2]
        return targets == second if values[second] else targets != winner

    def outcomes(self, truth: Targets, values: Floats, distances: Floats | None = None) -> Outcomes:
        rows, known = np.arange(len(truth)), self.n_classes
        predicted, probabilities, confidence = self.answer(values, distances)
        assert probabilities is not None
        assert confidence is not None
        own = rows, np.minimum(truth, known - 1)
        true_share = values[own] * (truth < known)
        smoothed = (1 - _SMOOTHING) * true_share + _SMOOTHING / known
        is_calibrated = (truth < known) & (probabilities is not values)
        return Outcomes.of(
            truth,
            predicted,
            known,
            true_share=true_share,
            winning_share=values[rows, predicted],
            true_probability=np.where(is_calibrated, probabilities[own], smoothed),
            confidence=confidence,
            probabilities=probabilities,
        )

    def squared_errors(self, outcomes: Outcomes) -> Floats:
        truth, probabilities = outcomes.truth, outcomes.probabilities
        assert probabilities is not None
        own = probabilities[np.arange(len(truth)), np.minimum(truth, self.n_classes - 1)]
        return 1 - 2 * own * (truth < self.n_classes) + np.vecdot(probabilities, probabilities)

    def members(self, targets: Targets) -> Bools:
        return targets[:, None] == np.arange(self.n_classes)

    def has(self, targets: Targets, code: int) -> Bools:
        return targets == code

    def sizes(self, targets: Targets, weights: Floats | None = None) -> Floats:
        return np.bincount(targets, weights, self.n_classes).astype(np.float64)

    def constant(self, targets: Targets) -> Floats:
        return self.sizes(targets) / len(targets)

    def disagreement(self, first: Targets, second: Targets, targets: Targets) -> Floats:
        by_chance = 1 - np.sum(self.constant(targets) ** 2)
        return (first != second) / by_chance if by_chance else np.ones(len(first))

    def strata(self, targets: Targets, n_bins: int) -> Targets:
        return targets

    def soft_loss(
        self, votes: Singles, totals: Singles, truth: Targets, targets: Targets
    ) -> tuple[Floats, Floats, Singles]:
        """The log loss of the true class's share."""
        # Copying a class's line is quicker than comparing again for each of its queries.
        classes, places = np.unique(truth, return_inverse=True)
        agree = (classes[:, None] == targets).astype(votes.dtype).take(places, axis=0)
        means = np.vecdot(votes, agree) / totals
        floored, gaps = means + SOFT_VOTE_FLOOR, np.subtract(means[:, None], agree, out=agree)
        return -np.log(floored / (1 + SOFT_VOTE_FLOOR)), -1 / floored, gaps

    def linear_model(self, matrix: Matrix, targets: Targets, seed: int) -> Linear:
        return fit_svm(matrix, targets, seed)

    def are_codes(self, targets: Targets) -> bool:
        is_order = not self.ranks or sorted(self.ranks) == list(range(self.n_classes))
        return is_order and are_below(targets, self.n_classes)

    def suits(self, outcomes: Outcomes) -> bool:
        return are_below(outcomes.predicted, self.n_classes) and are_below(outcomes.truth, 2**62)

    def _brier_losses(self, outcomes: Outcomes) -> Floats:
        """Two classes' errors mirror each other, and by custom only one is counted."""
        return self.squared_errors(outcomes) / (2 if self.n_classes == 2 else 1)

    def _precision_losses(self, outcomes: Outcomes) -> Floats:
        assert outcomes.probabilities is not None
        code = 1 if self.policy.positive is None else self.policy.positive
        return average_precision_losses(outcomes.truth == code, outcomes.probabilities[:, code])

    def _kappa_losses(self, outcomes: Outcomes) -> Floats:
        """A class that the model does not have counts as one past the last."""
        ranks = np.array([*self.ranks, self.n_classes])
        truth = ranks[np.minimum(outcomes.truth, self.n_classes)]
        return quadratic_kappa_losses(truth, ranks[outcomes.predicted])
