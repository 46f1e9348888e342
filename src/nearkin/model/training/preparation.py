"""From a table to a dataset that can be learned from."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from nearkin.encode.embedding import Embedding
from nearkin.errors import NearkinError
from nearkin.model.dataset import Dataset, LabelledDataset
from nearkin.model.options import FitOptions, Goal, Roles
from nearkin.model.roles import Provenance, take_dataset
from nearkin.model.task import Target, find_target
from nearkin.model.training.leakage import with_near_copies
from nearkin.reading import Table


@dataclass(frozen=True)
class TrainingData:
    """`table` has the target column read as its task needs it."""

    table: Table
    target: Target
    dataset: LabelledDataset
    provenance: Provenance

    @classmethod
    def of(cls, table: Table, goal: Goal, roles: Roles, options: FitOptions) -> Self:
        target, table = find_target(table, goal)
        rows, provenance = take_dataset(table, roles, target.column)
        values = table.values[target.column].gather(provenance.rows)
        amounts = values.cast(pl.Float64).to_numpy() if values.dtype.is_numeric() else None
        dataset = rows.labelled(target.task, target.encode(values)[0], amounts)
        _check_learnable(dataset, target, options)
        return cls(table, target, with_near_copies(dataset), provenance)


def _check_learnable(dataset: LabelledDataset, target: Target, options: FitOptions) -> None:
    options.objective_for(target.task)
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
