"""Tables that arrive typed: frames, arrays, lists and Parquet files."""

import datetime
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl
from narwhals.dependencies import is_pandas_like_dataframe, is_pandas_like_series

from nearkin.errors import NearkinError
from nearkin.reading import limits
from nearkin.reading.blocks import Block, Origin, positions_of
from nearkin.reading.formats.streams import File
from nearkin.reading.names import distinct_names, folded
from nearkin.reading.text import as_text, spell

_NAME = "the table"
_BLOCK_CELLS = 2**21
_POLARS_FAILURES = (pl.exceptions.PolarsError, pl.exceptions.PanicException)
_DTYPES: dict[frozenset[type], pl.DataType] = {
    frozenset(): pl.Null(),
    frozenset({str}): pl.String(),
    frozenset({bool}): pl.Boolean(),
    frozenset({int}): pl.Int64(),
    frozenset({float}): pl.Float64(),
    frozenset({int, float}): pl.Float64(),
    frozenset({datetime.date}): pl.Date(),
}


def read_parquet(file: File) -> Iterator[Block]:
    origin = Origin(file.name)
    notes: tuple[str, ...] = (f"{file.name}: Parquet.",)
    try:
        scan = pl.scan_parquet(file.path.absolute(), glob=False, hive_partitioning=False)
        names = scan.collect_schema().names()
        limits.check_columns(len(names), file.name)
        step = _BLOCK_CELLS // max(len(names), 16)
        rows, packed = scan.select(pl.len()).collect().item(), file.path.stat().st_size
        # A byte a cell is known from the footer. Long cells show only as they are unpacked.
        limits.check_unpacked(rows * len(names), packed, file.name)
        unpacked = 0
        for start in range(0, rows, step):
            cells = _frame(names, scan.slice(start, step).collect().get_columns())
            unpacked += int(cells.estimated_size())
            limits.check_unpacked(unpacked, packed, file.name)
            yield Block(origin, cells, positions_of(cells, start), notes)
            notes = ()
    except (*_POLARS_FAILURES, OSError) as error:
        raise NearkinError(
            f"{file.name} is a damaged Parquet file. Save or copy it again."
        ) from error


def read_in_memory(data: Any) -> Block:
    try:
        origin, cells = _unpacked(data)
    except NearkinError:
        raise
    except (*_POLARS_FAILURES, TypeError, ValueError, RecursionError) as error:
        cause = str(error).partition("\n")[0]
        raise NearkinError(f"Cannot read this {type(data).__name__} as a table: {cause}") from error
    return Block(origin, cells, positions_of(cells))


def frame_of_records(records: Sequence[Mapping[Any, object]], where: str) -> pl.DataFrame:
    keys = dict.fromkeys(key for record in records for key in record)
    limits.check_columns(len(keys), where)
    if len({folded(str(key)) for key in keys}) < len(keys):
        # Keys that differ only by case or padding are one column, unless a record has both.
        first = {folded(str(key)): key for key in reversed(keys)}
        merged = [{first[folded(str(key))]: cell for key, cell in r.items()} for r in records]
        if sum(map(len, merged)) == sum(map(len, records)):
            return frame_of_records(merged, where)
    return _frame(list(keys), [_column([record.get(key) for record in records]) for key in keys])


def _unpacked(data: Any) -> tuple[Origin, pl.DataFrame]:
    if is_pandas_like_dataframe(data):
        columns = [_from_pandas(data.iloc[:, position]) for position in range(data.shape[1])]
        if list(data.columns) == list(range(len(columns))):
            return _without_names(columns)
        return Origin(_NAME), _frame(list(data.columns), columns)
    if is_pandas_like_series(data):
        return _single(_from_pandas(data))
    if isinstance(data, pl.Series):
        return _single(data)
    if isinstance(data, pl.LazyFrame) or hasattr(data, "__arrow_c_stream__"):
        frame = data.collect() if isinstance(data, pl.LazyFrame) else pl.DataFrame(data)
        return Origin(_NAME), _frame(frame.columns, frame.get_columns())
    if isinstance(data, Mapping):
        if all(np.isscalar(value) or not hasattr(value, "__len__") for value in data.values()):
            return _unpacked([data])
        return Origin(_NAME), _frame(list(data), [_column(list(cells)) for cells in data.values()])
    if isinstance(data, np.ma.MaskedArray):
        return _from_list(data.tolist())
    if isinstance(data, np.ndarray):
        return _from_array(np.asarray(data))
    if isinstance(data, list | tuple | Iterator):
        return _from_list(list(data))
    raise NearkinError(
        f"Cannot read a table from {type(data).__name__}. Give a path, a pandas, polars or Arrow "
        "frame, a 2-D array, or a list of dicts or strings."
    )


