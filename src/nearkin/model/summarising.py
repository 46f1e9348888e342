"""Gathering what training found into its summary."""

from dataclasses import asdict

from nearkin.learn.scores import CONFIDENCE, intervals
from nearkin.model import cautions
from nearkin.model.attribution import column_importance
from nearkin.model.examples import Intake
from nearkin.model.exams import Paper, Results
from nearkin.model.input_check import InputCheck
from nearkin.model.leakage import leaks
from nearkin.model.options import Choices
from nearkin.model.summary import Intervals, Scorecard, Selection, Settings, Summary, ViewSettings
from nearkin.model.target import Target
from nearkin.reading import Table


def summarise(
    table: Table,
    target: Target,
    intake: Intake,
    results: Results,
    paper: Paper,
    choices: Choices,
) -> Summary:
    examples, validation, fitted = intake.examples, results.validation, results.fitted
    labels, check = paper.labels, InputCheck(fitted.predictor, examples.features)
    check.count(examples.inputs)
    if paper.truth is not None:
        check.count(paper.features)
    objective = choices.objective_for(target.task == "classify")
    views = tuple(ViewSettings.of(view, target.names) for view in fitted.predictor.views)
    fresh_rows = max(1, len(examples) // 2)
    ranges = intervals(validation.outcomes, validation.groups, fresh_rows, choices.seed)
    selection = None
    if results.with_all_columns:
        selection = Selection(choices.select, fitted.decisions, results.with_all_columns.scores())
    passed_over = (n for n in examples.features.columns if n not in fitted.predictor.columns)
    read_columns = {None, target.column, *examples.features.columns}
    return Summary(
        **Scorecard.fields_for(validation.outcomes, validation.trivial, labels),
        task=target.task,
        target=target.column,
        objective=objective,
        rows=len(examples),
        duplicates=examples.surplus_copies,
        unlabelled=intake.unlabelled,
        weightless=intake.weightless,
        features=tuple(fitted.predictor.columns),
        unused_columns=intake.unused | dict.fromkeys(passed_over, "no gain"),
        settings=Settings(
            **asdict(views[0]), ties=choices.ties, **examples.scope.names, views=views
        ),
        curves=fitted.curves,
        importance=column_importance(fitted.predictor, examples.features),
        split=validation.split,
        intervals=Intervals(CONFIDENCE, fresh_rows, ranges),
        scores_on_new_rows=results.on_new_rows.scores() if results.on_new_rows else None,
        scores_with_copies=results.with_copies.scores() if results.with_copies else None,
        selection=selection,
        notes=table.notes,
        warnings=(
            *(
                doubt.message
                for doubt in table.doubts + paper.doubts
                if doubt.column in read_columns
            ),
            *check.warnings(),
            *cautions.about_score(validation, objective),
            *cautions.about_unanswered(validation.split.unanswered, cautions.NOT_SCORED),
            *cautions.about_groups(examples),
            *cautions.about_near_copies(examples, results, objective),
            *cautions.about_leaks(leaks(examples, intake.left_out), target.column),
            *cautions.about_classes(examples, validation, target.names),
            *cautions.about_new_labels(labels, target),
        ),
    )
