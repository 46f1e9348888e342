"""Turning the user's text into a spreadsheet's numbers and dates, wherever that loses nothing.

One `02134` makes a whole column text, and may stand in the last batch. So `cells_for` only packs
each column of text with what the reader knows of it, and `unpacked` decides once it is complete.
"""

import json
import re
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import polars as pl

from nearkin.reading.blocks import Block, Origin, positions_of
from nearkin.reading.columns.conventions import Readings, any_reading
from nearkin.reading.columns.dates import Dates, Times
from nearkin.reading.columns.inference import ColumnCells, guess, holds_times, may_be_year_first
from nearkin.reading.columns.numbers import Numbers
from nearkin.reading.columns.units import spellings
from nearkin.reading.layout import Kind
from nearkin.reading.table import Table
from nearkin.reading.text import as_text, quantities

EXACT_DIGITS = 15
"""How many digits Excel keeps of a number that is typed in."""

_PLAN = "nearkin_plan"
_FIGURES = r"^[-+]?[\d.,' ]*\d[\d.,' ]*(?:[eE][-+]?\d+)?$"
_ZONE_OR_QUARTER = r"(?i)q[1-4]|\d\d(?:z| ?utc| ?gmt)\b|[ecp][sd]t\b|ces?t\b|:\d\d\S* ?[-+]\d\d"
_MONTH = r"^(?:\D+\d{4}|\d{4}[-/]\d\d|\d\d[-/]\d{4})\D*$"


@dataclass(frozen=True)
class SheetColumn:
    values: pl.Series
    styles: pl.Series | None = None
    """A number format for each cell that needs one of its own."""
    typed: pl.Series | None = None
    """The text to write where there is no value."""


@dataclass(frozen=True)
class _Plan:
    flags: list[str]
    """The decimal mark and the date order, if the user gave them."""
    hints: list[str]
    """Those that the file is likely to have."""
    semicolons: bool
    kind: Kind | None = None
    """None for a column that was only carried along."""
    unit: str | None = None
    verbatim: bool = False


def cells_for(table: Table, path: Path | None) -> pl.DataFrame:
    """The user's rows, to be passed through to `write_table` with the same path.

    For a workbook, columns of text come packed in a form that only `write_table` can use.
    """
    if path is None or not path.name.lower().endswith(".xlsx"):
        return table.cells
    unknown = _Plan(*table.conventions(), semicolons=table.layout.separator == ";")
    known = table.typed_columns()

    def packed(cells: pl.Series) -> pl.Series:
        plan, fields = unknown, {"typed": cells}
        if (column := known.get(cells.name)) and column.format.kind != "empty":
            form, values = column.format, column.values
            plan = replace(plan, kind=form.kind, unit=form.unit, verbatim=form.verbatim)
            if form.kind in ("number", "date"):
                fields["value"] = values.cast(pl.Float64) if form.kind == "number" else values
        fields[_PLAN] = pl.repeat(json.dumps(asdict(plan)), len(cells), eager=True)
        return pl.DataFrame(fields).to_struct(cells.name)

    return pl.DataFrame({c.name: packed(c) if c.dtype == pl.String else c for c in table.cells})


def is_packed(column: pl.Series) -> bool:
    return isinstance(column.dtype, pl.Struct) and _PLAN in column.dtype.to_schema()


def unpacked(name: str, column: pl.Series) -> SheetColumn:
    """All of a column that `cells_for` packed."""
    fields = column.alias("").struct.unnest()
    typed, values = fields["typed"], fields.get_column("value", default=None)
    text = quantities(typed)
    if not text.str.contains(r"\d").any():
        return SheetColumn(typed)
    # The last batch has seen the most of the file.
    plan = _Plan(**json.loads(fields[_PLAN][-1]))
    if plan.kind is None:
        plan, values = _inferred(name, typed, plan)
    found = None
    if plan.kind in ("id", "category"):
        found = _codes(text, plan.verbatim)
    elif values is not None:
        values = values.set(~text.str.contains(r"\d").fill_null(False), None)
        found = _numbers(text, values, plan.unit) if plan.kind == "number" else _dates(text, values)
    return replace(found, typed=typed) if found else SheetColumn(typed)


def _inferred(name: str, typed: pl.Series, plan: _Plan) -> tuple[_Plan, pl.Series | None]:
    cells = pl.DataFrame({name: typed})
    column = ColumnCells(name, [Block(Origin(""), cells, positions_of(cells))], ())
    plan = replace(plan, kind=guess(column).kind)
    if plan.kind == "number":
        # Nearly everywhere 1.234 is what it seems, but 1,234 needs evidence.
        pointed = not (plan.semicolons or "," in plan.hints or typed.str.contains(",").any())
        hints = ["."] if pointed else plan.hints
        values = _settled(Numbers(typed, unit=column.unit), plan.flags, hints)
        if values is not None and _look_like_codes(typed.filter(values.is_not_null()), values):
            return plan, None
        return replace(plan, unit=column.unit), values
    if plan.kind == "date":
        year_first = "ymd" in plan.flags or may_be_year_first(column)
        readings = Times(typed) if holds_times(column) else Dates(typed, year_first=year_first)
        return plan, _settled(readings, plan.flags, plan.hints)
    return plan, None


