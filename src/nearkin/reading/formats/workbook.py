"""Excel workbooks. A sheet is read as text, so that it goes the way a delimited file goes."""

import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import replace
from xml.etree.ElementTree import ParseError

import fastexcel
import polars as pl

from nearkin.errors import NearkinError, listing, suggest
from nearkin.reading import limits
from nearkin.reading.blocks import Block, Doubt, Origin
from nearkin.reading.columns.dates import moment_of
from nearkin.reading.columns.numbers import narrowed
from nearkin.reading.formats.body import blocks_of
from nearkin.reading.formats.grids import as_grid
from nearkin.reading.formats.merges import spans_of, with_merges
from nearkin.reading.formats.sheets import Package, Sheet, address
from nearkin.reading.formats.streams import File
from nearkin.reading.layout import Layout, is_first_version
from nearkin.reading.names import folded, pair_names
from nearkin.reading.options import ReadOptions
from nearkin.reading.text import as_text

_DAMAGE = (
    *(fastexcel.FastExcelError, pl.exceptions.PolarsError, ParseError, LookupError, ValueError),
    *(zipfile.BadZipFile, zlib.error, EOFError, RuntimeError),
)
_RECALCULATE = "Open the workbook in Excel or LibreOffice, recalculate it and save it."
_TOP_ROWS = 30


def read_workbook(file: File, options: ReadOptions, layout: Layout | None) -> Iterator[Block]:
    try:
        with zipfile.ZipFile(file.path) as archive:
            unpacked = sum(member.file_size for member in archive.infolist())
            limits.check_unpacked(unpacked, file.path.stat().st_size, file.name)
            book, package = fastexcel.read_excel(file.path.read_bytes()), Package(archive)
            names = book.sheet_names
            if options.sheet is not None:
                names = [_named(str(options.sheet), names, file)]
            shown = [name for name in names if name not in package.hidden] or names
            sheets = {name: package.sheet(name) for name in shown}
        chosen, text, rivals = _choose(book, sheets, file, layout)
        loaded = book.load_sheet(chosen, header_row=None, skip_rows=0, dtypes="float")
        numbers = loaded.to_polars()
    except NearkinError:
        raise
    except _DAMAGE as error:
        raise NearkinError(
            f"{file.name} is damaged or is not an xlsx workbook. Save it again as xlsx or CSV."
        ) from error

    # fastexcel leaves out the empty columns on the left, but not the empty rows on top.
    left = next((column.absolute_index for column in loaded.selected_columns), 0)
    sheet, cells = sheets[chosen], list(map(_in_full, text, numbers))
    merges = sheet.merges.with_columns(pl.col("left", "right") - left)
    if is_first_version(layout):
        merges = merges.clear()
    else:
        if package.counts_from_1904:
            cells = [column.str.strip_prefix("1904-01-01 ") for column in cells]
        cells = _with_seconds(cells, sheet.durations, left, layout)
    grid = _grid(cells)
    if grid.is_empty():
        _refuse_formulas(sheet, file)

    form, spans = f"sheet {chosen!r}", spans_of(merges, grid)
    origin = Origin(file.name, sheet=chosen)
    (block,) = blocks_of(iter([grid]), origin, form, options, layout, spans)
    if block.cells.is_empty():
        _refuse_formulas(sheet, file)
    block = with_merges(block, grid, merges)
    doubt = f"{file.name}: read {form} and not {listing(rivals)}. --sheet chooses another."
    doubts = (Doubt(None, doubt),) * bool(rivals) + _formula_doubts(sheet, block, left)
    typed = pl.DataFrame({name: _native(block.column(name)) for name in block.cells.columns})
    yield replace(block, cells=typed, doubts=doubts + block.doubts)


def _named(name: str, names: list[str], file: File) -> str:
    by_position = {str(position): known for position, known in enumerate(names, 1)}
    if found := pair_names([name], names).get(name) or by_position.get(name):
        return found
    raise NearkinError(f"{file.name} has no sheet {name!r} (--sheet). {suggest(name, names)}")


