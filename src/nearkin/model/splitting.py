"""`--group` and `--time`: the columns that say how rows are split for validation."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from nearkin.errors import NearkinError, listing
from nearkin.learn.arrays import Floats, Ints
from nearkin.model.dataset import comparable, row_codes
from nearkin.model.scope import as_times
from nearkin.reading import Table
from nearkin.reading.columns.months import month_numbers
from nearkin.wording import counted

_YEARS = 1000, 3000


@dataclass(frozen=True, eq=False)
class Splitting:
    """The rows' cells in those columns. A model keeps them, so that it can be validated again.

    A row that names no group is a group of its own. An added row with no time is the latest.
    """

    group: pl.Series | None = None
    time: tuple[pl.Series, ...] = ()

    @classmethod
    def of(cls, table: Table, group: str | None, time: list[str], rows: Ints) -> Self:
        times = tuple(checked_times(_dated(table, name), "--time", name, rows) for name in time)
        _check_largest_unit_first(times)
        cells = None if group is None else comparable(table.values[table.column(group)])
        return cls(None if cells is None else cells.gather(rows), times)

    @property
    def series(self) -> list[pl.Series]:
        return [each for each in (self.group, *self.time) if each is not None]

    @property
    def groups(self) -> Ints | None:
        if self.group is None:
            return None
        codes, own = self.group.rank("dense"), pl.int_range(len(self.group), eager=True)
        return codes.cast(pl.Int64).fill_null(own + len(own) + 1).to_numpy()

    @property
    def times(self) -> Floats | None:
        """Each row's place in time, by the first column, then by the second, and so on."""
        columns = [_as_moments(each).fill_null(np.inf) for each in self.time]
        return row_codes(columns).astype(np.float64) if columns else None

    def take(self, rows: Ints) -> Self:
        return self._each(lambda stored: stored.gather(rows))

    def plus(self, table: Table, rows: Ints) -> Self:
        def longer(stored: pl.Series) -> pl.Series:
            if stored.name not in table.values:
                return stored.extend_constant(None, len(rows))
            new = comparable(_dated(table, stored.name).values[stored.name]).gather(rows)
            return pl.concat([stored, new.cast(stored.dtype, strict=False)], rechunk=True)

        return self._each(longer)

    def about_gaps(self, first: int) -> Iterator[str]:
        """Among the rows from this one on."""
        fates = [(self.group, "a group of its own"), *((e, "the latest") for e in self.time)]
        for cells, fate in fates:
            if cells is not None and (gaps := cells[first:].null_count()):
                yield (
                    f"{cells.name!r} has no value in {counted(gaps, 'added row')}. When the model "
                    f"is trained again, such a row counts as {fate}."
                )

    def _each(self, change: Callable[[pl.Series], pl.Series]) -> Self:
        group = None if self.group is None else change(self.group)
        return type(self)(group, tuple(map(change, self.time)))


def checked_times(table: Table, flag: str, name: str, rows: Ints) -> pl.Series:
    column = table.column(name)
    values = table.values[column].gather(rows)
    if values.has_nulls():
        raise NearkinError(
            f"{flag} {column!r} is missing in row {listing(rows[values.is_null()].tolist())}, "
            "counted from 0, so such a row is neither past nor future. Fill it in or remove it."
        )
    times = _as_moments(values) if flag == "--time" else as_times(values)
    if times.has_nulls():
        raise NearkinError(
            f"{flag} {column!r} must hold dates or numbers, but has "
            f"{values.filter(times.is_null())[0]!r}. Try --kind {column}=date."
        )
    return comparable(values)


def _dated(table: Table, name: str) -> Table:
    """A frame's saved index is read as an id, even where it holds dates."""
    column = table.column(name)
    is_dates = column in table.cells and table.cells[column].dtype.is_temporal()
    return table.with_kinds({column: "date"}) if is_dates else table


def _as_moments(values: pl.Series) -> pl.Series:
    """Dates, numbers and the names of months as floats in their order, and all else as null."""
    times = as_times(values)
    if values.dtype != pl.String or times.null_count() == values.null_count():
        return times
    words = values.str.to_lowercase().str.strip_suffix(".")
    months = month_numbers(set(words.filter(times.is_null()).drop_nulls()))
    return times.fill_null(words.replace_strict(months, default=None, return_dtype=pl.Float64))


def _check_largest_unit_first(times: tuple[pl.Series, ...]) -> None:
    """By month and then year, every January would come before any February."""
    moments = [_as_moments(each) for each in times]
    is_year = [bool(each.is_between(*_YEARS).all()) for each in moments]
    if len(times) > 1 and any(is_year[1:]) and moments[0].is_between(0, 366).all():
        year = times[is_year.index(True)].name
        raise NearkinError(
            f"--time names {times[0].name!r} before {year!r}, which looks like the year. "
            "Name the largest unit first."
        )
