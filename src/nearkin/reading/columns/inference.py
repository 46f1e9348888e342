"""Which kind each column is.

A sample of a column's cells, spelled as text, proposes the kind, so that the container makes no
difference. Whether a column is a key is checked on all of it. So is every cell when it is read.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import polars as pl

from nearkin.reading.blocks import Block, Doubt, for_each_column
from nearkin.reading.columns.conventions import any_reading
from nearkin.reading.columns.dates import DATE_LIKE, Dates, Times
from nearkin.reading.columns.numbers import Numbers, narrowed
from nearkin.reading.columns.units import Wording
from nearkin.reading.columns.vectors import are_vectors
from nearkin.reading.layout import Kind
from nearkin.reading.lists import entry_type
from nearkin.reading.names import is_made_up, made_up_name
from nearkin.reading.text import MISSING, as_text, blank_out, quantities, shown, tidy

_SAMPLE, _FIRST_CELLS = 2_000, 50

# Matched against a name in lower case, with its words set apart by spaces.
_ID_NAME = re.compile(
    r"^id\b|\b(id|uuid|guid|identifier)$|^(user|customer|order|item|product|patient|row|record)id$"
)
_KEY_NAME = re.compile(r"\b(key|no|nr|num|number|code|serial)$|^(index|idx|row|rownames|#|)$")
_DIGITS_NAME = re.compile(r"\b(phone|telephone|tel|mobile|fax|isbn|ssn|ip)\b")
_CODE_NAME = re.compile(r"\b(zip|zipcode|postcode|(zip|post|postal) code|plz)$")
_MEASURE_NAME = re.compile(
    r"\b(year|yr|month|week|day|hour|minute|second|time|age|price|cost|amount|count|size|score"
    r"|depth|length|height|weight|distance|temperature|dose)s?\b"
)
_DATE_NAME = re.compile(r"\b(date|datum|fecha|dob)\b")
_TEXT_NAME = re.compile(r"\b(text|review|comment|message|description|body|tweet|sentence)s?\b")

# What pandas calls an index that it has made a column. In CSV it leaves the first name blank.
_INDEX_NAME = re.compile(r"index|level_0|Unnamed: 0(\.\d+)?")
# 20240131, or a spreadsheet's count of days.
_DATE_AS_NUMBER = r"^((19|20)\d\d[01]\d[0-3]\d|[2-5]\d{4})$"
_CALENDAR_DAY = r"^(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])$"
# Scripts that set no spaces between words count two characters as a word.
_WORD = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]{1,2}|\S*\w"


@dataclass(frozen=True)
class Guess:
    kind: Kind
    otherwise: Kind | None = None
    """For an id known only by its look: its kind if the table has nothing else to learn from."""
    doubt: str | None = None


class ColumnCells:
    """One column across all sources."""

    def __init__(self, name: str, blocks: Sequence[Block], markers: tuple[str, ...]):
        self.name = name
        self.words = " ".join(re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[^\W_]+|#", name)).lower()
        self.parts = [block.column(name) for block in blocks]
        self.markers = markers
        origin = blocks[0].origin
        self.unnamed = origin.header and is_made_up(name)
        self.named_as_index = bool(_INDEX_NAME.fullmatch(name)) or (
            origin.header and name == made_up_name(0) and name in origin.unnamed
        )

    @cached_property
    def _few(self) -> list[pl.Series]:
        share = _SAMPLE / sum(map(len, self.parts))
        return [part.sample(fraction=share, seed=0) if share < 1 else part for part in self.parts]

    @cached_property
    def sample(self) -> pl.Series:
        """Filled cells from all over the column."""
        sample = self._filled(self._few)
        if len(sample) < sum(map(len, self._few)) / 10:
            sample = self._filled(self.parts)
        return sample.sample(_SAMPLE, seed=0) if len(sample) > _SAMPLE else sample

    @cached_property
    def wording(self) -> Wording:
        return Wording(self.sample)

    @cached_property
    def unit(self) -> str | None:
        """A word beside the numbers that counts as a unit only because they all share it."""
        firsts = (part.head(_FIRST_CELLS) for part in self.parts if not part.dtype.is_numeric())
        plain = all(
            as_text(first).cast(pl.Float64, strict=False).count() > len(first) / 2
            for first in firsts
        )
        return None if plain else self.wording.unit()

    def plainly_fractions(self) -> bool:
        """A quick answer for the commonest column of wide tables."""
        if not all(part.dtype.is_float() or part.dtype == pl.String for part in self._few):
            return False
        numbers = pl.concat(part.cast(pl.Float64, strict=False) for part in self._few)
        return bool(not numbers.has_nulls() and numbers.is_finite().all() and (numbers % 1).max())

    def holds_vectors(self) -> bool:
        """Typed lists are judged as they are, since spelling them out takes long."""
        typed = (part for part in self.parts if entry_type(part.dtype).is_numeric())
        lists = max(typed, key=pl.Series.count, default=None)
        return are_vectors(self.sample if lists is None else lists.drop_nulls())

    @cached_property
    def longest(self) -> pl.Series:
        """The largest source's cells. Row numbers start again in each of several files."""
        return max(self.parts, key=pl.Series.count).drop_nulls()

    @cached_property
    def distinct(self) -> int:
        """How many different cells `longest` has. A sample has seen enough of a few levels."""
        seen = self.sample.n_unique()
        return seen if seen <= len(self.sample) / 200 else self.longest.n_unique()

    def _filled(self, parts: Sequence[pl.Series]) -> pl.Series:
        text = pl.concat(as_text(part).drop_nulls() for part in parts)
        if all(part.dtype.is_numeric() for part in parts):
            return blank_out(text, self.markers).drop_nulls()
        return blank_out(tidy(text), MISSING + self.markers).drop_nulls()

    def mostly(self, pattern: str) -> bool:
        return self.sample.str.contains(pattern).sum() >= 0.9 * len(self.sample)


