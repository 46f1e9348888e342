"""The two ways to fit a model and score it: by fitting again on folds, or on test data."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from nearkin.learn.calibration import Calibration
from nearkin.learn.outcomes import Outcomes
from nearkin.learn.tasks import Task
from nearkin.learn.thresholds import ThresholdCounts
from nearkin.model.dataset import LabelledDataset
from nearkin.model.held_out import HeldOut
from nearkin.model.options import FitOptions
from nearkin.model.prediction.evaluation import TestSet, Validation
from nearkin.model.training.fitting import Fitted, fit
from nearkin.model.training.mistakes import count_worst, voters_of_worst, worst_first
from nearkin.model.training.parallel import run_fits
from nearkin.model.training.validation import Plan, has_two_scores, joined, score_fold

# Under --time, this share of the rows calibrates coverage, or this many if that is more.
_LATEST_SHARE, _FEWEST_LATEST = 0.15, 400


@dataclass(frozen=True)
class Results:
    """The fit on all rows, its validation, and the outcomes to set beside that."""

    fitted: Fitted
    validation: Validation
    with_all_columns: Outcomes | None
    on_new_rows: Outcomes | None = None
    with_copies: Outcomes | None = None


def score_on_folds(dataset: LabelledDataset, options: FitOptions) -> Results:
    variants = {"main": options}
    if options.select != "none":
        variants["all columns"] = replace(options, select="none")
    if has_two_scores(dataset) and options.copies == "ignore":
        variants["new rows"] = replace(options, copies="together")
    plans = {name: Plan.of(dataset, variant) for name, variant in variants.items()}

    jobs: list[partial[Any]] = [partial(fit, dataset, options)]
    for name, plan in plans.items():
        jobs += [partial(score_fold, dataset, variants[name], fold) for fold in plan.folds]
    done = iter(run_fits(jobs))
    fitted = next(done)
    found = {
        name: joined(plan, [next(done) for _ in plan.folds], dataset, variants[name])
        for name, plan in plans.items()
    }

    main = found["main"]
    everything = found["all columns"].outcomes if "all columns" in found else None
    if "new rows" in found:
        return Results(fitted, main, everything, found["new rows"].outcomes, main.outcomes)
    return Results(
        fitted, main, everything, main.outcomes if main.with_copies else None, main.with_copies
    )


def score_on_test(dataset: LabelledDataset, options: FitOptions, test: TestSet) -> Results:
    variants = [options] + [replace(options, select="none")] * (options.select != "none")
    fits = run_fits([partial(fit, dataset, variant) for variant in variants])
    main, *others = (test.validate(each.predictor, dataset.features) for each in fits)
    scored, stored = test.inputs[main.rows], np.arange(len(dataset))
    main = replace(main, voters=voters_of_worst(fits[0].predictor, scored, main.outcomes, stored))
    return Results(fits[0], main, others[0].outcomes if others else None)


def held_out(validation: Validation, dataset: LabelledDataset, test: TestSet | None) -> HeldOut:
    order = worst_first(dataset.task, validation.outcomes)
    outcomes, rows = validation.outcomes.without_probabilities().take(order), validation.rows[order]
    n_worst = count_worst(outcomes)
    copied = np.zeros(0, np.int64)
    if validation.with_copies:
        has_copy = np.bincount(dataset.copies)[dataset.copies] > 1
        copied = np.flatnonzero(has_copy[validation.rows])
    among_copies = (validation.with_copies or outcomes).without_probabilities().take(copied)
    is_latest = np.ones(len(rows), np.bool_)
    if dataset.times is not None and not validation.split.is_test:
        times, wanted = dataset.times[rows], max(_FEWEST_LATEST, int(_LATEST_SHARE * len(dataset)))
        is_latest = times >= np.sort(times)[-min(wanted, len(times))]
    return HeldOut(
        Calibration(outcomes),
        rows,
        (test or dataset).inputs[rows[:n_worst]],
        Calibration(among_copies),
        validation.rows[copied],
        is_latest,
        validation.voters and validation.voters.take(order[:n_worst]),
        test.places.take(rows[:n_worst]) if test else None,
        _threshold_counts(dataset.task, validation.outcomes),
    )


def _threshold_counts(task: Task, outcomes: Outcomes) -> ThresholdCounts | None:
    if outcomes.probabilities is None:
        return None
    truth = task.members(outcomes.truth)
    chosen = task.policy.threshold_of_two if task.n_classes == 2 else task.policy.threshold
    return ThresholdCounts.of(truth, outcomes.probabilities, chosen)
