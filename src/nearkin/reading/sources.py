"""From whatever the user gave to sources of blocks: which format each is, and which reads it."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any, cast

import polars as pl

from nearkin.errors import NearkinError
from nearkin.reading import limits
from nearkin.reading.blocks import Block
from nearkin.reading.formats.delimited import read_delimited
from nearkin.reading.formats.documents import is_document, read_documents
from nearkin.reading.formats.frames import read_in_memory, read_parquet
from nearkin.reading.formats.json_lines import read_json_lines
from nearkin.reading.formats.streams import STANDARD_INPUT, File, opened, os_errors
from nearkin.reading.formats.workbook import read_workbook
from nearkin.reading.layout import Layout
from nearkin.reading.options import ReadOptions

Source = Callable[[], Iterator[Block]]
"""Gives the blocks of one file, folder or frame, from the start each time it is called."""

_DATA_FILE = re.compile(
    r"(?i)(?!\w+://)(\S+|[~./\\].*|\w:\\.*)\.(csv|tsv|xlsx|parquet|jsonl|ndjson)(\.gz)?"
)
_UNSUPPORTED = {
    b"\xd0\xcf\x11\xe0": "an old or password-protected Office file",
    b"%PDF-": "a PDF",
    b"SQLite format": "a database",
    b"ARROW1": "an Arrow file",
    b"\x93NUMPY": "a NumPy file",
    b"\xfd7zXZ": "an xz archive",
    b"\x28\xb5\x2f\xfd": "a zstd archive",
    b"\x89PNG": "an image",
    b"\xff\xd8\xff": "an image",
}


@contextmanager
def open_sources(
    given: object, options: ReadOptions, layout: Layout | None
) -> Iterator[list[Source]]:
    paths = _paths(given)
    if paths is None:
        block = read_in_memory(given)
        yield [lambda: _checked(block.origin.name, [block])]
        return
    with ExitStack() as stack:
        yield [
            partial(read_documents, path, options, among_others=len(paths) > 1)
            if path != STANDARD_INPUT
            and (os.path.isdir(path) or is_document(path, options, layout))  # noqa: PTH112
            else partial(_file, stack.enter_context(opened(path)), options, layout)
            for path in paths
        ]


def _paths(given: object) -> list[Path] | None:
    """The paths that `given` names, or None if it holds the data itself."""
    items: Sequence[Any] = given if isinstance(given, list | tuple) else [given]
    if not items or not all(isinstance(item, str | os.PathLike) for item in items):
        return None
    if items is given and all(isinstance(item, str) for item in items) and not _name_files(items):
        return None
    paths = [Path(os.path.expanduser(item)) for item in items]  # noqa: PTH111 (it never raises)
    for item, path in zip(items, paths, strict=True):
        if item == "" or not (path == STANDARD_INPUT or _exists(path)):
            raise NearkinError(f"There is no file or folder {os.fspath(item)!r}. Check the path.")
    return paths


def _name_files(strings: Iterable[str]) -> bool:
    """Whether strings are paths rather than texts, some of which may be "." or "-"."""
    if list(strings) == ["-"]:
        return True
    found = False
    for string in strings:
        is_path = string.strip(" ./") and (_exists(Path(string)) or _DATA_FILE.fullmatch(string))
        if not (is_path or string == "-"):
            return False
        found |= string != "-"
    return found


def _exists(path: Path) -> bool:
    try:
        return path.exists()
    except PermissionError:
        return True
    except OSError:
        return False


def _file(file: File, options: ReadOptions, layout: Layout | None) -> Iterator[Block]:
    with os_errors(file.name):
        yield from _checked(file.name, _read(file, options, layout))


def _read(file: File, options: ReadOptions, layout: Layout | None) -> Iterator[Block]:
    """The first bytes tell the format, since exports are often misnamed and pipes have no name."""
    start = file.start(64)
    suffix = Path(file.name.lower().removesuffix(".gz")).suffix
    if start.startswith(b"PK\x03\x04"):
        return read_workbook(file, options, layout)
    if start.startswith(b"PAR1\x15") or (start and suffix == ".parquet"):
        return read_parquet(file)
    for magic, what in _UNSUPPORTED.items():
        if start.startswith(magic):
            raise NearkinError(f"{file.name} is {what}. Save the table as CSV, xlsx or Parquet.")
    if suffix in (".jsonl", ".ndjson", ".json") or re.match(rb'\W{0,8}?\{\s*"', start):
        return read_json_lines(file, options)
    return read_delimited(file, options, layout)


def _checked(name: str, blocks: Iterable[Block]) -> Iterator[Block]:
    """The blocks, which must hold at least one row between them, and no oversized cell."""
    filled = False
    for block in blocks:
        filled |= min(block.cells.shape) > 0
        for column in block.cells:
            if column.dtype == pl.String and column.estimated_size() > limits.MOST_CELL_BYTES:
                limits.check_cell(cast(int, column.str.len_bytes().max()), name)
        yield block
    if not filled:
        raise NearkinError(f"There are no rows of data in {name}.")
