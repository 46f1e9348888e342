"""The column to predict: its task, its classes, and the way between labels and codes."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

import numpy as np
import polars as pl

from nearkin.errors import NearkinError, listing
from nearkin.learn.arrays import Floats, Targets
from nearkin.model.options import Goal, Task
from nearkin.reading import Kind, Table

MOST_CLASSES = 2_000
# Numbers are taken for class labels when there are at most this many, whole or not, and they recur.
_FEW_WHOLE, _FEW_FRACTIONAL = 12, 4
# Errors in predicted numbers are squared and summed, and that must not overflow.
_LARGEST_NUMBER = 1e100


@dataclass(frozen=True)
class Target:
    """`labels` are the classes in code order, as the user wrote them. Numbers have none."""

    column: str
    labels: pl.Series
    bins: tuple[float, ...] = ()
    bin_names: tuple[str, ...] = ()

    @classmethod
    def find(cls, table: Table, goal: Goal) -> tuple[Self, Table]:
        """The target, and the table with that column read as the task needs it."""
        column = _target_column(table, goal)
        task = goal.task or _likely_task(table, column)
        as_numbers = bool(goal.bins) or task == "regress"
        table = _retyped(table, column, "number" if as_numbers else "category")
        values = table.values[column]
        if values.null_count() == len(values):
            raise NearkinError(f"No row has a value in {column!r}. Choose another --target.")
        if goal.bins:
            bin_names = goal.labels or _bin_names(goal.bins)
            labels = _binned(values, goal.bins, bin_names).drop_nulls().unique().sort()
            return cls(column, labels, goal.bins, bin_names), table
        return cls(column, values.clear() if as_numbers else _labels(table, column)), table

    @property
    def task(self) -> Task:
        return "classify" if len(self.labels) else "regress"

    @property
    def names(self) -> list[str]:
        return self.labels.cast(pl.String).to_list()

    def encode(self, values: pl.Series) -> tuple[Targets, list[str]]:
        """Numbers or class codes for cells that all have a value, and the name of each code.

        Labels that are not among the classes get codes past them, and so count as mistakes.
        """
        if self.task == "regress":
            numbers = values.cast(pl.Float64).to_numpy()
            if np.abs(numbers).max() > _LARGEST_NUMBER:
                raise NearkinError(f"{self.column!r} holds numbers beyond 1e100. Rescale them.")
            return numbers, []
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

    def admitting(self, names: list[str]) -> Self:
        """The target with the classes that `encode` named. New ones come last, so no code moves."""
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

    def decode(self, answers: Floats) -> pl.Series:
        """Predictions, from predicted numbers or class probabilities."""
        return self.named(answers.argmax(axis=1) if self.task == "classify" else answers)

    def named(self, targets: Targets) -> pl.Series:
        """The labels for class codes. Numbers stand for themselves."""
        return self.labels.gather(targets) if self.task == "classify" else pl.Series(targets)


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


def _likely_task(table: Table, column: str) -> Task:
    values = table.values[column].drop_nulls()
    if values.dtype.is_temporal():
        raise NearkinError(
            f"The target {column!r} holds dates, and nearkin predicts classes or numbers. "
            "Give --task classify to treat each date as a class."
        )
    if not values.dtype.is_numeric():
        # Rising whole numbers look like ids, but nobody asks to predict an id.
        is_id = kind_of(table, column) == "id"
        if is_id and not values.cast(pl.Float64, strict=False).has_nulls():
            return "regress"
        return "classify"
    distinct = values.n_unique()
    few = _FEW_WHOLE if (values % 1 == 0).all() else _FEW_FRACTIONAL
    return "classify" if distinct <= 2 or distinct <= min(few, len(values) / 2) else "regress"


def kind_of(table: Table, column: str) -> Kind:
    return next(each.kind for each in table.layout.columns if each.name == column)


def _retyped(table: Table, column: str, kind: Kind) -> Table:
    return table if kind == kind_of(table, column) == "number" else table.with_kinds({column: kind})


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
