import os
import re
import socket
import subprocess
import sys
from contextlib import ExitStack
from threading import Thread

import httpx
import numpy as np
import polars as pl
import pytest

import nearkin
from nearkin.server import Access
from nearkin.server.running import App, _Uvicorn
from tests.tables import FIXED, orchard

# A traceback can hold a link too, which must not be taken for the server.
ADDRESS = re.compile(r"http://127\.0\.0\.1:\d+")


@pytest.fixture(scope="session")
def fruit_model():
    return nearkin.train(orchard(), "fruit", **FIXED)


@pytest.fixture(scope="session")
def houses():
    """Too many columns to show at once. Only the last three have to do with the price."""
    rng, n_rows = np.random.default_rng(0), 300
    area, built = rng.integers(500, 3000, n_rows), rng.integers(1900, 2011, n_rows)
    town = rng.integers(3, size=n_rows)
    spare = {f"spare {n}": (100 * rng.random(n_rows)).round(2) for n in range(14)}
    towns = np.array(["Eastham", "Northfield", "Westvale"])[town]
    price = 90 * area + 700 * (built - 1900) + 40_000 * town + rng.integers(3000, size=n_rows)
    own = {"town": towns, "built": built, "area": area, "price": price}
    return pl.DataFrame({"ref": [f"H{n}" for n in range(n_rows)], **spare, **own})


@pytest.fixture(scope="session")
def house_model(houses):
    settings = FIXED | {"distance": "learned", "k": 8}
    return nearkin.train(houses, "price", id_column="ref", **settings)


@pytest.fixture
def model_file(fruit_model, tmp_path):
    fruit_model.save(tmp_path / "fruit.nearkin")
    return tmp_path / "fruit.nearkin"


@pytest.fixture
def serve():
    """Starts `nearkin serve` on a free loopback port. It must log no failure, and stop cleanly."""
    with ExitStack() as running:

        def stop(process):
            process.terminate()
            assert "Traceback" not in process.communicate(timeout=60)[1]
            assert process.returncode == 0

        def start(path, *flags, token=""):
            command = [sys.executable, "-m", "nearkin", "serve", path, "--port", "0", *flags]
            environment = os.environ | {"NEARKIN_TOKEN": token}
            process = subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True)
            running.callback(stop, process)
            url = next(found[0] for line in process.stderr if (found := ADDRESS.search(line)))
            headers = {"Authorization": f"Bearer {token}"} if token else {}
            client = httpx.Client(base_url=url, headers=headers, timeout=120, trust_env=False)
            return running.enter_context(client)

        yield start


@pytest.fixture
def page(browser):
    """The test fails if the page throws, alerts, breaks its policy, or asks another server."""
    page, faults = browser.new_page(viewport={"width": 375, "height": 700}), []
    page.set_default_timeout(20_000)
    for event in ("pageerror", "dialog"):
        page.on(event, lambda fault: faults.append(fault))
    page.on("console", lambda said: "Security Policy" in said.text and faults.append(said.text))
    page.on("request", lambda asked: "//127.0.0.1:" in asked.url or faults.append(asked))
    yield page
    page.close()
    assert not faults


@pytest.fixture
def model_path(tmp_path):
    return tmp_path / "served.nearkin"


@pytest.fixture
def visit(page, model_path):
    """Opens a model's page, on a server in this process. Gives the way to stop that server."""
    with ExitStack() as running:

        def start(model, *, token=None, allow_edits=False):
            model.save(model_path)
            listener = running.enter_context(socket.create_server(("127.0.0.1", 0)))
            server = _Uvicorn(App(model_path, Access("127.0.0.1", token, allow_edits)), listener)
            thread = Thread(target=server.run, kwargs={"sockets": []})

            def stop():
                server.should_exit = True
                thread.join()

            thread.start()
            running.callback(stop)
            page.goto(f"http://127.0.0.1:{listener.getsockname()[1]}")
            if allow_edits:
                page.get_by_label("token").fill(token)
                page.keyboard.press("Enter")
            return stop

        yield start
