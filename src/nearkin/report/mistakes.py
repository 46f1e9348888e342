"""What went wrong in validation: the worst rows, and the classes that are taken for each other."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl

from nearkin.learn.arrays import Ints, Targets
from nearkin.model.dataset import copy_codes
from nearkin.model.prediction.explanations import Explanation, explain_row
from nearkin.model.state import State
from nearkin.model.summary import ClassScore
from nearkin.report.columns import MOST_CLASSES_DRAWN
from nearkin.report.distributions import numbers
from nearkin.report.phrases import cell

_MOST_MISTAKES = 8
_MOST_MIX_UPS = 10
_COLUMNS_IN_GLIMPSE = 3


@dataclass(frozen=True)
class Mistake:
    """A row's truth, what validation predicted, and the finished model's neighbours of it."""

    name: str
    truth: Any
    predicted: Any
    share: float
    explanation: Explanation


def worst_mistakes(state: State) -> Iterator[Mistake]:
    held_out = state.held_out
    outcomes = held_out.calibration.outcomes
    worst, tested = held_out.worst[state.predictor.inputs], state.summary.split.kind == "test"
    columns = state.predictor.columns
    codes = copy_codes(pl.concat([worst[columns], state.features[columns]]))
    own_codes, stored_codes = np.split(codes, [len(worst)])
    firsts = np.sort(np.unique(own_codes, return_index=True)[1])
    for place in firsts[:_MOST_MISTAKES].tolist():
        row, copies = int(held_out.rows[place]), stored_codes == own_codes[place]
        # A stored row is its own nearest neighbour, which explains nothing.
        without = None if tested or copies.all() else np.flatnonzero(copies)
        truth, predicted = (
            _named(state, e[place : place + 1]) for e in (outcomes.truth, outcomes.predicted)
        )
        yield Mistake(
            f"test row {row}" if tested else f"row {state.ids[row]}",
            truth,
            predicted,
            float(outcomes.winning_share[place]),
            explain_row(state, worst[place : place + 1], row, without),
        )


def _named(state: State, targets: Targets) -> Any:
    """Test rows may be of classes that training never met. The summary lists those last."""
    classes, n_trained = (
        state.summary.classes,
        len(state.target.labels) - state.summary.edits.new_classes,
    )
    if state.predictor.voters.task.exclusive and targets[0] >= n_trained:
        return classes[targets[0]].label
    name = state.target.named(targets[..., :n_trained] if targets.ndim > 1 else targets)[0]
    return "(no label)" if name == "" else name


def glimpse(state: State, row_id: Any, *, oddest: bool = False) -> str:
    """A stored row's most important cells, or its `oddest`, which make it an outlier."""
    (row,) = state.features.filter(state.ids == row_id).iter_rows(named=True)
    names = list(state.summary.importance)
    if len(names) == 1:
        return cell(row[names[0]], 100)
    if oddest:
        names = sorted(row, key=lambda name: -_oddness(state.features[name], row[name]))
    shown = names[:_COLUMNS_IN_GLIMPSE]
    return " · ".join(f"{cell(name, 30)}: {cell(row[name], 40)}" for name in shown)


def _oddness(column: pl.Series, value: Any) -> float:
    """Standard deviations from the mean: of the number, or else of having this value or gap."""
    if column.dtype.is_numeric() and value is not None:
        values = numbers(column.drop_nulls())
        return float(abs(value - values.mean()) / (values.std() or 1.0))
    # Where most cells differ, as texts and dates do, it is not odd to be the only one.
    if value is not None and 2 * column.n_unique() > len(column):
        return 0.0
    alike = column.null_count() if value is None else (column == value).sum()
    return float(np.sqrt(len(column) / alike - 1))


class MixUp(NamedTuple):
    truth: str
    predicted: str
    rows: int


@dataclass(frozen=True)
class Confusion:
    """The confusion matrix among `labels`: all classes, or else those most often mixed up."""

    labels: list[str]
    captions: list[str]
    counts: Ints
    supports: Ints
    commonest: list[MixUp]

    @classmethod
    def of(cls, classes: Sequence[ClassScore]) -> Self:
        cells = Counter(
            {
                (each.label, predicted): rows
                for each in classes
                for predicted, rows in each.predicted_as.items()
                if predicted != each.label
            }
        ).most_common()
        ranked = [label for pair, _ in cells for label in pair] + [each.label for each in classes]
        chosen = set(list(dict.fromkeys(ranked))[:MOST_CLASSES_DRAWN])
        shown = [each for each in classes if each.label in chosen]
        labels = [each.label for each in shown]
        return cls(
            labels,
            [each.caption for each in shown],
            np.array([[each.predicted_as.get(label, 0) for label in labels] for each in shown]),
            np.array([each.support for each in shown]),
            [MixUp(*pair, rows) for pair, rows in cells[:_MOST_MIX_UPS]],
        )
