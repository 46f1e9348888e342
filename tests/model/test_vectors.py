import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist, pdist

import nearkin
from nearkin import NearkinError
from nearkin.encode.frame import FrameEncoder
from nearkin.model.table_index import TableIndex
from tests.server.conftest import serve  # noqa: F401

WIDTH = 40
QUICK = {"distance": "plain", "k": 3}


def embeddings(rows=150, seed=0, width=WIDTH):
    """Three clusters that share an offset, as real embeddings do."""
    rng, classes = np.random.default_rng(seed), np.arange(rows) % 3
    vectors = 3 + 2 * np.random.default_rng(9).normal(size=(3, width))[classes]
    vectors += rng.normal(size=vectors.shape)
    return pl.DataFrame({"v": vectors, "y": np.array(["a", "b", "c"])[classes]})


def with_gaps(frame):
    return frame.with_columns(pl.when(pl.int_range(pl.len()) % 10 > 0).then("v"))


@pytest.fixture(scope="module")
def model():
    sizes = np.random.default_rng(1).normal(size=150)
    return nearkin.train(with_gaps(embeddings()).with_columns(size=sizes), "y", **QUICK)


@pytest.fixture
def queries():
    return embeddings(6, seed=2).with_columns(size=0.5)


def test_a_vector_alone_is_under_its_own_cosine():
    vectors = embeddings()["v"]
    distances, _ = TableIndex.fit(vectors.to_frame()).index.search(None, 1)
    expected = np.sort(cdist(vectors.to_numpy(), vectors.to_numpy(), "cosine"))[:, 1:2]
    assert_allclose(distances, expected)


def test_a_vector_counts_as_one_column_and_a_gap_is_like_no_row():
    frame = with_gaps(embeddings(width=300))
    _, points = FrameEncoder.fit_transform(frame)
    block, is_gap = points[:, :301], frame["v"].is_null().to_numpy()
    assert isinstance(points, np.ndarray)
    assert pdist(block[~is_gap], "sqeuclidean").mean() == pytest.approx(2, abs=0.05)
    assert cdist(block[is_gap], block[~is_gap], "sqeuclidean").mean() == pytest.approx(2)


@pytest.mark.parametrize("by_entry", [False, True])
def test_encoding_owes_nothing_to_order_or_batch(by_entry):
    extremes = pl.DataFrame({"v": np.outer([0, 1e300, 1e-300], np.ones(WIDTH))})
    frame = pl.concat([with_gaps(embeddings()).select("v"), extremes])
    encoder, points = FrameEncoder.fit_transform(frame, by_entry=by_entry)
    assert np.isfinite(points).all()
    backwards = FrameEncoder.fit_transform(frame.reverse(), by_entry=by_entry)[1]
    assert_array_equal(backwards[::-1], points)
    assert_array_equal(np.vstack([encoder.transform(e) for e in frame.iter_slices(1)]), points)


@pytest.mark.parametrize("distance", ["plain", "learned"])
def test_measurements_score_as_their_columns_do(distance, tmp_path):
    numbers = np.random.default_rng(0).normal(size=(80, 3)) * [1, 1000, 1]
    labels, options = np.where(numbers[:, 0] > 0, "up", "down"), QUICK | {"distance": distance}
    vector = nearkin.train({"v": numbers, "y": labels}, "y", **options)
    columns = nearkin.train(pl.DataFrame(numbers).with_columns(y=labels), "y", **options)
    assert vector.summary.scores["accuracy"] >= columns.summary.scores["accuracy"] - 0.01
    vector.save(tmp_path / "m.nearkin")
    assert nearkin.load(tmp_path / "m.nearkin").predict(numbers).equals(vector.predict(numbers))


def test_edits_saving_and_retraining(model, queries, tmp_path):
    model.save(tmp_path / "m.nearkin")
    loaded = nearkin.load(tmp_path / "m.nearkin")
    assert loaded.rows().equals(model.rows())
    assert loaded.predict(queries)["prediction"].to_list() == queries["y"].to_list()
    loaded.add(with_gaps(queries))
    loaded.remove([0])
    loaded.retrain()
    assert loaded.rows()["v"][-6:].equals(with_gaps(queries)["v"])
    assert loaded.evaluate(embeddings(9, seed=3).with_columns(size=0)).scores["accuracy"] == 1


def test_a_vector_is_shown_in_short(model, queries, tmp_path):
    text = repr(model.explain(queries)[0])
    assert f"…] ({WIDTH})" in text
    assert len(text) < 1500
    model.report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert f"norm of its {WIDTH} numbers" in page
    assert "shape: (" not in page


def test_audit_finds_a_wrong_label():
    frame = embeddings()
    frame[4, "y"] = "a"
    found = nearkin.audit(frame, "y", distance="plain")
    assert found.filter("likely_wrong")["id"].to_list() == [4]


def test_a_vector_has_no_other_role():
    with pytest.raises(NearkinError, match="'v' holds vectors, and cannot be the group"):
        nearkin.train(embeddings().with_columns(size=0.5), "y", group="v")


@pytest.mark.parametrize("sets", [[[1, 2], [2, 3], [1, 3]], [[0.5], [0.5, 1.5], [1.5, 2.5, 0.5]]])
def test_lists_of_labels_are_no_vectors(sets):
    frame = embeddings().with_columns(y=pl.Series(sets * 50))
    trained = nearkin.train(frame, "y", multi_label=";", **QUICK)
    assert trained.predict(frame[:1])["prediction"][0] == ";".join(map(str, sets[0]))


def test_estimators_take_frames_series_and_arrays():
    vectors, labels = (each.to_numpy() for each in embeddings())
    cells = pd.Series(list(vectors))
    for X, kind in ((cells.to_frame("v"), None), (cells, None), (vectors, {"v": "vector"})):
        fitted = nearkin.AutoKNNClassifier(kind=kind, **QUICK).fit(X, labels)
        assert fitted.views_[0].metric == "cosine"
        assert fitted.score(X, labels) == fitted.score(vectors, labels) == 1


def test_a_request_may_send_a_list_or_its_text(model, queries, serve, tmp_path):  # noqa: F811
    model.save(tmp_path / "m.nearkin")
    client, row = (
        serve(tmp_path / "m.nearkin", "--allow-edits", token="t" * 32),
        queries.row(0, named=True),
    )

    def post(route, *vectors):
        return client.post(route, json={"rows": [row | {"v": each} for each in vectors]})

    listed, spelled, _ = post("/predict", row["v"], json.dumps(row["v"]), None).json()["rows"]
    assert listed == spelled
    assert listed["prediction"] == "a"
    assert post("/explain", row["v"]).json()["rows"][0]["values"]["v"].endswith(f"({WIDTH})")
    assert post("/add", row["v"]).json()["rows"] == 151
    assert client.get("/model").json()["columns"][0]["width"] == WIDTH
    assert client.get("/openapi.json").is_success
    short = post("/predict", row["v"], [1, 2])
    assert short.status_code == 422
    assert short.json()["detail"].startswith("rows[1]: '[1, 2]' in column 'v' has 2 numbers")
    assert "list of numbers" in post("/predict", [["1"]]).json()["detail"]
