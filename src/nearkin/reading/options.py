"""What a user can say about how a file was saved."""

import codecs
from dataclasses import dataclass
from typing import Literal, get_args

from nearkin.errors import NearkinError, listing

Decimal = Literal[".", ","]
DateOrder = Literal["dmy", "mdy", "ymd"]

_SEPARATOR_NAMES = {
    "tab": "\t",
    "\\t": "\t",
    "comma": ",",
    "semicolon": ";",
    "pipe": "|",
    "space": " ",
}


@dataclass(frozen=True)
class ReadOptions:
    """The reading flags. Each default means "work it out from the file"."""

    encoding: str | None = None
    separator: str | None = None
    """One character, or a name such as "tab"."""
    decimal: Decimal | None = None
    date_order: DateOrder | None = None
    header_row: int | Literal["none"] | None = None
    """The line that holds the column names, counted from 1."""
    sheet: str | int | None = None
    """A sheet's name, or its position counted from 1."""
    missing: tuple[str, ...] = ()
    """Cells that mean "no value", besides the usual spellings."""
    keep_totals: bool = False
    """Keep rows that look like the totals or averages of others."""

    def __post_init__(self) -> None:
        if self.separator is not None:
            object.__setattr__(self, "separator", _separator(self.separator))
        object.__setattr__(self, "header_row", _header_row(self.header_row))
        markers = [self.missing] if isinstance(self.missing, str | int | float) else self.missing
        object.__setattr__(self, "missing", tuple(str(marker).strip() for marker in markers))
        _check_encoding(self.encoding)
        _check_choice("--decimal", self.decimal, get_args(Decimal))
        _check_choice("--date-order", self.date_order, get_args(DateOrder))


def _separator(given: str) -> str:
    separator = _SEPARATOR_NAMES.get(given.lower(), given)
    if len(separator) != 1 or not separator.isascii() or separator in '"\r\n':
        raise NearkinError(
            f"--separator cannot be {given!r}. Give one ASCII character, such as ';', or 'tab'."
        )
    return separator


def _header_row(given: int | str | None) -> int | str | None:
    if given is None or given == "none":
        return given
    if not str(given).isdecimal() or int(given) < 1:
        raise NearkinError(
            f"--header-row cannot be {given!r}. Give a line number counted from 1, or 'none'."
        )
    return int(given)


def _check_encoding(encoding: str | None) -> None:
    try:
        "a".encode(codecs.lookup(encoding or "utf-8").name)
    except (LookupError, ValueError):
        raise NearkinError(
            f"--encoding {encoding!r} is not known. Give one such as utf-8, utf-16 or cp1252."
        ) from None


def _check_choice(flag: str, given: str | None, choices: tuple[str, ...]) -> None:
    if given is not None and given not in choices:
        raise NearkinError(f"{flag} cannot be {given!r}. Choose from {listing(choices)}.")
