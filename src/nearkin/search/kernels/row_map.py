"""Which rows an engine's places stand for, and which of them a query may have.

An engine keeps rows in an order of its own, and may keep one *place* for all the copies of a row.
"""

from typing import Any, NamedTuple

import numpy as np

from nearkin.search.kernels.arrays import Doubles, Ints, signed, unsigned
from nearkin.search.kernels.jit import inlined, kernel
from nearkin.search.kernels.row_filter import RowFilter, excludes, excludes_any

NO_ROW = -1
_MOST_PROBES = 32


class RowMap(NamedTuple):
    firsts: Ints
    """The lowest row at each place. Empty where place i is row i."""
    nexts: Ints
    """For each row, its next higher copy or `NO_ROW`. Empty where no place is shared."""

    def covers(self, n_rows: int) -> bool:
        """Whether it leads to each of so many rows just once, as one of copies does."""
        firsts, nexts = self
        if not (firsts.dtype == nexts.dtype == np.int64 and firsts.ndim == nexts.ndim == 1):
            return False
        if len(nexts) != n_rows:
            return len(firsts) == len(nexts) == 0
        (linked,) = (nexts != NO_ROW).nonzero()
        reached = np.sort(np.append(firsts, nexts[linked]))
        return np.array_equal(reached, np.arange(n_rows)) and bool(np.all(nexts[linked] > linked))


IDENTITY = RowMap(np.empty(0, np.int64), np.empty(0, np.int64))


@inlined
def first_row(row_map: RowMap, place: int) -> int:
    return row_map.firsts[unsigned(place)] if len(row_map.firsts) else place


@inlined
def next_copy(row_map: RowMap, row: int) -> int:
    return row_map.nexts[unsigned(row)] if len(row_map.nexts) else NO_ROW


@inlined
def eligible_from(row_map: RowMap, rules: RowFilter, query: int, row: int) -> int:
    """The first that a query may have of a row and its higher copies, or `NO_ROW`."""
    if excludes_any(rules):
        while row != NO_ROW and excludes(rules, query, row):
            row = next_copy(row_map, row)
    return row


@kernel
def share_with_copies(
    row_map: RowMap, found: tuple[Doubles, Ints], distances: Doubles, rows: Ints
) -> None:
    """Give each row the first k of the k + 1 neighbours of its place that are not itself."""
    for place in range(len(row_map.firsts)):
        row = row_map.firsts[place]
        while row != NO_ROW:
            source = 0
            for slot in range(rows.shape[1]):
                source += found[1][place, source] == row
                distances[row, slot] = found[0][place, source]
                rows[row, slot] = found[1][place, source]
                source += 1
            row = row_map.nexts[row]


@kernel
def link_copies(bits: Any, multipliers: Any, latest: Ints, firsts: Ints, nexts: Ints) -> None:
    """Give each row the first of its copies, and the next. `latest` is an empty hash table.

    Only rows that compare equal are joined. A clash of hashes can at worst keep copies apart.
    """
    for row in range(len(bits)):
        own, code = bits[row], unsigned(0)
        for column in range(len(own)):
            # Round numbers differ only in their high bits, which a product would push off the end.
            word = unsigned(own[column])
            code += (word ^ word >> unsigned(32)) * multipliers[column]
        firsts[row], nexts[row] = row, NO_ROW
        for probe in range(_MOST_PROBES):
            slot = (signed(code >> unsigned(32)) + probe) & (len(latest) - 1)
            last = latest[slot]
            if last == NO_ROW or _are_equal(own, bits[last]):
                if last != NO_ROW:
                    firsts[row], nexts[last] = firsts[last], row
                latest[slot] = row
                break


@inlined
def _are_equal(one: Any, other: Any) -> bool:
    differs = False
    for column in range(len(one)):
        differs |= one[column] != other[column]
    return not differs
