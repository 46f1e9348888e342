"""All that a model is at one moment. An edit makes a new state, and the file holds one."""

from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import polars as pl

from nearkin.errors import NearkinError
from nearkin.learn.arrays import Floats
from nearkin.model.dataset import feature_frame
from nearkin.model.decisions import Decisions
from nearkin.model.held_out import HeldOut
from nearkin.model.predictor import Predictor
from nearkin.model.recipe import Recipe
from nearkin.model.roles import RowRules
from nearkin.model.summary import Summary
from nearkin.model.targets import Target
from nearkin.reading import Layout, Places, ReadOptions, Table, read_table


@dataclass(frozen=True)
class State:
    """`amounts` are the stored rows' targets before any binning, if they were numbers."""

    layout: Layout
    target: Target
    row_rules: RowRules
    ids: pl.Series
    features: pl.DataFrame
    amounts: Floats | None
    predictor: Predictor
    held_out: HeldOut
    summary: Summary
    recipe: Recipe
    places: Places | None = None
    """Where the stored rows were read from. A model of format 1 does not know."""

    def deciding(self, decisions: Decisions) -> Self:
        """With these decisions over the stored ones."""
        if decisions == Decisions():
            return self
        voters = self.predictor.voters
        stored = self.target.decisions(voters.task.policy)
        task = voters.task.deciding(self.target.policy(decisions.over(stored), voters.targets))
        is_inherited = task.policy.threshold and not decisions.threshold
        if is_inherited and task.policy.positive != voters.task.policy.positive:
            owner = "every label" if stored.positive is None else repr(stored.positive)
            raise NearkinError(
                f"The model's threshold of {stored.threshold:g} is for {owner}. With another "
                "--positive, give a --threshold too."
            )
        return replace(self, predictor=replace(self.predictor, voters=replace(voters, task=task)))

    @property
    def inputs(self) -> pl.DataFrame:
        """The stored rows, as the predictor takes queries."""
        return self.predictor.scope.beside(self.features)

    @property
    def texts(self) -> list[str]:
        """The features that are free text."""
        return [c.name for c in self.layout.columns if c.kind == "text" and c.name in self.features]

    @property
    def columns_to_add(self) -> list[str]:
        """What a row must have to be stored."""
        parts = self.target.column, self.row_rules.id_column, self.row_rules.weight_column
        return list(dict.fromkeys([*self.predictor.inputs, *filter(None, parts)]))

    def read(self, data: Any, options: ReadOptions, *, labelled: bool = False) -> Table:
        required = self.predictor.inputs + [self.target.column] * labelled
        # Whoever asks for predictions gets one for every row.
        return read_table(
            data, options, layout=self.layout, required=required, keep_totals=not labelled
        )

    def inputs_of(self, table: Table) -> pl.DataFrame:
        return feature_frame(table, self.predictor.inputs)

    def tally(self) -> dict[str, Any]:
        """For JSON: the rows stored, the edits since validation, and whether those are too many."""
        edits, stale = asdict(self.summary.edits), self.summary.is_stale
        return {"rows": len(self.ids), "edits": edits, "stale": stale}

    @property
    def device(self) -> str | None:
        return self.predictor.views[0].table.device

    def on(self, device: str | None) -> Self:
        return replace(self, predictor=self.predictor.on(device))
