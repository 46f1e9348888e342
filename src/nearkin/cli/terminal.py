"""Printing. Results go to standard output, all else to standard error, and users' text is inert."""

import json
import logging
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import is_dataclass
from typing import Any

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

# Control characters move the cursor or start escapes, and the rest reorder what is shown.
_ACTIVE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_WIDEST_CELL = 60


def inert(text: object) -> str:
    return _ACTIVE.sub(lambda found: found[0].encode("unicode_escape").decode(), str(text))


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


def say_json_rows(rows: Iterable[object]) -> None:
    """The object `{"rows": [...]}`, a row to a line, so that they are never all in memory."""
    encoder = json.JSONEncoder(default=lambda part: vars(part) if is_dataclass(part) else str(part))
    print('{"rows": [', end="")
    for number, row in enumerate(rows):
        print(",\n" if number else "\n", encoder.encode(row), sep="", end="")
    print("\n]}")


def say_table(header: Sequence[str], rows: Iterable[Sequence[object]], align: str = "") -> None:
    """Aligned columns: `align` has an `l` or `r` for each. By default only the first is left."""
    lines = [[_shortened(inert(cell)) for cell in row] for row in (header, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    sides = (align or "l").ljust(len(widths), "r")[: len(widths)]
    for number, line in enumerate(lines):
        cells = map(_padded, line, widths, sides)
        say(("  " + "  ".join(cells)).rstrip(), "" if number else "bold")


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
    text.plain = text.plain.encode(stream.encoding, "backslashreplace").decode(stream.encoding)
    if stream.isatty():
        Console(file=stream).print(text, soft_wrap=True)
    else:
        print(text.plain, file=stream)


def _shortened(cell: str) -> str:
    return cell if len(cell) <= _WIDEST_CELL else cell[: _WIDEST_CELL - 3] + "..."


def _padded(cell: str, width: int, side: str) -> str:
    gap = " " * (width - cell_len(cell))
    return cell + gap if side == "l" else gap + cell
