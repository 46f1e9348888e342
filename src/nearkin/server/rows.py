"""A request's rows, read by the reader of files, so that a value means the same in both."""

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import polars as pl

from nearkin.errors import NearkinError
from nearkin.model.cautions import NO_PREDICTION, about_unanswered
from nearkin.model.knowledge import Knowledge
from nearkin.model.predictions import Assurance
from nearkin.model.state import State
from nearkin.reading import Table, read_table

Row: TypeAlias = dict[str, str | float | None]

_ISO_MOMENT = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)?)?|\d\d:\d\d:\d\d")


class Question(NamedTuple):
    state: State
    rows: list[Row]
    asked: Assurance


def read_rows(known: Knowledge, rows: Sequence[Row], required: Sequence[str]) -> Table:
    """A file may have a stray cell among thousands. In a request, it is a mistake to refuse."""
    kinds = {column.name: column.kind for column in known.layout.columns}
    names = [name for name in kinds if name in required or any(name in row for row in rows)]
    cells = pl.DataFrame({name: _column([row.get(name) for row in rows]) for name in names})
    table = read_table(cells, layout=known.layout, required=required)
    if doubts := [doubt.message for doubt in table.doubts if doubt.column in required]:
        raise NearkinError(doubts[0])
    return table


def predict_together(questions: list[Question]) -> list[dict[str, Any] | Exception]:
    """Each question's answer, the same as if it had come alone."""
    crowds: dict[object, list[int]] = {}
    for place, question in enumerate(questions):
        key = (id(question.state), question.asked) if _reads_one_way(question) else place
        crowds.setdefault(key, []).append(place)
    answers: dict[int, dict[str, Any] | Exception] = {}
    for places in crowds.values():
        answers.update(zip(places, _answers([questions[p] for p in places]), strict=True))
    return [answers[place] for place in range(len(questions))]


def _answers(crowd: list[Question]) -> list[dict[str, Any] | Exception]:
    state, _, asked = crowd[0]
    known, rows = state.knowledge, [row for question in crowd for row in question.rows]
    try:
        caveats = list(state.caveats(asked))
        features = known.features_of(read_rows(known, rows, known.predictor.inputs))
        found = iter(state.predictions(features, asked).to_dicts())
    except NearkinError as error:
        return [error] if len(crowd) == 1 else [_answers([each])[0] for each in crowd]
    return [_answer([next(found) for _ in each.rows], caveats) for each in crowd]


def _answer(rows: list[dict[str, Any]], caveats: list[str]) -> dict[str, Any]:
    for row in rows:
        if row.get("prediction_set"):
            row["prediction_set"] = json.loads(row["prediction_set"])
    unanswered = sum(row["prediction"] is None for row in rows)
    return {"rows": rows, "warnings": [*caveats, *about_unanswered(unanswered, NO_PREDICTION)]}


def _reads_one_way(question: Question) -> bool:
    """Whether no other request's cells could be taken as evidence of how these are spelled."""
    columns = question.state.knowledge.layout.columns
    return all(
        not isinstance(cell := row.get(column.name), str)
        or (column.kind == "date" and _ISO_MOMENT.fullmatch(cell))
        for column in columns
        if column.kind in ("number", "date")
        for row in question.rows
    )


def _column(cells: list[str | float | None]) -> pl.Series:
    """Numbers stay numbers, which the reader takes as they are, unless one of them is spelled."""
    has_text = any(isinstance(cell, str) for cell in cells)
    return pl.Series(cells, dtype=pl.String if has_text else pl.Float64, strict=False)
