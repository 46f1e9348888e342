"""The routes of one model's columns."""

from collections.abc import Callable
from dataclasses import asdict
from importlib.metadata import version
from traceback import clear_frames
from typing import Annotated, Any

from fastapi import Body, FastAPI, Request, Response
from fastapi import Query as Parameter
from starlette.exceptions import HTTPException

from nearkin.model.decisions import Decisions
from nearkin.model.editing.edits import Add, Edit, Edited, Relabel, Remove
from nearkin.model.export import exported
from nearkin.model.prediction.explanations import explain_rows
from nearkin.model.prediction.options import PredictOptions, about_calibration
from nearkin.model.state import State
from nearkin.model.training.retraining import Retrain
from nearkin.server import schemas
from nearkin.server.access import Access
from nearkin.server.form.phrases import plainly
from nearkin.server.form.routes import Save, form_routes
from nearkin.server.page import assembled
from nearkin.server.queueing import Queue
from nearkin.server.refusals import REFUSALS, abridged, refusal
from nearkin.server.responses import PRIVATE, as_json
from nearkin.server.rows import Query, predict_together, read_features, read_rows
from nearkin.server.served_model import ServedModel

_MOST_CHOICES, _FEW_ROWS = 50, 64
_EDITS = ("/add", "/remove", "/relabel", "/retrain", "/form/edit")


