"""Splitting delimited text into grids: rows of text cells, before any is known to be a header.

A grid is a frame with the columns LINE and WIDTH, and then one for each position: "0", "1"...
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import polars as pl

from nearkin.errors import NearkinError
from nearkin.reading import limits

LINE = "line"
"""The line on which the row starts, counted from 1."""
WIDTH = "width"
"""How many cells the row has, blank ones included."""

_INSIDE_QUOTES = r'(?:[^"]|"")*'
_INSIDE_ESCAPED_QUOTES = r'(?:[^"\\]|\\(?s:.))*'
_BARE_WITH_ESCAPES = r'^(?:[^"]*\\")+[^"]*$'
_LINE_END = r"\r\n|\n|\r"


def cell_columns(grid: pl.DataFrame) -> list[str]:
    return grid.columns[2:]


def as_grid(cells: pl.DataFrame, first_line: int = 1) -> pl.DataFrame:
    """The grid of rows that fill one line each."""
    cells.columns = [str(position) for position in range(cells.width)]
    lines = pl.int_range(first_line, first_line + cells.height, eager=True).alias(LINE)
    widths = pl.repeat(cells.width, cells.height, dtype=pl.Int64, eager=True).alias(WIDTH)
    return pl.DataFrame([lines, widths, *cells])


@dataclass(frozen=True)
class Splitter:
    """Quotes are read as in RFC 4180. One that does not enclose a whole cell is a character."""

    name: str
    separator: str | None
    """None for a file of one column."""
    backslashes: bool | None = None
    """Whether a backslash escapes a quote instead, as Spark and MySQL write. None until shown."""

    def grids(self, chunks: Iterable[str]) -> Iterator[pl.DataFrame]:
        splitter, line, unfinished = self, 1, ""
        for chunk in chunks:
            if self.separator == " ":
                chunk = re.sub(r"(?m)^ +| +(?=\r?$)|(?<= ) +", "", chunk)
            text = unfinished + chunk
            splitter = splitter.knowing(text)
            simple = not unfinished and not (splitter.backslashes and "\\" in text)
            grid = self._regular(text, line) if simple else None
            if grid is not None:
                line += grid.height
            else:
                grid, line, unfinished = splitter._irregular(text, line, last=False)
                limits.check_cell(len(unfinished), f"{self.name}, line {line},")
            yield grid
        if unfinished:
            yield splitter._irregular(unfinished, line, last=True)[0]

    def knowing(self, text: str) -> "Splitter":
        """The splitter whose way of quoting leaves fewer of the cells in these rows broken."""
        if self.backslashes is not None or "\\" not in text or '\\"' not in text:
            return self
        doubling, escaping = (replace(self, backslashes=way) for way in (False, True))
        broken = doubling._broken_cells(text)
        return escaping if broken and escaping._broken_cells(text) < broken else doubling

    def _broken_cells(self, text: str) -> int:
        closed, _, plain = self._patterns
        tokens = pl.Series([text]).str.extract_all(f"{closed}|{plain}").explode()
        bare = tokens.filter(~tokens.str.contains(f"^{closed}$"))
        return int(bare.str.contains(r'(^|[^\\])"' if self.backslashes else '"').sum())

    @property
    def _patterns(self) -> tuple[str, str, str]:
        """A cell with its end: in quotes, in quotes that the text does not close, and in none."""
        end = f"(?:{_LINE_END}|{self._escaped})"
        padding = "" if self.separator == " " else " *"
        opened = f'{padding}"{_INSIDE_ESCAPED_QUOTES if self.backslashes else _INSIDE_QUOTES}'
        return f'{opened}"{padding}{end}', rf"{opened}\z", rf"[^{self._escaped}\r\n]*{end}"

    @property
    def _escaped(self) -> str:
        return rf"\x{ord(self.separator or chr(10)):02x}"

    def _regular(self, text: str, line: int) -> pl.DataFrame | None:
        """The grid at polars' speed, if every line is one row and all are as wide as the first."""
        if self.separator is None or ("\r" in text and text.count("\r") != text.count("\r\n")):
            return None
        quoted = '"' in text
        cell = rf'(?:"(?:[^"\r\n]|"")*"|[^"{self._escaped}\r\n]*)'
        whole_cells = rf"^(?:{cell}(?:{self._escaped}|\r?\n))*$"
        if quoted and not pl.Series([text]).str.contains(whole_cells)[0]:
            return None
        first = re.sub('"[^"]*"', "", text[: text.find("\n")])
        width = first.count(self.separator) + 1
        limits.check_columns(width, f"{self.name}, line {line},")
        if width == 1:
            return None
        schema = {str(position): pl.String for position in range(width)}
        try:
            cells = pl.read_csv(
                text.encode(), has_header=False, separator=self.separator, schema=schema
            )
        except pl.exceptions.PolarsError:
            return None
        # polars fills out short lines with nulls, which only a count of the separators reveals.
        if cells.to_series(-1).has_nulls():
            inside = pl.all().str.count_matches(self.separator, literal=True).sum()
            in_quotes = sum(cells.select(inside).row(0)) if quoted else 0
            if text.count(self.separator) - in_quotes != cells.height * (width - 1):
                return None
        return as_grid(cells, line)

    def _irregular(self, text: str, line: int, *, last: bool) -> tuple[pl.DataFrame, int, str]:
        """The grid, the next line's number, and the text of a row whose quote is still open."""
        closed, still_open, plain = self._patterns
        pattern = "|".join([closed, plain] if last else [closed, still_open, plain])

        token = pl.col("token")
        ends_row = token.str.ends_with("\n") | token.str.ends_with("\r")
        tokens = pl.Series("token", [text]).str.extract_all(pattern).explode().to_frame()
        tokens = tokens.with_columns(starts_row=ends_row.shift(fill_value=True))
        unfinished = ""
        if not last and tokens["token"].tail(1).str.contains(f"^{still_open}")[0]:
            start = tokens["starts_row"].arg_true()[-1]
            tokens, unfinished = tokens[:start], "".join(tokens["token"][start:])

        line_ends = tokens["token"].str.count_matches(_LINE_END).cast(pl.Int64)
        starts = tokens["starts_row"].arg_true().cast(pl.Int64)
        lines = (line_ends.cum_sum() - line_ends + line).gather(starts)
        widths = starts.shift(-1, fill_value=tokens.height) - starts
        bare = (
            pl.when(ends_row).then(token.str.strip_chars_end("\r\n")).otherwise(token.str.head(-1))
        )
        unquoted = bare.str.strip_chars(" ").str.slice(1).str.head(-1)
        if self.backslashes:
            escape = r'\\(["\\])'
            unquoted = unquoted.str.replace_all(escape, "$1")
            escaped = bare.str.contains(_BARE_WITH_ESCAPES)
            bare = pl.when(escaped).then(bare.str.replace_all(escape, "$1")).otherwise(bare)
        else:
            unquoted = unquoted.str.replace_all('""', '"')
        cell = pl.when(token.str.contains(f"^{closed}$")).then(unquoted).otherwise(bare)
        cells = tokens.select(cell.replace("", None)).to_series()
        return self._laid_out(cells, starts, lines, widths), line + int(line_ends.sum()), unfinished

    def _laid_out(
        self, cells: pl.Series, starts: pl.Series, lines: pl.Series, widths: pl.Series
    ) -> pl.DataFrame:
        widest = widths.arg_max()
        width = 0 if widest is None else widths[widest]
        if widest is not None:
            where = f"{self.name}, line {lines[widest]},"
            limits.check_columns(width, where)
            if width * len(widths) > 50 * len(cells) + 10**6:
                raise NearkinError(
                    f"{where} has {width:,} cells, far more than the lines around it."
                )
        columns = (
            cells.gather((starts + position).set(widths <= position, None)).alias(str(position))
            for position in range(width)
        )
        return pl.DataFrame([lines.alias(LINE), widths.alias(WIDTH), *columns])
