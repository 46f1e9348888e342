"""The two ways to fit a model and score it: by fitting again on folds, or on test data."""

import logging
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import polars as pl

from nearkin.learn.arrays import Targets
from nearkin.learn.scores import Outcomes
from nearkin.model.examples import Examples
from nearkin.model.fitting import Fitted, fit
from nearkin.model.options import Choices
from nearkin.model.parallel import side_by_side
from nearkin.model.validation import Plan, Validation, has_two_scores, sit, validate_on
from nearkin.reading import Doubt

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Paper:
    """The rows to be scored: test rows with their `truth`, or else the training rows, in folds."""

    features: pl.DataFrame
    truth: Targets | None
    labels: list[str]
    doubts: tuple[Doubt, ...] = ()


@dataclass(frozen=True)
class Results:
    """The fit on all rows, its validation, and the outcomes to set beside that."""

    fitted: Fitted
    validation: Validation
    with_all_columns: Outcomes | None
    on_new_rows: Outcomes | None = None
    with_copies: Outcomes | None = None


def examine(examples: Examples, choices: Choices, paper: Paper) -> Results:
    if paper.truth is None:
        return _examine_on_folds(examples, choices)
    return _examine_on_test(examples, choices, paper.features, paper.truth)


def _examine_on_folds(examples: Examples, choices: Choices) -> Results:
    variants = {"main": choices}
    if choices.select != "none":
        variants["all columns"] = replace(choices, select="none")
    if has_two_scores(examples) and choices.copies == "ignore":
        variants["new rows"] = replace(choices, copies="together")
    plans = {name: Plan.of(examples, variant) for name, variant in variants.items()}

    jobs: list[partial[Any]] = [partial(fit, examples, choices)]
    for name, plan in plans.items():
        jobs += [partial(sit, examples, variants[name], fold) for fold in plan.folds]
    done = iter(run_fits(jobs))
    fitted = next(done)
    found = {
        name: Validation.of(plan, [next(done) for _ in plan.folds], examples, variants[name])
        for name, plan in plans.items()
    }

    main = found["main"]
    everything = found["all columns"].outcomes if "all columns" in found else None
    if "new rows" in found:
        return Results(fitted, main, everything, found["new rows"].outcomes, main.outcomes)
    return Results(
        fitted, main, everything, main.outcomes if main.with_copies else None, main.with_copies
    )


def _examine_on_test(
    examples: Examples, choices: Choices, features: pl.DataFrame, truth: Targets
) -> Results:
    variants = [choices] + [replace(choices, select="none")] * (choices.select != "none")
    fits = run_fits([partial(fit, examples, variant) for variant in variants])
    main, *others = (
        validate_on(features, truth, each.predictor, examples.features) for each in fits
    )
    return Results(fits[0], main, others[0].outcomes if others else None)


def run_fits(jobs: list[partial[Any]]) -> list[Any]:
    _log.info("Fitting: 0 of %d done", len(jobs))
    results = []
    for result in side_by_side(jobs):
        results.append(result)
        _log.info("Fitting: %d of %d done", len(results), len(jobs))
    return results
