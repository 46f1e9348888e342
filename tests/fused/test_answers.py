"""The fused search against the oracle, bit for bit."""

import numpy as np
import pytest
from scipy import sparse

from nearkin import NearkinError
from nearkin.search import ABSENT, Filters, up_to, within
from tests import oracle
from tests.fused.hard_rows import HARD, hard_rows
from tests.search.checks import assert_same, assert_table
from tests.search.test_edits import some_filters

every_metric = pytest.mark.parametrize("metric", ["euclidean", "cosine"])


def check(index, X, Q, k, metric, filters=Filters()):  # noqa: B008
    """The nearest rows, and then the whole tie at the k-th distance."""
    nearest = oracle.search(X, Q, k, metric, **filters._asdict())
    assert_same(index.search(Q, k, **filters._asdict()), nearest)
    radii = nearest[0][:, -1]
    ties = oracle.within(X, Q, radii, metric, **filters._asdict())
    assert_table(within(index, Q, radii, filters), ties)


@every_metric
@pytest.mark.parametrize("kind", HARD)
def test_hard_rows(fused, kind, metric):
    for n_rows, width, k in (1280, 3, 1), (500, 17, 7):
        X, Q = hard_rows(kind, n_rows, width)
        check(fused(X, metric), X, Q, k, metric)


@every_metric
@pytest.mark.parametrize("width", [1, 2, 15, 16, 33, 128, 129, 200])
def test_any_width(fused, width, metric):
    X, Q = hard_rows("near copies", 300, width)
    check(fused(X.astype(np.float32), metric), X.astype(np.float32), Q, 3, metric)


@pytest.mark.parametrize(
    ("n_rows", "k"),
    [(1, 1), (127, 127), (129, 8), (2177, 2), (2177, 100), (1024, 1024), (17_000, 1024)],
)
def test_any_k_and_number_of_rows(fused, n_rows, k):
    X, Q = hard_rows("normal", n_rows, 5, n_queries=3)
    assert_same(fused(X).search(Q, k), oracle.search(X, Q, k))


@pytest.mark.parametrize("n_queries", [0, 1, 128, 300])
def test_any_number_of_queries(fused, n_queries):
    X, Q = hard_rows("normal", 200, 4, n_queries)
    distances, rows = fused(X).search(Q, 2)
    assert distances.shape == rows.shape == (n_queries, 2)
    if n_queries:
        assert_same((distances, rows), oracle.search(X, Q, 2))


def test_cosine_at_the_ends_of_float64(fused):
    X, Q = hard_rows("normal", 200, 3)
    X, Q = (e * np.resize([5e307, 1e-310, 1, 5e-324], len(e))[:, None] / 2 for e in (X, Q))
    check(fused(X, "cosine"), X, Q, 4, "cosine")


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.int16, np.int32, np.int64, np.float16])
def test_any_dtype_and_sparse_queries(fused, dtype):
    X, Q = (np.abs(each * 40).astype(dtype) for each in hard_rows("mostly zero", 200, 9))
    X = X + 2**30 + 1 if dtype in (np.int32, np.int64) else X
    index, expected = fused(X), oracle.search(X, Q, 4)
    assert_same(index.search(Q[::-1], 4), [each[::-1] for each in expected])
    assert_same(index.search(sparse.csr_array(Q.astype(float)), 4), expected)


@every_metric
@pytest.mark.parametrize("seed", range(5))
def test_filters(fused, seed, metric):
    X, Q = hard_rows("ties", 1100, 6, n_queries=20)
    filters = some_filters(np.random.default_rng(seed), len(X), len(Q))
    if filters.before:
        filters = filters._replace(before=(filters.before[0], 1 + np.arange(len(Q)) % 9))
    check(fused(X, metric), X, Q, 1 + seed, metric, filters)


def test_a_query_with_too_few_eligible_rows(fused):
    X, Q = hard_rows("normal", 400, 3, n_queries=3)
    index, filters = fused(X), Filters(before=(np.arange(400.0), np.array([2, np.nan, 400])))
    distances, rows = up_to(index, Q, 3, filters)
    assert (rows == ABSENT).sum(axis=1).tolist() == [1, 3, 0]
    assert np.array_equal(np.isinf(distances), rows == ABSENT)
    with pytest.raises(NearkinError, match="query 0 has only 2 eligible"):
        index.search(Q, 3, before=filters.before)


@every_metric
def test_each_row_without_itself(fused, metric):
    X, _ = hard_rows("copies", 150, 4)
    assert_same(fused(X, metric).search(None, 9), oracle.search(X, None, 9, metric))


@pytest.mark.parametrize("kind", ["all equal", "ties"])
def test_more_candidates_than_there_is_room_for(fused, little_room, measured, kind):
    metric = "cosine" if kind == "all equal" else "euclidean"
    X, Q = hard_rows(kind, 520, 1, n_queries=17 if kind == "ties" else 3)
    check(fused(X, metric), X, Q, 5, metric)
    assert len(measured) > 2
    assert max(measured) <= len(X)


@pytest.mark.parametrize("kind", ["normal", "huge offset", "wild outliers", "sentinels", "sorted"])
def test_the_screen_rules_out_nearly_all(fused, measured, kind):
    X, Q = hard_rows(kind if kind in HARD else "normal", 6000, 4, n_queries=12)
    X = X[np.lexsort(X.round().T)] if kind == "sorted" else X
    assert_same(fused(X).search(Q[4:], 5), oracle.search(X, Q[4:], 5))
    assert measured[-1] <= 2 * 5 * len(Q[4:])
