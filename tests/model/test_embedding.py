"""`embed=`: the network is the one that was trained with, wherever it is, and says what it cuts."""

import json
import shutil
import sys

import polars as pl
import pytest

import nearkin
from tests.conftest import needs_embedder
from tests.tables import messages

EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"
# No two texts share a word, so only their meaning can bring them together.
ANIMALS = "dog cat horse rabbit tiger sheep goat wolf lion otter"
CITIES = "paris tokyo lima berlin vienna cairo lisbon oslo rome bern"
TABLE = pl.DataFrame(
    {"text": f"{ANIMALS} {CITIES}".split(), "kind": ["animal"] * 10 + ["city"] * 10}
)


def train(folder, table=TABLE, **options):
    return nearkin.train(table, "kind", kind={"text": "text"}, embed=str(folder), **options)


@pytest.fixture(scope="module")
def network():
    needs_embedder()
    from sentence_transformers import SentenceTransformer

    return SentenceTransformer(EMBEDDER)


@pytest.fixture
def project(network, tmp_path):
    """A folder with an embedding model, and a model that uses it."""
    network.save(str(tmp_path / "project/networks/mini"))
    train(tmp_path / "project/networks/mini").save(tmp_path / "project/model")
    return tmp_path / "project"


def answers(path):
    return nearkin.load(path).predict(["giraffe", "helsinki"])["prediction"].to_list()


def test_without_the_extra_it_gives_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    with pytest.raises(nearkin.NearkinError, match=r"pip install .*\[embed\]"):
        nearkin.train(messages(), "topic", embed=EMBEDDER)


def test_each_text_is_embedded_once(network, monkeypatch):
    embedded, encode = [], type(network).encode
    monkeypatch.setattr(
        type(network),
        "encode",
        lambda self, texts, **k: embedded.extend(texts) or encode(self, texts, **k),
    )
    assert train(EMBEDDER).summary.scores["accuracy"] >= 0.9
    assert sorted(filter(None, embedded)) == sorted(TABLE["text"])


def test_the_folder_is_found_after_a_move_or_else_asked_for(project):
    moved = project.rename(project.with_name("moved"))
    assert answers(moved / "model") == ["animal", "city"]
    hidden = shutil.move(moved / "networks/mini", moved / "other")
    with pytest.raises(nearkin.NearkinError, match=r"is gone.*beside .* under the name 'mini'"):
        nearkin.load(moved / "model")
    shutil.move(hidden, moved / "mini")
    assert answers(moved / "model") == ["animal", "city"]


@pytest.mark.parametrize("change", ["weights", "pooling", "prompt"])
def test_a_changed_network_is_refused(network, project, change):
    folder = project / "networks/mini"
    changed = type(network)(str(folder))
    if change == "weights":
        next(changed.parameters()).data[0, 0] += 1
    elif change == "prompt":
        changed.prompts["query"], changed.default_prompt_name = "search for: ", "query"
    changed.save(str(project / "changed"))
    shutil.rmtree(folder)
    (project / "changed").rename(folder)
    if change == "pooling":
        config = folder / "1_Pooling/config.json"
        config.write_text(json.dumps(json.loads(config.read_text()) | {"pooling_mode": "cls"}))
    with pytest.raises(nearkin.NearkinError, match="is not the one that this model was trained"):
        nearkin.load(project / "model")


def test_texts_that_are_cut_are_counted(network):
    long = pl.DataFrame({"text": ["the zebra " * 200], "kind": ["animal"]})
    model = train(EMBEDDER, pl.concat([TABLE, long]))
    assert any("first 256 tokens" in w and "1 longer text" in w for w in model.summary.warnings)
    with pytest.warns(UserWarning, match="2 longer texts"):
        model.predict(["a yak " * 300, "cat " * 254, "cat " * 255, "yak"])


def test_the_device_reaches_the_network(network, project, monkeypatch):
    asked, start = [], type(network).__init__
    monkeypatch.setattr(
        type(network),
        "__init__",
        lambda self, *a, **k: asked.append(k["device"]) or start(self, *a, **k),
    )
    train(EMBEDDER, device="cpu")
    nearkin.load(project / "model", device="cpu")
    assert asked == ["cpu", "cpu"]
