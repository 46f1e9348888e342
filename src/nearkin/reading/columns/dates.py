"""Dates and times of day in their usual spellings."""

from functools import partial

import polars as pl

from nearkin.reading.columns.months import month_numbers
from nearkin.reading.layout import Moment
from nearkin.reading.text import as_text, by_level, quantities

_MONTH_NAMES = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
_MONTHS = {"sept": "9"} | {
    spelling: str(number)
    for number, name in enumerate(_MONTH_NAMES, 1)
    for spelling in (name, name[:3])
}
_MONTH = f"(?P<m>{'|'.join(_MONTHS)})"
_QUARTERS = {"q1": "1", "q2": "4", "q3": "7", "q4": "10"}
_DAY = r"(?P<d>\d\d?)(?:st|nd|rd|th)?"
_YEAR = r"(?P<y>\d{4}|\d\d)"
_RECENT_YEAR = r"(?P<y>(?:18|19|20)\d\d)"

# Spellings that can be read one way only.
_CLEAR = (
    r"(?P<y>\d{4})[-/.年년] ?(?P<m>\d\d?)[-/.月월] ?(?P<d>\d\d?)[日일.]?",
    rf"{_DAY}[-/. ]*(?:of )?{_MONTH}[-/., ]*{_YEAR}",
    rf"{_MONTH}[-/. ]*{_DAY}[-/, ]+{_YEAR}",
    rf"(?P<y>\d{{4}})[-/. ]{_MONTH}[-/. ]{_DAY}",
    rf"{_MONTH}[-/., ]+{_RECENT_YEAR}(?P<d>)",
    rf"{_RECENT_YEAR}[-/](?P<m>\d\d)(?P<d>)",
    rf"(?P<m>\d\d)[-/]{_RECENT_YEAR}(?P<d>)",
    rf"{_RECENT_YEAR}(?P<m>\d\d)(?P<d>\d\d)",
    rf"{_RECENT_YEAR}[- ]?(?P<m>q[1-4])(?P<d>)",
    rf"(?P<m>q[1-4])[-/ ]{_RECENT_YEAR}(?P<d>)",
)
# The same with any word for the month, and the small words that other languages set around it.
# A letter is anything but a digit or punctuation, since \p{L} is slow to compile.
_LETTER = r"[^ -@\[-`{-~’°]"
_WORD = rf"(?P<m>{_LETTER}{{3,}})"
_ANY_WEEKDAY = rf"(?:{_LETTER}+[-.,]* ?){{0,2}}"
_HAS_YEAR = r"(?:^|[^0-9])(?:18|19|20)[0-9]{2}(?:[^0-9]|$)|[0-9][^0-9]+[0-9]{2}$"
_WORDED = (
    rf"{_ANY_WEEKDAY}(?P<d>\d\d?)(?:er|o|°)?[-/. ]*(?:de |d['’])?{_WORD}[-/., ]*(?:del? )?{_YEAR}"
    r"(?: ?(?:г|года|р|року|r|roku)\.?)?",
    rf"{_WORD}[-/. ]+(?P<d>\d\d?)[-/, ]+{_RECENT_YEAR}",
    rf"{_RECENT_YEAR}[-/. ]+{_WORD}[-/. ]+(?P<d>\d\d?)\.?",
    rf"{_WORD}[-/., ]+(?:del? )?{_RECENT_YEAR}(?P<d>)(?: ?[гр]\.?)?",
)
DATE_LIKE = (
    rf"^(?:{_LETTER}+[.,]* )?[0-3]?[0-9]"
    rf"(?:[-/.][0-3]?[0-9][-/.]|[-/. ]+(?:{_LETTER}{{2,}}[-/., ]+){{1,3}})"
    r"(?:19|20|25)[0-9]{2}(?:[ .].{0,15})?$"
)
"""What a person would take for a date, whether or not it can be read."""
_BY_ORDER = {
    "dmy": rf"(?P<d>\d\d?)[-/.] ?(?P<m>\d\d?)[-/.] ?{_YEAR}",
    "mdy": rf"(?P<m>\d\d?)[-/.] ?(?P<d>\d\d?)[-/.] ?{_YEAR}",
    # 31/01/24 is a valid date with the year first too, but only dashes make that likely.
    "ymd": r"(?P<y>\d\d)-(?P<m>\d\d)-(?P<d>\d\d)",
}
_YEAR_FIRST = r"(?P<y>\d\d)[-/.](?P<m>\d\d?)[-/.](?P<d>\d\d?)"

