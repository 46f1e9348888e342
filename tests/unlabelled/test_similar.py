import numpy as np
import polars as pl
import pytest
from sklearn.metrics import pairwise_distances
from sklearn.preprocessing import scale

import nearkin
from nearkin.unlabelled import similarity
from tests.conftest import needs_embedder
from tests.promises.old_models import EMBEDDER
from tests.tables import messages, noise, orchard


def expected_squares(X, weights):
    """The mean squared distance, were each gap drawn from its column."""
    Z = scale(X)
    gaps = np.isnan(Z) @ weights
    squares = pairwise_distances(np.nan_to_num(Z) * weights**0.5, metric="sqeuclidean")
    return squares + gaps + gaps[:, None] + np.diag(np.full(len(X), np.inf))


@pytest.mark.parametrize("share_missing", [0, 0.3])
def test_the_neighbours_are_those_of_a_plain_scan(share_missing, monkeypatch):
    monkeypatch.setattr(similarity, "_LINES_PER_BATCH", 70)
    rng = np.random.default_rng(0)
    X = rng.normal(size=(80, 4)) * [1, 10, 100, 1000]
    X[:, 1:][rng.random((80, 3)) < share_missing] = np.nan
    found = nearkin.similar(pl.DataFrame(X, list("abcd")), k=3, weight={"B": 4, "c": 0})
    squares = expected_squares(X, np.array([1, 4, 0, 1]))
    assert found.columns == ["id", "rank", "neighbor_id", "distance", *"abcd", "in_common"]
    assert found["id", "rank"].rows() == [(row, rank) for row in range(80) for rank in (1, 2, 3)]
    assert found["neighbor_id"].to_list() == squares.argsort(axis=1)[:, :3].ravel().tolist()
    np.testing.assert_allclose(found["distance"] ** 2, np.sort(squares)[:, :3].ravel())
    np.testing.assert_array_equal(found["a"], X[found["neighbor_id"], 0])


@pytest.mark.parametrize("other", ["shelf", "colour", "picked", "message"])
def test_two_gaps_are_less_alike_than_two_equal_values(other):
    table = orchard(60).hstack(messages(60)).select("weight", other)
    twins = pl.concat([table[:1]] * 2 + [table[:1].with_columns(pl.lit(None).alias(other))] * 2)
    found = nearkin.similar(pl.concat([twins, table[1:]]), k=100)
    distances = {(a, b): d for a, b, d in found["id", "neighbor_id", "distance"].rows()}
    assert (distances[0, 1], distances[2, 3]) == (0, pytest.approx(2**0.5))
    assert found.filter(id=2, neighbor_id=3)["in_common"].item() == "weight"


def test_a_long_text_does_not_drown_the_other_columns():
    rng, table = np.random.default_rng(0), orchard(150).select("weight", "fruit")
    essays = [" ".join(f"w{n}" for n in rng.integers(3000, size=400)) for _ in range(150)]
    found = nearkin.similar(table.with_columns(essay=pl.Series(essays)), k=1)
    assert (found["fruit"] == table["fruit"]).all()
    assert (found["weight"] - table["weight"]).abs().median() < 4
    assert found["in_common"].str.contains(r"fruit; essay: w\d+, ").all()


def test_same_and_before_limit_the_neighbours_and_a_row_with_none_keeps_its_line():
    table = orchard(60)
    with pytest.warns(UserWarning, match="3 rows had no neighbour"):
        found = nearkin.similar(table, k=2, same="colour", before="picked")
    assert found["id"].n_unique() == 60
    assert found["neighbor_id"].null_count() == 3
    found = found.drop_nulls("neighbor_id")
    assert (found["colour"] == table["colour"].gather(found["id"])).all()
    assert (found["picked"] < table["picked"].gather(found["id"])).all()


def test_queries_have_their_own_ids_and_keep_a_pandas_index():
    table = orchard(40).with_columns(ref=pl.Series([f"{n:03}" for n in range(40)]), rank=1)
    queries = table[5:7].with_columns(ref=pl.Series(["x", "y"])).to_pandas().set_axis([8, 9])
    found = nearkin.similar(table, queries, 1, id_column="ref", output="pandas")
    assert found[["id", "neighbor_id", "distance"]].to_numpy().tolist() == [
        ["x", "005", 0],
        ["y", "006", 0],
    ]
    assert (found.index.tolist(), "ref" in found, "neighbor_rank" in found) == ([8, 9], False, True)
    assert nearkin.similar(table, queries.drop(columns="ref"), 1, id_column="ref")["id"][1] == 1


def test_a_vector_column_is_compared_by_cosine():
    X = np.random.default_rng(0).normal(size=(50, 8)) * np.arange(1, 51)[:, None]
    found = nearkin.similar({"embedding": X.tolist()}, k=1)
    distances = pairwise_distances(X, metric="cosine") + 9 * np.eye(50)
    assert found["neighbor_id"].to_list() == distances.argmin(axis=1).tolist()
    np.testing.assert_allclose(found["distance"], distances.min(axis=1))
    beside = nearkin.similar({"embedding": [*X.tolist(), None], "shelf": ["a"] * 51}, k=1)
    assert beside["neighbor_id"][:50].to_list() != [50] * 50


def test_an_embedding_finds_meaning_without_shared_words():
    needs_embedder()
    words = {"word": ["dog", "paris", "puppy", "france", None]}
    found = nearkin.similar(words, k=1, kind={"word": "text"}, embed=EMBEDDER)
    assert found["word"][:4].to_list() == ["puppy", "france", "dog", "paris"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"k": 0}, "1 or more"),
        ({"weight": {"x0": -1}}, "0 or more"),
        ({"weight": {"x00": 2}}, "Did you mean 'x0'"),
        ({"weight": {"y": 2}, "drop": "y"}, "not compared by"),
        ({"weight": {"x0": 0, "y": 0}}, "nothing to compare"),
        ({"queries": [{"z": 1}]}, "x0"),
        ({"embed": "any"}, "needs a text column"),
        ({"n_neighbors": 3}, "Did you mean 'k'"),
    ],
)
def test_what_makes_no_sense_is_refused(options, message):
    with pytest.raises(nearkin.NearkinError, match=message):
        nearkin.similar(noise(20, 1), **options)


def test_far_values_are_told_apart():
    found = nearkin.similar({"x": [*range(50), 5000, 9000]}, [{"x": 9000}], k=2)
    assert found["x"].to_list() == [9000, 5000]


def test_every_own_column_is_kept_under_a_free_name():
    found = nearkin.similar({"id": [3, 1, 2], "neighbor_id": [5, 5, 6], "n": [0, 1, 2]}, k=1)
    assert found.width == 8