def _look_like_codes(typed: pl.Series, values: pl.Series) -> bool:
    """Phone numbers, parts such as 12E3, and versions, of which 1.10 is not 1.1."""
    if typed.str.contains(r"^\s*(?:\+\d{5,}|\d\d+E\d+)\s*$").any():
        return True
    versions = typed.str.strip_chars().str.contains(r"^\d+\.\d\d?$").all()
    return versions and typed.n_unique() > values.drop_nulls().n_unique()


def _settled(readings: Readings, flags: list[str], hints: list[str]) -> pl.Series | None:
    """The values, unless some cell could still be read in two ways."""
    everything = set(readings.conventions)
    possible = everything - readings.ruled_out()
    chosen = everything & set(flags) or possible & set(hints) or possible or everything
    rivals = [readings.under(convention) for convention in sorted(chosen)]
    values = rivals[0] if len(rivals) == 1 else pl.select(pl.coalesce(rivals)).to_series()
    return None if any((rival != values).any() for rival in rivals) else values


def _codes(text: pl.Series, verbatim: bool) -> SheetColumn | None:
    """Ids and levels are numbers only if each would be spelled the same way again."""
    text = text if verbatim else text.str.strip_suffix(".0")
    values = text.cast(pl.Float64, strict=False)
    # 1.234 may be a thousand, and nothing has settled that.
    doubtful = text.str.contains(r"^-?[1-9]\d?\d?\.\d{3}$|^-0$") | _too_long(text)
    plain = ((as_text(values) == text) & values.is_finite() & ~doubtful).fill_null(False)
    if (text.str.contains(_FIGURES) & ~plain).any() or plain.sum() < text.count() / 2:
        return None
    return SheetColumn(values.set(~plain, None))


def _numbers(text: pl.Series, values: pl.Series, unit: str | None) -> SheetColumn | None:
    own = Numbers(text, unit=unit)
    # Left as the only text, a cell in another unit would set the unit of the column.
    foreign = any_reading(Numbers(text, unit=Numbers.ANY_UNIT)).filter(any_reading(own).is_null())
    if foreign.count() or text.str.contains(r"^0\d+$").any():
        return None
    values = values.cast(pl.Float64).set(_too_long(text), None)
    if own.unit is None:
        return SheetColumn(values)
    pattern = re.compile(f" ?{spellings(own.unit)} ?")
    cells = zip(text.set(own.bare | values.is_null(), None), values, strict=True)
    styles = [cell and _with_unit(cell, value, pattern) for cell, value in cells]
    return SheetColumn(values, pl.Series(styles, dtype=pl.String))


def _too_long(text: pl.Series) -> pl.Series:
    digits = text.str.replace_all(r"[eE][-+]?\d+|[.,]0+$|\D", "").str.strip_chars_start("0")
    return (digits.str.len_bytes() > EXACT_DIGITS).fill_null(False)


def _with_unit(cell: str, value: float, unit: re.Pattern[str]) -> str | None:
    """A number format that shows the unit and the decimals as typed.

    A percent sign is quoted like any unit, so 12% stays 12: the scale of a prediction beside it.
    """
    if not (found := unit.search(cell)):
        return None
    figures = cell.replace(found[0], "")
    last = re.search(r"[.,](\d+)\D*$", figures)
    whole = value != 0 and float(re.sub(r"\D", "", figures) or 0) == abs(value)
    number = "#,##0" + ("." + "0" * min(len(last[1]), 30) if last and not whole else "")
    if re.search(r"\d", cell[: found.start()]):
        return f'{number}"{found[0].rstrip()}"'
    return f'"{found[0].lstrip()}"{number}'


def _dates(text: pl.Series, values: pl.Series) -> SheetColumn | None:
    if text.filter(values.is_not_null()).str.contains(_ZONE_OR_QUARTER).any():
        return None
    if values.dtype == pl.Date:
        # A model that learned days drops the times of a later file.
        moments = any_reading(Dates(text, year_first=True))
        clock = (moments - moments.dt.truncate("1d")).fill_null(pl.duration(microseconds=0))
        values = values.cast(pl.Datetime("us")) + clock
    months = text.str.contains(_MONTH).replace_strict({True: "yyyy-mm"}, default=None)
    return SheetColumn(values, months)