_CLOCK = (
    r"(?P<hour>\d\d?)[:.](?P<minute>[0-5]\d)(?:[:.](?P<second>[0-5]\d(?:[.,]\d+)?))?"
    r" ?(?:(?P<half>[ap])\.?m\.?)?"
    r" ?(?:z|utc|gmt)?(?:(?P<east>[-+])(?P<zone_hour>\d\d):?(?P<zone_minute>\d\d)?)?"
)
_WEEKDAY = r"(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*[.,]? "
_AT = r"(?:at|um|à|às|a las|alle|om|kl\.?|в) "
_DAY_AND_CLOCK = rf"^(?:{_WEEKDAY})?(?P<day>.+?)(?:(?:t|,? +(?:{_AT})?){_CLOCK}(?: uhr)?)?$"
_ZONES = {"est": -5, "edt": -4, "cst": -6, "cdt": -5, "pst": -8, "pdt": -7, "cet": 1, "cest": 2}
# Rarer spellings, and how each becomes a day followed by a clock.
_RESPELLINGS = {
    r"^(.*\d) (\d\d:\d\d:\d\d(?: \S+)?) (\d{4})$": "${1} ${3} ${2}",
    r"^(\d{8})t(\d\d)(\d\d)(\d\d)": "${1} ${2}:${3}:${4}",
    r"(/\d{4}):|(\d)_": "${1}${2} ",
    r"(^| )(\d\d?) ?([ap]m)$": "${1}${2}:00${3}",
    r"  +": " ",
}
_ISO_FORMATS = {
    "%Y-%m-%d": r"^\d{4}-\d\d-\d\d$",
    "%Y-%m-%d %H:%M:%S": r"^\d{4}-\d\d-\d\d \d\d:\d\d:[0-5]\d$",
    "%Y-%m-%dT%H:%M:%S": r"^\d{4}-\d\d-\d\dT\d\d:\d\d:[0-5]\d$",
}
_SPREADSHEET_DAY_OF_1970 = 25_569
_MICROSECONDS_A_DAY = 86_400 * 10**6


class Dates:
    """A column's cells, ready to be read with the day, the month or the year first."""

    conventions: tuple[str, ...] = ("dmy", "mdy", "ymd")

    def __init__(self, cells: pl.Series, markers: tuple[str, ...] = (), year_first: bool = False):
        self.filled = cells.is_not_null()
        clear = None if markers else _already_clear(cells)
        if clear is not None:
            self._readings = dict.fromkeys(self.conventions, clear)
            return
        text = by_level(as_text(cells), partial(quantities, markers=markers))
        self.filled = text.is_not_null()
        levels = text.unique()
        parts = _respelled(levels).str.extract_groups(_DAY_AND_CLOCK).struct.unnest()
        clock = pl.when(pl.col("hour").is_null()).then(0).otherwise(_clock() - _zone())
        time = parts.select(clock.cast(pl.Duration("us"))).to_series()
        clear = by_level(parts["day"], _clear_days)
        spellings = _BY_ORDER | ({"ymd": _YEAR_FIRST} if year_first else {})
        self._readings = {}
        for order, spelling in spellings.items():
            days = clear.fill_null(by_level(parts["day"], partial(_days, spelling=spelling)))
            self._readings[order] = text.replace_strict(
                levels, days + time, return_dtype=days.dtype
            )

    def ruled_out(self) -> set[str]:
        """The orders under which some cell, which is a date under another, is none."""
        known = {order: values.is_not_null() for order, values in self._readings.items()}
        dates = known["dmy"] | known["mdy"] | known["ymd"]
        return {order for order in known if (dates & ~known[order]).any()}

    def under(self, convention: str) -> pl.Series:
        """The values in this order, and null where a cell has none."""
        return self._readings[convention]


class Times:
    """A column's cells as times of day, which have only the one reading."""

    conventions: tuple[str, ...] = ("clock",)

    def __init__(self, cells: pl.Series, markers: tuple[str, ...] = ()):
        text = by_level(as_text(cells), partial(quantities, markers=markers))
        self.filled = text.is_not_null()
        self._values = by_level(text, _times)

    def ruled_out(self) -> set[str]:
        return set()

    def under(self, convention: str) -> pl.Series:
        return self._values


