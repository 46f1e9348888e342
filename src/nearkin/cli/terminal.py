"""Printing. Results go to standard output, all else to standard error, and users' text is inert."""

import json
import logging
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import is_dataclass
from itertools import chain, islice
from typing import Any

import orjson
from rich.console import Console
from rich.text import Text

from nearkin.plain_text import aligned, inert


def say(line: str = "", style: str = "") -> None:
    _write(Text(inert(line), style), stderr=False)


def note(*lines: str) -> None:
    for line in lines:
        _write(Text(inert(line), "dim"), stderr=True)


def warn(messages: Iterable[str]) -> None:
    for message in messages:
        _write(Text.assemble(("Warning: ", "yellow"), inert(message)), stderr=True)


def complain(message: str) -> None:
    _write(Text.assemble(("Error: ", "bold red"), inert(message.replace("\n", " "))), stderr=True)


def say_json(value: dict[str, Any]) -> None:
    print(json.dumps(value, indent=2, default=str))


def say_json_rows(rows: Iterable[object], **more: object) -> None:
    """The object `{"rows": [...], **more}`, a row to a line, so that few are in memory."""
    rest = iter(rows)
    first = list(islice(rest, 1))  # Input that is refused at once leaves no half of an object.
    print('{"rows": [', end="")
    for number, row in enumerate(chain(first, rest)):
        print(",\n" if number else "\n", _json_line(row), sep="", end="")
    print("\n]", *(f", {_json_line(more)[1:-1]}",) * bool(more), "}", sep="")


def _json_line(value: object) -> str:
    """All in ASCII, so that no terminal acts on it.

    orjson is several times as fast on our dataclasses. But it would turn a user's infinity into
    null, and it refuses integers of over 64 bits.
    """
    if is_dataclass(value):
        with suppress(orjson.JSONEncodeError):
            options = orjson.OPT_PASSTHROUGH_DATETIME | orjson.OPT_SERIALIZE_NUMPY
            line = orjson.dumps(value, str, options).decode()
            if line.isascii() and "\x7f" not in line:
                return line
            return re.sub(r"[^ -~]+", lambda run: json.dumps(run[0])[1:-1], line)
    return json.dumps(value, default=lambda part: vars(part) if is_dataclass(part) else str(part))


def say_table(header: Sequence[str], rows: Iterable[Sequence[object]], align: str = "") -> None:
    for number, line in enumerate(aligned([header, *rows], align)):
        say(line, "" if number else "bold")


def remark(lines: Iterable[str], *, aside: bool) -> None:
    """A summary, which goes `aside` to standard error when standard output has the rows."""
    for line in lines:
        _write(Text(inert(line)), stderr=aside)


@contextmanager
def progress(doing: str) -> Iterator[None]:
    """Show what the library logs: as one changing line on a terminal, or else line by line."""
    console = Console(stderr=True)
    status = console.status(doing)
    show = (lambda line: status.update(Text(inert(line)))) if console.is_terminal else note
    logger, handler = logging.getLogger("nearkin"), _Relay(show)
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        with status if console.is_terminal else nullcontext():
            yield
    finally:
        logger.removeHandler(handler)


class _Relay(logging.Handler):
    def __init__(self, show: Callable[[str], None]) -> None:
        super().__init__()
        self._show = show
        self._last = ""

    def emit(self, record: logging.LogRecord) -> None:
        if (message := record.getMessage()) != self._last:
            self._last = message
            self._show(message)


def _write(text: Text, *, stderr: bool) -> None:
    stream = sys.stderr if stderr else sys.stdout
    # A label in a script that the terminal lacks is spelled out, rather than ending the command.
    encoding = stream.encoding or "utf-8"
    text.plain = text.plain.encode(encoding, "backslashreplace").decode(encoding)
    if stream.isatty():
        Console(file=stream).print(text, soft_wrap=True)
    else:
        print(text.plain, file=stream)
