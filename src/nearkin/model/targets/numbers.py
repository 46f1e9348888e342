"""A column of amounts."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from nearkin.errors import NearkinError
from nearkin.learn.arrays import Targets
from nearkin.learn.policy import Policy
from nearkin.learn.tasks import Regression
from nearkin.model.decisions import Decisions
from nearkin.model.options import Goal
from nearkin.model.targets.target import Target
from nearkin.reading import Table

# Errors in predicted numbers are squared and summed, and that must not overflow.
_LARGEST_NUMBER = 1e100


@dataclass(frozen=True)
class NumberTarget(Target):
    noun, kind, task = "value", "number", Regression()

    @classmethod
    def of(cls, table: Table, column: str, goal: Goal) -> Self:
        if goal.bins or goal.order:
            flag = "--bins makes" if goal.bins else "--order is for"
            raise NearkinError(f"{flag} classes, so it cannot go with --task regress.")
        return cls(column, table.values[column].clear())

    def encode(self, values: pl.Series) -> tuple[Targets, list[str]]:
        numbers = values.cast(pl.Float64).to_numpy()
        if np.abs(numbers).max() > _LARGEST_NUMBER:
            raise NearkinError(f"{self.column!r} holds numbers beyond 1e100. Rescale them.")
        return numbers, []

    def named(self, targets: Targets) -> pl.Series:
        return pl.Series(targets)

    def typed(self, texts: pl.Series) -> pl.Series:
        return self._typed_numbers(super().typed(texts))

    def policy(self, decisions: Decisions, targets: Targets) -> Policy:
        if decisions.flags:
            raise NearkinError(
                f"{decisions.flags[0]} is for classes, and {self.column!r} is predicted as a "
                "number. Train with --bins or --task classify to make classes of it."
            )
        return Policy()
