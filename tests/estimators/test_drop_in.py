"""One changed import: the estimators answer as scikit-learn's do."""

import inspect
import pickle
from unittest import mock

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn import neighbors as theirs
from sklearn.exceptions import DataConversionWarning
from sklearn.utils import get_tags
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    check_estimators_nan_inf,
    parametrize_with_checks,
)

import nearkin

BY_COUNT = [
    "KNeighborsClassifier",
    "KNeighborsRegressor",
    "KNeighborsTransformer",
    "NearestNeighbors",
]
every_estimator = pytest.mark.parametrize("name", BY_COUNT)

NOT_TWO_COPIES = {
    f"check_sample_weight_equivalence_on_{form}_data": "a weight of 2 is not two copies"
    for form in ("dense", "sparse")
}


def pair(name, *data, **parameters):
    """Our estimator and scikit-learn's, fitted alike."""
    return [getattr(home, name)(**parameters).fit(*data) for home in (nearkin, theirs)]


def assert_same(ours, expected):
    assert type(ours) is type(expected)
    if sparse.issparse(ours):
        assert ours.shape == expected.shape
        for part in "indptr", "indices", "data":
            assert_allclose(getattr(ours, part), getattr(expected, part), atol=1e-7)
    elif isinstance(ours, tuple | list) or ours.dtype == object:
        for parts in zip(ours, expected, strict=True):
            assert_same(*parts)
    elif ours.dtype.kind == "f":
        assert_allclose(ours, expected, atol=1e-7, strict=True)
    else:
        assert_array_equal(ours, expected, strict=True)


@parametrize_with_checks(
    [getattr(nearkin, name)() for name in BY_COUNT],
    expected_failed_checks=lambda estimator: NOT_TWO_COPIES,
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@every_estimator
def test_precomputed_distances_are_checked_for_nan_and_infinity(name):
    check_estimators_nan_inf(name, getattr(nearkin, name)(metric="precomputed"))


@every_estimator
def test_every_parameter_keeps_its_default_and_its_place(name):
    ours = inspect.signature(getattr(nearkin, name)).parameters
    for parameter in inspect.signature(getattr(theirs, name)).parameters.values():
        assert ours[parameter.name].default == parameter.default
        assert ours[parameter.name].kind == parameter.kind


@every_estimator
@pytest.mark.parametrize(
    "parameters",
    [
        {},
        {"p": 1},
        {"p": np.inf},
        {"p": 3},
        {"p": None, "metric_params": {"p": 1}},
        {"metric": "cosine"},
        {"metric": "nan_euclidean"},
        {"metric": "precomputed"},
    ],
    ids=str,
)
def test_attributes_methods_and_tags(name, parameters, problem):
    X = pd.DataFrame(cdist(problem.X[:9], problem.X[:9]), columns=list("abcdefghi"))
    ours, expected = pair(name, X, np.arange(9) % 2, **parameters)
    assert get_tags(ours) == get_tags(expected)
    # scikit-learn's base class gives each estimator a `radius`, whether it has a use for it or not.
    for attribute in {a for a in dir(expected) if not a.startswith("_")} - {"radius"}:
        if not callable(value := getattr(ours, attribute)):
            np.testing.assert_equal(value, getattr(expected, attribute), err_msg=attribute)


@pytest.mark.parametrize("weights", ["uniform", "distance", None, lambda d: 1 / (1 + d**2)])
@pytest.mark.parametrize("k", [1, 4, 15])
@pytest.mark.parametrize("n_outputs", [1, 2])
def test_predictions_and_probabilities(weights, k, n_outputs, problem):
    labels, numbers = problem.labels, problem.numbers
    if n_outputs == 2:
        labels = np.column_stack([labels, np.where(numbers > 0, "up", "down")])
        numbers = np.column_stack([numbers, problem.weights])
    classifiers = pair("KNeighborsClassifier", problem.X, labels, n_neighbors=k, weights=weights)
    regressors = pair("KNeighborsRegressor", problem.X, numbers, n_neighbors=k, weights=weights)
    assert_same(*(model.classes_ for model in classifiers))
    for queries in problem.Q, problem.X[:5], None:
        assert_same(*(model.predict(queries) for model in classifiers))
        assert_same(*(model.predict_proba(queries) for model in classifiers))
        assert_same(*(model.predict(queries) for model in regressors))


def test_leave_one_out_scores(problem):
    for name, y in (
        ("KNeighborsClassifier", problem.labels),
        ("KNeighborsRegressor", problem.numbers),
    ):
        ours, expected = pair(name, problem.X, y)
        assert ours.score(None, y) == pytest.approx(expected.score(None, y))


def test_a_single_column_of_targets(problem):
    with pytest.warns(DataConversionWarning):
        classifiers = pair("KNeighborsClassifier", problem.X, problem.labels[:, None])
    regressors = pair("KNeighborsRegressor", problem.X, problem.numbers[:, None])
    for models in classifiers, regressors:
        assert_same(*(model.predict(problem.Q) for model in models))


@pytest.mark.parametrize(
    "parameters",
    [
        {"metric": "manhattan", "algorithm": "kd_tree", "leaf_size": 2},
        {"metric": "chebyshev", "n_jobs": -1},
        {"metric": "cosine"},
        {"metric": "correlation"},
        {"p": 3},
        {"p": None, "metric_params": {"p": 3}},
        {"metric_params": {"w": np.array([1.0, 2, 3, 4])}},
        {"metric": "seuclidean", "metric_params": {"V": np.array([1.0, 2, 3, 4])}},
        {"metric": "mahalanobis", "metric_params": {"VI": np.eye(4) + 0.5}},
        {"metric": lambda a, b, scale: scale * abs(a - b).sum(), "metric_params": {"scale": 2}},
    ],
    ids=lambda parameters: " ".join(parameters),
)
def test_metrics(parameters, problem):
    searches = pair("NearestNeighbors", problem.X, **parameters)
    assert_same(*(search.kneighbors(problem.Q) for search in searches))


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix, sparse.coo_array, pl.DataFrame])
@pytest.mark.parametrize("leave_one_out", [False, True])
def test_searches_and_graphs(form, leave_one_out, problem):
    Q = None if leave_one_out else form(problem.Q)
    searches = pair("NearestNeighbors", form(problem.X), radius=0.9)
    for ask in (
        lambda search: search.kneighbors(Q),
        lambda search: search.kneighbors(Q, 2, return_distance=False),
        lambda search: search.kneighbors_graph(Q),
        lambda search: search.kneighbors_graph(Q, 3, mode="distance"),
        lambda search: search.radius_neighbors(Q, sort_results=True),
        lambda search: search.radius_neighbors(Q, np.inf, sort_results=True),
        lambda search: search.radius_neighbors_graph(Q, 1.5, "distance", sort_results=True),
        lambda search: search.radius_neighbors_graph(Q).toarray(),
    ):
        assert_same(*map(ask, searches))


