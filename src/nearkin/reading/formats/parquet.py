"""Parquet files."""

import base64
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from nearkin.errors import NearkinError
from nearkin.reading import limits
from nearkin.reading.blocks import Block, Origin, positions_of
from nearkin.reading.formats.arrow import POLARS_FAILURES, PandasMetadata, allowing_offsets, plain
from nearkin.reading.formats.frames import typed_table
from nearkin.reading.formats.streams import File

_BLOCK_CELLS = 2**21


@dataclass(frozen=True)
class Parquet:
    """A file, and what its footer says."""

    path: Path
    names: list[str]
    rows: int
    pandas: PandasMetadata
    arrow_schema: str

    @classmethod
    def open(cls, path: Path) -> "Parquet":
        with path.open("rb") as stream:
            metadata = pl.read_parquet_metadata(stream)
        schema = base64.b64decode(metadata.get("ARROW:schema", "")).decode("latin-1")
        with allowing_offsets(schema):
            scan = _scan(path)
            names, rows = scan.collect_schema().names(), scan.select(pl.len()).collect().item()
        return cls(path, names, rows, PandasMetadata.parse(metadata.get("pandas")), schema)

    def columns(self, start: int, stop: int) -> list[pl.Series]:
        with allowing_offsets(self.arrow_schema):
            return list(map(plain, _scan(self.path).slice(start, stop - start).collect()))


def read_parquet(file: File) -> Iterator[Block]:
    try:
        yield from _blocks(Parquet.open(file.path), file.name)
    except NearkinError:
        raise
    except (*POLARS_FAILURES, OSError, ValueError) as error:
        cause = str(error).partition("\n")[0]
        raise NearkinError(
            f"{file.name} is a damaged Parquet file, or has a type that cannot be read ({cause}). "
            "Save or copy it again."
        ) from error


def _blocks(parquet: Parquet, name: str) -> Iterator[Block]:
    width, packed = len(parquet.names), parquet.path.stat().st_size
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
        yield Block(
            origin, cells, positions_of(cells, start), () if start else (f"{name}: Parquet.",)
        )


def _scan(path: Path) -> pl.LazyFrame:
    return pl.scan_parquet(path.absolute(), glob=False, hive_partitioning=False)
