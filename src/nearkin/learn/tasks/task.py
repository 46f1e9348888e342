"""All that differs between predicting classes and predicting numbers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Literal, TypeAlias

import numpy as np

from nearkin.learn.arrays import Bools, Floats, Ints, Matrix, Singles, Targets
from nearkin.learn.calibration import Calibration
from nearkin.learn.neighborhoods import Neighborhoods
from nearkin.learn.scores import SCORES, Outcomes, ScoreName
from nearkin.learn.voting import Vote

Calibrated: TypeAlias = Callable[[Callable[[Calibration], Any]], Any]
"""Takes a measurement for every row, under the calibration that suits that row."""


class Task(ABC):
    """`values` are what a vote comes to: a row of class shares for each query, or one number.

    A method with a body gives what suits a task that has no use for it.
    """

    name: ClassVar[str]
    noun: ClassVar[str]
    """What it predicts, for messages."""
    score_names: ClassVar[tuple[ScoreName, ...]]
    """Its default objective is the first."""
    significance_test: ClassVar[Literal["ols", "likelihood_ratio"]]
    selection_objective: ClassVar[ScoreName | None] = None
    """What forward selection goes by, if not the user's objective."""
    doubts_by_distance: ClassVar[bool] = False
    """Whether the audit ranks doubtful labels by nonconformity, and not by `label_doubts`."""
    n_classes: int = 0

    @property
    def shape(self) -> tuple[int, ...]:
        """Of one query's values."""
        return ()

    @abstractmethod
    def pooled(self, found: Neighborhoods) -> Neighborhoods:
        """The same vote from fewer entries, so that a tie of thousands costs nothing to tune."""

    @abstractmethod
    def tally(self, vote: Vote) -> Floats:
        """The values of one vote."""

    def break_ties(self, values: Floats, found: Neighborhoods, targets: Targets) -> Floats:
        """The values, such that `decide` owes nothing to the order of the stored `targets`."""
        return values

    def decide(self, values: Floats) -> Targets:
        return values

    def spreads(self, vote: Vote, values: Floats) -> Floats:
        """How far the voters are from the values, on average."""
        return np.zeros(len(values))

    def rivals(self, values: Floats, targets: Targets) -> Bools:
        """Which stored rows speak for the runner-up to one query's values."""
        return np.zeros(len(targets), np.bool_)

    def confidence(self, values: Floats, calibrated: Calibrated) -> dict[str, Any]:
        """The columns that go beside every prediction."""
        return {}

    @abstractmethod
    def covering(
        self, values: Floats, spreads: Floats, labels: Sequence[Any], rate: float, by: Calibrated
    ) -> dict[str, Any]:
        """The columns of a set or an interval that holds the truth at this rate."""

    @abstractmethod
    def least_share(self, calibration: Calibration, max_error: float) -> float:
        """The winning share below which to abstain."""

    @abstractmethod
    def outcomes(self, truth: Targets, values: Floats, spreads: Floats | None = None) -> Outcomes:
        """What the scores need to know of each prediction."""

    @abstractmethod
    def constant(self, targets: Targets) -> Floats:
        """The values of a vote in which all these targets count alike."""

    def baseline(self, truth: Targets, training: Targets) -> Outcomes:
        """The outcomes of always giving the training rows' commonest class, or their mean."""
        values = self.constant(training)
        return self.outcomes(truth, np.broadcast_to(values, (len(truth), *values.shape)))

    def scores(self, outcomes: Outcomes) -> dict[str, float]:
        return {name: SCORES[name].of(outcomes) for name in self.score_names}

    @abstractmethod
    def label_doubts(self, outcomes: Outcomes) -> Floats:
        """From 0 to 1: how firmly a row's neighbours speak against its label."""

    @abstractmethod
    def disagreement(self, first: Targets, second: Targets, targets: Targets) -> Floats:
        """How far pairs of targets differ, where two of all `targets` differ by 1 on average."""

    @abstractmethod
    def strata(self, targets: Targets, n_bins: int) -> Targets:
        """A code that like targets share. Where they have to be binned, there are `n_bins`."""

    def standardized(self, targets: Targets) -> Targets:
        return targets

    @abstractmethod
    def soft_loss(
        self, votes: Singles, totals: Singles, truth: Targets, targets: Targets
    ) -> tuple[Floats, Floats, Singles]:
        """For a soft vote, with a row for each query and `standardized` targets.

        Each query's loss, the slope of that by the vote's mean, and how far the mean lies from
        each voter's own value.
        """

    @abstractmethod
    def linear_model(self, matrix: Matrix, targets: Targets, seed: int) -> Any:
        """A fitted scikit-learn model, for its `coef_` and `intercept_`."""

    @abstractmethod
    def are_valid(self, targets: Ints | Floats, *, unseen: bool = False) -> bool:
        """Whether these could be its targets. Those of `unseen` rows may be of other classes."""
