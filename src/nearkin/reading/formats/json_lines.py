"""JSON Lines and JSON arrays: one object for each row, whose keys are the columns."""

import json
import re
from collections.abc import Iterator
from typing import Any

import polars as pl

from nearkin.errors import NearkinError
from nearkin.reading import limits
from nearkin.reading.blocks import Block, Origin
from nearkin.reading.formats.encodings import encoding_of
from nearkin.reading.formats.records import SparsityCheck, check_keys_shared, frame_of_records
from nearkin.reading.formats.streams import File, chunks, pieces
from nearkin.reading.layout import Layout
from nearkin.reading.options import ReadOptions
from nearkin.reading.text import shown

Record = dict[str, Any]
Records = dict[int, Record]
"""Consecutive records, by their numbers."""

_DECODER = json.JSONDecoder(strict=False)
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_BEFORE_FIRST, _BEFORE_NEXT = re.compile(r"\ufeff?\s*\[\s*"), re.compile(r"\s*,\s*")
_CLOSED, _EMPTY = re.compile(r"\s*\]\s*"), re.compile(r"\ufeff?\s*\[\s*\]\s*")


def read_json(
    file: File, options: ReadOptions, layout: Layout | None, *, array: bool
) -> Iterator[Block]:
    encoding = encoding_of(file, options, layout)
    unit, form, read = ("item", "a JSON array", _items) if array else ("line", "JSON Lines", _lines)
    origin = Origin(file.name, unit, encoding=encoding.name, ragged=True)
    notes: tuple[str, ...] = (f"{file.name}: {encoding.name} text, {form}.",)
    doubts = encoding.doubts(file.name)
    for number, records in enumerate(read(file, encoding.name)):
        if number == 0 and layout is None:
            check_keys_shared(records.values(), file.name)
        cells = frame_of_records(list(records.values()), file.name, layout)
        if not cells.width:
            cells = pl.DataFrame(height=len(records))
        yield Block(origin, cells, pl.Series(list(records), dtype=pl.Int64), notes, doubts)
        notes, doubts = (), ()


def _lines(file: File, encoding: str) -> Iterator[Records]:
    sparsity, start = SparsityCheck(file.name), 1
    for chunk in chunks(file, encoding):
        lines = re.split(r"\r\n|\n|\r", chunk)[:-1]
        records = {}
        for number, line in enumerate(lines, start):
            if line.strip():
                records[number] = _line(line, f"{file.name}, line {number}")
                sparsity.add(records[number])
        start += len(lines)
        yield records


def _line(line: str, where: str) -> Record:
    try:
        value = _DECODER.decode(line)
    except RecursionError:
        raise _nested_too_deep(where) from None
    except ValueError:
        value = None
    if not isinstance(value, dict):
        raise NearkinError(
            f"{where} is not a JSON object: {shown(line)}. JSON Lines has one whole {{...}} a line."
        )
    return _checked(value, line, where)


def _items(file: File, encoding: str) -> Iterator[Records]:
    """An array's objects, decoded one by one so that it need not fit in memory."""
    sparsity, number, text = SparsityCheck(file.name), 1, ""
    for piece in pieces(file, encoding):
        records, text, done = {}, text + piece, 0
        while gap := (_BEFORE_NEXT if number > 1 else _BEFORE_FIRST).match(text, done):
            where = f"{file.name}, item {number}"
            try:
                value, end = _DECODER.raw_decode(text, gap.end())
            except RecursionError:
                raise _nested_too_deep(where) from None
            except ValueError:
                break  # The next piece may complete it.
            if not isinstance(value, dict):
                break
            records[number] = _checked(value, text[done:end], where)
            sparsity.add(value)
            number, done = number + 1, end
        text = text[done:]
        yield records
        if len(text) > limits.MOST_LINE_CHARACTERS:
            break
    if not (_CLOSED if number > 1 else _EMPTY).fullmatch(text):
        raise NearkinError(
            f"{file.name}, item {number} is not a whole JSON object: {shown(text.strip())}. "
            "A table is one array of objects, [{...}, {...}]. Check that the file is complete."
        )


def _checked(record: Record, spelled: str, where: str) -> Record:
    if spelled.count("{") + spelled.count("[") > limits.MOST_NESTING and _too_deep(record):
        raise _nested_too_deep(where)
    if _SURROGATE.search(spelled):
        # Half an emoji, as cutting a string in JavaScript leaves, cannot be stored as UTF-8.
        return json.loads(json.dumps(record, ensure_ascii=False).encode(errors="replace"))
    return record


def _nested_too_deep(where: str) -> NearkinError:
    return NearkinError(f"{where} is nested deeper than the limit of {limits.MOST_NESTING} levels.")


def _too_deep(value: object, levels: int = limits.MOST_NESTING) -> bool:
    if not isinstance(value, dict | list):
        return False
    inner = value.values() if isinstance(value, dict) else value
    return not levels or any(_too_deep(each, levels - 1) for each in inner)
