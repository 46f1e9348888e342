"""`train`: from a table to a validated, tuned model."""

from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from nearkin.encode.embedding import Embedding
from nearkin.errors import NearkinError
from nearkin.files import FileKind, check_writable
from nearkin.learn.neighbors import Ties
from nearkin.learn.scores import ScoreName
from nearkin.learn.votes import VoteName
from nearkin.model.examples import Examples, columns_wanted, labelled_rows, take_examples
from nearkin.model.exams import Paper, examine
from nearkin.model.knowledge import Knowledge
from nearkin.model.leakage import with_near_copies
from nearkin.model.model import Model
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
    listed,
)
from nearkin.model.record import Record
from nearkin.model.state import State
from nearkin.model.summarising import summarise
from nearkin.model.target import Target
from nearkin.reading import Kind, ReadOptions, Table, read_table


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
    same: str | None = None,
    before: str | None = None,
    copies: Copies = "together",
    objective: ScoreName | None = None,
    seed: int = 0,
    k: int | None = None,
    metric: MetricName | None = None,
    vote: VoteName | None = None,
    ties: Ties = "fair",
    max_terms: int | None = None,
    distance: Distance = "auto",
    select: Select = "none",
    embed: str | None = None,
    report: str | PathLike[str] | None = None,
    threads: int | None = None,
    device: str | None = None,
    scheduler: str | None = None,
    **reading: Any,
) -> Model:
    """Tune a model of `target`, score it on rows that it has not seen, and fit it on all rows.

    `data` is anything that `nearkin.read` takes, and so is `test`. The keywords mirror the flags
    of `nearkin train`, and those of `nearkin.read` are accepted too. What training found is in the
    model's `summary`.
    """
    goal = Goal.of(target, task, bins, labels)
    roles = Roles(
        listed(drop), listed(features), id_column, sample_weight, group, time, same, before
    )
    choices = Choices(
        k, metric, vote, ties, max_terms, distance, select, objective, copies, seed, device
    )
    options = ReadOptions(**reading)
    if report is not None:
        inputs = [*data, test] if isinstance(data, list | tuple) else [data, test]
        check_writable(Path(report), FileKind.PAGE, inputs)

    with core_limit(threads), _workers(scheduler):
        table = read_table(data, options, kinds=kind, wanted=partial(columns_wanted, goal, roles))
        answer, table = Target.find(table, goal)
        intake = take_examples(table, answer, roles)
        check_learnable(intake.examples, answer, choices)
        intake = replace(intake, examples=with_near_copies(intake.examples))
        paper = _paper(test, options, table, answer, intake.examples)
        results = examine(intake.examples, with_embedding(choices, embed, intake.examples), paper)
        knowledge = Knowledge.of(table.layout, answer, intake, results.fitted.predictor)
        record = Record.of(results.validation, paper.features, intake.examples)
        summary = summarise(table, answer, intake, results, paper, choices)
        model = Model(State(knowledge, record, summary))
        if report is not None:
            model.report(report)
    return model


def _workers(scheduler: str | None) -> AbstractContextManager[object]:
    if scheduler is None:
        return nullcontext()
    from nearkin.cluster.models import fitting_on

    return fitting_on(scheduler)


def _paper(
    test: Any, options: ReadOptions, table: Table, target: Target, examples: Examples
) -> Paper:
    if test is None:
        return Paper(examples.inputs, None, target.names)
    columns = examples.inputs.columns
    tested = read_table(test, options, layout=table.layout, required=[*columns, target.column])
    return Paper(*labelled_rows(tested, target, columns), tested.doubts)


def check_learnable(examples: Examples, target: Target, choices: Choices) -> None:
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


def with_embedding(choices: Choices, name: str | None, examples: Examples) -> Choices:
    """The choices with the named model, which has embedded each of the examples' texts once."""
    if name is None:
        return choices
    if not examples.texts:
        raise NearkinError("--embed needs a text column. Name one with --kind COLUMN=text.")
    embedding = Embedding.open(name, choices.device)
    for column in examples.texts:
        embedding.remember(examples.features[column])
    return replace(choices, embedding=embedding)
