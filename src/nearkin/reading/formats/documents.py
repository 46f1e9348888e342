"""A folder of documents, each labelled by the class folder that it is in, if any."""

import os
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from nearkin.errors import NearkinError, listing
from nearkin.reading import limits
from nearkin.reading.blocks import Block, Doubt, Origin, common_encoding
from nearkin.reading.formats.encodings import Encoding, encoding_in
from nearkin.reading.formats.streams import os_errors, walk
from nearkin.reading.layout import Kind, Layout
from nearkin.reading.options import ReadOptions
from nearkin.wording import counted

_KINDS: dict[str, Kind] = {"path": "id", "text": "text", "label": "category"}
_TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".parquet", ".jsonl")
_NOT_TEXT_SUFFIXES = (".pdf", ".gz", ".zip")


def expects_documents(layout: Layout | None) -> bool:
    return layout is not None and {c.name: c.kind for c in layout.columns} == _KINDS


def is_document(path: Path, options: ReadOptions, layout: Layout | None) -> bool:
    """Whether a model of documents has been given a file that does not claim to be a table."""
    return (
        expects_documents(layout)
        and not (options.separator or options.header_row)
        and path.suffix.lower() not in (*_TABLE_SUFFIXES, ".json", ".ndjson", ".gz")
        and os.path.isfile(path)  # noqa: PTH113 (it never raises)
    )


def read_documents(
    folder: Path, options: ReadOptions, layout: Layout | None, *, among_others: bool
) -> Iterator[Block]:
    """`folder` may be one document. Among other sources it heads each path, to keep them apart."""
    with os_errors(str(folder)):
        home = folder if folder.is_dir() else folder.parent
        inside = walk(folder, _is_visible_folder) if folder.is_dir() else [folder]
        entries = dict(sorted((_spelled(path.relative_to(home)), path) for path in inside))
    hidden = [name for name, path in entries.items() if path.name.startswith(".")]
    visible = [name for name, path in entries.items() if not path.name.startswith(".")]
    read = {name: found for name in visible if (found := _text(entries[name], options, layout))}
    texts = {name: text for name, (text, _) in read.items()}
    encodings = {name: encoding for name, (_, encoding) in read.items()}
    unread = [name for name in visible if name not in read]
    if not texts:
        others = f", only files that are not plain text: {listing(unread)}" if unread else ""
        raise NearkinError(f"{folder} holds no documents{others}.")

    cells = pl.DataFrame({"path": list(texts), "text": list(texts.values())})
    labels = cells["path"].str.extract("^([^/]*)/").alias("label")
    if classes := labels.drop_nulls().n_unique():
        cells = cells.with_columns(labels)
    if among_others:
        cells = cells.with_columns(path=f"{_spelled(home)}/" + cells["path"])
    in_classes = f" in {classes:,} class folders" if classes else ""
    notes = [f"{folder}: {counted(len(texts), 'document')}{in_classes}."]
    if hidden:
        notes.append(f"{folder}: skipped hidden {listing(hidden)}.")
    tables = [name for name in texts if name.lower().endswith(_TABLE_SUFFIXES)]
    garbled = [name for name in texts if "\ufffd" in texts[name]]
    guessed = [name for name in texts if not encodings[name].sure]
    doubted = {
        "skipped what is not plain text": unread,
        "read as documents what look like tables (to join tables, name the files)": tables,
        "some characters are unreadable (see --encoding) in": garbled,
        "the encoding is uncertain (see --encoding) of": guessed,
    }
    messages = (f"{folder}: {why}: {listing(names)}." for why, names in doubted.items() if names)
    doubts = tuple(Doubt(None, message) for message in messages)
    encoding = common_encoding(each.name for each in encodings.values())
    origin = Origin(str(folder), "document", encoding=encoding, kinds=_KINDS, documents=True)
    yield Block(origin, cells, cells["path"], tuple(notes), doubts)


def _is_visible_folder(path: Path) -> bool:
    return path.is_dir() and not path.name.startswith(".")


def _spelled(path: Path) -> str:
    return os.fsencode(path.as_posix()).decode(errors="backslashreplace")


def _text(path: Path, options: ReadOptions, layout: Layout | None) -> tuple[str, Encoding] | None:
    """A document's text and encoding, or None if it is not plain text."""
    if not path.is_file() or path.suffix.lower() in _NOT_TEXT_SUFFIXES:
        return None
    with os_errors(str(path)):
        limits.check_cell(path.stat().st_size, str(path))
        content = path.read_bytes()
    encoding = Encoding(options.encoding) if options.encoding else encoding_in(content, layout)
    text = content.decode(encoding.name, errors="replace")
    return None if "\0" in text.rstrip("\0") else (text, encoding)
