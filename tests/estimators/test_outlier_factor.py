"""`LocalOutlierFactor` scores as scikit-learn's does."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn import neighbors
from sklearn.exceptions import NotFittedError

from nearkin import Index, LocalOutlierFactor, NearkinError
from tests.estimators.test_drop_in import pair


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(
    "parameters", [{}, {"contamination": 0.1, "p": 1}, {"n_neighbors": 3, "metric": "cosine"}]
)
def test_scores_and_verdicts(problem, container, parameters):
    X, Q = container(problem.X), container(2 * problem.Q)
    ours, theirs = pair("LocalOutlierFactor", X, novelty=True, **parameters)
    for name in "negative_outlier_factor_", "offset_", "n_neighbors_":
        assert_allclose(getattr(ours, name), getattr(theirs, name))
    for method in "score_samples", "decision_function", "predict":
        assert_allclose(getattr(ours, method)(Q), getattr(theirs, method)(Q), strict=True)
    expected = neighbors.LocalOutlierFactor(**parameters).fit_predict(X)
    assert_array_equal(LocalOutlierFactor(**parameters).fit_predict(X), expected, strict=True)
    assert_array_equal(ours.predict(), expected)


def test_distances_or_an_index_stand_for_the_rows(problem):
    expected = LocalOutlierFactor().fit(problem.X).negative_outlier_factor_
    given = LocalOutlierFactor(metric="precomputed").fit(cdist(problem.X, problem.X))
    for model in given, LocalOutlierFactor().fit(Index(problem.X)):
        assert_allclose(model.negative_outlier_factor_, expected)


def test_novelty_decides_which_methods_exist():
    assert not hasattr(LocalOutlierFactor(novelty=True), "fit_predict")
    for method in "predict", "decision_function", "score_samples":
        assert not hasattr(LocalOutlierFactor(), method)


def test_warnings(problem):
    with pytest.warns(UserWarning, match="greater than the number of rows"):
        assert LocalOutlierFactor().fit(problem.X[:5]).n_neighbors_ == 4
    with pytest.warns(UserWarning, match="Duplicate values"):
        LocalOutlierFactor(2).fit([[0], [0], [0], [1]])


@pytest.mark.parametrize(
    ("parameters", "X", "message"),
    [
        ({"contamination": 0.6}, [[0], [1]], "at most 0.5"),
        ({}, [[0]], "1 sample"),
        ({"metric": "nan_euclidean"}, [[0], [1], [np.nan]], "Row 2 has a defined distance"),
    ],
)
def test_a_refused_fit_leaves_nothing_fitted(parameters, X, message):
    model = LocalOutlierFactor(1, novelty=True, **parameters)
    with pytest.raises(NearkinError, match=message):
        model.fit(X)
    with pytest.raises(NotFittedError):
        model.predict([[0]])
