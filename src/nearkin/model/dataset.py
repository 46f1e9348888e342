"""Rows to learn from or to search, with what is known of each."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import polars as pl

from nearkin.encode.categories import level_names
from nearkin.errors import NearkinError
from nearkin.learn.arrays import Floats, Ints, Targets
from nearkin.learn.inner_cv import InnerCV
from nearkin.learn.splits import merge_groups
from nearkin.learn.tasks import Task
from nearkin.learn.voters import Voters
from nearkin.model.options import Copies, FitOptions
from nearkin.model.scope import NO_SCOPE, Scope
from nearkin.reading import Table


@dataclass(frozen=True, kw_only=True)
class Dataset:
    """One entry per row in each array. `texts` names the features that are free text.

    Rows with equal features share a code in `copies`, and the codes follow the features' sorted
    order, not the order of the rows. Where rows that are nearly equal would flatter a score, they
    share one in `near_copies`.
    """

    features: pl.DataFrame
    texts: tuple[str, ...]
    ids: pl.Series
    weights: Floats
    copies: Ints
    groups: Ints | None = None
    times: Floats | None = None
    scope: Scope = NO_SCOPE
    near_copies: Ints | None = None

    @classmethod
    def of(cls, features: pl.DataFrame, texts: Iterable[str], **known: Any) -> Self:
        """Unless they are given, ids are positions and weights are 1."""
        usual: dict[str, Any] = {
            "ids": pl.Series("id", np.arange(len(features))),
            "weights": np.ones(len(features)),
        }
        copies = copy_codes(features)
        return cls(features=features, texts=tuple(texts), copies=copies, **(usual | known))

    def labelled(self, task: Task, targets: Targets, amounts: Floats | None) -> "LabelledDataset":
        return LabelledDataset(**vars(self), task=task, targets=targets, amounts=amounts)

    def __len__(self) -> int:
        return len(self.ids)

    def take(self, rows: Ints) -> Self:
        per_row: dict[str, Any] = {
            name: value[rows]
            for name, value in vars(self).items()
            if isinstance(value, np.ndarray | pl.Series | pl.DataFrame)
        }
        return replace(self, **per_row, scope=self.scope.take(rows))

    @property
    def inputs(self) -> pl.DataFrame:
        """The rows as a predictor takes queries."""
        return self.scope.beside(self.features)

    @property
    def other_columns(self) -> list[str]:
        """The features that are not text."""
        return [name for name in self.features.columns if name not in self.texts]

    @property
    def surplus_copies(self) -> int:
        return len(self) - len(np.unique(self.copies))

    def kept_together(self, copies: Copies) -> Ints:
        """Codes of the sets of rows that no split may separate."""
        if copies == "ignore":
            return np.arange(len(self)) if self.groups is None else self.groups
        if self.groups is not None:
            return merge_groups(self.copies, self.groups)
        return self.copies if self.near_copies is None else self.near_copies


@dataclass(frozen=True, kw_only=True)
class LabelledDataset(Dataset):
    """`amounts` are the targets as numbers before any binning, where they were numbers."""

    task: Task
    targets: Targets
    amounts: Floats | None = None

    def sample(self, most: int, seed: int) -> Self:
        """At most so many rows, in a random order that owes nothing to their order here."""
        canonical = np.lexsort((self.weights, self.targets, self.copies))
        return self.take(np.random.default_rng(seed).permutation(canonical)[:most])

    def voters(self, options: FitOptions) -> Voters:
        return Voters(self.task, self.targets, self.weights, options.ties)

    def inner_cv(self, options: FitOptions) -> InnerCV:
        groups = self.kept_together(options.copies)
        cv = InnerCV.of(self.voters(options), groups, self.copies, self.times, options.seed)
        return replace(cv, device=options.device).within(self.scope.filters(self.inputs))


def feature_frame(table: Table, columns: Sequence[str]) -> pl.DataFrame:
    """These columns in one dtype for each kind, so that the frames of any two files compare."""
    # Column by column, because in an expression polars takes a name such as `*` for a pattern.
    return pl.DataFrame([comparable(table.values[name]) for name in columns])


def comparable(values: pl.Series) -> pl.Series:
    if values.name.startswith("^") and values.name.endswith("$"):
        raise NearkinError(
            f"The column name {values.name!r} would be taken for a pattern, as it starts with ^ "
            "and ends with $. Rename the column, or leave it out with --drop."
        )
    if values.dtype.is_numeric():
        return values.cast(pl.Float64)
    return values.cast(pl.Datetime("us")) if values.dtype == pl.Date else values


def only(features: pl.DataFrame, columns: Iterable[str]) -> pl.DataFrame:
    return pl.DataFrame([features[name] for name in columns])


def copy_codes(features: pl.DataFrame) -> Ints:
    # Letter case is lost on the encoders, so rows that differ only in case are copies too.
    return row_codes(level_names(each) if each.dtype == pl.String else each for each in features)


def row_codes(columns: Iterable[pl.Series]) -> Ints:
    """The rank of each row among the distinct rows."""
    frame = pl.DataFrame({f"c{place}": column for place, column in enumerate(columns)})
    return frame.to_struct().rank("dense").cast(pl.Int64).to_numpy() - 1


def count_copies(features: pl.DataFrame, among: pl.DataFrame) -> int:
    """How many rows of `features` have a copy in `among`."""
    shared = [name for name in features.columns if name in among]
    codes = copy_codes(pl.concat([only(features, shared), only(among, shared)]))
    return int(np.isin(codes[: len(features)], codes[len(features) :]).sum())
