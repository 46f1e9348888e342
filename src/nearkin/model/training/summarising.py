"""Gathering what training found into its summary."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import cast

import numpy as np

from nearkin.learn.outcomes import Outcomes
from nearkin.learn.scores import CONFIDENCE, Score, ScoreName, intervals
from nearkin.model.dataset import Dataset
from nearkin.model.options import FitOptions, TaskName
from nearkin.model.prediction.attribution import column_importance
from nearkin.model.prediction.evaluation import TestSet
from nearkin.model.prediction.input_check import InputCheck
from nearkin.model.prediction.resemblance import resemblance
from nearkin.model.summary import (
    Intervals,
    Resemblance,
    Scores,
    Selection,
    Settings,
    Summary,
    ViewSettings,
)
from nearkin.model.training import cautions
from nearkin.model.training.fitting import Fitted
from nearkin.model.training.leakage import leaks
from nearkin.model.training.preparation import TrainingData
from nearkin.model.training.scoring import Results
from nearkin.search import Filters

_ROWS_FOR_RESEMBLANCE = 100


def summarise(
    data: TrainingData, test: TestSet | None, results: Results, options: FitOptions
) -> Summary:
    target, dataset, task = data.target, data.dataset, results.fitted.predictor.voters.task
    validation, fitted, predictor = results.validation, results.fitted, results.fitted.predictor

    def scores(outcomes: Outcomes | None) -> Scores | None:
        return None if outcomes is None else task.scores(outcomes)

    labels, objective = test.labels if test else target.names, options.objective_for(task)
    views = tuple(ViewSettings.of(view, target.names) for view in predictor.views)
    fresh = max(1, len(dataset) // 2)
    scorers: dict[str, Score] = {name: task.score(name) for name in task.score_names}
    ranges = intervals(validation.outcomes, scorers, validation.groups, fresh, options.seed)
    with_all = scores(results.with_all_columns)
    passed_over = (name for name in dataset.features.columns if name not in predictor.columns)
    return Summary(
        **target.scorecard(task, validation.outcomes, validation.baseline, labels),
        task=cast(TaskName, task.name),
        target=target.column,
        objective=objective,
        rows=len(dataset),
        duplicates=dataset.surplus_copies,
        unlabelled=data.provenance.unlabelled,
        weightless=data.provenance.weightless,
        features=tuple(predictor.columns),
        unused_columns=data.provenance.unused | dict.fromkeys(passed_over, "no gain"),
        settings=Settings(
            **asdict(views[0]), ties=options.ties, **dataset.scope.names, views=views
        ),
        curves=fitted.curves,
        importance=column_importance(predictor, dataset.features),
        split=validation.split,
        intervals=Intervals(CONFIDENCE, fresh, ranges),
        scores_on_new_rows=scores(results.on_new_rows),
        scores_with_copies=scores(results.with_copies),
        selection=Selection(options.select, fitted.decisions, with_all) if with_all else None,
        notes=data.notes,
        warnings=tuple(_warnings(data, test, results, objective)),
        resemblance=_resemblance(dataset, fitted, options),
    )


def _resemblance(dataset: Dataset, fitted: Fitted, options: FitOptions) -> Resemblance | None:
    """Of some stored rows, each without the rows that validation kept beside it."""
    rows = np.random.default_rng(0).permutation(len(dataset))[:_ROWS_FOR_RESEMBLANCE]
    groups, stored = dataset.kept_together(options.copies), fitted.plain_points
    apart = Filters(groups=(groups, groups[rows]))
    return resemblance(fitted.predictor, dataset.inputs[rows], stored[rows], stored, apart)


def _warnings(
    data: TrainingData, test: TestSet | None, results: Results, objective: ScoreName
) -> Iterator[str]:
    target, dataset, validation = data.target, data.dataset, results.validation
    doubts = data.doubts + (test.table.doubts if test else ())
    read_columns = {None, target.column, *dataset.features.columns}
    yield from (doubt.message for doubt in doubts if doubt.column in read_columns)
    check = InputCheck(results.fitted.predictor, dataset.features).count(dataset.inputs)
    yield from (check.count(test.inputs) if test else check).warnings()
    yield from cautions.about_score(validation, dataset.task, objective)
    yield from cautions.about_groups(dataset)
    yield from cautions.about_near_copies(dataset, results, objective)
    yield from cautions.about_leaks(leaks(dataset, data.provenance.left_out), target.column)
    yield from cautions.about_labels(target.names, dataset.task)
    yield from cautions.about_classes(dataset, validation, target)
    yield from validation.warnings(target, test.labels if test else [])
