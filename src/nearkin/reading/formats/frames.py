"""Tables that arrive typed: frames, arrays and lists."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from nearkin.errors import NearkinError
from nearkin.reading import limits
from nearkin.reading.blocks import IN_MEMORY, Block, Origin, positions_of
from nearkin.reading.columns.vectors import are_vectors
from nearkin.reading.formats.arrow import POLARS_FAILURES, PandasMetadata, allowing_offsets, plain
from nearkin.reading.formats.periods import period_starts
from nearkin.reading.formats.records import SparsityCheck, column_of, frame_of, frame_of_records
from nearkin.reading.layout import Kind, Layout, is_first_version
from nearkin.reading.names import made_up_name
from nearkin.reading.text import as_text


def read_in_memory(data: Any, layout: Layout | None) -> Block:
    try:
        origin, cells = _unpacked(data, layout)
    except NearkinError:
        raise
    except (*POLARS_FAILURES, TypeError, ValueError, RuntimeError) as error:
        cause = str(error).partition("\n")[0]
        raise NearkinError(f"Cannot read this {type(data).__name__} as a table: {cause}") from error
    return Block(origin, cells, positions_of(cells))


def typed_table(
    source: str,
    names: Sequence[object],
    columns: Sequence[pl.Series],
    *,
    index: Collection[object] = (),
    categoricals: Collection[object] = (),
) -> tuple[Origin, pl.DataFrame]:
    """The columns as a table, with the kinds that their container settles."""
    cells = frame_of(names, columns, source)
    kinds: dict[str, Kind] = {}
    for name, column in zip(names, cells, strict=True):
        if name in index:
            kinds[column.name] = "id"
        elif name in categoricals or isinstance(column.dtype, pl.Categorical | pl.Enum):
            kinds |= {column.name: "category"} if _holds_figures(column) else {}
    return Origin(source, kinds=kinds), cells


def _holds_figures(categorical: pl.Series) -> bool:
    """Texts and dates are made categorical to save memory, and are still texts and dates."""
    levels = as_text(categorical.alias("").unique()).drop_nulls()
    figures = levels.str.contains(r"^\W*\d+([.,]\d+)?(e[-+]?\d+)?\W*$").sum()
    return figures > 0 and figures >= len(levels) / 2


def _unpacked(data: Any, layout: Layout | None) -> tuple[Origin, pl.DataFrame]:
    # Slow to import, and most commands do without it.
    from narwhals.dependencies import is_pandas_like_dataframe, is_pandas_like_series

    if is_pandas_like_dataframe(data):
        return _from_pandas_frame(data, layout)
    if is_pandas_like_series(data):
        return _single(_from_pandas(data, layout))
    if isinstance(data, pl.Series):
        return _single(data)
    if isinstance(data, pl.LazyFrame | pl.DataFrame):
        frame = data.collect() if isinstance(data, pl.LazyFrame) else data
        return typed_table(IN_MEMORY, frame.columns, list(map(plain, frame)))
    if hasattr(data, "__arrow_c_stream__"):
        return _from_arrow(data)
    if isinstance(data, Mapping):
        if all(np.isscalar(value) or not hasattr(value, "__len__") for value in data.values()):
            return _from_list([data], layout)
        columns = [column_of(list(cells), layout) for cells in data.values()]
        categoricals = [name for name, cells in data.items() if _is_categorical(cells)]
        return typed_table(IN_MEMORY, list(data), columns, categoricals=categoricals)
    if isinstance(data, np.ma.MaskedArray):
        return _from_list(data.tolist(), layout)
    if isinstance(data, np.ndarray):
        return _from_array(np.asarray(data), layout)
    if isinstance(data, list | tuple | Iterator):
        return _from_list(list(data), layout)
    raise NearkinError(
        f"Cannot read a table from {type(data).__name__}. Give a path, a pandas, polars or Arrow "
        "frame, a 2-D array, or a list of dicts or strings."
    )


def _from_pandas_frame(data: Any, layout: Layout | None) -> tuple[Origin, pl.DataFrame]:
    given = [data.iloc[:, position] for position in range(data.shape[1])]
    # The first reader took a period as it is printed, which makes a year a number.
    dated = not is_first_version(layout)
    columns = [
        _from_periods(c)
        if dated and str(c.dtype).startswith("period[")
        else _from_pandas(c, layout)
        for c in given
    ]
    numbered = list(data.columns) == list(range(len(columns)))
    names = [made_up_name(n) for n in range(len(columns))] if numbered else list(data.columns)
    categoricals = [n for n, column in zip(names, given, strict=True) if _is_categorical(column)]
    origin, cells = typed_table(IN_MEMORY, names, columns, categoricals=categoricals)
    return replace(origin, header=not numbered), cells


def _from_arrow(data: Any) -> tuple[Origin, pl.DataFrame]:
    """Any Arrow stream gives its columns, and pyarrow's also show their schema."""
    schema: Any = getattr(data, "schema", None)
    fields = list(schema) if hasattr(schema, "pandas_metadata") else []
    pandas = PandasMetadata.parse((schema.metadata or {}).get(b"pandas") if fields else None)
    with allowing_offsets(" ".join(str(field.type) for field in fields)):
        frame = pl.DataFrame(data)
        columns = list(map(plain, frame))
    counted = pandas.counted_index(frame.columns, frame.height)
    return typed_table(
        IN_MEMORY,
        [*frame.columns, *counted],
        [*columns, *map(pl.Series, counted.values())],
        index={*pandas.index, *counted},
        categoricals={field.name for field in fields if _is_categorical(field)},
    )


