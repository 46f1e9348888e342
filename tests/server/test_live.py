"""A real server on a loopback port: many clients, a fuzzer and a browser."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import nearkin
from nearkin.cli import main
from tests.server.test_routes import KIWI, ROW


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


def test_the_page_predicts_for_a_row(serve, model_file, page):
    page.goto(str(serve(model_file).base_url))
    for name, value in ROW.items():
        page.get_by_label(name, exact=True).fill(str(value))
    page.get_by_role("button", name="Predict").click()
    assert page.locator("#prediction").inner_text() == "plum"
