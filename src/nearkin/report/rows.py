"""Rows as a page shows them: where to find each one, its label, and its cells."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from nearkin.model.state import State
from nearkin.model.summary import captioned
from nearkin.reading import Places
from nearkin.report.distributions import numbers
from nearkin.report.phrases import cell, cell_writer, printable
from nearkin.wording import NO_LABEL

_COLUMNS_IN_GLIMPSE = 3


class RowName(NamedTuple):
    """`place` is the file and line, where the row came from a file."""

    place: str | None
    id: str | None


@dataclass(frozen=True)
class RowNames:
    ids: pl.Series
    places: Places | None

    def __getitem__(self, row: int) -> RowName:
        place = self.places.describe(row) if self.places else None
        return RowName(printable(place) if place else None, cell(self.ids[row]))

    @property
    def are_positions(self) -> bool:
        """Whether the ids count the rows. Those from a column are text."""
        return self.ids.dtype.is_integer()


@dataclass(frozen=True)
class StoredRows:
    state: State

    @cached_property
    def names(self) -> RowNames:
        return RowNames(self.state.ids, self.state.places)

    def name_of(self, row_id: Any) -> RowName:
        return self.names[self._row_of(row_id)]

    def caption(self, label: Any) -> str:
        """A class with its cut points, or a number."""
        if not len(self.state.target.labels):
            return self._write_target(label)
        return printable(captioned(str(label), self._bounds.get(str(label)))) or NO_LABEL

    def labels(self, rows: Iterable[int]) -> list[str]:
        targets = self.state.predictor.voters.targets[list(rows)]
        return list(map(self.caption, self.state.target.named(targets)))

    def cells(self, frame: pl.DataFrame, columns: Iterable[str]) -> list[dict[str, str]]:
        """Of any rows that have the model's columns."""
        writers = {name: self._writer(name) for name in columns}
        return [{n: writers[n](row[n]) for n in writers} for row in frame.iter_rows(named=True)]

    def glimpse(self, row_id: Any, *, oddest: bool = False) -> str:
        """A row's most important cells, or its `oddest`, which make it an outlier."""
        features, names = self.state.features, list(self.state.summary.importance)
        row = features.row(self._row_of(row_id), named=True)
        if len(names) == 1:
            return cell_writer(features[names[0]], 100)(row[names[0]])
        if oddest:
            names = sorted(row, key=lambda name: -_oddness(features[name], row[name]))
        shown = names[:_COLUMNS_IN_GLIMPSE]
        return " · ".join(f"{name}: {cell_writer(features[name], 60)(row[name])}" for name in shown)

    def _row_of(self, row_id: Any) -> int:
        row = self.state.ids.index_of(row_id)
        assert row is not None
        return row

    @cached_property
    def _writer(self) -> Callable[[str], Callable[[Any], str]]:
        """By column. Making one takes a pass over the stored rows."""
        stored = self.state.inputs
        return cache(lambda name: cell_writer(stored[name]))

    @cached_property
    def _bounds(self) -> dict[str, str]:
        return self.state.target.bounds

    @cached_property
    def _write_target(self) -> Callable[[Any], str]:
        return cell_writer(pl.Series(self.state.predictor.voters.targets))


def _oddness(column: pl.Series, value: Any) -> float:
    """Standard deviations from the mean: of the number, or else of having this value or gap."""
    if column.dtype.is_numeric() and value is not None:
        values = numbers(column.drop_nulls())
        return float(abs(value - values.mean()) / (values.std() or 1.0))
    # Where most cells differ, as texts and dates do, it is not odd to be the only one.
    if value is not None and 2 * column.n_unique() > len(column):
        return 0.0
    alike = column.null_count() if value is None else (column == value).sum()
    return float(np.sqrt(len(column) / alike - 1))
