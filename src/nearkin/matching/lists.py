"""Reading one list or two. A flag's column need only be in one of them."""

import logging
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import polars as pl

from nearkin.encode.embedding import Embedding
from nearkin.errors import NearkinError
from nearkin.learn.arrays import Ints
from nearkin.matching.fields import Field, unspaced
from nearkin.matching.pairing import Pairing
from nearkin.matching.records import Records
from nearkin.model.dataset import only, row_codes
from nearkin.model.export import as_typed, free_name
from nearkin.model.options import names
from nearkin.model.roles import row_ids
from nearkin.reading import Table, read_table
from nearkin.reading.names import resolve
from nearkin.unlabelled.source import Source

_log = logging.getLogger(__name__)

# Distinct whole numbers that fill this much of their range are a count of rows. Where the reader
# has taken them for ids, far less will do.
_DENSE, _DENSE_FOR_IDS, _FEWEST_COUNTED = 1 / 3, 1 / 50, 30
_CONTACT = r"@|^[+(]|^\d{2,5}([ .-]\d{2,8}){1,4}$"  # An email address or a phone number


@dataclass(frozen=True)
class List:
    """`usable` are the columns that may be compared, `counters` those that only number the rows.

    `keys` is the column for `--same`.
    """

    table: Table
    ids: pl.Series
    id_column: str | None
    usable: pl.DataFrame
    counters: list[str]
    keys: pl.Series | None

    @classmethod
    def read(cls, source: Source) -> Self:
        roles, kinds = source.roles, source.kinds or {}

        def wanted(columns: Sequence[str]) -> set[str]:
            named = _present(roles.features, columns) if roles.features else columns
            parts = _present([roles.same], columns)
            return {*named, *parts} - {*_present([*roles.drop, *kinds], columns)}

        _log.info("Reading")
        table = read_table(source.data, source.options, wanted=wanted, keep_totals=True)
        columns = table.values.columns
        given = {name: kind for each, kind in kinds.items() for name in _present([each], columns)}
        table, named = table.with_kinds(given), _present(roles.features, columns)
        id_column = next(iter(_present([roles.id_column], columns)), None)
        keys = None if roles.same is None else table.values[table.column(roles.same)]
        unused = {*_present([*roles.drop, roles.same], columns), id_column}
        unused |= {name for name, kind in given.items() if kind in ("id", "empty")}
        filled = [
            each
            for each in table.layout.columns
            if each.name not in unused
            and table.values[each.name].count()
            and not (table.documents and each.name == "path")
            and (each.name in named or not roles.features)
        ]
        counters = [
            c.name for c in filled if not named and _counts_rows(table.values[c.name], c.kind)
        ]
        usable = only(table.values, (each.name for each in filled if each.name not in counters))
        ids = row_ids(table, id_column, np.arange(len(table.values)))
        return cls(table, ids, id_column, usable, counters, keys)

    def __len__(self) -> int:
        return len(self.ids)

    def is_key(self, name: str) -> bool:
        """Whether a column holds codes that no two rows share, and that only this list may know."""
        kind = next(each.kind for each in self.table.layout.columns if each.name == name)
        values = self.table.values[name].drop_nulls()
        # The reader takes codes for text where a table would otherwise have a single column.
        is_code = kind == "text" and not values.str.contains(" ").any() and self.usable.width > 1
        if not (kind == "id" or is_code):
            return False
        texts, contacts = unspaced(values), values.cast(pl.String).str.contains(_CONTACT).sum()
        return (
            contacts < len(texts) / 2
            and texts.str.contains(r"\d").all()
            and texts.is_unique().all()
        )

    def columns(self, side: str, rows: pl.Series, chosen: Iterable[str] = ()) -> list[pl.Series]:
        """By default all but the ids. Their names say which list they are from."""
        values = self.table.values
        own = free_name("own_id", values.columns, "own_")
        return [
            as_typed(values[name])
            .gather(rows)
            .alias(f"{side}_{own if name.lower() == 'id' else name}")
            for name in chosen or (each for each in values.columns if each != self.id_column)
        ]


def read_lists(source: Source, *others: Any) -> list[List]:
    """The source, and other data that is read by the same flags."""
    lists = [List.read(replace(source, data=each)) for each in (source.data, *others)]
    roles = source.roles
    columns = list(dict.fromkeys(name for each in lists for name in each.table.values.columns))
    given = filter(None, (*roles.drop, *roles.features, *(source.kinds or ()), roles.id_column))
    for name in (n for each in given for n in ([each] if each in columns else names(each))):
        if not any(_present([name], each.table.values.columns) for each in lists):
            resolve(name, columns)  # Its refusal suggests a name.
    return lists


def records_of(lists: list[List], pairings: list[Pairing], embed: str | None) -> Records:
    fields = [
        Field.of(
            p.name,
            [
                [each.table.values[n] for n in side]
                for each, side in zip(lists, p[:2], strict=False)
            ],
        )
        for p in pairings
    ]
    keys: Ints | None = None
    if given := [each.keys for each in lists if each.keys is not None]:
        are_numbers = all(each.dtype.is_numeric() for each in given)
        parts = given if are_numbers else map(unspaced, given)
        keys = row_codes(
            [pl.concat((each.to_frame("") for each in parts), how="vertical_relaxed")[""]]
        )
    embedding = None if embed is None else Embedding.open(embed)
    return Records.of(fields, list(map(len, lists)), keys, embedding)


def _present(given: Iterable[str | None], columns: Sequence[str]) -> list[str]:
    """The columns that these name. One entry may name several, with commas between them."""
    found = []
    for entry in (each for each in given if each is not None):
        for name in names(entry) if entry not in columns else [entry]:
            with suppress(NearkinError):
                found.append(resolve(name, columns))
    return found


def _counts_rows(values: pl.Series, kind: str) -> bool:
    """Whether a column only numbers the rows, which says nothing of what they are."""
    if kind == "id":
        values = values.str.extract(r"^\D*(\d{1,15})\D*$").cast(pl.Float64)
    elif not values.dtype.is_integer() or len(values) < _FEWEST_COUNTED:
        return False
    if values.has_nulls() or not values.is_unique().all():
        return False
    return bool(
        len(values) >= np.ptp(values.to_numpy()) * (_DENSE_FOR_IDS if kind == "id" else _DENSE)
    )
