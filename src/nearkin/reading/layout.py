"""What a model remembers of its training table, so that a one-row file is read the same way."""

from dataclasses import dataclass
from typing import Literal

from nearkin.reading.options import DateOrder, Decimal

Kind = Literal["number", "category", "date", "text", "vector", "id", "empty"]
Moment = Literal["date", "datetime", "time"]

READER_VERSION = 2
"""Raised when the same file comes to give other rows or cells. A model keeps its own version."""


@dataclass(frozen=True)
class ColumnFormat:
    """A column's kind, and the answers to whatever its cells could leave open."""

    name: str
    kind: Kind
    missing: tuple[str, ...] = ()
    """The markers that the user named with --missing."""
    decimal: Decimal | None = None
    """For numbers: None when no cell showed which mark is the decimal one."""
    unit: str | None = None
    """For numbers: the currency, percent sign or unit typed beside them."""
    date_order: DateOrder | None = None
    """For dates: None when every cell spelled its order out, as 2025-04-03 does."""
    moment: Moment | None = None
    """For dates: whether they are days, days with times, or times of day."""
    verbatim: bool = False
    """For categories: cells are kept as typed, so that `1.10` and `1.1` are two labels."""
    fragile_levels: tuple[str, ...] = ()
    """For categories: levels that another program may respell (`007`, `TRUE`) or lose (`NA`)."""
    truth_levels: tuple[str, ...] = ()
    """For a column of truth values: how training spelled false and true, such as `no` and `yes`."""
    width: int | None = None
    """For vectors: how many numbers each has."""


@dataclass(frozen=True)
class Layout:
    """The columns of a table, and how its file was laid out."""

    columns: tuple[ColumnFormat, ...]
    header: bool = True
    """False when the columns had no names but those that we gave them."""
    separator: str | None = None
    encoding: str | None = None
    reader_version: int = 1
    """The rules that the table was read by, and that its later files are read by too."""


def is_first_version(layout: Layout | None) -> bool:
    """Whether a model's files are read by the rules of the first reader."""
    return layout is not None and layout.reader_version == 1
