"""One class for each row. Targets are codes from 0, and values each class's share of the vote."""

import json
import threading
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import LinearSVC

from nearkin.learn.arrays import Bools, Floats, Matrix, Singles, Targets
from nearkin.learn.calibration import Calibration
from nearkin.learn.neighborhoods import Neighborhoods
from nearkin.learn.scores import Outcomes
from nearkin.learn.tasks.task import Calibrated, Task
from nearkin.learn.voting import Vote

# Thirds that add up to one vote miss it by rounding; classes this close are tied.
_TIED = 1e-12
# Added to the true class's share in a soft vote, so that a wrong label cannot pull without limit.
_FLOOR = 0.05
# liblinear has one random generator for the process, so fits side by side would not repeat.
_ONE_SVM_AT_A_TIME = threading.Lock()


@dataclass(frozen=True)
class Classification(Task):
    n_classes: int

    name, noun, significance_test = "classify", "classes", "likelihood_ratio"
    score_names = ("accuracy", "balanced_accuracy", "macro_f1", "log_loss")
    # Accuracy stays at the baseline's until several columns are in. Log loss moves with the first.
    selection_objective = "log_loss"
    doubts_by_distance = True

    @property
    def shape(self) -> tuple[int, ...]:
        return (self.n_classes,)

    def pooled(self, found: Neighborhoods) -> Neighborhoods:
        return found.pooled(by_target=True)

    def tally(self, vote: Vote) -> Floats:
        found = vote.neighborhoods
        cells = found.queries * self.n_classes + found.targets
        totals = np.bincount(cells, vote.counts, found.n_queries * self.n_classes)
        return totals.reshape(-1, self.n_classes) / np.bincount(found.queries, vote.counts)[:, None]

    def break_ties(self, values: Floats, found: Neighborhoods, targets: Targets) -> Floats:
        """A tied vote goes to the nearer class, then the commoner, then the first.

        The winner is raised, in place, by one unit in the last place.
        """
        best = values.max(axis=1)
        leading = values >= (best * (1 - _TIED))[:, None]
        is_tied = leading.sum(axis=1) > 1
        if not len(tied := np.flatnonzero(is_tied)):
            return values
        entries = is_tied[found.queries]
        places = np.searchsorted(tied, found.queries[entries]), found.targets[entries]
        nearness = np.full((len(tied), self.n_classes), np.inf)
        np.minimum.at(nearness, places, found.distances[entries])
        nearness[~leading[tied]] = np.inf
        nearest = leading[tied] & (nearness == nearness.min(axis=1, keepdims=True))
        sizes = np.bincount(targets, minlength=self.n_classes)
        values[tied, np.where(nearest, sizes, -1).argmax(axis=1)] = np.nextafter(best[tied], 2.0)
        return values

    def decide(self, values: Floats) -> Targets:
        return values.argmax(axis=1)

    def rivals(self, values: Floats, targets: Targets) -> Bools:
        """Those of the second class or, after a unanimous vote, of any other."""
        winner, second = np.argsort(-values, kind="stable")[:2]
        return targets == second if values[second] else targets != winner

    def confidence(self, values: Floats, calibrated: Calibrated) -> dict[str, Any]:
        return {"confidence": calibrated(lambda each: each.confidence(values.max(axis=1)))}

    def covering(
        self, values: Floats, spreads: Floats, labels: Sequence[Any], rate: float, by: Calibrated
    ) -> dict[str, Any]:
        """Each row's set as a JSON list, the likeliest label first."""
        sizes = by(lambda each: each.class_sets(values, rate).sum(axis=1))
        rankings = zip(np.argsort(-values, axis=1, kind="stable"), sizes, strict=True)
        sets = ([labels[code] for code in codes[:size]] for codes, size in rankings)
        return {"prediction_set": [json.dumps(each, ensure_ascii=False) for each in sets]}

    def least_share(self, calibration: Calibration, max_error: float) -> float:
        return calibration.least_share(max_error)

    def outcomes(self, truth: Targets, values: Floats, spreads: Floats | None = None) -> Outcomes:
        rows, known, predicted = np.arange(len(truth)), values.shape[1], self.decide(values)
        true_share = values[rows, np.minimum(truth, known - 1)] * (truth < known)
        blank = np.zeros(len(truth))
        return Outcomes(truth, predicted, true_share, values[rows, predicted], blank, known)

    def constant(self, targets: Targets) -> Floats:
        return np.bincount(targets) / len(targets)

    def label_doubts(self, outcomes: Outcomes) -> Floats:
        # A hard row splits the vote, while a wrong label loses to one clear winner.
        return (1 - outcomes.true_share + outcomes.winning_share * ~outcomes.right) / 2

    def disagreement(self, first: Targets, second: Targets, targets: Targets) -> Floats:
        by_chance = 1 - np.sum(self.constant(targets) ** 2)
        return (first != second) / by_chance if by_chance else np.ones(len(first))

    def strata(self, targets: Targets, n_bins: int) -> Targets:
        return targets

    def soft_loss(
        self, votes: Singles, totals: Singles, truth: Targets, targets: Targets
    ) -> tuple[Floats, Floats, Singles]:
        """The log loss of the true class's share."""
        agree = (truth[:, None] == targets).astype(votes.dtype)
        means = np.vecdot(votes, agree) / totals
        floored, gaps = means + _FLOOR, np.subtract(means[:, None], agree, out=agree)
        return -np.log(floored / (1 + _FLOOR)), -1 / floored, gaps

    def linear_model(self, matrix: Matrix, targets: Targets, seed: int) -> Any:
        return fit_svm(matrix, targets, seed)

    def are_valid(self, targets: Targets, *, unseen: bool = False) -> bool:
        limit = 2**62 if unseen else self.n_classes
        return targets.dtype.kind == "i" and bool(np.all((targets >= 0) & (targets < limit)))


def fit_svm(matrix: Any, targets: Targets, seed: int, class_weight: str | None = None) -> Any:
    if sparse.issparse(matrix):  # liblinear takes only 32-bit indices.
        indices = sparse.safely_cast_index_arrays(matrix, np.int32)
        matrix = sparse.csr_array((matrix.data, *indices), shape=matrix.shape)
    model = LinearSVC(dual=True, tol=0.05, class_weight=class_weight, random_state=seed % 2**32)
    with _ONE_SVM_AT_A_TIME, warnings.catch_warnings():
        # A rough fit places rows as well as a fine one, and validation shows it if it does not.
        warnings.simplefilter("ignore", ConvergenceWarning)
        return model.fit(matrix, targets)
