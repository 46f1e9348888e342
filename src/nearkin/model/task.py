"""The column to predict, and which task it sets."""

import polars as pl

from nearkin.encode.vectors import is_vector
from nearkin.errors import NearkinError, listing
from nearkin.model.options import Goal, TaskName
from nearkin.model.targets import ClassTarget, LabelSetTarget, NumberTarget, Target
from nearkin.reading import Kind, Table

# Numbers are taken for class labels when there are at most this many, whole or not, and they recur.
_FEW_WHOLE, _FEW_FRACTIONAL = 12, 4

TARGETS: dict[TaskName, type[Target]] = {
    "classify": ClassTarget,
    "multi_label": LabelSetTarget,
    "regress": NumberTarget,
}


def find_target(table: Table, goal: Goal) -> tuple[Target, Table]:
    """The target, and the table with that column read as the task needs it."""
    column = _target_column(table, goal)
    chosen = TARGETS[goal.implied_task or _likely_task(table, column)]
    kind = "number" if goal.bins else chosen.kind
    if not kind == _kind_of(table, column) == "number":
        table = table.with_kinds({column: kind})
    if goal.bins and not table.values[column].count():
        raise NearkinError(
            f"No row has a number in {column!r} for --bins to cut. If it holds classes already, "
            "give --order in its place."
        )
    if not table.values[column].count():
        raise NearkinError(f"No row has a value in {column!r}. Choose another --target.")
    return chosen.of(table, column, goal), table


def _target_column(table: Table, goal: Goal) -> str:
    if goal.column is not None:
        return table.column(goal.column)
    if not table.documents:
        columns = listing(table.values.columns, most=30)
        raise NearkinError(f"Name the column to predict with --target. The columns are {columns}.")
    if "label" not in table.values:
        raise NearkinError(
            "These documents have no classes. Put them in one folder for each class."
        )
    return "label"


def _likely_task(table: Table, column: str) -> TaskName:
    values = table.values[column].drop_nulls()
    if values.dtype.is_temporal():
        raise NearkinError(
            f"The target {column!r} holds dates, and nearkin predicts classes or numbers. "
            "Give --task classify to treat each date as a class."
        )
    if is_vector(values):
        raise NearkinError(
            f"The target {column!r} holds lists of numbers. If those are labels, give "
            "--multi-label ';'. Otherwise choose another --target."
        )
    if not values.dtype.is_numeric():
        # Rising whole numbers look like ids, but nobody asks to predict an id.
        is_id = _kind_of(table, column) == "id"
        if is_id and not values.cast(pl.Float64, strict=False).has_nulls():
            return "regress"
        return "classify"
    distinct = values.n_unique()
    few = _FEW_WHOLE if (values % 1 == 0).all() else _FEW_FRACTIONAL
    return "classify" if distinct <= 2 or distinct <= min(few, len(values) / 2) else "regress"


def _kind_of(table: Table, column: str) -> Kind:
    return next(each.kind for each in table.layout.columns if each.name == column)