def _from_array(array: np.ndarray) -> tuple[Origin, pl.DataFrame]:
    if array.dtype.names:
        return _unpacked({name: array[name] for name in array.dtype.names})
    if array.ndim == 1:
        return _from_list(array.tolist())
    if array.ndim != 2:
        raise NearkinError(
            f"An array of rows has 2 dimensions, but this one has shape {array.shape}."
        )
    limits.check_columns(array.shape[1], _NAME)
    return _without_names([_from_numpy(column) for column in array.T])


def _from_list(rows: Sequence[Any]) -> tuple[Origin, pl.DataFrame]:
    if all(isinstance(row, Mapping) for row in rows):
        return Origin(_NAME), frame_of_records(rows, _NAME)
    if not all(isinstance(row, list | tuple | np.ndarray) for row in rows):
        return _single(_column(rows))
    for position, row in enumerate(rows):
        if len(row) != len(rows[0]):
            raise NearkinError(
                f"Row {position} has {len(row)} cells, but row 0 has {len(rows[0])}."
            )
    return _without_names([_column(cells) for cells in zip(*rows, strict=True)])


def _single(column: pl.Series) -> tuple[Origin, pl.DataFrame]:
    if column.dtype not in (pl.String, pl.Null):
        raise NearkinError(
            "A flat list or array must hold texts. Give other values as rows and columns: "
            "[[1, 2]] is one row, and [[1], [2]] is one column."
        )
    return Origin(_NAME, header=False, kinds={"text": "text"}), _frame(["text"], [column])


def _without_names(columns: Sequence[pl.Series]) -> tuple[Origin, pl.DataFrame]:
    return Origin(_NAME, header=False), _frame([""] * len(columns), columns)


def _frame(names: Sequence[object], columns: Sequence[pl.Series]) -> pl.DataFrame:
    limits.check_columns(len(names), _NAME)
    plain = (as_text(column) if column.dtype == pl.Object else column for column in columns)
    return pl.DataFrame(dict(zip(distinct_names(map(str, names)), plain, strict=True)))


def _from_pandas(column: Any) -> pl.Series:
    """Column by column, since a whole frame converts only with pyarrow and without mixed cells."""
    if isinstance(column.dtype, np.dtype) and column.dtype.kind != "O":
        return _from_numpy(column.to_numpy())
    return _column(column.astype(object).where(column.notna(), None).tolist())


def _from_numpy(column: np.ndarray) -> pl.Series:
    if column.dtype.kind in "mM":
        return pl.Series(column.astype(f"{column.dtype.kind}8[us]"))
    if column.dtype.kind in "biuf" and column.dtype.isnative and column.itemsize <= 8:
        return pl.Series(column.copy())
    return _column(column.tolist())


def _column(cells: Sequence[object]) -> pl.Series:
    """Python values as a typed column if they agree on a type, and else as text."""
    if any(issubclass(each, np.number | np.bool_) for each in set(map(type, cells))):
        cells = list(map(_plain_number, cells))
    types = set(map(type, cells)) - {type(None)}
    dtype = _DTYPES.get(frozenset(types))
    if dtype is not None and not (int in types and any(map(_is_too_long, cells))):
        return pl.Series(cells, dtype=dtype, strict=False)
    return pl.Series([spell(cell) for cell in cells], dtype=pl.String)


def _plain_number(cell: object) -> object:
    """A float32 goes through its shortest spelling, so that it equals the 0.1 of a file."""
    if isinstance(cell, np.floating):
        return float(str(cell))
    return cell.item() if isinstance(cell, np.integer | np.bool_) else cell


def _is_too_long(cell: object) -> bool:
    return isinstance(cell, int) and not -(2**63) <= cell < 2**63
