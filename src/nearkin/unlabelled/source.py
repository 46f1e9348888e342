"""Data, and all that the user has said of how to read it."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
import polars as pl

from nearkin.learn.arrays import Ints
from nearkin.model.dataset import Dataset
from nearkin.model.options import Goal, Roles
from nearkin.model.roles import columns_wanted, take_dataset
from nearkin.reading import Kind, ReadOptions, Table, read_table

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Source:
    data: Any
    options: ReadOptions
    roles: Roles
    kinds: Mapping[str, Kind] | None

    def read(self, *, keep_totals: bool = False) -> tuple[Table, Dataset]:
        _log.info("Reading")
        wanted = partial(columns_wanted, Goal(), self.roles)
        table = read_table(
            self.data, self.options, kinds=self.kinds, wanted=wanted, keep_totals=keep_totals
        )
        return table, take_dataset(table, self.roles)[0]


@dataclass(frozen=True)
class WholeTable:
    """For a job that gives every row back. The `dataset` has those `rows` that are no totals."""

    table: Table
    dataset: Dataset
    rows: Ints
    warnings: list[str]

    @classmethod
    def read(cls, source: Source) -> Self:
        table, dataset = source.read(keep_totals=True)
        rows, warnings = np.arange(len(dataset)), doubts_in(table)
        if not source.options.keep_totals:
            are_totals, doubts = table.totals()
            rows, warnings = np.flatnonzero(~are_totals), warnings + [d.message for d in doubts]
        return cls(table, dataset.take(rows), rows, warnings)

    def spread(self, ours: pl.DataFrame) -> pl.DataFrame:
        """The dataset's lines among all the table's, with nulls for totals."""
        places = pl.repeat(None, len(self.table.cells), dtype=pl.Int64, eager=True)
        places = places.scatter(self.rows, np.arange(len(self.rows)))
        return pl.DataFrame(column.gather(places) for column in ours)


def doubts_in(*tables: Table) -> list[str]:
    return list(dict.fromkeys(doubt.message for table in tables for doubt in table.doubts))
