"""Users' values as text that is safe to lay out, with every number in one format."""

import re
from collections.abc import Callable
from datetime import datetime, time
from functools import partial
from typing import Any

import polars as pl
from markupsafe import Markup

from nearkin.number_format import NumberFormat
from nearkin.reading.lists import abridged

# Control characters and non-characters are not legal in SVG, and the marks that override the
# direction of writing would reach past the end of a label.
_UNPRINTABLE = re.compile(
    r"[\x00-\x08\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)
_WORD = re.compile(r"(\w+(?:[.,]\d+)*)")
_LONGEST_CELL = 240


def printable(text: str) -> str:
    return re.sub(r"[\t-\r]+", " ", _UNPRINTABLE.sub("\ufffd", text))


def cell(value: Any, most: int = _LONGEST_CELL) -> str:
    """A value as a person reads it, cut short if it is a long text. An integer is a name."""
    match value:
        case None:
            return "–"
        case list() | pl.Series():
            return abridged(list(value))
        case float():
            return NumberFormat()(value)
        case datetime() if value.time() == time.min:
            return str(value.date())
    text = str(value)
    return printable(text if len(text) <= most else text[: most - 1] + "…")


def cell_writer(column: pl.Series, most: int = _LONGEST_CELL) -> Callable[[Any], str]:
    """`cell` for this column's values. Only the whole column shows whether 1998 is a year."""
    if not column.dtype.is_numeric():
        return partial(cell, most=most)
    write = NumberFormat.of(column)
    return lambda value: cell(None) if value is None else write(value)


def breakable(value: Any) -> Markup:
    """A name as HTML that may wrap after an underscore, where a browser would cut a word."""
    return Markup("_<wbr>").join(printable(str(value)).split("_"))


def marked_against(text: str, other: str) -> Markup:
    """The text as HTML, with a mark on each word that the other text lacks."""
    known, parts = set(_WORD.findall(other.casefold())), _WORD.split(text)
    return Markup("").join(
        Markup("<mark>{}</mark>").format(part) if n % 2 and part.casefold() not in known else part
        for n, part in enumerate(parts)
    )
