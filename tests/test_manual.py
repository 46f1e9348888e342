"""The examples in the README and the docs run, and their links lead somewhere."""

import json
import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from starlette.testclient import TestClient

import nearkin
from nearkin import cli
from nearkin.server import Access
from nearkin.server.running import App

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
EXAMPLE = re.compile(r"^```python|^```\nnearkin |^nearkin train", re.MULTILINE)
# What the examples take as given.
IMPORTS = """
import nearkin
from imblearn.over_sampling import SMOTE
from nearkin import *
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.manifold import TSNE
from sklearn.pipeline import Pipeline, make_pipeline
"""


@pytest.fixture(scope="module")
def examples(tmp_path_factory):
    folder = shutil.copytree(ROOT / "examples", tmp_path_factory.mktemp("manual") / "examples")
    model = nearkin.train(folder / "houses.csv", "kind", id_column="ref", distance="plain")
    model.save(folder / "houses.nearkin")
    tickets = pl.read_csv(folder / "tickets.csv")
    for text, topic, number in tickets.with_columns(n=pl.row_index().over("topic")).iter_rows():
        (folder / "letters" / topic).mkdir(parents=True, exist_ok=True)
        (folder / "letters" / topic / f"{number:04}.txt").write_text(text)
    return folder


@pytest.fixture
def names(page, examples, request, tmp_path, monkeypatch):
    """The variables that a page's examples use, in a copy of the examples folder."""
    monkeypatch.chdir(shutil.copytree(examples, tmp_path / "examples"))
    rng, tickets = np.random.default_rng(0), pl.read_csv("tickets.csv")
    X, Q = rng.normal(size=(200, 4)), rng.normal(size=(20, 4))
    given = {"X": X, "y": (X[:, 0] > 0.5).astype(int), "Q": Q, "X_new": Q}
    given |= {"texts": tickets["message"].to_list(), "topics": tickets["topic"].to_list()}
    exec(IMPORTS, given)
    if page.name != "scaling.md":
        yield given
        return
    from distributed import LocalCluster

    Path("vectors").mkdir()
    np.save("vectors/0.npy", X)
    on_loopback = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": None}
    with LocalCluster(n_workers=1, processes=False, **on_loopback) as cluster:
        given |= {"torch": request.getfixturevalue("torch"), "address": cluster.scheduler_address}
        yield given
        given["client"].close()


def run(line):
    program, *arguments = shlex.split(line, comments=True) or [""]
    if program == "nearkin" and {"serve", "--embed", "--install-completion"} & {*arguments}:
        cli.app.parse_args(arguments, exit_on_error=False)  # These wait, download or install.
    elif program == "nearkin":
        assert cli.main(arguments) == 0, line
    elif program == "curl":
        client = TestClient(App(Path("houses.nearkin"), Access("127.0.0.1", None, False)))
        answer = client.post(f"http://{arguments[0]}", json=json.loads(arguments[-1]))
        assert answer.status_code == 200, answer.text


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    "page", [p for p in PAGES if EXAMPLE.search(p.read_text("utf-8"))], ids=lambda p: p.name
)
def test_the_examples_run(page, names):
    for language, code in BLOCK.findall(page.read_text("utf-8")):
        if language == "python":
            exec(compile(code, page.name, "exec"), names)
        elif not language:
            for line in code.replace("\n  ", " ").splitlines():
                run(line)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    for name, anchor in re.findall(r"]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles]


def test_every_command_and_flag_is_in_the_manual():
    manual = " ".join(page.read_text("utf-8") for page in PAGES)
    promised = (ROOT / "tests/promises/surface.txt").read_text()
    words = re.findall(r"^nearkin (\w+)(?: (--[\w-]+))?$", promised, re.MULTILINE)
    assert {word for pair in words for word in pair if word not in manual} == set()
