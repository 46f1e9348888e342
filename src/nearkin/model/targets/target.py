"""What a model needs of its target column. What a task does with arrays is in `learn.tasks`."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl

from nearkin.errors import NearkinError, listing, suggest
from nearkin.learn.arrays import Floats, Targets
from nearkin.learn.outcomes import Outcomes
from nearkin.learn.policy import Policy
from nearkin.learn.tasks import Task
from nearkin.model.decisions import Decisions
from nearkin.model.options import Goal
from nearkin.model.summary import ClassScore, captioned
from nearkin.reading import ColumnFormat, Kind, Table
from nearkin.reading.columns.truth import with_truth_levels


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

    @property
    def order(self) -> list[int]:
        """The class codes, in the order in which to show the classes."""
        return self._order_by_name

    @cached_property
    def _order_by_name(self) -> list[int]:
        keys = self.labels.to_list()
        if self.labels.dtype == pl.String:
            keys = list(map(_natural_key, keys))
        return sorted(range(len(keys)), key=keys.__getitem__)

    @property
    def is_ordered(self) -> bool:
        return False

    @property
    def captions(self) -> list[str]:
        """The names, with the amounts of each bin."""
        bounds = self.bounds
        return [captioned(name, bounds.get(name)) for name in self.names]

    @property
    def bounds(self) -> dict[str, str]:
        """For each bin that the user has named, the amounts that it takes."""
        return {}

    @property
    def yes(self) -> str | None:
        """The class that means true, if the classes are two truth values."""
        column = ColumnFormat(self.column, "category")
        levels = with_truth_levels(column, self.labels.cast(pl.String)).truth_levels
        return levels[1] if levels else None

    def reread(self, table: Table) -> Table:
        """A later file, with its column read otherwise than in training if need be."""
        return table

    def cells(self, table: Table) -> pl.Series:
        """Its column, with null where a row is not labelled."""
        return table.values[self.column]

    @abstractmethod
    def encode(self, values: pl.Series) -> tuple[Targets, list[str]]:
        """The targets for cells that all have a value, and the name of each class code."""

    def truth(self, values: pl.Series) -> tuple[Targets, list[str]]:
        """As `encode`, for rows that are to be scored and not stored."""
        return self.encode(values)

    @abstractmethod
    def named(self, targets: Targets) -> pl.Series:
        """The way back from `encode`."""

    def typed(self, texts: pl.Series) -> pl.Series:
        """Labels that a user has typed, as `encode` takes them."""
        if (texts == "").any():
            raise NearkinError("A label is empty. To take a row out of the vote, remove it.")
        return texts

    def _typed_numbers(self, texts: pl.Series) -> pl.Series:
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

    def restricted(self, targets: Targets) -> tuple[Self, Targets]:
        """The target that training on just these rows would make, and their targets under it."""
        return self, targets

    def code_of(self, flag: str, label: str) -> int:
        """The class that a flag names."""
        if (code := self._code(label)) is None:
            hint = suggest(label, self.names)
            raise NearkinError(f"{flag} names {label!r}, but there is no such {self.noun}. {hint}")
        return code

    @abstractmethod
    def policy(self, decisions: Decisions, targets: Targets) -> Policy:
        """The decisions by class codes. `targets` are those of the stored rows."""

    def decisions(self, policy: Policy) -> Decisions:
        """The way back from `policy`."""
        names = self.names
        costs = tuple((names[truth], names[predicted], n) for truth, predicted, n in policy.costs)
        positive = None if policy.positive is None else names[policy.positive]
        return Decisions(positive, policy.threshold, costs or None)

    def why_not(self, code: int, task: Task, probabilities: Floats) -> str:
        """What kept a class with the largest share of a vote from being predicted."""
        return "it was not chosen"

    def scorecard(
        self, task: Task, outcomes: Outcomes, baseline: Outcomes, names: list[str]
    ) -> dict[str, Any]:
        """The fields of a `Scorecard`."""
        # Each fold's baseline has its own base rates, which must not pass for a ranking.
        alike = np.broadcast_to(0.0, (len(baseline.truth), task.n_classes))
        unranked = replace(baseline, probabilities=alike)
        return {
            "scores": task.scores(outcomes),
            "baseline": {
                name: task.score(name).of(unranked if task.score(name).ranks else baseline)
                for name in task.score_names
            },
            "classes": self.class_scores(task, outcomes, names),
            "decisions": self.decisions(task.policy),
        }

    def class_scores(
        self, task: Task, outcomes: Outcomes, names: list[str]
    ) -> tuple[ClassScore, ...]:
        return ()

    def is_sound(self, task: Task) -> bool:
        """Whether what a file held of it fits together, and with the stored rows' task."""
        return type(task) is type(self.task) and task.n_classes == len(self.labels)

    def _code(self, label: str) -> int | None:
        return self._codes.get(label, self._codes.get(loosely(label)))

    @cached_property
    def _codes(self) -> dict[str | float, int]:
        """By each name, and by what is left of it when another program has saved it."""
        named = list(enumerate(self.names))
        codes = {loosely(name): code for code, name in reversed(named)}
        if self.labels.dtype == pl.Boolean:
            codes |= {float(label): code for code, label in enumerate(self.labels)}
        return codes | {name: code for code, name in named}

    def _coded(self, texts: Iterable[str]) -> tuple[dict[str, int], list[str]]:
        """The code of each text, and the name of each code. New labels get codes past the known."""
        codes, names, new = {}, self.names, dict[str | float, int]()
        for text in texts:
            if (code := self._code(text)) is None:
                code = new.setdefault(loosely(text), len(names))
                names += [text] * (code == len(names))
            codes[text] = code
        return codes, names


def loosely(label: str) -> str | float:
    """What is left of a label when another program has saved it: `YES` for `yes`, `1.0` for `1`."""
    try:
        return float(label)
    except ValueError:
        return label.casefold()


def _natural_key(name: str) -> list[Any]:
    """By which "grade 2" comes before "grade 10"."""
    parts = re.split(r"(\d+(?:\.\d+)?)", name)
    return [float(part) if n % 2 else part for n, part in enumerate(parts)]
