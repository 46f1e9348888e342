"""NumPy's `.npy` files, alone or beside a table that has a row for each of theirs."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from tokenize import TokenError

import numpy as np
import polars as pl

from nearkin.errors import NearkinError
from nearkin.reading.blocks import Block, positions_of
from nearkin.reading.formats.frames import read_in_memory
from nearkin.reading.formats.streams import File
from nearkin.reading.names import pair_names

MAGIC = b"\x93NUMPY"

_BLOCK_BYTES = 2**24


def read_npy(file: File) -> Iterator[Block]:
    """Columns, as the array would give in memory. A flat one is the column `label`."""
    array = _mapped(file)
    notes: tuple[str, ...] = (f"{file.name}: a NumPy array of shape {array.shape}.",)
    step = max(1, _BLOCK_BYTES * len(array) // array.nbytes)
    for start in range(0, len(array), step):
        rows = np.array(array[start : start + step])
        is_flat = rows.ndim == 1 and not rows.dtype.names
        block = read_in_memory({"label": rows} if is_flat else rows, None)
        origin = replace(block.origin, name=file.name)
        yield Block(origin, block.cells, positions_of(block.cells, start), notes)
        notes = ()


def holds_matrix(file: File) -> bool:
    if file.start(len(MAGIC)) != MAGIC:
        return False
    array = _mapped(file)
    return array.ndim == 2 and array.dtype.kind in "iuf"


def with_vectors(blocks: Iterable[Block], file: File, name: str) -> Iterator[Block]:
    """A table's blocks, with the rows of a matrix as one more column."""
    matrix, start = _mapped(file), 0
    notes: tuple[str, ...] = (f"{file.name}: its rows are the column {name!r}.",)
    for block in blocks:
        table, stop = block.origin.name, start + block.cells.height
        if pair_names([name], block.cells.columns):
            raise NearkinError(f"{file.name} gives the column {name!r}, which {table} has too.")
        if stop <= len(matrix):
            vectors = pl.Series(name, np.array(matrix[start:stop], np.float64, order="C"))
            origin = replace(
                block.origin, header=True, kinds={**block.origin.kinds, name: "vector"}
            )
            cells = block.cells.with_columns(vectors)
            yield replace(block, origin=origin, cells=cells, notes=block.notes + notes)
        start, notes = stop, ()
    if start != len(matrix):
        raise NearkinError(
            f"{file.name} has {len(matrix):,} rows and {table} has {start:,}. An array and a table "
            "are joined row by row, so give them the same rows."
        )


def _mapped(file: File) -> np.ndarray:
    """Mapping reads only what is used, and cannot load objects, which would run a pickle."""
    try:
        array = np.load(file.path, mmap_mode="r", allow_pickle=False)
    except (ValueError, EOFError, OverflowError, SyntaxError, TokenError) as error:
        raise NearkinError(
            f"{file.name} is a damaged NumPy file, or holds Python objects, which are not safe to "
            "load. Save an array of numbers or strings."
        ) from error
    if array.ndim not in (1, 2) or not array.nbytes:
        raise NearkinError(
            f"{file.name} has the shape {array.shape}. Save an array of rows and columns."
        )
    return array
