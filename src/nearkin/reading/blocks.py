"""Rows of cells as typed, with where they came from: what every format hands on."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from typing import TypeVar

import polars as pl

from nearkin.reading.layout import Kind
from nearkin.reading.lists import entry_type
from nearkin.reading.text import as_text

Schema = dict[str, pl.DataType]
In = TypeVar("In")
Out = TypeVar("Out")

IN_MEMORY = "the table"
"""The name of a source that is no file."""

_ROWS_WORTH_THREADS = 20_000


@dataclass(frozen=True)
class Doubt:
    """Something that was read one way and could be meant another."""

    column: str | None
    message: str


@dataclass(frozen=True)
class Origin:
    """What holds for a whole source."""

    name: str
    unit: str = "row"
    """What its positions count, in messages."""
    header: bool = True
    separator: str | None = None
    encoding: str | None = None
    unnamed: frozenset[str] = frozenset()
    """Columns that may be no more than a stray separator, and are dropped if they are empty."""
    kinds: Mapping[str, Kind] = field(default_factory=dict)
    """Kinds that the format itself settles."""
    documents: bool = False
    ragged: bool = False
    """Whether any row may bring a new column, or a cell of another type."""
    sheet: str | None = None

    def places(self, positions: Sequence[object], most: int = 3) -> str:
        listed = ", ".join(map(str, positions[:most]))
        rest = f" and {len(positions) - most:,} more" if len(positions) > most else ""
        return f"{self.unit}{'s' * (len(positions) > 1)} {listed}{rest}"


@dataclass(frozen=True)
class Block:
    """Consecutive rows of one source."""

    origin: Origin
    cells: pl.DataFrame
    positions: pl.Series
    notes: tuple[str, ...] = ()
    doubts: tuple[Doubt, ...] = ()

    def column(self, name: str) -> pl.Series:
        # Without its name, which polars would take for a pattern if it looked like `^a$`.
        return self.cells.get_column(name).alias("")

    def place(self, row: int) -> str:
        return f"{self.origin.name}, {self.origin.unit} {self.positions[row]}"


def is_saved_index(name: str) -> bool:
    """Whether this is what pandas or Dask call a row index that had no name when they save it."""
    return bool(re.fullmatch(r"__index_level_\d+__|__null_dask_index__", name))


def common_encoding(encodings: Iterable[str | None]) -> str | None:
    """The encoding to remember of several files. Unicode shows itself, and so counts last."""
    names = dict.fromkeys(filter(None, encodings))
    telling = [name for name in names if name not in ("ascii", "utf-8", "utf-8-sig", "utf-16")]
    return None if len(telling) > 1 else next(iter(telling or names), None)


def for_each_column(
    work: Callable[[In], Out], columns: Iterable[In], blocks: Sequence[Block]
) -> list[Out]:
    """polars works through one column on one core, but lets go of the interpreter while it does."""
    if sum(block.cells.height for block in blocks) < _ROWS_WORTH_THREADS:
        return list(map(work, columns))
    with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
        return list(pool.map(work, columns))


def positions_of(cells: pl.DataFrame, start: int = 0) -> pl.Series:
    """Positions for rows that follow one another."""
    return pl.int_range(start, start + cells.height, eager=True)


def common_schema(schemas: Iterable[Mapping[str, pl.DataType]]) -> Schema:
    """Every column, in order of appearance, with a type that holds all of its cells."""
    common: Schema = {}
    for schema in schemas:
        for name, dtype in schema.items():
            common[name] = _common_type(common.get(name, dtype), dtype)
    return common


def _common_type(one: pl.DataType, other: pl.DataType) -> pl.DataType:
    if one == other or pl.Null in (one, other):
        return other if one == pl.Null else one
    if entry_type(one).is_float() and entry_type(other).is_float():
        return pl.List(pl.Float64)
    return pl.Float64() if {one, other} == {pl.Int64(), pl.Float64()} else pl.String()


def conform(cells: pl.DataFrame, schema: Schema) -> pl.DataFrame:
    """The cells with exactly these columns and types."""
    if list(cells.schema.items()) == list(schema.items()):
        return cells
    present = cells.to_dict()
    absent = pl.repeat(None, cells.height, eager=True)
    columns = {name: present.get(name, absent).alias("") for name in schema}
    return pl.DataFrame(
        {
            name: as_text(column) if schema[name] == pl.String else column.cast(schema[name])
            for name, column in columns.items()
        }
    )


def merge(blocks: Sequence[Block]) -> Block:
    """The blocks of one source as a single one."""
    schema = common_schema(block.cells.schema for block in blocks)
    return replace(
        blocks[0],
        cells=pl.concat(conform(block.cells, schema) for block in blocks),
        positions=pl.concat(block.positions for block in blocks),
        notes=tuple(note for block in blocks for note in block.notes),
        doubts=tuple(doubt for block in blocks for doubt in block.doubts),
    )
