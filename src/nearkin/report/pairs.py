"""Rows of one list or two, set beside each other in the fields that were compared."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import polars as pl
from markupsafe import Markup

from nearkin.matching.review import Comparison, Side
from nearkin.report.phrases import cell_writer, marked_against
from nearkin.report.rows import RowName, RowNames


class Record(NamedTuple):
    """A field with no value is empty."""

    name: RowName
    fields: list[Markup]


class Pair(NamedTuple):
    confidence: float
    chosen: bool
    records: list[Record]


@dataclass(frozen=True)
class Records:
    comparison: Comparison

    @cached_property
    def names(self) -> dict[Side, RowNames]:
        lists = self.comparison.lists
        return {side: RowNames(each.ids, each.table.places) for side, each in lists.items()}

    def pairs(self, some: pl.DataFrame) -> list[Pair]:
        """Some of the comparison's pairs, each row with a mark on the words that it alone has."""
        found = []
        for left, right, confidence, chosen in some.rows():
            first, second = self._texts("left", left), self._texts("right", right)
            records = [
                Record(self.names["left"][left], _marked(first, second)),
                Record(self.names["right"][right], _marked(second, first)),
            ]
            found.append(Pair(confidence, chosen, records))
        return found

    def group(self, rows: Sequence[int]) -> Iterator[Record]:
        """Rows of one list, with a mark on the words that the first of them lacks."""
        first = self._texts("left", rows[0])
        for row in rows:
            yield Record(self.names["left"][row], _marked(self._texts("left", row), first))

    def _texts(self, side: Side, row: int) -> list[str]:
        values, writers, texts = self.comparison.lists[side].table.values, self._writers[side], []
        for pairing in self.comparison.pairings:
            cells = ((writers[name], values[name][row]) for name in getattr(pairing, side))
            texts.append(" ".join(write(value) for write, value in cells if value is not None))
        return texts

    @cached_property
    def _writers(self) -> dict[Side, dict[str, Callable[[Any], str]]]:
        """Making one takes a pass over its column."""
        return {
            side: {column.name: cell_writer(column) for column in each.table.values}
            for side, each in self.comparison.lists.items()
        }


def _marked(fields: list[str], others: list[str]) -> list[Markup]:
    """A gap is no difference."""
    return [marked_against(own, other or own) for own, other in zip(fields, others, strict=True)]
