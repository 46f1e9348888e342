"""Mistakes are refused with a `NearkinError` that names the cause."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.exceptions import NotFittedError

from nearkin import (
    KNeighborsClassifier,
    KNeighborsRegressor,
    KNeighborsTransformer,
    NearestNeighbors,
    NearkinError,
)

X = np.arange(12.0).reshape(6, 2)
y = np.array([0, 1, 0, 1, 0, 1])

every_estimator = pytest.mark.parametrize(
    "estimator",
    [KNeighborsClassifier, KNeighborsRegressor, KNeighborsTransformer, NearestNeighbors],
)


@pytest.mark.parametrize(
    ("parameters", "cause"),
    [
        ({"n_neighbors": 0}, "n_neighbors=0 .* whole number"),
        ({"n_neighbors": 2.5}, "n_neighbors=2.5"),
        ({"weights": "gausian"}, "'gausian' .* 'gaussian'"),
        ({"bandwidth": 0}, "bandwidth=0 .* above 0"),
        ({"ties": "random"}, "'first', 'fair'"),
        ({"algorithm": "fast"}, "algorithm='fast'"),
        ({"metric": "precomputed"}, "square, but X is 6 by 2"),
        ({"p": -1}, "p=-1 .* above 0"),
        ({"metric_params": 3}, "metric_params=3"),
        ({"class_weight": "even"}, "class_weight='even'"),
        ({"class_weight": {"1": 2}}, "names '1', which y does not hold"),
        ({"class_weight": {1: -2}}, "class_weight holds a negative"),
        ({"class_weight": {0: 0, 1: 0}}, "weight is zero"),
        ({"class_weight": [{}, {}]}, "list of 2"),
    ],
    ids=str,
)
def test_bad_parameters(parameters, cause):
    with pytest.raises(NearkinError, match=cause):
        KNeighborsClassifier(**parameters).fit(X, y)


@every_estimator
@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (np.where(X == 5, np.nan, X), "NaN"),
        (np.where(X == 5, np.inf, X), "inf"),
        (sparse.csr_array(np.where(X == 5, np.nan, X)), "NaN"),
        (X[:, 0], "2D array"),
        (X[:0], "0 sample"),
        ([["a", "b"]] * 6, "numbers"),
    ],
    ids=["NaN", "infinity", "sparse NaN", "flat", "empty", "strings"],
)
def test_bad_rows(estimator, rows, cause):
    with pytest.raises(NearkinError, match=cause):
        estimator().fit(rows, y)
    with pytest.raises(NearkinError, match=cause):
        estimator().fit(X, y).kneighbors(rows)


@every_estimator
def test_wrong_columns(estimator):
    with pytest.raises(NearkinError, match=r"(?s)X has 3 features.*expecting 2.*columns that fit"):
        estimator().fit(X, y).kneighbors(np.zeros((1, 3)))
    frame = pd.DataFrame(X, columns=["a", "b"])
    with pytest.raises(NearkinError, match="same order"):
        estimator().fit(frame, y).kneighbors(frame[["b", "a"]])


@pytest.mark.parametrize(
    ("estimator", "targets", "weights", "cause"),
    [
        (KNeighborsClassifier, y + 0.5, None, "KNeighborsRegressor"),
        (KNeighborsClassifier, ["a", None, "b", "a", "b", "a"], None, "no label"),
        (KNeighborsClassifier, sparse.csr_array(np.eye(6)), None, "toarray"),
        (KNeighborsClassifier, pd.array([*"ababa", None], "string"), None, "no target"),
        (KNeighborsRegressor, np.where(y, np.nan, 1), None, "no target"),
        (KNeighborsClassifier, y[:5], None, "inconsistent numbers of samples"),
        (KNeighborsClassifier, None, None, "requires y"),
        (KNeighborsRegressor, list("ababab"), None, "KNeighborsClassifier"),
        (KNeighborsRegressor, [1, None, 2, 3, 4, 5], None, "NaN"),
        (KNeighborsRegressor, y, [1, 2], "one weight a row"),
        (KNeighborsRegressor, y, -y, "negative"),
        (KNeighborsRegressor, y, y * np.nan, "NaN"),
        (KNeighborsRegressor, y, y * 0, "weight is zero"),
    ],
)
def test_bad_targets_and_weights(estimator, targets, weights, cause):
    with pytest.raises(NearkinError, match=cause):
        estimator().fit(X, targets, weights)


@pytest.mark.parametrize(
    ("k", "weights", "queries", "cause"),
    [
        (7, None, X, "n_neighbors=7, but a query has only 6 rows.*Lower n_neighbors"),
        (6, None, None, "only 5 rows.*less the query itself"),
        (4, y, X, "only 3 rows.*less 3 of weight 0"),
    ],
)
def test_k_above_the_row_count(k, weights, queries, cause):
    model = KNeighborsClassifier(k).fit(X, y, weights)
    for ask in model.predict, model.kneighbors, model.kneighbors_graph:
        with pytest.raises(NearkinError, match=cause):
            ask(queries)


@pytest.mark.parametrize(
    ("weights", "cause"),
    [
        (np.zeros_like, "zero weights"),
        (lambda distances: distances * np.nan, "returned NaN"),
        (np.ravel, r"returned shape \(30,\)"),
        ("inverse", "weights='inverse'"),
    ],
)
def test_bad_weights_set_after_fitting(weights, cause):
    with pytest.raises(NearkinError, match=cause):
        KNeighborsRegressor().fit(X, y).set_params(weights=weights).predict(X)


@pytest.mark.parametrize(
    ("method", "arguments", "cause"),
    [
        ("kneighbors", {"n_neighbors": -1}, "n_neighbors=-1"),
        ("kneighbors_graph", {"mode": "weights"}, "mode='weights'"),
        ("radius_neighbors", {"radius": np.nan}, "radius=nan"),
        ("radius_neighbors", {"radius": [1, 2]}, "2 radii for 6 queries"),
        ("radius_neighbors_graph", {"mode": "weights"}, "mode='weights'"),
    ],
)
def test_bad_search_arguments(method, arguments, cause):
    with pytest.raises(NearkinError, match=cause):
        getattr(NearestNeighbors().fit(X), method)(X, **arguments)


def test_negative_precomputed_distances():
    search = NearestNeighbors(metric="precomputed").fit(1 - np.eye(6))
    with pytest.raises(NearkinError, match="Negative"):
        search.kneighbors(-np.eye(6))


def test_a_failed_fit_leaves_no_stale_model():
    model = KNeighborsClassifier().fit(X, y)
    with pytest.raises(NearkinError):
        model.fit(X * np.nan, y + 7)
    with pytest.raises(NotFittedError):
        model.predict(X)