def moment_of(values: pl.Series) -> Moment:
    if values.dtype == pl.Time:
        return "time"
    return "date" if (values == values.dt.truncate("1d")).all() else "datetime"


def without_midnight(values: pl.Series) -> pl.Series:
    """Days, if these are moments without a zone that are all at midnight."""
    naive = isinstance(values.dtype, pl.Datetime) and not values.dtype.time_zone
    return values.cast(pl.Date) if naive and moment_of(values) == "date" else values


def _already_clear(cells: pl.Series) -> pl.Series | None:
    """The values, if the cells are typed as dates or all spelled in one ISO form."""
    if isinstance(cells.dtype, pl.Datetime) and cells.dtype.time_zone:
        cells = cells.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
    if cells.dtype in (pl.Date, pl.Datetime):
        return cells.cast(pl.Datetime("us"), strict=False)
    for form, pattern in _ISO_FORMATS.items() if cells.dtype == pl.String else ():
        if cells.head(1).str.contains(pattern).all() and cells.str.contains(pattern).all():
            return cells.str.to_datetime(form, time_unit="us", strict=False)
    return None


def _respelled(text: pl.Series) -> pl.Series:
    offsets = {zone: f"{hours:+03}" for zone, hours in _ZONES.items()}
    text = text.str.to_lowercase().str.replace_many(offsets)
    for rare, usual in _RESPELLINGS.items():
        text = text.str.replace(rare, usual)
    return text


def _clear_days(text: pl.Series) -> pl.Series:
    serial = text.str.extract(r"^([1-7][0-9]{4}(?:\.[0-9]+)?)$").cast(pl.Float64)
    seconds = ((serial - _SPREADSHEET_DAY_OF_1970) * 86_400).round().cast(pl.Int64)
    days = (seconds * 10**6).cast(pl.Datetime("us"))
    for spelling in _CLEAR:
        days = days.fill_null(_days(text, spelling))
    worded = text.str.contains(f"{_LETTER}{{3}}") & text.str.contains(_HAS_YEAR)
    unread = text.set(days.is_not_null() | ~worded, None)
    for spelling in _WORDED if unread.count() else ():
        words = unread.str.extract_groups(f"^{spelling}$").struct.field("m").drop_nulls()
        if months := month_numbers(set(words.unique())):
            days = days.fill_null(_days(unread, spelling, {w: str(m) for w, m in months.items()}))
    return days


def _days(text: pl.Series, spelling: str, months: dict[str, str] = _MONTHS) -> pl.Series:
    year = pl.col("y")
    # Two-digit years run from 1969 to 2068, as in POSIX.
    in_full = year.str.replace(r"^(69|[7-9]\d)$", "19${1}").str.replace(r"^(\d\d)$", "20${1}")
    month, day = pl.col("m").replace(months | _QUARTERS), pl.col("d").replace("", "1")
    iso = pl.concat_str(in_full, month, day, separator="-")
    parts = text.str.extract_groups(f"^{spelling}$").struct.unnest()
    return parts.select(iso.str.to_datetime("%Y-%m-%d", time_unit="us", strict=False)).to_series()


def _times(text: pl.Series) -> pl.Series:
    parts = _respelled(text).str.extract_groups(f"^{_CLOCK}$").struct.unnest()
    nanoseconds = (_clock() - _zone()) % _MICROSECONDS_A_DAY * 1000
    return parts.select(nanoseconds.cast(pl.Time)).to_series()


def _field(name: str) -> pl.Expr:
    return pl.col(name).str.replace(",", ".").cast(pl.Float64, strict=False)


def _clock() -> pl.Expr:
    """Microseconds since midnight, from the groups of `_CLOCK`."""
    half, typed = pl.col("half"), _field("hour")
    on_the_dial = pl.when(typed <= 12).then(typed % 12 + 12 * (half == "p"))
    hour = pl.when(half.is_not_null()).then(on_the_dial).when(typed < 24).then(typed)
    seconds = hour * 3600 + _field("minute") * 60 + _field("second").fill_null(0)
    return (seconds * 10**6).round().cast(pl.Int64)


def _zone() -> pl.Expr:
    """Microseconds ahead of UTC."""
    minutes = (_field("zone_hour") * 60 + _field("zone_minute").fill_null(0)).fill_null(0)
    signed = pl.when(pl.col("east") == "-").then(-minutes).otherwise(minutes)
    return signed.cast(pl.Int64) * 60 * 10**6
