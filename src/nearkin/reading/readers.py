"""The ways in: a whole table, a table in batches, and the public `nearkin.read`."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any, Literal, overload

import polars as pl

from nearkin.reading.blocks import Block, Schema, common_schema, conform, merge
from nearkin.reading.columns.conventions import TooEarlyError
from nearkin.reading.columns.inference import infer_kinds
from nearkin.reading.columns.values import ColumnReader, new_format
from nearkin.reading.layout import ColumnFormat, Kind, Layout, is_first_version
from nearkin.reading.matching import Match, join_by_name
from nearkin.reading.names import pair_names
from nearkin.reading.options import DateOrder, Decimal, ReadOptions
from nearkin.reading.output import Output, as_output, check_output
from nearkin.reading.sources import Source, open_sources
from nearkin.reading.table import Table, checked_kinds
from nearkin.reading.totals import without_totals
from nearkin.spelling import warn

_NO_OPTIONS = ReadOptions()


@overload
def read(
    source: object,
    *,
    encoding: str | None = ...,
    separator: str | None = ...,
    decimal: Decimal | None = ...,
    date_order: DateOrder | None = ...,
    header_row: int | Literal["none"] | None = ...,
    sheet: str | int | None = ...,
    missing: str | Iterable[str] = ...,
    kind: Mapping[str, Kind] | None = ...,
    keep_totals: bool = ...,
    output: Literal["polars"] = ...,
) -> pl.DataFrame: ...
@overload
def read(
    source: object,
    *,
    encoding: str | None = ...,
    separator: str | None = ...,
    decimal: Decimal | None = ...,
    date_order: DateOrder | None = ...,
    header_row: int | Literal["none"] | None = ...,
    sheet: str | int | None = ...,
    missing: str | Iterable[str] = ...,
    kind: Mapping[str, Kind] | None = ...,
    keep_totals: bool = ...,
    output: Output,
) -> Any: ...
def read(
    source: object,
    *,
    encoding: str | None = None,
    separator: str | None = None,
    decimal: Decimal | None = None,
    date_order: DateOrder | None = None,
    header_row: int | Literal["none"] | None = None,
    sheet: str | int | None = None,
    missing: str | Iterable[str] = (),
    kind: Mapping[str, Kind] | None = None,
    keep_totals: bool = False,
    output: Output = "polars",
) -> Any:
    """Read a file, several files, a folder of documents or a frame into a typed frame.

    What is not given is worked out from the data. Doubts become warnings, and input that could be
    misread raises `NearkinError`.

    Parameters
    ----------
    source : path, list of paths, open file, frame, array, dict of lists or list of rows
        A CSV, TSV, xlsx, Parquet, JSON or .npy file, perhaps gzipped; a folder of documents or of a
        table's parts; or a pandas, polars or Arrow table. Several files are joined by column name.
    encoding : str, optional
        Such as "utf-8" or "cp1251".
    separator : str, optional
        One character, or "tab".
    decimal : {".", ","}, optional
        The decimal mark.
    date_order : {"dmy", "mdy", "ymd"}, optional
        How to read a date such as 03/04/05.
    header_row : int or "none", optional
        The line with the column names, counted from 1.
    sheet : str or int, optional
        A workbook's sheet, by name or counted from 1.
    missing : str or list of str
        Cells that mean "no value", besides the usual spellings.
    kind : dict, optional
        For a column's name, how to read it: "number", "category", "date", "text", "vector", "id"
        or "empty".
    keep_totals : bool
        Keep rows that look like the totals or averages of others.
    output : {"polars", "pandas"}
        The kind of frame to return. As pandas, it keeps the index of a pandas `source`.

    Examples
    --------
    >>> import io, nearkin
    >>> nearkin.read(io.StringIO("town;rent\\nEly;1.250,50 €\\nRye;980,00 €")).rows()
    [('Ely', 1250.5), ('Rye', 980.0)]
    """
    check_output(output)
    markers = (missing,) if isinstance(missing, str | int | float) else tuple(missing)
    options = ReadOptions(
        encoding, separator, decimal, date_order, header_row, sheet, markers, keep_totals
    )
    table = read_table(source, options, kinds=kind)
    warn(doubt.message for doubt in table.doubts)
    return as_output(table.values, output, source, table=table)


def read_table(
    source: object,
    options: ReadOptions = _NO_OPTIONS,
    *,
    kinds: Mapping[str, Kind] | None = None,
    layout: Layout | None = None,
    required: Collection[str] = (),
    wanted: Callable[[Sequence[str]], Collection[str]] | None = None,
    keep_totals: bool = False,
) -> Table:
    """Read all of a source. With a `layout`, read it as the table of that layout was read.

    Without one, `wanted` is given the column names and picks those to be typed. The others stay
    text, with the kind "id", and cause neither a refusal nor a doubt.

    Rows that are the totals or averages of others are left out, with a doubt. A caller that answers
    row by row, or pairs the rows with anything else, needs `keep_totals`.
    """
    with open_sources(source, options, layout, kinds or {}) as sources:
        blocks = [merge(list(blocks_of())) for blocks_of in sources]
    if layout is None:
        blocks = join_by_name(blocks)
        typed = partial(_read_afresh, options=options, kinds=kinds or {}, wanted=wanted or list)
    else:
        typed = partial(_read_again, options=options, layout=layout, required=required)
        keep_totals |= is_first_version(layout)
    table, values = typed(blocks)
    if not (keep_totals or options.keep_totals):
        data = list(without_totals(blocks, values))
        # Read anew, since a total's label or size may have swayed a column's kind.
        if any(kept is not block for kept, block in zip(data, blocks, strict=True)):
            del table, values
            table, _ = typed(data)
    return table.with_kinds(kinds) if layout and kinds else table


def read_batches(
    source: object,
    options: ReadOptions = _NO_OPTIONS,
    *,
    layout: Layout,
    required: Collection[str] = (),
) -> Iterator[Table]:
    """The rows that `read_table` gives with `keep_totals`, a few megabytes at a time.

    Most files are gone through once. One whose cells could be read two ways is gone through to its
    end for evidence first, since its last line may show what its dates mean.
    """
    with open_sources(source, options, layout, {}) as opened:
        sources, firsts, schemas = zip(*map(_peek, opened), strict=True)
        rereader = _Rereader(firsts, schemas, options, layout, required)
        given = 0
        with suppress(TooEarlyError):
            rereader.reader.evidence.complete = False
            for numbered in _numbered(sources):
                yield rereader.table([numbered])
                given += 1
            return
        for number, block in _numbered(sources):
            rereader.study(number, block)
        rereader.reader.evidence.complete = True
        # The batches already given are read again: they keep their values, or else are refused.
        tables = (rereader.table([numbered]) for numbered in _numbered(sources))
        yield from islice(tables, given, None)


def _peek(blocks_of: Source) -> tuple[Source, Block, Schema]:
    """The source, from memory if it is a single block; its first block; and all of its columns."""
    blocks = blocks_of()
    first = next(blocks)
    schema, short = dict(first.cells.schema), True
    for block in blocks:
        schema, short = common_schema([schema, block.cells.schema]), False
        if not first.origin.ragged and all(schema[n] != pl.Null for n in first.origin.unnamed):
            break
    return (lambda: iter([first])) if short else blocks_of, first, schema


def _numbered(sources: Sequence[Source]) -> Iterator[tuple[int, Block]]:
    """Each block with its source's number. One without rows hands its notes to a neighbour."""
    for number, blocks_of in enumerate(sources):
        blocks = blocks_of()
        held = next(blocks)
        for block in blocks:
            if held.positions.is_empty() or block.positions.is_empty():
                held = merge([held, block])
            else:
                yield number, held
                held = block
        yield number, held


