"""An example added, corrected or removed on the page."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

import polars as pl

from nearkin.errors import NearkinError
from nearkin.model.editing.edits import Add, Edit, Edited, Relabel, Remove
from nearkin.model.state import State
from nearkin.model.summary import STALE
from nearkin.reading import read_table
from nearkin.server.form.fields import Field, Form
from nearkin.server.form.phrases import plainly
from nearkin.server.form.readings import Read, Reading, read_field, read_label, refused

Action: TypeAlias = Literal["add", "relabel", "remove"]

_DONE = {"add": "Added the row with", "relabel": "Corrected", "remove": "Removed"}


@dataclass(frozen=True)
class Changed:
    """No `note` means no change: a field could not be read, or the label awaits confirming."""

    readings: list[Reading]
    note: str | None


def read_example(state: State, form: Form, action: Action, cells: Mapping[str, str]) -> list[Read]:
    """The fields that the action needs."""

    def read(field: Field) -> Read:
        found = read_any(state, form, field, cells.get(field.name, ""))
        is_gap = found.value is None and found.reading.status != "error"
        if is_gap and field.name == state.predictor.scope.names["before"]:
            return refused(field, "A stored row needs this, to be earlier or later than others.")
        return found

    fields = {"add": [form.target, *form.extras, *form.inputs], "relabel": [form.target]}
    return list(map(read, fields.get(action, [])))


def read_any(state: State, form: Form, field: Field, cell: str) -> Read:
    """A field of a prediction or of an example, which may have rules of its own."""
    if field is form.target:
        return read_label(field, state.target, cell)
    found, rules = read_field(field, cell), state.row_rules
    if field not in form.extras or found.reading.status == "error":
        return found
    if field.name == rules.weight_column and not (found.value is not None and found.value[0] > 0):
        return refused(field, "Give a weight above 0.")
    if field.name == rules.id_column:
        if found.value is None:
            return refused(field, "Give the new row an id.")
        if found.value[0] in state.ids.cast(pl.String):
            return refused(field, "A stored row has that id. Give a new one.")
    return found


def edit_of(state: State, action: Action, row_id: str | None, found: list[Read]) -> Edit:
    cells = [
        pl.Series(reading.name, [None], pl.String) if value is None else value
        for value, reading in found
    ]
    if action == "add":
        # The values have shed their units, and 0.5 must not be doubted for lacking a percent sign.
        bare = tuple(replace(column, unit=None) for column in state.layout.columns)
        layout, required = replace(state.layout, columns=bare), state.columns_to_add
        table = read_table(pl.DataFrame(cells), layout=layout, required=required, keep_totals=True)
        # Now, or else the name of a bin would be doubted as an amount.
        return Add(state.target.reread(table))
    if row_id is None:
        raise NearkinError(f"Give the id of the row to {action}.")
    return Remove([row_id]) if action == "remove" else Relabel([row_id], cells[0].to_list())


def about(edited: Edited, action: Action) -> str:
    doubts = (plainly(each) for each in edited.warnings if each != STALE)
    return " ".join([f"{_DONE[action]} id {edited.ids[0]}.", *doubts])
