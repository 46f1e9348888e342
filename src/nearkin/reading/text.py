"""Cells as text: one spelling for each value, whichever container it came in."""

import json
from collections.abc import Callable

import polars as pl

# These mean "no value" in any column. Letter case matters: Na is sodium and Null a surname.
MISSING = (
    *("NA", "na", "N/A", "n/a", "N/a", "N.A.", "n.a.", "<NA>", "#NA", "NaN", "nan", "NAN", "NaT"),
    *("NULL", "null", "(null)", "\\N", "?", "-", "--", "---", "–", "—", "."),
    *("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"),
)
# These could be a category's level, but not a number or a date. Letter case is ignored.
_NO_QUANTITY = (
    *(marker.lower() for marker in MISSING),
    *("none", "nil", "missing", "unknown", "undefined", "not available", "(blank)", "..", "-nan"),
    *("0000-00-00", "0000-00-00 00:00:00"),
)
_PADDING = "\0\u200b\ufeff" + "".join(filter(str.isspace, map(chr, range(0x3001))))
# Each call to polars has a fixed cost, which is most of the time that a wide table takes. So one
# test spares the several calls that would change nothing.
_UNTIDY = r"^$|^ | $|[^ -~]"


def as_text(cells: pl.Series) -> pl.Series:
    """Typed cells as a clean delimited file would spell them."""
    dtype = cells.dtype
    if dtype.is_float():
        return cells.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    if dtype == pl.Duration:
        return as_text(cells.dt.total_seconds(fractional=True))
    if dtype == pl.Time:
        return cells.dt.to_string("%H:%M:%S%.f")
    if isinstance(dtype, pl.Datetime):
        return cells.dt.to_string("%Y-%m-%d %H:%M:%S%.f" + ("%:z" if dtype.time_zone else ""))
    if dtype.is_nested() or dtype in (pl.Object, pl.Binary):
        return pl.Series(cells.name, [spell(cell) for cell in cells.to_list()], pl.String)
    return cells.cast(pl.String)


def spell(value: object) -> str | None:
    """One Python value as text, in agreement with `as_text`."""
    match value:
        case None:
            return None
        case float():
            return None if value != value else str(value).removesuffix(".0")
        case bytes():
            return value.decode(errors="backslashreplace")
        case bool() | list() | tuple() | dict():
            return json.dumps(value, ensure_ascii=False, default=str, skipkeys=True)
    return str(value)


def tidy(text: pl.Series) -> pl.Series:
    """Text without the differences that nobody sees: padding, line ends, how accents are stored."""
    if not text.str.contains(_UNTIDY).any():
        return text
    trimmed = text.str.strip_chars(_PADDING).str.normalize("NFC")
    for unusual, usual in (("\r\n", "\n"), ("\xa0", " ")):
        trimmed = trimmed.str.replace_all(unusual, usual, literal=True)
    return blank_out(trimmed, ("",))


def quantities(text: pl.Series, markers: tuple[str, ...] = ()) -> pl.Series:
    """The cells that should hold a number or a date, in plain characters; the rest are null."""
    plain = blank_out(tidy(text), markers).str.normalize("NFKC")
    return plain.set(plain.str.to_lowercase().is_in(_NO_QUANTITY), None)


def blank_out(text: pl.Series, markers: tuple[str, ...]) -> pl.Series:
    return text.set(marked, None) if markers and (marked := text.is_in(markers)).any() else text


def by_level(text: pl.Series, convert: Callable[[pl.Series], pl.Series]) -> pl.Series:
    """`convert(text)`, worked out once for each distinct cell."""
    levels = text.unique()
    return with_levels(text, levels, convert(levels))


def with_levels(text: pl.Series, levels: pl.Series, converted: pl.Series) -> pl.Series:
    if converted.dtype == text.dtype and converted.equals(levels):
        return text
    return text.replace_strict(levels, converted, return_dtype=converted.dtype)


def first_true(mask: pl.Series) -> int | None:
    return mask.arg_true()[0] if mask.any() else None


def shown(cell: object) -> str:
    """A cell for a message: quoted, short, and with control characters spelled out."""
    text = str(cell)
    return repr(text if len(text) <= 40 else text[:39] + "…")


def commonest_first(values: pl.Series) -> pl.DataFrame:
    """Each `value` with its `count`. Equal counts go by value, so that the order is repeatable."""
    return values.alias("value").value_counts().sort("count", "value", descending=[True, False])
