"""Filling an Excel sheet. A cell has its own type if Excel can hold that exactly, or is text."""

import datetime
import decimal
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import polars as pl

from nearkin.errors import NearkinError
from nearkin.reading.blocks import common_schema, conform
from nearkin.reading.columns.dates import without_midnight
from nearkin.reading.lists import spelled_out
from nearkin.reading.sheet_cells import EXACT_DIGITS, SheetColumn, is_packed, unpacked
from nearkin.reading.text import as_text, spell

_MOST_ROWS, _MOST_COLUMNS, _MOST_CHARACTERS = 1_048_576, 16_384, 32_767
_NARROWEST, _WIDEST = 9, 40
_CELLS_AT_ONCE = 100_000
# Excel counts a 29 February in 1900, so programs disagree about the days before it.
_FIRST_MONTH = (1900, 3)
# From here on, Excel's general format shows 1E+11.
_SCIENTIFIC = 10**11


class _Exact(float):
    """xlsxwriter formats a number to 16 digits, and a float may need 17."""

    def __format__(self, _: str) -> str:
        return repr(self).removesuffix(".0").upper()


def whole_columns(batches: Iterable[pl.DataFrame]) -> tuple[list[str], list[SheetColumn]]:
    """How a column is written depends on all of its cells, so the batches are joined first."""
    held, rows = [], 0
    for batch in batches:
        rows += batch.height
        if rows >= _MOST_ROWS or batch.width > _MOST_COLUMNS:
            raise NearkinError(
                f"An Excel sheet holds at most {_MOST_ROWS:,} rows and {_MOST_COLUMNS:,} "
                "columns. Write .csv or .parquet instead."
            )
        held.append(batch)
    schema = common_schema(batch.schema for batch in held)
    joined = pl.concat([conform(batch, schema) for batch in held] or [pl.DataFrame()])
    columns = [unpacked(c.name, c) if is_packed(c) else SheetColumn(c.alias("")) for c in joined]
    return joined.columns, [replace(c, values=_plain(c.values)) for c in columns]


def add_sheet(book: Any, names: Sequence[str], columns: Sequence[SheetColumn]) -> int:
    """Write the header and the rows, and count the rows."""
    sheet = book.add_worksheet()
    formats = cache(lambda style: book.add_format({"num_format": style}) if style else None)
    for place, (name, column) in enumerate(zip(names, columns, strict=True)):
        sheet.set_column(place, place, _width(name, column))
        _write_cell(sheet, (0, place), name, None, formats)
    styles = [_moment_style(column.values) for column in columns]
    row = 0
    for row, cells in enumerate(_rows(columns), 1):
        for place, (value, style, typed) in enumerate(cells):
            cell = typed if value is None else value
            _write_cell(sheet, (row, place), cell, style or styles[place], formats)
    return row


def _plain(values: pl.Series) -> pl.Series:
    # A float32 goes through its shortest spelling, so that 0.1 is not 0.10000000149.
    if values.dtype in (pl.Float32, pl.Duration):
        return as_text(values).cast(pl.Float64)
    return as_text(spelled_out(values)) if values.dtype.is_nested() else without_midnight(values)


def _moment_style(values: pl.Series) -> str | None:
    if values.dtype not in (pl.Datetime, pl.Time):
        return "yyyy-mm-dd" if values.dtype == pl.Date else None
    clock = "hh:mm:ss.000" if (values.dt.millisecond() > 0).any() else "hh:mm:ss"
    return clock if values.dtype == pl.Time else f"yyyy-mm-dd {clock}"


def _width(name: str, column: SheetColumn) -> int:
    """Excel shows ### for a date or a formatted number that does not fit."""
    texts = [as_text(column.values), pl.Series([name]), column.typed]
    longest = pl.concat(text for text in texts if text is not None).str.len_chars().sort()[-1]
    return min(max(longest + 3, _NARROWEST), _WIDEST)


def _rows(columns: Sequence[SheetColumn]) -> Iterator[tuple[tuple[Any, Any, Any], ...]]:
    height = len(columns[0].values) if columns else 0
    step = _CELLS_AT_ONCE // (len(columns) or 1)
    for start in range(0, height, step):
        gaps = [None] * min(step, height - start)
        parts = (
            [gaps if part is None else part.slice(start, step).to_list() for part in each]
            for each in ((column.values, column.styles, column.typed) for column in columns)
        )
        yield from zip(*(zip(*each, strict=True) for each in parts), strict=True)


def _write_cell(
    sheet: Any, at: tuple[int, int], cell: Any, style: str | None, formats: Callable[[Any], Any]
) -> None:
    if isinstance(cell, bool):
        sheet.write_boolean(*at, cell)
    elif _is_number(cell):
        long = _SCIENTIFIC <= abs(cell) < 10**EXACT_DIGITS and cell % 1 == 0
        sheet.write_number(*at, _Exact(cell), formats(style or ("0" if long else None)))
    elif _is_moment(cell):
        sheet.write_datetime(*at, cell, formats(style))
    elif text := spell(cell):
        if len(text) > _MOST_CHARACTERS:
            raise NearkinError(
                f"Row {at[0] + 1}, column {at[1] + 1} has {len(text):,} characters, and an "
                f"Excel cell holds at most {_MOST_CHARACTERS:,}. Write .csv or .parquet."
            )
        if text.startswith("<r>") and text.endswith("</r>"):
            # xlsxwriter would take this for its own markup, and copy it unescaped.
            sheet.write_rich_string(*at, text[0], text[1], text[2:])
        else:
            sheet.write_string(*at, text)


def _is_number(cell: object) -> bool:
    match cell:
        case float():
            return math.isfinite(cell)
        case int():
            return abs(cell) < 10**EXACT_DIGITS
        case decimal.Decimal():
            return decimal.Decimal(f"{cell:.{EXACT_DIGITS}g}") == cell
    return False


def _is_moment(cell: object) -> bool:
    """Excel has no zones, and nothing finer than a millisecond."""
    if isinstance(cell, datetime.datetime | datetime.time) and (
        cell.tzinfo or cell.microsecond % 1000
    ):
        return False
    if isinstance(cell, datetime.date):
        return (cell.year, cell.month) >= _FIRST_MONTH
    return isinstance(cell, datetime.time)
