"""A folder of documents, each labelled by the class folder that it is in, if any."""

import os
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from nearkin.errors import NearkinError, listing
from nearkin.reading import limits
from nearkin.reading.blocks import Block, Doubt, Origin, common_encoding
from nearkin.reading.formats.encodings import Encoding, encoding_in
from nearkin.reading.formats.streams import os_errors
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
        inside = _walk(folder, "", frozenset()) if folder.is_dir() else [(_name(folder), folder)]
        entries = dict(sorted(inside))
    hidden = [name for name, path in entries.items() if path.name.startswith(".")]
    visible = [name for name, path in entries.items() if not path.name.startswith(".")]
    read = {name: found for name in visible if (found := _text(entries[name], options, layout))}
    texts = {name: text for name, (text, _) in read.items()}
    encodings = {name: encoding for name, (_, encoding) in read.items()}
    unread = [name for name in visible if name not in read]
    paths = list(read)
    if not paths:
        others = f", only files that are not plain text: {listing(unread)}" if unread else ""
        raise NearkinError(f"{folder} holds no documents{others}.")

    cells = pl.DataFrame({"path": paths, "text": [texts[name] for name in paths]})
    labels = cells["path"].str.extract("^([^/]*)/").alias("label")
    classes = labels.drop_nulls().n_unique()
    if among_others:
        home = folder if folder.is_dir() else folder.parent
        cells = cells.with_columns((f"{_name(home, whole=True)}/" + cells["path"]).alias("path"))
    notes = [
        f"{folder}: {counted(len(paths), 'document')}"
        + (f" in {classes:,} class folders." if classes else ".")
    ]
    if hidden:
        notes.append(f"{folder}: skipped hidden {listing(hidden)}.")
    doubted = {
        "skipped what is not plain text": unread,
        "read as documents what look like tables (to join tables, name the files)": [
            name for name in paths if name.lower().endswith(_TABLE_SUFFIXES)
        ],
        "some characters are unreadable (see --encoding) in": [
            name for name in paths if "\ufffd" in texts[name]
        ],
        "the encoding is uncertain (see --encoding) of": [
            name for name in paths if not encodings[name].sure
        ],
    }
    encoding = common_encoding(each.name for each in encodings.values())
    yield Block(
        Origin(str(folder), "document", encoding=encoding, kinds=_KINDS, documents=True),
        cells.with_columns(labels) if classes else cells,
        cells["path"],
        tuple(notes),
        tuple(
            Doubt(None, f"{folder}: {why}: {listing(names)}.")
            for why, names in doubted.items()
            if names
        ),
    )


def _walk(folder: Path, prefix: str, above: frozenset[Path]) -> Iterator[tuple[str, Path]]:
    """All but the visible folders, by relative path. Links are followed, but not in circles."""
    above |= {folder.resolve()}
    for path in folder.iterdir():
        name = prefix + _name(path)
        if path.is_dir() and not path.name.startswith(".") and path.resolve() not in above:
            yield from _walk(path, f"{name}/", above)
        else:
            yield name, path


def _name(path: Path, *, whole: bool = False) -> str:
    return os.fsencode(path.as_posix() if whole else path.name).decode(errors="backslashreplace")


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
