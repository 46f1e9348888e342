"""Which rows to weigh: those that close one group after another, and those at either end."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field, replace
from itertools import compress, islice
from math import log10
from typing import NamedTuple

import numpy as np
import polars as pl

from nearkin.reading.totals.arithmetic import Columns, Floats, Span, numbers, total

SURE, PLAUSIBLE = 4.0, 2.5

_MOST_AT_AN_END = 8
# An end of the table is the rows that may be totals, and one more.
_END = _MOST_AT_AN_END + 1
_WINDOWS = (32, 1_000)
# The total of a group that is longer than the windows stands out by its size alone.
_PEAK, _MOST_PEAKS = 200, 10
_LOWEST_SCORE = -3


@dataclass(frozen=True)
class Finding:
    """Rows that stand or fall together."""

    rows: list[int]
    score: float
    summed: bool
    """Whether the evidence includes sums. Means alone may be gaps that were filled with them."""
    whole: bool
    beside: list[int] = field(default_factory=list)
    """Rows that are set apart with these and have no arithmetic of their own, as a median is."""

    def placed(self, place: Callable[[int], int]) -> "Finding":
        """With each row under its number in another table."""
        return replace(self, rows=[*map(place, self.rows)], beside=[*map(place, self.beside)])


class Rows:
    """A table's numbers, from the top or from the bottom, so that totals always come last."""

    def __init__(self, frame: pl.DataFrame, upward: bool):
        self.frame, self._upward = frame, upward

    def __len__(self) -> int:
        return self.frame.height

    def place(self, row: int) -> int:
        return len(self) - 1 - row if self._upward else row

    def between(self, start: int, stop: int) -> pl.DataFrame:
        stop = min(stop, len(self))
        return self.frame.slice(len(self) - stop if self._upward else start, stop - start)

    def cells(self, start: int, stop: int) -> Floats:
        """With a line of gaps for each row before the first."""
        cells = numbers(self.between(max(0, start), stop))
        gaps = np.full((max(0, -start), self.frame.width), np.nan)
        return np.vstack([gaps, cells[::-1] if self._upward else cells])


class _Subtotal(NamedTuple):
    row: int
    span: Span
    score: float
    summed: bool
    whole: bool


def subtotals(frame: pl.DataFrame, columns: Columns) -> Iterator[Finding]:
    """Rows that close or open each group. A grand total or two may come before the first."""
    peaks = _peaks(frame, columns)
    for upward in (False, True):
        rows = Rows(frame, upward)
        ordered = sorted((rows.place(row), name) for row, name in peaks)
        for start in range(min(3, len(rows) - 2)):
            if found := _groups(rows, columns, start, ordered):
                yield replace(found.placed(rows.place), score=found.score - min(start, 1))
                if found.score > 3 * SURE:
                    break


def grand_totals(frame: pl.DataFrame, columns: Columns) -> Iterator[Finding]:
    """Rows that sum up all the others."""
    # All three searches take in the rows between the ends, so those are gone through once.
    middle = Span.of(frame[_END:-_END])
    for upward in (False, True):
        rows = Rows(frame, upward)
        if found := _at_the_end(rows, columns, middle):
            yield found.placed(rows.place)
    ends = pl.concat([frame[:_END], frame[_END:][-_END:]])  # In a short table, no row twice.
    yield from _sorted_in(frame, columns, middle.join(Span.of(ends)))


def is_in_one_end(rows: Collection[int], height: int) -> bool:
    """Whether the rows follow one another, among those that a grand total may be in."""
    first, last = min(rows, default=0), max(rows, default=-1)
    return last - first + 1 == len(rows) and min(last + 1, height - first) <= _MOST_AT_AN_END


def _groups(
    rows: Rows, columns: Columns, start: int, peaks: list[tuple[int, str]]
) -> Finding | None:
    found: list[int] = []
    score, summed, whole = 0.0, False, True
    proven = None
    # What has gone by since the last total of each level above the groups, the highest last.
    levels: list[Span] = []
    while score > _LOWEST_SCORE and (closing := _next_subtotal(rows, columns, start, peaks)):
        levels = [span.join(closing.span) for span in levels] or [closing.span]
        further, levels = _further_totals(rows, columns, closing, levels)
        start = closing.row + 1 + len(further)
        found += range(closing.row, start)
        score += closing.score + sum(further)
        summed, whole = summed or closing.summed, whole and closing.whole
        if closing.score >= PLAUSIBLE and closing.summed:
            proven = Finding(found, score - log10(len(rows)) - 1, summed, whole), len(found)
    # A weak match counts only in a run of groups that covers the table.
    if found and len(rows) - start <= (2 if proven else 0):
        return Finding(found, score, summed, whole)
    return replace(proven[0], rows=found[: proven[1]]) if proven else None


def _next_subtotal(
    rows: Rows, columns: Columns, start: int, peaks: list[tuple[int, str]]
) -> _Subtotal | None:
    best = None
    for window in _WINDOWS if start + 1 < len(rows) else ():
        best = _best_within(rows, columns, start, window)
        if (best and best.score > 1) or start + window >= len(rows):
            return best
    later = (peak for peak in peaks if peak[0] >= start + _WINDOWS[-1])
    for row, name in islice(later, _MOST_PEAKS):
        group, cells = rows.between(start, row), rows.cells(row - 2, row + 1)
        if np.isclose(total(group[name]), rows.frame[name][rows.place(row)], rtol=0.01):
            span = Span.of(group)
            score, summed, whole = columns.weigh(cells[2:], span, cells[None, :2])
            if score[0] > SURE:
                return _Subtotal(row, span, score[0] - 1, summed[0], whole[0])
    return best


