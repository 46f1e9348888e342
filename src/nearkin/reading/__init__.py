"""Paths in, typed frames out, and frames written back.

`formats` turns each file, folder or frame into blocks of cells as they were typed. `matching` lines
their columns up with each other or with a model's `Layout`. `columns` infers each column's kind
and reads its values. Every format takes that one road, so a table reads the same in all of them.

Whatever is skipped or guessed is said in the table's notes or doubts, and what could be silently
misread is refused with the flag that settles it.
"""

from nearkin.reading.blocks import Doubt
from nearkin.reading.layout import ColumnFormat, Kind, Layout
from nearkin.reading.options import ReadOptions
from nearkin.reading.output import Output, as_output, check_output
from nearkin.reading.places import Places
from nearkin.reading.readers import read, read_batches, read_table
from nearkin.reading.sheet_cells import cells_for
from nearkin.reading.table import Table
from nearkin.reading.writing import Written, write_table

__all__ = [
    "ColumnFormat",
    "Doubt",
    "Kind",
    "Layout",
    "Output",
    "Places",
    "ReadOptions",
    "Table",
    "Written",
    "as_output",
    "cells_for",
    "check_output",
    "read",
    "read_batches",
    "read_table",
    "write_table",
]
