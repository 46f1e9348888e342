"""All that differs between predicting a class, several labels and a number."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import replace
from typing import Any, ClassVar, Literal, NamedTuple, Self, TypeAlias

import numpy as np

from nearkin.learn.arrays import Bools, Floats, Ints, Matrix, Singles, Targets
from nearkin.learn.boosting.losses import Loss
from nearkin.learn.calibration import Calibration
from nearkin.learn.neighborhoods import Neighborhoods
from nearkin.learn.outcomes import Outcomes
from nearkin.learn.policy import Policy
from nearkin.learn.scores import SCORES, Score, ScoreName
from nearkin.learn.voting import Vote

Calibrated: TypeAlias = Callable[[Callable[[Calibration], Any]], Any]
"""Takes a measurement for every row, under the calibration that suits that row."""
Linear: TypeAlias = tuple[Floats, Floats]
"""A row of coefficients for each score, and the intercepts."""


class Answers(NamedTuple):
    """The decisions. Classes also have their probabilities, and that of each decision."""

    predicted: Targets
    probabilities: Floats | None = None
    confidence: Floats | None = None


class Trials(NamedTuple):
    """Votes on validation rows. `distances` are to the nearest voter, in familiar radii."""

    rows: Ints
    values: Floats
    distances: Floats


class Task(ABC):
    """`values` are what a vote comes to: a row of class shares for each query, or one number.

    A method with a body gives what suits a task that has no use for it.
    """

    name: ClassVar[str]
    noun: ClassVar[str]
    """What it predicts, for messages."""
    significance_test: ClassVar[Literal["ols", "likelihood_ratio"] | None]
    selection_objective: ClassVar[ScoreName | None] = None
    """What forward selection goes by, if not the user's objective."""
    doubts_by_distance: ClassVar[bool] = False
    """Whether the audit ranks doubtful labels by nonconformity, and not by `label_doubts`."""
    exclusive: ClassVar[bool] = False
    """Whether each row is of just one class, which is then its target."""
    n_classes: int = 0
    policy: Policy = Policy()

    @property
    @abstractmethod
    def score_names(self) -> tuple[ScoreName, ...]:
        """Its default objective is the first."""

    def score(self, name: ScoreName) -> Score:
        return SCORES[name]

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
        """What the vote alone comes to."""
        return values

    def answer(self, values: Floats, distances: Floats | None) -> Answers:
        """The decisions under its policy. Without `distances`, shares stand for probabilities."""
        return Answers(self.decide(values))

    @property
    def label_thresholds(self) -> Floats:
        """Where each label is decided on its own, the probability from which it is given."""
        return np.zeros(0)

    def deciding(self, policy: Policy) -> Self:
        return self

    def calibrated(self, trials: Trials, targets: Targets, weights: Floats, favours: bool) -> Self:
        """Fitted to how these votes turned out. A vote `favours` classes if it weights them."""
        return self

    def succeeding(self, old: Self) -> Self:
        """This task, which may have more classes, with the policy and calibration of the old."""
        return self

    def spreads(self, vote: Vote, values: Floats) -> Floats:
        """How far the voters are from the values, on average."""
        return np.zeros(len(values))

    def rivals(self, values: Floats, targets: Targets) -> Bools:
        """Which stored rows speak for the runner-up to one query's values."""
        return np.zeros(len(targets), np.bool_)

    @abstractmethod
    def covering(
        self, values: Floats, spreads: Floats, answers: Answers, rate: float, by: Calibrated
    ) -> dict[str, Any]:
        """The columns of a set of class codes, or an interval, to hold the truth at this rate."""

    @abstractmethod
    def outcomes(self, truth: Targets, values: Floats, distances: Floats | None = None) -> Outcomes:
        """What the scores need to know of each answer."""

    def squared_errors(self, outcomes: Outcomes) -> Floats:
        """Of each row's values, summed over its classes."""
        return (outcomes.truth - outcomes.predicted) ** 2

    def members(self, targets: Targets) -> Bools:
        """For each row and each class, whether the row is of it."""
        return np.zeros((len(targets), 0), np.bool_)

    def has(self, targets: Targets, code: int) -> Bools:
        """One column of `members`."""
        return np.zeros(len(targets), np.bool_)

    def sizes(self, targets: Targets, weights: Floats | None = None) -> Floats:
        """How many rows each class has."""
        return np.zeros(0)

    @abstractmethod
    def constant(self, targets: Targets) -> Floats:
        """The values of a vote in which all these targets count alike."""

    def baseline(self, truth: Targets, training: Targets) -> Outcomes:
        """The outcomes of always giving the training rows' best one answer."""
        values = self.constant(training)
        task = self.deciding(replace(self.policy, threshold=None))
        return task.outcomes(truth, np.broadcast_to(values, (len(truth), *values.shape)))

    def scores(self, outcomes: Outcomes) -> dict[str, float]:
        return {name: self.score(name).of(outcomes) for name in self.score_names}

    @abstractmethod
    def label_doubts(self, outcomes: Outcomes) -> Floats:
        """From 0 to 1: how firmly a row's neighbours speak against its label."""

    def mistake_sizes(self, outcomes: Outcomes) -> Floats:
        """What the worst mistakes are ranked by."""
        return self.label_doubts(outcomes)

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
    def linear_model(self, matrix: Matrix, targets: Targets, seed: int) -> Linear:
        """A linear model of the targets."""

    @abstractmethod
    def tree_loss(self, targets: Targets) -> Loss:
        """What boosted trees are to fit of the targets."""

    @abstractmethod
    def is_sound(self, targets: Targets) -> bool:
        """Whether what a file held of it fits together, and with these stored targets."""

    @abstractmethod
    def suits(self, outcomes: Outcomes) -> bool:
        """Whether these could be its outcomes. The truth may be of other classes."""
