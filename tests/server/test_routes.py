"""The routes, called in this process."""

import json
import tracemalloc

import polars as pl
import pytest
from fastapi.testclient import TestClient

import nearkin
from nearkin import NearkinError
from nearkin.cli import main
from nearkin.encode.categories import CategoryEncoder
from nearkin.encode.terms import characters
from nearkin.model.decisions import Decisions
from nearkin.model.prediction.options import PredictOptions
from nearkin.server import Access
from nearkin.server.rows import Query, predict_together
from nearkin.server.running import App
from tests.tables import FIXED, messages, orchard

ROW = {"weight": 60.5, "colour": "brown", "shelf": 0.5, "picked": "2024-07-01", "price": 0.61}
KIWI = ROW | {"fruit": "kiwi"}
JSON = {"Content-Type": "application/json"}


def client_of(path, token=None, *, allow_edits=False):
    app = App(path, Access("127.0.0.1", token, allow_edits))
    return TestClient(app, "http://localhost", headers={"Authorization": f"Bearer {token}"})


@pytest.fixture
def reader(model_file):
    return client_of(model_file)


@pytest.fixture
def editor(model_file):
    return client_of(model_file, "secret", allow_edits=True)


def predicted(client, row=ROW):
    return client.post("/predict", json={"rows": [row]}).json()["rows"][0]["prediction"]


def test_answers_are_the_librarys(reader, fruit_model):
    table, rates = orchard(30, seed=1), {"coverage": 0.9, "max_error": 0.2}
    rows = json.loads(table.write_json())
    expected = fruit_model.predict(table, **rates).drop(table.columns).to_dicts()
    expected = [row | {"prediction_set": json.loads(row["prediction_set"])} for row in expected]
    as_typed = [{name: str(cell) for name, cell in row.items()} for row in rows]
    for given in (rows, as_typed, rows[:9] + as_typed[9:]):
        assert reader.post("/predict", json={"rows": given, **rates}).json()["rows"] == expected
    (explained,) = reader.post("/explain", json={"rows": rows[:1]}).json()["rows"]
    shares = [(each.id, each.share) for each in fruit_model.explain(table, row=0)[0].neighbors]
    assert [(each["id"], each["share"]) for each in explained["neighbors"]] == shares


def test_requests_that_share_a_search_do_not_affect_each_other(fruit_model):
    changes = [{}, {"picked": "03/04/2024"}, {"picked": "25/04/2024"}, {"weight": 180.0}]
    changes += [{"picked": "2024-02-31"}, {"weight": None, "picked": None}]
    asked = [
        Query(fruit_model._state, [ROW | each], PredictOptions(), Decisions()) for each in changes
    ]
    alone = [predict_together([each])[0] for each in asked]
    assert [isinstance(each, NearkinError) for each in alone] == [0, 1, 0, 0, 1, 0]
    assert repr(predict_together(asked)) == repr(alone)


def test_long_cells_are_not_kept_after_the_answer():
    levels = CategoryEncoder.fit(pl.Series(["red"]))
    levels.codes(pl.Series(["blue"]))
    tracemalloc.start()
    for letter in "abc":
        levels.codes(pl.Series([letter * 10**6]))
        characters(letter * 10**4)
    kept, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert kept < 10**6


def test_the_description_and_openapi_name_the_models_columns(reader):
    described = reader.get("/model").json()
    assert [column["name"] for column in described["columns"]] == list(ROW)
    assert (described["classes"], described["rows"]) == (["apple", "pear", "plum"], 200)
    text = reader.get("/openapi.json").json()
    assert text["components"]["schemas"]["Row"]["required"] == list(ROW)
    assert "/add" not in text["paths"]


