"""The shapes of requests and answers. They check each request, and they make the OpenAPI schema."""

import json
import sys
import weakref
from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import Annotated, Any, NotRequired

from pydantic import (
    BeforeValidator,
    ConfigDict,
    Field,
    PlainValidator,
    StrictBool,
    WithJsonSchema,
    with_config,
)
from typing_extensions import TypedDict

from nearkin.errors import listing
from nearkin.model.prediction.explanations import Explanation
from nearkin.model.prediction.options import MOST_NEIGHBORS
from nearkin.model.state import State
from nearkin.model.summary import Edits
from nearkin.server.refusals import excerpt

MOST_ROWS = 10_000
MOST_ROWS_TO_EXPLAIN = 100
MOST_CELLS = 1_000_000
# In characters. Reading a number or a date costs far more than comparing a name.
LONGEST = {"number": 200, "date": 200, "category": 10_000, "vector": 10**6, "text": sys.maxsize}


def _text(value: Any, most: int = LONGEST["category"]) -> str | None:
    if value is None:
        return None
    if not isinstance(value, str | int | float):
        raise ValueError("give a string, a number or null")
    text = value if isinstance(value, str) else json.dumps(value)
    if len(text) > most:
        raise ValueError(f"give at most {most:,} characters, not {len(text):,}")
    text.encode()  # Half of a surrogate pair is a `ValueError`.
    return text


def _number(value: Any) -> str | float | None:
    if isinstance(value, bool) or not isinstance(value, int | float):
        return _text(value, LONGEST["number"])
    if not abs(value) <= sys.float_info.max:
        raise ValueError("give a finite number, or null")
    return float(value)


def _vector(value: Any) -> str | None:
    """As text, which the reader checks as it does a file's cell."""
    if isinstance(value, list) and set(map(type, value)) <= {int, float}:
        value = json.dumps(value)
    if not isinstance(value, str | None):
        raise ValueError("give a list of numbers, or null")
    return _text(value, LONGEST["vector"])


def _given(value: Any) -> str:
    if (text := _text(value)) is None:
        raise ValueError("give a string or a number")
    return text


def _typed(value: Any) -> str:
    if not isinstance(value, str):
        raise ValueError("give a string")
    return _text(value, LONGEST["text"]) or ""


def _typed_cells(cells: Any) -> dict[str, str]:
    """pydantic would make an error of every wrong cell, however many."""
    if not isinstance(cells, dict):
        raise ValueError("give an object, with a string for each field")
    return {name: _typed(cell) for name, cell in cells.items()}


def _flat(vectors: Collection[str], row: Any) -> Any:
    for name, value in row.items() if isinstance(row, dict) else ():
        if isinstance(value, list | dict) and name not in vectors:
            raise ValueError(f"{excerpt(name)!r} is nested: give a string, a number or null")
    return row


def _only(names: Sequence[str], body: Any) -> Any:
    """pydantic would make an error of every unknown key, however many."""
    for name in body if isinstance(body, dict) else ():
        if name not in names:
            raise ValueError(f"{excerpt(name)!r} is not one of {listing(names)}")
    return body


def _cell(check: Callable[[Any], Any], types: list[str], about: str, **more: Any) -> Any:
    return Annotated[
        Any, PlainValidator(check), WithJsonSchema({"type": types, "description": about, **more})
    ]


_ANY = ["string", "number", "boolean", "null"]
_CELLS = {
    "number": _cell(_number, ["number", "string", "null"], "A number."),
    "date": _cell(
        partial(_text, most=LONGEST["date"]),
        ["string", "null"],
        "A date or time, best as 2025-04-03T14:30:00.",
    ),
    "text": _cell(partial(_text, most=LONGEST["text"]), _ANY, "A text."),
    "vector": _cell(_vector, ["array", "string", "null"], "A vector.", items={"type": "number"}),
    "category": _cell(_text, _ANY, "A category."),
}
_KEY = _cell(_text, _ANY, "A key.")
_Id = _cell(_given, ["string", "integer"], "A stored row's id.")
_Label = _cell(_given, ["string", "number", "boolean"], "A class or a number.")
Text = Annotated[str, PlainValidator(_typed), WithJsonSchema({"type": "string"})]
Cells = Annotated[
    dict[str, str],
    PlainValidator(_typed_cells),
    WithJsonSchema({"type": "object", "additionalProperties": {"type": "string"}}),
]
_Rate = Annotated[float, Field(gt=0, lt=1, strict=True)] | None
_Count = Annotated[int, Field(ge=1, le=MOST_NEIGHBORS, strict=True)] | None
_Cost = tuple[_Label, _Label, Annotated[float, Field(ge=0, lt=1e100)]]
_Costs = Annotated[list[_Cost], Field(max_length=MOST_ROWS, fail_fast=True)] | None
_DECISIONS = {"positive": _Label | None, "threshold": _Rate, "cost": _Costs}
_COLUMNS = {"coverage": _Rate, "max_error": _Rate, "probabilities": StrictBool, "top": _Count}


