"""The one measure, against the three that it generalises."""

import numpy as np
import pytest
from scipy import stats

from nearkin import CorrelationSelector, NearkinError

RNG = np.random.default_rng(0)
N = 20_000
CODES = RNG.integers(3, size=N)
NUMBERS = (CODES == 1) + RNG.normal(size=N)
LEVELS = np.where(RNG.random(N) < 0.4, CODES, RNG.integers(5, size=N))


def measure(X, y):
    X = X.reshape(len(y), -1)
    return CorrelationSelector(groups=["all"] * X.shape[1]).fit(X, y).correlations_["all"]


def test_numbers_give_pearsons_r_whatever_its_sign():
    X = RNG.normal(size=(N, 3)) + np.outer(NUMBERS, [0.0, -0.5, 0.05])
    selector = CorrelationSelector().fit(X, NUMBERS)
    expected = {f"x{i}": abs(np.corrcoef(X[:, i], NUMBERS)[0, 1]) for i in range(3)}
    assert selector.correlations_ == pytest.approx(expected)
    assert selector.support_.tolist() == [False, True, False]


def test_a_number_and_a_category_give_the_correlation_ratio_either_way():
    means = np.bincount(CODES, NUMBERS) / np.bincount(CODES)
    ratio = means[CODES].std() / NUMBERS.std()
    assert measure(NUMBERS, CODES) == pytest.approx(ratio, abs=1e-3)
    assert measure(np.eye(3)[CODES], NUMBERS) == pytest.approx(measure(NUMBERS, CODES))
    assert CorrelationSelector(target="numbers").fit(NUMBERS[:, None], CODES).correlations_ == {
        "x0": pytest.approx(0, abs=0.02)
    }


def test_two_categories_give_cramers_v():
    v = stats.contingency.association(stats.contingency.crosstab(LEVELS, CODES).count)
    assert measure(np.eye(5)[LEVELS], CODES) == pytest.approx(v, abs=1e-3)
    assert measure(np.eye(3)[CODES], CODES) == pytest.approx(1)


@pytest.mark.parametrize("y", [NUMBERS[:500], CODES[:500]])
def test_many_levels_do_not_pass_by_their_number(y):
    # Uncorrected, every draw would measure about 0.45. The allowance lets one in twenty through.
    draws = np.random.default_rng(1).integers(100, size=(200, 500))
    assert np.mean([measure(np.eye(100)[levels], y) > 0.10 for levels in draws]) < 0.08
    assert measure(np.eye(500), y) < 0.10


def test_the_strongest_column_stays_when_none_passes():
    X = np.column_stack([np.ones(N), NUMBERS, RNG.normal(size=N)])
    selector = CorrelationSelector(0.99).fit(X, CODES)
    assert selector.support_.tolist() == [False, True, False]
    assert selector.correlations_["x0"] == 0


def test_too_wide_a_group_is_refused():
    with pytest.raises(NearkinError, match="'all' has 2,001 columns"):
        measure(np.eye(3, 2001), CODES[:3])
