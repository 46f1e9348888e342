"""One typed cell, read on its own by the reader of files, and an account of how it was read.

In a file, one column may show how another is spelled. Here no field sways another: each goes by
the training file's convention, and offers any other reading.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple, get_args

import polars as pl

from nearkin.encode.categories import level_names
from nearkin.errors import NearkinError
from nearkin.model.dataset import comparable
from nearkin.model.prediction.input_check import nearest_level
from nearkin.model.targets import Target
from nearkin.model.targets.label_sets import LabelSetTarget, split
from nearkin.model.targets.target import loosely
from nearkin.reading import ReadOptions, Table, read_table
from nearkin.reading.options import DateOrder, Decimal
from nearkin.reading.text import shown as quoted
from nearkin.server.form.fields import Field
from nearkin.server.form.phrases import plainly
from nearkin.server.schemas import LONGEST

_CONVENTIONS = {"number": ("decimal", Decimal), "date": ("date_order", DateOrder)}


@dataclass(frozen=True)
class Alternative:
    """Another value that may be meant, and the `cell` that gives it."""

    label: str
    cell: str


@dataclass(frozen=True)
class Reading:
    """How a field was read. With an error there is no answer, and with a warning there is."""

    name: str
    status: Literal["ok", "warning", "error"] = "ok"
    message: str = ""
    alternatives: tuple[Alternative, ...] = ()


class Read(NamedTuple):
    """`value` is a series of one cell, or None for a gap or an error."""

    value: pl.Series | None
    reading: Reading


def read_fields(fields: Sequence[Field], cells: Mapping[str, str]) -> list[Read]:
    return [read_field(each, cells.get(each.name, "")) for each in fields]


def are_sound(found: Sequence[Read]) -> bool:
    return all(each.reading.status != "error" for each in found)


def read_field(field: Field, cell: str) -> Read:
    kind = field.column.kind
    if not cell.strip():
        return Read(None, Reading(field.name))
    if len(cell) > (most := LONGEST.get(kind, LONGEST["category"])):
        return refused(field, f"Give at most {most:,} characters, not {len(cell):,}.")
    if kind in _CONVENTIONS:
        return _read_spelled_out(field, cell)
    try:
        value = _value(_table(field, cell))
    except NearkinError as error:
        return refused(field, plainly(error))
    if value.has_nulls():
        return _missing(field)
    return _as_known_level(field, value, cell) if kind == "category" else _accepted(field, value)


def read_label(field: Field, target: Target, cell: str) -> Read:
    """The target's cell of an example. A slip there would make a new class."""
    if isinstance(target, LabelSetTarget):
        known = set(map(loosely, target.names))
        new = [label for label in split(cell, target.separator) if loosely(label) not in known]
        value = pl.Series(field.name, [cell.strip()])
        if not new:
            return _accepted(field, value)
        nearest = _nearest(new[0], field.levels)
        doubt = f"{quoted(new[0])} would be a new label. The nearest is {quoted(nearest)}."
        return Read(value, _doubted(field, doubt, nearest, cell.replace(new[0], nearest)))
    if named := [name for name in target.bin_names if name.casefold() == cell.strip().casefold()]:
        return _accepted(field, pl.Series(field.name, named[:1]))
    found = read_field(field, cell)
    if found.value is None and found.reading.status != "error":
        return refused(field, f"Give the {target.noun}.")
    if field.column.kind == "category" and found.reading.status == "warning":
        doubt = f"{quoted(cell.strip())} would be a new class."
        return found._replace(reading=replace(found.reading, message=doubt))
    return found


def refused(field: Field, message: str, alternatives: tuple[Alternative, ...] = ()) -> Read:
    return Read(None, Reading(field.name, "error", message, alternatives))


def _read_spelled_out(field: Field, cell: str) -> Read:
    """A number or a date, under each convention that gives it a value."""
    option, conventions = _CONVENTIONS[field.column.kind]
    in_turn = sorted(get_args(conventions), key=lambda each: each != field.convention)
    tables = {
        each: _table(field, cell, **{option: each})
        for each in (in_turn[:1] if cell.isdecimal() else in_turn)
    }
    read = {each: table for each, table in tables.items() if not _value(table).has_nulls()}
    if not read:
        is_stray = any(table.doubts for table in tables.values())
        return refused(field, _about_stray(field, cell)) if is_stray else _missing(field)
    table = next(iter(read.values()))
    chosen, *others = values = list(dict.fromkeys(_value(each)[0] for each in read.values()))
    offers = tuple(
        Alternative(field.echoed(each, in_full=True), field.typed(each)) for each in values
    )
    if others and field.convention not in read:
        return refused(field, f"This could be {' or '.join(e.label for e in offers)}.", offers)
    message = f"Read as {field.echoed(chosen, in_full=True)}"
    if others and field.column.kind == "number":
        message += f", with a {'thousands' if abs(chosen) > abs(others[0]) else 'decimal'} mark"
    doubts = [plainly(doubt.message) for doubt in table.doubts]
    if field.span and not _is_within(field, table):
        doubts.append("No stored row goes that far.")
    status: Literal["ok", "warning"] = "warning" if doubts else "ok"
    reading = Reading(field.name, status, " ".join([f"{message}.", *doubts]), offers[1:])
    return Read(_value(table), reading)


def _is_within(field: Field, table: Table) -> bool:
    ends = pl.Series(field.name, field.span)
    return comparable(ends)[0] <= _value(table)[0] <= comparable(ends)[1]


def _about_stray(field: Field, cell: str) -> str:
    column = field.column
    expected = "time of day" if column.moment == "time" else column.kind
    unit = f" in {column.unit}" if column.unit else ""
    example = f", such as {field.typed(field.span[1])}" if field.span else ""
    return f"{quoted(cell.strip())} is not a {expected}{unit}. Give one{example}, or nothing."


def _as_known_level(field: Field, value: pl.Series, cell: str) -> Read:
    if (known := field.spellings.get(level_names(value)[0])) is not None:
        message = f"Read as {known}." * (known != cell.strip())
        return Read(pl.Series(field.name, [known]), Reading(field.name, "ok", message))
    doubt = f"No stored row has {quoted(value[0])}."
    if not field.levels:
        return Read(value, Reading(field.name, "warning", doubt))
    nearest = _nearest(value[0], field.levels)
    return Read(value, _doubted(field, f"{doubt} The nearest is {quoted(nearest)}.", nearest))


def _nearest(level: str, known: Sequence[str]) -> str:
    return nearest_level(level, pl.Series(known, dtype=pl.String)) or known[0]


def _doubted(field: Field, doubt: str, nearest: str, cell: str | None = None) -> Reading:
    return Reading(field.name, "warning", doubt, (Alternative(nearest, cell or nearest),))


def _accepted(field: Field, value: pl.Series) -> Read:
    return Read(value, Reading(field.name))


def _missing(field: Field) -> Read:
    return Read(None, Reading(field.name, "ok", "Read as missing."))


def _table(field: Field, cell: str, **convention: Any) -> Table:
    layout = replace(field.layout, columns=(field.column,), header=True)
    cells, options = pl.DataFrame({field.name: [cell]}), ReadOptions(**convention)
    return read_table(cells, options, layout=layout, required=[field.name], keep_totals=True)


def _value(table: Table) -> pl.Series:
    return comparable(table.values.to_series())
