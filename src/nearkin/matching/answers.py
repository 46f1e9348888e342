"""`--examples`: the pairs that a person has judged."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl

from nearkin.errors import NearkinError, listing
from nearkin.learn.arrays import Bools, Ints
from nearkin.reading import read_table

_COLUMNS = "left_id", "right_id", "match"
_WORDS = {"yes": True, "y": True, "true": True, "1": True, "x": True}
_WORDS |= {"no": False, "n": False, "false": False, "0": False}


@dataclass(frozen=True)
class Answers:
    """Pairs that the user has judged, as rows of the left list and of the right one."""

    left: Ints
    right: Ints
    are_matches: Bools

    @classmethod
    def read(cls, examples: Any, left_ids: pl.Series, right_ids: pl.Series) -> Self:
        if examples is None:
            return cls(np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0, np.bool_))
        left, right, said = judged_lines(examples)
        if said.is_empty():
            raise NearkinError("No line of --examples has an answer. Put yes or no under match.")
        rows = np.unique([_rows(left, left_ids), _rows(right, right_ids), said.to_numpy()], axis=1)
        if len(twice := np.flatnonzero((rows[:2, 1:] == rows[:2, :-1]).all(axis=0))):
            pair = left_ids[int(rows[0, twice[0]])], right_ids[int(rows[1, twice[0]])]
            raise NearkinError(f"--examples says both yes and no of {listing(pair)}. Keep one.")
        return cls(rows[0], rows[1], rows[2].astype(np.bool_))


def judged_lines(examples: Any) -> pl.DataFrame:
    """Two ids as text, and whether they match. A line whose `match` is empty is left out."""
    table = read_table(examples, wanted=lambda _: (), keep_totals=True)
    try:
        spelled = {name.replace(" ", "_").casefold(): name for name in table.values.columns}
        names = (table.column(spelled.get(name, name)) for name in _COLUMNS)
        cells = [table.values[name].cast(pl.String) for name in names]
    except NearkinError:
        raise NearkinError(
            f"--examples needs the columns {listing(_COLUMNS)}, as --review writes them. It "
            f"has {listing(table.values.columns)}."
        ) from None
    left, right, words = (each.filter(cells[-1].is_not_null()) for each in cells)
    said = words.str.to_lowercase().replace_strict(_WORDS, default=None, return_dtype=pl.Boolean)
    if said.has_nulls():
        wrong = listing(words.filter(said.is_null()).unique(maintain_order=True))
        raise NearkinError(f"In --examples, match is {wrong}. Give yes or no, or leave it empty.")
    return pl.DataFrame([left, right, said])


def _rows(given: pl.Series, ids: pl.Series) -> Ints:
    places = given.replace_strict(ids.cast(pl.String), np.arange(len(ids)), default=None)
    if places.has_nulls():
        raise NearkinError(
            f"In --examples, {given.name} is {listing(given.filter(places.is_null()))}, which no "
            f"row has. The ids are such as {listing(ids[:3])}. Is --id-column as it was?"
        )
    return places.to_numpy().astype(np.int64)
