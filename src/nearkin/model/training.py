"""`train`: from a table to a validated, tuned model."""

import logging
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from nearkin.errors import NearkinError
from nearkin.learn.neighbors import Ties
from nearkin.learn.scores import CONFIDENCE, Outcomes, ScoreName, intervals
from nearkin.learn.votes import VoteName
from nearkin.model import cautions
from nearkin.model.examples import Examples, Intake, take_examples
from nearkin.model.fitting import fit
from nearkin.model.model import Knowledge, Model, about_new_labels
from nearkin.model.options import (
    Choices,
    Copies,
    Distance,
    Goal,
    MetricName,
    Roles,
    Select,
    Task,
    core_limit,
    edges,
    listed,
    names,
)
from nearkin.model.summary import Intervals, Scorecard, Settings, Summary, ViewSettings
from nearkin.model.target import Target
from nearkin.model.validation import Validation, has_two_scores, validate, validate_on
from nearkin.reading import Kind, ReadOptions, Table, read_table

_log = logging.getLogger(__name__)


def train(
    data: Any,
    target: str | None = None,
    *,
    task: Task | None = None,
    bins: str | Iterable[float] | None = None,
    labels: str | Iterable[str] | None = None,
    drop: str | Iterable[str] | None = None,
    features: str | Iterable[str] | None = None,
    id_column: str | None = None,
    kind: Mapping[str, Kind] | None = None,
    sample_weight: str | None = None,
    test: Any = None,
    group: str | None = None,
    time: str | None = None,
    copies: Copies = "together",
    objective: ScoreName | None = None,
    seed: int = 0,
    k: int | None = None,
    metric: MetricName | None = None,
    vote: VoteName | None = None,
    ties: Ties = "fair",
    max_terms: int | None = None,
    distance: Distance = "plain",
    select: Select = "none",
    threads: int | None = None,
    **reading: Any,
) -> Model:
    """Tune a model of `target`, score it on rows that it has not seen, and fit it on all rows.

    `data` is anything that `nearkin.read` takes, and so is `test`. The keywords mirror the flags
    of `nearkin train`, and those of `nearkin.read` are accepted too. What training found is in the
    model's `summary`.
    """
    goal = Goal(target, task, edges(bins), names(labels))
    roles = Roles(listed(drop), listed(features), id_column, sample_weight, group, time)
    choices = Choices(k, metric, vote, ties, max_terms, distance, select, objective, copies, seed)
    options = ReadOptions(**reading)

    with core_limit(threads):
        target_column, table = Target.find(read_table(data, options, kinds=kind), goal)
        intake = take_examples(table, target_column, roles)
        _check_learnable(intake.examples, target_column, choices)
        test_table = None
        if test is not None:
            required = [*intake.examples.features.columns, target_column.column]
            test_table = read_table(test, options, layout=table.layout, required=required)
        else:
            scored = _score_on_folds(intake.examples, target_column, choices)

        _log.info("Fitting on all %s rows", f"{len(intake.examples):,}")
        predictor = fit(intake.examples, choices)
        knowledge = Knowledge(
            table.layout, target_column, intake.ids, intake.examples.features, predictor
        )
        if test_table is not None:
            scored = _score_on_test(knowledge, test_table)
        return Model(knowledge, _summarise(table, intake, knowledge, scored, choices))


@dataclass(frozen=True)
class _Scored:
    validation: Validation
    labels: list[str]
    on_new_rows: Outcomes | None = None
    with_copies: Outcomes | None = None


def _check_learnable(examples: Examples, target: Target, choices: Choices) -> None:
    choices.objective_for(target.task == "classify")
    if len(np.unique(examples.targets)) == 1:
        what = "class" if target.task == "classify" else "value"
        value = target.labels[int(examples.targets[0])] if what == "class" else examples.targets[0]
        raise NearkinError(
            f"The target {target.column!r} has only one {what}, {str(value)!r}, so there is "
            f"nothing to learn. Add rows, or change {'--bins' if target.bins else '--target'}."
        )
    if choices.k and choices.k > len(examples):
        raise NearkinError(
            f"--k {choices.k} is more than the {len(examples):,} rows that there are to learn "
            "from. Lower it, or leave it out to have it tuned."
        )


def _score_on_folds(examples: Examples, target: Target, choices: Choices) -> _Scored:
    validation = validate(examples, choices)
    labels = target.labels.cast(str).to_list()
    if not has_two_scores(examples):
        return _Scored(validation, labels)
    if choices.copies == "together":
        return _Scored(validation, labels, validation.outcomes, validation.with_copies)
    on_new_rows = validate(examples, replace(choices, copies="together")).outcomes
    return _Scored(validation, labels, on_new_rows, validation.outcomes)


def _score_on_test(knowledge: Knowledge, table: Table) -> _Scored:
    _log.info("Scoring the test data")
    features, truth, labels = knowledge.labelled_rows(table)
    stored = knowledge.features[features.columns]
    return _Scored(validate_on(features, truth, knowledge.predictor, stored), labels)


def _summarise(
    table: Table, intake: Intake, knowledge: Knowledge, scored: _Scored, choices: Choices
) -> Summary:
    examples, validation, target = intake.examples, scored.validation, knowledge.target
    objective = choices.objective_for(target.task == "classify")
    own_labels = scored.labels[: len(target.labels)]
    view = ViewSettings.of(knowledge.predictor.views[0], own_labels)
    fresh_rows = max(1, len(examples) // 2)
    ranges = intervals(validation.outcomes, validation.groups, fresh_rows, choices.seed)
    read_columns = {None, target.column, *examples.features.columns}
    return Summary(
        **Scorecard.fields_for(validation.outcomes, validation.trivial, scored.labels),
        task=target.task,
        target=target.column,
        objective=objective,
        rows=len(examples),
        duplicates=examples.surplus_copies,
        unlabelled=intake.unlabelled,
        weightless=intake.weightless,
        features=tuple(knowledge.predictor.columns),
        unused_columns=intake.unused,
        settings=Settings(**asdict(view), ties=choices.ties, distance=choices.distance),
        split=validation.split,
        intervals=Intervals(CONFIDENCE, fresh_rows, ranges),
        scores_on_new_rows=scored.on_new_rows.scores() if scored.on_new_rows else None,
        scores_with_copies=scored.with_copies.scores() if scored.with_copies else None,
        notes=table.notes,
        warnings=(
            *(doubt.message for doubt in table.doubts if doubt.column in read_columns),
            *cautions.about_score(validation, objective),
            *cautions.about_leaks(examples, target.column),
            *cautions.about_classes(examples, validation, own_labels),
            *about_new_labels(scored.labels, target),
        ),
    )
