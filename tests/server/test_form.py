"""The routes that the page calls, for every kind of model."""

import io
import re
import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import nearkin
from nearkin.server.form.phrases import plainly
from nearkin.wording import figure
from tests.server.test_routes import ROW, client_of
from tests.tables import FIXED, customers, messages, orchard, tagged

RELEASED = sorted((Path(__file__).parents[1] / "promises/models/format-1").glob("*.nearkin"))
CELLS = {name: str(cell) for name, cell in ROW.items()}
JARGON = re.compile(r"--[a-z]|rows\[|the table, row|`")


def with_vectors():
    table = orchard()
    vectors = np.random.default_rng(0).normal(table["weight"].to_numpy()[:, None], size=(200, 6))
    return table.select("fruit", "colour", shape=pl.Series(vectors))


def with_roles():
    return orchard().with_columns(
        ref=pl.format("F{}", pl.row_index()),
        trust=1 + pl.row_index() % 3,
        crate=pl.row_index() // 4,
    )


KINDS = {
    "numbers": (orchard, "price", {}),
    "bins": (orchard, "weight", {"bins": [120, 160], "labels": ["light", "fair", "big"]}),
    "truth values": (lambda: orchard().with_columns(pl.col("fruit") == "pear"), "fruit", {}),
    "label sets": (tagged, "tags", {"multi_label": ";"}),
    "text": (messages, "topic", {}),
    "vectors": (with_vectors, "fruit", {}),
    "same and before": (orchard, "fruit", {"same": "colour", "before": "picked"}),
    "costs": (lambda: customers(300), "left", {"cost": {("Yes", "No"): 5}}),
    "roles": (
        with_roles,
        "fruit",
        {"id_column": "ref", "sample_weight": "trust", "group": "crate"},
    ),
}


@pytest.fixture
def served(tmp_path):
    def client(model, *, allow_edits=False):
        model.save(tmp_path / "served")
        return client_of(tmp_path / "served", "secret", allow_edits=allow_edits)

    return client


def post(client, route, status=200, **body):
    response = client.post(f"/form/{route}", json=body)
    assert response.status_code == status, response.text
    assert not JARGON.search(response.text)
    return response.json()


def edit(client, action, status=200, **body):
    revision = client.get("/form").json()["revision"]
    return post(
        client, "edit", status, **{"revision": revision, "cells": {}, **body}, action=action
    )


def reading(client, name, cell, **others):
    readings = post(client, "answer", cells=others | {name: cell})["readings"]
    (found,) = (each for each in readings if each["name"] == name)
    assert post(client, "read", cells={name: cell})["readings"] == [found]
    return found["status"], found["message"], [each["cell"] for each in found["alternatives"]]


def check_answer(client, model):
    """For a stored row, the page says what `explain` says."""
    row = model.rows()[-1:]
    cells = post(client, "fill", id=str(row[0, 0]))["cells"]
    answer, (expected,) = post(client, "answer", cells=cells)["answer"], model.explain(row)
    if expected.confidence is None:
        assert answer["prediction"] == figure(expected.prediction)
    else:
        assert answer["prediction"].lower().startswith(str(expected.prediction).lower())
        assert answer["reliability"] == f"Confidence {expected.confidence:.1%}"
        predicted = [each["label"] for each in answer["chances"] if each["predicted"]]
        assert ";".join(predicted) == answer["prediction"]
    leading = [(str(each.id), f"{each.share:.1%}") for each in expected.neighbors[:5]]
    assert [(e["id"], e["share"]) for e in answer["neighbors"]][: len(leading)] == leading
    assert post(client, "answer", cells={})["answer"]["prediction"]
    return cells


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_model_is_answered_and_edited(served, kind, tmp_path):
    make, target, options = KINDS[kind]
    model = nearkin.train(table := make(), target, **options, **FIXED)
    client, first, second = served(model, allow_edits=True), table[target][0], table[target][1]
    cells = check_answer(client, model) | {"ref": "new", "trust": "2", target: str(first)}

    def last():
        return nearkin.load(tmp_path / "served").rows().row(-1, named=True)

    assert edit(client, "add", cells=cells)["note"].startswith("Added")
    (_, new_id), *_ = last().items()
    assert last()[target] == first
    assert all(last()[name] == model.rows()[name].to_list()[-1] for name in model.summary.features)
    edit(client, "relabel", id=str(new_id), cells={target: str(second)})
    assert last()[target] == second
    edit(client, "remove", id=str(new_id))
    assert client.get("/model").json()["rows"] == len(table)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    "path", [p for p in RELEASED if p.stem != "embedding"], ids=lambda p: p.stem
)
def test_the_releases_models_are_answered(path, tmp_path):
    client = client_of(shutil.copy(path, tmp_path / "m"), "secret", allow_edits=True)
    assert not JARGON.search(client.get("/form").text)
    check_answer(client, nearkin.load(path))


