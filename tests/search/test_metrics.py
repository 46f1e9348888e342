"""The metrics beyond the fast four, and scikit-learn's ways of naming them."""

import threading

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.metrics import pairwise_distances
from sklearn.neighbors import VALID_METRICS, NearestNeighbors, kneighbors_graph

from nearkin import Index, NearkinError
from nearkin.search import paired_distances, within
from tests import oracle
from tests.search.checks import assert_same

rng = np.random.default_rng(0)
X, Q = np.split(rng.normal(size=(130, 5)) * (rng.random((130, 5)) < 0.7), [120])
WEIGHTS = np.array([2, 0, 0.5, 1, 3])


def nearest_in(table, k):
    rows = np.argsort(table, axis=1, kind="stable")[:, :k]
    return np.take_along_axis(table, rows, axis=1), rows


@pytest.mark.parametrize(
    ("settings", "meant"),
    [
        ({"metric": "l1"}, "manhattan"),
        ({"metric": "cityblock"}, "manhattan"),
        ({"metric": "l2", "p": 7}, "euclidean"),
        ({"metric": "infinity"}, "chebyshev"),
        ({"metric": "minkowski"}, "euclidean"),
        ({"metric": "p", "p": 1}, "manhattan"),
        ({"metric": "minkowski", "p": np.inf}, "chebyshev"),
        ({"metric": "minkowski", "metric_params": {"p": 1, "w": None}}, "manhattan"),
    ],
)
def test_aliases_take_the_fast_engine(settings, meant):
    assert_same(Index(X, engine="tiled", **settings).search(Q, 4), oracle.search(X, Q, 4, meant))


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(("p", "w"), [(3, None), (0.5, None), (1.5, WEIGHTS), (2, WEIGHTS)])
def test_minkowski(container, p, w):
    found = Index(container(X), "minkowski", p, {"w": w}).search(Q, 6)
    assert_same(found, oracle.search(X, Q, 6, "minkowski", p=p, w=w))


def test_weighted_chebyshev_ignores_columns_of_no_weight():
    found = Index(X, "minkowski", np.inf, {"w": WEIGHTS}).search(Q, 6)
    assert_same(found, oracle.search(X[:, WEIGHTS > 0], Q[:, WEIGHTS > 0], 6, "chebyshev"))


@pytest.mark.parametrize("container", [np.asarray, np.float32, sparse.csr_array])
def test_haversine(container):
    places = container(X[:, :2] / 3)
    assert_same(
        Index(places, "haversine").search(None, 6), oracle.search(places, None, 6, "haversine")
    )


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan", "chebyshev", "haversine"])
def test_the_oracle_agrees_with_scikit_learn(metric):
    rows = np.random.default_rng(1).uniform(-1, 1, (40, 2))
    expected = pairwise_distances(rows[30:], rows[:30], metric)
    assert_allclose(oracle.pairwise(rows[:30], rows[30:], metric), expected, atol=1e-12)


@pytest.mark.filterwarnings("ignore:Data was converted to boolean")
@pytest.mark.parametrize(
    "metric", sorted(set(VALID_METRICS["brute"]) - {"haversine", "precomputed"})
)
def test_every_name_gives_scikit_learns_distances(metric):
    params = {
        "seuclidean": {"V": X.var(axis=0)},
        "mahalanobis": {"VI": np.linalg.inv(np.cov(X.T))},
    }.get(metric, {})
    expected, _ = nearest_in(pairwise_distances(Q, X, metric, **params), 8)
    assert_allclose(Index(X, metric, metric_params=params).search(Q, 8)[0], expected, atol=1e-12)


def test_mahalanobis_takes_a_covariance():
    by_inverse = Index(X, "mahalanobis", metric_params={"VI": np.linalg.inv(np.cov(X.T))})
    by_covariance = Index(X, "mahalanobis", metric_params={"V": np.cov(X.T)})
    assert_same(by_covariance.search(Q, 3), by_inverse.search(Q, 3))


@pytest.mark.parametrize("missing", [np.nan, -9.0])
def test_nan_euclidean_ranks_rows_with_nothing_in_common_last(missing):
    rows = [[missing, 1], [3, missing], [1, 5]]
    params = {} if np.isnan(missing) else {"missing_values": missing}
    distances, found = Index(rows, "nan_euclidean", 2, params).search([[0, missing]], 3)
    assert found.tolist() == [[2, 1, 0]]
    assert_allclose(distances, [[np.sqrt(2), np.sqrt(18), np.inf]])


def test_a_callable_gets_its_parameters_on_the_calling_thread():
    callers = set()

    def first_column(left, right, shift):
        callers.add(threading.current_thread())
        return abs(left[0] - right[0]) + shift

    expected = nearest_in(abs(Q[:, :1] - X[:, 0]) - 1, 5)
    assert_same(Index(X, first_column, metric_params={"shift": -1}).search(Q, 5), expected)
    params = {"func": first_column, "shift": -1}
    assert_same(Index(X, "pyfunc", metric_params=params).search(Q, 5), expected)
    assert callers == {threading.current_thread()}


def test_a_precomputed_matrix():
    index = Index(oracle.pairwise(X, X), "precomputed")
    assert_same(index.search(oracle.pairwise(X, Q), 5), oracle.search(X, Q, 5))
    assert_same(index.search(None, 5), oracle.search(X, None, 5))


def test_a_precomputed_graph_offers_only_its_entries():
    graph = kneighbors_graph(X, 6, mode="distance", include_self=True)
    index = Index(graph, "precomputed")
    expected = NearestNeighbors(metric="precomputed").fit(graph).kneighbors(n_neighbors=5)
    assert_array_equal(index.search(None, 5)[0], expected[0])
    assert_array_equal(index.search(graph, 1)[0], 0)
    assert_array_equal(np.diff(within(index, graph, np.inf).offsets), 6)
    with pytest.raises(NearkinError, match="only 6 eligible rows"):
        index.search(graph, 7)


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan"])
def test_given_pairs_have_the_distances_of_a_search(metric, container):
    rng = np.random.default_rng(0)
    X, Q = np.split(rng.normal(size=(60, 9)) * (rng.random((60, 9)) < 0.3), [50])
    distances, rows = oracle.search(X, Q, 50, metric)
    queries = np.arange(10).repeat(50)
    found = paired_distances(metric, container(Q), container(X), queries, rows.ravel())
    np.testing.assert_array_equal(found, distances.ravel())