def infer_kinds(
    blocks: Sequence[Block], given: Mapping[str, Kind], markers: tuple[str, ...]
) -> tuple[dict[str, Kind], list[Doubt]]:
    """The kind of every column, with those that are given left as they are."""

    def guess_column(name: str) -> Guess:
        return Guess(given[name]) if name in given else guess(ColumnCells(name, blocks, markers))

    names = blocks[0].cells.columns
    guesses = dict(zip(names, for_each_column(guess_column, names, blocks), strict=True))
    # A table needs a target and a feature, so in `x,y` x is no row number even if it counts up.
    enough = sum(found.kind not in ("id", "empty") for found in guesses.values()) >= 2
    kinds = {
        name: found.kind if enough else found.otherwise or found.kind
        for name, found in guesses.items()
    }
    return kinds, [Doubt(name, found.doubt) for name, found in guesses.items() if found.doubt]


def holds_times(column: ColumnCells) -> bool:
    """Whether a date column holds times of day. 18.00.00 is one, and 18.03.04 a date."""
    if not column.sample.str.contains(r"(?i)^\d\d?([:.]\d\d| ?[ap]m)").any():
        return False
    dates, times = Dates(column.sample), Times(column.sample)
    return any_reading(times).count() > any_reading(dates).count()


def may_be_year_first(column: ColumnCells) -> bool:
    """Whether dates such as 23/01/04 vary in their last part as days do, and not in their first."""
    parts = column.sample.str.extract_groups(r"^(\d\d)[/.]\d\d?[/.](\d\d?)\b").struct.unnest()
    first, last = (part.drop_nulls().n_unique() for part in parts)
    return last > 2 * first


def guess(column: ColumnCells) -> Guess:
    if column.plainly_fractions():
        return Guess("number")
    if column.holds_vectors():
        return Guess("vector")
    if column.sample.is_empty():
        return Guess("empty")
    filled, rows = sum(part.count() for part in column.parts), sum(map(len, column.parts))
    if column.unnamed and filled < 0.02 * rows:
        return Guess(
            "empty",
            doubt=f"Column {column.name!r} has no name and only {filled:,} of {rows:,} cells, such "
            f"as {shown(column.sample[0])}, so it is left out. --kind puts it to use.",
        )
    if not column.sample.str.contains(r"\d").any():
        return _as_words(column)
    if _DIGITS_NAME.search(column.words) and column.mostly(r"^\+?([-(). ]*\d){8,}$"):
        return _as_codes(column)
    return _as_numbers(column) or _as_dates(column) or _as_unread(column)


def _as_numbers(column: ColumnCells) -> Guess | None:
    unit = column.unit
    if unit and (_ID_NAME.search(column.words) or not column.wording.are_amounts(unit)):
        return None
    readings = Numbers(column.sample, unit=unit)
    values = any_reading(readings)
    numbers = values.drop_nulls()
    strays = column.sample.filter(readings.filled & values.is_null())
    if len(strays):
        strays = strays.filter(~strays.str.contains(r"(?i)^[-+]?(inf|infinity|∞)$"))
    if len(numbers) <= len(strays):
        return None
    share = len(strays) / (len(numbers) + len(strays))
    # Among few distinct numbers, a frequent word is one more level, as in 1, 2, 3, more.
    varied = numbers.n_unique() > 10 and (share <= 0.1 or strays.n_unique() <= 5)
    if share > 0.05 and len(strays) > 1 and not varied:
        kind = _as_words(column).kind
        return Guess(
            kind,
            doubt=f"Column {column.name!r} holds mostly numbers, but also cells such as "
            f"{shown(strays[0])}, so its kind is {kind}. If those are gaps, give --missing, or "
            f"--kind {column.name}=number.",
        )
    if narrowed(numbers).dtype == pl.Int64 or column.mostly(r"^\d+$"):
        return _as_whole_numbers(column, numbers)
    return Guess("number")


