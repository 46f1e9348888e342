"""A request's rows, read by the reader of files, so that a value means the same in both."""

import json
import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple, TypeAlias

import polars as pl

from nearkin.errors import NearkinError, with_flags
from nearkin.model.dataset import feature_frame
from nearkin.model.decisions import Decisions
from nearkin.model.prediction.columns import about_unanswered, predict
from nearkin.model.prediction.input_check import InputCheck
from nearkin.model.prediction.options import PredictOptions
from nearkin.model.state import State
from nearkin.reading import ColumnFormat, Table, read_table
from nearkin.reading.columns.categories import read_levels

Row: TypeAlias = dict[str, str | float | None]

_MOST_LEVELS_CACHED, _LONGEST_LEVEL = 1000, 100
# The reader goes on to say that it carried on, and to offer flags, which a request cannot give.
_STRAY = re.compile(r"^the table, row (\d+): (.*), so it counts as missing.*")
_PLACE = re.compile(r"^the table, row (\d+):")
_ISO_MOMENT = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)?)?|\d\d:\d\d:\d\d")


class Query(NamedTuple):
    state: State
    rows: list[Row]
    asked: PredictOptions
    decisions: Decisions


def read_rows(state: State, rows: Sequence[Row], required: Sequence[str]) -> Table:
    """A file may have a stray cell among thousands. In a request, it is a mistake to refuse."""
    kinds = {column.name: column.kind for column in state.layout.columns}
    names = [name for name in kinds if name in required or any(name in row for row in rows)]
    cells = pl.DataFrame({name: _column([row.get(name) for row in rows]) for name in names})
    try:
        table = read_table(cells, layout=state.layout, required=required, keep_totals=True)
    except NearkinError as error:
        raise NearkinError(_PLACE.sub(r"rows[\1]:", with_flags(error))) from error
    if doubts := [doubt.message for doubt in table.doubts if doubt.column in required]:
        raise NearkinError(_STRAY.sub(r"rows[\1]: \2.", doubts[0]))
    return table


def read_features(state: State, rows: Sequence[Row]) -> pl.DataFrame:
    """The values that `read_rows` gives, for a prediction.

    Reading takes longer than searching, so two kinds of cell skip it: a number that is one already,
    and a category that has been read before.
    """
    inputs, numbers, others, unread = set(state.predictor.inputs), [], [], []
    for column in (each for each in state.layout.columns if each.name in inputs):
        cells = [row[column.name] for row in rows]
        if column.kind == "number" and not (column.missing or str in map(type, cells)):
            numbers.append(column.name)
        elif column.kind == "category":
            others.append(pl.Series(column.name, _levels(column, cells), pl.String))
        else:
            unread.append(column.name)
    if unread:
        table = read_rows(state, [{name: row[name] for name in unread} for row in rows], unread)
        others += feature_frame(table, unread).get_columns()
    if not numbers:
        return pl.DataFrame(others)
    return pl.from_dicts(rows, dict.fromkeys(numbers, pl.Float64)).hstack(others)


def _levels(column: ColumnFormat, cells: list[Any]) -> list[str | None]:
    seen = _levels_seen(column)
    if new := list(set(cells) - seen.keys()):
        fresh = dict(zip(new, read_levels(pl.Series(new, dtype=pl.String), column), strict=True))
        if len(seen) < _MOST_LEVELS_CACHED:
            seen.update(each for each in fresh.items() if len(each[0] or "") <= _LONGEST_LEVEL)
        return [fresh[cell] if cell in fresh else seen[cell] for cell in cells]
    return [seen[cell] for cell in cells]


@lru_cache(maxsize=1024)
def _levels_seen(column: ColumnFormat) -> dict[str | None, str | None]:
    return {}


def predict_together(queries: list[Query]) -> list[dict[str, Any] | Exception]:
    """Each query's answer, the same as if it had come alone."""
    batches: dict[object, list[int]] = {}
    for place, query in enumerate(queries):
        key = (id(query.state), query.asked, query.decisions) if _is_unambiguous(query) else place
        batches.setdefault(key, []).append(place)
    answers: dict[int, dict[str, Any] | Exception] = {}
    for places in batches.values():
        answers.update(zip(places, _answers([queries[p] for p in places]), strict=True))
    return [answers[place] for place in range(len(queries))]


def _answers(batch: list[Query]) -> list[dict[str, Any] | Exception]:
    state, _, asked, decisions = batch[0]
    rows = [row for query in batch for row in query.rows]
    try:
        state = state.deciding(decisions)
        caveats = list(asked.caveats(state))
        features = read_features(state, rows)
        found = iter(predict(state, features, asked).to_dicts())
    except NearkinError as error:
        return [error] if len(batch) == 1 else [_answers([each])[0] for each in batch]
    # Nearly always there is nothing to say, and then the batch is checked once.
    is_clean = not _input_warnings(state, features)
    answers: list[dict[str, Any] | Exception] = []
    start = 0
    for each in batch:
        own = [] if is_clean else _input_warnings(state, features.slice(start, len(each.rows)))
        answers.append(_answer([next(found) for _ in each.rows], caveats + own))
        start += len(each.rows)
    return answers


def _input_warnings(state: State, features: pl.DataFrame) -> list[str]:
    return list(InputCheck(state.predictor, state.features).count(features).warnings())


def _answer(rows: list[dict[str, Any]], caveats: list[str]) -> dict[str, Any]:
    for row in rows:
        if row.get("prediction_set"):
            row["prediction_set"] = json.loads(row["prediction_set"])
    unanswered = sum(row["prediction"] is None for row in rows)
    return {"rows": rows, "warnings": [*caveats, *about_unanswered(unanswered)]}


def _is_unambiguous(query: Query) -> bool:
    """Whether no other request's cells could be taken as evidence of how these are spelled."""
    columns = query.state.layout.columns
    return all(
        not isinstance(cell := row.get(column.name), str)
        or (column.kind == "date" and _ISO_MOMENT.fullmatch(cell))
        for column in columns
        if column.kind in ("number", "date")
        for row in query.rows
    )


def _column(cells: list[str | float | None]) -> pl.Series:
    """Numbers stay numbers, which the reader takes as they are, unless one of them is spelled."""
    has_text = any(isinstance(cell, str) for cell in cells)
    return pl.Series(cells, dtype=pl.String if has_text else pl.Float64, strict=False)
