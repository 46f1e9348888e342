"""Numbers as people type them: with either decimal mark, thousands marks, signs and units."""

from functools import cached_property

import polars as pl

from nearkin.reading.columns.units import CURRENCY, MEASURE, THOUSANDS_MARKS, spellings
from nearkin.reading.text import as_text, quantities

_OTHER_MARK = {".": ",", ",": "."}
_LARGEST_EXACT_FLOAT = 2**53
_FIRST_CELLS = 50


def _pattern(decimal: str) -> str:
    group = f"[{_OTHER_MARK[decimal]} ']"
    grouped = rf"[1-9]\d{{0,2}}(?:{group}\d{{3}})+"
    in_lakhs = r"[1-9]\d?(?:,\d\d)+,\d{3}|" if decimal == "." else ""
    whole = rf"(?:{in_lakhs}{grouped}|\d+)"
    return rf"^[-+]?(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][-+]?\d+)?$"


_PATTERNS = {decimal: _pattern(decimal) for decimal in _OTHER_MARK}


class Numbers:
    """A column's cells, ready to be read with either decimal mark."""

    conventions: tuple[str, ...] = (".", ",")
    ANY_UNIT = "any"

    def __init__(
        self,
        cells: pl.Series,
        markers: tuple[str, ...] = (),
        unit: str | None = None,
        *,
        by_currency: bool = True,
    ):
        self._markers = markers
        self._by_currency = by_currency
        """Whether a currency without cents shows that a mark sets thousands apart."""
        self.unit = unit
        """The unit that was asked for, or else the commonest. A cell in another is not read."""
        # A float32 goes through its shortest spelling, so that it equals the 0.1 of a file.
        exact = cells.dtype == pl.Float64 or cells.dtype.is_integer()
        self._digits = cells if exact else as_text(cells)
        self._plain = _cast(self._digits)
        self.filled = (cells.fill_nan(None) if cells.dtype.is_float() else cells).is_not_null()
        self.bare = self.filled
        """The cells that have no unit."""
        self._typed = cells.dtype.is_numeric() or cells.dtype == pl.Duration
        if not self._typed and self._plain.null_count() > self._digits.null_count():
            self._undecorate()

    def _undecorate(self) -> None:
        """Reduce the cells that are not plain numbers to a sign, digits and marks."""
        rows = (self._plain.is_null() & self.filled).arg_true()
        text = quantities(self._digits.gather(rows), self._markers)
        self.filled = self.filled.scatter(rows, text.is_not_null())
        digits, units = _digits_and_units(text, None if self.unit == self.ANY_UNIT else self.unit)
        self.bare = self.filled.clone().scatter(rows, text.is_not_null() & units.is_null())
        if self.unit is None and units.count():
            self.unit = units.drop_nulls().mode().sort()[0]
        if self.unit not in (None, self.ANY_UNIT):
            digits = digits.set(units != self.unit, None)
        self._digits = self._digits.clone().scatter(rows, digits)
        self._plain = _cast(self._digits)

    @cached_property
    def _all_plain(self) -> bool:
        return self._typed or self._plain.null_count() == self._digits.null_count()

    @cached_property
    def _unmarked(self) -> bool:
        return self._typed or (self._all_plain and self._plain.dtype == pl.Int64)

    def ruled_out(self) -> set[str]:
        """The marks under which some cell, which is a number under the other, is none."""
        if self._unmarked:
            return set()
        if self._all_plain and (found := _ruled_out(self._digits.head(_FIRST_CELLS))):
            return found
        marks = THOUSANDS_MARKS.get(self.unit or "", "") if self._by_currency else ""
        priced = self._digits.filter(~self.bare) if marks else self._digits
        grouping = {m for m in marks if priced.str.contains(rf"^-?[1-9]\d?\d?[{m}]\d{{3}}$").any()}
        return _ruled_out(self._digits) | grouping

    def among_true_numbers(self) -> pl.Series | None:
        """The values, if these may be true numbers such as 1.234 beside text such as 4,5."""
        if self._unmarked or self._all_plain:
            return None
        pointed, with_comma = self.under("."), self.under(",")
        has_point = self._digits.str.contains(".", literal=True)
        true = (as_text(self._plain) == self._digits).fill_null(False) & self.bare
        differ = pointed != with_comma
        if not differ.any() or ((differ | (has_point & pointed.is_null())) & ~true).any():
            return None
        typed = pointed.is_null() & with_comma.is_not_null()
        return pointed.cast(pl.Float64).fill_null(with_comma) if typed.any() else None

    def under(self, convention: str) -> pl.Series:
        """The values with this decimal mark, and null where a cell has none."""
        values = self._plain
        if not (self._unmarked or (self._all_plain and convention == ".")):
            valid = self._digits.set(~self._digits.str.contains(_PATTERNS[convention]), None)
            marks = [_OTHER_MARK[convention], " ", "'", convention]
            values = _cast(valid.str.replace_many(marks, ["", "", "", "."]))
        return values


