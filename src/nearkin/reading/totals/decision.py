"""Whether rows are left out as totals, kept with a doubt, or plainly data."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import log10

import numpy as np
import polars as pl

from nearkin.reading.blocks import Block, Doubt
from nearkin.reading.totals.arithmetic import Columns, numbers
from nearkin.reading.totals.search import (
    PLAUSIBLE,
    SURE,
    Finding,
    grand_totals,
    is_in_one_end,
    subtotals,
)

_FEWEST_ROWS = 3
_MOST_COLUMNS = 24
_SAMPLE = 1_000
_MOST_LISTED = 10
_SKIPPED = "skipped {}: totals or averages of other rows, not data. If that is wrong,"
_KEPT = "kept {}, which may hold totals or averages of other rows. If so, delete them; if not,"
# A label proves nothing, but it tips the balance in a table too small for the sums to be proof.
_LABEL = re.compile(
    r"(?i)\b((sub)?tota+l[esit]?|sum(me|ma|a)?|somme|gesamt\w*|razem|celkem|toplam|итого?|всего"
    r"|average|mean|mittelwert|durchschnitt|moyenne|promedio|среднее)\b|[合总總小][计計]|합계|平均"
)


def without_totals(blocks: Sequence[Block], values: Sequence[pl.Series]) -> Iterator[Block]:
    """Each source less its rows of totals, and with a doubt that names them.

    `values` are their columns as read. If there is nothing to say, the block itself comes back.
    """
    start = 0
    for block in blocks:
        yield _data_of(block, [column.slice(start, block.cells.height) for column in values])
        start += block.cells.height


def _data_of(block: Block, values: Sequence[pl.Series]) -> Block:
    amounts = _both_ends([v for v in values if v.dtype.is_numeric() and v.count() >= _FEWEST_ROWS])
    if not amounts:
        return block
    frame = pl.DataFrame({str(place): column for place, column in enumerate(amounts)})
    labels = _both_ends([v for v in values if not v.dtype.is_numeric()]) + amounts
    with np.errstate(all="ignore"):
        sure, plausible = _classified(frame, labels)
    if not (sure or plausible):
        return block
    doubts = block.doubts
    for rows, fate in ((sure, _SKIPPED), (plausible, _KEPT)):
        if rows:
            places = block.origin.places(block.positions.gather(rows).to_list(), _MOST_LISTED)
            message = f"{block.origin.name}: {fate.format(places)} give --keep-totals."
            doubts += (Doubt(None, message),)
    data = _all_but(sure, frame.height)
    cells, positions = block.cells.filter(data), block.positions.filter(data)
    return replace(block, cells=cells, positions=positions, doubts=doubts)


def _classified(frame: pl.DataFrame, labels: list[pl.Series]) -> tuple[list[int], list[int]]:
    """The rows that are sure to be totals, and those that may be."""
    columns = Columns.of(numbers(frame.gather_every(1 + frame.height // _SAMPLE)))
    sure: set[int] = set()
    plausible: set[int] = set()
    # A grand total is the sum of the rows that are left once the subtotals are gone.
    for search in (subtotals, grand_totals):
        # The total of a lone group may begin a longer footer, which is read as a whole.
        gone = [] if is_in_one_end(sure, frame.height) else sorted(sure)
        left = _all_but(gone, frame.height).arg_true()
        rest = frame[left] if gone else frame
        searched = search(rest, columns) if rest.height >= _FEWEST_ROWS else ()
        findings = (found.placed(left.item) for found in searched)
        scored = [(_score(found, labels, sure), found) for found in findings if found.score > 0]
        score, best = max(scored, key=lambda pair: pair[0], default=(0, None))
        if best and score >= SURE:
            sure.update(best.rows)
            footer = sure | set(best.beside)
            plausible.update(row for row in best.beside if not _is_like_data(row, labels, footer))
        elif best and score >= PLAUSIBLE:
            plausible.update(best.rows)
    return sorted(sure), sorted(plausible - sure)


def _score(found: Finding, labels: list[pl.Series], gone: set[int]) -> float:
    marked, ordinary = _label_evidence(found.rows, labels, gone | {*found.rows, *found.beside})
    if marked >= 1 or found.summed:
        return found.score + marked
    # Means alone, in a row that is otherwise like the rest, are gaps that someone has filled.
    return 0 if ordinary or not found.whole else found.score


def _is_like_data(row: int, labels: list[pl.Series], totals: set[int]) -> bool:
    marked, ordinary = _label_evidence([row], labels, totals)
    return ordinary and marked < 1


def _label_evidence(
    rows: list[int], labels: list[pl.Series], totals: set[int]
) -> tuple[float, bool]:
    """The strongest sign that the rows are set apart, and whether any column has them as data."""
    signs = [0, *_signs(rows, labels, totals)]
    return max(signs), min(signs) < 0


def _signs(rows: list[int], labels: list[pl.Series], totals: set[int]) -> Iterator[float]:
    """For each column, the evidence that the rows are set apart, or -1 if they are like data."""
    height = len(labels[0])
    others = [row for row in range(0, height, 1 + height // _SAMPLE) if row not in totals]
    for column in labels if others else ():
        own, rest = column.gather(rows[:_SAMPLE]), column.gather(others)
        if own.null_count() > len(own) / 2:
            yield _surprisal(rest.is_null())
        elif column.dtype == pl.String:
            yield _label_sign(own.drop_nulls(), rest)
        elif not column.dtype.is_numeric() or _stands_for_gaps(own[0], rest):
            yield -1


def _label_sign(own: pl.Series, rest: pl.Series) -> float:
    if own.is_in(rest.implode()).any():
        return -1
    if all(len(label) < 60 and _LABEL.search(label) for label in own):
        return 3
    numbered = rest.str.contains(r"\d")
    if numbered.all() and rest.count():
        return -1 if own.str.contains(r"^\S*\d\S*$").all() else _surprisal(~numbered)
    # The share of levels that were seen once is the chance that the next one is new.
    return _surprisal(rest.is_unique())


def _stands_for_gaps(mean: float | None, rest: pl.Series) -> bool:
    """Whether a value recurs in a column whose other values do not."""
    return mean is not None and mean in rest and (rest != mean).sum() == rest.n_unique() - 1 > 5


def _surprisal(happens: pl.Series) -> float:
    return min(2, -log10((happens.sum() + 1) / (len(happens) + 1)))


def _both_ends(columns: list[pl.Series]) -> list[pl.Series]:
    half = _MOST_COLUMNS // 2
    return columns[:half] + columns[half:][-half:]


def _all_but(rows: list[int], height: int) -> pl.Series:
    return pl.repeat(True, height, eager=True).scatter(rows, False)
