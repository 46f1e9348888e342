"""Every public name, argument, flag, JSON key and route, one to a line.

`python -m tests.promises.surface` adds the new ones to surface.txt. It never takes one away.
"""

import inspect
import io
import json
import shlex
import tempfile
from contextlib import chdir, redirect_stdout
from pathlib import Path

import polars as pl
from starlette.testclient import TestClient

import nearkin
from nearkin import Model, cli
from nearkin.server import Access
from nearkin.server.running import App
from tests.tables import messages, orchard

PROMISED = Path(__file__).with_name("surface.txt")
# Under these, the keys are the user's own columns and labels. Under "first" they are those of -o.
USERS_OWN = {"adds", "class_weights", "commonest", "importance", "predicted_as", "values"}
USERS_OWN |= {"unused_columns", "first", "cells"}
FIXED = "--distance plain --k 5"
COMMAND_LINES = [
    "inspect fruit.csv",
    f"train fruit.csv --target price --select correlation {FIXED} -o price",
    f"train fruit.csv --target fruit {FIXED} -o fruit",
    "predict price fruit.csv --coverage 0.9",
    "predict fruit fruit.csv --coverage 0.9 --max-error 0.2",
    "evaluate price fruit.csv",
    "evaluate fruit fruit.csv",
    "explain fruit fruit.csv --row 0",
    "audit fruit.csv --target fruit --distance plain",
    "add fruit fruit.csv",
    "relabel fruit --id 1 --to pear",
    "remove fruit --id 1",
    "similar fruit.csv",
    "outliers fruit.csv",
    "impute fruit.csv --distance plain",
    "match fruit.csv fruit.csv --features weight",
    "dedupe fruit.csv",
]


def surface():
    table = orchard(100).hstack(messages(100).drop("topic"))
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        # With copies, and one under another label, so that the audit has findings.
        clash = table[:1].with_columns(fruit=pl.lit("quince"))
        pl.concat([table, table[:5], clash]).write_csv("fruit.csv")
        row = json.loads(table[:1].write_json())[0]
        found = {*_python(), *_flags(), *_json(), *_routes(row)}
    own = {side + name for side in ("", "left_", "right_") for name in table.columns}
    return {line for line in found if line.split()[-1].split(".")[-1] not in own}


def _python():
    yield from (f"nearkin.{name}" for name in nearkin.__all__)
    things = [getattr(nearkin, name) for name in nearkin.__all__ if name != "NearkinError"]
    for thing in [*things, nearkin.cluster.ShardedIndex, Model]:
        if thing is not Model:  # Only `train` and `load` make one.
            yield from _arguments(thing.__name__, thing)
        for name, member in inspect.getmembers(thing) if inspect.isclass(thing) else ():
            # What scikit-learn's base classes bring is theirs to change.
            is_ours = any(name in vars(c) for c in thing.__mro__ if "nearkin" in c.__module__)
            if is_ours and not name.startswith(("_", "set_")):
                yield f"{thing.__name__}.{name}"
                if callable(member):
                    yield from _arguments(f"{thing.__name__}.{name}", member)


def _arguments(name, function):
    parameters = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
    for place, each in enumerate(parameters):
        where = f" at {place}" if each.kind <= each.POSITIONAL_OR_KEYWORD else ""
        yield f"{name}({each.replace(annotation=each.empty)}){where}"


def _flags():
    for command in (name for name in cli.app if not name.startswith("-")):
        yield f"nearkin {command}"
        for argument in cli.app[command].assemble_argument_collection(
            default_parameter=cli.app.default_parameter
        ):
            flags = (name for name in argument.names if name.startswith("-"))
            yield from (f"nearkin {command} {flag}" for flag in flags)
    yield from (f"nearkin {name}" for name in cli.app if name.startswith("-"))


def _json():
    for line in COMMAND_LINES:
        with redirect_stdout(io.StringIO()) as printed:
            assert cli.main([*shlex.split(line), "--json"]) == 0
        yield from _keys(f"nearkin {line.split()[0]} --json ", json.loads(printed.getvalue()))
    assert cli.main(shlex.split("audit fruit.csv --target fruit --distance plain -o out.csv")) == 0
    yield from (f"nearkin audit -o {name}" for name in nearkin.read("out.csv").columns)


def _routes(row):
    app = App(Path("fruit"), Access("127.0.0.1", "secret", allow_edits=True))
    requests = {
        "/": None,
        "/health": None,
        "/model": None,
        "/openapi.json": None,
        "/predict": {"rows": [row], "coverage": 0.9, "max_error": 0.2},
        "/explain": {"rows": [row]},
        "/form": None,
        "/form/read": {"cells": (cells := {name: str(cell) for name, cell in row.items()})},
        "/form/answer": {"cells": cells},
        "/form/fill": {"id": "2"},
        "/add": {"rows": [row]},
        "/relabel": {"ids": [2], "labels": ["pear"]},
        "/remove": {"ids": [2]},
    }
    client = TestClient(app, headers={"Authorization": "Bearer secret"})
    for path, body in requests.items():
        answer = client.request(method := "POST" if body else "GET", path, json=body)
        if answer.status_code == 200:
            yield f"{method} {path}"
        if path not in ("/", "/openapi.json"):
            yield from _keys(f"{method} {path} ", answer.json())


def _keys(start, value):
    if isinstance(value, list):
        for item in value:
            yield from _keys(start, item)
    elif isinstance(value, dict):
        for key, item in value.items():
            yield start + key
            if key not in USERS_OWN:
                yield from _keys(f"{start}{key}.", item)


if __name__ == "__main__":
    lines = surface() | set(PROMISED.read_text().splitlines())
    PROMISED.write_text("".join(f"{line}\n" for line in sorted(lines)))