def _as_whole_numbers(column: ColumnCells, numbers: pl.Series) -> Guess:
    sample, words = column.sample, column.words
    if _DATE_NAME.search(words) and column.mostly(_DATE_AS_NUMBER):
        return Guess("date")
    lengths = set(sample.str.len_bytes())
    # So many eight-digit numbers are not all days of the calendar by chance.
    days = max(lengths) >= 8 and column.mostly(_CALENDAR_DAY)
    if days and sample.str.slice(4, 2).n_unique() > 3 and not _ID_NAME.search(words):
        return Guess("date")
    padded = sample.str.contains(r"^0\d+$").sum() > (0 if len(lengths) == 1 else 0.05 * len(sample))
    too_long = max(lengths) >= 16 and column.mostly(r"^\d{16,}$")
    if padded or (too_long and not _MEASURE_NAME.search(words)) or _ID_NAME.search(words):
        return _as_codes(column)
    if _CODE_NAME.search(words):
        return Guess("category")
    # An index repeats in a frame that was concatenated or resampled.
    if column.named_as_index and numbers.n_unique() >= 10:
        return Guess("id")
    if len(column.longest) < 2 or (len(column.parts) == 1 and not numbers.is_unique().all()):
        return Guess("number")
    return _as_row_numbers(column) or Guess("number")


def _as_row_numbers(column: ColumnCells) -> Guess | None:
    keys = any_reading(Numbers(column.longest, column.markers)).drop_nulls().sort()
    rows = len(keys)
    if rows < 2 or keys.n_unique() < rows or _MEASURE_NAME.search(column.words):
        return None
    counts_rows = keys[0] in (0, 1) and keys[-1] - keys[0] + 1 == rows
    if column.unnamed or _KEY_NAME.search(column.words):
        return Guess("id") if counts_rows or rows >= 10 else None
    # A measurement does not fill most of its range without ever repeating a value; years do.
    dense = keys[-1] - keys[0] < 1.5 * rows and keys[0] >= 0
    years = keys[0] >= 1500 and keys[-1] <= 2200
    if (counts_rows and rows >= 10) or (dense and rows >= 30 and not years):
        return Guess("id", otherwise="number")
    return None


def _as_dates(column: ColumnCells) -> Guess | None:
    cells = quantities(column.sample).drop_nulls()
    if cells.is_empty() or cells.str.contains(r"\d").sum() < len(cells) / 2:
        return None
    # Plain numbers and versions such as 1.2.10 are dates only for a user who says so.
    cells = cells.set(cells.str.contains(r"^\d+(\.\d+)?$|^(\d\.\d+|\d+\.\d)\.\d\d$"), None)
    readings = Times(cells) if holds_times(column) else Dates(cells)
    dates = any_reading(readings).count()
    strays = len(cells) - dates
    return Guess("date") if strays <= 0.2 * len(cells) or strays == 1 < dates else None


def _as_unread(column: ColumnCells) -> Guess:
    """Words, with a doubt if they look like numbers or dates."""
    found = _as_words(column)
    if _ID_NAME.search(column.words) or _KEY_NAME.search(column.words):
        return found
    if column.sample.str.contains(DATE_LIKE).sum() >= 0.8 * len(column.sample):
        unread = column.sample.filter(any_reading(Dates(column.sample)).is_null())
        cause = f"{shown(unread[0])} has no known month or no such day" if len(unread) else None
        looks, remedy = "dates", "Spell them as 2024-03-31"
    else:
        cause = column.wording.fault()
        looks, remedy = "numbers", "Spell them as plain numbers in one unit"
    doubt = (
        f"Column {column.name!r} looks like {looks}, but {cause}, so its kind is {found.kind}. "
        f"{remedy}, or give --kind {column.name}={found.kind}."
    )
    return replace(found, doubt=doubt) if cause else found


def _as_codes(column: ColumnCells) -> Guess:
    rows, distinct = len(column.longest), column.distinct
    if _ID_NAME.search(column.words):
        return Guess("id" if distinct > rows / 2 else "category")
    keyed = column.unnamed or _KEY_NAME.search(column.words)
    if distinct >= 0.95 * rows and rows >= (5 if keyed else 20):
        return Guess("id", otherwise=None if keyed else "text")
    return Guess("category")


def _as_words(column: ColumnCells) -> Guess:
    levels = column.sample.unique()
    words = levels.str.count_matches(_WORD).sum() / len(levels)
    if words < 1.5 or (_ID_NAME.search(column.words) and words < 4):
        return _as_codes(column)
    rows, distinct = len(column.longest), column.distinct
    prose = (
        bool(_TEXT_NAME.search(column.words))
        and (distinct > rows / 2 or distinct > 10 or words >= 4),
        words >= 6 and distinct > 10,
        words >= 4 and distinct > 100,
        words >= 3 and distinct > rows / 2,
        distinct > 0.8 * rows and rows >= 20,
    )
    return Guess("text" if any(prose) else "category")
