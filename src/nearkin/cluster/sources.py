"""Where a sharded index gets its rows. A span of them is a recipe, which only a worker follows."""

import glob
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import accumulate
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from dask import is_dask_collection
from distributed import Client

from nearkin.cluster.waiting import result_of
from nearkin.errors import NearkinError, listing
from nearkin.reading.blocks import is_saved_index
from nearkin.reading.formats.arrow import POLARS_FAILURES
from nearkin.reading.formats.parquet import Parquet
from nearkin.reading.formats.parts import entries_of, in_written_order, is_bookkeeping
from nearkin.search.matrices import Array, query_matrix, stacked

_SUFFIXES = (".npy", ".parquet")


class Source(NamedTuple):
    shape: tuple[int, int]
    n_bytes: int
    span: Callable[[int, int], Any]
    """The rows from a start to a stop, as an array, its future, or a function that reads it."""


def source_of(client: Client, given: Any, *, allow_nan: bool) -> Source:
    paths = given if isinstance(given, list | tuple) else [given]
    if paths and all(isinstance(path, str | os.PathLike) for path in paths):
        return _files(client, [os.fspath(path) for path in paths])
    if is_dask_collection(given):
        return _dask_array(client, given)
    array = query_matrix(given, allow_nan=allow_nan, name="X").array
    n_bytes = array.nbytes if isinstance(array, np.ndarray) else 2 * array.data.nbytes
    return Source(array.shape, n_bytes, lambda start, stop: array[start:stop].copy())


def _dask_array(client: Client, given: Any) -> Source:
    array = given.to_dask_array() if hasattr(given, "to_dask_array") else given
    if getattr(array, "ndim", None) != 2:
        raise NearkinError("X must be a Dask array of two dimensions, rows by columns.")
    if np.isnan(array.shape).any():
        array = array.copy().compute_chunk_sizes()
    return Source(array.shape, array.nbytes, lambda start, stop: client.compute(array[start:stop]))


@dataclass(frozen=True)
class _File:
    """A file as a worker saw it."""

    path: Path
    stamp: tuple[int, int]
    n_rows: int
    width: int
    n_bytes: int
    columns: tuple[str, ...]


def _files(client: Client, patterns: list[str]) -> Source:
    # The workers look, since the client may be on a machine without the files.
    paths = result_of(client.submit(_find, patterns, pure=False))
    files: list[_File] = list(map(result_of, client.map(_describe, paths, pure=False)))
    # A writer leaves a part for every partition, and one without rows has no width to show.
    files = [file for file in files if file.n_rows] or files
    for file in files:
        if file.width != files[0].width:
            raise NearkinError(
                f"{file.path} has {file.width:,} columns, and {files[0].path} has "
                f"{files[0].width:,}. Give every file the same columns."
            )
    named = [file for file in files if file.columns]
    if odd := [file.path for file in named if file.columns != named[0].columns]:
        raise NearkinError(
            f"{odd[0]} lacks the columns of {named[0].path}, or has them in another order: "
            f"{listing(named[0].columns)}. Give every file the same columns."
        )
    n_rows, n_bytes = sum(file.n_rows for file in files), sum(file.n_bytes for file in files)
    return Source((n_rows, files[0].width), n_bytes, partial(_span_of, files))


def _span_of(files: Sequence[_File], start: int, stop: int) -> Any:
    firsts = accumulate((file.n_rows for file in files), initial=0)
    parts = [
        partial(_read, file, max(start - first, 0), min(stop - first, file.n_rows))
        for file, first in zip(files, firsts, strict=False)
        if max(start, first) < min(stop, first + file.n_rows)
    ]
    return partial(_joined, parts)


def _joined(parts: Sequence[Callable[[], Array]]) -> Array:
    return stacked([read() for read in parts])


def _find(patterns: list[str]) -> list[Path]:
    """Files in the order given. Those of a folder or a pattern are in their writer's order."""
    paths = []
    for pattern in patterns:
        path = Path(pattern)
        if path.is_dir():
            found = [each for each in entries_of(path) if each.suffix.lower() in _SUFFIXES]
        elif path.exists():
            found = [path]
        else:
            matches = map(Path, glob.glob(pattern))  # noqa: PTH207
            # A name that the pattern itself starts with an underscore or a dot is meant.
            meant = is_bookkeeping(path)
            found = in_written_order(each for each in matches if meant or not is_bookkeeping(each))
        if not found:
            raise NearkinError(
                f"A worker finds no .npy or Parquet file at {pattern}. Every worker must see "
                "the files under the same path."
            )
        paths += [each.resolve() for each in found]
    return paths


def _describe(path: Path) -> _File:
    columns: tuple[str, ...] = ()
    with _reading(path):
        if path.suffix.lower() == ".npy":
            sample = np.load(path, mmap_mode="r")
            n_rows = len(sample)
        else:
            parquet = Parquet(path)
            n_rows, first = parquet.rows, _coordinates(parquet, 0, 1)
            sample, columns = _numbers(first), tuple(first.columns)
        if sample.ndim != 2:
            raise ValueError(f"its shape is {sample.shape}, and not rows by columns")
        width = sample.shape[1]
        return _File(path, _stamp(path), n_rows, width, n_rows * width * sample.itemsize, columns)


def _read(file: _File, start: int, stop: int) -> Array:
    with _reading(file.path):
        if _stamp(file.path) != file.stamp:
            raise ValueError("it has changed since the index was made")
        if not file.columns:
            return np.load(file.path, mmap_mode="r")[start:stop]
        return _numbers(_coordinates(Parquet(file.path), start, stop))


def _coordinates(parquet: Parquet, start: int, stop: int) -> pl.DataFrame:
    """Some rows, without the index that pandas or Dask saved beside them."""
    return pl.DataFrame(
        column
        for column in parquet.columns(start, stop)
        if column.name not in parquet.pandas.index and not is_saved_index(column.name)
    )


def _numbers(frame: pl.DataFrame) -> Array:
    """Columns of numbers, or of lists of numbers as embeddings are saved, side by side."""
    blocks = []
    for column in frame:
        if isinstance(column.dtype, pl.List):
            column = column.list.to_array(next(iter(column.list.len()), None) or 0)
        kind = column.dtype.inner if isinstance(column.dtype, pl.Array) else column.dtype
        if not (kind.is_numeric() or kind == pl.Boolean):
            raise ValueError(f"its column {column.name!r} holds {kind} values, and not numbers")
        blocks.append(column.to_numpy())
    return np.column_stack(blocks)


def _stamp(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, TypeError, EOFError, *POLARS_FAILURES) as error:
        raise NearkinError(
            f"A worker cannot read {path}: {error}. Every worker must see the same .npy or "
            "Parquet files of numbers, for as long as the index is in use."
        ) from None
