"""Inputs that other neighbour libraries get wrong. The right answers follow from arithmetic."""

from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

import nearkin
from nearkin import NearkinError
from tests import oracle
from tests.search.checks import FAST_METRICS, assert_same

pytestmark = pytest.mark.filterwarnings("ignore:This search stays on the CPU")


@pytest.fixture(params=["auto", "torch"])
def Index(request):
    if request.param == "torch":
        request.getfixturevalue("torch")
    return partial(nearkin.Index, engine=request.param)


def along_a_line(positions, width, dtype):
    rows = np.zeros((len(positions), width), dtype)
    rows[:, 0] = positions
    return rows


def test_timestamps_keep_their_small_differences(Index):
    X = along_a_line(1.8e12 + 10 * np.arange(32), 16, np.float64)
    Q = along_a_line([1.8e12 + 73], 16, np.float64)
    assert_same(Index(X).search(Q, 2), ([[3, 7]], [[7, 8]]))


@pytest.mark.parametrize("repeats", [1, 70_000])
def test_float32_offsets_give_one_answer_at_any_batch_size(Index, repeats):
    X = along_a_line(3e6 + 10 * np.arange(32), 2, np.float32)
    Q = along_a_line([3e6 + 73] * repeats, 2, np.float32)
    assert_same(Index(X).search(Q, 2), ([[3, 7]] * repeats, [[7, 8]] * repeats))


def test_squares_beyond_float32_do_not_overflow(Index):
    X = along_a_line(1e20 * np.arange(32), 2, np.float32)
    distances, rows = Index(X).search(along_a_line([7.3e20], 2, np.float32), 2)
    assert rows.tolist() == [[7, 8]]
    assert distances[0] == pytest.approx([3e19, 7e19], rel=1e-5)


@pytest.mark.parametrize("metric", FAST_METRICS)
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_a_row_is_exactly_zero_from_itself(Index, metric, container):
    X = container(np.random.default_rng(0).normal(size=(500, 40)) * 100)
    assert_same(Index(X, metric).search(X, 1), (np.zeros((500, 1)), np.arange(500)[:, None]))


def test_cosine_resolves_small_angles(Index):
    distances, rows = Index([[1, 2e-4], [1, 1e-4]], "cosine").search([[1, 0]], 2)
    assert rows.tolist() == [[1, 0]]
    assert distances[0] == pytest.approx([5e-9, 2e-8], rel=1e-6)


def test_a_zero_vector_is_at_cosine_one_from_everything(Index):
    found = Index([[3, 4], [0, 0], [-1, 0]], "cosine").search([[0, 0]], 3)
    assert_same(found, ([[1, 1, 1]], [[0, 1, 2]]))


@pytest.mark.parametrize("metric", FAST_METRICS)
def test_unsorted_and_repeated_sparse_indices(Index, metric):
    rng = np.random.default_rng(1)
    values, columns = rng.integers(4, size=600).astype(float), rng.integers(12, size=600)
    X = sparse.csr_array((values, columns.copy(), np.arange(0, 601, 6)), shape=(100, 12))
    assert_same(Index(X, metric).search(X, 5), oracle.search(X, X, 5, metric))
    assert X.indices.tolist() == columns.tolist(), "the caller's matrix was reordered"


@pytest.mark.parametrize("n_jobs", [1, 2])
@pytest.mark.parametrize("container", [np.asarray, pd.DataFrame, pl.DataFrame])
def test_ties_go_to_the_first_row(Index, n_jobs, container):
    X = np.random.default_rng(2).integers(3, size=(3000, 4))
    found = Index(container(X), n_jobs=n_jobs).search(container(X[:400]), 50)
    assert_same(found, oracle.search(X, X[:400], 50))


def test_equal_rows_do_not_list_themselves(Index):
    _, rows = Index(np.ones((6, 2))).search(None, 5)
    assert rows.tolist() == [[other for other in range(6) if other != row] for row in range(6)]


@pytest.mark.parametrize("container", [np.array, sparse.csr_array])
def test_overwriting_the_rows_changes_no_answer(Index, container):
    Q = np.random.default_rng(3).normal(size=(50, 3))
    X = container(Q)
    index = Index(X)
    (X.data if sparse.issparse(X) else X)[:] = 0
    assert_same(index.search(Q, 3), oracle.search(Q, Q, 3))


def test_k_above_the_row_count_is_refused(Index):
    with pytest.raises(NearkinError, match="k is 4, but there are only 3 rows"):
        Index(np.eye(3)).search(np.eye(3), 4)
    with pytest.raises(NearkinError, match="k is 3, but there are only 2 other rows"):
        Index(np.eye(3)).search(None, 3)


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(("value", "name"), [(np.nan, "NaN"), (-np.inf, "infinity")])
def test_nan_and_infinity_are_refused_by_name_and_place(Index, container, value, name):
    bad = np.eye(3)
    bad[2, 1] = value
    with pytest.raises(NearkinError, match=f"X contains {name}, first at row 2, column 1"):
        Index(container(bad))
    with pytest.raises(NearkinError, match=f"Q contains {name}, first at row 2, column 1"):
        Index(np.eye(3)).search(container(bad), 1)