@pytest.mark.parametrize(
    ("name", "cell", "expected"),
    [
        (
            "weight",
            "1,200",
            ("warning", "Read as 1,200, with a thousands mark. No stored", ["1.2"]),
        ),
        ("weight", "80.125", ("ok", "Read as 80.125, with a decimal mark.", ["80125"])),
        ("weight", "80,5", ("ok", "Read as 80.5.", [])),
        ("weight", "n/a", ("ok", "Read as missing.", [])),
        ("weight", "1,2,3", ("error", "'1,2,3' is not a number.", [])),
        ("weight", "9" * 201, ("error", "Give at most 200 characters", [])),
        ("picked", "25/07/2024", ("ok", "Read as 25 Jul 2024.", [])),
        ("picked", "07/08/2024", ("error", "This could be 7 Aug", ["2024-08-07", "2024-07-08"])),
        ("picked", "2024-02-31", ("error", "'2024-02-31' is not a date.", [])),
        ("colour", " RED", ("ok", "Read as red.", [])),
        ("colour", "gren", ("warning", "No stored row has 'gren'.", ["green"])),
    ],
)
def test_a_field_is_read_whatever_the_others_hold(served, fruit_model, name, cell, expected):
    client = served(fruit_model)
    status, message, alternatives = found = reading(client, name, cell)
    assert (status, message[: len(expected[1])], alternatives) == expected
    assert reading(client, name, cell, shelf="0,5", price="1.234,5") == found


def test_the_training_files_conventions_settle_a_field(served):
    text = orchard().write_csv(separator=";", decimal_comma=True, date_format="%d.%m.%Y")
    model = nearkin.train(io.StringIO(text), "fruit", **FIXED)
    client = served(model)
    assert reading(client, "weight", "80,125")[1:] == (
        "Read as 80,125, with a decimal mark.",
        ["80125"],
    )
    assert reading(client, "weight", "80.125")[2] == ["80,125"]
    assert reading(client, "picked", "07.08.2024") == ("ok", "Read as 7 Aug 2024.", ["2024-07-08"])
    check_answer(client, model)


@pytest.mark.parametrize("mark", ".,")
def test_what_is_shown_beside_a_field_can_be_typed_into_it(served, tmp_path, mark):
    table = orchard().with_columns(weight=(pl.col("weight") / 1e4 - 1222.41).round(7))
    table.write_csv(tmp_path / "far.csv", separator=";", decimal_comma=mark == ",")
    client = served(nearkin.train(tmp_path / "far.csv", "fruit", **FIXED))
    (hint,) = (e["hint"] for e in client.get("/form").json()["fields"] if e["name"] == "weight")
    least, greatest = hint.split(" to ")
    assert least != greatest
    for typed in (least, greatest):
        assert reading(client, "weight", typed)[1].startswith(f"Read as {typed}.")


def test_a_row_with_no_eligible_neighbour_is_told_why(served):
    client = served(nearkin.train(orchard(), "fruit", same="colour", **FIXED))
    answer = post(client, "answer", cells=CELLS)["answer"]
    assert (answer["prediction"], answer["neighbors"]) == ("No answer", [])
    assert "must have the same colour" in answer["reliability"]


def test_an_example_keeps_its_percentage_and_needs_its_time(served):
    table = orchard().with_columns(shelf=pl.format("{}%", "shelf"))
    client = served(nearkin.train(table, "fruit", before="picked", **FIXED), allow_edits=True)
    cells = post(client, "fill", id="0")["cells"] | {"fruit": "pear"}
    assert edit(client, "add", cells=cells)["note"] == "Added the row with id 200."
    readings = edit(client, "add", cells=cells | {"picked": ""})["readings"]
    assert [each["name"] for each in readings if each["status"] == "error"] == ["picked"]


