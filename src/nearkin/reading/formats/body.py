"""From grids to blocks: naming the columns, and setting aside the rows that are not data."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, pairwise

import polars as pl

from nearkin.errors import NearkinError
from nearkin.reading.blocks import Block, Doubt, Origin
from nearkin.reading.formats.grids import LINE, WIDTH, cell_columns
from nearkin.reading.formats.header import BLANK, Heading, Row, Top, rows_of
from nearkin.reading.formats.tiers import Spans, with_tiers
from nearkin.reading.layout import Layout
from nearkin.reading.names import distinct_names
from nearkin.reading.options import ReadOptions
from nearkin.reading.text import shown

_TOP_ROWS = 100
_TOP_CELLS = 50_000
_TOTAL = re.compile(r"(?i)((grand |sub)?totals?|sum|summe|gesamt|totale|totaal|итого|合计|合計):?")
_REMARK = re.compile(
    r"(?i)```|# |\(?\d+ rows|(source|notes?):|(generated|exported|printed|end of) "
)
# A figure of its own, unlike those in m2 or g/100g.
_QUANTITY = re.compile(r"(^|[\s<>~+-])\d")

Skipped = dict[str, list[int]]
"""Line numbers, by what the lines hold."""


def blocks_of(
    grids: Iterator[pl.DataFrame],
    origin: Origin,
    form: str,
    options: ReadOptions,
    layout: Layout | None,
    spans: Spans | None = None,
) -> Iterator[Block]:
    """The data in the grids of one source, whose `form` goes into the first block's notes."""
    first_line = options.header_row if isinstance(options.header_row, int) else 1
    grids = (grid.filter(pl.col(LINE) >= first_line) if first_line > 1 else grid for grid in grids)
    first, rows = next(((g, rows) for g in grids if (rows := _top_rows(g))), (pl.DataFrame(), []))
    if isinstance(options.header_row, int) and (not rows or rows[0].line != first_line):
        raise NearkinError(
            f"{origin.name} has no column names on {origin.unit} {first_line}. Check --header-row."
        )
    if not rows:
        raise NearkinError(f"{origin.name} is empty.")

    top = Top(rows)
    heading = (
        Heading(rows[0], options.header_row != "none")
        if options.header_row
        else with_tiers(top.heading(layout), top, spans or {}, layout)
    )
    if heading.upper:
        # In a short file the upper rows would pass for a sample of the data.
        top = replace(top, start=rows.index(heading.start))
    body = _Body(heading, top, origin)
    notes, doubts = body.introduction(form)
    for grid, following in pairwise(chain([first], grids, [None])):
        assert grid is not None
        block = body.block(grid, options, last=following is None)
        yield replace(block, notes=notes + block.notes, doubts=doubts + block.doubts)
        notes, doubts = (), ()


