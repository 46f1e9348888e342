"""What an xlsx sheet's XML says and fastexcel does not: extent, merges, durations and formulas."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from string import ascii_letters
from xml.etree import ElementTree
from zipfile import ZipFile

import polars as pl

_PREFIX = r"(?:[A-Za-z0-9_.-]+:)?"
_ROW_OR_CELL = (
    rf"<{_PREFIX}(?:row(?:[\s/][^<>]*)?>|c(?:\s[^<>]*)?/>"
    rf"|c(?:\s[^<>]*)?>(?s:.*?)(?:</{_PREFIX}c\s*>|\z))"
)
_VALUE = rf"<{_PREFIX}v(?:\s[^<>/]*)?>"
_ELAPSED = re.compile(r'(?i)(?:"[^"]*"|\\.|[^";\\])*?\[(?:h+|m+|s+)\]')
_BUILT_IN_FORMATS = {"46": "[h]:mm:ss"}
_CHUNK_BYTES = 2**22


@dataclass(frozen=True)
class Sheet:
    """Rows are counted from 1, as lines are, and columns from 0."""

    columns: pl.DataFrame
    """For each `column` with values: their `count`, and the last `row`."""
    merges: pl.DataFrame
    """The `top`, `left`, `bottom` and `right` of each merged range."""
    durations: pl.DataFrame
    """The `row`, `column` and `seconds` of cells in a format such as `[h]:mm`."""
    unsaved: pl.DataFrame
    """The `row` and `column` of formulas without a result, and whether a `zero` stands for it."""

    @property
    def filled(self) -> int:
        return int(self.columns["count"].sum())

    @property
    def shape(self) -> tuple[int, int]:
        """From the first row to the last value, and from the leftmost value to the rightmost."""
        if self.columns.is_empty():
            return 0, 0
        column = pl.col("column")
        return self.columns.select(pl.max("row"), column.max() - column.min() + 1).row(0)

    @property
    def outermost(self) -> list[str]:
        """The lowest cell and the rightmost."""
        ends = self.columns.select("row", "column").rows()
        lowest, rightmost = max(ends), max(ends, key=lambda end: end[1])
        return list(dict.fromkeys([address(*lowest), address(*rightmost)]))


def address(row: int, column: int) -> str:
    from xlsxwriter.utility import xl_col_to_name  # Slow to import, and only messages need it.

    return f"{xl_col_to_name(column)}{row}"


class Package:
    """The parts of a workbook. One that is not xlsx, such as ods, has nothing to tell."""

    def __init__(self, archive: ZipFile):
        self._archive = archive
        self._members = {name.replace("\\", "/").lower(): name for name in archive.namelist()}
        books = [part for part in self._related("").values() if part.endswith("/workbook.xml")]
        book = books[0] if books else "xl/workbook.xml"
        self._styles = posixpath.join(posixpath.dirname(book), "styles.xml")
        root, related = self._tree(book), self._related(book)
        sheets = root.findall("{*}sheets/{*}sheet")
        self._parts = {
            sheet.get("name"): related[value]
            for sheet in sheets
            for key, value in sheet.items()
            if key.rpartition("}")[2] == "id"
        }
        self.hidden = {s.get("name") for s in sheets if s.get("state", "visible") != "visible"}
        self.counts_from_1904 = _is_set(root, "{*}workbookPr", "date1904")
        self._uncalculated = _is_set(root, "{*}calcPr", "fullCalcOnLoad")

    def sheet(self, name: str) -> Sheet:
        columns, merges, durations, formulas = [], [], [], []
        row = 0
        for xml in self._pieces(name):
            cells, row = _cells(xml, row)
            columns.append(cells.filter("filled").group_by("column").agg(pl.len(), pl.max("row")))
            merges.append(_merges(xml))
            durations.append(_durations(cells, self._elapsed_styles))
            formulas.append(_formulas(cells))
        # A writer that cannot calculate may save 0 for every result, and ask Excel to mend it.
        zeros = (pl.col("zero") | ~pl.col("filled")).all().over("column") & self._uncalculated
        return Sheet(
            pl.concat(columns).group_by("column").agg(pl.max("row"), count=pl.sum("len")),
            pl.concat(merges),
            pl.concat(durations),
            pl.concat(formulas).filter(~pl.col("filled") | zeros).drop("filled"),
        )

    def _pieces(self, name: str) -> Iterator[pl.Series]:
        """A sheet's XML, in pieces of whole rows. Only its ASCII matters."""
        xml = ""
        if name in self._parts:
            with self._archive.open(self._members[self._parts[name]]) as stream:
                while chunk := stream.read(_CHUNK_BYTES):
                    rows, end, rest = xml.rpartition("row>")
                    if end:
                        yield pl.Series("xml", [rows + end])
                    xml = rest + chunk.decode("latin-1")
        yield pl.Series("xml", [xml])

    @cached_property
    def _elapsed_styles(self) -> list[str]:
        root = self._tree(self._styles)
        custom = root.iterfind("{*}numFmts/{*}numFmt")
        codes = _BUILT_IN_FORMATS | {f.get("numFmtId", ""): f.get("formatCode", "") for f in custom}
        elapsed = {number for number, code in codes.items() if _ELAPSED.match(code)}
        styles = enumerate(root.iterfind("{*}cellXfs/{*}xf"))
        return [str(number) for number, style in styles if style.get("numFmtId") in elapsed]

    def _related(self, part: str) -> dict[str, str]:
        """The parts that one refers to, by their ids."""
        folder, name = posixpath.split(part)
        links = self._tree(posixpath.join(folder, "_rels", f"{name}.rels"))
        targets = {link.get("Id", ""): link.get("Target", "").lower() for link in links}
        # Some writers give a path from the root without its first slash.
        return {
            key: target
            if target.startswith("xl/")
            else posixpath.normpath(posixpath.join(folder, target)).lstrip("/")
            for key, target in targets.items()
        }

    def _tree(self, part: str) -> ElementTree.Element:
        if part not in self._members:
            return ElementTree.Element("absent")
        with self._archive.open(self._members[part]) as stream:
            return ElementTree.parse(stream).getroot()


