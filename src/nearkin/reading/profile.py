"""What is in a table, column by column, for a person who wants to check how it was read."""

import re
from dataclasses import dataclass
from typing import Any

import polars as pl

from nearkin.errors import listing
from nearkin.reading import Kind, Table
from nearkin.reading.lists import abridged
from nearkin.reading.text import commonest_first
from nearkin.wording import counted

_COMMONEST = 3
# A code for a gap repeats, and stands apart from a good many real values.
_FEWEST_CODED, _FEWEST_REAL = 3, 10


@dataclass(frozen=True)
class ColumnProfile:
    """Numbers and dates have a `range`; categories their `commonest` values, with counts."""

    name: str
    kind: Kind
    missing: int
    distinct: int
    description: str
    range: tuple[Any, Any] | None = None
    commonest: dict[str, int] | None = None


@dataclass(frozen=True)
class Profile:
    rows: int
    columns: tuple[ColumnProfile, ...]
    notes: tuple[str, ...]
    doubts: tuple[str, ...]


def profile(table: Table) -> Profile:
    columns = [_profile(table.all_values[each.name], each.kind) for each in table.layout.columns]
    doubts = tuple(doubt.message for doubt in table.doubts)
    return Profile(len(table.values), tuple(columns), table.notes, doubts + _coded_gaps(table))


def _coded_gaps(table: Table) -> tuple[str, ...]:
    """A doubt for each number, such as -999, that looks like a way of saying that there is none."""
    found: dict[int, list[str]] = {}
    for column in table.values:
        if column.dtype.is_numeric():
            for code in _codes(column.drop_nulls()):
                found.setdefault(code, []).append(column.name)
    return tuple(
        f"{code} repeats far from all other values in {listing(names)}. "
        f"If it marks a gap, give --missing {code}."
        for code, names in found.items()
    )


def _codes(values: pl.Series) -> list[int]:
    """Negative whole numbers or nines, further from all other values than those are spread."""
    levels = values.unique().sort().cast(pl.Float64)
    if len(levels) <= _FEWEST_REAL:
        return []
    ends = (levels[0], levels[1], levels[-1]), (levels[-1], levels[-2], levels[0])
    return [
        int(end)
        for end, near, far in ends
        if re.fullmatch(r"(-\d+|99+)\.0", str(end))
        and abs(end - near) > abs(near - far)
        and (values == end).sum() >= _FEWEST_CODED
    ]


def _profile(column: pl.Series, kind: Kind) -> ColumnProfile:
    values = column.drop_nulls()
    distinct = values.n_unique()
    facts = column.name, kind, column.null_count(), distinct
    if not distinct:
        return ColumnProfile(*facts, "")
    if kind in ("number", "date"):
        low, high = values.min(), values.max()
        return ColumnProfile(*facts, f"{low!s} to {high!s}", range=(low, high))
    if kind == "vector":
        first = values[0].to_list()
        return ColumnProfile(*facts, f"{counted(len(first), 'number')}, such as {abridged(first)}")
    if kind == "category":
        commonest = dict(commonest_first(values)[:_COMMONEST].rows())
        listed = ", ".join(f"{value} ({count:,})" for value, count in commonest.items())
        return ColumnProfile(*facts, f"{counted(distinct, 'level')}: {listed}", commonest=commonest)
    return ColumnProfile(*facts, f"{distinct:,} different, such as {str(values[0])[:80]!r}")
