"""What holds for both selectors."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.sparse import csr_matrix
from sklearn import config_context
from sklearn.utils.estimator_checks import parametrize_with_checks

from nearkin import CorrelationSelector, NearkinError, PValueSelector

RNG = np.random.default_rng(0)
X = np.column_stack([RNG.normal(size=(300, 3)), np.eye(3)[RNG.integers(3, size=300)], [7.1] * 300])
GROUPS = ["a", "b", "c", "kind", "kind", "kind", "constant"]
NUMBERS = X[:, 1] + 2 * X[:, 3] + RNG.normal(size=300)
CODES = np.digitize(NUMBERS, [0, 1.5])

both = pytest.mark.parametrize("selector", [CorrelationSelector, PValueSelector])


def figures(selector, X, y):
    fitted = selector(groups=GROUPS).fit(X, y)
    return fitted.correlations_ if selector is CorrelationSelector else dict(fitted.dropped_)


@parametrize_with_checks([CorrelationSelector(), PValueSelector()])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@both
def test_row_order_class_names_units_and_sparsity_change_nothing(selector):
    order, names = RNG.permutation(300), np.array(["z", "a", "m"])
    for y, renamed in ((CODES, names[CODES]), (NUMBERS, 1e9 - 1e3 * NUMBERS)):
        expected = pytest.approx(figures(selector, X, y), rel=1e-4)
        assert figures(selector, X[order], renamed[order]) == expected
        assert figures(selector, X * np.logspace(-9, 9, 7), y) == expected
        assert figures(selector, X + 1e7, y) == expected
        assert figures(selector, csr_matrix(X), y) == expected


@both
@pytest.mark.parametrize("library", [pd, pl])
def test_frames_keep_their_names(selector, library):
    frame = library.DataFrame({"noise": X[:, 6], "signal": X[:, 1]})
    with config_context(transform_output=library.__name__):
        assert list(selector().fit_transform(frame, NUMBERS).columns) == ["signal"]


@both
@pytest.mark.parametrize(
    ("X", "y"),
    [
        (np.ones((9, 3)), NUMBERS[:9]),
        (np.ones((9, 3)), CODES[:9]),
        (X, np.full(300, 2.5)),
        (X, ["only"] * 300),
        (X[:2], ["a", "b"]),
        (X[:9], [*"abcdefghi"]),
    ],
)
@pytest.mark.filterwarnings("error")
def test_a_column_is_kept_when_there_is_nothing_to_learn(selector, X, y):
    assert selector().fit_transform(X, y).shape[1] >= 1


@pytest.mark.parametrize(
    ("values", "are_classes"),
    [
        (["low", "high", "mid"], True),
        ([True, False], True),
        ([-1, 1], True),
        ([0, 1, 2], True),
        ([0.0, 1.0, 2.0], True),
        ([3, 4, 5, 6], False),
        ([0, 1, 5], False),
        (range(150), False),
        ([0.5, 1.5, 2.5], False),
    ],
)
def test_what_auto_takes_for_classes(values, are_classes):
    y = np.resize(values, 300)
    assert (CorrelationSelector().fit(X, y).target_ == "classes") == are_classes
    assert (PValueSelector().fit(X, y).test_ == "likelihood_ratio") == are_classes


@both
@pytest.mark.parametrize(
    ("arguments", "X", "y", "message"),
    [
        ({"groups": ["a"]}, X, CODES, "one label for each column"),
        ({}, X * np.nan, CODES, "NaN"),
        ({}, X[:1], CODES[:1], "two or more rows"),
        ({}, X[:3], np.array(["a", None, "b"]), "Give every row a target"),
        ({}, X[:3], pd.Series(["a", None, "b"], dtype="string"), "rows that have no target"),
    ],
)
def test_refusals(selector, arguments, X, y, message):
    with pytest.raises(NearkinError, match=message):
        selector(**arguments).fit(X, y)


@pytest.mark.parametrize(
    "selector",
    [
        PValueSelector(5),
        PValueSelector(test="wald"),
        CorrelationSelector(-0.1),
        CorrelationSelector(target="labels"),
    ],
)
def test_bad_parameters(selector):
    with pytest.raises(NearkinError, match="is not valid"):
        selector.fit(X, CODES)
