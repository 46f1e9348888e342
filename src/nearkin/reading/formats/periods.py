"""pandas' periods, which are saved as a count of years, months or days since 1970."""

import polars as pl

_MONTHS = ("JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC")
_WEEKDAYS = ("SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT")
# Each unit also has the letter that it had before pandas 2.2.
_MONTHS_IN = {"Y": 12, "A": 12, "Q": 3, "M": 1}
_MICROSECONDS_IN = {"h": 3600 * 10**6, "min": 60 * 10**6, "s": 10**6, "ms": 1000, "us": 1}
_MICROSECONDS_IN |= zip("HTSLU", list(_MICROSECONDS_IN.values()), strict=True)


def period_starts(counts: pl.Series, frequency: str) -> pl.Series:
    """When each period starts. A frequency may say where a year or a week ends, as Q-MAR does."""
    unit, _, end = frequency.lstrip("0123456789").partition("-")
    if unit in _MONTHS_IN:
        months = pl.lit(counts) * _MONTHS_IN[unit] + _MONTHS.index(end or "DEC") - 11
        return pl.select(pl.date(1970 + months // 12, months % 12 + 1, 1)).to_series()
    # 1970 began on a Thursday, three days into its week.
    match unit:
        case "W":
            return ((counts - 1) * 7 - 3 + _WEEKDAYS.index(end or "SUN")).cast(pl.Date)
        case "B":
            return ((counts + 3) // 5 * 7 + (counts + 3) % 5 - 3).cast(pl.Date)
        case "D":
            return counts.cast(pl.Date)
        case "ns" | "N":
            return counts.cast(pl.Datetime("ns"))
    return (counts * _MICROSECONDS_IN[unit]).cast(pl.Datetime("us"))
