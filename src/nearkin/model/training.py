"""`train`: from a table to a validated, tuned model."""

import logging
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from nearkin.errors import NearkinError
from nearkin.learn.neighbors import Ties
from nearkin.learn.scores import ScoreName
from nearkin.learn.votes import VoteName
from nearkin.model.examples import Examples, labelled_rows, take_examples
from nearkin.model.exams import Exam, ExamOnFolds, ExamOnTest
from nearkin.model.fitting import fit
from nearkin.model.model import Knowledge, Model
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
from nearkin.model.summarising import summarise
from nearkin.model.target import Target
from nearkin.model.validation import Plan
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
        return _train(read_table(data, options, kinds=kind), test, options, goal, roles, choices)


def _train(
    table: Table, test: Any, options: ReadOptions, goal: Goal, roles: Roles, choices: Choices
) -> Model:
    target, table = Target.find(table, goal)
    intake = take_examples(table, target, roles)
    examples = intake.examples
    _check_learnable(examples, target, choices)
    exam = _set_exam(examples, target, table, test, options, choices)

    _log.info("Fitting on all %s rows", f"{len(examples):,}")
    fitted = fit(examples, choices)
    results = exam.results(fitted.predictor)

    knowledge = Knowledge(table.layout, target, intake.ids, examples.features, fitted.predictor)
    return Model(knowledge, summarise(table, target, intake, fitted, results, choices))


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


def _set_exam(
    examples: Examples,
    target: Target,
    table: Table,
    test: Any,
    options: ReadOptions,
    choices: Choices,
) -> Exam:
    """Settle how the score will be made, so that a fault in that shows before any fitting."""
    if test is None:
        return ExamOnFolds(examples, choices, Plan.of(examples, choices), target.names)
    columns = examples.features.columns
    tested = read_table(test, options, layout=table.layout, required=[*columns, target.column])
    return ExamOnTest(examples, choices, *labelled_rows(tested, target, columns))
