"""Categories, ids and free text: cells that stay text."""

from dataclasses import replace

import polars as pl

from nearkin.reading.columns.truth import read_truth
from nearkin.reading.layout import ColumnFormat
from nearkin.reading.text import MISSING, blank_out, tidy

_REGIONS = ("EU", "EMEA", "APAC", "LATAM", "EUR", "Europe")
_MOST_FRAGILE_LEVELS = 10_000
_RESPELLED = r"\.0$|^(?i:true|false)$"


def with_fragile_levels(column: ColumnFormat, levels: pl.Series, *, gapless: bool) -> ColumnFormat:
    """The format, with those of the training levels that a later file may spell otherwise."""
    levels = _spelled(levels, column).drop_nulls().unique().sort()
    fragile = [m for m in MISSING if m in levels] if gapless else _markers_that_are_levels(levels)
    if column.kind == "category":
        fragile += levels.filter(_meaning(levels).is_not_null())[:_MOST_FRAGILE_LEVELS].to_list()
    return replace(column, fragile_levels=tuple(fragile))


def _spelled(levels: pl.Series, column: ColumnFormat) -> pl.Series:
    levels = blank_out(tidy(levels), column.missing)
    if column.verbatim or column.kind == "text" or not levels.str.contains(_RESPELLED).any():
        return levels
    whole = levels.str.replace(r"^(-?(?:0|[1-9]\d*))\.0$", "${1}")
    return whole.str.replace("^(?i)true$", "true").str.replace("^(?i)false$", "false")


def read_levels(levels: pl.Series, column: ColumnFormat) -> pl.Series:
    markers = tuple(set(MISSING) - set(column.fragile_levels))
    levels = read_truth(blank_out(_spelled(levels, column), markers), column)
    if not column.fragile_levels:
        return levels
    # A spreadsheet or pandas turns the level 007 into 7, and TRUE into True. They are turned back
    # where only one of the training levels can be meant.
    known = pl.Series(column.fragile_levels)
    meanings = _meaning(known)
    sole = meanings.is_unique() & meanings.is_not_null()
    restored = _meaning(levels).replace_strict(
        meanings.filter(sole), known.filter(sole), default=None, return_dtype=pl.String
    )
    return restored.fill_null(levels)


def _meaning(levels: pl.Series) -> pl.Series:
    """One spelling for each number or truth value, and null for other levels."""
    plain = levels.str.to_lowercase().str.extract(r"^(true|false|-?\d+(?:[.,]\d+)?)$")
    if not plain.count():
        return plain
    unpadded = plain.str.replace(",", ".").str.replace(r"^(-?)0+(\d)", "${1}${2}")
    return unpadded.str.replace(r"(\.\d*?)0+$", "${1}").str.strip_suffix(".")


def _markers_that_are_levels(levels: pl.Series) -> list[str]:
    """NA among countries or regions, na among languages, and a minus beside a plus."""
    others = levels.filter(~levels.is_in(MISSING))

    def mostly(pattern: str) -> bool:
        return others.str.contains(pattern).sum() > len(others) / 2

    plausible = {
        "NA": mostly("^[A-Z]{2}$") or others.is_in(_REGIONS).any(),
        "na": mostly("^[a-z]{2}$"),
        "-": "+" in others,
        "--": "++" in others,
    }
    return [marker for marker, is_level in plausible.items() if is_level]
