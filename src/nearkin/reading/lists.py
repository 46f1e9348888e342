"""Cells that hold lists of numbers, to and from matrices and text, at polars' speed."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

_MOST_SHOWN = 3


def entry_type(dtype: pl.DataType) -> pl.DataType:
    """The type of a list's entries, and Null for what is no list."""
    return dtype.inner if isinstance(dtype, pl.List | pl.Array) else pl.Null()  # type: ignore[return-value]


def from_matrix(matrix: np.ndarray, is_filled: NDArray[np.bool_]) -> pl.Series:
    """A column with the matrix's rows, in order, at the places that are filled."""
    rows = pl.Series(matrix)
    if is_filled.all():
        return rows
    return rows.gather(pl.Series(is_filled.cumsum() - 1).set(pl.Series(~is_filled), None))


def as_lists(cells: pl.Series) -> pl.Series:
    """Lists of floats from typed lists or from their text. An entry that is no number is null."""
    if entry_type(cells.dtype).is_numeric():
        return cells.cast(pl.List(pl.Float64))
    # NumPy prints with spaces and line breaks, and names the type of each scalar in a list.
    text = pl.first().str.replace_all(r"np\.\w+\(|\)|\r?\n", " ").str.strip_chars("[]({} ")
    mark = pl.coalesce(
        *(
            pl.when(pl.first().str.contains(m, literal=True)).then(pl.lit(m))
            for m in (";", ", ", ",")
        ),
        pl.lit(" "),
    )
    # A comma that is left once the entries are parted can only be a decimal mark.
    entry = pl.element().str.strip_chars().str.replace(",", ".", literal=True)
    numbers = entry.filter(entry != "").cast(pl.Float64, strict=False)
    lists = cells.to_frame("cells").select(text).select(pl.first().str.split(mark))
    return lists.to_series().list.eval(numbers)


def spelled_out(cells: pl.Series) -> pl.Series:
    """Lists of numbers as text, with every digit. Any other column comes back as it is."""
    if not entry_type(cells.dtype).is_numeric():
        return cells
    entries = cells.cast(pl.List(pl.String)).list.eval(pl.element().fill_null("null"))
    return ("[" + entries.list.join(", ") + "]").alias(cells.name)


def abridged(vector: Sequence[float]) -> str:
    """A vector for a person to glance at: its first entries, and how many there are."""
    if len(vector) <= _MOST_SHOWN:
        return f"[{', '.join(f'{entry:.6g}' for entry in vector)}]"
    return f"[{vector[0]:.2g}, {vector[1]:.2g}, …] ({len(vector)})"
