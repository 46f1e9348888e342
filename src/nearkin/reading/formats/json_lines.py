"""JSON Lines: one object a line, whose keys are the columns."""

import json
import re
from collections.abc import Iterator
from typing import Any

import polars as pl

from nearkin.errors import NearkinError
from nearkin.reading import limits
from nearkin.reading.blocks import Block, Origin
from nearkin.reading.formats.frames import frame_of_records
from nearkin.reading.formats.streams import File, chunks, encoding_of
from nearkin.reading.options import ReadOptions
from nearkin.reading.text import shown

_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")


def read_json_lines(file: File, options: ReadOptions) -> Iterator[Block]:
    encoding = options.encoding or encoding_of(file)
    origin = Origin(file.name, "line", ragged=True)
    notes: tuple[str, ...] = (f"{file.name}: {encoding} text, JSON Lines.",)
    start = 1
    for chunk in chunks(file, encoding):
        lines = re.split(r"\r\n|\n|\r", chunk)[:-1]
        records = {
            number: _record(line, f"{file.name}, line {number}")
            for number, line in enumerate(lines, start)
            if line.strip()
        }
        start += len(lines)
        cells = frame_of_records(list(records.values()), file.name)
        if not cells.width:
            cells = pl.DataFrame(height=len(records))
        yield Block(origin, cells, pl.Series(list(records), dtype=pl.Int64), notes)
        notes = ()


def _record(line: str, where: str) -> dict[str, Any]:
    try:
        record = json.loads(line, strict=False)
        too_deep = line.count("{") + line.count("[") > limits.MOST_NESTING and _too_deep(record)
    except RecursionError:
        too_deep = True
    except ValueError:
        record, too_deep = None, False
    if too_deep:
        raise NearkinError(
            f"{where} is nested deeper than the limit of {limits.MOST_NESTING} levels."
        )
    if not isinstance(record, dict):
        raise NearkinError(
            f"{where} is not a JSON object: {shown(line)}. JSON Lines has one whole {{...}} a line."
        )
    if _SURROGATE.search(line):
        # Half an emoji, as cutting a string in JavaScript leaves, cannot be stored as UTF-8.
        return json.loads(json.dumps(record, ensure_ascii=False).encode(errors="replace"))
    return record


def _too_deep(record: object) -> bool:
    level = [record]
    for _ in range(limits.MOST_NESTING):
        inner = (
            value.values() if isinstance(value, dict) else value
            for value in level
            if isinstance(value, dict | list)
        )
        level = [value for values in inner for value in values]
    return any(isinstance(value, dict | list) for value in level)