def _is_set(root: ElementTree.Element, tag: str, attribute: str) -> bool:
    return any(element.get(attribute) in ("1", "true") for element in root.iterfind(tag))


def _attribute(name: str) -> pl.Expr:
    return pl.col("xml").str.extract(rf"""^[^>]*?\s{name}\s*=\s*["']([A-Za-z0-9:]+)""")


def _row(reference: pl.Expr) -> pl.Expr:
    return reference.str.strip_chars_start(ascii_letters).cast(pl.Int64)


def _column(reference: pl.Series) -> pl.Series:
    # In base 36, A is 10. A column's name has up to three letters, in which A is 1.
    number = reference.str.strip_chars_end("0123456789").str.to_integer(base=36, strict=False)
    first, second, third = (
        d.clip(9) - 9 for d in (number // 36**2, number // 36 % 36, number % 36)
    )
    return (first * 26 + second) * 26 + third - 1


def _cells(xml: pl.Series, row: int) -> tuple[pl.DataFrame, int]:
    """Each cell's XML and place, and the number of the last row. The one before is `row`."""
    tag, is_row, reference = pl.col("xml"), pl.col("is_row"), pl.col("reference")
    tags = xml.str.extract_all(_ROW_OR_CELL).explode().drop_nulls().to_frame()
    tags = tags.with_columns(is_row=tag.str.contains(f"^<{_PREFIX}row"), reference=_attribute("r"))
    # A row or a cell that does not say where it is follows the one before.
    rows, cells = is_row.cast(pl.Int64).cum_sum(), pl.int_range(pl.len())
    counted = rows + pl.when(is_row).then(_row(reference) - rows).forward_fill().fill_null(row)
    column = pl.when(is_row).then(-1).otherwise(_column(tags["reference"]))
    tags = tags.with_columns(
        counted=counted,
        column=cells + (column - cells).forward_fill().fill_null(0),
        # Only a formula that gives text may have an empty result.
        filled=tag.str.contains(
            rf"""{_VALUE}[^<]|<{_PREFIX}is[\s>]|t=["']str["'](?s:.*)<{_PREFIX}v"""
        ),
    )
    placed = tags.select(
        "xml", "column", "filled", row=_row(reference).fill_null(pl.col("counted"))
    )
    return placed.filter(~tags["is_row"]), tags["counted"][-1] if tags.height else row


def _merges(xml: pl.Series) -> pl.DataFrame:
    tags = xml.str.extract_all(rf"<{_PREFIX}mergeCell\s[^<>]*>").explode().drop_nulls().to_frame()
    if tags.is_empty():
        return pl.DataFrame(schema=dict.fromkeys(["top", "left", "bottom", "right"], pl.Int64))
    corners = tags.select(_attribute("ref").str.split(":")).to_series().list
    first, last = corners.first(), corners.last()
    return pl.select(
        top=_row(pl.lit(first)), left=_column(first), bottom=_row(pl.lit(last)), right=_column(last)
    ).drop_nulls()


def _durations(cells: pl.DataFrame, styles: list[str]) -> pl.DataFrame:
    elapsed = _attribute("s").is_in(styles) & (_attribute("t").fill_null("n") == "n")
    days = pl.col("xml").str.extract(f"{_VALUE}([^<]+)").cast(pl.Float64, strict=False)
    found = cells.filter(elapsed) if styles else cells.clear()
    # Excel keeps milliseconds. Adding 0 takes the sign from -0.
    return found.select("row", "column", seconds=(days * 86_400).round(3) + 0).drop_nulls()


def _formulas(cells: pl.DataFrame) -> pl.DataFrame:
    tag = pl.col("xml").str
    found = cells.filter(tag.contains(rf"<{_PREFIX}f[\s/>]"))
    return found.select("row", "column", "filled", zero=tag.contains(f"{_VALUE}0<"))
