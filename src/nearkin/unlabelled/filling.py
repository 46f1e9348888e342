"""Filling one column: a model of it from the others, tried on hidden cells before it is trusted."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from nearkin.encode.numbers import NumberEncoder
from nearkin.learn.arrays import Ints, Targets
from nearkin.learn.gaps import conditional_means
from nearkin.model.dataset import Dataset, only
from nearkin.model.options import FitOptions
from nearkin.model.predictor import Predictor
from nearkin.model.training.fitting import fit
from nearkin.unlabelled.scales import Scale

_HIDDEN_SHARE, _MOST_HIDDEN, _FEWEST_KNOWN = 0.2, 2000, 10
# A table may have dozens of columns to fill, so each gets a lighter fit than a saved model.
_MOST_TO_LEARN_FROM, _ROWS_VALIDATED = 10_000, 400


@dataclass(frozen=True)
class ColumnError:
    """How a column was filled, and the errors on its `hidden` cells.

    An error is a root mean square in the column's `unit`, or else the share of wrong levels.
    """

    column: str
    filled: int
    method: str
    hidden: int
    error: float | None
    plain_error: float | None
    unit: str


@dataclass(frozen=True)
class Filling:
    """The `targets` for a column's `gaps`, on its scale."""

    scale: Scale
    gaps: Ints
    targets: Targets
    errors: ColumnError

    @classmethod
    def of(cls, dataset: Dataset, scale: Scale, gaps: Ints, options: FitOptions) -> Self:
        known, task = scale.known, scale.task
        plain = np.repeat(scale.plain(scale.targets), len(gaps))
        errors = ColumnError(scale.name, len(gaps), scale.plain_name, 0, None, None, scale.unit)
        is_varied = len(known) >= _FEWEST_KNOWN and np.ptp(scale.targets) > 0
        if dataset.features.width == 1 or not is_varied:
            return cls(scale, gaps, plain, errors)

        others = _others(dataset, scale.name)
        rows = Dataset.of(others[known], dataset.texts).labelled(task, scale.targets, None)
        rows = rows.sample(len(rows), options.seed)
        hidden, seen = np.split(np.arange(len(rows)), [_n_hidden(len(rows))])
        learned, rest = rows.take(seen[:_MOST_TO_LEARN_FROM]), rows.take(seen[_MOST_TO_LEARN_FROM:])
        predictor, tried = fit(learned, options, _ROWS_VALIDATED).predictor, rows.take(hidden)
        if len(rest):
            predictor = predictor.plus(rest.features, rest.targets, rest.weights)

        guesses = _predicted(predictor, tried.features, scale), scale.plain(rows.targets[seen])
        ours, theirs = (scale.losses(tried.targets, each) for each in guesses)
        errors = replace(
            errors, hidden=len(hidden), error=scale.error(ours), plain_error=scale.error(theirs)
        )
        if not scale.are_better(tried.targets, guesses[0], theirs - ours):
            return cls(scale, gaps, plain, errors)
        predictor = predictor.plus(tried.features, tried.targets, tried.weights)
        targets = _predicted(predictor, others[gaps], scale)
        return cls(scale, gaps, targets, replace(errors, method="neighbors"))


def _n_hidden(n_known: int) -> int:
    return min(round(_HIDDEN_SHARE * n_known), _MOST_HIDDEN)


def _others(dataset: Dataset, name: str) -> pl.DataFrame:
    """The other columns, with a guess in their numbers' own gaps that owes nothing to this one."""
    others = only(dataset.features, (each for each in dataset.features.columns if each != name))
    numbers = [each for each in others if each.dtype.is_numeric()]
    if not any(each.has_nulls() for each in numbers):
        return others
    standard = np.column_stack([NumberEncoder.fit(each).transform(each)[:, 0] for each in numbers])
    standard[np.array([each.is_null() for each in numbers]).T] = np.nan
    guessed = conditional_means(standard).T
    return others.with_columns(
        [pl.Series(n.name, g) for n, g in zip(numbers, guessed, strict=True)]
    )


def _predicted(predictor: Predictor, inputs: pl.DataFrame, scale: Scale) -> Targets:
    decided = [predictor.voters.task.decide(each.values) for each in predictor.batches(inputs)]
    return scale.rounded(np.concatenate(decided))
