"""Paths in, typed frames out."""

from nearkin.reading.layout import ColumnFormat, Kind, Layout
from nearkin.reading.options import ReadOptions
from nearkin.reading.table import Doubt, Table, Written, read, read_batches, read_table, write_table

__all__ = [
    "ColumnFormat",
    "Doubt",
    "Kind",
    "Layout",
    "ReadOptions",
    "Table",
    "Written",
    "read",
    "read_batches",
    "read_table",
    "write_table",
]
