"""A real server on a loopback port: many clients, a fuzzer and a browser."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import polars as pl
import pytest

import nearkin
from nearkin.cli import main
from tests.server.test_routes import KIWI, ROW
from tests.tables import FIXED, messages


def test_many_clients_and_a_command_edit_at_once(serve, model_file):
    client = serve(model_file, "--allow-edits", token="secret")

    def work(number):
        if number % 20 == 0:
            assert main(["remove", str(model_file), "--id", str(number)]) == 0
        assert client.post("/predict", json={"rows": [ROW]}).status_code == 200
        return client.post("/add", json={"rows": [KIWI]}).json()["ids"][0]

    with ThreadPoolExecutor(16) as pool:
        added = sorted(pool.map(work, range(60)))
    assert added == list(range(200, 260))
    assert set(nearkin.load(model_file)._state.ids) == set(range(260)) - {0, 20, 40}
    port = str(client.base_url.port)
    assert main(["serve", str(model_file), "--port", port]) == 2


def test_schemathesis_finds_no_server_error(serve, model_file, tmp_path):
    client = serve(model_file, "--allow-edits", token="secret")
    command = [
        Path(sys.executable).with_name("schemathesis"),
        *("run", f"{client.base_url}/openapi.json", "--header", "Authorization: Bearer secret"),
        *("--checks", "not_a_server_error,response_schema_conformance"),
        *("--phases", "coverage,fuzzing", "--max-examples", "30", "--seed", "0"),
        *("--suppress-health-check", "all"),
    ]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout


@pytest.fixture
def page(browser):
    """The test fails if the page throws, alerts, or asks another server for anything."""
    page, faults = browser.new_page(viewport={"width": 375, "height": 800}), []
    for event in ("pageerror", "dialog"):
        page.on(event, lambda fault: faults.append(fault))
    page.on("request", lambda asked: "//127.0.0.1:" in asked.url or faults.append(asked))
    yield page
    page.close()
    assert not faults


def test_the_page_predicts_for_a_row(serve, model_file, page):
    page.goto(str(serve(model_file).base_url))
    for name, value in (ROW | {"weight": "heavy"}).items():
        page.get_by_label(name).fill(str(value))
    page.get_by_role("button", name="Predict").click()
    assert "'weight'" in page.get_by_role("alert").inner_text()
    page.get_by_label("weight").fill("98")
    page.get_by_role("button", name="Predict").click()
    assert page.get_by_role("heading", level=2).inner_text() == "plum"
    assert page.get_by_role("listitem").count() == 5
    assert page.evaluate("document.documentElement.scrollWidth") == 375


def test_the_page_asks_for_the_token_and_shows_markup_as_text(serve, page, tmp_path):
    markup = "<img src=x onerror=alert(1)>"
    texts = messages().with_columns(pl.all() + markup)
    nearkin.train(texts, "topic", **FIXED).save(tmp_path / "m")
    page.goto(str(serve(tmp_path / "m", token="secret").base_url))
    page.get_by_label("token").fill("secret")
    page.get_by_role("button", name="Open").click()
    page.get_by_label("message").fill("my parcel is late")
    page.get_by_role("button", name="Predict").click()
    assert page.get_by_role("heading", level=2).inner_text() == "delivery" + markup
    assert page.locator("img").count() == 0
