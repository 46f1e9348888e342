"""Rows that come in parts give the estimator that one fit on all of them would."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from nearkin import KNeighborsClassifier, KNeighborsRegressor, NearestNeighbors, NearkinError

RNG = np.random.default_rng(0)
X, Q = RNG.integers(4, size=(90, 3)), RNG.integers(4, size=(30, 3))
# A label that sorts first arrives last, so every code moves.
LABELS = np.array(["m", "z"] * 30 + ["aardvark", "m", "z"] * 10)
WEIGHTS = np.where(np.arange(90) < 20, 1, RNG.integers(3, size=90))
PARTS = [slice(0, 20), slice(20, 21), slice(21, 70), slice(70, 90)]


def in_parts(model, rows, y):
    for part in PARTS:
        assert model.partial_fit(rows[part], y[part], sample_weight=WEIGHTS[part]) is model
    return model


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("class_weight", [None, "balanced", {"m": 0, "z": 2}])
def test_classes(container, class_weight):
    settings = {"ties": "fair", "weights": "distance", "class_weight": class_weight}
    whole = KNeighborsClassifier(**settings).fit(X, LABELS, WEIGHTS)
    model = in_parts(KNeighborsClassifier(**settings), container(X), LABELS)
    assert_array_equal(model.classes_, whole.classes_)
    for queries in (Q, None):
        assert_array_equal(model.predict_proba(queries), whole.predict_proba(queries))
        assert_array_equal(model.kneighbors(queries), whole.kneighbors(queries))


def test_several_numbers():
    y = RNG.normal(size=(90, 2))
    whole = KNeighborsRegressor().fit(X, y, WEIGHTS)
    assert_array_equal(in_parts(KNeighborsRegressor(), X, y).predict(Q), whole.predict(Q))


def test_no_target():
    model = NearestNeighbors().partial_fit(X[:40]).partial_fit(X[40:])
    assert_array_equal(model.kneighbors(), NearestNeighbors().fit(X).kneighbors())


def test_classes_may_be_named_before_they_come():
    model = KNeighborsClassifier(1).partial_fit([[0], [1]], [5, 9], classes=[1, 5, 9])
    assert model.predict_proba([[0]]).tolist() == [[0, 1, 0]]


@pytest.mark.parametrize(
    ("rows", "y"), [([[np.nan, 0, 0]], ["new"]), ([[0, 0]], ["m"]), ([[0, 0, 0]], [3])]
)
def test_a_refused_part_changes_nothing(rows, y):
    model = KNeighborsClassifier().fit(X, LABELS)
    expected = model.predict_proba(Q)
    with pytest.raises(NearkinError):
        model.partial_fit(rows, y)
    assert_array_equal(model.predict_proba(Q), expected)
