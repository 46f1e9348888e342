"""What went wrong in validation: the worst rows, and the classes that are taken for each other."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl

from nearkin.learn.arrays import Ints
from nearkin.model import Model
from nearkin.model.examples import copy_codes
from nearkin.model.explanations import Explanation, explain_row
from nearkin.model.summary import ClassScore
from nearkin.report.columns import MOST_CLASSES_DRAWN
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


def worst_mistakes(model: Model) -> Iterator[Mistake]:
    known, record = model._knowledge, model._record
    outcomes, labels = record.calibration.outcomes, [each.label for each in model.summary.classes]
    worst, tested = record.worst[known.predictor.columns], model.summary.split.kind == "test"
    codes = copy_codes(pl.concat([worst, known.features[worst.columns]]))
    own_codes, stored_codes = np.split(codes, [len(worst)])
    firsts = np.sort(np.unique(own_codes, return_index=True)[1])
    for place in firsts[:_MOST_MISTAKES].tolist():
        row, copies = int(record.rows[place]), stored_codes == own_codes[place]
        # A stored row is its own nearest neighbour, which explains nothing.
        without = None if tested or copies.all() else np.flatnonzero(copies)
        truth, predicted = outcomes.truth[place], outcomes.predicted[place]
        yield Mistake(
            f"test row {row}" if tested else f"row {known.ids[row]}",
            labels[truth] if labels else float(truth),
            labels[predicted] if labels else float(predicted),
            float(outcomes.winning_share[place]),
            explain_row(known, worst[place : place + 1], row, without),
        )


def glimpse(model: Model, row_id: Any) -> str:
    """The start of a stored row, so that a reader can tell which one an id stands for."""
    known = model._knowledge
    (row,) = known.features.filter(known.ids == row_id).iter_rows(named=True)
    if len(names := list(model.summary.importance)[:_COLUMNS_IN_GLIMPSE]) == 1:
        return cell(row[names[0]], 100)
    return " · ".join(f"{cell(name, 30)}: {cell(row[name], 40)}" for name in names)


class MixUp(NamedTuple):
    truth: str
    predicted: str
    rows: int


@dataclass(frozen=True)
class Confusion:
    """The confusion matrix among `labels`: all classes, or else those most often mixed up."""

    labels: list[str]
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
            np.array([[each.predicted_as.get(label, 0) for label in labels] for each in shown]),
            np.array([each.support for each in shown]),
            [MixUp(*pair, rows) for pair, rows in cells[:_MOST_MIX_UPS]],
        )