def _read_again(
    blocks: Sequence[Block], options: ReadOptions, layout: Layout, required: Collection[str]
) -> tuple[Table, list[pl.Series]]:
    schemas = [block.cells.schema for block in blocks]
    table = _Rereader(blocks, schemas, options, layout, required).table(list(enumerate(blocks)))
    return table, table.values.get_columns()


def _read_afresh(
    blocks: Sequence[Block],
    options: ReadOptions,
    kinds: Mapping[str, Kind],
    wanted: Callable[[Sequence[str]], Collection[str]],
) -> tuple[Table, list[pl.Series]]:
    """The table, and each column's values: numbers and dates even where it is left out."""
    names = blocks[0].cells.columns
    typed = set(wanted(names))
    given = {**blocks[0].origin.kinds, **checked_kinds(kinds, names)}
    inferred, doubts = infer_kinds(blocks, given, options.missing)
    formats = [
        new_format(name, kind, blocks, options, verbatim=name in given)
        for name, kind in inferred.items()
    ]
    # A column that is left out may still show how others are spelled, and which rows are totals.
    spare = [c for c in formats if c.name not in typed and c.kind in ("number", "date")]
    reader = ColumnReader(options, optional={column.name for column in spare})
    formats = [c if c.name in typed else ColumnFormat(c.name, "id") for c in formats]
    about = {doubt.column: (doubt,) for doubt in doubts if doubt.column in typed}
    read = reader.read(blocks, formats + spare)
    columns = [
        replace(column, doubts=about.get(column.format.name, ()) + column.doubts)
        for column in read[: len(formats)]
    ]
    schema = common_schema(block.cells.schema for block in blocks)
    cells = pl.concat(conform(block.cells, schema) for block in blocks)
    notes = tuple(note for block in blocks for note in block.notes)
    values = {column.format.name: column.values for column in read}
    return Table(cells, notes, columns, blocks, reader), list(values.values())


