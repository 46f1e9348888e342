"""What one class for each row and several labels have in common: shares become probabilities."""

from abc import abstractmethod
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from nearkin.learn.arrays import Bools, Floats, Targets
from nearkin.learn.boosting.losses import LogisticLoss, Loss
from nearkin.learn.influences import roc_auc_losses
from nearkin.learn.neighborhoods import Neighborhoods
from nearkin.learn.outcomes import Outcomes
from nearkin.learn.policy import Policy
from nearkin.learn.probabilities import Calibrator, LogisticCalibrator, Votes
from nearkin.learn.scores import Score, ScoreName
from nearkin.learn.tasks.task import Answers, Calibrated, Task, Trials

# Added to the true class's share in a soft vote, so that a wrong label cannot pull without limit.
SOFT_VOTE_FLOOR = 0.05
FEWEST_COPIES = 20
_MOST_TREE_SCORES = 8


@dataclass(frozen=True)
class ProbabilisticTask(Task):
    """A stored copy can take the whole vote, which then looks certain however noisy the labels are.

    So where validation met enough of them, such rows have the last of two `calibrators`.
    """

    n_classes: int = field()  # Without the default that it would inherit.
    policy: Policy = field(default=Policy(), kw_only=True)
    calibrators: tuple[Calibrator, ...] = field(default=(), kw_only=True)

    @property
    def shape(self) -> tuple[int, ...]:
        return (self.n_classes,)

    def score(self, name: ScoreName) -> Score:
        if name == "roc_auc":
            return Score.mean_of(self._roc_auc_losses, is_rate=True, ranks=True)
        if name == "brier":
            return Score.mean_of(self._brier_losses, higher_is_better=False)
        return super().score(name)

    def pooled(self, found: Neighborhoods) -> Neighborhoods:
        return found.pooled(by_target=True)

    def probabilities(self, values: Floats, distances: Floats | None) -> Floats:
        if distances is None or not self.calibrators:
            return values
        found = self.calibrators[0].probabilities(values, distances)
        if len(self.calibrators) > 1 and (copies := distances == 0).any():
            found[copies] = self.calibrators[-1].probabilities(values[copies], distances[copies])
        return found

    def deciding(self, policy: Policy) -> Self:
        return replace(self, policy=policy)

    def calibrated(self, trials: Trials, targets: Targets, weights: Floats, favours: bool) -> Self:
        truth = self.members(targets[trials.rows])
        votes = Votes(truth, trials.values, trials.distances, weights[trials.rows])
        sizes = self.sizes(targets, weights / weights.mean()) + 0.5
        rates = sizes / (sizes.sum() if self.exclusive else len(targets) + 1)
        parts, copies = [votes], trials.distances == 0
        if copies.sum() >= FEWEST_COPIES and not copies.all():
            parts = [votes.take(~copies), votes.take(copies)]
        fitted = (
            LogisticCalibrator.fit(each, rates, exclusive=self.exclusive, favours=favours)
            for each in parts
        )
        return replace(self, calibrators=tuple(fitted))

    def succeeding(self, old: Self) -> Self:
        calibrators = old.calibrators
        if self.n_classes > old.n_classes:
            calibrators = tuple(each.widened(self.n_classes) for each in calibrators)
        return replace(self, policy=old.policy, calibrators=calibrators)

    def covering(
        self, values: Floats, spreads: Floats, answers: Answers, rate: float, by: Calibrated
    ) -> dict[str, Any]:
        """What was predicted, and then the other classes by their shares."""
        predicted = self.members(answers.predicted)
        sizes = by(lambda each: (each.class_sets(values, rate) | predicted).sum(axis=1))
        rankings = zip(np.lexsort((-values, ~predicted)), sizes, strict=True)
        return {"prediction_set": [codes[:size] for codes, size in rankings]}

    def label_doubts(self, outcomes: Outcomes) -> Floats:
        # A hard row splits the vote, while a wrong label loses to one clear winner.
        return (1 - outcomes.true_share + outcomes.winning_share * ~outcomes.right) / 2

    def tree_loss(self, targets: Targets) -> Loss:
        """A score for each class. To bound the cost, many classes share a few, in turn by size."""
        sizes = self.sizes(targets)
        codes = np.argsort(-sizes, kind="stable")[: max(1, np.count_nonzero(sizes))]
        if self.exclusive and len(codes) == 2:
            codes = codes[1:]
        signals = np.zeros((min(len(codes), _MOST_TREE_SCORES), len(targets)), np.float32)
        for turn, code in enumerate(codes):
            signal = signals[turn % len(signals)]
            # With labels that overlap, a score that took them all would be 1 for every row.
            if turn < len(signals) or signal.sum() + sizes[code] <= len(targets) / 2:
                signal[self.has(targets, code)] = 1
        return LogisticLoss(signals)

    @abstractmethod
    def are_codes(self, targets: Targets) -> bool:
        """Whether these could be its stored targets."""

    def is_sound(self, targets: Targets) -> bool:
        parts: list[Policy | Calibrator] = [self.policy, *self.calibrators]
        return self.are_codes(targets) and all(each.is_sound(self.n_classes) for each in parts)

    @abstractmethod
    def _brier_losses(self, outcomes: Outcomes) -> Floats: ...

    def _roc_auc_losses(self, outcomes: Outcomes) -> Floats:
        assert outcomes.probabilities is not None
        truth: Bools = self.members(outcomes.truth)[:, : self.n_classes]
        return roc_auc_losses(truth, outcomes.probabilities)


def are_below(codes: Targets, limit: int) -> bool:
    is_flat = codes.dtype.kind == "i" and codes.ndim == 1
    return is_flat and bool(np.all((codes >= 0) & (codes < limit)))
