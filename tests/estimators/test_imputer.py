"""`KNNImputer` fills gaps as scikit-learn's does."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import impute

from nearkin import KNNImputer, NearkinError
from tests import oracle


def table(share, rows=200, seed=0):
    rng = np.random.default_rng(seed)
    return np.where(rng.random((rows, 6)) < share, np.nan, rng.normal(size=(rows, 6)))


def assert_as_theirs(X, Q, **parameters):
    ours, theirs = (kind(**parameters).fit(X) for kind in (KNNImputer, impute.KNNImputer))
    assert_allclose(ours.transform(Q), theirs.transform(Q), atol=1e-6, strict=True)
    names = ours.get_feature_names_out()
    assert len(names) == ours.transform(Q).shape[1]
    if not ours.keep_empty_features:  # Theirs does not name the empty columns that it keeps.
        assert_array_equal(names, theirs.get_feature_names_out())


@pytest.mark.parametrize("share", [0, 0.1, 0.6])
@pytest.mark.parametrize("weights", ["uniform", "distance", lambda d: np.exp(-d)])
@pytest.mark.parametrize("k", [1, 5, 500])
def test_the_values(share, weights, k):
    assert_as_theirs(table(share), table(share, 60, seed=1), n_neighbors=k, weights=weights)


@pytest.mark.parametrize("keep_empty_features", [False, True])
@pytest.mark.parametrize("add_indicator", [False, True])
@pytest.mark.parametrize("mark", [np.nan, -9])
def test_empty_rows_and_columns(keep_empty_features, add_indicator, mark):
    X, Q = table(0.2), table(0.2, 30, seed=1)
    X[:, 2] = Q[0] = np.nan
    X[:, 4] = np.arange(len(X)) ** 0.5
    X, Q = (pd.DataFrame(rows, columns=list("abcdef")).fillna(mark) for rows in (X, Q))
    options = {"keep_empty_features": keep_empty_features, "add_indicator": add_indicator}
    assert_as_theirs(X, Q, missing_values=mark, **options)


def test_donors_far_beyond_the_nearest_rows():
    X = table(0.05, 600)
    X[~(X[:, 1] > 1), 0] = np.nan
    assert_as_theirs(X, X)


@pytest.mark.parametrize("mark", [np.nan, -9])
def test_a_metric_of_the_callers(mark):
    def apart(left, right, missing_values):
        return np.nansum(
            np.where((left == missing_values) | (right == missing_values), 1, abs(left - right))
        )

    X, Q = (np.nan_to_num(table(0.1, 25, seed), nan=mark) for seed in (0, 1))
    assert_as_theirs(X, Q, metric=apart, missing_values=mark)


@pytest.mark.parametrize("metric", ["nan_euclidean", "gower"])
def test_ties_go_to_the_first_rows(metric):
    X = np.round(table(0.3))
    filled = KNNImputer(n_neighbors=3, metric=metric).fit_transform(X)
    for column, gaps in enumerate(np.isnan(X).T):
        gaps = gaps & ~np.isnan(X).all(axis=1)
        _, rows = oracle.search(X, X[gaps], 3, metric, allowed=~np.isnan(X[:, column]))
        assert_allclose(filled[gaps, column], X[rows, column].mean(axis=1))


def test_only_copy_false_changes_the_input():
    X = table(0.1)
    expected = KNNImputer().fit_transform(X)
    assert np.isnan(X).any()
    assert KNNImputer(copy=False).fit_transform(X) is X
    assert_array_equal(X, expected)


def test_pandas_in_and_out():
    frame = pd.DataFrame({"a": [1, 2, 9], "b": [4, None, 8]}, dtype="Int64")
    imputer = KNNImputer(n_neighbors=1, missing_values=pd.NA, add_indicator=True)
    filled = imputer.set_output(transform="pandas").fit_transform(frame)
    assert filled.loc[1].to_dict() == {"a": 2, "b": 4, "missingindicator_b": 1}


@pytest.mark.parametrize(
    ("parameters", "X", "message"),
    [
        ({"n_neighbors": 0}, [[1]], "n_neighbors=0"),
        ({"weights": "gaussian"}, [[1]], "'uniform', 'distance' or a function"),
        ({"metric": "euclidean"}, [[1]], "cannot pass over gaps"),
        ({"missing_values": "?"}, [[1]], "a number, NaN or None"),
        ({"missing_values": 0}, [[np.nan]], "with 0 for each gap"),
        ({}, [["a"]], "rows of numbers"),
        ({}, [[np.inf]], "infinity"),
        ({}, sparse.eye_array(2), "toarray"),
    ],
)
def test_refusals(parameters, X, message):
    with pytest.raises(NearkinError, match=message):
        KNNImputer(**parameters).fit(X)
