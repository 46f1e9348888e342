"""The estimators that look within a radius, and the two graph functions."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import neighbors as theirs

import nearkin
from nearkin import NearkinError, RadiusNeighborsClassifier, RadiusNeighborsRegressor
from tests.estimators.test_drop_in import assert_same, pair

every_vote = pytest.mark.parametrize("weights", ["uniform", "distance", lambda d: 1 / (1 + d)])


@every_vote
@pytest.mark.filterwarnings("ignore:Outlier label")
@pytest.mark.parametrize("outlier_label", ["most_frequent", "cedar", "none"])
@pytest.mark.parametrize("n_outputs", [1, 2])
def test_classes(problem, weights, outlier_label, n_outputs):
    y = np.column_stack([problem.labels, problem.labels[::-1]]) if n_outputs > 1 else problem.labels
    parameters = {"weights": weights, "outlier_label": outlier_label}
    ours, expected = pair("RadiusNeighborsClassifier", problem.X, y, **parameters)
    assert ours.outlier_label_ == expected.outlier_label_
    for Q in problem.Q, problem.X[:9], None:
        assert_same(ours.predict_proba(Q), expected.predict_proba(Q))
        assert_same(ours.predict(Q), expected.predict(Q))


@every_vote
@pytest.mark.filterwarnings("ignore:One or more samples")
@pytest.mark.parametrize("shape", [(120,), (120, 1), (120, 2)])
def test_numbers(problem, weights, shape):
    y = np.resize(problem.numbers, shape)
    ours, expected = pair("RadiusNeighborsRegressor", problem.X, y, weights=weights)
    for Q in problem.Q, problem.Q + 99, None:
        assert_same(ours.predict(Q), expected.predict(Q))


def test_batches_change_nothing(problem, monkeypatch):
    model = RadiusNeighborsRegressor(3).fit(problem.X, problem.numbers)
    expected = model.predict(None)
    monkeypatch.setattr("nearkin.estimators.radius._ENTRIES_PER_BATCH", 300)
    assert_array_equal(model.predict(None), expected)


def test_a_weight_is_a_number_of_copies(problem):
    copies = np.arange(120) % 3
    weighted = RadiusNeighborsRegressor(3).fit(problem.X, problem.numbers, copies)
    repeated = problem.X.repeat(copies, axis=0), problem.numbers.repeat(copies)
    assert_allclose(
        weighted.predict(problem.Q), RadiusNeighborsRegressor(3).fit(*repeated).predict(problem.Q)
    )
    assert copies[np.concatenate(weighted.radius_neighbors(problem.Q)[1])].all()


def test_a_query_with_no_neighbours_is_never_passed_over():
    X, y, Q = [[0], [1]], [5, 6], [[0], [9]]
    with pytest.raises(NearkinError, match=r"query 1\. Raise radius"):
        RadiusNeighborsClassifier().fit(X, y).predict(Q)
    with pytest.warns(UserWarning, match="not in training classes"):
        assert RadiusNeighborsClassifier(outlier_label=-1).fit(X, y).predict(Q).tolist() == [5, -1]
    with pytest.warns(UserWarning, match="1 of the predictions are NaN"):
        assert_array_equal(RadiusNeighborsRegressor().fit(X, y).predict(Q), [5.5, np.nan])


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"radius": -1}, "radius=-1"),
        ({"weights": "gaussian"}, "'uniform', 'distance' or a function"),
        ({"weights": lambda distances: 1}, "a number for each distance"),
        ({"weights": lambda distances: 0 * distances}, "zero weights"),
        *(({"outlier_label": label}, "does not suit y") for label in ("odd", 0.5, [1, 2], [[1]])),
    ],
)
def test_refusals(parameters, message):
    with pytest.raises(NearkinError, match=message):
        RadiusNeighborsClassifier(**parameters).fit([[0], [1]], [5, 6]).predict([[0]])


@pytest.mark.parametrize("mode", ["distance", "connectivity"])
def test_the_transformer(problem, mode):
    ours, expected = pair("RadiusNeighborsTransformer", problem.X, mode=mode, radius=1.5)
    assert_same(*(each.transform(problem.Q).sorted_indices() for each in (ours, expected)))
    assert_array_equal(ours.get_feature_names_out(), expected.get_feature_names_out())


@pytest.mark.parametrize(
    ("name", "reach"), [("kneighbors_graph", 3), ("radius_neighbors_graph", 2)]
)
@pytest.mark.parametrize("mode", ["distance", "connectivity"])
@pytest.mark.parametrize("include_self", [False, True, "auto"])
def test_the_graph_functions(problem, name, reach, mode, include_self):
    options = {"mode": mode, "include_self": include_self, "p": 1}
    expected = getattr(theirs, name)(problem.X, reach, **options).sorted_indices()
    for X in (
        problem.X,
        nearkin.NearestNeighbors(p=1).fit(problem.X),
        nearkin.Index(problem.X, "l1"),
    ):
        assert_same(getattr(nearkin, name)(X, reach, **options).sorted_indices(), expected)


def test_a_graph_refuses_an_estimator_that_cannot_give_it(problem):
    with pytest.raises(NearkinError, match="the estimator has p=1"):
        nearkin.kneighbors_graph(nearkin.NearestNeighbors(p=1).fit(problem.X), 2)
    with pytest.raises(NearkinError, match="not one of nearkin's"):
        nearkin.kneighbors_graph(theirs.NearestNeighbors().fit(problem.X), 2)
