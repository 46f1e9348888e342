"""Python values as columns, and records whose keys are the column names."""

import datetime
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from numbers import Real
from typing import Any

import numpy as np
import polars as pl

from nearkin.errors import NearkinError
from nearkin.reading import limits
from nearkin.reading.layout import Layout, is_first_version
from nearkin.reading.lists import from_matrix
from nearkin.reading.names import distinct_names, folded
from nearkin.reading.text import as_text, spell

# A table may always have this many cells, and beyond that this many for each value in it.
_SPARSITY_LIMITS = ((10**6, 500), (50 * 10**6, 50))
_MOST_UNSHARED_KEYS = 200
_REMEDY = (
    "Each key is a column: give the records the same keys, and move what varies into their values."
)
_ARRAYS = {np.ndarray, pl.Series}
_SEQUENCES = {list, tuple, *_ARRAYS}
_DTYPES: dict[frozenset[type], pl.DataType] = {
    frozenset(): pl.Null(),
    frozenset({str}): pl.String(),
    frozenset({bool}): pl.Boolean(),
    frozenset({int}): pl.Int64(),
    frozenset({float}): pl.Float64(),
    frozenset({int, float}): pl.Float64(),
    frozenset({datetime.date}): pl.Date(),
}


class SparsityCheck:
    """Counts the records of one source, and refuses it once its table would be all gaps.

    Every new key is a column in every row, so a small file can ask for a vast table.
    """

    def __init__(self, where: str):
        self._where = where
        self._keys: set[object] = set()
        self._rows = self._values = 0

    def add(self, keys: Collection[object], rows: int = 1, values: int | None = None) -> None:
        self._keys.update(keys)
        self._rows += rows
        self._values += len(keys) if values is None else values
        limits.check_columns(len(self._keys), self._where)
        cells = self._rows * len(self._keys)
        for most, factor in _SPARSITY_LIMITS:
            if cells > most and cells > factor * self._values:
                raise NearkinError(
                    f"{self._where} has {len(self._keys):,} different keys in {self._rows:,} "
                    f"records, so that under 1 cell in {factor} would be filled, which is the "
                    f"limit. {_REMEDY}"
                )


def check_keys_shared(records: Collection[Mapping[str, object]], where: str) -> None:
    """Refuse records whose keys are data, before each costs the inference of a column's kind."""
    counts = Counter(key for record in records for key in record)
    unshared = sum(count == 1 for count in counts.values())
    if len(records) > 1 and unshared > max(_MOST_UNSHARED_KEYS, 0.9 * len(counts)):
        raise NearkinError(
            f"{where} has {unshared:,} different keys that only one record uses, and the limit is "
            f"{_MOST_UNSHARED_KEYS}. {_REMEDY}"
        )


def frame_of(names: Sequence[object], columns: Sequence[pl.Series], where: str) -> pl.DataFrame:
    limits.check_columns(len(names), where)
    plain = (as_text(column) if column.dtype == pl.Object else column for column in columns)
    return pl.DataFrame(dict(zip(distinct_names(map(str, names)), plain, strict=True)))


def frame_of_records(
    records: Sequence[Mapping[Any, object]], where: str, layout: Layout | None
) -> pl.DataFrame:
    keys = dict.fromkeys(key for record in records for key in record)
    values = sum(map(len, records))
    if len({folded(str(key)) for key in keys}) < len(keys):
        # Keys that differ only by case or padding are one column, unless a record has both.
        first = {folded(str(key)): key for key in reversed(keys)}
        merged = [{first[folded(str(key))]: cell for key, cell in r.items()} for r in records]
        if sum(map(len, merged)) == values:
            return frame_of_records(merged, where, layout)
    if len(keys) * len(records) > 4 * values:
        return frame_of(list(keys), _sparse_columns(records, layout), where)
    columns = [column_of([record.get(key) for record in records], layout) for key in keys]
    return frame_of(list(keys), columns, where)


def _sparse_columns(
    records: Sequence[Mapping[Any, object]], layout: Layout | None
) -> list[pl.Series]:
    """A column for each key, in a time that depends on the values and not on the gaps."""
    filled: defaultdict[object, dict[int, object]] = defaultdict(dict)
    for row, record in enumerate(records):
        for key, cell in record.items():
            filled[key][row] = cell
    columns = []
    for cells in filled.values():
        places = np.full(len(records), len(cells), np.uint32)
        places[list(cells)] = range(len(cells))
        columns.append(column_of([*cells.values(), None], layout).gather(places))
    return columns


def column_of(cells: Sequence[Any], layout: Layout | None = None) -> pl.Series:
    """Python values as a typed column if they agree on a type, and else as text."""
    if any(issubclass(each, np.number | np.bool_) for each in set(map(type, cells))):
        cells = list(map(_plain_number, cells))
    types = set(map(type, cells)) - {type(None)}
    # The first reader took lists and arrays as Python prints them, and its models learned that.
    if types & _SEQUENCES and not is_first_version(layout):
        if (vectors := _vectors(cells)) is not None:
            return vectors
        cells = [np.asarray(c).tolist() if type(c) in _ARRAYS else c for c in cells]
    dtype = _DTYPES.get(frozenset(types))
    too_long = int in types and any(type(c) is int and not -(2**63) <= c < 2**63 for c in cells)
    if dtype is not None and not too_long:
        return pl.Series(cells, dtype=dtype, strict=False)
    return pl.Series([spell(cell) for cell in cells], dtype=pl.String)


def _vectors(cells: Sequence[Any]) -> pl.Series | None:
    """The cells as a block, if they make one. Lists of integers may be labels, and stay text."""
    filled = [cell for cell in cells if cell is not None]
    # NumPy would pad every string in lists of words to the longest.
    with suppress(ValueError, TypeError, LookupError):
        if isinstance(filled[0][0], Real) and (matrix := np.array(filled)).ndim == 2:
            is_filled = np.array([cell is not None for cell in cells])
            if matrix.dtype.kind == "f":
                return from_matrix(matrix.astype(np.float64, copy=False), is_filled)
            if matrix.dtype.kind in "iu" and type(filled[0]) in _ARRAYS:
                return from_matrix(matrix, is_filled)
    return None


def _plain_number(cell: object) -> object:
    """A float32 goes through its shortest spelling, so that it equals the 0.1 of a file."""
    if isinstance(cell, np.floating):
        return float(str(cell))
    return cell.item() if isinstance(cell, np.integer | np.bool_) else cell
