"""Vectors: lists of finite numbers, all of one length."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from nearkin.errors import NearkinError
from nearkin.reading.blocks import Block
from nearkin.reading.layout import ColumnFormat
from nearkin.reading.lists import as_lists, entry_type, from_matrix, spelled_out
from nearkin.reading.text import MISSING, as_text, blank_out, first_true, shown
from nearkin.wording import counted

_SAMPLE = 200
_MOST = 0.8


def are_vectors(cells: pl.Series) -> bool:
    """Whether filled cells, as typed lists or as text, are meant for vectors, sound or not."""
    cells = cells.gather_every(1 + len(cells) // _SAMPLE)
    bracketed = cells.str.contains(r"(?s)^\[.*\]$").sum() if cells.dtype == pl.String else 0
    if not (bracketed > len(cells) / 2 or entry_type(cells.dtype).is_numeric()):
        return False
    lists = as_lists(cells)
    lengths = lists.list.len().filter(lists.list.len() > 0)
    numbers = lists.explode(empty_as_null=False).drop_nulls()
    if not (lengths > 1).any() or len(numbers) < _MOST * int(lengths.sum()):
        return False
    # Whole numbers in lists of many lengths are tags or tokens.
    usual = lengths.mode().min()
    is_even = usual != 1 and (lengths == usual).sum() >= _MOST * len(lengths)
    return is_even or bool((numbers.drop_nans() % 1 > 0).any())


def read_vectors(
    column: ColumnFormat, blocks: Sequence[Block], markers: tuple[str, ...]
) -> tuple[ColumnFormat, pl.Series]:
    """The format with its width, and the values. A cell that is no such vector is refused."""
    parts = [_lists(block.column(column.name), markers) for block in blocks]
    width = column.width or pl.concat(part.list.len() for part in parts).drop_nulls().mode().min()
    if not isinstance(width, int):
        raise NearkinError(f"Column {column.name!r} holds no vector. Check --kind {column.name}.")
    values = pl.concat(_checked(column, width, *pair) for pair in zip(blocks, parts, strict=True))
    return replace(column, width=width), values


def _lists(cells: pl.Series, markers: tuple[str, ...]) -> pl.Series:
    """With null for a gap, which an empty list is too, and one that is NaN throughout."""
    if not entry_type(cells.dtype).is_numeric():
        cells = blank_out(as_text(cells).str.strip_chars(), (*MISSING, "None", *markers))
    lists = as_lists(cells)
    is_gap = lists.list.eval(pl.element().is_nan().fill_null(False)).list.all().fill_null(False)
    return pl.select(pl.when(~is_gap).then(lists)).to_series() if is_gap.any() else lists


def _checked(column: ColumnFormat, width: int, block: Block, lists: pl.Series) -> pl.Series:
    def refusal(row: int, fault: str) -> NearkinError:
        cell = shown(as_text(spelled_out(block.column(column.name)[row : row + 1]))[0])
        other = "" if column.width else f" If these are no vectors, give --kind {column.name}=text."
        return NearkinError(
            f"{block.place(row)}: {cell} in column {column.name!r} {fault}. "
            f"Mend the cell, or leave it empty.{other}"
        )

    is_finite = lists.list.eval(pl.element().is_finite().fill_null(False))
    if (row := first_true(~is_finite.list.all())) is not None:
        place = is_finite[row].arg_min() + 1
        raise refusal(row, f"has an entry that is not a finite number, at place {place:,}")
    if (row := first_true(lists.list.len() != width)) is not None:
        others = "the stored rows have" if column.width else "the others have"
        raise refusal(row, f"has {counted(len(lists[row]), 'number')}, but {others} {width:,}")
    matrix = lists.drop_nulls().explode(empty_as_null=False).to_numpy().reshape(-1, width)
    return from_matrix(np.ascontiguousarray(matrix), lists.is_not_null().to_numpy())