def _is_categorical(column: Any) -> bool:
    """Whether a column of any library is, by the name of its type."""
    dtype = getattr(column, "dtype", getattr(column, "type", ""))
    return str(dtype).startswith(("category", "dictionary<", "Categorical", "Enum"))


def _from_periods(column: Any) -> pl.Series:
    counts = pl.Series(column.array.asi8).set(pl.Series(column.isna().to_numpy()), None)
    return period_starts(counts, column.array.freqstr)


def _from_array(array: np.ndarray, layout: Layout | None) -> tuple[Origin, pl.DataFrame]:
    if array.dtype.names:
        return _unpacked({name: array[name] for name in array.dtype.names}, layout)
    if array.ndim == 1:
        return _from_list(array.tolist(), layout)
    if array.ndim != 2:
        raise NearkinError(
            f"An array of rows has 2 dimensions, but this one has shape {array.shape}."
        )
    limits.check_columns(array.shape[1], IN_MEMORY)
    return _without_names([_from_numpy(column, layout) for column in array.T])


def _from_list(rows: Sequence[Any], layout: Layout | None) -> tuple[Origin, pl.DataFrame]:
    if all(isinstance(row, Mapping) for row in rows):
        sparsity = SparsityCheck(IN_MEMORY)
        for row in rows:
            sparsity.add(row)
        return Origin(IN_MEMORY), frame_of_records(rows, IN_MEMORY, layout)
    if not all(isinstance(row, list | tuple | np.ndarray) for row in rows):
        return _single(column_of(rows))
    for position, row in enumerate(rows):
        if len(row) != len(rows[0]):
            raise NearkinError(
                f"Row {position} has {len(row)} cells, but row 0 has {len(rows[0])}."
            )
    return _without_names([column_of(cells, layout) for cells in zip(*rows, strict=True)])


def _single(column: pl.Series) -> tuple[Origin, pl.DataFrame]:
    if are_vectors(column.drop_nulls()):
        return Origin(IN_MEMORY, header=False), pl.DataFrame({"vector": column})
    if column.dtype not in (pl.String, pl.Null):
        raise NearkinError(
            "A flat list or array must hold texts. Give other values as rows and columns: "
            "[[1, 2]] is one row, and [[1], [2]] is one column."
        )
    return Origin(IN_MEMORY, header=False, kinds={"text": "text"}), pl.DataFrame({"text": column})


def _without_names(columns: Sequence[pl.Series]) -> tuple[Origin, pl.DataFrame]:
    return Origin(IN_MEMORY, header=False), frame_of([""] * len(columns), columns, IN_MEMORY)


def _from_pandas(column: Any, layout: Layout | None) -> pl.Series:
    """Column by column, since a whole frame converts only with pyarrow and without mixed cells."""
    if isinstance(column.dtype, np.dtype) and column.dtype.kind != "O":
        return _from_numpy(column.to_numpy(), layout)
    if str(column.dtype).startswith("extension<"):
        return plain(pl.Series(column.array.__arrow_array__()))
    return column_of(column.astype(object).where(column.notna(), None).tolist(), layout)


def _from_numpy(column: np.ndarray, layout: Layout | None) -> pl.Series:
    if column.dtype.kind in "mM":
        return pl.Series(column.astype(f"{column.dtype.kind}8[us]"))
    if column.dtype.kind in "biuf" and column.dtype.isnative and column.itemsize <= 8:
        return pl.Series(column.copy())
    return column_of(column.tolist(), layout)
