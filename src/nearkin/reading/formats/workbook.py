"""Excel workbooks. A sheet is read as text, so that it goes the way a delimited file goes."""

import re
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import replace
from functools import reduce
from typing import IO

import fastexcel
import polars as pl

from nearkin.errors import NearkinError, listing, suggest
from nearkin.reading import limits
from nearkin.reading.blocks import Block, Doubt, Origin
from nearkin.reading.columns.dates import moment_of
from nearkin.reading.columns.numbers import narrowed
from nearkin.reading.formats.body import blocks_of
from nearkin.reading.formats.grids import as_grid
from nearkin.reading.formats.streams import File
from nearkin.reading.layout import Layout
from nearkin.reading.names import folded, pair_names
from nearkin.reading.options import ReadOptions
from nearkin.reading.text import as_text

_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^<>]*?\br="([A-Z]+)(\d{1,9})"[^<>/]*>')
_DAMAGE = (
    *(fastexcel.FastExcelError, pl.exceptions.PolarsError),
    *(zipfile.BadZipFile, zlib.error, EOFError, RuntimeError),
)


def read_workbook(file: File, options: ReadOptions, layout: Layout | None) -> Iterator[Block]:
    try:
        _check_size(file)
        book = fastexcel.read_excel(file.path.read_bytes())
        names = book.sheet_names if options.sheet is None else [_named(options.sheet, book, file)]
        sheets = {
            name: book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
            for name in names
        }
        shown = [name for name in names if sheets[name].visible == "visible"] or names
        texts = {name: sheets[name].to_polars() for name in shown}
        chosen = max(texts, key=lambda name: _promise(texts[name], layout))
        numbers = book.load_sheet(chosen, header_row=None, skip_rows=0, dtypes="float").to_polars()
    except _DAMAGE as error:
        raise NearkinError(
            f"{file.name} is damaged or is not an xlsx workbook. Save it again as xlsx or CSV."
        ) from error

    rivals = [name for name, text in texts.items() if name != chosen and min(text.shape) > 1]
    doubt = (
        f"{file.name}: read sheet {chosen!r} and not {listing(rivals)}. --sheet chooses another."
    )
    grid = as_grid(pl.DataFrame(map(_in_full, texts[chosen], numbers)))
    (block,) = blocks_of(iter([grid]), Origin(file.name), f"sheet {chosen!r}", options, layout)
    cells = pl.DataFrame({name: _native(block.column(name)) for name in block.cells.columns})
    yield replace(block, cells=cells, doubts=(Doubt(None, doubt),) * bool(rivals) + block.doubts)


def _named(sheet: str | int, book: fastexcel.ExcelReader, file: File) -> str:
    name, names = str(sheet), book.sheet_names
    by_position = {str(position): known for position, known in enumerate(names, 1)}
    if found := pair_names([name], names).get(name) or by_position.get(name):
        return found
    raise NearkinError(f"{file.name} has no sheet {name!r} (--sheet). {suggest(name, names)}")


def _promise(text: pl.DataFrame, layout: Layout | None) -> tuple[int, int]:
    """The sheet with the model's columns is the likeliest, and then the fullest."""
    top = {folded(cell) for row in text.head(30).iter_rows() for cell in row if cell}
    known = sum(folded(column.name) in top for column in layout.columns) if layout else 0
    return known, sum(column.count() for column in text)


def _in_full(text: pl.Series, numbers: pl.Series) -> pl.Series:
    """fastexcel's text, less its rounding to nine decimals and the date that it gives to a time."""
    rounded = (text.cast(pl.Float64, strict=False) != numbers) & numbers.is_finite()
    text = as_text(numbers).zip_with(rounded.fill_null(False), text)
    return text.str.replace(r"^1899-12-3[01] (\d\d:)", "${1}").alias(numbers.name)


def _native(text: pl.Series) -> pl.Series:
    """The column as numbers, dates or truth values, if that gives back every cell exactly."""
    if text.dtype != pl.String or not text.count():
        return text
    numbers = text.cast(pl.Float64, strict=False)
    if as_text(numbers).equals(text) and (numbers.abs() < 1e15).all():
        return narrowed(numbers)
    moments = text.str.to_datetime("%Y-%m-%d %H:%M:%S%.f", time_unit="us", strict=False)
    if as_text(moments).equals(text):
        return moments.dt.date() if moment_of(moments) == "date" else moments
    return text == "true" if text.is_in(["true", "false"]).all() else text


def _check_size(file: File) -> None:
    """Refuse what would exhaust memory: a sheet is unpacked and laid out to its furthest cell."""
    with zipfile.ZipFile(file.path) as archive:
        unpacked = sum(member.file_size for member in archive.infolist())
        limits.check_unpacked(unpacked, file.path.stat().st_size, file.name)
        for member in archive.namelist():
            with archive.open(member) as xml:
                rows, columns = _extent(xml)
            if rows * columns > limits.MOST_SHEET_CELLS:
                raise NearkinError(
                    f"{file.name} has a sheet that spans {rows:,} rows and {columns:,} columns, "
                    f"and the limit is {limits.MOST_SHEET_CELLS:,} cells. Delete stray cells far "
                    "from the table, or save it as CSV."
                )


def _extent(xml: IO[bytes]) -> tuple[int, int]:
    rows, overlap = 0, b""
    columns: set[bytes] = set()
    while chunk := xml.read(2**22):
        if found := _FILLED_CELL.findall(overlap + chunk):
            letters, numbers = zip(*found, strict=True)
            rows = max(rows, *map(int, set(numbers)))
            columns.update(letters)
        overlap = chunk[-256:]
    positions = (reduce(lambda n, letter: 26 * n + letter - 64, name[:8], 0) for name in columns)
    return rows, max(positions, default=0)
