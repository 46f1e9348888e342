"""What Arrow tables and Parquet files hold besides plain columns: extension types, time zones
that are offsets, and pandas' account of its index and its categoricals.
"""

import json
import os
import re
import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

import polars as pl

from nearkin.reading.formats.periods import period_starts
from nearkin.reading.text import as_text

POLARS_FAILURES = (pl.exceptions.PolarsError, pl.exceptions.PanicException)

_OFFSET = re.compile(r"[+-]\d\d:\d\d")
_ANY_ZONE = "POLARS_IGNORE_TIMEZONE_PARSE_ERROR"
_ENVIRONMENT = threading.Lock()
_BRACKETS = {"left": ("[", ")"), "right": ("(", "]"), "both": ("[", "]"), "neither": ("(", ")")}


@dataclass(frozen=True)
class PandasMetadata:
    index: frozenset[str] = frozenset()
    """The columns that were the frame's index."""
    ranges: dict[str, range] = field(default_factory=dict)
    """A named index that counts evenly, which is saved as its bounds and not as a column."""
    categoricals: frozenset[str] = frozenset()

    @classmethod
    def parse(cls, text: str | bytes | None) -> "PandasMetadata":
        """Other programs copy this entry and rewrite it. One that makes no sense says nothing."""
        with suppress(ValueError, TypeError, LookupError, AttributeError, RecursionError):
            saved = json.loads(text or "")
            levels, columns = saved["index_columns"], saved["columns"]
            return cls(
                frozenset(level for level in levels if isinstance(level, str)),
                {
                    str(level["name"]): range(level["start"], level["stop"], level["step"])
                    for level in levels
                    if isinstance(level, dict) and level["name"] is not None
                },
                frozenset(
                    str(column.get("field_name", column["name"]))
                    for column in columns
                    if column["pandas_type"] == "categorical"
                ),
            )
        return cls()

    def counted_index(self, names: list[str], rows: int) -> dict[str, range]:
        """The ranges that still describe a table of these columns and rows."""
        return {
            name: numbers
            for name, numbers in self.ranges.items()
            if name not in names and len(numbers[: rows + 1]) == rows
        }


@contextmanager
def allowing_offsets(schema: str) -> Iterator[None]:
    """Let polars load a zone such as +05:30, if the schema has one. It has no other switch."""
    if not _OFFSET.search(schema):
        yield
        return
    with _ENVIRONMENT:
        before = os.environ.get(_ANY_ZONE)
        os.environ[_ANY_ZONE] = "1"
        try:
            yield
        finally:
            if before is None:
                del os.environ[_ANY_ZONE]
            else:
                os.environ[_ANY_ZONE] = before


def plain(column: pl.Series) -> pl.Series:
    """The column in types that polars can compute with and write."""
    dtype = column.dtype
    if isinstance(dtype, pl.BaseExtension):
        return _from_extension(plain(column.ext.storage()), dtype).alias(column.name)
    if isinstance(dtype, pl.Datetime) and _OFFSET.fullmatch(dtype.time_zone or ""):
        return column.cast(pl.Datetime(dtype.time_unit, "UTC"))
    # A nested value is read as its text in any case.
    if dtype.is_nested() and ("Extension(" in str(dtype) or _OFFSET.search(str(dtype))):
        return as_text(column)
    return column


def with_uuids_spelled(cells: pl.DataFrame) -> pl.DataFrame:
    """polars drops the mark of a UUID, which leaves 16 bytes that are not text."""
    spelled = [
        pl.Series(column.name, [cell and str(uuid.UUID(bytes=cell)) for cell in column], pl.String)
        for column in cells
        if column.dtype == pl.Binary and _holds_uuids(column.alias(""))
    ]
    return cells.with_columns(spelled) if spelled else cells


def _from_extension(stored: pl.Series, dtype: pl.BaseExtension) -> pl.Series:
    """The values as pandas shows them, or else as they are stored."""
    with suppress(ValueError, TypeError, LookupError):
        match dtype.ext_name():
            case "arrow.bool8":
                return stored != 0
            case "pandas.period":
                return period_starts(stored, json.loads(dtype.ext_metadata() or "")["freq"])
            case "pandas.interval":
                left, right = _BRACKETS[json.loads(dtype.ext_metadata() or "")["closed"]]
                spelled = [
                    f"{left}{ends['left']}, {ends['right']}{right}"
                    if ends and ends["left"] is not None
                    else None
                    for ends in stored.to_list()
                ]
                return pl.Series(spelled, dtype=pl.String)
    return stored


def _holds_uuids(column: pl.Series) -> bool:
    try:
        column.cast(pl.String)
    except pl.exceptions.PolarsError:
        return bool((column.bin.size() == 16).all())
    return False
