"""Why a row is an outlier, in words: its oddest cells, and what similar rows have there."""

from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from nearkin.encode.vectors import is_vector
from nearkin.learn.arrays import Bools, Floats, Ints
from nearkin.model.dataset import Dataset
from nearkin.model.export import as_typed
from nearkin.model.prediction.attribution import column_parts
from nearkin.model.table_index import TableIndex
from nearkin.plain_text import on_one_line
from nearkin.reading.text import shown
from nearkin.search import Index

_SIMILAR, _MOST_COMPARED = 10, 20_000
# A further column is looked at if it has this share of the oddest one's part of the distance.
_MOST_NAMED, _NOTABLE = 3, 0.3


class _Phrase(NamedTuple):
    column: str
    words: str
    stands_out: bool
    """Whether none of the similar rows goes as far, or has that level."""


def reasons(dataset: Dataset, table: TableIndex, flagged: Bools) -> list[str]:
    """For each flagged row. Similar rows are ordinary ones: outliers cannot excuse each other."""
    if not len(odd := np.flatnonzero(flagged)):
        return []
    ordinary = np.argsort(dataset.copies, kind="stable")
    ordinary = ordinary if flagged.all() else ordinary[~flagged[ordinary]]
    ordinary = ordinary[:: -(-len(ordinary) // _MOST_COMPARED)]
    parts = _parts(dataset, table, odd, ordinary)
    ranked = np.argsort(-parts, axis=1, kind="stable")[:, :_MOST_NAMED]
    sizes = np.take_along_axis(parts, ranked, axis=1)
    named = np.where(sizes >= np.maximum(_NOTABLE * sizes[:, :1], 1e-9), ranked, -1)

    phrases = np.full(named.shape, None, object)
    for column in np.unique(named[named >= 0]):
        values, cells = as_typed(dataset.features[:, int(column)]), np.nonzero(named == column)
        known = ordinary[values.is_not_null().to_numpy()[ordinary]]
        rows, among = odd[cells[0]], known if len(known) else ordinary
        similar = table.nearest_apart_from(values.name, rows, among, _SIMILAR)
        found = _phrases(values, rows, similar, values.name in dataset.texts)
        phrases[cells] = np.fromiter(found, object)
    return [_reason(list(filter(None, row))) for row in phrases]


def _reason(phrases: list[_Phrase]) -> str:
    if telling := [each.words for each in phrases if each.stands_out]:
        return "; ".join(telling)
    if not phrases:
        return "few rows are like it"
    names = " and ".join(each.column for each in phrases)
    return f"few rows are like it in {names}: {phrases[0].words}"


def _parts(dataset: Dataset, table: TableIndex, odd: Ints, ordinary: Ints) -> Floats:
    """Each column's part of the distance to the nearest ordinary rows. A gap has none."""
    index, points = Index(table.points[ordinary], table.space.metric), table.points[odd]
    nearest = ordinary[index.search(points, min(_SIMILAR, len(ordinary)))[1]]
    found = (column_parts(table.space, points, table.points[rows]) for rows in nearest.T)
    parts = np.sum([list(each.values()) for each in found], axis=0).T
    return parts * np.array([each.is_not_null() for each in dataset.features[odd]]).T


def _phrases(values: pl.Series, rows: Ints, similar: Ints, is_text: bool) -> Iterator[_Phrase]:
    name = values.name
    if is_vector(values):
        yield from [_Phrase(name, f"{name} points away from any similar row's", True)] * len(rows)
        return
    others = np.array(values.gather(similar.ravel()).to_list(), object).reshape(similar.shape)
    for own, theirs in zip(values.gather(rows), others.tolist(), strict=True):
        if is_text:
            example = shown(on_one_line(theirs[0]))
            yield _Phrase(name, f"{name} is unlike that of similar rows, such as {example}", True)
        elif values.dtype.is_numeric() or values.dtype.is_temporal():
            known = [each for each in theirs if each is not None] or [own]
            usual = " to ".join(dict.fromkeys(map(_number, (min(known), max(known)))))
            words = f"{name} is {_number(own)}, where similar rows have {usual}"
            yield _Phrase(name, words, not min(known) <= own <= max(known))
        else:
            ((level, count),) = Counter(theirs).most_common(1)
            usual = f"{count} of {len(theirs)} similar rows have {shown(on_one_line(level))}"
            yield _Phrase(name, f"{name} is {shown(own)}, where {usual}", own not in theirs)


def _number(value: Any) -> str:
    return f"{value:.6g}" if isinstance(value, float) and abs(value) < 1e6 else on_one_line(value)