def without_markers(values: pl.Series, markers: tuple[str, ...]) -> pl.Series:
    """Null where a value is one of the user's markers, so that -200 also covers -200,0."""
    if not markers:
        return values
    numbers = pl.Series(markers).str.replace(",", ".").cast(pl.Float64, strict=False)
    return values.set(values.cast(pl.Float64).is_in(numbers.drop_nulls().to_list()), None)


def narrowed(values: pl.Series) -> pl.Series:
    """Integers if all values are whole, since formats disagree on whether 3 is 3.0."""
    if values.dtype == pl.Int64:
        return values
    for part in (values.head(_FIRST_CELLS), values):
        if not ((part == part.floor()) & (part.abs() <= _LARGEST_EXACT_FLOAT)).all():
            return values
    return values.cast(pl.Int64)


def _cast(cells: pl.Series) -> pl.Series:
    """Finite numbers, as integers where that is exact, and null for anything else."""
    if not cells.dtype.is_float() and all(
        (integers := part.cast(pl.Int64, strict=False)).null_count() == part.null_count()
        for part in (cells.head(_FIRST_CELLS), cells)
    ):
        return integers
    floats = cells.cast(pl.Float64, strict=False)
    finite = floats.is_finite()
    return floats if finite.all() else floats.set(~finite, None)


def _ruled_out(digits: pl.Series) -> set[str]:
    valid = {mark: digits.str.contains(pattern) for mark, pattern in _PATTERNS.items()}
    return {mark for mark, other in _OTHER_MARK.items() if (valid[other] & ~valid[mark]).any()}


def _decorated(word: str) -> str:
    return (
        rf"^(?P<before>[-+(]?) ?(?P<currency>{CURRENCY}|%{word})? ?(?P<sign>[-+(]?)"
        r"(?P<digits>[0-9.,](?:[0-9.,' ]*[0-9.,])?(?:[eE][-+]?[0-9]+)?)"
        rf"(?P<close>\)?) ?(?P<unit>{CURRENCY}|{MEASURE}{word})?(?P<after>[-)]?)$"
    )


def _digits_and_units(text: pl.Series, unit: str | None) -> tuple[pl.Series, pl.Series]:
    if text.str.contains(r"^-?[0-9.,]+$").all():
        return text, text.clear(len(text))
    plain = text.str.replace_many(["−", "–", "’"], ["-", "-", "'"])
    # A dash in place of the cents (12,-) or of the whole amount ($ -) is a zero, not a sign.
    plain = plain.str.replace(r"(\d)[.,]--?(\D*)$", "${1}${2}")
    plain = plain.str.replace(rf"^({CURRENCY}) *-$|^- *({CURRENCY})$", "0${1}${2}")
    signs = pl.concat_str("before", "sign", "close", "after")
    sign = signs.replace_strict({"": "", "+": "", "-": "-", "()": "-"}, default=None)
    word = f"|{spellings(unit)}" if unit else ""
    parts = plain.str.extract_groups(_decorated(word)).struct.unnest()
    found = parts.select(digits=sign + pl.col("digits"), unit=pl.coalesce("currency", "unit"))
    units = found["unit"]
    if unit:
        units = units.set(units.str.contains(f"^{spellings(unit)}$").fill_null(False), unit)
    return found["digits"], units
