"""Handing a frame back as polars or as pandas. pandas is optional, and pyarrow is never needed."""

from collections.abc import Collection, Sequence
from importlib import import_module
from typing import Any, Literal, get_args

import numpy as np
import polars as pl

from nearkin.errors import NearkinError, suggest
from nearkin.reading.table import Table

Output = Literal["polars", "pandas"]


def check_output(output: object) -> None:
    """Ask early, to be refused before the work."""
    if not isinstance(output, str) or output not in get_args(Output):
        hint = suggest(str(output), get_args(Output))
        raise NearkinError(f"`output=` cannot be {output!r}. {hint}")
    if output == "pandas":
        _pandas()


def as_output(
    frame: pl.DataFrame,
    output: Output,
    source: Any = None,
    *,
    table: Table | None = None,
    rows: Sequence[int] | None = None,
    passes_cells: bool = False,
    changed: Collection[str] = (),
) -> Any:
    """The frame in the library that was asked for. A pandas `source` lends it its index.

    `table` is the source as read, and `rows` the place in it of each of the frame's lines.
    `passes_cells` says that the frame begins with the table's cells, for which a pandas source
    gets its own columns back. In those that have `changed`, the changed cells are the frame's.
    """
    check_output(output)
    if output == "polars":
        return frame
    pd = _pandas()
    if not isinstance(source, pd.DataFrame | pd.Series):
        return _converted(frame)
    if table is None:
        # Only the table knows which rows were left out, and how many columns are the user's.
        if rows is not None or passes_cells or frame.height != len(source):
            raise ValueError("Lining these rows up with their source needs its table.")
        return _converted(frame).set_axis(source.index)
    positions = table.positions.to_numpy()
    if rows is not None:
        positions = positions[np.asarray(rows, np.intp)]
    if len(positions) != frame.height:
        raise ValueError(f"A frame of {frame.height} lines cannot stand for {len(positions)} rows.")
    if not passes_cells:
        return _converted(frame).set_axis(source.index.take(positions))
    own = source.take(positions)
    if isinstance(own, pd.Series):
        own = own.to_frame(table.cells.columns[0] if own.name is None else own.name)
    places = {str(name).strip(): place for place, name in enumerate(own.columns)}
    if not places.keys() >= set(changed):
        return _converted(frame).set_axis(own.index)
    for name in changed:
        column = own.iloc[:, places[name]]
        own.isetitem(places[name], _updated(column, table.cells[name], frame[name]))
    return _beside(own, _converted(frame[:, table.cells.width :]))


def _updated(own: Any, old: pl.Series, new: pl.Series) -> Any:
    """A cell that another row had is that row's own object, which polars may not hold."""
    rows = new.ne_missing(old).arg_true()
    known = old.to_frame("cell").with_row_index().unique("cell", keep="first")
    found = new.gather(rows).to_frame("cell").join(known, "cell", "left", maintain_order="left")
    cells, is_new = own.array.copy(), found["index"].is_null()
    cells[rows.filter(~is_new).to_numpy()] = own.array.take(found["index"].drop_nulls().to_numpy())
    if is_new.any():
        fresh = _pandas().Series(_column(found["cell"].filter(is_new))).astype(own.dtype)
        cells[rows.filter(is_new).to_numpy()] = fresh.array
    return _pandas().Series(cells, own.index, own.dtype)


def _pandas() -> Any:
    try:
        return import_module("pandas")
    except ImportError as error:
        raise NearkinError("`output='pandas'` needs pandas. Run: pip install pandas") from error


def _beside(own: Any, ours: Any) -> Any:
    pd = _pandas()

    # The table may know a column by another name than the user's, as it does a Series.
    def free(name: str) -> str:
        return free(f"nearkin_{name}") if name in own.columns.get_level_values(0) else name

    levels = [list(map(free, ours.columns))] + [[""] * ours.shape[1]] * (own.columns.nlevels - 1)
    ours.columns = pd.MultiIndex.from_arrays(levels) if len(levels) > 1 else levels[0]
    # By position, since labels may repeat.
    joined = pd.concat([own.reset_index(drop=True), ours], axis=1)
    joined.columns = joined.columns.set_names(own.columns.names)
    return joined.set_axis(own.index)


def _converted(frame: pl.DataFrame) -> Any:
    columns = {column.name: _column(column.alias("")) for column in frame}
    return _pandas().DataFrame(columns, index=range(frame.height))


def _column(column: pl.Series) -> Any:
    pd, dtype = _pandas(), column.dtype
    if dtype == pl.String:
        return pd.Series(column.to_list(), dtype=str)
    if isinstance(dtype, pl.Enum):
        return pd.Categorical(column.to_list(), dtype.categories.to_list())
    if dtype == pl.Categorical:
        return pd.Categorical(column.to_list())
    if isinstance(dtype, pl.Datetime) and dtype.time_zone:
        return pd.Series(column.to_numpy()).dt.tz_localize("UTC").dt.tz_convert(dtype.time_zone)
    if dtype.is_float() or dtype in (pl.Date, pl.Datetime, pl.Duration):
        return column.to_numpy()
    if dtype == pl.Boolean or (dtype.is_integer() and dtype not in (pl.Int128, pl.UInt128)):
        values = column.fill_null(strategy="zero").to_numpy()
        masked = pd.arrays.BooleanArray if dtype == pl.Boolean else pd.arrays.IntegerArray
        return masked(values, column.is_null().to_numpy()) if column.has_nulls() else values
    return pd.Series(column.to_list(), dtype=object)
