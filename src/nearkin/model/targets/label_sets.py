"""A column with any number of labels in each cell."""

import json
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from nearkin.errors import NearkinError
from nearkin.learn.arrays import Bools, Floats, Targets
from nearkin.learn.outcomes import Outcomes
from nearkin.learn.policy import Policy
from nearkin.learn.tasks import MultiLabel, Task
from nearkin.model.decisions import Decisions
from nearkin.model.options import Goal
from nearkin.model.summary import ClassScore
from nearkin.model.targets.target import Target
from nearkin.reading import Table

MOST_LABELS = 500
_SEPARATORS = ";|,/+& "


@dataclass(frozen=True, kw_only=True)
class LabelSetTarget(Target):
    """`sets` marks the labels of each set that a stored row has had. An empty cell has none."""

    separator: str
    sets: Bools

    noun, kind = "label", "category"

    @classmethod
    def of(cls, table: Table, column: str, goal: Goal) -> Self:
        if goal.separator is None:
            raise NearkinError("Say what parts the labels in a cell, as in --multi-label ';'.")
        return cls._of_cells(table.values[column].fill_null(""), goal.separator)

    @classmethod
    def _of_cells(cls, cells: pl.Series, separator: str) -> Self:
        lists = [split(cell, separator) for cell in cells.unique()]
        labels = pl.Series(cells.name, sorted(set().union(*lists)), pl.String)
        if labels.is_empty():
            raise NearkinError(f"No row has a label in {cells.name!r}. Choose another --target.")
        target = cls(cells.name, labels, separator=separator, sets=np.zeros((0, 0), np.bool_))
        return replace(target, sets=np.unique(target._marks(lists)[0], axis=0))

    @property
    def task(self) -> Task:
        return MultiLabel(len(self.labels), self.sets)

    def cells(self, table: Table) -> pl.Series:
        return table.values[self.column].fill_null("")

    def truth(self, values: pl.Series) -> tuple[Targets, list[str]]:
        distinct, places = _distinct(values)
        marks, names = self._marks(split(cell, self.separator) for cell in distinct)
        return marks[places], names

    def encode(self, values: pl.Series) -> tuple[Targets, list[str]]:
        """The code of each cell's set, and a cell for each of the sets that are new."""
        distinct, places = _distinct(values)
        marks, names = self._marks(split(cell, self.separator) for cell in distinct)
        codes = {row.tobytes(): code for code, row in enumerate(self._sets_among(names))}
        found = np.array([codes.setdefault(row.tobytes(), len(codes)) for row in marks], np.int64)
        new = dict(zip(found.tolist(), distinct, strict=True))
        return found[places], [new[code] for code in range(len(self.sets), len(codes))]

    def admitting(self, names: list[str]) -> Self:
        marks, labels = self._marks(split(cell, self.separator) for cell in names)
        sets = np.vstack([self._sets_among(labels), marks])
        return replace(self, labels=pl.Series(self.labels.name, labels), sets=sets)

    def named(self, targets: Targets) -> pl.Series:
        names, marks = np.array(self.names, object), self.task.members(targets)
        cells = [self.separator.join(names[np.flatnonzero(row[: len(names)])]) for row in marks]
        return pl.Series(self.labels.name, cells, pl.String)

    def typed(self, texts: pl.Series) -> pl.Series:
        return texts

    def restricted(self, targets: Targets) -> tuple[Self, Targets]:
        target = self._of_cells(cells := self.named(targets), self.separator)
        return target, target.encode(cells)[0]

    def policy(self, decisions: Decisions, targets: Targets) -> Policy:
        if decisions.costs:
            raise NearkinError(
                "--cost is for one class in each row, and this model gives several labels. "
                "Give --threshold, and --positive if it is for one label."
            )
        named = decisions.positive
        positive = None if named is None else self.code_of("--positive", named)
        return Policy(positive, decisions.threshold)

    def why_not(self, code: int, task: Task, probabilities: Floats) -> str:
        chance, threshold = probabilities[code], task.label_thresholds[code]
        return f"its probability, {chance:.3g}, is under its threshold of {threshold:.3g}"

    def class_scores(
        self, task: Task, outcomes: Outcomes, names: list[str]
    ) -> tuple[ClassScore, ...]:
        from sklearn.metrics import precision_recall_fscore_support

        # scikit-learn takes a single column for two classes.
        truth, predicted = (
            np.pad(e, ((0, 0), (0, 1))) for e in (outcomes.truth, outcomes.predicted)
        )
        codes = [*self.order, *range(len(self.labels), len(names))]
        columns = precision_recall_fscore_support(truth, predicted, labels=codes, zero_division=0)
        thresholds = dict(enumerate(task.label_thresholds.tolist()))
        return tuple(
            ClassScore(names[c], float(p), float(r), float(f1), int(n), {}, None, thresholds.get(c))
            for c, p, r, f1, n in zip(codes, *columns, strict=True)
        )

    def is_sound(self, task: Task) -> bool:
        if not (super().is_sound(task) and self.separator and self.labels.dtype == pl.String):
            return False
        return np.array_equal(vars(task)["sets"], self.sets)

    def _marks(self, lists: Iterable[list[str]]) -> tuple[Bools, list[str]]:
        """A column for each label, with new ones after the known; and the labels' names."""
        lists = list(lists)
        codes, names = self._coded(sorted(set().union(*lists)))
        if len(names) > MOST_LABELS:
            raise NearkinError(
                f"{self.column!r} has {len(names):,} different labels, and the limit is "
                f"{MOST_LABELS}. Merge or remove rare ones, or check what --multi-label was given."
            )
        marks = np.zeros((len(lists), len(names)), np.bool_)
        for row, labels in zip(marks, lists, strict=True):
            row[[codes[label] for label in labels]] = True
        return marks, names

    def _sets_among(self, names: list[str]) -> Bools:
        return np.pad(self.sets, ((0, 0), (0, len(names) - len(self.labels))))


def split(cell: str, separator: str) -> list[str]:
    """A cell's labels. One that was a list in Parquet, JSON or a frame is read as JSON."""
    parts = [cell]
    if cell.startswith("["):
        with suppress(ValueError, RecursionError):
            parts = [str(each) for each in json.loads(cell) if each is not None]
    mark = separator.strip() or separator
    return [label for part in parts for each in part.split(mark) if (label := each.strip())]


def likely_separator(classes: list[str]) -> str | None:
    """A mark that seems to part several labels in these classes.

    Tags turn up in several classes, alone or in any place. The parts of a name or a path do not.
    """
    for separator in _SEPARATORS:
        lists = [split(name, separator) for name in classes]
        alone = {labels[0] for labels in lists if len(labels) == 1}
        joined = [labels for labels in lists if len(labels) > 1]
        firsts, lasts = ({labels[end] for labels in joined} for end in (0, -1))
        tags = alone | (firsts & lasts)
        if 2 * sum(tags.issuperset(labels) for labels in joined) > len(joined):
            return separator
    return None


def _distinct(values: pl.Series) -> tuple[list[str], Targets]:
    return values.unique().sort().to_list(), values.rank("dense").cast(pl.Int64).to_numpy() - 1
