import os
import re
import subprocess
import sys
from contextlib import ExitStack

import httpx
import pytest

import nearkin
from tests.tables import FIXED, orchard

# A traceback can hold a link too, which must not be taken for the server.
ADDRESS = re.compile(r"http://127\.0\.0\.1:\d+")


@pytest.fixture(scope="session")
def fruit_model():
    return nearkin.train(orchard(), "fruit", **FIXED)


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