def routes_for(served: ServedModel, access: Access, shapes: schemas.Schemas) -> FastAPI:
    # FastAPI's own pages for the OpenAPI schema load their scripts from the internet.
    app = FastAPI(
        title=f"nearkin model of {served.state.summary.target}",
        version=version("nearkin"),
        docs_url=None,
        redoc_url=None,
        responses={"4XX": {"model": schemas.Fault}},
        exception_handlers=dict.fromkeys(REFUSALS, _refuse),
    )
    predicting = Queue(predict_together, schemas.MOST_ROWS, _FEW_ROWS)

    @app.post("/predict", response_model=schemas.Predictions)
    async def predict(body: Annotated[shapes.predict, Body()]) -> Response:
        """Predict for each row. The other fields are as the flags of the command line."""
        state, rows = _matching(served.state, shapes), body["rows"]
        asked = PredictOptions(**{n: body[n] for n in vars(PredictOptions()) if n in body})
        _check_size(len(rows), asked, len(state.target.labels))
        query = Query(state, rows, asked, _decisions(body))
        return _answer(await predicting.submit(query, len(query.rows)))

    @app.post("/explain", response_model=schemas.Explanations)
    def explain(body: Annotated[shapes.explain, Body()]) -> Response:
        """For each row, the stored rows that voted."""
        state = _matching(served.state, shapes).deciding(_decisions(body))
        found = explain_rows(state, read_features(state, body["rows"]), None, body.get("neighbors"))
        return _answer({"rows": list(found), "warnings": list(about_calibration(state))})

    @app.get("/health")
    async def health() -> Response:
        """Answers once the model is loaded and its kernels are compiled."""
        return as_json({"status": "ok"})

    @app.get("/model")
    def model() -> Response:
        """What the model predicts and from what, how well it scored, and the edits since."""
        return as_json(_description(served.state))

    @app.get("/", include_in_schema=False)
    async def page() -> Response:
        text, policy = assembled()
        return Response(text, 200, PRIVATE | {"Content-Security-Policy": policy}, "text/html")

    saving: Queue[Callable[[State], Edit], Edited] = Queue(served.apply, schemas.MOST_ROWS)
    app.include_router(form_routes(served, saving.submit if access.allow_edits else None))
    if access.allow_edits:
        _add_edits(app, served, shapes, saving.submit)
    else:
        for path in _EDITS:
            app.post(path, include_in_schema=False)(_read_only)
        app.get("/export", include_in_schema=False)(_read_only)
    if access.token:
        spec = app.openapi()
        spec["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        spec["security"], spec["paths"]["/health"]["get"]["security"] = [{"token": []}], []
    return app


def _add_edits(app: FastAPI, served: ServedModel, shapes: schemas.Schemas, save: Save) -> None:
    async def change(make: Callable[[State], Edit], size: int) -> Response:
        edited = await save(make, size)
        return _answer({"ids": edited.ids, **edited.state.tally(), "warnings": edited.warnings})

    @app.post("/add", response_model=schemas.Change)
    async def add(body: Annotated[shapes.add, Body()]) -> Response:
        """Store labelled rows. They are on disk before the answer is sent."""

        def read(state: State) -> Edit:
            _matching(state, shapes)
            return Add(read_rows(state, body["rows"], state.columns_to_add))

        return await change(read, len(body["rows"]))

    @app.post("/remove", response_model=schemas.Change)
    async def remove(body: Annotated[shapes.remove, Body()]) -> Response:
        """Forget the rows with these ids."""
        return await change(lambda _: Remove(body["ids"]), len(body["ids"]))

    @app.post("/relabel", response_model=schemas.Change)
    async def relabel(body: Annotated[shapes.relabel, Body()]) -> Response:
        """Give the rows with these ids new labels: one for each, or one for all."""
        return await change(lambda _: Relabel(body["ids"], body["labels"]), len(body["ids"]))

    @app.post("/retrain", response_model=schemas.Change)
    async def retrain() -> Response:
        """Train again on the stored rows. Meanwhile the old model answers, and edits wait."""
        return await change(lambda _: Retrain(), schemas.MOST_ROWS)

    @app.get("/export")
    def export(
        start: Annotated[int, Parameter(ge=0)] = 0,
        limit: Annotated[int, Parameter(ge=1, le=schemas.MOST_ROWS)] = schemas.MOST_ROWS,
    ) -> Response:
        """Up to `limit` of the `total` stored rows as corrected, from position `start`."""
        rows = exported(served.state)
        return as_json({"rows": rows[start : start + limit].to_dicts(), "total": len(rows)})


def _decisions(body: dict[str, Any]) -> Decisions:
    return Decisions.of(body.get("positive"), body.get("threshold"), body.get("cost"))


def _check_size(n_rows: int, asked: PredictOptions, n_classes: int) -> None:
    width = n_classes * asked.probabilities + 2 * min(asked.top or 0, n_classes)
    if (cells := n_rows * (width + 3 * (asked.neighbors or 0))) > schemas.MOST_CELLS:
        raise HTTPException(
            422,
            f"rows: the answer would have {cells:,} cells, and the limit is "
            f"{schemas.MOST_CELLS:,}. Send fewer rows at a time.",
        )


def _matching(state: State, shapes: schemas.Schemas) -> State:
    """The file can be replaced between the checking of a request and its turn."""
    if not shapes.match(state):
        raise HTTPException(409, "rows: the model has just been given other columns. See /model.")
    return state


async def _read_only() -> Response:
    raise HTTPException(403, "This server is read-only. Start it with --allow-edits.")


async def _refuse(request: Request, error: Exception) -> Response:
    # Its frames hold the parsed body in a cycle, which could outlast several more requests.
    clear_frames(error.__traceback__)
    return refusal(error, plainly) if request.url.path.startswith("/form") else refusal(error)


def _answer(answer: dict[str, Any]) -> Response:
    return as_json(answer | {"warnings": list(map(abridged, answer["warnings"]))})


def _description(state: State) -> dict[str, Any]:
    summary = state.summary
    kinds = {column.name: column.kind for column in state.layout.columns}
    widths = {column.name: column.width for column in state.layout.columns}
    stored = state.inputs

    def column(name: str) -> dict[str, Any]:
        if kinds[name] == "vector":
            return {"name": name, "kind": "vector", "width": widths[name]}
        if kinds[name] != "category":
            return {"name": name, "kind": kinds[name]}
        counts = stored[name].drop_nulls().alias("level").value_counts(sort=True)
        return {"name": name, "kind": "category", "commonest": sorted(counts[:_MOST_CHOICES, 0])}

    return {
        "target": summary.target,
        "task": summary.task,
        "classes": state.target.labels.gather(state.target.order).to_list(),
        "bounds": state.target.bounds,
        "decisions": asdict(summary.decisions),
        "columns": list(map(column, state.predictor.inputs)),
        "settings": asdict(summary.settings),
        "objective": summary.objective,
        "scores": summary.scores,
        "baseline": summary.baseline,
        **state.tally(),
        "warnings": summary.warnings,
    }
