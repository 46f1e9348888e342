"""Users' values as text that is safe to lay out."""

import re
import unicodedata
from datetime import datetime, time
from itertools import accumulate
from typing import Any

import polars as pl
from markupsafe import Markup

from nearkin.reading.lists import abridged

# Control characters and non-characters are not legal in SVG, and the marks that override the
# direction of writing would reach past the end of a label.
_UNPRINTABLE = re.compile(
    r"[\x00-\x08\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


def printable(text: str) -> str:
    return re.sub(r"[\t-\r]+", " ", _UNPRINTABLE.sub("\ufffd", text))


def shortened(text: str, most: int) -> str:
    """At most so many letters wide. The middle goes, since labels often differ only at one end."""
    text = printable(text)
    if sum(map(_width, text)) <= most:
        return text
    head = sum(width <= most // 2 for width in accumulate(map(_width, text)))
    tail = sum(width <= (most - 1) // 2 for width in accumulate(map(_width, reversed(text))))
    return f"{text[:head]}…{text[len(text) - tail :]}"


def cell(value: Any, most: int = 240) -> str:
    """A value as someone would type it, cut short if it is a long text."""
    match value:
        case None:
            return "–"
        case list() | pl.Series():
            return abridged(list(value))
        case float():
            return f"{value:.0f}" if 1e5 <= abs(value) < 1e15 else f"{value:.6g}"
        case datetime() if value.time() == time.min:
            return str(value.date())
    text = str(value)
    return printable(text if len(text) <= most else text[: most - 1] + "…")


def breakable(value: Any) -> Markup:
    """A label as HTML that may wrap after an underscore, where a browser would cut a word."""
    return Markup("_<wbr>").join(cell(value).split("_"))


def _width(letter: str) -> int:
    return 2 if unicodedata.east_asian_width(letter) in "WF" else 1