def _choose(
    book: fastexcel.ExcelReader, sheets: dict[str, Sheet], file: File, layout: Layout | None
) -> tuple[str, pl.DataFrame, list[str]]:
    """The sheet to read, its text, and the others that may hold a table."""

    def load(name: str) -> fastexcel.ExcelSheet:
        return book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")

    def rank(name: str) -> tuple[int, int, int]:
        return _sheet_rank(texts[name], layout) if name in texts else (0, 0, sheets[name].filled)

    loaded = {name: load(name) for name, sheet in sheets.items() if _fits(sheet, len(sheets))}
    hidden = {name for name, sheet in loaded.items() if sheet.visible != "visible"}
    shown = [name for name in sheets if name not in hidden] or list(sheets)
    texts = {name: loaded.pop(name).to_polars() for name in shown if name in loaded}
    chosen = max(shown, key=rank)
    if chosen not in texts:
        if not _fits(sheet := sheets[chosen]):
            rows, columns = sheet.shape
            raise NearkinError(
                f"{file.name}, sheet {chosen!r}, spans {rows:,} rows and {columns:,} columns, out "
                f"to {' and '.join(sheet.outermost)}, which is past the limit for a sheet with "
                f"{sheet.filled:,} filled cells. Delete stray cells far from the table, "
                "or save it as CSV."
            )
        texts[chosen] = load(chosen).to_polars()
    tables = (n for n in shown if min(texts.get(n, sheets[n]).shape) > 1 or len(sheets[n].unsaved))
    return chosen, texts[chosen], [name for name in tables if name != chosen]


def _fits(sheet: Sheet, sharing: int = 1) -> bool:
    """Whether a sheet, which is laid out to its furthest cell, costs about what it holds."""
    rows, columns = sheet.shape
    allowed = max(limits.SPARSE_SHEET_CELLS // sharing, limits.SPARSENESS_FACTOR * sheet.filled)
    small = rows * columns <= min(allowed, limits.MOST_SHEET_CELLS)
    return small and columns - sheet.columns.height <= limits.MOST_EMPTY_COLUMNS


def _sheet_rank(text: pl.DataFrame, layout: Layout | None) -> tuple[int, int, int]:
    """The sheet with the model's columns is the likeliest, and then the fullest."""
    top = {folded(cell) for row in text.head(_TOP_ROWS).iter_rows() for cell in row if cell}
    names = [folded(column.name) for column in layout.columns] if layout else []
    # A header of several rows holds a name in parts.
    words = set() if is_first_version(layout) else set(" ".join(top).split())
    in_parts = sum(words.issuperset(name.split()) for name in names)
    return sum(name in top for name in names), in_parts, sum(column.count() for column in text)


def _in_full(text: pl.Series, numbers: pl.Series) -> pl.Series:
    """fastexcel's text, less its rounding to nine decimals and the date that it gives to a time."""
    if not text.count():
        return text
    rounded = (text.cast(pl.Float64, strict=False) != numbers) & numbers.is_finite()
    text = as_text(numbers).zip_with(rounded.fill_null(False), text)
    return text.str.replace(r"^1899-12-3[01] (\d\d:)", "${1}").alias(numbers.name)


def _with_seconds(
    cells: list[pl.Series], durations: pl.DataFrame, left: int, layout: Layout | None
) -> list[pl.Series]:
    """Durations as seconds, unless the model learned the column from `2:00` as times of day."""
    times = {folded(c.name) for c in layout.columns if c.kind == "date"} if layout else set()
    cells = list(cells)
    for (column,), found in durations.group_by("column"):
        text = cells[column - left]
        if times.isdisjoint(map(folded, text.head(_TOP_ROWS).drop_nulls())):
            cells[column - left] = text.scatter(found["row"] - 1, as_text(found["seconds"]))
    return cells


def _grid(cells: list[pl.Series]) -> pl.DataFrame:
    """The grid, from the first row that holds anything."""
    starts = [column.is_not_null().arg_true()[0] for column in cells if column.count()]
    empty = min(starts, default=0)
    return as_grid(pl.DataFrame(cells if starts else None)[empty:], empty + 1)


def _refuse_formulas(sheet: Sheet, file: File) -> None:
    if not sheet.unsaved.is_empty():
        raise NearkinError(
            f"{file.name} has no data but formulas with no saved value, in "
            f"{_addresses(sheet.unsaved)}. {_RECALCULATE}"
        )


def _formula_doubts(sheet: Sheet, block: Block, left: int) -> tuple[Doubt, ...]:
    names = dict(enumerate(block.cells.columns, left))
    doubts = []
    for (column,), found in sheet.unsaved.group_by("column", maintain_order=True):
        name = names.get(column)
        where = block.origin.name + (f", column {name!r}," if name else "")
        fault = (
            "formulas that seem never to have been calculated, and are read as the 0 saved for each"
            if found["zero"].any()
            else "formulas with no saved value, which count as missing"
        )
        doubts.append(Doubt(name, f"{where} has {fault}: {_addresses(found)}. {_RECALCULATE}"))
    return tuple(doubts)


def _addresses(cells: pl.DataFrame) -> str:
    first = ", ".join(address(*cell) for cell in cells.select("row", "column").head(3).rows())
    return first + (f" and {cells.height - 3:,} more" if cells.height > 3 else "")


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
