"""From whatever the user gave to sources of blocks: which format each is, and which reads it."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import IO, Any, Literal, cast

import polars as pl

from nearkin.errors import NearkinError
from nearkin.reading import limits
from nearkin.reading.blocks import Block, is_saved_index
from nearkin.reading.formats.arrow import with_uuids_spelled
from nearkin.reading.formats.delimited import read_delimited
from nearkin.reading.formats.documents import is_document, read_documents
from nearkin.reading.formats.encodings import encoding_of
from nearkin.reading.formats.frames import read_in_memory
from nearkin.reading.formats.json_lines import read_json
from nearkin.reading.formats.npy import MAGIC, holds_matrix, read_npy, with_vectors
from nearkin.reading.formats.parquet import read_parquet
from nearkin.reading.formats.parts import Parts
from nearkin.reading.formats.streams import STANDARD_INPUT, File, chunks, opened, os_errors
from nearkin.reading.formats.workbook import read_workbook
from nearkin.reading.layout import Kind, Layout, is_first_version
from nearkin.reading.options import ReadOptions

Source = Callable[[], Iterator[Block]]
"""Gives the blocks of one file, folder or frame, from the start each time it is called."""

_DATA_FILE = re.compile(
    r"(?i)(?!\w+://)(\S+|[~./\\].*|\w:\\.*)\.(csv|tsv|xlsx|parquet|jsonl|ndjson|npy)(\.gz)?"
)
_UNSUPPORTED = {
    b"\xd0\xcf\x11\xe0": "an old or password-protected Office file",
    b"%PDF-": "a PDF",
    b"SQLite format": "a database",
    b"ARROW1": "an Arrow file",
    b"\xfd7zXZ": "an xz archive",
    b"\x28\xb5\x2f\xfd": "a zstd archive",
    b"\x89PNG": "an image",
    b"\xff\xd8\xff": "an image",
}


@contextmanager
def open_sources(
    given: object, options: ReadOptions, layout: Layout | None, kinds: Mapping[str, Kind]
) -> Iterator[list[Source]]:
    """Where the layout or the `kinds` have one vector column, a bare array of numbers is that."""
    known = {column.name: column.kind for column in layout.columns} if layout else kinds
    vectors = [str(name) for name, kind in known.items() if kind == "vector"]
    vector = vectors[0] if len(vectors) == 1 else None
    files = _files(given)
    if files is None:
        block = _bundled(read_in_memory(given, layout), vector)
        yield [lambda: _checked(block.origin.name, [block], layout)]
        return
    several, matrices = len(files) > 1, dict[int, File]()
    with ExitStack() as stack:

        def source(position: int, file: Path | IO[Any]) -> Source:
            if isinstance(file, Path) and file != STANDARD_INPUT:
                is_folder = os.path.isdir(file)  # noqa: PTH112 (it never raises)
                with os_errors(str(file)):
                    parts = Parts.find(file, layout) if is_folder else None
                if parts:
                    read = partial(_part, layout=layout)
                    return lambda: _checked(str(file), parts.blocks(read, options), layout)
                if is_folder or is_document(file, options, layout):
                    return lambda: read_documents(file, options, layout, among_others=several)
            plain = stack.enter_context(opened(file, position))
            with os_errors(plain.name):
                if several and holds_matrix(plain):
                    matrices[position] = plain
            return lambda: (_bundled(block, vector) for block in _file(plain, options, layout))

        sources = [source(*numbered) for numbered in enumerate(files)]
        is_mixed = 0 < len(matrices) < len(sources)
        yield [_joined(sources, matrices, vector or "vector")] if is_mixed else sources


def _joined(sources: Sequence[Source], matrices: Mapping[int, File], name: str) -> Source:
    [(position, matrix), *_] = matrices.items()
    if len(sources) > 2:
        raise NearkinError(
            f"{matrix.name} can be joined to one table, row by row, but there are "
            f"{len(sources)} files. Give one array and one table."
        )
    return lambda: with_vectors(sources[1 - position](), matrix, name)


def _bundled(block: Block, name: str | None) -> Block:
    """Columns of numbers that have no names as one vector column, if there is a name for that."""
    cells = block.cells
    if name is None or block.origin.header or not all(t.is_numeric() for t in cells.dtypes):
        return block
    vectors = pl.Series(name, cells.cast(pl.Float64).to_numpy(order="c"))
    return replace(block, origin=replace(block.origin, header=True), cells=vectors.to_frame())


def _files(given: object) -> list[Path | IO[Any]] | None:
    """The paths and open files that `given` names, or None if it holds the data itself."""
    items: Sequence[Any] = given if isinstance(given, list | tuple) else [given]
    if not items or not all(isinstance(i, str | os.PathLike) or _is_open(i) for i in items):
        return None
    if items is given and all(isinstance(item, str) for item in items) and not _name_files(items):
        return None
    return [item if _is_open(item) else _path(item) for item in items]


def _is_open(item: object) -> bool:
    return all(callable(getattr(item, method, None)) for method in ("read", "readline"))


def _path(given: str | os.PathLike[str]) -> Path:
    path = Path(os.path.expanduser(given))  # noqa: PTH111 (it never raises)
    if given == "" or not (path == STANDARD_INPUT or _exists(path)):
        raise NearkinError(f"There is no file or folder {os.fspath(given)!r}. Check the path.")
    return path


def _name_files(strings: Sequence[str]) -> bool:
    """Whether strings are paths rather than texts, some of which may be "." or "-"."""
    named = [string for string in strings if string != "-"]
    if not named:
        return len(strings) == 1
    return all(s.strip(" ./") and (_exists(Path(s)) or _DATA_FILE.fullmatch(s)) for s in named)


def _exists(path: Path) -> bool:
    try:
        return path.exists()
    except PermissionError:
        return True
    except OSError:
        return False


def _part(path: Path, options: ReadOptions, *, layout: Layout | None) -> Iterator[Block]:
    """Unlike a whole table, a part may be empty."""
    with opened(path) as file, os_errors(file.name):
        if file.start(1024).strip():
            yield from _read(file, options, layout)


def _file(file: File, options: ReadOptions, layout: Layout | None) -> Iterator[Block]:
    with os_errors(file.name):
        yield from _checked(file.name, _read(file, options, layout), layout)


def count_lines(path: Path, options: ReadOptions, layout: Layout | None) -> int:
    """A table's lines, empty ones included, or 0 if its format does not put rows on lines."""
    with opened(path) as file, os_errors(file.name):
        if is_document(path, options, layout) or _format_of(file) not in ("delimited", "jsonl"):
            return 0
        text = chunks(file, encoding_of(file, options, layout).name)
        return sum(each.count("\n") + each.count("\r") - each.count("\r\n") for each in text)


