"""The classes that are taken for each other."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from nearkin.learn.arrays import Ints
from nearkin.model.summary import ClassScore
from nearkin.report.columns import MOST_CLASSES_DRAWN

_MOST_MIX_UPS = 10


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
        labels, captions = [e.label for e in shown], {e.label: e.caption for e in classes}
        return cls(
            labels,
            [each.caption for each in shown],
            np.array([[each.predicted_as.get(label, 0) for label in labels] for each in shown]),
            np.array([each.support for each in shown]),
            [MixUp(captions[a], captions[b], rows) for (a, b), rows in cells[:_MOST_MIX_UPS]],
        )
