"""What a model knows."""

from dataclasses import dataclass
from typing import Any, Self

import polars as pl

from nearkin.model.examples import Intake, Register, feature_frame
from nearkin.model.input_check import InputCheck
from nearkin.model.predictor import Predictor
from nearkin.model.target import Target
from nearkin.reading import Layout, ReadOptions, Table, read_table


@dataclass(frozen=True)
class Knowledge:
    """All that a model needs to answer: how to read a row, and the rows that vote on it."""

    layout: Layout
    target: Target
    register: Register
    ids: pl.Series
    features: pl.DataFrame
    predictor: Predictor

    @classmethod
    def of(cls, layout: Layout, target: Target, intake: Intake, predictor: Predictor) -> Self:
        return cls(layout, target, intake.register, intake.ids, intake.examples.features, predictor)

    @property
    def columns_to_add(self) -> list[str]:
        """What a row must have to be stored."""
        parts = self.target.column, self.register.id_column, self.register.weight_column
        return list(dict.fromkeys([*self.predictor.inputs, *filter(None, parts)]))

    def read(self, data: Any, options: ReadOptions, *, labelled: bool = False) -> Table:
        required = self.predictor.inputs + [self.target.column] * labelled
        # Whoever asks for predictions gets one for every row.
        return read_table(
            data, options, layout=self.layout, required=required, keep_totals=not labelled
        )

    def input_check(self) -> InputCheck:
        return InputCheck(self.predictor, self.features)

    def doubts_about(self, table: Table) -> list[str]:
        """What was unsure in reading a table, and what the model cannot use of it."""
        check = self.input_check().count(self.features_of(table))
        return [*(doubt.message for doubt in table.doubts), *check.warnings()]

    def features_of(self, table: Table) -> pl.DataFrame:
        return feature_frame(table, self.predictor.inputs)
