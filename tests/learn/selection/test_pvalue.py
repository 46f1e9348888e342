"""Backward elimination, against the plain loop over statsmodels' fits."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.stats import chi2

from nearkin import NearkinError, PValueSelector

RNG = np.random.default_rng(0)
N = 400
LEVELS = RNG.integers(4, size=(2, N))
X = np.column_stack([RNG.normal(size=(N, 6)), *np.eye(4)[LEVELS]])
GROUPS = np.array([*"abcdef", *["colour"] * 4, *["shape"] * 4])
NUMBERS = X[:, 0] + 0.3 * X[:, 1] + (LEVELS[0] == 2) + RNG.normal(size=N)
CODES = np.digitize(NUMBERS, [-0.5, 1.0])

both_tests = pytest.mark.parametrize("y", [NUMBERS, CODES], ids=["ols", "likelihood_ratio"])


def f_test(full, reduced):
    return sm.OLS(NUMBERS, full).fit().compare_f_test(sm.OLS(NUMBERS, reduced).fit())[1]


def likelihood_ratio(full, reduced):
    big, small = (sm.MNLogit(CODES, columns).fit(disp=False) for columns in (full, reduced))
    return chi2.sf(2 * (big.llf - small.llf), big.df_model - small.df_model)


def plain_elimination(p_value):
    def columns(names):
        is_first_level = np.isin(np.arange(14), [6, 10])
        return sm.add_constant(X[:, np.isin(GROUPS, list(names)) & ~is_first_level])

    kept = set(GROUPS)
    while True:
        p, name = max((p_value(columns(kept), columns(kept - {name})), name) for name in kept)
        if p <= 0.10:
            return
        kept.remove(name)
        yield name, pytest.approx(p, rel=1e-4)


@pytest.mark.parametrize(("y", "p_value"), [(NUMBERS, f_test), (CODES, likelihood_ratio)])
def test_drops_are_those_of_statsmodels(y, p_value):
    selector = PValueSelector(groups=GROUPS).fit(X, y)
    assert selector.dropped_ == list(plain_elimination(p_value))
    assert set(GROUPS[selector.support_]) == set(GROUPS) - dict(selector.dropped_).keys()
    assert {"a", "b", "colour"} <= set(GROUPS[selector.support_])
    assert len(selector.dropped_) >= 3


@pytest.mark.filterwarnings("ignore:The design matrix is rank-deficient")
def test_categories_that_share_a_level_are_tested_on_the_rest():
    shared = LEVELS[0] == 0
    other = np.eye(5)[np.where(shared, 4, LEVELS[1])]
    both = np.column_stack([X[:, 6:10], other])
    selector = PValueSelector(groups=[*"cccc", *"ooooo"]).fit(both, NUMBERS)
    assert selector.dropped_ == [("o", pytest.approx(f_test(both, X[:, 6:10])))]


@both_tests
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_constant_and_collinear_columns_go_first_and_change_nothing_else(y, dtype):
    plain = pd.DataFrame(X[:, :6], columns=[*"abcdef"])
    padded = plain.assign(constant=1e12 / 3, copy=plain["a"]).astype(dtype)
    drops = PValueSelector().fit(padded, y).dropped_
    assert drops[:2] == [("constant", 1.0), ("copy", 1.0)]
    expected = PValueSelector().fit(plain, y).dropped_
    assert drops[2:] == [(name, pytest.approx(p, rel=1e-4)) for name, p in expected]


@both_tests
def test_a_sum_of_columns_in_float32_is_collinear(y):
    columns = np.column_stack([X[:, :2], X[:, 0] + X[:, 1]]).astype(np.float32)
    assert PValueSelector().fit(columns, y).dropped_[0] == ("x1", 1.0)


@pytest.mark.parametrize("y", [3 * X[:, 2] + 1, X[:, 2] > 0, np.digitize(X[:, 2], [-1, 0, 1])])
def test_a_column_that_gives_the_target_away_is_the_one_kept(y):
    assert PValueSelector().fit(X[:, :6], y).get_feature_names_out().tolist() == ["x2"]


@both_tests
def test_more_columns_than_rows(y):
    wide = np.column_stack([np.random.default_rng(1).normal(size=(60, 200)), X[:60, 0]])
    selector = PValueSelector().fit(wide, y[:60])
    assert selector.support_[-1]
    assert selector.support_.sum() <= 30


def test_classes_with_one_row():
    codes = np.concatenate([[3, 4], CODES[2:]])
    assert PValueSelector(0.001).fit(X[:, :6], codes).support_[0]


@both_tests
def test_alpha_at_either_end(y):
    assert PValueSelector(1).fit(X, y).support_.all()
    assert PValueSelector(0).fit(X[:, :6], y).get_feature_names_out().tolist() == ["x0"]


def test_ols_codes_labels_in_sorted_order():
    labels = np.array(["m", "z", "a"])[CODES]
    by_label, by_code = (
        PValueSelector(test="ols").fit(X[:, :6], y) for y in (labels, np.array([1, 2, 0])[CODES])
    )
    assert by_label.dropped_ == by_code.dropped_


def test_too_large_a_fit_is_refused():
    with pytest.raises(NearkinError, match=r"14 columns and 400 classes need 5,586.*correlation"):
        PValueSelector().fit(X, NUMBERS.astype(str))
