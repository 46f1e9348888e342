"""A table as read: its values, its cells as typed, and the account of how it was read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import get_args

import polars as pl

from nearkin.errors import NearkinError, suggest
from nearkin.reading.blocks import Block, Doubt
from nearkin.reading.columns.values import Column, ColumnReader, new_format
from nearkin.reading.layout import READER_VERSION, Kind, Layout
from nearkin.reading.names import resolve
from nearkin.reading.places import Places
from nearkin.reading.totals import without_totals


@dataclass(frozen=True, eq=False)
class Table:
    cells: pl.DataFrame
    """The rows as the user typed them: strings from delimited text, and else their own types."""
    notes: tuple[str, ...]
    """How each source was read."""
    _columns: Sequence[Column] = field(repr=False)
    _blocks: Sequence[Block] = field(repr=False)
    _reader: ColumnReader = field(repr=False)
    _spellings: Mapping[str, str] = field(default_factory=dict, repr=False)
    """For a layout's columns, their names among the cells."""

    @cached_property
    def values(self) -> pl.DataFrame:
        """The same rows, typed and trimmed, with null for what is missing."""
        return pl.DataFrame({column.format.name: column.values for column in self._columns})

    @cached_property
    def all_values(self) -> pl.DataFrame:
        """As `values`, but with the few cells of a column that was left out as "empty"."""
        empty: dict[str, Kind] = {c.name: "id" for c in self.layout.columns if c.kind == "empty"}
        return self.with_kinds(empty).values if empty else self.values

    @cached_property
    def layout(self) -> Layout:
        origin = self._blocks[0].origin
        formats = tuple(column.format for column in self._columns)
        return Layout(formats, origin.header, origin.separator, origin.encoding, READER_VERSION)

    @property
    def doubts(self) -> tuple[Doubt, ...]:
        parts: list[Block | Column] = [*self._blocks, *self._columns]
        return tuple(doubt for part in parts for doubt in part.doubts)

    @property
    def documents(self) -> bool:
        """Whether the rows are the documents of a folder."""
        return all(block.origin.documents for block in self._blocks)

    @property
    def positions(self) -> pl.Series:
        """Where each row stands in its source. A frame's rows are counted from 0."""
        return pl.concat(block.positions for block in self._blocks)

    @cached_property
    def places(self) -> Places:
        return Places.of(self._blocks)

    def totals(self) -> tuple[pl.Series, list[Doubt]]:
        """For a table that was read with its rows of totals: which those are, and what to say."""
        data = without_totals(self._blocks, self.values.get_columns())
        pairs = list(zip(self._blocks, data, strict=True))
        marks = (~whole.positions.is_in(rest.positions.implode()) for whole, rest in pairs)
        return pl.concat(marks), [
            d for whole, rest in pairs for d in rest.doubts[len(whole.doubts) :]
        ]

    def typed_columns(self) -> dict[str, Column]:
        """The columns whose kind is known, by their names among the cells."""
        typed = (c for c in self._columns if c.format.name not in self._reader.spare)
        return {self._spellings.get(c.format.name, c.format.name): c for c in typed}

    def conventions(self) -> tuple[list[str], list[str]]:
        """The decimal marks and date orders that were given, and those that are likely."""
        return self._reader.evidence.conventions(self._blocks[-1].origin)

    def column(self, name: str) -> str:
        """The column that a user means by `name`, which may differ in letter case and padding."""
        return resolve(name, [column.format.name for column in self._columns])

    def with_kinds(self, kinds: Mapping[str, Kind]) -> "Table":
        """The table with these columns read again from their cells. Categories stay as typed."""
        chosen = checked_kinds(kinds, self.values.columns)
        reader = self._reader.without_layout()
        formats = [
            new_format(name, kind, self._blocks, reader.options, verbatim=True)
            for name, kind in chosen.items()
        ]
        again = dict(zip(chosen, reader.read(self._blocks, formats), strict=True))
        return replace(self, _columns=[again.get(old.format.name, old) for old in self._columns])


def checked_kinds(kinds: Mapping[str, Kind], names: Sequence[str]) -> dict[str, Kind]:
    """The kinds that a user gave, under the table's own spelling of each name."""
    for name, kind in kinds.items():
        if kind not in get_args(Kind):
            hint = suggest(str(kind), get_args(Kind))
            raise NearkinError(f"--kind {name}={kind} names no kind. {hint}")
    return {resolve(name, names): kind for name, kind in kinds.items()}
