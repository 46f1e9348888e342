"""The distances that divide by a count: `nan_euclidean`, Gower's, and Jaccard's on sparse rows."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from nearkin import Index, NearkinError
from nearkin.search import Filters, within
from tests import oracle
from tests.search.checks import assert_same, assert_table

SHAPES = {
    "normal": lambda values: values,
    "tied": np.round,
    "nearly tied": lambda values: np.round(values) + 1e-9 * values,
    "far from zero": lambda values: values + 1e9,
    "tiny": lambda values: values * 1e-160,
    "huge": lambda values: values * 1e140,
    "of all sizes": lambda values: values * 10.0 ** np.round(20 * values[:, :1]),
}


def check(index, X, Q, metric, **params):
    """The nearest, the whole tie at the k-th, and a filtered self-search."""
    for k in 1, 7, len(index):
        assert_same(index.search(Q, k), oracle.search(X, Q, k, metric, **params))
    radii = index.search(Q, 7)[0][:, -1]
    assert_table(within(index, Q, radii, Filters()), oracle.within(X, Q, radii, metric, **params))
    groups = np.arange(len(index)) % 3
    assert_same(index.search(None, 4, groups), oracle.search(X, None, 4, metric, groups, **params))


def with_gaps(values, share):
    return np.where(np.random.default_rng(1).random(values.shape) < share, np.nan, values)


@pytest.mark.parametrize("metric", ["nan_euclidean", "gower"])
@pytest.mark.parametrize("share", [0.1, 0.7])
@pytest.mark.parametrize("shape", SHAPES)
def test_rows_with_gaps(metric, share, shape):
    values = SHAPES[shape](np.random.default_rng(0).normal(size=(230, 5)))
    X, Q = np.split(with_gaps(values, share), [200])
    check(Index(X, metric), X, Q, metric)


def test_queries_beyond_the_range_of_float32():
    X = with_gaps(np.random.default_rng(0).normal(size=(64, 3)), 0.2)
    Q = X[:20] * 10.0 ** np.arange(20)[:, None]
    check(Index(X, "nan_euclidean"), X, Q, "nan_euclidean")


def test_threads_share_out_the_rows_for_one_query():
    X = with_gaps(np.round(np.random.default_rng(0).normal(size=(60_000, 20))), 0.3)
    found = Index(X, "nan_euclidean", n_jobs=3).search(X[:1], 9)
    assert_same(found, oracle.search(X, X[:1], 9, "nan_euclidean"))


@pytest.mark.parametrize("categorical", [[1], [False, True, False]])
def test_gower_by_hand(categorical):
    rows = [[0, 7, 5], [10, 8, 5], [5, 9, np.nan]]
    index = Index(rows, "gower", metric_params={"categorical": categorical})
    distances, found = index.search([[2, 8, 5], [99, 0, 6]], 3)
    assert found.tolist() == [[1, 0, 2], [0, 1, 2]]
    assert_allclose(distances, [[0.8 / 3, 1.2 / 3, 1.3 / 2], [1, 1, 1]])


def test_gowers_ranges_outlast_edits_and_pickling():
    X = np.random.default_rng(0).normal(size=(90, 3)) * np.arange(1, 91)[:, None]
    index = Index(X[:40], "gower")
    index.add(X[40:])
    check(pickle.loads(pickle.dumps(index)), X, X[::9], "gower", ranges=np.ptp(X[:40], axis=0))


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"ranges": [1]}, "1 ranges for 2 columns"),
        ({"ranges": [1, -1]}, "not negative"),
        ({"ranges": "wide"}, "not negative"),
        ({"categorical": [2]}, "among 2 columns"),
        ({"categorical": ["colour"]}, "column numbers"),
        ({"w": [1, 2]}, "takes no"),
    ],
)
def test_gower_refuses(params, message):
    with pytest.raises(NearkinError, match=message):
        Index([[0, 1], [2, 3]], "gower", metric_params=params)


@pytest.mark.parametrize("density", [0.02, 0.5])
def test_sparse_sets(density):
    rng = np.random.default_rng(0)
    X, Q = np.split(rng.normal(size=(230, 30)) * (rng.random((230, 30)) < density), [200])
    stored = sparse.csr_array(X)
    stored.data[::5] = 0  # A stored zero is no member.
    check(Index(stored, "jaccard"), stored, sparse.csr_array(Q), "jaccard")
    assert_same(
        Index(stored, "jaccard").search(Q, 9), Index(stored.toarray(), "jaccard").search(Q, 9)
    )


def test_sets_too_wide_to_be_dense():
    rows = sparse.csr_array((np.ones(5), [1, 2**30, 1, 7, 9], [0, 2, 4, 5]), shape=(3, 2**31 - 1))
    assert_same(Index(rows, "jaccard").search(None, 1), ([[2 / 3], [2 / 3], [1]], [[1], [0], [0]]))


def test_weighted_sets_must_be_dense():
    with pytest.raises(NearkinError, match="unweighted jaccard"):
        Index(sparse.eye_array(2), "jaccard", metric_params={"w": [1, 2]})
