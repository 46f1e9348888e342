"""What training and evaluation found, as plain data for any front end to show."""

from dataclasses import dataclass
from typing import Literal, Self, TypeAlias

from nearkin.learn.scores import ScoreName
from nearkin.model.decisions import Decisions
from nearkin.model.options import MetricName, TaskName
from nearkin.model.predictor import View

Scores: TypeAlias = dict[str, float]
SplitKind: TypeAlias = Literal["folds", "held_out", "time", "test"]

_STALE_SHARE = 0.1
STALE = (
    "Since it was validated, the model has gained a class or had a tenth of its rows edited. Its "
    "scores, confidence and coverage may no longer hold. Run `nearkin retrain` to renew them."
)


@dataclass(frozen=True)
class ClassScore:
    """`predicted_as` is the class's row of the confusion matrix, without its zeros.

    `bounds` are the amounts in a bin that the user has named. Where a row may have several labels
    there is no such matrix, and each label has the `threshold` of probability that gives it.
    """

    label: str
    precision: float
    recall: float
    f1: float
    support: int
    predicted_as: dict[str, int]
    bounds: str | None = None
    threshold: float | None = None

    @property
    def caption(self) -> str:
        return captioned(self.label, self.bounds)


def captioned(label: str, bounds: str | None) -> str:
    return f"{label} ({bounds})" if bounds else label


@dataclass(frozen=True)
class Scorecard:
    """Scores beside those of always answering the commonest or cheapest class, or the mean."""

    scores: Scores
    baseline: Scores
    classes: tuple[ClassScore, ...]
    decisions: Decisions


@dataclass(frozen=True)
class Evaluation(Scorecard):
    """A model's scores on `rows` labelled rows, of which `copies` have a copy in the model."""

    rows: int
    copies: int
    unlabelled: int
    unanswered: int
    notes: tuple[str, ...]
    warnings: tuple[str, ...]


@dataclass(frozen=True)
class Split:
    """Where a score came from. `crossing_copies` scored rows had a copy among the training rows.

    `unanswered` further rows had no eligible neighbour, and so were not scored.
    """

    kind: SplitKind
    description: str
    scored_rows: int
    crossing_copies: int
    unanswered: int

    @property
    def is_test(self) -> bool:
        """Whether the scored rows are other rows than the stored ones."""
        return self.kind == "test"


@dataclass(frozen=True)
class Edits:
    """What has changed since validation: counts of rows, and of classes that it never saw."""

    added: int = 0
    removed: int = 0
    relabelled: int = 0
    new_classes: int = 0


@dataclass(frozen=True)
class Intervals:
    """Where each score should fall, with that confidence, on another `rows` rows."""

    confidence: float
    rows: int
    scores: dict[str, tuple[float, float]]


@dataclass(frozen=True)
class ViewSettings:
    distance: str
    part: float
    k: int
    metric: str
    vote: str
    bandwidth: float | None
    class_weights: dict[str, float] | None

    @classmethod
    def of(cls, view: View, labels: list[str]) -> Self:
        rule = view.rule
        weights = dict(zip(labels, rule.class_weights, strict=True)) if rule.class_weights else None
        bandwidth = rule.bandwidth if rule.vote == "gaussian" else None
        return cls(view.name, view.part, rule.k, view.space.metric, rule.vote, bandwidth, weights)


@dataclass(frozen=True)
class Settings(ViewSettings):
    """The first view's settings, and in `views` those of each."""

    ties: str
    same: str | None
    before: str | None
    views: tuple[ViewSettings, ...]


@dataclass(frozen=True)
class Curve:
    """A distance's best score in the inner validation, at each k.

    One that `is_dropped` lost a race on a sample, so its scores do not compare with the others'.
    """

    distance: str
    metric: MetricName
    ks: tuple[int, ...]
    scores: tuple[float, ...]
    is_dropped: bool = False


@dataclass(frozen=True)
class Decision:
    """A column's fate, and the figure that decided it: a p-value, a correlation or a score."""

    column: str
    kept: bool
    measure: str
    value: float


@dataclass(frozen=True)
class Resemblance:
    """How many rows vote, on average, and how like the row they are.

    `distance` is their plain distance from it, weighted by their shares, over that of random rows.
    """

    voters: float
    distance: float


@dataclass(frozen=True)
class Selection:
    """What `--select` decided on all rows, and what all columns score on the same split."""

    method: str
    decisions: tuple[Decision, ...]
    scores_with_all_columns: Scores


@dataclass(frozen=True)
class Summary(Scorecard):
    """What `train` found. `duplicates` counts surplus copies.

    Where copies are common there are two scores: on new rows, and on rows like these, copies and
    all. `scores` repeats the one that tuning served.
    """

    task: TaskName
    target: str
    objective: ScoreName
    rows: int
    duplicates: int
    unlabelled: int
    weightless: int
    features: tuple[str, ...]
    unused_columns: dict[str, str]
    settings: Settings
    curves: tuple[Curve, ...]
    importance: dict[str, float]
    split: Split
    intervals: Intervals
    scores_on_new_rows: Scores | None
    scores_with_copies: Scores | None
    selection: Selection | None
    notes: tuple[str, ...]
    warnings: tuple[str, ...]
    edits: Edits = Edits()
    resemblance: Resemblance | None = None

    @property
    def is_stale(self) -> bool:
        """Whether edits have changed the model too much for these scores to describe it."""
        edits = self.edits
        changed = edits.added + edits.removed + edits.relabelled
        return edits.new_classes > 0 or changed >= _STALE_SHARE * self.rows
