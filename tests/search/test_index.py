"""What an index refuses, how it takes group labels, and how it is copied."""

import copy
import pickle
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pytest
from scipy import sparse

from nearkin import Index, NearkinError
from nearkin.search import within
from tests import oracle
from tests.search.checks import assert_same

X = np.random.default_rng(0).normal(size=(60, 3))
GROUPS = np.arange(60) % 3


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"X": np.empty((0, 3))}, "no rows"),
        ({"X": np.empty((3, 0))}, "no columns"),
        ({"X": [1, 2, 3]}, "two dimensions"),
        ({"X": [[1, 2], [3]]}, "not a table of numbers"),
        ({"X": [["a", "b"]]}, "real numbers"),
        ({"X": [[1j, 2]]}, "real numbers"),
        ({"X": [[1, None]]}, "contains NaN"),
        ({"X": np.ma.masked_equal([[1, 2]], 2)}, "contains NaN"),
        ({"X": sparse.csr_array(([1.0], [9], [0, 1]), shape=(1, 3))}, "damaged"),
        ({"X": [[1e200], [-1e200]]}, "overflow"),
        ({"X": sparse.csr_array([[1e200], [0]])}, "overflow"),
        ({"X": [[1e308], [-1e308]], "metric": "chebyshev"}, "overflow"),
        ({"X": [[1e308, 1e308], [0, 0]], "metric": "manhattan"}, "overflow"),
        ({"X": [[1e4], [0]], "metric": "minkowski", "p": 100}, "overflow"),
        ({"X": [[np.inf, np.nan]], "metric": "nan_euclidean"}, "infinity"),
        ({"X": -np.eye(2), "metric": "precomputed"}, "Negative"),
        ({"X": sparse.csr_array(X), "metric": "canberra"}, "does not take sparse"),
        ({"X": sparse.csr_array(X), "engine": "tiled"}, "does not apply: the rows are sparse"),
        ({"metric": "euclidian"}, "Did you mean 'euclidean'"),
        ({"metric": "haversine"}, "latitude"),
        ({"metric": "precomputed"}, "square"),
        ({"metric": "seuclidean"}, "needs metric_params"),
        ({"metric": "pyfunc"}, "needs a function"),
        ({"metric": "minkowski", "p": 0}, "above 0"),
        ({"metric": "minkowski", "metric_params": {"w": [1, 2]}}, "2 weights w for 3 columns"),
        ({"metric": "minkowski", "metric_params": {"w": [1, 2, -1]}}, "not negative"),
        ({"metric": "cosine", "metric_params": {"V": 1}}, "takes no 'V'"),
        ({"engine": "quantized", "metric": "l1"}, "does not apply: manhattan"),
        ({"engine": "projected", "metric": "l1"}, "does not apply: manhattan"),
        ({"engine": "tile"}, "Did you mean 'tiled'"),
        ({"device": "cuda", "engine": "tree"}, "only on the CPU"),
        ({"n_jobs": 0}, "n_jobs is 0"),
    ],
)
def test_bad_rows_and_settings_are_refused(settings, message):
    with pytest.raises(NearkinError, match=message):
        Index(**{"X": X, **settings})


@pytest.mark.parametrize(
    ("Q", "k", "groups", "message"),
    [
        (X[:, :2], 1, None, "Q has 2 columns, but the stored rows have 3"),
        (X[0], 1, None, "reshape"),
        (X * 1e200, 1, None, "overflow"),
        (X, 0, None, "whole number"),
        (X, 2.5, None, "whole number"),
        (None, 41, GROUPS, "query 0 has only 40 eligible rows"),
        (None, 1, GROUPS[1:], "Give one for each"),
        (None, 1, [[1]] * 60, "unhashable"),
        (X, 1, GROUPS, "label both sides"),
    ],
)
def test_bad_searches_are_refused(Q, k, groups, message):
    with pytest.raises(NearkinError, match=message):
        Index(X).search(Q, k, groups)


@pytest.mark.parametrize("radius", [-1, np.nan, [1, 2]])
def test_a_bad_radius_is_refused(radius):
    with pytest.raises(NearkinError, match="radius"):
        within(Index(X), X, radius)


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan"])
def test_huge_values_are_fine_where_no_distance_overflows(metric):
    rows = np.column_stack([X, np.full(60, 1.7e308)])
    assert_same(Index(rows, metric).search(None, 3), oracle.search(rows, None, 3, metric))


@pytest.mark.parametrize(
    "names",
    [
        np.array(["a", "b", "c"]),
        np.array([0.5, np.nan, 2]),
        np.array(["2020", "2021", "2022"], "datetime64[D]"),
        np.array([2**63, 2**63 + 1, 0], np.uint64),
        [1, "1", None],
        [("a", 1), ("a", 2), ("b", 1)],
    ],
)
def test_groups_of_any_hashable_kind(names):
    labels = names[GROUPS] if isinstance(names, np.ndarray) else [names[i] for i in GROUPS]
    expected = oracle.search(X, None, 5, groups=GROUPS)
    assert_same(Index(X).search(None, 5, labels), expected)
    assert_same(Index(X).search(X, 5, (labels, labels)), expected)


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_copies_give_the_same_answers(container, tmp_path):
    index = Index(container(X), "cosine")
    joblib.dump(index, tmp_path / "index")
    mapped = joblib.load(tmp_path / "index", mmap_mode="r")
    for twin in (copy.deepcopy(index), pickle.loads(pickle.dumps(index)), mapped):
        assert len(twin) == 60
        assert_same(twin.search(None, 4), index.search(None, 4))


def test_memory_mapped_rows_and_queries(tmp_path):
    np.save(tmp_path / "rows.npy", X)
    mapped = np.load(tmp_path / "rows.npy", mmap_mode="r")
    assert_same(Index(mapped).search(mapped, 4), oracle.search(X, X, 4))


def test_read_only_sparse_rows_and_queries(tmp_path):
    joblib.dump(sparse.csr_array(X), tmp_path / "rows")
    mapped = joblib.load(tmp_path / "rows", mmap_mode="r")
    assert_same(Index(mapped).search(mapped, 4), oracle.search(X, X, 4))


@pytest.mark.parametrize(
    ("rows", "metric", "engine"),
    [
        (X, "chebyshev", "tiled"),
        (X, "canberra", "scan"),
        (sparse.csr_array(X), "cosine", "inverted"),
        (sparse.csr_array(X), "manhattan", "scan"),
    ],
)
def test_the_chosen_engine_is_shown(rows, metric, engine):
    assert repr(Index(rows, metric)) == f"<Index of 60 x 3 by {metric}, on the {engine} engine>"


@pytest.mark.parametrize(
    ("metric", "engine"), [("euclidean", "tiled"), ("cosine", "tiled"), ("manhattan", "tree")]
)
def test_one_query_after_another_from_several_threads(metric, engine):
    queries = np.vstack([X + 0.5, np.zeros(3), X[:1] * 1e60, X[:1] * 1e120, X])
    index = Index(X, metric, engine=engine)
    for k in (1, 7, 60):
        with ThreadPoolExecutor(4) as pool:
            found = list(pool.map(lambda query, k=k: index.search(query[None], k), queries))
        assert_same(
            [*map(np.vstack, zip(*found, strict=True))], oracle.search(X, queries, k, metric)
        )
    with pytest.raises(NearkinError, match="contains NaN"):
        index.search(np.array([[0, np.nan, 0]]), 7)
    with pytest.raises(NearkinError, match="Q has 1 columns"):
        index.search(np.zeros((1, 1)), 7)
