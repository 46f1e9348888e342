"""Any number of labels for each row. Values are the share of the vote that has each label.

A stored row's target is the code of its set of labels, so neighbours are gathered and pooled just
as for classes. Predictions, and the truth about other rows, have a column for each label.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from nearkin.learn.arrays import Bools, Floats, Ints, Matrix, Singles, Targets
from nearkin.learn.influences import f1_losses
from nearkin.learn.outcomes import Outcomes
from nearkin.learn.scores import Score, ScoreName
from nearkin.learn.svm import fit_svm
from nearkin.learn.tasks.probabilistic import SOFT_VOTE_FLOOR, ProbabilisticTask, are_below
from nearkin.learn.tasks.task import Answers, Linear, Trials
from nearkin.learn.voting import Vote

_STEPS = 100
_LEAST_THRESHOLD = 0.05
_SVM_C = 0.1


@dataclass(frozen=True)
class MultiLabel(ProbabilisticTask):
    """`sets` marks the labels in each set. A label is given from its threshold's probability up."""

    sets: Bools
    thresholds: tuple[float, ...] = field(default=(), kw_only=True)

    name, noun, significance_test = "multi_label", "several labels", None
    score_names = ("micro_f1", "macro_f1", "accuracy", "roc_auc", "brier")
    selection_objective = "brier"

    def score(self, name: ScoreName) -> Score:
        if name not in ("micro_f1", "macro_f1"):
            return super().score(name)
        losses = partial(f1_losses, pooled=name == "micro_f1")
        return Score.mean_of(lambda o: losses(o.truth, o.predicted), is_rate=True, coarse=True)

    def tally(self, vote: Vote) -> Floats:
        found = vote.neighborhoods
        shape = found.n_queries, len(self.sets)
        by_set = csr_array((vote.shares(), found.targets, found.offsets), shape=shape)
        return (by_set @ self._sparse_sets).toarray()

    def decide(self, values: Floats) -> Targets:
        return self._from(values, 0.5)

    def answer(self, values: Floats, distances: Floats | None) -> Answers:
        probabilities = self.probabilities(values, distances)
        predicted = self._from(probabilities, self.label_thresholds)
        return Answers(predicted, probabilities, _mean_over(predicted, probabilities))

    @property
    def label_thresholds(self) -> Floats:
        """The user's threshold replaces the positive label's or, if none is named, all of them."""
        thresholds, positive = (
            np.array(self.thresholds or [0.5] * self.n_classes),
            self.policy.positive,
        )
        if self.policy.threshold is not None:
            thresholds[slice(None) if positive is None else positive] = self.policy.threshold
        return thresholds

    def calibrated(self, trials: Trials, targets: Targets, weights: Floats, favours: bool) -> Self:
        """With the thresholds that are best for micro and macro F1 together.

        Under calibrated probabilities F1 peaks at a threshold of half its peak (Lipton, Elkan and
        Naryanaswamy, 2014), which is far steadier than a rare label's own best threshold. For the
        sum of both scores, the two halves are averaged by how much one label moves each score.
        """
        task = super().calibrated(trials, targets, weights, favours)
        truth = self.members(targets[trials.rows])
        hits, mentions = _counts_by_step(truth, task.probabilities(trials.values, trials.distances))
        own, own_mentions = _best_f1(hits, mentions)
        pooled, all_mentions = _best_f1(hits.sum(axis=0)[None], mentions.sum(axis=0)[None])
        part = all_mentions / (all_mentions + self.n_classes * own_mentions)
        halves = np.where(truth.any(axis=0), part * own + (1 - part) * pooled, pooled) / 2
        return replace(task, thresholds=tuple(np.maximum(halves, _LEAST_THRESHOLD).tolist()))

    def succeeding(self, old: Self) -> Self:
        typical = [float(np.median(old.thresholds or 0.5))] * (self.n_classes - len(old.thresholds))
        return replace(super().succeeding(old), thresholds=(*old.thresholds, *typical))

    def outcomes(self, truth: Targets, values: Floats, distances: Floats | None = None) -> Outcomes:
        """Shares that are not calibrated have no thresholds yet, and get the best one for all."""
        truth = self.members(truth)
        known = truth[:, : self.n_classes]
        probabilities = self.probabilities(values, distances)
        if distances is None:
            hits, mentions = (each.sum(axis=0) for each in _counts_by_step(known, values))
            predicted = self._from(values, (1 + (hits / mentions.clip(1))[1:].argmax()) / _STEPS)
        else:
            predicted = self._from(probabilities, self.label_thresholds)
        least = values.min(axis=1, where=known, initial=1) * (
            truth.sum(axis=1) == known.sum(axis=1)
        )
        return Outcomes.of(
            truth,
            np.pad(predicted, ((0, 0), (0, truth.shape[1] - self.n_classes))),
            self.n_classes,
            true_share=least,
            winning_share=_mean_over(predicted, values),
            confidence=_mean_over(predicted, probabilities),
            probabilities=probabilities,
        )

    def label_doubts(self, outcomes: Outcomes) -> Floats:
        """A row with one right label and one debatable one is only half in doubt."""
        truth, predicted = outcomes.truth, outcomes.predicted
        overlap = (truth & predicted).sum(axis=1) / (truth | predicted).sum(axis=1).clip(1)
        return super().label_doubts(outcomes) * (1 - overlap)

    def squared_errors(self, outcomes: Outcomes) -> Floats:
        errors = (outcomes.truth[:, : self.n_classes] - outcomes.probabilities) ** 2
        return errors.sum(axis=1) + outcomes.truth[:, self.n_classes :].sum(axis=1)

    def members(self, targets: Targets) -> Bools:
        return self.sets[targets] if targets.ndim == 1 else targets

    def has(self, targets: Targets, code: int) -> Bools:
        return self.sets[targets, code]

    def sizes(self, targets: Targets, weights: Floats | None = None) -> Floats:
        return np.bincount(targets, weights, len(self.sets)) @ self._sparse_sets

    def constant(self, targets: Targets) -> Floats:
        if targets.ndim == 2:
            return targets[:, : self.n_classes].mean(axis=0)
        return self.sizes(targets) / len(targets)

    def baseline(self, truth: Targets, training: Targets) -> Outcomes:
        """The one set of labels with the best micro F1 on the training rows."""
        rates = self.constant(training)
        ranked = -np.sort(-rates)
        best = ranked[(ranked.cumsum() / (rates.sum() + 1 + np.arange(len(rates)))).argmax()]
        plain = MultiLabel(self.n_classes, self.sets, thresholds=(float(best),) * self.n_classes)
        values = np.broadcast_to(rates, (len(truth), len(rates)))
        return plain.outcomes(truth, values, np.zeros(len(truth)))

    def disagreement(self, first: Targets, second: Targets, targets: Targets) -> Floats:
        rates = self.constant(targets)
        if not (by_chance := 2 * (rates * (1 - rates)).sum()):
            return np.ones(len(first))
        return (self.sets[first] != self.sets[second]).sum(axis=1) / by_chance

    def strata(self, targets: Targets, n_bins: int) -> Targets:
        """Each row's rarest label, or one past the last if it has none."""
        codes = targets.astype(np.int64)
        rarest = np.where(self.sets, self.sizes(codes), np.inf).argmin(axis=1)
        return np.where(self.sets.any(axis=1), rarest, self.n_classes)[codes]

    def soft_loss(
        self, votes: Singles, totals: Singles, truth: Targets, targets: Targets
    ) -> tuple[Floats, Floats, Singles]:
        """The log loss of each label, summed. The slopes are already in the gaps."""
        own, theirs = self.sets[truth], self.sets[targets].astype(votes.dtype)
        means = votes @ theirs / totals[:, None]
        floored = np.where(own, means, 1 - means) + SOFT_VOTE_FLOOR
        slopes = np.where(own, -1 / floored, 1 / floored)
        gaps = np.vecdot(slopes, means)[:, None] - slopes @ theirs.T
        return -np.log(floored / (1 + SOFT_VOTE_FLOOR)).sum(axis=1), np.ones(len(own)), gaps

    def linear_model(self, matrix: Matrix, targets: Targets, seed: int) -> Linear:
        """One against the rest. A label that all rows have, or none, gets a constant score."""
        coefficients = np.zeros((self.n_classes, matrix.shape[1]))
        sizes = self.sizes(targets)
        intercepts = np.where(sizes > 0, 1.0, -1.0)
        for code in np.flatnonzero((sizes > 0) & (sizes < len(targets))).tolist():
            fitted = fit_svm(matrix, self.has(targets, code), seed, C=_SVM_C)
            coefficients[code], intercepts[code] = (each[0] for each in fitted)
        return coefficients, intercepts

    def are_codes(self, targets: Targets) -> bool:
        is_whole = self.sets.shape[1:] == (self.n_classes,) == self.label_thresholds.shape
        return is_whole and are_below(targets, len(self.sets))

    def suits(self, outcomes: Outcomes) -> bool:
        truth, predicted = outcomes.truth, outcomes.predicted
        are_marks = truth.dtype == predicted.dtype == np.bool_ and truth.ndim == 2
        return are_marks and truth.shape == predicted.shape

    @cached_property
    def _sparse_sets(self) -> csr_array:
        return csr_array(self.sets, dtype=np.float64)

    def _from(self, probabilities: Floats, thresholds: Floats | float) -> Bools:
        """If every stored row has a label, so does every answer, unless a threshold is given."""
        chosen = probabilities >= thresholds
        if self.policy.threshold is None and self.sets.any(axis=1).all():
            empty = np.flatnonzero(~chosen.any(axis=1))
            chosen[empty, (probabilities - thresholds)[empty].argmax(axis=1)] = True
        return chosen

    def _brier_losses(self, outcomes: Outcomes) -> Floats:
        return self.squared_errors(outcomes) / self.n_classes