def _record(name: str, fields: dict[str, Any], extra: Any) -> Any:
    return with_config(ConfigDict(extra=extra))(TypedDict(name, fields))  # type: ignore[operator]


def _body(name: str, required: dict[str, Any], **optional: Any) -> Any:
    fields = required | {key: NotRequired[shape] for key, shape in optional.items()}
    return Annotated[_record(name, fields, "forbid"), BeforeValidator(partial(_only, [*fields]))]


def _several(item: Any, most: int = MOST_ROWS) -> Any:
    return Annotated[list[item], Field(min_length=1, max_length=most, fail_fast=True)]


def _row(name: str, state: State, required: Sequence[str], optional: Sequence[str] = ()) -> Any:
    cells = {column.name: _CELLS.get(column.kind, _KEY) for column in state.layout.columns}
    if state.row_rules.id_column:
        cells[state.row_rules.id_column] = _KEY
    fields = {each: NotRequired[cells[each]] for each in optional if each in cells}
    fields |= {each: cells[each] for each in required}
    vectors = {column.name for column in state.layout.columns if column.kind == "vector"}
    return Annotated[_record(name, fields, "ignore"), BeforeValidator(partial(_flat, vectors))]


class Schemas:
    def __init__(self, state: State) -> None:
        self._columns, self._last_matched = _columns(state), weakref.ref(state)
        row = _row("Row", state, state.predictor.inputs)
        splitting = (each.name for each in state.recipe.splitting.series)
        example = _row(
            "Example", state, state.columns_to_add, [*state.features.columns, *splitting, "path"]
        )
        self.predict = _body(
            "Predict", {"rows": _several(row)}, **_COLUMNS, neighbors=_Count, **_DECISIONS
        )
        self.explain = _body(
            "Explain", {"rows": _several(row, MOST_ROWS_TO_EXPLAIN)}, neighbors=_Count, **_DECISIONS
        )
        self.add = _body("Add", {"rows": _several(example)})
        self.remove = _body("Remove", {"ids": _several(_Id)})
        self.relabel = _body("Relabel", {"ids": _several(_Id), "labels": _several(_Label)})

    def match(self, state: State) -> bool:
        """Whether a model has the columns that these describe. Only one trained anew may not."""
        if self._last_matched() is not state:
            if _columns(state) != self._columns:
                return False
            self._last_matched = weakref.ref(state)
        return True


def _columns(state: State) -> object:
    return state.layout, state.columns_to_add, state.predictor.inputs, state.features.columns


Label = str | bool | int | float


@with_config(ConfigDict(extra="allow"))
class Prediction(TypedDict):
    """With `probability_LABEL`, `prediction_2`, `neighbor_1_id` and the like, if asked for."""

    prediction: Label | None
    unfamiliar: bool
    confidence: NotRequired[float | None]
    prediction_set: NotRequired[list[Label] | None]
    lower: NotRequired[float | None]
    upper: NotRequired[float | None]
    abstain: NotRequired[bool]


class Predictions(TypedDict):
    rows: list[Prediction]
    warnings: list[str]


class Explanations(TypedDict):
    rows: list[Explanation]
    warnings: list[str]


class Change(TypedDict):
    ids: list[str | int]
    rows: int
    edits: Edits
    stale: bool
    warnings: list[str]


class Fault(TypedDict):
    detail: str
