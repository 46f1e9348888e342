"""The currencies and units that stand beside numbers."""

import re

import polars as pl

from nearkin.reading.columns.months import LANGUAGES
from nearkin.reading.text import quantities, shown

CURRENCY = (
    r"(?:[A-Z]{1,2})?\p{Sc}|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|SEK|NOK|DKK|PLN|kr\.?|zł|Rs\.?"
)
MEASURE = (
    r"%|‰|°[CF]?|[kmμ]?g|lbs?|oz|[kcmμ]?m|m2|mi|ft|m?[lL]|ms|sec|min|h|kWh?|mph|km/h|[kKMG]B"
    r"|b?hp|cc|CC|mpg|kmpl|rpm|sq ?ft|kcal|[kMG]?Hz|mAh"
)
# Currencies without cents, and the marks that can only set thousands apart in them.
# The yuan shares the yen's sign, and has a decimal point.
THOUSANDS_MARKS = dict.fromkeys(("¥", "JP¥"), ",") | dict.fromkeys(
    ("JPY", "円", "₩", "KRW", "원", "₫", "đ", "VND", "Rp", "IDR", "Ft", "HUF", "CLP", "ISK", "₲"),
    ",.",
)

# Anything but digits, spaces and punctuation. Classes such as \p{L} are slow to compile.
_WORD = r"[^ -#&-.0-@\[-`{-~−–][^ -#&-\-0-@\[-`{-~−–]*"
_AREA = "[a-zк/]*[mм][23]"
_WORDED = (
    rf"^[-+−]?(?:(?P<before>{_WORD})(?P<space> ?))??[-+−]?(?P<digits>\d(?:[\d.,' ]*\d)?)"
    rf" ?(?P<after>{_AREA}|{_WORD}(?: {_WORD})?)?$"
)
_NO_UNIT = r"^(?i:st|nd|rd|th|[ap]\.?m\.?)$"
_AMOUNT = r"[.,]\d\d$|\d[.,' ]\d{3}"
_FEW_NUMBERS, _FEW_UNITS, _LONGEST_UNIT = 10, 8, 20


class Wording:
    """A sample of cells, each taken apart into a number and the word before or after it."""

    def __init__(self, sample: pl.Series):
        cells = quantities(sample).drop_nulls()
        parts = cells.str.extract_groups(_WORDED).struct.unnest().with_columns(cell=cells)
        parts = parts.filter(pl.col("before").is_null() | pl.col("after").is_null())
        word = pl.coalesce("before", "after")
        self.parts = parts.with_columns(word=word, unit=_stem(word)).drop_nulls("digits")
        self.filled = len(cells)

    def unit(self) -> str | None:
        """The word that nearly all cells share, unless it is a unit that is read in any cell."""
        units = self.parts["unit"].drop_nulls()
        if units.is_empty():
            return None
        unit: str = units.mode().sort()[0]
        shared = len(units.filter(units == unit))
        # A zero or a guess is often typed without the unit.
        bare = self.parts["unit"].null_count()
        throughout = shared > bare and self.filled - shared - bare <= max(0.1 * shared, shared > 3)
        if not throughout or len(unit) > _LONGEST_UNIT:
            return None
        words = self.parts.filter(pl.col("unit") == unit)["word"]
        usual = words.str.contains(f"^(?:{CURRENCY}|{MEASURE})$|{_NO_UNIT}").all()
        return None if usual else unit

    def are_amounts(self, unit: str) -> bool:
        """Whether these are quantities, as `Rp 5000` is, and not names such as `Room 5`."""
        parts = self.parts.filter(pl.col("unit") == unit)
        digits = parts["digits"]
        if digits.str.contains(r"^0\d").any():
            return False
        if parts["after"].count() > len(parts) / 2:
            return True
        if len(unit) == 1 and (parts["space"] == "").all():
            return bool(digits.str.contains(r"\d[, ]\d{3}").any())
        if digits.str.contains(_AMOUNT).sum() >= 0.8 * len(digits):
            return True
        varied = digits.n_unique() > _FEW_NUMBERS and digits.str.len_bytes().n_unique() > 1
        return varied and not _counts_things(digits) and _is_currency(unit)

    def fault(self) -> str | None:
        """Why cells that look like quantities cannot be read as such."""
        if self.parts["digits"].n_unique() <= _FEW_NUMBERS:
            return None
        parts = self.parts.filter(
            pl.col("before").is_null() | pl.col("before").str.contains(f"^(?:{CURRENCY})$"),
            # Seats and flats, such as 12C, are no quantities. 12K and 3M are.
            ~pl.col("cell").str.contains(r"^\d+[AC-JLN-Z]$"),
            ~pl.col("unit").str.contains(_NO_UNIT).fill_null(False),
        )
        if len(parts) < 0.8 * self.filled:
            return None
        if len(foreign := parts.filter(pl.col("digits").str.contains(r"[\d--0-9]"))):
            return f"{shown(foreign['cell'][0])} has digits other than 0 to 9"
        cells = parts.drop_nulls("unit").unique("unit", keep="first", maintain_order=True)["cell"]
        if 1 < len(cells) <= _FEW_UNITS:
            return f"its units differ, as in {shown(cells[0])} and {shown(cells[1])}"
        return None


def _stem(unit: pl.Expr) -> pl.Expr:
    """A unit without its full stop or its plural, so that `1 year` goes with `2 years`."""
    return unit.str.strip_suffix(".").str.replace(r"^([a-z]{3,})s$", "${1}")


def spellings(unit: str) -> str:
    """A pattern for the words whose stem is `unit`."""
    plural = "s?" if re.fullmatch("[a-z]{3,}", unit) else ""
    return rf"{pl.escape_regex(unit)}{plural}\.?"


def _counts_things(digits: pl.Series) -> bool:
    numbers = digits.cast(pl.Int64, strict=False).drop_nulls().unique().sort()
    return len(numbers) > 0 and bool(numbers[-1] - numbers[0] < 2 * len(numbers))


def _is_currency(word: str) -> bool:
    from babel import Locale
    from babel.numbers import is_currency

    symbols = (s for name in LANGUAGES for s in Locale.parse(name).currency_symbols.values())
    return is_currency(word) or any(symbol.strip(".\u200f") == word for symbol in symbols)
