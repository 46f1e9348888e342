"""Every engine against the oracle, on ordinary data and on data made to break a float32 screen."""

import numpy as np
import pytest
from scipy import sparse

from nearkin.search import Index, threads, within
from nearkin.search.engines import inverted
from tests import oracle
from tests.search.checks import FAST_METRICS, assert_same, assert_table, check_every_engine


def normal(rng, shape):
    return rng.normal(size=shape)


def small_integers(rng, shape):
    return rng.integers(3, size=shape).astype(float)


def all_equal(rng, shape):
    return np.full(shape, 0.1)


def mostly_zero(rng, shape):
    return rng.random(shape) * (rng.random(shape) < 1 / np.arange(2, shape[1] + 2))


def cancelling_signs(rng, shape):
    return rng.choice([-1.0, 0, 0, 0, 1], shape)


def huge_offset(rng, shape):
    return 1e13 + rng.normal(size=shape)


def distant_clusters(rng, shape):
    """Gaps within a cluster are near float32's rounding of the gap between clusters."""
    return rng.choice([-1.0, 1.0], (shape[0], 1)) + rng.normal(size=shape) * 10 ** -rng.uniform(
        2, 8
    )


def thin_shell(rng, shape):
    """Seen from the middle, distances differ only in their last bits, and the root ties them."""
    rows = rng.normal(size=shape)
    return rows / np.linalg.norm(rows, axis=1, keepdims=True) * (rng.random((shape[0], 1)) < 0.97)


def one_outlier(rng, shape):
    rows = rng.normal(size=shape)
    rows[rng.integers(shape[0])] *= 10 ** rng.uniform(5, 100)
    return rows


def rows_of_every_size(rng, shape):
    return abs(rng.normal(size=shape)) * 10 ** rng.uniform(-60, 60, (shape[0], 1))


def values_of_every_size(rng, shape):
    return mostly_zero(rng, shape) * 10 ** rng.uniform(-200, 100, shape)


def squares_that_underflow(rng, shape):
    return rng.normal(size=shape) * 10 ** -rng.uniform(160, 163)


def subnormal(rng, shape):
    return rng.integers(-99, 99, shape) * 5e-324


def nearly_overflowing(rng, shape):
    return rng.normal(size=shape) * 1e151


DATA = [
    normal,
    small_integers,
    all_equal,
    mostly_zero,
    cancelling_signs,
    huge_offset,
    distant_clusters,
    thin_shell,
    one_outlier,
    rows_of_every_size,
    values_of_every_size,
    squares_that_underflow,
    subnormal,
    nearly_overflowing,
]


@pytest.mark.parametrize("metric", FAST_METRICS)
@pytest.mark.parametrize("make", DATA)
def test_every_engine_matches_the_oracle(make, metric):
    rng = np.random.default_rng([DATA.index(make), FAST_METRICS.index(metric)])
    for width in (1, 2, 5, 17, 70):
        n_rows, n_queries = rng.integers(1, 900), rng.integers(1, 40)
        X, Q = np.split(make(rng, (n_rows + n_queries, width)), [n_rows])
        for k in {1, min(7, n_rows), rng.integers(n_rows) + 1}:
            check_every_engine(X, Q, k, metric)


@pytest.mark.parametrize("metric", FAST_METRICS)
@pytest.mark.parametrize("factor", [1e-100, 1e-20, 1e3, 1e6, 1e8, 1e16, 1e40, 1e140])
def test_queries_far_from_the_stored_range(metric, factor):
    rng = np.random.default_rng(0)
    check_every_engine(rng.normal(size=(400, 6)), rng.normal(size=(19, 6)) * factor, 5, metric)


@pytest.mark.parametrize("metric", FAST_METRICS)
@pytest.mark.parametrize("n_rows", [1, 2, 15, 16, 17, 47, 48, 49, 96, 97])
def test_k_may_be_every_row(metric, n_rows):
    X = small_integers(np.random.default_rng(n_rows), (n_rows, 3))
    check_every_engine(X, X, n_rows, metric)


@pytest.mark.parametrize("metric", FAST_METRICS)
def test_rows_that_come_ever_nearer(metric):
    X = np.column_stack([np.arange(2000.0, 0, -1), np.full(2000, 500)])
    check_every_engine(X, [[0, 1]], 20, metric)


@pytest.mark.parametrize("metric", FAST_METRICS)
@pytest.mark.parametrize("make", [normal, small_integers, mostly_zero])
def test_self_search_and_groups(make, metric):
    rng = np.random.default_rng(1)
    X, groups = make(rng, (300, 6)), rng.integers(4, size=300)
    check_every_engine(X, None, 9, metric)
    check_every_engine(X, None, 9, metric, groups)
    check_every_engine(X, X[:50], 9, metric, (groups, groups[:50]))


