"""A column with one class in each cell, or with amounts that are cut into classes."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np
import polars as pl

from nearkin.errors import NearkinError, listing
from nearkin.learn.arrays import Floats, Targets
from nearkin.learn.outcomes import Outcomes
from nearkin.learn.policy import Policy
from nearkin.learn.tasks import Classification, Task
from nearkin.model.decisions import Decisions
from nearkin.model.options import Goal
from nearkin.model.summary import ClassScore
from nearkin.model.targets.target import Target, loosely
from nearkin.reading import Table

MOST_CLASSES = 2_000


@dataclass(frozen=True)
class ClassTarget(Target):
    """Codes follow the labels' spelling, so that an order changes no fold and no prediction."""

    given_order: tuple[str, ...] = ()

    noun, kind = "class", "category"

    @classmethod
    def of(cls, table: Table, column: str, goal: Goal) -> Self:
        if goal.bins:
            bin_names = goal.labels or _bin_names(goal.bins)
            labels = _binned(table.values[column], goal.bins, bin_names).unique().sort()
            return cls(column, labels, goal.bins, bin_names)
        target = cls(column, _labels(table, column), given_order=goal.order)
        ordered = set(map(loosely, goal.order))
        if goal.order and (left := [n for n in target.names if loosely(n) not in ordered]):
            raise NearkinError(
                f"--order leaves out {listing(left)}. Name every class, from lowest to highest."
            )
        return target

    @property
    def task(self) -> Task:
        ranks = tuple(np.argsort(self.order).tolist()) if self.is_ordered else ()
        return Classification(len(self.labels), ranks)

    @property
    def is_ordered(self) -> bool:
        return self._places is not None

    @property
    def order(self) -> list[int]:
        places = self._places
        return super().order if places is None else np.argsort(places, kind="stable").tolist()

    @cached_property
    def _places(self) -> list[float] | None:
        """What the classes are sorted by, if they have an order. One that it lacks comes last."""
        if given := self.bin_names or self.given_order:
            places = {key: n for n, name in enumerate(given) for key in (loosely(name), name)}
            return [places.get(n, places.get(loosely(n), len(given))) for n in self.names]
        numbers = self.labels.cast(pl.String).cast(pl.Float64, strict=False)
        are_whole = not numbers.has_nulls() and (numbers % 1 == 0).all()
        return numbers.to_list() if are_whole and len(numbers) > 2 else None

    @property
    def bounds(self) -> dict[str, str]:
        pairs = zip(self.bin_names, _bin_names(self.bins) if self.bins else (), strict=True)
        return {name: amounts for name, amounts in pairs if name != amounts}

    def reread(self, table: Table) -> Table:
        """In the place of amounts it may have the bins' names, as `export` can write them."""
        if not self.bins or table.values[self.column].count():
            return table
        named = table.with_kinds({self.column: "category"})
        found = set(map(loosely, named.values[self.column].drop_nulls().unique()))
        return named if found <= set(map(loosely, self.bin_names)) else table

    def encode(self, values: pl.Series) -> tuple[Targets, list[str]]:
        """Labels that are not among the classes get codes past them, and so count as mistakes."""
        is_amounts = self.bins and values.dtype.is_numeric()
        texts = _binned(values, self.bins, self.bin_names) if is_amounts else values
        codes, names = self._coded(texts.unique().sort())
        return texts.replace_strict(codes, return_dtype=pl.Int64).to_numpy(), names

    def named(self, targets: Targets) -> pl.Series:
        return self.labels[targets]

    def typed(self, texts: pl.Series) -> pl.Series:
        """Bins take their names, or numbers to be binned."""
        texts = super().typed(texts)
        if not self.bins:
            return texts
        by_folded = {name.casefold(): name for name in self.bin_names}
        named = [by_folded.get(text.casefold()) for text in texts]
        if None in named and any(named) and texts.cast(pl.Float64, strict=False).count():
            raise NearkinError("Give the bins' names or else numbers, and not some of each.")
        return self._typed_numbers(texts) if None in named else pl.Series(named)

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

    def restricted(self, targets: Targets) -> tuple[Self, Targets]:
        cells = self.named(targets)
        target = replace(self, labels=cells.unique().sort())
        return target, target.encode(cells.cast(pl.String))[0]

    def policy(self, decisions: Decisions, targets: Targets) -> Policy:
        costs: dict[tuple[int, int], float] = {}
        for truth, predicted, cost in decisions.costs or ():
            pair = self.code_of("--cost", truth), self.code_of("--cost", predicted)
            if costs.setdefault(pair, cost) != cost:
                raise NearkinError(f"Taking {truth!r} for {predicted!r} has two costs. Give one.")
        positive = None
        if decisions.positive is not None:
            positive = self.code_of("--positive", decisions.positive)
        elif len(self.labels) == 2:
            positive = self._code(self.yes) if self.yes else int(2 * targets.sum() <= len(targets))
        elif decisions.threshold:
            raise NearkinError(
                f"--threshold is for one class, and there are {len(self.labels):,}. Name it with "
                "--positive, or weigh the mistakes with --cost."
            )
        return Policy(positive, decisions.threshold, tuple((*pair, n) for pair, n in costs.items()))

    def why_not(self, code: int, task: Task, probabilities: Floats) -> str:
        positive, threshold = task.policy.positive, task.policy.threshold
        if threshold is None or positive is None:
            cheapest = task.policy.choose(probabilities[None], probabilities[None])[0]
            return f"under the costs, {self.names[cheapest]} has the least expected cost"
        side = "reaches" if probabilities[positive] >= threshold else "is under"
        chance = f"the probability of {self.names[positive]}, {probabilities[positive]:.3g},"
        others = "" if positive == code or side == "reaches" else ", and another class is likelier"
        return f"{chance} {side} the threshold of {threshold:g}{others}"

    def class_scores(
        self, task: Task, outcomes: Outcomes, names: list[str]
    ) -> tuple[ClassScore, ...]:
        from sklearn.metrics import precision_recall_fscore_support

        codes = [*self.order, *range(len(self.labels), len(names))]
        places, shown = np.argsort(codes), [names[code] for code in codes]
        truth, predicted = places[outcomes.truth], places[outcomes.predicted]
        every = np.arange(len(shown))
        columns = precision_recall_fscore_support(truth, predicted, labels=every, zero_division=0)
        confusion: list[dict[str, int]] = [{} for _ in shown]
        cells, counts = np.unique(truth * len(shown) + predicted, return_counts=True)
        for cell, count in zip(cells.tolist(), counts.tolist(), strict=True):
            confusion[cell // len(shown)][shown[cell % len(shown)]] = count
        bounds = self.bounds
        return tuple(
            ClassScore(name, float(p), float(r), float(f1), int(support), row, bounds.get(name))
            for name, p, r, f1, support, row in zip(shown, *columns, confusion, strict=True)
        )


def _labels(table: Table, column: str) -> pl.Series:
    """The sorted classes: numbers or booleans where that loses nothing of their spelling."""
    texts = table.values[column].drop_nulls().unique()
    if len(texts) > MOST_CLASSES:
        raise NearkinError(
            f"The target {column!r} has {len(texts):,} different values, and the limit is "
            f"{MOST_CLASSES:,} classes. Give --task regress or --bins if they are amounts, "
            "or --multi-label if a cell holds several labels."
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


def _bin_names(bins: tuple[float, ...]) -> tuple[str, ...]:
    edges = [np.format_float_positional(edge, trim="-") for edge in bins]
    inner = [f"{low} to under {high}" for low, high in pairwise(edges)]
    return f"under {edges[0]}", *inner, f"{edges[-1]} and up"


def _binned(values: pl.Series, bins: tuple[float, ...], names: tuple[str, ...]) -> pl.Series:
    places = np.searchsorted(bins, values.drop_nulls().cast(pl.Float64).to_numpy(), side="right")
    return pl.Series(names).gather(places)