@pytest.mark.parametrize(
    "line",
    [
        "60,5\tred\t\t2024-07-01\t0.61\tplum\r\n",
        "60,5;red;;2024-07-01;0.61",
        '"60,5",red,,2024-07-01,0.61,plum',
        'note,PRICE,picked,shelf,colour,weight\n"a\nb",0.61,2024-07-01,,red,"60,5"',
    ],
)
def test_a_pasted_line_fills_the_cells_as_typed(served, fruit_model, line):
    expected = CELLS | {"weight": "60,5", "colour": "red", "shelf": ""}
    assert post(served(fruit_model), "fill", line=line)["cells"] == expected


@pytest.mark.parametrize(
    ("line", "words"),
    [
        (" ", "Paste a line"),
        ("1\t2\t3", "there are 3. The model needs 5"),
        ("1,2,3,4,5\n1,2,3,4,5", "That is 2 rows"),
        (",".join(ROW), "only the header"),
        ("weight,color\n1,red", "lacks the columns 'colour'"),
        (",".join(ROW) + "\n1,red", "The header line has 5 cells"),
        pytest.param("1," * 30_000, "the limit is 20,000", id="wide"),
        pytest.param("1" * 200_000, "too long", id="long"),
    ],
)
def test_a_line_that_does_not_fit_is_refused(served, fruit_model, line, words):
    assert words in post(served(fruit_model), "fill", 422, line=line)["detail"]


def test_a_read_only_server_shows_no_more_of_a_row_than_explain(served):
    texts = messages(200)["message"] + " and so on" * 30 + " THE END"
    model = nearkin.train(with_vectors().with_columns(texts), "fruit", **FIXED)
    cut = post(served(model), "fill", id="0")
    assert (len(cut["cells"]["message"]), cut["cells"]["shape"]) == (240, "")
    assert "does not show the whole of" in cut["note"]
    whole = post(served(model, allow_edits=True), "fill", id="0")["cells"]
    assert (whole["message"], whole["shape"].count(",")) == (texts[0], 5)
    assert served(model).post("/form/edit", json={}).status_code == 403


def test_an_edit_that_was_meant_for_another_model_is_refused(served, fruit_model):
    client = served(fruit_model, allow_edits=True)
    before = client.get("/form")
    unchanged = {"If-None-Match": before.headers["ETag"]}
    assert client.get("/form", headers=unchanged).status_code == 304
    edit(client, "remove", id="0")
    assert client.get("/form", headers=unchanged).status_code == 200
    edit(client, "remove", 409, id="1", revision=before.json()["revision"])
    assert client.get("/model").json()["rows"] == 199


def test_an_examples_own_fields_are_checked(served):
    make, target, options = KINDS["roles"]
    client = served(nearkin.train(make(), target, **options, **FIXED), allow_edits=True)
    changed = edit(client, "add", cells=CELLS | {"ref": "F3", "trust": "0", "fruit": "pare"})
    said = {each["name"]: each["message"] for each in changed["readings"]}
    assert changed["note"] is None
    assert said["ref"].startswith("A stored row has that id.")
    assert said["trust"] == "Give a weight above 0."
    assert said["fruit"] == "'pare' would be a new class."


def test_a_bin_is_given_by_its_name_too(served, tmp_path):
    make, target, options = KINDS["bins"]
    client = served(nearkin.train(make(), target, **options, **FIXED), allow_edits=True)
    assert edit(client, "add", cells={"price": "1", "weight": "BIG"})["note"].endswith("id 200.")
    assert nearkin.load(tmp_path / "served").rows()["weight"][-1] == "big"


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("1.5 (--decimal .) or 15? Give --decimal.", "1.5 or 15? Choose the decimal mark below."),
        (
            "'a. --b' is odd. Mend it, or see --missing and --kind. Sorry.",
            "'a. --b' is odd. Sorry.",
        ),
        ("It is stale. Run `nearkin retrain` to renew it.", "It is stale."),
        ("--before 'sold' is empty.", "Column 'sold' is empty."),
    ],
)
def test_messages_lose_their_flags_and_keep_what_they_quote(message, expected):
    assert plainly(message) == expected


def test_the_policy_admits_only_the_pages_own_script_and_style(served, fruit_model):
    response = served(fruit_model).get("/")
    policy = response.headers["Content-Security-Policy"]
    assert (policy.count("'sha256-"), "unsafe" in policy) == (2, False)
    assert not re.search(r"innerHTML|insertAdjacentHTML|https?:| on\w+=", response.text)
