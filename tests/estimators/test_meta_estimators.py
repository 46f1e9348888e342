"""Inside other estimators, ours give what scikit-learn's do."""

import numpy as np
import pytest
from imblearn.ensemble import BalancedBaggingClassifier
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn import config_context, ensemble, multiclass, multioutput, neighbors
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.linear_model import RANSACRegressor
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.semi_supervised import SelfTrainingClassifier

import nearkin
from nearkin import KNeighborsClassifier, KNeighborsRegressor, NeighborsSearchCV

SEEDED = {"n_estimators": 3, "random_state": 0}
AROUND_CLASSIFIERS = {
    "bagging": lambda knn: ensemble.BaggingClassifier(knn, **SEEDED),
    "few rows": lambda knn: ensemble.BaggingClassifier(knn, max_samples=6, **SEEDED),
    "pasting": lambda knn: ensemble.BaggingClassifier(
        knn, bootstrap=False, max_samples=0.5, max_features=2, **SEEDED
    ),
    "bagged pipeline": lambda knn: ensemble.BaggingClassifier(make_pipeline(knn), **SEEDED),
    "balanced bagging": lambda knn: BalancedBaggingClassifier(knn, **SEEDED),
    "voting": lambda knn: ensemble.VotingClassifier([("knn", knn)], voting="soft"),
    "stacking": lambda knn: ensemble.StackingClassifier([("knn", knn)], cv=2),
    "calibrated": lambda knn: CalibratedClassifierCV(knn, cv=2),
    "one against the rest": multiclass.OneVsRestClassifier,
    "self-training": SelfTrainingClassifier,
    "pipeline": lambda knn: make_pipeline(StandardScaler(), knn),
    "grid": lambda knn: GridSearchCV(knn, {"n_neighbors": [1, 7]}, cv=2),
}
AROUND_REGRESSORS = {
    "bagging": lambda knn: ensemble.BaggingRegressor(knn, **SEEDED),
    "boosting": lambda knn: ensemble.AdaBoostRegressor(knn, **SEEDED),
    "voting": lambda knn: ensemble.VotingRegressor([("knn", knn)]),
    "stacking": lambda knn: ensemble.StackingRegressor([("knn", knn)], cv=2),
    "ransac": lambda knn: RANSACRegressor(knn, min_samples=30, max_trials=4, random_state=0),
    "target": lambda knn: TransformedTargetRegressor(knn, func=np.arcsinh, inverse_func=np.sinh),
    "outputs": multioutput.MultiOutputRegressor,
    "chain": multioutput.RegressorChain,
}


@pytest.fixture(params=[False, True], ids=["plain", "routed"])
def routing(request):
    with config_context(enable_metadata_routing=request.param):
        yield request.param


@pytest.mark.parametrize(("k", "bags", "seed", "expected"), [(2, 1, 1, 3), (5, 10, 0, 6.2)])
def test_a_row_drawn_twice_takes_two_places(routing, k, bags, seed, expected):
    y = np.array([0, 1, 3, 7, 15, 31])
    bag = ensemble.BaggingRegressor(KNeighborsRegressor(k), bags, random_state=seed)
    assert_allclose(bag.fit(y[:, None], y).predict([[6]]), [expected])


@pytest.mark.filterwarnings("ignore:y contains no unlabeled samples")
@pytest.mark.parametrize("name", AROUND_CLASSIFIERS)
def test_around_a_classifier(problem, routing, name):
    y = np.unique(problem.labels, return_inverse=True)[1]
    if name == "self-training":
        y[::3] = -1
    ours, theirs = (
        AROUND_CLASSIFIERS[name](home.KNeighborsClassifier()).fit(problem.X, y)
        for home in (nearkin, neighbors)
    )
    assert_allclose(ours.predict_proba(problem.Q), theirs.predict_proba(problem.Q), atol=1e-9)


@pytest.mark.parametrize("name", AROUND_REGRESSORS)
def test_around_a_regressor(problem, routing, name):
    y = np.c_[problem.numbers, problem.weights] if name in ("outputs", "chain") else problem.numbers
    ours, theirs = (
        AROUND_REGRESSORS[name](home.KNeighborsRegressor()).fit(problem.X, y)
        for home in (nearkin, neighbors)
    )
    assert_allclose(ours.predict(problem.Q), theirs.predict(problem.Q), atol=1e-9)


def test_a_weighted_bag_has_the_same_out_of_bag_answers(problem):
    ours, theirs = (
        ensemble.BaggingRegressor(
            home.KNeighborsRegressor(weights="distance"), 30, oob_score=True, random_state=0
        ).fit(problem.X, problem.numbers, sample_weight=problem.weights / problem.weights.mean())
        for home in (nearkin, neighbors)
    )
    assert_allclose(ours.oob_prediction_, theirs.oob_prediction_)


def test_precomputed_distances_are_bagged_as_their_rows_are(problem):
    X, Q, y = problem.X, problem.Q, problem.numbers
    given = ensemble.BaggingRegressor(KNeighborsRegressor(metric="precomputed"), **SEEDED)
    measured = ensemble.BaggingRegressor(KNeighborsRegressor(), **SEEDED)
    assert_allclose(given.fit(cdist(X, X), y).predict(cdist(Q, X)), measured.fit(X, y).predict(Q))


def test_whole_weights_from_anyone_else_multiply_votes(routing):
    y, weights = np.array([0, 1, 3, 7, 15, 31]), np.array([1, 0, 1, 2, 1, 1])
    X, knn = y[:, None], KNeighborsRegressor(2)
    if routing:
        knn.set_fit_request(sample_weight=True).set_score_request(sample_weight=True)
    step = "sample_weight" if routing else "kneighborsregressor__sample_weight"
    fitted = [
        KNeighborsRegressor(2).fit(X, y, weights),
        make_pipeline(knn).fit(X, y, **{step: weights}),
        GridSearchCV(knn, {}, cv=2).fit(X, y, sample_weight=weights),
        NeighborsSearchCV(knn, {}, cv=2).fit(X, y, sample_weight=weights),
    ]
    assert_allclose([each.predict([[6]]) for each in fitted], (7 * 2 + 3) / 3)


def test_boosting_weights_the_votes(problem):
    boosted = ensemble.AdaBoostClassifier(KNeighborsClassifier(), **SEEDED)
    first, second, *_ = boosted.fit(problem.X, problem.labels).estimators_
    assert_array_equal(first.kneighbors(problem.Q), second.kneighbors(problem.Q))
    assert not np.allclose(first.predict_proba(problem.Q), second.predict_proba(problem.Q))