def _mean_over(chosen: Bools, probabilities: Floats) -> Floats:
    """The mean probability of each row's chosen labels or, with none, that of having none."""
    counts = chosen.sum(axis=1)
    means = probabilities.sum(axis=1, where=chosen) / counts.clip(1)
    return np.where(counts > 0, means, (1 - probabilities).prod(axis=1))


def _counts_by_step(truth: Bools, probabilities: Floats) -> tuple[Floats, Floats]:
    """For each label and each threshold from 0 up: the hits, and the true plus the predicted."""
    n_labels = truth.shape[1]
    steps: Ints = np.minimum(probabilities * _STEPS, _STEPS - 1).astype(np.int64)
    cells = steps + _STEPS * np.arange(n_labels)
    hits, called = (
        np.bincount(each, minlength=_STEPS * n_labels).reshape(n_labels, -1)[:, ::-1].cumsum(axis=1)
        for each in (cells[truth], cells.ravel())
    )
    return 1.0 * hits[:, ::-1], 1.0 * (called + hits[:, -1:])[:, ::-1]


def _best_f1(hits: Floats, mentions: Floats) -> tuple[Floats, Floats]:
    """Each row's highest F1, and its mentions there."""
    f1 = 2 * hits / mentions.clip(1)
    best = np.arange(len(f1)), f1.argmax(axis=1)
    return f1[best], mentions[best].clip(1)
