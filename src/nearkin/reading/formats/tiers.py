"""Headers of several rows, in which the name of a group stands over those of its columns."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count, pairwise, takewhile

from nearkin.reading.formats.header import Heading, Row, Top
from nearkin.reading.layout import Layout, is_first_version
from nearkin.reading.names import distinct_names, folded

_MOST_TIERS = 4

Spans = Mapping[tuple[int, int], tuple[int, int]]
"""The line and position at which each merged cell ends, by those at which it starts."""
Path = tuple[str, ...]
"""The names over one column, from the top down."""


def with_tiers(heading: Heading, top: Top, spans: Spans, layout: Layout | None) -> Heading:
    """The heading with the rows next to it, if it takes them to give each column its own name.

    For a later file, the rows are those that give the most of the model's names.
    """
    if is_first_version(layout):
        return heading
    known = {folded(column.name) for column in layout.columns} if layout else set()
    endings = {name[at + 1 :] for name in known for at, mark in enumerate(name) if mark == " "}
    tiers = _Tiers(top, heading, spans, known)
    stacks = [
        rows
        for rows in _runs(top.rows, heading.start)
        if tiers.are_names(rows) or (_has_any(rows[-1], endings) and tiers.join_known_name(rows))
    ]
    if not stacks or len(rows := max([heading.start], *stacks, key=tiers.rank)) == 1:
        return heading
    return Heading(rows[-1], is_header=True, upper=rows[:-1], joined=tiers.names(rows))


def _runs(rows: Sequence[Row], start: Row) -> Iterator[Sequence[Row]]:
    """Each few rows on consecutive lines that take in `start`, the shortest first."""
    at = rows.index(start)
    for size in range(2, _MOST_TIERS + 1):
        for first in range(max(0, at - size + 1), min(at, len(rows) - size) + 1):
            run = rows[first : first + size]
            # A quoted name may run over several lines.
            breaks = {row.line: "".join(row.cells.values()).count("\n") for row in run}
            if all(b.line <= a.line + 1 + breaks[a.line] for a, b in pairwise(run)):
                yield run


def _has_any(row: Row, names: set[str]) -> bool:
    return bool(names) and any(folded(cell) in names for cell in row.cells.values())


@dataclass(frozen=True)
class _Tiers:
    top: Top
    heading: Heading
    spans: Spans
    known: set[str]

    def rank(self, rows: Sequence[Row]) -> tuple[int, int]:
        """How many of the model's names the rows give, and how many columns they tell apart."""
        names = self.names(rows)
        given = distinct_names(names.get(position, "") for position in range(rows[-1].width))
        return len(self.known & set(map(folded, given))), len(set(names.values()))

    def names(self, rows: Sequence[Row]) -> dict[int, str]:
        """Each column's joined name, as the model has it: CSV does not show where a group ends."""
        names = {}
        unmerged = _paths(rows, {})
        for position, path in _paths(rows, self.spans).items():
            forms = [" ".join(p[at:]) for p in (path, unmerged[position]) for at in range(len(p))]
            names[position] = next((f for f in forms if folded(f) in self.known), forms[0])
        return names

    def join_known_name(self, rows: Sequence[Row]) -> bool:
        joined = set(self.names(rows).values()).difference(*(row.cells.values() for row in rows))
        return any(folded(name) in self.known for name in joined)

    def are_names(self, rows: Sequence[Row]) -> bool:
        """Whether the rows are all names, and none is a title, the units or data."""
        start = self.heading.start
        if not self.heading.is_header or self._suffices or rows[-1] is self.top.rows[-1]:
            return False
        if rows[0] is not start and not _has_groups(rows[0], start):
            return False
        if any(self.top.fits(row) and not _has_years(row) for row in rows[1:-1]):
            return False
        grouped = _grouped(rows, self.spans)
        return bool(grouped) and (rows[-1] is start or self._ends_in_names(rows, grouped))

    @cached_property
    def _suffices(self) -> bool:
        cells = self.heading.start.cells
        return len(set(cells.values())) == len(cells) and cells.keys() >= set(self.top.busy)

    def _ends_in_names(self, rows: Sequence[Row], grouped: list[int]) -> bool:
        """Whether the last row names the `grouped` columns, rather than giving units or data."""
        *upper, row = rows
        if all(row.cells[position][0] in "([" for position in grouped):
            return False
        if any(bottom >= row.line for bottom, _ in _spans_of(upper, self.spans).values()):
            return True
        later = [other for other in self.top.rows if other.line > row.line]
        if self.top.fits(row):
            return _has_years(row) and not any(map(_has_years, later))
        if self.top.misfits(row):
            return True
        # Among words, a name is a cell that its column does not repeat as it does the others.
        columns = {p: [other.cells[p] for other in later if p in other.cells] for p in grouped}
        unseen = all(row.cells[p] not in cells for p, cells in columns.items())
        repetitive = any(2 * len(set(cells)) <= len(cells) > 0 for cells in columns.values())
        has_gaps = not row.cells.keys() >= upper[-1].cells.keys()
        return unseen and repetitive and has_gaps


def _has_groups(row: Row, names: Row) -> bool:
    """Whether a row could stand over `names`, as a title, a comment or `Author,Ann` cannot."""
    first, *others = row.cells.values()
    remark = first.startswith("# ") or first.endswith(":") or (row.spaced and not names.spaced)
    detail = len(others) == 1 and row.width < names.width
    return bool(others) and not remark and not detail


def _grouped(rows: Sequence[Row], spans: Spans) -> list[int]:
    """The columns that share a group with others, and that the last row tells apart."""
    paths = _paths(rows, spans)
    under = {position: paths[position] for position in rows[-1].cells if len(paths[position]) > 1}
    sizes = Counter(path[:-1] for path in set(under.values()))
    return [position for position, path in under.items() if sizes[path[:-1]] > 1]


def _has_years(row: Row) -> bool:
    numbers = [row.cells[position] for position, shape in row.shapes.items() if shape == "number"]
    return len(numbers) > 1 and all(re.fullmatch(r"(19|20)\d\d", cell) for cell in numbers)


def _spans_of(rows: Sequence[Row], spans: Spans) -> Spans:
    """The spans of these rows' cells."""
    starts = ((row.line, position) for row in rows for position in row.cells)
    return {start: spans[start] for start in starts if start in spans}


def _paths(rows: Sequence[Row], spans: Spans) -> dict[int, Path]:
    """A group reaches as far as it is merged, or else to the next name in its row or above."""
    paths: dict[int, Path] = {}
    starts: set[int] = set()
    merged = any(right > left for (_, left), (_, right) in _spans_of(rows, spans).items())
    for at, row in enumerate(rows):
        starts |= row.cells.keys()
        under = {position for lower in rows[at + 1 :] for position in lower.cells}
        for start, cell in row.cells.items():
            end = spans.get((row.line, start), (row.line, start))[1]
            if not merged and start in under:
                end = next(p for p in count(start) if p + 1 in starts or p + 1 not in under)
            reach = takewhile(under.__contains__, range(start + 1, end + 1))
            for position in (start, *reach):
                path = paths.get(position, ())
                paths[position] = path if path[-1:] == (cell,) else (*path, cell)
    return paths
