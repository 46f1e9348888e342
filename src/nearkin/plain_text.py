"""Users' text made safe for a terminal, and laid out in columns."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from rich.cells import cell_len

# Control characters move the cursor or start escapes, and the rest reorder what is shown.
_ACTIVE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_WIDEST_CELL = 60


def inert(text: object) -> str:
    return _ACTIVE.sub(lambda found: found[0].encode("unicode_escape").decode(), str(text))


def aligned(
    rows: Iterable[Sequence[object]], align: str = "", widest: int = _WIDEST_CELL
) -> list[str]:
    """`align` has an `l` or `r` for each column. By default only the first is left."""
    lines = [[_shortened(inert(cell), widest) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    sides = (align or "l").ljust(len(widths), "r")[: len(widths)]
    return [("  " + "  ".join(map(_padded, line, widths, sides))).rstrip() for line in lines]


def on_one_line(value: Any) -> str:
    """A user's cell, in full."""
    if isinstance(value, float):
        return str(value).removesuffix(".0")
    return "(missing)" if value is None else " ".join(str(value).split())


def _shortened(cell: str, widest: int) -> str:
    return cell if len(cell) <= widest else cell[: widest - 3] + "..."


def _padded(cell: str, width: int, side: str) -> str:
    gap = " " * (width - cell_len(cell))
    return cell + gap if side == "l" else gap + cell
