"""Reading columns of known kind into values."""

import copy
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import cast

import polars as pl

from nearkin.errors import NearkinError, with_flags
from nearkin.reading.blocks import Block, Doubt, for_each_column
from nearkin.reading.columns.categories import read_levels, with_fragile_levels
from nearkin.reading.columns.conventions import Evidence, Readings, Settled
from nearkin.reading.columns.dates import Dates, Times, moment_of
from nearkin.reading.columns.inference import ColumnCells, holds_times, may_be_year_first
from nearkin.reading.columns.numbers import Numbers, narrowed, without_markers
from nearkin.reading.columns.truth import read_truth, with_truth_levels
from nearkin.reading.columns.vectors import read_vectors
from nearkin.reading.layout import ColumnFormat, Kind, Layout
from nearkin.reading.lists import spelled_out
from nearkin.reading.options import DateOrder, Decimal, ReadOptions
from nearkin.reading.text import as_text, blank_out, by_level, first_true, shown, with_levels

_DATE_TYPES = {"date": pl.Date(), "datetime": pl.Datetime("us"), "time": pl.Time()}
_SPELLED_OUT = ("number", "date")


@dataclass(frozen=True)
class Column:
    format: ColumnFormat
    values: pl.Series
    doubts: tuple[Doubt, ...] = ()


def new_format(
    name: str, kind: Kind, blocks: Sequence[Block], options: ReadOptions, *, verbatim: bool
) -> ColumnFormat:
    """As much of a training column's format as is known before it is read."""
    column = ColumnFormat(name, kind, options.missing, verbatim=verbatim and kind == "category")
    if kind == "number":
        return replace(column, unit=ColumnCells(name, blocks, options.missing).unit)
    if kind == "date":
        cells = ColumnCells(name, blocks, options.missing)
        if holds_times(cells):
            return replace(column, moment="time")
        # This only puts the order among those that the cells, or a flag, must choose from.
        return replace(column, date_order="ymd" if may_be_year_first(cells) else None)
    return column


