"""What is in a table, column by column, for a person who wants to check how it was read."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from nearkin.reading import Kind, Table
from nearkin.wording import counted

_COMMONEST = 3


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
    columns = [_profile(table.values[each.name], each.kind) for each in table.layout.columns]
    doubts = tuple(doubt.message for doubt in table.doubts)
    return Profile(len(table.values), tuple(columns), table.notes, doubts)


def _profile(column: pl.Series, kind: Kind) -> ColumnProfile:
    values = column.drop_nulls()
    distinct = values.n_unique()
    facts = column.name, kind, column.null_count(), distinct
    if not distinct:
        return ColumnProfile(*facts, "")
    if kind in ("number", "date"):
        low, high = values.min(), values.max()
        return ColumnProfile(*facts, f"{low!s} to {high!s}", range=(low, high))
    if kind == "category":
        counts = values.rename("value").value_counts()
        commonest = dict(
            counts.sort("count", "value", descending=[True, False])[:_COMMONEST].rows()
        )
        listed = ", ".join(f"{value} ({count:,})" for value, count in commonest.items())
        return ColumnProfile(*facts, f"{counted(distinct, 'level')}: {listed}", commonest=commonest)
    return ColumnProfile(*facts, f"{distinct:,} different, such as {str(values[0])[:80]!r}")
