"""Many records at once from their columns. A call for each record is much of `explain`'s time."""

from collections.abc import Iterable, Sequence
from dataclasses import fields
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

Record = TypeVar("Record", bound="DataclassInstance")


def dicts_of(names: Sequence[str], columns: Sequence[Sequence[Any]]) -> list[dict[str, Any]]:
    blank = dict.fromkeys(names)
    rows = [blank.copy() for _ in columns[0]] if columns else []
    _fill(rows, names, columns)
    return rows


def instances_of(kind: type[Record], columns: Sequence[Sequence[Any]]) -> list[Record]:
    """From a column for every field. The class must have no slots and no `__post_init__`."""
    records = [object.__new__(kind) for _ in columns[0]]
    _fill(list(map(vars, records)), (field.name for field in fields(kind)), columns)
    return records


def _fill(
    rows: Sequence[dict[str, Any]], names: Iterable[str], columns: Sequence[Sequence[Any]]
) -> None:
    for name, column in zip(names, columns, strict=True):
        for row, value in zip(rows, column, strict=True):
            row[name] = value