def _top_rows(grid: pl.DataFrame) -> list[Row]:
    count = max(10, min(_TOP_ROWS, _TOP_CELLS // grid.width))
    pieces = (rows_of(piece) for piece in grid.iter_slices(count))
    rows = next(filter(None, pieces), [])
    # Blank lines above the table must not use up the sample.
    if rows and rows[0].line > grid[LINE][0]:
        return rows_of(grid.filter(pl.col(LINE) >= rows[0].line).head(count))
    return rows


class _Body:
    def __init__(self, heading: Heading, top: Top, origin: Origin):
        if heading.is_header:
            typed, width = heading.names, max(row.width for row in heading.rows)
            names = distinct_names(typed.get(position, "") for position in range(width))
            unnamed = [name for position, name in enumerate(names) if position not in typed]
        else:
            widths = Counter(row.width for row in top.rows if row.line >= heading.start.line)
            names = unnamed = distinct_names([""] * max(widths, key=lambda w: (widths[w], w)))
        self.heading, self.top, self.names = heading, top, names
        self.origin = replace(origin, header=heading.is_header, unnamed=frozenset(unnamed))

    def introduction(self, form: str) -> tuple[tuple[str, ...], tuple[Doubt, ...]]:
        """Notes and doubts on where the table was taken to start."""
        name, unit, start = self.origin.name, self.origin.unit, self.heading.start
        taken_up = [row.line for row in self.heading.rows]
        header = f"header on {self.origin.places(taken_up)}" if taken_up else "no header"
        notes = [f"{name}: {form}, {header}."]
        if above := [row for row in self.top.rows if row.line < min(taken_up, default=start.line)]:
            title = shown(next(iter(above[0].cells.values())))
            lines = self.origin.places([row.line for row in above])
            notes.append(f"{name}: skipped {lines} above the table, starting {title}.")
        doubts = []
        if not self.heading.sure:
            taken, flag = ("column names", "none") if self.origin.header else ("data", start.line)
            guess = f"{name}, {unit} {start.line} was read as {taken}"
            doubts.append(Doubt(None, f"{guess}. If that is wrong, give --header-row {flag}."))
        repeats = Counter(self.heading.names.values())
        doubts += [
            Doubt(None, f"{name} has {count} columns named {cell!r}. The later ones are numbered.")
            for cell, count in repeats.items()
            if count > 1
        ]
        return tuple(notes), tuple(doubts)

    def block(self, grid: pl.DataFrame, options: ReadOptions, *, last: bool) -> Block:
        first_line = self.heading.start.line + self.origin.header
        if not grid.is_empty() and grid[LINE][0] < first_line:
            grid = grid.filter(pl.col(LINE) >= first_line)
        absent = range(len(cell_columns(grid)), len(self.names))
        grid = grid.hstack([pl.Series(str(p), dtype=pl.String).clear(grid.height) for p in absent])

        grid, plain, unsure = self._data_rows(grid, options, last=last)
        self._refuse_long_rows(grid)
        notes, doubts = self._messages(plain), self._messages(unsure)
        doubts += self._short_rows(grid) + self._swallowed_rows(grid)

        cells = {name: grid[str(position)] for position, name in enumerate(self.names)}
        for unnamed in self.origin.unnamed:
            if all(part.str.contains(BLANK).all() for part in (cells[unnamed][:1], cells[unnamed])):
                cells[unnamed] = pl.repeat(None, grid.height, eager=True)
        found = tuple(Doubt(None, message) for message in doubts)
        return Block(self.origin, pl.DataFrame(cells), grid[LINE], tuple(notes), found)

    def _data_rows(
        self, grid: pl.DataFrame, options: ReadOptions, *, last: bool
    ) -> tuple[pl.DataFrame, Skipped, Skipped]:
        """The data, the lines that are plainly not data, and those that seem not to be."""
        # A row that is empty, a remark or the header again shows it in any column but the first.
        probe = next((p for p in self.top.busy if 0 < p < len(self.names)), len(self.names) - 1)
        headers = [row.cells for row in self.heading.rows]
        pattern = "|".join([BLANK, *(_spelling(h.get(probe, "")) for h in headers or [{}])])
        odd = grid[grid[str(probe)].str.contains(pattern).fill_null(True).arg_true()]
        empty = repeated = remarks = []
        if not odd.is_empty():
            first, *others = cell_columns(grid)
            lone = pl.all_horizontal(True, *map(_blank, others))
            empty = _lines_where(odd, lone & _blank(first))
            if again := [_repeats(header) for header in headers if len(header) > 1]:
                repeated = _lines_where(odd, pl.any_horizontal(again))
            if len(self.top.busy) > 1:
                end = max(_lines_where(grid.tail(_TOP_ROWS), ~lone), default=0) if last else None
                remarks = self._remarks(odd.filter(lone & ~_blank(first)), set(repeated), end)
        grid = _without(grid, empty + repeated + remarks)
        units = self._units(grid)
        totals = self._totals(grid) if last and not options.keep_totals else []
        plain = {"empty": empty, "the header again": repeated}
        unsure = {
            "a title or remark": remarks,
            "units, not data": units,
            "totals, not data. If that is wrong, give --keep-totals": totals,
        }
        return _without(grid, units + totals), plain, unsure

    def _messages(self, skipped: Skipped) -> list[str]:
        name, places = self.origin.name, self.origin.places
        return [
            f"{name}: skipped {places(lines)}: {why}." for why, lines in skipped.items() if lines
        ]

    def _remarks(self, lone: pl.DataFrame, headers: set[int], end: int | None) -> list[int]:
        """Among rows with only a first cell, the titles and notes. The data stop at line `end`."""

        def is_remark(row: Row) -> bool:
            if end is not None and row.line > end:
                return bool(self.top.misfits(row) or _REMARK.match(row.cells[0]))
            # In two columns, such a row is as likely to be a mistyped value and a gap.
            out_of_place = self.top.misfits(row) > 0 and len(self.top.busy) > 2
            return out_of_place or row.line + 1 in headers

        return [row.line for row in rows_of(lone.select(LINE, WIDTH, "0")) if is_remark(row)]

    def _units(self, grid: pl.DataFrame) -> list[int]:
        """The row under the header, if it has words above numbers and nothing that data have."""
        below = self.heading.start.line + 1
        row, *later = [row for row in self.top.rows if row.line >= below] or self.top.rows[:1]
        if not (later and self.origin.header and row.line == below and below in grid[LINE].head(1)):
            return []
        others = {p: cell for p, cell in row.cells.items() if p not in self.top.typed}
        like_data = any(_QUANTITY.search(cell) for cell in row.cells.values()) or any(
            other.cells.get(position) == cell
            for position, cell in others.items()
            for other in later
        )
        misfits = self.top.misfits(row)
        like_units = misfits > 1 or all(cell[0] in "([-" for cell in others.values())
        return [below] if misfits and like_units and not like_data else []

    def _totals(self, grid: pl.DataFrame) -> list[int]:
        """The last row, if it is the only one called Total and holds nothing else but numbers."""
        if grid.height < 2 or not (rows := rows_of(grid.tail(1))):
            return []
        (position, label), *rest = rows[0].cells.items()
        sums = rest and all(rows[0].shapes[other] != "word" for other, _ in rest)
        if not (sums and _TOTAL.fullmatch(label)):
            return []
        lines = _lines_where(grid, _holds(str(position), label))
        return lines if len(lines) == 1 else []

    def _refuse_long_rows(self, grid: pl.DataFrame) -> None:
        surplus = cell_columns(grid)[len(self.names) :]
        long = grid.filter(~pl.all_horizontal(map(_blank, surplus))) if surplus else grid.clear()
        if not long.is_empty():
            others = f", and so have {long.height - 1:,} more" if long.height > 1 else ""
            raise NearkinError(
                f"{self.origin.name}, line {long[LINE][0]} has {long[WIDTH][0]} cells, "
                f"more than the {len(self.names)} columns{others}. Put quotes around a cell with "
                f"{self.origin.separator!r}, or check --separator and --header-row."
            )

    def _short_rows(self, grid: pl.DataFrame) -> list[str]:
        needed = max(self.heading.names) + 1 if self.origin.header else len(self.names)
        lines = _lines_where(grid, pl.col(WIDTH) < needed)
        message = (
            f"{self.origin.name} has fewer than {needed} cells on {self.origin.places(lines)}. "
            "The last columns count as missing there; if a separator is lacking, the others are "
            "shifted."
        )
        return [message] if lines else []

    def _swallowed_rows(self, grid: pl.DataFrame) -> list[str]:
        """Doubt a quoted cell whose lines look like rows, as two stray quotes would make them."""
        separator = self.origin.separator
        if not separator or len(self.names) < 2 or grid.is_empty():
            return []
        last_is_tall = "\n" in "".join(map(str, grid.row(-1)))
        tall = grid.filter((grid[LINE].diff(-1) != -1).fill_null(last_is_tall))
        if tall.is_empty():
            return []
        cells = pl.exclude(LINE, WIDTH).str
        breaks = cells.count_matches("\n", literal=True)
        separators = cells.count_matches(f"{pl.escape_regex(separator)}([^ ]|$)")
        like_rows = (breaks > 0) & (separators == breaks * (len(self.names) - 1))
        found = _lines_where(tall, pl.any_horizontal(like_rows))
        message = (
            f"{self.origin.name}: a quoted cell on {self.origin.places(found)} runs over lines "
            "that look like rows. If they are rows, remove the stray quote."
        )
        return [message] if found else []


def _blank(column: str) -> pl.Expr:
    return pl.col(column).str.contains(BLANK).fill_null(True)


def _holds(column: str, cell: str) -> pl.Expr:
    return pl.col(column).str.contains(_spelling(cell)).fill_null(False)


def _repeats(header: dict[int, str]) -> pl.Expr:
    return pl.all_horizontal(_holds(str(position), cell) for position, cell in header.items())


def _spelling(cell: str) -> str:
    """A pattern for the cell in any letter case and padding. Of a long one, the start is enough."""
    end = r"\s*$" if len(cell) <= 200 else ""
    return rf"(?i)^[\s\ufeff]*{pl.escape_regex(cell[:200])}{end}"


def _lines_where(grid: pl.DataFrame, condition: pl.Expr) -> list[int]:
    return grid.select(pl.col(LINE).filter(condition)).to_series().to_list()


def _without(grid: pl.DataFrame, lines: list[int]) -> pl.DataFrame:
    return grid.filter(~pl.col(LINE).is_in(lines)) if lines else grid