def _best_within(rows: Rows, columns: Columns, start: int, window: int) -> _Subtotal | None:
    cells = rows.cells(start - 1, start + window)
    spans = Span.running(cells[1:-1])
    near = np.flatnonzero(columns.near(cells[2:], spans))
    if not len(near):
        return None
    before = cells[near[:, None] + np.arange(2)]
    score, summed, whole = columns.weigh(cells[near + 2], spans.pick(near), before)
    # Any length of group had its chance. These shares of the belief add up to about 1.
    score = np.where(whole | (score > 1), score - 1.3 * np.log10(near + 1) - 0.5, -np.inf)
    best = int(score.argmax())
    row, span = start + 1 + int(near[best]), spans.pick(near[best])
    found = _Subtotal(row, span, score[best], summed[best], whole[best])
    return found if found.score > (-1.5 if found.whole else 0) else None


def _further_totals(
    rows: Rows, columns: Columns, closing: _Subtotal, levels: list[Span]
) -> tuple[list[float], list[Span]]:
    """The scores of the totals that follow a subtotal at once, and the levels that stay open."""
    scores: list[float] = []
    cells = rows.cells(closing.row + 1, closing.row + 1 + _MOST_AT_AN_END)
    spans, closed = [closing.span, *levels], 0
    for offset, row in enumerate(cells):
        stacked = Span(*map(np.array, zip(*spans, strict=True)))
        lines = np.tile(row, (len(spans), 1))
        if not columns.near(lines, stacked).any():
            break
        score, _, whole = columns.weigh(lines, stacked, np.full((len(spans), 2, len(row)), np.nan))
        level = int(score.argmax())
        at_the_end = closing.row + 2 + offset == len(rows)
        if score[level] < (0.5 if at_the_end and whole[level] else PLAUSIBLE):
            break
        # A total that repeats the one before it is no new evidence.
        scores.append(score[level] - 1 if level else 0)
        closed = max(closed, level)
    nothing = Span.running(np.full((1, rows.frame.width), np.nan)).pick(0)
    return scores, [nothing] * closed + (levels[closed:] or levels[-1:])


def _at_the_end(rows: Rows, columns: Columns, middle: Span) -> Finding | None:
    """The last few rows, if one of them sums up all that come before the few."""
    most = min(_MOST_AT_AN_END, len(rows) - 2)
    first = len(rows) - most
    cells = rows.cells(first - 2, len(rows))
    # The rows before `cells[1]`. Where they are fewer than an end, the middle is empty.
    earlier = Span.of(rows.between(0, min(_END, first - 1))).join(middle)
    above = Span.running(cells[1:-1]).join(earlier)
    # Every place where the data may stop, with every row from there on.
    stops, totals = np.triu_indices(most)
    before = cells[stops[:, None] + np.arange(2)]
    score, summed, whole = columns.weigh(cells[totals + 2], above.pick(stops), before)
    fitting = columns.describes(cells[totals + 2], above.pick(stops))
    # Each further row of the footer costs belief, and more if nothing explains it.
    unexplained = np.bincount(stops, ~fitting)[stops] - ~fitting
    score = score - 0.3 * (most - 1 - stops) - 1.5 * unexplained
    # A mean hardly moves when a few rows are left out, so it cannot show where the data stop.
    score[~summed & (totals > stops) & (unexplained > 0)] = -np.inf
    if score[best := int(score.argmax())] <= 0:
        return None
    footer = stops == stops[best]
    others = footer & (totals != totals[best])
    explained = others & fitting & (summed[best] | (totals > totals[best]) | (score > PLAUSIBLE))
    found = sorted((first + np.append(totals[explained], totals[best])).tolist())
    beside = (first + totals[others & ~explained]).tolist() if summed[best] else []
    return Finding(found, score[best], summed[footer].any(), whole[best], beside)


def _sorted_in(frame: pl.DataFrame, columns: Columns, all_rows: Span) -> Iterator[Finding]:
    """A total that sorting has moved in among the rows: it is half of the sum of its column."""
    has_half = np.isclose(all_rows.total, 2 * all_rows.high, rtol=0.01)
    halves = (column.arg_max() for column in compress(frame, has_half))
    for row in {row for row in halves if row is not None and 0 < row < frame.height - 1}:
        span, cells = Span.of(frame[:row]).join(Span.of(frame[row + 1 :])), numbers(frame[row])
        score, summed, whole = columns.weigh(cells, span, np.full((1, 2, frame.width), np.nan))
        if summed[0]:
            yield Finding([row], score[0] - 1 - log10(frame.height), True, whole[0])


def _peaks(frame: pl.DataFrame, columns: Columns) -> list[tuple[int, str]]:
    if frame.height <= _WINDOWS[-1]:
        return []
    peaks: dict[int, str] = {}
    for column, sample in zip(frame, np.abs(columns.ordered.T), strict=True):
        usual = np.median(sample[sample > 0]) if (sample > 0).any() else np.inf
        if _greatest(column) > _PEAK * usual:
            largest = (column > _PEAK * usual).arg_true()
            if len(largest) <= _MOST_PEAKS + frame.height / _PEAK:
                peaks |= dict.fromkeys(largest, column.name)
    return list(peaks.items())


def _greatest(column: pl.Series) -> float:
    greatest = column.max()
    return greatest if isinstance(greatest, int | float) else np.nan
