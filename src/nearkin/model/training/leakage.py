"""What lets a row's answer be looked up rather than learned: near-copies, and telling columns."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
import polars as pl

from nearkin.encode.vectors import is_vector
from nearkin.errors import NearkinError
from nearkin.learn.arrays import Ints
from nearkin.learn.leaks import SortedPairs
from nearkin.learn.near_copies import Closeness, NeighborSample, near_copy_sets
from nearkin.model.dataset import LabelledDataset
from nearkin.model.table_index import TableIndex
from nearkin.reading import read_table
from nearkin.reading.columns.vectors import are_vectors

_LEAK = 0.9
_FEWEST_ROWS, _MOST_ROWS = 20, 50_000
_FEWEST_GROUPS, _GROUPS_PER_CLASS = 10, 3
_MOST_UNUSED_COLUMNS = 50
# Rows that recur this often on average are not slips: their columns have few values to combine.
_NATURAL_REPEATS = 5
# An unused column still leaks if this share of the rows are alike in it to their nearest row.
_RECOGNISED = 0.3


@dataclass(frozen=True)
class Leak:
    """A column that gives the target away, and whether to drop it or to split by it."""

    column: str
    remedy: Literal["drop", "group", "drop or group", "time"]
    is_feature: bool = True


def with_near_copies(dataset: LabelledDataset) -> LabelledDataset:
    """The dataset with its near-copies marked, where those would flatter a random split."""
    rows = _DistinctRows(dataset)
    if dataset.groups is not None or dataset.times is not None or len(rows.firsts) < _FEWEST_ROWS:
        return dataset
    closeness = Closeness.of(dataset.features.width, len(dataset.texts))
    sets = near_copy_sets(rows.sample, closeness, dataset.task, dataset.targets[rows.firsts])
    return dataset if sets is None else replace(dataset, near_copies=sets[rows.places])


def leaks(dataset: LabelledDataset, unused: pl.DataFrame | None = None) -> list[Leak]:
    """Among the features, and among the same rows' `unused` cells."""
    rows = np.random.default_rng(0).permutation(independent_rows(dataset))[:_MOST_ROWS]
    if len(rows) < _FEWEST_ROWS:
        return []
    rows.sort()  # `SortedPairs` shuffles from the same seed, which would undo this shuffle.
    some = dataset.take(rows)
    columns = (each for each in some.features if each.name not in some.texts)
    found = [leak for values in columns if (leak := _leak(values, some))]
    if some.near_copies is not None:  # They make any column look telling, but may be the visits.
        apart = some.take(np.unique(some.near_copies, return_index=True)[1])
        found = [e for e in found if e.remedy != "drop" or _leak(apart.features[e.column], apart)]
    is_split_at_random = some.groups is None and some.times is None
    if is_split_at_random and unused is not None and unused.width:
        found += _through_other_columns(unused[rows], some)
    # All that is constant for a patient tells the patients apart. One of those is enough to name.
    groups = sorted(
        (leak for leak in found if leak.remedy == "group" and some.groups is None),
        key=lambda leak: leak.is_feature and some.features[leak.column].dtype != pl.String,
    )
    return [leak for leak in found if leak.remedy != "group"] + groups[:1]


def independent_rows(dataset: LabelledDataset) -> Ints:
    """The rows that each add evidence. A copy agrees in every column, and so looks like a leak."""
    pairs = np.column_stack([dataset.copies, dataset.targets])
    firsts = np.unique(pairs, axis=0, return_index=True)[1]
    return np.arange(len(dataset)) if len(dataset) >= _NATURAL_REPEATS * len(firsts) else firsts


def _leak(values: pl.Series, dataset: LabelledDataset) -> Leak | None:
    if is_vector(values):  # Like a text, it is a whole set of features.
        return None
    pairs, ordered = (
        SortedPairs.of(_ranks(values), dataset.task, dataset.targets),
        values.dtype != pl.String,
    )
    is_telling = pairs.given_away(ordered=ordered) >= _LEAK
    makes_groups = _makes_groups(pairs, dataset)
    if values.dtype.is_temporal():
        return Leak(values.name, "time") if is_telling or makes_groups else None
    # An amount that predicts well says something of the next value too. A patient's id does not.
    if makes_groups and not (ordered and pairs.gone_between(equals=False) > 0.5):
        return Leak(values.name, "group")
    if not is_telling:
        return None
    may_be_key = makes_groups and dataset.groups is None and (values % 1 == 0).all()
    return Leak(values.name, "drop or group" if may_be_key else "drop")


def _makes_groups(pairs: SortedPairs, dataset: LabelledDataset) -> bool:
    """Whether there are many values that recur, and the rows of each agree on the target."""
    is_many = pairs.n_values >= max(_FEWEST_GROUPS, _GROUPS_PER_CLASS * dataset.task.n_classes)
    recur = pairs.are_equal.sum() >= max(_FEWEST_ROWS, len(dataset) / 4)
    return bool(is_many and recur and pairs.gone_between(equals=True) >= _LEAK)


def _through_other_columns(unused: pl.DataFrame, dataset: LabelledDataset) -> Iterator[Leak]:
    """Leaving a patient's id out does not help, if the features tell the patients apart as well."""
    distinct = _DistinctRows(dataset)
    for values in _typed(unused):
        leak = _leak(values, dataset) if len(distinct.firsts) >= _FEWEST_ROWS else None
        if leak is None or leak.remedy == "drop":
            continue
        ranks, sample = _ranks(values)[distinct.firsts], distinct.sample
        steps = np.abs(ranks[sample.rows] - ranks[sample.neighbors[:, 0]])
        reach = ranks.max() // 50 if leak.remedy == "time" else 0
        if np.mean(steps <= reach) >= _RECOGNISED:
            yield Leak(leak.column, "time" if leak.remedy == "time" else "group", is_feature=False)


def _typed(cells: pl.DataFrame) -> Iterator[pl.Series]:
    """One column at a time, since one that is left out must never cause a refusal."""
    for column in cells.get_columns()[:_MOST_UNUSED_COLUMNS]:
        if are_vectors(column.drop_nulls()):
            continue
        with suppress(NearkinError):
            yield read_table(column.to_frame(), keep_totals=True).values[:, 0].alias(column.name)


def _ranks(values: pl.Series) -> Ints:
    return values.rank("dense").fill_null(0).cast(pl.Int64).to_numpy()


class _DistinctRows:
    """The first of each set of exact copies, and each row's place among those."""

    def __init__(self, dataset: LabelledDataset) -> None:
        self._dataset = dataset
        _, self.firsts, self.places = np.unique(
            dataset.copies, return_index=True, return_inverse=True
        )

    @cached_property
    def sample(self) -> NeighborSample:
        features = self._dataset.features[self.firsts]
        table = TableIndex.fit(features, self._dataset.texts, "euclidean").unclipped(features)
        return NeighborSample.of(table.index, table.points)