def _read(file: File, options: ReadOptions, layout: Layout | None) -> Iterator[Block]:
    match found := _format_of(file):
        case "xlsx":
            return read_workbook(file, options, layout)
        case "parquet":
            return read_parquet(file)
        case "npy":
            return read_npy(file)
        case "json" | "jsonl":
            return read_json(file, options, layout, array=found == "json")
        case "delimited":
            return read_delimited(file, options, layout)


def _format_of(file: File) -> Literal["xlsx", "parquet", "npy", "json", "jsonl", "delimited"]:
    """The first bytes tell the format, since exports are often misnamed and pipes have no name."""
    start = file.start(1024)
    suffix = Path(file.name.lower().removesuffix(".gz")).suffix
    if start.startswith(b"PK\x03\x04"):
        return "xlsx"
    if start.startswith(b"PAR1\x15") or (start and suffix == ".parquet"):
        return "parquet"
    if start.startswith(MAGIC):
        return "npy"
    for magic, what in _UNSUPPORTED.items():
        if start.startswith(magic):
            raise NearkinError(f"{file.name} is {what}. Save the table as CSV, xlsx or Parquet.")
    # Without its zero bytes and its byte-order mark, UTF-16 starts as UTF-8 does.
    text = start.replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xfe\xff").lstrip()
    if suffix in (".jsonl", ".ndjson", ".json") or re.match(rb'(\[\s*)?\{\s*"', text):
        return "json" if text.startswith(b"[") else "jsonl"
    return "delimited"


def _checked(name: str, blocks: Iterable[Block], layout: Layout | None) -> Iterator[Block]:
    """The blocks, which must hold at least one row between them, and no oversized cell.

    A saved row index keeps its name through any format, and is an id in all of them.
    """
    filled = False
    for block in blocks:
        filled |= min(block.cells.shape) > 0
        for column in block.cells:
            if column.dtype == pl.String and column.estimated_size() > limits.MOST_CELL_BYTES:
                limits.check_cell(cast(int, column.str.len_bytes().max()), name)
        if not is_first_version(layout):
            block = replace(block, cells=with_uuids_spelled(block.cells))
        index: dict[str, Kind] = dict.fromkeys(filter(is_saved_index, block.cells.columns), "id")
        yield replace(block, origin=replace(block.origin, kinds={**block.origin.kinds, **index}))
    if not filled:
        raise NearkinError(f"There are no rows of data in {name}.")