class _Rereader:
    """Reads blocks of several sources, known by their numbers, as a layout's table was read."""

    def __init__(
        self,
        firsts: Sequence[Block],
        schemas: Sequence[Schema],
        options: ReadOptions,
        layout: Layout,
        required: Collection[str],
    ):
        matches = [Match.of(*pair, layout, required) for pair in zip(firsts, schemas, strict=True)]
        self._matches = matches
        self._formats = [c for c in layout.columns if any(c.name in m.spellings for m in matches)]
        self._names = [column.name for column in self._formats]
        optional = set(self._names) - set(required) if required else set()
        self.reader = ColumnReader(options, layout, optional)
        self._unsaid = {number: match.notes for number, match in enumerate(matches)}
        self._spellings = matches[0].typed_cells(firsts[0]).columns
        self._schema = common_schema(self._cells(*pair).schema for pair in enumerate(firsts))
        self._cell_names = pair_names(self._names, list(self._schema))
        self._cell_names |= matches[0].spellings if firsts[0].origin.header else {}

    def study(self, number: int, block: Block) -> None:
        self.reader.study(self._matches[number].as_layout(block, self._names), self._formats)

    def table(self, numbered: Sequence[tuple[int, Block]]) -> Table:
        blocks = [self._matches[number].as_layout(block, self._names) for number, block in numbered]
        cells = pl.concat(conform(self._cells(*pair), self._schema) for pair in numbered)
        columns = self.reader.read(blocks, self._formats)
        notes = [note for n, block in numbered for note in block.notes + self._unsaid.pop(n, ())]
        return Table(cells, tuple(notes), columns, blocks, self.reader, self._cell_names)

    def _cells(self, number: int, block: Block) -> pl.DataFrame:
        """A block's cells, with the names that it shares with the first source spelled as there."""
        cells = self._matches[number].typed_cells(block)
        return cells.rename(
            {own: first for first, own in pair_names(self._spellings, cells.columns).items()}
        )
