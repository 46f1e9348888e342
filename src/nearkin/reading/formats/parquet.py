"""Parquet files."""

import base64
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from nearkin.errors import NearkinError
from nearkin.reading import limits
from nearkin.reading.blocks import Block, Origin, positions_of
from nearkin.reading.formats.arrow import POLARS_FAILURES, PandasMetadata, allowing_offsets, plain
from nearkin.reading.formats.frames import typed_table
from nearkin.reading.formats.streams import File

_BLOCK_CELLS = 2**21


class Parquet:
    """A file, and what its footer says."""

    def __init__(self, path: Path):
        with path.open("rb") as stream:
            metadata = pl.read_parquet_metadata(stream)
        self.pandas = PandasMetadata.parse(metadata.get("pandas"))
        self._arrow_schema = base64.b64decode(metadata.get("ARROW:schema", "")).decode("latin-1")
        with allowing_offsets(self._arrow_schema):
            self._scan = pl.scan_parquet(path.absolute(), glob=False, hive_partitioning=False)
            self.names = self._scan.collect_schema().names()
            self.rows: int = self._scan.select(pl.len()).collect().item()

    def columns(self, start: int, stop: int) -> list[pl.Series]:
        with allowing_offsets(self._arrow_schema):
            return list(map(plain, self._scan.slice(start, stop - start).collect()))


def read_parquet(file: File) -> Iterator[Block]:
    try:
        yield from _blocks(file.path, file.name)
    except NearkinError:
        raise
    except (*POLARS_FAILURES, OSError, ValueError) as error:
        cause = str(error).partition("\n")[0]
        raise NearkinError(
            f"{file.name} is a damaged Parquet file, or has a type that cannot be read ({cause}). "
            "Save or copy it again."
        ) from error


def _blocks(path: Path, name: str) -> Iterator[Block]:
    parquet = Parquet(path)
    width, packed = len(parquet.names), path.stat().st_size
    limits.check_columns(width, name)
    # A byte a cell is known from the footer. Long cells show only as they are unpacked.
    limits.check_unpacked(parquet.rows * width, packed, name)
    counted = parquet.pandas.counted_index(parquet.names, parquet.rows)
    step, unpacked = _BLOCK_CELLS // max(width, 16), 0
    origin: Origin | None = None
    for start in range(0, parquet.rows, step):
        columns = parquet.columns(start, start + step)
        columns += [pl.Series(level, counted[level][start : start + step]) for level in counted]
        found, cells = typed_table(
            name,
            [*parquet.names, *counted],
            columns,
            index={*parquet.pandas.index, *counted},
            categoricals=parquet.pandas.categoricals,
        )
        unpacked += int(cells.estimated_size())
        limits.check_unpacked(unpacked, packed, name)
        origin = origin or found
        notes = () if start else (f"{name}: Parquet.",)
        yield Block(origin, cells, positions_of(cells, start), notes)
