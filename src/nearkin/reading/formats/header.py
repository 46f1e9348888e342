"""Finding the column names among the first rows of a grid, or finding that there are none."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Literal

import polars as pl

from nearkin.reading.columns.conventions import any_reading
from nearkin.reading.columns.dates import Dates, Times
from nearkin.reading.columns.numbers import Numbers
from nearkin.reading.formats.grids import LINE, WIDTH, cell_columns
from nearkin.reading.layout import Layout
from nearkin.reading.names import folded

Shape = Literal["number", "date", "word", "gap"]

BLANK = r"^[\s,;\x00\x1a]*$"
"""A file saved twice with different separators has cells that hold only the other one."""

_MOST_PREAMBLE = 30


@dataclass(frozen=True)
class Row:
    line: int
    width: int
    cells: dict[int, str]
    """The cells that are not blank, by position."""
    shapes: dict[int, Shape]
    spaced: set[int]
    """The cells that start with a space, as the parts of a sentence do."""


@dataclass(frozen=True)
class Heading:
    start: Row
    """The header, or else the first row of data."""
    is_header: bool
    sure: bool = True
    upper: Sequence[Row] = ()
    """In a header of several rows, those above the last."""
    joined: dict[int, str] | None = None
    """The names that those rows make together, by position."""

    @property
    def rows(self) -> list[Row]:
        return [*self.upper, self.start] if self.is_header else []

    @property
    def names(self) -> dict[int, str]:
        return (self.joined or self.start.cells) if self.is_header else {}


def rows_of(grid: pl.DataFrame) -> list[Row]:
    """A small grid's rows that are not blank."""
    if grid.is_empty():
        return []
    text = pl.concat(grid[column] for column in cell_columns(grid)).alias("")
    filled = (~text.str.contains(BLANK)).arg_true()
    typed = text.gather(filled)
    text = typed.str.strip_chars()
    rows = [Row(line, width, {}, {}, set()) for line, width in grid.select(LINE, WIDTH).iter_rows()]
    for index, cell, shape in zip(filled, text, _shapes(text), strict=True):
        position, row = divmod(index, grid.height)
        rows[row].cells[position], rows[row].shapes[position] = cell, shape
    for index in filled.filter(typed.str.starts_with(" ")):
        rows[index % grid.height].spaced.add(index // grid.height)
    return [row for row in rows if row.cells]


def _shapes(text: pl.Series) -> list[Shape]:
    numbers = Numbers(text, unit=Numbers.ANY_UNIT)
    shapes = pl.repeat("word", len(text), eager=True).set(~numbers.filled, "gap")
    shapes = shapes.set(any_reading(numbers).is_not_null(), "number")
    rest = ((shapes == "word") & text.str.contains(r"\d\W+\d|\d{4}|^\d+\W\w+\W\d")).arg_true()
    if len(rest):
        dates, times = Dates(text.gather(rest)), Times(text.gather(rest))
        found = any_reading(dates).is_not_null() | any_reading(times).is_not_null()
        shapes = shapes.scatter(rest.filter(found), "date")
    return shapes.to_list()


@dataclass(frozen=True)
class Top:
    """The first rows of a grid. The later half of them shows what its data look like."""

    rows: Sequence[Row]
    start: int = 0
    """How many of them are known to be no data."""

    @cached_property
    def _shapes(self) -> dict[int, Counter[Shape]]:
        shapes: dict[int, Counter[Shape]] = {}
        for row in self._later:
            for position, shape in row.shapes.items():
                shapes.setdefault(position, Counter())[shape] += 1
        return shapes

    @property
    def _later(self) -> Sequence[Row]:
        return self.rows[(self.start + len(self.rows)) // 2 :]

    @cached_property
    def busy(self) -> list[int]:
        """The columns that most rows fill."""
        half = len(self._later) / 2
        return sorted(
            [p for p, seen in self._shapes.items() if seen.total() >= half] or self._shapes
        )

    @cached_property
    def typed(self) -> dict[int, Shape]:
        """The columns of numbers or dates."""
        quantities: tuple[Shape, ...] = ("number", "date")
        return {
            position: shape
            for position, seen in self._shapes.items()
            for shape in quantities
            if seen[shape] and 2 * seen[shape] >= seen.total() - seen["gap"]
        }

    def fits(self, row: Row) -> int:
        """How many of the row's cells are the number or date that their column holds."""
        return sum(shape == self.typed.get(position) for position, shape in row.shapes.items())

    def misfits(self, row: Row) -> int:
        present = (position for position, shape in row.shapes.items() if shape != "gap")
        return sum(position in self.typed for position in present) - self.fits(row)

    def heading(self, layout: Layout | None) -> Heading:
        if layout and (known := self._row_of_known_names(layout)):
            return Heading(known, is_header=True)
        rows = self._past_export_details()
        if self._is_sentence(rows):
            rows = rows[1:]
        expects_header = layout is None or layout.header
        first = next((row for row in rows if self._spans(row)), rows[0])
        data = next((r for r in rows if self._spans(r) and self.fits(r) > self.misfits(r)), None)
        above = [row for row in rows[:_MOST_PREAMBLE] if data and row.line < data.line]
        if labels := [row for row in above if self._labels(row)]:
            return Heading(max(labels, key=_header_rank), is_header=True)
        if data is first and layout is None and self._is_series(first):
            return Heading(first, is_header=True, sure=False)
        if data is first:
            start = next(row for row in rows if self.fits(row) or len(row.cells) > 1)
            return Heading(start, is_header=False, sure=not self.misfits(start))
        return self._among_words(first) if expects_header else Heading(first, is_header=False)

    def _is_sentence(self, rows: Sequence[Row]) -> bool:
        """Whether the first row is a title with commas, such as `Sales, by region, 2024`."""
        if len(rows) < 3 or not rows[0].spaced or rows[0].spaced != set(rows[0].cells) - {0}:
            return False
        title, names = rows[:2]
        set_off = names.line > title.line + 1
        like_names = self._labels(names) if self.typed else set_off
        return like_names and not names.spaced and not self.fits(title)

    def _spans(self, row: Row) -> bool:
        """Whether a row reaches across the table, as a title does not."""
        return max(row.cells) >= self.busy[-1] or len(row.cells) >= 0.75 * len(self.busy)

    def _labels(self, row: Row) -> bool:
        wide = len(row.cells) > 1 or self._spans(row)
        return wide and self.misfits(row) >= max(1, self.fits(row))

    def _row_of_known_names(self, layout: Layout) -> Row | None:
        names = {folded(column.name) for column in layout.columns}

        def known(row: Row) -> int:
            return len(names & {folded(cell) for cell in row.cells.values()})

        best = max(self.rows[:_MOST_PREAMBLE], key=known)
        first = known(best) == 1 and best is self.rows[0] and not self.fits(best)
        return best if known(best) > 1 or (first and self._spans(best)) else None

    def _past_export_details(self) -> Sequence[Row]:
        """The rows after a few such as `Exported by,Ann` that a blank line sets off."""
        for count, (row, following) in enumerate(pairwise(self.rows[:_MOST_PREAMBLE]), 1):
            if len(row.cells) > 2 or following.cells == self.rows[0].cells:
                break
            set_off = following.line > row.line + 1 and count + 1 < len(self.rows)
            if set_off and self._labels(following) and not self.fits(following):
                return self.rows[count:]
        return self.rows

    def _is_series(self, row: Row) -> bool:
        """Whether a row's numbers are names, such as years or 0, 1, 2, unlike the rows below."""
        below = [other for other in self.rows if other.line > row.line]
        alike = sum(_counts_up(other) for other in below)
        return _counts_up(row) and bool(below) and alike <= len(below) / 10

    def _among_words(self, row: Row) -> Heading:
        """With no numbers to go by, ask whether the row's cells look like those under them."""
        below = [other for other in self.rows if other.line > row.line and other.cells != row.cells]
        like = unlike = 0
        for position, cell in row.cells.items():
            column = [other.cells[position] for other in below if position in other.cells]
            words = sorted(len(other.split()) for other in column) or [len(cell.split())]
            if words[len(words) // 2] >= 4:
                like += len(cell.split()) >= 4
                unlike += len(cell.split()) <= 2
            elif cell in column:
                like += 1
            else:
                unlike += 2 * len(set(column)) <= len(column) > 0
        return Heading(row, is_header=like <= unlike, sure=unlike > 0 and not like)


def _header_rank(row: Row) -> tuple[bool, int]:
    """Comments are no header. Nor are group names and units, which repeat or have gaps."""
    return not row.cells.get(0, "").startswith("# "), len(set(row.cells.values()))


def _counts_up(row: Row) -> bool:
    cells = [row.cells[position] for position, shape in row.shapes.items() if shape == "number"]
    if not cells or not all(cell.isdecimal() and len(cell) < 10 for cell in cells):
        return False
    numbers = [int(cell) for cell in cells]
    steps = {later - earlier for earlier, later in pairwise(numbers)}
    if all(1900 <= number <= 2100 for number in numbers):
        return all(step > 0 for step in steps) or all(step < 0 for step in steps)
    from_zero = numbers[0] == 0 and steps == {1} and len(numbers) >= 3
    return from_zero or (len(steps) == 1 and min(steps) > 0 and len(numbers) >= 5)
