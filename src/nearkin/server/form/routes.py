"""The routes under /form."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Annotated, NotRequired, TypeAlias

from fastapi import APIRouter, Header, Query, Request, Response
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from typing_extensions import TypedDict

from nearkin.model.editing.edits import Edit, Edited
from nearkin.model.state import State
from nearkin.reading import ReadOptions
from nearkin.reading.options import DateOrder, Decimal
from nearkin.server.access import UPLOAD_PATH
from nearkin.server.form import edits, filling, uploads
from nearkin.server.form.answers import Answered, answered
from nearkin.server.form.fields import Form, Outline
from nearkin.server.form.readings import Reading, are_sound
from nearkin.server.responses import PRIVATE, as_json
from nearkin.server.schemas import Cells, Text
from nearkin.server.served_model import ServedModel

Save: TypeAlias = Callable[[Callable[[State], Edit], int], Awaitable[Edited]]

_BYTES = "application/octet-stream"
_FILE_BODY = {
    "required": True,
    "content": {_BYTES: {"schema": {"type": "string", "format": "binary"}}},
}


class Typed(TypedDict):
    cells: Cells


class Source(TypedDict):
    id: NotRequired[Text]
    line: NotRequired[Text]


class Editing(TypedDict):
    revision: Text
    action: edits.Action
    id: NotRequired[Text]
    cells: Cells
    confirmed: NotRequired[bool]


@dataclass(frozen=True)
class Readings:
    readings: list[Reading]


class _Forms:
    """The served model's form, which takes a pass over the stored rows to make."""

    def __init__(self, served: ServedModel) -> None:
        self._served = served
        self._last: tuple[str, Form] | None = None

    def current(self) -> tuple[State, Form, str]:
        state, revision = self._served.current
        if not (last := self._last) or last[0] != revision:
            last = self._last = revision, Form.of(state)
        return state, last[1], revision


def form_routes(served: ServedModel, save: Save | None) -> APIRouter:
    """Without a way to `save`, the server is read-only."""
    router, forms, uploading = APIRouter(tags=["page"]), _Forms(served), asyncio.Lock()

    @router.get("/form", response_model=Outline, responses={304: {"description": "Unchanged"}})
    def outline(if_none_match: Annotated[str, Header()] = "") -> Response:
        """The fields, the weightiest first. `revision`, the ETag, changes with the model."""
        state, form, revision = forms.current()
        response = Response(status_code=304, headers=PRIVATE)
        if if_none_match != f'"{revision}"':
            response = as_json(form.outline(state, revision, uploads.LIMITS, editable=bool(save)))
        response.headers["ETag"] = f'"{revision}"'
        return response

    @router.post("/form/read", response_model=Readings)
    def read(body: Typed) -> Response:
        """How each of these cells is read. None depends on another."""
        (state, form, _), cells = forms.current(), body["cells"]
        fields = [*form.inputs, *([form.target, *form.extras] if save else [])]
        found = (edits.read_any(state, form, e, cells[e.name]) for e in fields if e.name in cells)
        return as_json(Readings([each.reading for each in found]))

    @router.post("/form/answer", response_model=Answered)
    def answer(body: Typed) -> Response:
        """The prediction for these cells, and its neighbours. A field not given is missing."""
        return as_json(answered(*forms.current(), body["cells"]))

    @router.post("/form/fill", response_model=filling.Filled)
    def fill(body: Source) -> Response:
        """The cells of a spreadsheet's `line`, of the stored row `id`, or of any stored row."""
        state, form, _ = forms.current()
        if "line" in body:
            return as_json(filling.from_line(state, form, body["line"]))
        return as_json(filling.from_stored_row(state, form, body.get("id"), in_full=bool(save)))

    @router.post(
        UPLOAD_PATH, response_model=uploads.Predicted, openapi_extra={"requestBody": _FILE_BODY}
    )
    async def upload(
        request: Request,
        name: Annotated[str, Query(max_length=1000)] = "",
        decimal: Decimal | None = None,
        date_order: DateOrder | None = None,
    ) -> Response:
        """The file that is the body, with predictions. The ending of `name` gives the format."""
        content = await _uploaded(request)
        if uploading.locked():
            raise HTTPException(429, "The server is at work on another file. Try again shortly.")
        options = ReadOptions(decimal=decimal, date_order=date_order)
        async with uploading:
            job = *served.current, name, content, options
            return await asyncio.to_thread(lambda: as_json(uploads.predict_file(*job)))

    if save:
        _add_edit(router, served, forms, save)
    return router


def _add_edit(router: APIRouter, served: ServedModel, forms: _Forms, save: Save) -> None:
    @router.post("/form/edit", response_model=edits.Changed)
    async def edit(body: Editing) -> Response:
        """Add, relabel or remove one row, unless the model has changed since `revision`.

        A label that draws a warning must be `confirmed`.
        """
        action, (state, form, revision) = body["action"], await asyncio.to_thread(forms.current)
        found = await asyncio.to_thread(edits.read_example, state, form, action, body["cells"])
        readings = [each.reading for each in found]

        def make(latest: State) -> Edit:
            # In another model, the same id may be another row.
            if not body["revision"] == revision == served.current[1]:
                raise HTTPException(409, "The model has just changed. Look again, and then edit.")
            return edits.edit_of(latest, action, body.get("id"), found)

        # A slip in the label would make a new class, which no later edit takes back.
        is_doubted = any(e.name == form.target.name and e.status == "warning" for e in readings)
        is_ready = are_sound(found) and (not is_doubted or body.get("confirmed"))
        note = edits.about(await save(make, 1), action) if is_ready else None
        return as_json(edits.Changed(readings, note))


async def _uploaded(request: Request) -> bytes:
    # A page elsewhere may post a form's types to this server unasked, but not this one.
    if request.headers.get("content-type") != _BYTES:
        raise HTTPException(415, f"Send the file as the body, with Content-Type: {_BYTES}.")
    try:
        return await request.body()
    except ClientDisconnect as error:
        raise HTTPException(400, "The file did not arrive whole.") from error
