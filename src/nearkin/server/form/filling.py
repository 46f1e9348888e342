"""Cells for the form, from a stored row or from a line of a spreadsheet."""

import csv
import io
import random
from dataclasses import dataclass

import polars as pl

from nearkin.errors import NearkinError, with_flags
from nearkin.model.prediction.neighbors import cells_of
from nearkin.model.state import State
from nearkin.reading import limits
from nearkin.reading.blocks import Block, Origin, positions_of
from nearkin.reading.matching import Match
from nearkin.reading.names import distinct_names, made_up_name, pair_names
from nearkin.reading.text import shown as quoted
from nearkin.server.form.fields import Form
from nearkin.server.form.phrases import caption
from nearkin.wording import counted

_LINE = "the pasted line"


@dataclass(frozen=True)
class Filled:
    cells: dict[str, str]
    note: str


def from_stored_row(state: State, form: Form, row_id: str | None, *, in_full: bool) -> Filled:
    """Any row, for no id. Unless `in_full`, it gives no more of a row than `explain` does."""
    place = random.randrange(len(state.ids)) if row_id is None else _place_of(state, row_id)
    row, targets = state.inputs[place : place + 1], state.predictor.voters.targets
    whole, (excerpts,) = row.row(0, named=True), cells_of(row)
    cells, cut = {}, []
    for field in form.inputs:
        value, kind = whole[field.name], field.column.kind
        if not in_full and isinstance(value, str | list) and value != excerpts[field.name]:
            value = None if kind == "vector" else excerpts[field.name]
            cut.append(field.name)
        cells[field.name] = field.typed(value)
    label = caption(state.target, state.target.named(targets[place : place + 1])[0])
    note = (
        f"Filled from the row with id {state.ids[place]}, whose {state.target.column} is {label}. "
        "As it is stored, it may be its own nearest neighbour."
    )
    if cut:
        note += f" A read-only server does not show the whole of: {', '.join(cut)}."
    return Filled(cells, note)


def _place_of(state: State, row_id: str) -> int:
    place = state.ids.cast(pl.String).index_of(row_id.strip())
    if place is None:
        some = ", ".join(map(str, state.ids[:3]))
        raise NearkinError(f"No stored row has the id {quoted(row_id)}. Ids are such as {some}.")
    return place


def from_line(state: State, form: Form, text: str) -> Filled:
    """Its cells stay as they were typed, for each field to read its own."""
    # A tab is never punctuation. Of the others, the one that parts the most cells is the likelier.
    separators = "\t" if "\t" in text else ";,"
    splits = sorted((_rows(text, each) for each in separators), key=lambda rows: -len(rows[0]))
    refusals = []
    for rows in splits:
        try:
            return _filled(state, form, rows)
        except NearkinError as error:
            refusals.append(with_flags(error))
    raise NearkinError(refusals[0][0].upper() + refusals[0][1:])


def _rows(text: str, separator: str) -> list[list[str]]:
    try:
        lines = csv.reader(io.StringIO(text, newline=""), delimiter=separator)
        rows = [row for row in lines if "".join(row).strip()]
    except csv.Error as error:
        raise NearkinError("A cell is too long for a pasted line. Paste it alone.") from error
    if not rows:
        raise NearkinError("Paste a line with some cells in it.")
    limits.check_columns(max(map(len, rows)), _LINE.capitalize())
    return rows


def _filled(state: State, form: Form, rows: list[list[str]]) -> Filled:
    needed, (*above, cells) = state.predictor.inputs, rows
    has_header = bool(pair_names(needed, rows[0]))
    if len(above) > has_header:
        raise NearkinError(
            f"That is {counted(len(rows) - has_header, 'row')}. Paste one, with or without its "
            "header line. For more, drop a file on the page."
        )
    if not above and len(pair_names(needed, cells)) == len(needed):
        raise NearkinError("That is only the header line. Paste a row under it.")
    names = distinct_names(above[0]) if above else list(map(made_up_name, range(len(cells))))
    if len(names) != len(cells):
        counts = f"{counted(len(names), 'cell')}, and the row under it has {len(cells):,}"
        raise NearkinError(f"The header line has {counts}. Copy the same columns of both.")
    frame = pl.DataFrame([pl.Series(n, [c or None]) for n, c in zip(names, cells, strict=True)])
    origin = Origin(_LINE, header=bool(above), unnamed=frozenset(() if above else names))
    block = Block(origin, frame, positions_of(frame))
    match = Match.of(block, frame.schema, state.layout, needed)
    found = match.as_layout(block, needed).cells.row(0, named=True)
    by_name = bool(above) and not match.notes
    how = "by the names in its header" if by_name else "in the order of the training file"
    return Filled(
        {each.name: (found[each.name] or "").strip() for each in form.inputs},
        f"Filled {counted(len(found), 'field')} from {_LINE}, {how}.",
    )
