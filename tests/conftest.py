import os
import shutil
import sys
import tarfile
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import pytest

QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
]


def unavailable(reason):
    """Skip for a user, who may lack the public data or an extra; fail in CI, which has both."""
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


def needs_embedder():
    if find_spec("sentence_transformers") is None:
        unavailable('needs the embed extra: pip install ".[embed]"')


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets."""
    folder = os.environ.get("NEARKIN_DATA")
    if not folder or not Path(folder).is_dir():
        unavailable("needs the public data: set NEARKIN_DATA to its folder (see CONTRIBUTING.md)")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def wine_files(data):
    return [data / "wine" / f"winequality-{colour}.csv" for colour in ("white", "red")]


@pytest.fixture(scope="session")
def newsgroups(data, tmp_path_factory):
    """The folder that holds 20news-bydate-train and 20news-bydate-test."""
    folder = tmp_path_factory.mktemp("newsgroups")
    with tarfile.open(data / "20news-bydate.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        unavailable("needs Chromium on the PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture(scope="session")
def axe():
    """Gives a page's serious faults of accessibility, as axe-core finds them."""
    script = Path(sys.prefix, "node_modules", "axe-core", "axe.min.js")
    if not script.exists():
        unavailable("needs axe-core: run `make .venv/.axe`, which needs npm")

    def faults(page):
        page.evaluate(script.read_text("utf-8"))
        found = page.evaluate("axe.run({resultTypes: ['violations']})")["violations"]
        serious = [each for each in found if each["impact"] in ("serious", "critical")]
        return [(each["id"], node["html"][:200]) for each in serious for node in each["nodes"]]

    return faults


@pytest.fixture(scope="session")
def torch():
    if find_spec("torch") is None:
        unavailable('needs the torch extra: pip install ".[torch]"')
    return import_module("torch")


@pytest.fixture(scope="session")
def triton(torch):
    if find_spec("triton") is None:
        unavailable('needs the gpu extra, for Triton: pip install ".[gpu]"')
    return import_module("triton")
