"""What the estimators add to scikit-learn's: weights, Gaussian votes and fair ties."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.utils.class_weight import compute_sample_weight

from nearkin import KNeighborsClassifier, KNeighborsRegressor
from nearkin.estimators import voting

both_ties = pytest.mark.parametrize("ties", ["first", "fair"])


def test_a_sample_weight_multiplies_the_vote():
    model = KNeighborsRegressor(2, weights="distance").fit([[1], [2], [9]], [0, 10, 99], [1, 6, 1])
    assert model.predict([[0]]) == pytest.approx([10 * 3 / (1 + 3)])


def test_the_gaussian_is_as_wide_as_a_multiple_of_the_kth_distance():
    model = KNeighborsRegressor(2, weights="gaussian").fit([[1], [4], [9]], [0, 1, 99])
    near, far = np.exp(-((np.array([1, 4]) / (0.5 * 4)) ** 2) / 2)
    assert model.predict([[0]]) == pytest.approx([far / (near + far)])
    assert model.set_params(bandwidth=1e6).predict([[0]]) == pytest.approx([0.5])


@both_ties
@pytest.mark.parametrize("form", ["dense", "sparse", "precomputed"])
def test_a_row_of_weight_zero_is_absent_and_the_rest_keep_their_numbers(ties, form, problem):
    weights = problem.weights * (np.arange(120) % 3 > 0)
    kept, absent = np.flatnonzero(weights), np.flatnonzero(weights == 0)
    expected = KNeighborsRegressor(ties=ties)
    expected.fit(problem.X[kept], problem.numbers[kept], weights[kept])

    X, Q, metric = {
        "dense": (problem.X, problem.Q, "euclidean"),
        "sparse": (sparse.csr_array(problem.X), sparse.csr_array(problem.Q), "euclidean"),
        "precomputed": (cdist(problem.X, problem.X), cdist(problem.Q, problem.X), "precomputed"),
    }[form]
    model = KNeighborsRegressor(ties=ties, metric=metric).fit(X, problem.numbers, weights)
    assert_allclose(model.predict(Q), expected.predict(problem.Q))
    assert_array_equal(model.kneighbors(Q)[1], kept[expected.kneighbors(problem.Q)[1]])
    assert_array_equal(model.kneighbors_graph(Q).indices, model.kneighbors(Q)[1].ravel())
    assert model.kneighbors_graph().shape == (120, 120)
    assert_allclose(model.predict(None)[kept], expected.predict(None))
    assert_allclose(model.predict(None)[absent], expected.predict(problem.X[absent]))


@pytest.mark.parametrize(
    "class_weight", ["balanced", {"cedar": 7.0}, {"ash": 0}, [{"birch": 2, "cedar": 0.5}]], ids=str
)
def test_a_class_weight_is_a_sample_weight_on_the_class(class_weight, problem):
    asked = class_weight[0] if isinstance(class_weight, list) else class_weight
    by_row = compute_sample_weight(asked, problem.labels)
    model = KNeighborsClassifier(class_weight=class_weight).fit(problem.X, problem.labels)
    expected = KNeighborsClassifier().fit(problem.X, problem.labels, by_row)
    assert model.classes_.tolist() == ["ash", "birch", "cedar"]
    assert_allclose(model.predict_proba(problem.Q), expected.predict_proba(problem.Q))


def test_balanced_classes_have_equal_total_weight(problem):
    weights = problem.weights * (problem.labels != "birch")
    model = KNeighborsClassifier(np.count_nonzero(weights), class_weight="balanced")
    model.fit(problem.X, problem.labels, weights)
    assert_allclose(model.predict_proba(problem.Q[:1]), [[0.5, 0, 0.5]])


def test_each_output_has_its_own_class_weights():
    model = KNeighborsClassifier(2, class_weight=[{0: 3}, {1: 4}]).fit([[0], [1]], [[0, 0], [1, 1]])
    assert_allclose(model.predict_proba([[0]]), [[[0.75, 0.25]], [[0.2, 0.8]]])


def test_class_weight_may_name_a_class_that_a_fold_lacks():
    model = KNeighborsClassifier(2, class_weight={0: 3, 1: 1, 2: 9}).fit([[0], [1]], [0, 1])
    assert_allclose(model.predict_proba([[0]]), [[0.75, 0.25]])


def test_ties_at_the_kth_distance():
    X, y = [[0], [1], [-1], [1]], [0, 30, 60, 90]
    assert KNeighborsRegressor(2).fit(X, y).predict([[0]]) == [15]
    assert KNeighborsRegressor(2, ties="fair").fit(X, y).predict([[0]]) == pytest.approx([30])


@pytest.mark.parametrize(("ties", "winner"), [("first", "far"), ("fair", "near")])
def test_a_level_vote(ties, winner):
    model = KNeighborsClassifier(2, ties=ties).fit([[1], [2]], ["near", "far"])
    assert model.predict([[0]]) == [winner]
    assert model.classes_[model.predict_proba([[0]]).argmax()] == winner


@pytest.mark.parametrize("weights", ["uniform", "distance", "gaussian", lambda d: 1 / (1 + d)])
def test_row_order_changes_no_fair_prediction(weights):
    rng = np.random.default_rng(0)
    X, y, order = rng.integers(3, size=(500, 4)), rng.integers(3, size=500), rng.permutation(500)
    model = KNeighborsClassifier(6, weights=weights, ties="fair")
    expected = model.fit(X, y).predict_proba(None)
    assert_array_equal(model.fit(X[order], y[order]).predict_proba(None), expected[order])


@both_ties
def test_a_function_that_is_infinite_at_zero_gives_exact_matches_the_vote(ties):
    rng = np.random.default_rng(0)
    X, y = rng.integers(4, size=(100, 3)), rng.normal(size=100)
    expected = KNeighborsRegressor(weights="distance", ties=ties).fit(X, y).predict(None)
    with np.errstate(divide="ignore"):
        model = KNeighborsRegressor(weights=np.reciprocal, ties=ties).fit(X, y)
        assert_allclose(model.predict(None), expected)


def test_weights_by_rank_are_shared_within_a_fair_tie():
    model = KNeighborsRegressor(3, weights=lambda d: np.zeros_like(d) + np.r_[6, 3, 1], ties="fair")
    model.fit([[0], [1], [1], [1]], [0, 10, 20, 60])
    assert model.predict([[0]]) == pytest.approx([30 * (3 + 1) / 10])


def test_a_row_is_left_out_by_its_number_not_its_distance():
    model = KNeighborsRegressor(5).fit(np.ones((6, 2)), np.arange(6))
    assert model.kneighbors()[1].tolist() == [[j for j in range(6) if j != i] for i in range(6)]
    assert_allclose(model.predict(None), (15 - np.arange(6)) / 5)


def test_the_callers_arrays_are_neither_kept_nor_changed(problem):
    model = KNeighborsRegressor().fit(problem.X, problem.numbers, problem.weights)
    KNeighborsClassifier(class_weight={"ash": 0}).fit(problem.X, problem.labels, problem.weights)
    assert problem.weights.all()
    before = model.predict(problem.Q), model.predict(None)
    problem.X[:] = problem.numbers[:] = problem.weights[:] = 1
    np.testing.assert_equal((model.predict(problem.Q), model.predict(None)), before)


def test_large_offsets_do_not_blur_near_rows():
    X = np.zeros((32, 16))
    X[:, 0] = 1.8e12 + 10 * np.arange(32)
    distances, rows = KNeighborsRegressor(2).fit(X, X[:, 0]).kneighbors(X[:1] + 73 * np.eye(16)[0])
    assert (rows.tolist(), distances.tolist()) == ([[7, 8]], [[3, 7]])


@both_ties
def test_batch_size_changes_no_bit(ties, problem, monkeypatch):
    model = KNeighborsClassifier(weights="gaussian", ties=ties)
    model.fit(problem.X.round(), problem.labels, problem.weights * (problem.numbers > -1))
    whole = model.predict_proba(None)
    monkeypatch.setattr(voting, "_CELLS_PER_BATCH", 60)
    assert_array_equal(model.predict_proba(None), whole)


@pytest.mark.filterwarnings("ignore:The number of unique classes")
def test_predicting_never_holds_every_querys_probabilities():
    X = np.arange(1000.0)[:, None]
    model = KNeighborsClassifier(1).fit(X, np.arange(1000))
    model.predict(X)
    tracemalloc.start()
    predictions = model.predict(np.tile(X, (20, 1)))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert_array_equal(predictions, np.arange(20_000) % 1000)
    assert peak < 20_000 * 1000 * 8 / 3


@pytest.mark.parametrize(
    "change", [{}, {"weights": "distance"}, {"ties": "fair"}, {"n_neighbors": 1}]
)
@pytest.mark.parametrize("class_weight", [None, "balanced"])
def test_one_row_at_a_time_gets_the_labels_of_a_batch(class_weight, change):
    rng = np.random.default_rng(0)
    X, y = rng.integers(9, size=(260, 2)) / 2, rng.choice(["a", "b", "c"], 200, p=[0.6, 0.2, 0.2])
    model = KNeighborsClassifier(4, class_weight=class_weight)
    model.fit(X[:200], y, rng.choice([0, 0.1, 0.2, 0.3], 200)).predict(X[:1])
    expected = model.set_params(**change).predict(X[200:])
    assert_array_equal(np.concatenate([model.predict(row[None]) for row in X[200:]]), expected)
    with pytest.raises(ValueError, match="NaN"):
        model.predict(np.array([[np.nan, 0]]))
