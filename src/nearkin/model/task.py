"""The column to predict: which task it sets, and the way between its cells and that task's targets.

What a task does with arrays is in `learn.tasks`.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl
from sklearn.metrics import precision_recall_fscore_support

from nearkin.errors import NearkinError, listing
from nearkin.learn.arrays import Targets
from nearkin.learn.scores import Outcomes
from nearkin.learn.tasks import Classification, Regression, Task
from nearkin.model.options import Goal, TaskName
from nearkin.model.summary import ClassScore
from nearkin.reading import Kind, Table

MOST_CLASSES = 2_000
# Numbers are taken for class labels when there are at most this many, whole or not, and they recur.
_FEW_WHOLE, _FEW_FRACTIONAL = 12, 4
# Errors in predicted numbers are squared and summed, and that must not overflow.
_LARGEST_NUMBER = 1e100


@dataclass(frozen=True)
class Target(ABC):
    """`labels` are the classes in code order, as the user wrote them. Numbers have none."""

    column: str
    labels: pl.Series
    bins: tuple[float, ...] = ()
    bin_names: tuple[str, ...] = ()

    noun: ClassVar[str]
    kind: ClassVar[Kind]
    """How its column is read, unless that is to be binned."""

    @classmethod
    @abstractmethod
    def of(cls, table: Table, column: str, goal: Goal) -> Self: ...

    @property
    @abstractmethod
    def task(self) -> Task: ...

    @property
    def names(self) -> list[str]:
        return self.labels.cast(pl.String).to_list()

    @abstractmethod
    def encode(self, values: pl.Series) -> tuple[Targets, list[str]]:
        """The targets for cells that all have a value, and the name of each class code."""

    @abstractmethod
    def named(self, targets: Targets) -> pl.Series:
        """The way back from `encode`."""

    def typed(self, texts: pl.Series) -> pl.Series:
        """Labels that a user has typed, as `encode` takes them."""
        numbers = texts.cast(pl.Float64, strict=False)
        if len(wrong := texts.filter(~numbers.is_finite().fill_null(False))):
            names = f", or else each one of {listing(self.bin_names)}" * bool(self.bins)
            raise NearkinError(
                f"{self.column!r} cannot be {wrong[0]!r}. Give numbers, such as 2.5{names}."
            )
        return numbers

    def admitting(self, names: list[str]) -> Self:
        """The target with the classes that `encode` named. New ones come last, so no code moves."""
        return self

    def scorecard(self, outcomes: Outcomes, baseline: Outcomes, names: list[str]) -> dict[str, Any]:
        """The fields of a `Scorecard`."""
        scores = self.task.scores
        return {"scores": scores(outcomes), "baseline": scores(baseline), "classes": ()}


@dataclass(frozen=True)
class NumberTarget(Target):
    noun, kind, task = "value", "number", Regression()

    @classmethod
    def of(cls, table: Table, column: str, goal: Goal) -> Self:
        if goal.bins:
            raise NearkinError("--bins makes classes, so it cannot go with --task regress.")
        return cls(column, table.values[column].clear())

    def encode(self, values: pl.Series) -> tuple[Targets, list[str]]:
        numbers = values.cast(pl.Float64).to_numpy()
        if np.abs(numbers).max() > _LARGEST_NUMBER:
            raise NearkinError(f"{self.column!r} holds numbers beyond 1e100. Rescale them.")
        return numbers, []

    def named(self, targets: Targets) -> pl.Series:
        return pl.Series(targets)


@dataclass(frozen=True)
class ClassTarget(Target):
    noun, kind = "class", "category"

    @classmethod
    def of(cls, table: Table, column: str, goal: Goal) -> Self:
        if not goal.bins:
            return cls(column, _labels(table, column))
        bin_names = goal.labels or _bin_names(goal.bins)
        labels = _binned(table.values[column], goal.bins, bin_names).unique().sort()
        return cls(column, labels, goal.bins, bin_names)

    @property
    def task(self) -> Task:
        return Classification(len(self.labels))

    def encode(self, values: pl.Series) -> tuple[Targets, list[str]]:
        """Labels that are not among the classes get codes past them, and so count as mistakes."""
        is_amounts = self.bins and values.dtype.is_numeric()
        texts = _binned(values, self.bins, self.bin_names) if is_amounts else values
        known = self.names
        exact = {name: code for code, name in enumerate(known)}
        loose = {_loosely(name): code for code, name in reversed(list(enumerate(known)))}
        if self.labels.dtype == pl.Boolean:
            loose |= {float(label): code for code, label in enumerate(self.labels)}
        for text in texts.unique().sort():
            if exact.setdefault(text, loose.get(_loosely(text), len(known))) == len(known):
                loose[_loosely(text)] = len(known)
                known.append(text)
        return texts.replace_strict(exact, return_dtype=pl.Int64).to_numpy(), known

    def named(self, targets: Targets) -> pl.Series:
        return self.labels.gather(targets)

    def typed(self, texts: pl.Series) -> pl.Series:
        """Bins take their names, or numbers to be binned."""
        if not self.bins:
            return texts
        by_folded = {name.casefold(): name for name in self.bin_names}
        named = [by_folded.get(text.casefold()) for text in texts]
        return super().typed(texts) if None in named else pl.Series(named)

    def admitting(self, names: list[str]) -> Self:
        if len(names) > MOST_CLASSES:
            raise NearkinError(f"That would make more than the limit of {MOST_CLASSES:,} classes.")
        if len(names) == len(self.labels):
            return self
        texts = pl.Series(self.labels.name, names)
        if self.labels.dtype.is_numeric():
            # A program that holds whole numbers as floats writes 7.0 for 7.
            trimmed = texts.str.replace(r"\.0+$", "")
            numbers = trimmed.cast(self.labels.dtype, strict=False)
            as_typed = numbers.dtype.is_float() or numbers.cast(pl.String).equals(trimmed)
            if as_typed and not numbers.has_nulls() and numbers.is_finite().all():
                return replace(self, labels=numbers)
        return replace(self, labels=texts)

    def scorecard(self, outcomes: Outcomes, baseline: Outcomes, names: list[str]) -> dict[str, Any]:
        classes = _class_scores(outcomes, names)
        return super().scorecard(outcomes, baseline, names) | {"classes": classes}


TARGETS: dict[TaskName, type[Target]] = {"classify": ClassTarget, "regress": NumberTarget}


def find_target(table: Table, goal: Goal) -> tuple[Target, Table]:
    """The target, and the table with that column read as the task needs it."""
    column = _target_column(table, goal)
    chosen = TARGETS[goal.task or ("classify" if goal.bins else _likely_task(table, column))]
    kind = "number" if goal.bins else chosen.kind
    if not kind == _kind_of(table, column) == "number":
        table = table.with_kinds({column: kind})
    if not table.values[column].count():
        raise NearkinError(f"No row has a value in {column!r}. Choose another --target.")
    return chosen.of(table, column, goal), table


def _target_column(table: Table, goal: Goal) -> str:
    if goal.column is not None:
        return table.column(goal.column)
    if not table.documents:
        columns = listing(table.values.columns, most=30)
        raise NearkinError(f"Name the column to predict with --target. The columns are {columns}.")
    if "label" not in table.values:
        raise NearkinError(
            "These documents have no classes. Put them in one folder for each class."
        )
    return "label"


def _likely_task(table: Table, column: str) -> TaskName:
    values = table.values[column].drop_nulls()
    if values.dtype.is_temporal():
        raise NearkinError(
            f"The target {column!r} holds dates, and nearkin predicts classes or numbers. "
            "Give --task classify to treat each date as a class."
        )
    if not values.dtype.is_numeric():
        # Rising whole numbers look like ids, but nobody asks to predict an id.
        is_id = _kind_of(table, column) == "id"
        if is_id and not values.cast(pl.Float64, strict=False).has_nulls():
            return "regress"
        return "classify"
    distinct = values.n_unique()
    few = _FEW_WHOLE if (values % 1 == 0).all() else _FEW_FRACTIONAL
    return "classify" if distinct <= 2 or distinct <= min(few, len(values) / 2) else "regress"


def _kind_of(table: Table, column: str) -> Kind:
    return next(each.kind for each in table.layout.columns if each.name == column)


def _labels(table: Table, column: str) -> pl.Series:
    """The sorted classes: numbers or booleans where that loses nothing of their spelling."""
    texts = table.values[column].drop_nulls().unique()
    if len(texts) > MOST_CLASSES:
        raise NearkinError(
            f"The target {column!r} has {len(texts):,} different values, and the limit is "
            f"{MOST_CLASSES:,} classes. Give --task regress or --bins if they are amounts."
        )
    dtype = table.cells[column].dtype
    if dtype == pl.Boolean:
        return (texts.str.to_lowercase() == "true").sort()
    if dtype.is_float():
        return texts.cast(pl.Float64).sort()
    whole = texts.cast(pl.Int64, strict=False)
    # Delimited text has no types, so there the spelling alone says whether "1" is a number.
    may_be_numbers = dtype.is_integer() or table.layout.separator is not None
    return whole.sort() if may_be_numbers and whole.cast(pl.String).equals(texts) else texts.sort()


def _loosely(label: str) -> str | float:
    """What is left of a label when another program has saved it: `YES` for `yes`, `1.0` for `1`."""
    try:
        return float(label)
    except ValueError:
        return label.casefold()


def _bin_names(bins: tuple[float, ...]) -> tuple[str, ...]:
    edges = [np.format_float_positional(edge, trim="-") for edge in bins]
    inner = [f"{low} to under {high}" for low, high in pairwise(edges)]
    return f"under {edges[0]}", *inner, f"{edges[-1]} and up"


def _binned(values: pl.Series, bins: tuple[float, ...], names: tuple[str, ...]) -> pl.Series:
    places = np.searchsorted(bins, values.drop_nulls().cast(pl.Float64).to_numpy(), side="right")
    return pl.Series(names).gather(places)


def _class_scores(outcomes: Outcomes, labels: list[str]) -> tuple[ClassScore, ...]:
    truth, predicted = outcomes.truth, outcomes.predicted
    codes = np.arange(len(labels))
    columns = precision_recall_fscore_support(truth, predicted, labels=codes, zero_division=0)
    confusion: list[dict[str, int]] = [{} for _ in labels]
    cells, counts = np.unique(truth * len(labels) + predicted, return_counts=True)
    for cell, count in zip(cells.tolist(), counts.tolist(), strict=True):
        confusion[cell // len(labels)][labels[cell % len(labels)]] = count
    return tuple(
        ClassScore(label, float(precision), float(recall), float(f1), int(support), row)
        for label, precision, recall, f1, support, row in zip(
            labels, *columns, confusion, strict=True
        )
    )