class ColumnReader:
    """Reads blocks into columns, with all the evidence from the blocks that it has seen."""

    def __init__(
        self, options: ReadOptions, layout: Layout | None = None, optional: Collection[str] = ()
    ):
        self.options = options
        self._trained = layout is not None
        self._optional = optional
        self.evidence = Evidence(options, layout)

    @property
    def spare(self) -> Collection[str]:
        """The numbers and dates of a training table that nobody wanted, and that stay text."""
        return () if self._trained else self._optional

    def without_layout(self) -> "ColumnReader":
        """A reader with the same evidence, for columns whose format is still to be found."""
        reader = ColumnReader(self.options)
        reader.evidence = copy.deepcopy(self.evidence)
        return reader

    def study(self, block: Block, formats: Sequence[ColumnFormat]) -> None:
        """Take note of what a block shows about decimal marks and date orders."""
        telling = [column for column in formats if column.kind in _SPELLED_OUT]
        for_each_column(lambda column: self._studied(block, column), telling, [block])

    def read(self, blocks: Sequence[Block], formats: Sequence[ColumnFormat]) -> list[Column]:
        def prepare(column: ColumnFormat) -> Column | list[Readings]:
            if column.kind in _SPELLED_OUT:
                return [self._studied(block, column) for block in blocks]
            if column.kind == "vector":
                return Column(*read_vectors(column, blocks, self._markers(column)))
            return self._read_words(column, blocks)

        # Numbers and dates are settled only once every column has given its evidence.
        return [
            found if isinstance(found, Column) else self._read_spelled_out(column, blocks, found)
            for column, found in zip(
                formats, for_each_column(prepare, formats, blocks), strict=True
            )
        ]

    def _studied(self, block: Block, column: ColumnFormat) -> Readings:
        readings = self._readings(block.column(column.name), column)
        self.evidence.gather(block.origin, column.name, readings)
        return readings

    def _markers(self, column: ColumnFormat) -> tuple[str, ...]:
        return tuple(dict.fromkeys(column.missing + self.options.missing))

    def _readings(self, cells: pl.Series, column: ColumnFormat) -> Readings:
        markers = self._markers(column)
        if column.kind == "number":
            if column.truth_levels and not cells.dtype.is_numeric():
                cells = by_level(
                    as_text(cells), lambda c: read_truth(blank_out(c, markers), column)
                )
            return Numbers(cells, markers, column.unit, by_currency=self.evidence.current)
        if column.moment == "time":
            return Times(cells, markers)
        return Dates(cells, markers, "ymd" in (self.options.date_order, column.date_order))

    def _read_words(self, column: ColumnFormat, blocks: Sequence[Block]) -> Column:
        parts = (block.column(column.name) for block in blocks)
        # Vectors that are left out count as ids, and must not take longer than those in use.
        cells = pl.concat(as_text(spelled_out(p) if column.kind == "id" else p) for p in parts)
        if column.kind == "empty":
            return Column(column, cells.clear(len(cells)))
        levels = cells.unique()
        if not self._trained and column.kind != "text":
            # The name of a folder or a file is never a way of saying that there is none.
            column = with_fragile_levels(column, levels, gapless=blocks[0].origin.documents)
        read = read_levels(levels, replace(column, missing=self._markers(column)))
        if not self._trained:
            column = with_truth_levels(column, read)
        return Column(column, with_levels(cells, levels, read))

    def _read_spelled_out(
        self, column: ColumnFormat, blocks: Sequence[Block], studied: Sequence[Readings]
    ) -> Column:
        parts = [self._settle(column, *pair) for pair in zip(blocks, studied, strict=True)]
        values = pl.concat(
            (part.values.alias("").to_frame() for part in parts), how="vertical_relaxed"
        ).to_series()
        doubts = tuple(doubt for part in parts for doubt in part.doubts)
        convention = next((part.convention for part in parts if part.convention), None)
        if column.kind == "number":
            units = dict.fromkeys(filter(None, (cast(Numbers, each).unit for each in studied)))
            if len(units) > 1:
                mixed = f"Column {column.name!r} is in {' and '.join(units)} in different files."
                doubts += (Doubt(column.name, mixed),)
            values = narrowed(without_markers(values, self._markers(column)))
            if "%" in units:
                bare = pl.concat(cast(Numbers, each).bare for each in studied)
                doubts += self._percent_doubts(column, values.filter(bare))
            found = replace(column, decimal=cast(Decimal, convention), unit=next(iter(units), None))
            found = found if self._trained else with_truth_levels(found, values)
        else:
            moment = column.moment or moment_of(values)
            values = values.cast(_DATE_TYPES[moment])
            order = None if moment == "time" else cast(DateOrder, convention)
            found = replace(column, date_order=order, moment=moment)
        return Column(column if self._trained else found, values, doubts)

    def _percent_doubts(self, column: ColumnFormat, bare: pl.Series) -> tuple[Doubt, ...]:
        """A spreadsheet shows 0.12 as 12%, and which of the two is saved depends on the format."""
        if self._trained and column.unit is None:
            cause = "has percent signs, and had none in training"
        elif (bare != 0).any() and (bare.abs() <= 1).all():
            cause = "is in percent, but has numbers of at most 1 without the sign"
        else:
            return ()
        remedy = "12% is read as 12, and 0.12 as 0.12. If those mean the same, spell them one way."
        return (Doubt(column.name, f"Column {column.name!r} {cause}. {remedy}"),)

    def _settle(self, column: ColumnFormat, block: Block, readings: Readings) -> Settled:
        try:
            settled = self.evidence.settle(block, column.name, readings)
        except NearkinError as error:
            if column.name not in self._optional:
                raise
            unread = readings.under(readings.conventions[0]).clear(block.cells.height)
            return Settled(unread, None, (Doubt(column.name, with_flags(error)),))
        strays = readings.filled & settled.values.is_null()
        return replace(settled, doubts=settled.doubts + _stray_doubts(column, block, strays))


def _stray_doubts(column: ColumnFormat, block: Block, strays: pl.Series) -> tuple[Doubt, ...]:
    row = first_true(strays)
    if row is None:
        return ()
    expected = "time of day" if column.moment == "time" else column.kind
    unit = f" in {column.unit}" if column.unit else ""
    others = f", like {strays.sum() - 1:,} more in that column" if strays.sum() > 1 else ""
    flag = "--decimal" if column.kind == "number" else "--date-order"
    message = (
        f"{block.place(row)}: {shown(block.column(column.name)[row])} in column {column.name!r} is "
        f"not a {expected}{unit}, so it counts as missing{others}. Mend it, or see --missing, "
        f"{flag} and --kind."
    )
    return (Doubt(column.name, message),)
