"""Data, and all that the user has said of how to read it."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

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

    def read(self, *, every_row: bool) -> tuple[Table, Dataset]:
        """A job that gives `every_row` back keeps any rows of totals too."""
        _log.info("Reading")
        wanted = partial(columns_wanted, Goal(), self.roles)
        table = read_table(
            self.data, self.options, kinds=self.kinds, wanted=wanted, keep_totals=every_row
        )
        return table, take_dataset(table, self.roles)[0]


def doubts_in(*tables: Table) -> list[str]:
    return list(dict.fromkeys(doubt.message for table in tables for doubt in table.doubts))