def test_a_radius_for_each_query_includes_its_boundary():
    search = nearkin.NearestNeighbors(n_neighbors=None).fit([[3], [1], [0]])
    rows = search.radius_neighbors([[0], [0], [9]], [3, 0, 1], return_distance=False)
    assert [found.tolist() for found in rows] == [[2, 1, 0], [2], []]


@pytest.mark.parametrize("mode", ["distance", "connectivity"])
def test_transformer(mode, problem):
    transformers = pair("KNeighborsTransformer", problem.X, mode=mode)
    assert_same(*(transformer.transform(problem.Q) for transformer in transformers))
    assert_same(*(transformer.fit_transform(problem.X) for transformer in transformers))
    assert_array_equal(*(transformer.get_feature_names_out() for transformer in transformers))


@pytest.mark.skipif("sparse_interface" not in sklearn.get_config(), reason="an older scikit-learn")
def test_graphs_follow_the_sparse_interface_setting(problem):
    with sklearn.config_context(sparse_interface="sparray"):
        assert_same(*(search.kneighbors_graph() for search in pair("NearestNeighbors", problem.X)))


@pytest.mark.parametrize("ties", ["first", "fair"])
@pytest.mark.parametrize("form", ["matrix", "graph"])
def test_precomputed_distances_give_the_same_vote(ties, form, problem):
    X, Q = cdist(problem.X, problem.X), cdist(problem.Q, problem.X)
    if form == "graph":
        X, Q = map(nearkin.KNeighborsTransformer().fit(problem.X).transform, (problem.X, problem.Q))
    model = nearkin.KNeighborsRegressor(weights="distance", metric="precomputed", ties=ties)
    model.fit(X, problem.numbers)
    expected = theirs.KNeighborsRegressor(weights="distance").fit(problem.X, problem.numbers)
    assert_same(model.predict(Q), expected.predict(problem.Q))
    assert_same(model.predict(None), expected.predict(None))


def test_nan_euclidean_takes_missing_values(problem):
    problem.X[::3, 0] = problem.Q[::2, 1] = np.nan
    models = pair("KNeighborsRegressor", problem.X, problem.numbers, metric="nan_euclidean")
    assert_same(*(model.predict(problem.Q) for model in models))


@every_estimator
def test_column_names_are_checked(name, problem):
    check_dataframe_column_names_consistency(name, getattr(nearkin, name)())
    model = getattr(nearkin, name)().fit(pl.DataFrame(problem.X), problem.numbers > 0)
    with pytest.warns(UserWarning, match="does not have valid feature names"):
        model.kneighbors(problem.Q)


@every_estimator
def test_the_index_is_told_where_to_run(name, problem):
    where = {"engine": "an engine", "device": "a device", "n_jobs": 3}
    with mock.patch("nearkin.estimators.base.Index") as index:
        getattr(nearkin, name)(**where).fit(problem.X, problem.numbers > 0)
    assert {key: index.call_args.kwargs[key] for key in where} == where


def test_a_pickled_model_answers_the_same(problem):
    model = nearkin.KNeighborsClassifier(weights="gaussian", ties="fair", class_weight="balanced")
    model.fit(problem.X, problem.labels, sample_weight=problem.numbers > 0)
    copy = pickle.loads(pickle.dumps(model))
    for queries in problem.Q, None:
        assert_array_equal(copy.predict_proba(queries), model.predict_proba(queries))
