"""From a table to a dataset that can be learned from."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from nearkin.encode.embedding import Embedding
from nearkin.errors import NearkinError
from nearkin.learn.arrays import Floats, Targets
from nearkin.model.dataset import Dataset, LabelledDataset
from nearkin.model.decisions import Decisions
from nearkin.model.options import FitOptions, Goal, Roles
from nearkin.model.roles import Provenance, take_dataset
from nearkin.model.targets import Target
from nearkin.model.task import find_target
from nearkin.model.training.leakage import with_near_copies
from nearkin.reading import Doubt, Layout, Table
from nearkin.wording import counted


@dataclass(frozen=True)
class TrainingData:
    """`notes` and `doubts` are from reading it."""

    layout: Layout
    target: Target
    dataset: LabelledDataset
    provenance: Provenance
    notes: tuple[str, ...]
    doubts: tuple[Doubt, ...]

    @classmethod
    def of(cls, table: Table, goal: Goal, roles: Roles, options: FitOptions) -> Self:
        target, table = find_target(table, goal)
        rows, provenance = take_dataset(table, roles, cells := target.cells(table))
        values = cells.gather(provenance.rows)
        amounts = values.cast(pl.Float64).to_numpy() if values.dtype.is_numeric() else None
        dataset = labelled(rows, target, target.encode(values)[0], amounts, goal.decisions, options)
        doubts = (*table.doubts, *_guesses(table, target, dataset, goal.decisions))
        return cls(table.layout, target, dataset, provenance, table.notes, doubts)


def labelled(
    rows: Dataset,
    target: Target,
    targets: Targets,
    amounts: Floats | None,
    decisions: Decisions,
    options: FitOptions,
) -> LabelledDataset:
    """The rows with their targets, unless nothing can be learned from those."""
    task = target.task.deciding(target.policy(decisions, targets))
    _check_learnable(dataset := rows.labelled(task, targets, amounts), target, options)
    return with_near_copies(dataset)


def _guesses(
    table: Table, target: Target, dataset: LabelledDataset, given: Decisions
) -> Iterator[Doubt]:
    if empty := table.values[target.column].null_count() - target.cells(table).null_count():
        yield Doubt(
            None,
            f"{target.column!r} is empty in {counted(empty, 'row')}, which count as having no "
            "label. If they are not labelled yet, remove them.",
        )
    positive = target.decisions(dataset.task.policy).positive
    if given.threshold and given.positive is None and positive not in (None, target.yes):
        yield Doubt(
            None, f"--threshold is taken to be for {positive!r}, the rarer class. Give --positive."
        )


def _check_learnable(dataset: LabelledDataset, target: Target, options: FitOptions) -> None:
    options.objective_for(dataset.task)
    if options.select in ("pvalue", "correlation") and not dataset.task.significance_test:
        raise NearkinError(
            f"--select {options.select!r} cannot weigh {dataset.task.noun}. "
            "Give --select 'forward'."
        )
    if len(np.unique(dataset.targets)) == 1:
        value = target.named(dataset.targets[:1])[0]
        raise NearkinError(
            f"The target {target.column!r} has only one {target.noun}, {str(value)!r}, so there is "
            f"nothing to learn. Add rows, or change {'--bins' if target.bins else '--target'}."
        )
    if options.k and options.k > len(dataset):
        raise NearkinError(
            f"--k {options.k} is more than the {len(dataset):,} rows that there are to learn "
            "from. Lower it, or leave it out to have it tuned."
        )


def with_embedding(options: FitOptions, name: str | None, dataset: Dataset) -> FitOptions:
    """The options with the named model, which has embedded each of the dataset's texts once."""
    if name is None:
        return options
    if not dataset.texts:
        raise NearkinError("--embed needs a text column. Name one with --kind COLUMN=text.")
    embedding = Embedding.open(name, options.device)
    for column in dataset.texts:
        embedding.remember(dataset.features[column])
    return replace(options, embedding=embedding)
