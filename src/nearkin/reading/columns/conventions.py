"""Settling what a cell leaves open: is 1,234 a thousand, and is 03/04 in March?

A flag settles it. Without one, the column's other cells do, then the file's other columns and the
training file. What is still open after that is refused, never guessed in silence.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Protocol, get_args

import polars as pl

from nearkin.errors import NearkinError
from nearkin.reading.blocks import Block, Doubt, Origin
from nearkin.reading.columns.numbers import Numbers
from nearkin.reading.layout import Layout, is_first_version
from nearkin.reading.options import DateOrder, Decimal, ReadOptions
from nearkin.reading.text import first_true, shown


class Readings(Protocol):
    """A column's cells, which may give different values under different conventions."""

    conventions: tuple[str, ...]
    filled: pl.Series

    def ruled_out(self) -> set[str]: ...

    def under(self, convention: str) -> pl.Series: ...


@dataclass(frozen=True)
class Settled:
    values: pl.Series
    convention: str | None
    doubts: tuple[Doubt, ...] = ()


class TooEarlyError(Exception):
    """A cell's value depends on blocks that have not been seen yet."""


def any_reading(readings: Readings) -> pl.Series:
    """Each cell's value under the first convention that gives it one."""
    return _first_known([readings.under(convention) for convention in readings.conventions])


class Evidence:
    """The conventions that each column of each source has left possible so far.

    It only ever narrows, so the order and the size of the blocks that it sees do not matter.
    """

    def __init__(self, options: ReadOptions, layout: Layout | None):
        self.complete = True
        """False while blocks are still to come, so that nothing may be guessed or refused."""
        self._flags = {options.decimal, options.date_order}
        self._layout = layout
        self.current = not is_first_version(layout)
        """False for a layout whose files are read by the first version's rules."""
        columns = layout.columns if layout else ()
        self._stored = {column.name: column.decimal or column.date_order for column in columns}
        self._possible: dict[str, dict[str, set[str]]] = {}

    def gather(self, origin: Origin, column: str, readings: Readings) -> None:
        """Threads may call this at once, for different columns."""
        known, everything = self._possible.setdefault(origin.name, {}), set(readings.conventions)
        earlier = known.get(column, everything)
        # A column that is read again as another kind starts afresh.
        known[column] = (earlier if earlier <= everything else everything) - readings.ruled_out()

    def settle(self, block: Block, column: str, readings: Readings) -> Settled:
        possible = self._possible[block.origin.name][column]
        flagged = self._flags & set(readings.conventions)
        if not flagged and "." not in possible and (mixed := self._mixed(block, column, readings)):
            return mixed
        chosen = flagged or possible
        if len(chosen) == 1:
            (convention,) = chosen
            return Settled(readings.under(str(convention)), convention)

        # With none left, the column mixes conventions: harmless, unless some cell could be either.
        rivals = {
            c: readings.under(c) for c in readings.conventions if c in possible or not possible
        }
        row = _first_disagreement(list(rivals.values()))
        if not self.complete and (row is not None or not possible):
            raise TooEarlyError
        if row is None:
            return Settled(_first_known(list(rivals.values())), None)

        cell = block.column(column)[row]
        where = f"{block.place(row)}: {shown(cell)} in column {column!r}"
        convention, sure = self._best_guess(block.origin, column, possible, cell)
        flag = "--decimal" if "." in rivals else "--date-order"
        if convention is None:
            choices = " or ".join(
                f"{_spelled(values[row])} ({flag} {c})"
                for c, values in rivals.items()
                if values[row] is not None
            )
            cause = "nothing in the file says which" if possible else "the column has both forms"
            raise NearkinError(f"{where} could be {choices}, and {cause}. Give {flag}.")
        values = rivals[convention]
        doubt = f"{where} was read as {_spelled(values[row])}. If that is wrong, give {flag}."
        return Settled(values, convention, () if sure else (Doubt(column, doubt),))

    def conventions(self, origin: Origin) -> tuple[list[str], list[str]]:
        """Those that flags give, and those that the source's columns or else training suggest."""
        shown = {_sole(left) for left in self._possible.get(origin.name, {}).values()}
        saved_alike = self._layout is not None and self._layout.separator == origin.separator
        stored = set(self._stored.values()) if saved_alike else set()
        rivals = map(set, (get_args(Decimal), get_args(DateOrder)))
        likely = [c for each in rivals for c in sorted(each & shown or each & stored)]
        return sorted(filter(None, self._flags)), likely

    def _mixed(self, block: Block, column: str, readings: Readings) -> Settled | None:
        """A format with types spells its numbers with a point, whatever was typed beside them."""
        if block.origin.separator or not (self.current and isinstance(readings, Numbers)):
            return None
        if (values := readings.among_true_numbers()) is None:
            return None
        text = readings.under(".").is_null() & values.is_not_null()
        typed, true = text.arg_true()[0], (values != readings.under(",")).arg_true()[0]
        cells = block.column(column)
        doubt = (
            f"{block.place(typed)}: {shown(cells[typed])} in column {column!r} is text with a "
            f"decimal comma, among numbers such as {cells[true]}. Both marks were read as decimal. "
            "If the point sets thousands apart, give --decimal with a comma."
        )
        return Settled(values, ".", (Doubt(column, doubt),))

    def _best_guess(
        self, origin: Origin, column: str, possible: set[str], cell: str
    ) -> tuple[str | None, bool]:
        """The convention for a column whose own cells leave it open, and whether it is sure."""
        pointed = "." in possible and "." in cell
        resaved = self._layout is not None and self._layout.separator != origin.separator
        for hints, from_training in self._hints(origin.name, column):
            if len(fitting := possible & hints) != 1:
                continue
            (convention,) = fitting
            if "." not in possible:
                return convention, True
            # Without a separator, 1.234 is likely a true number that shares its column with text.
            if pointed and convention == "," and origin.separator is None:
                return ".", False
            if not from_training:
                return convention, not (pointed and convention == ",")
            # Whatever changed the separator may have changed the decimal mark.
            if resaved and pointed and (convention == "." or origin.separator == ","):
                return ".", convention == "."
            return convention, not resaved
        # Nearly everywhere, 1.234 is what it seems. Semicolons hint at a place where it is not.
        return ("." if pointed else None), origin.separator != ";"

    def _hints(self, source: str, column: str) -> Iterator[tuple[set[str | None], bool]]:
        """Conventions that are known from elsewhere, the most telling first."""
        proven = {name: _sole(left) for name, left in self._possible[source].items()}
        # Only a column that differs from training shows that this file was saved another way.
        yield {found for name, found in proven.items() if found != self._stored.get(name)}, False
        yield {self._stored.get(column)}, True
        yield set(proven.values()), False
        yield {_sole(columns.get(column, set())) for columns in self._possible.values()}, False
        yield set(self._stored.values()), True


def _sole(conventions: set[str]) -> str | None:
    return next(iter(conventions)) if len(conventions) == 1 else None


def _first_known(readings: Sequence[pl.Series]) -> pl.Series:
    return reduce(
        lambda known, other: known if other is known else known.fill_null(other), readings
    )


def _first_disagreement(readings: Sequence[pl.Series]) -> int | None:
    known = _first_known(readings)
    rows = (first_true(values != known) for values in readings if values is not known)
    return min((row for row in rows if row is not None), default=None)


def _spelled(value: object) -> str:
    return str(value).removesuffix(" 00:00:00").removesuffix(".0")