@pytest.mark.parametrize("dtype", [bool, "u1", ">i2", "i8", "u8", "f2", "f4", ">f8", np.longdouble])
@pytest.mark.parametrize("metric", FAST_METRICS)
def test_any_dtype_and_memory_order(dtype, metric):
    rng = np.random.default_rng(2)
    X = (rng.random((300, 10)) * rng.choice([0, 255], (300, 10))).astype(dtype)
    expected = oracle.search(X[:, ::2], X[:20, ::2], 6, metric)
    for rows in (X[:, ::2], np.asfortranarray(X[:, ::2]), X[:, ::2].copy()):
        assert_same(Index(rows, metric).search(rows[:20], 6), expected)


@pytest.mark.parametrize("metric", FAST_METRICS)
def test_any_container_on_either_side(metric):
    X = mostly_zero(np.random.default_rng(3), (200, 12))
    expected = oracle.search(X, X[:30], 4, metric)
    containers = [np.ndarray.tolist, sparse.csr_matrix, sparse.csc_array, sparse.coo_array]
    for stored in containers:
        for asked in containers:
            assert_same(Index(stored(X), metric).search(asked(X[:30]), 4), expected)


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("n_jobs", [1, 2, 5])
@pytest.mark.parametrize("batch", [1, 7, 64])
def test_threads_and_batch_size_change_nothing(container, n_jobs, batch, monkeypatch):
    monkeypatch.setattr(threads, "_NANOSECONDS_WORTH_THREADS", 0)
    X = small_integers(np.random.default_rng(4), (150, 5))
    index = Index(container(X), n_jobs=n_jobs)
    engine = index._corpus.segments[0].engine
    engine.cost = engine.cost._replace(most_queries=batch)
    assert_same(index.search(None, 8), oracle.search(X, None, 8))
    assert_table(within(index, None, 2.0), oracle.within(X, None, 2.0))


@pytest.mark.parametrize("metric", FAST_METRICS)
def test_rows_that_span_several_cache_blocks(metric):
    rng = np.random.default_rng(5)
    X = mostly_zero(rng, (2 * inverted._BLOCK_ROWS + 100, 20))
    check_every_engine(X, X[-11:], 130, metric)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_text_with_dense_signed_columns_appended(metric):
    rng = np.random.default_rng(6)
    X = np.hstack([mostly_zero(rng, (600, 300)), rng.normal(size=(600, 20))])
    check_every_engine(X[40:], X[:40], 30, metric)


def test_short_texts_tie_at_exactly_one():
    X = sparse.random_array((900, 700), density=0.003, rng=7).toarray()
    check_every_engine(X, X[:40], 25, "cosine")
    assert np.mean(Index(sparse.csr_array(X), "cosine").search(X[:40], 25)[0] == 1) > 0.5


@pytest.mark.parametrize("metric", [*FAST_METRICS, "minkowski"])
def test_sparse_rows_are_never_made_dense(metric):
    """Dense, or with one number for each column, these rows would take terabytes."""
    X = mostly_zero(np.random.default_rng(8), (100, 30))
    X[:90, 20:] = 0
    narrow = sparse.csr_array(X)
    columns = narrow.indices.astype(np.int64) * 10**10
    wide = sparse.csr_array((narrow.data, columns, narrow.indptr), shape=(100, 10**12))
    expected = oracle.search(X[:90], X[90:], 5, metric, **{"p": 3} if metric == "minkowski" else {})
    assert_same(Index(wide[:90], metric, p=3).search(wide[90:], 5), expected)


@pytest.mark.parametrize("radius", [0, 0.5, 2, np.inf])
def test_a_radius_may_hold_no_rows_or_all(radius):
    X = np.random.default_rng(9).normal(size=(700, 3))
    assert_table(within(Index(X), None, radius), oracle.within(X, None, radius))


def test_no_queries_give_empty_answers():
    index = Index(np.eye(3))
    distances, rows = index.search(np.empty((0, 3)), 2)
    assert (distances.shape, distances.dtype) == ((0, 2), np.float64)
    assert (rows.shape, rows.dtype) == ((0, 2), np.int64)
    assert len(within(index, np.empty((0, 3)), 1.0)) == 0


@pytest.mark.parametrize("share_of_zeros", [0, 0.001, 0.5])
def test_cosine_on_few_columns_gets_the_tree(share_of_zeros):
    rng = np.random.default_rng(0)
    X = abs(rng.normal(size=(9000, 3))) * (rng.random((9000, 1)) >= share_of_zeros)
    Q, index = np.vstack([rng.normal(size=(30, 3)), np.zeros((1, 3))]), Index(X, "cosine")
    assert "tree" in repr(index)
    expected = oracle.search(X, Q, 12, "cosine")
    assert_same(index.search(Q, 12), expected)
    for row in range(len(Q)):
        assert_same(index.search(Q[row : row + 1], 12), [e[row : row + 1] for e in expected])