@pytest.mark.parametrize(
    ("body", "status", "words"),
    [
        ({"rows": [{"weight": 1}]}, 422, "rows[0].colour: Field required"),
        (
            {"rows": [ROW | {"weight": "x"}]},
            422,
            "rows[0]: 'x' in column 'weight' is not a number.",
        ),
        ({"rows": [ROW | {"weight": 10**400}]}, 422, "rows[0].weight"),
        ({"rows": [ROW | {"weight": float("nan")}]}, 422, "rows[0].weight"),
        ({"rows": [ROW | {"colour": "\ud800"}]}, 422, "rows[0].colour"),
        ({"rows": [ROW | {"other": [[1]]}]}, 422, "'other' is nested"),
        ({"rows": []}, 422, "rows"),
        ({"rows": [ROW] * 10_001}, 422, "at most 10000"),
        ({"rows": [ROW], "coverage": 2}, 422, "coverage"),
        ({"rows": [ROW], "covrage": 0.9}, 422, "covrage"),
        ([ROW], 422, "JSON object"),
        (b"{", 422, "JSON object"),
        pytest.param(b"[" * 100_000, 400, "nested too deeply", id="deep"),
        pytest.param(b" " * (2**23 + 1), 413, "8 MiB", id="long"),
        (iter([b" " * 2**20] * 9), 413, "8 MiB"),
    ],
)
def test_a_bad_request_is_told_what_is_wrong(reader, body, status, words):
    content = json.dumps(body) if isinstance(body, dict | list) else body
    response = reader.post("/predict", content=content, headers=JSON)
    assert response.status_code == status
    assert words in response.json()["detail"]


@pytest.mark.parametrize(
    ("host", "status"),
    [
        ("localhost:8000", 200),
        ("127.0.0.1", 200),
        ("[::1]:80", 200),
        ("shop.example", 403),
        ("localhost.shop.example", 403),
        ("127.0.0.1.shop.example:80", 403),
    ],
)
def test_without_a_token_only_loopback_names_are_answered(reader, host, status):
    assert reader.get("/model", headers={"Host": host}).status_code == status


@pytest.mark.parametrize("given", [b"", b"Bearer secre", b"Basic secret", b"Bearer s\xe9cret"])
def test_the_token_guards_every_route_that_shows_data(editor, given):
    paths = [*editor.get("/openapi.json").json()["paths"], "/openapi.json", "/"]
    statuses = {p: editor.get(p, headers={"Authorization": given}).status_code for p in paths}
    assert {path for path, status in statuses.items() if status != 401} == {"/", "/health"}


@pytest.mark.parametrize("flags", [["--allow-edits"], ["--host", "host.invalid"]])
def test_edits_and_other_hosts_need_a_token(model_file, flags, monkeypatch, capfd):
    monkeypatch.delenv("NEARKIN_TOKEN", raising=False)
    assert main(["serve", str(model_file), *flags]) == 2
    assert "Set NEARKIN_TOKEN" in capfd.readouterr().err


def test_it_is_read_only_by_default(reader):
    response = reader.post("/add", json={"rows": [KIWI]})
    assert (response.status_code, "--allow-edits" in response.text) == (403, True)


def test_an_edit_is_on_disk_when_it_is_acknowledged(editor, model_file):
    def on_disk():
        return nearkin.load(model_file).predict([ROW])["prediction"][0]

    assert editor.post("/add", json={"rows": [KIWI]}).json()["ids"] == [200]
    assert on_disk() == predicted(editor) == "kiwi"
    assert editor.post("/relabel", json={"ids": [200], "labels": ["fig"]}).json()["stale"]
    assert on_disk() == predicted(editor) == "fig"
    assert editor.post("/remove", json={"ids": [200, 999]}).status_code == 422
    assert editor.post("/remove", json={"ids": ["200"]}).json()["rows"] == 200
    assert on_disk() == predicted(editor) == "plum"


def test_a_change_to_the_file_is_picked_up_and_kept(editor, model_file):
    assert main(["remove", str(model_file), "--id", "0", "1"]) == 0
    assert editor.get("/model").json()["rows"] == 198
    assert main(["remove", str(model_file), "--id", "2"]) == 0
    assert editor.post("/add", json={"rows": [KIWI]}).json()["rows"] == 198
    nearkin.train(messages(), "topic", **FIXED).save(model_file)
    assert predicted(editor, {"message": "refund my invoice"}) == "billing"


@pytest.mark.parametrize("path", ["/predict", "/explain", "/add"])
def test_a_model_may_be_replaced_while_a_request_is_arriving(editor, model_file, path):
    def body():
        nearkin.train(messages(), "topic", **FIXED).save(model_file)
        editor.app._served.reload()  # As any other request would have it do.
        yield json.dumps({"rows": [KIWI]}).encode()

    assert editor.post(path, content=body(), headers=JSON).status_code == 409
    assert predicted(editor, {"message": "refund my invoice"}) == "billing"


def test_a_damaged_file_is_neither_served_nor_overwritten(editor, model_file):
    model_file.write_bytes(b"half")
    assert predicted(editor) == "plum"
    assert editor.post("/add", json={"rows": [KIWI]}).status_code == 503
    assert (predicted(editor), model_file.read_bytes()) == ("plum", b"half")
