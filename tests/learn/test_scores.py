import numpy as np
import pytest
from sklearn import metrics

from nearkin.learn.scores import intervals
from nearkin.learn.tasks import Classification, Regression


def scores_of(task, truth, values):
    return task.scores(task.outcomes(truth, values))


def test_class_scores_are_scikit_learns():
    rng = np.random.default_rng(0)
    truth, shares = rng.integers(4, size=300), rng.dirichlet(np.ones(4), 300)
    predicted = shares.argmax(axis=1)
    assert scores_of(Classification(4), truth, shares) == pytest.approx(
        {
            "accuracy": metrics.accuracy_score(truth, predicted),
            "balanced_accuracy": metrics.balanced_accuracy_score(truth, predicted),
            "macro_f1": metrics.f1_score(truth, predicted, average="macro"),
            "log_loss": metrics.log_loss(truth, 0.99 * shares + 0.01 / 4),
        }
    )


def test_number_scores_are_scikit_learns():
    truth, error = np.random.default_rng(0).normal(size=(2, 300))
    predicted = truth + error / 2
    assert scores_of(Regression(), truth, predicted) == pytest.approx(
        {
            "r2": metrics.r2_score(truth, predicted),
            "rmse": metrics.root_mean_squared_error(truth, predicted),
            "mae": metrics.mean_absolute_error(truth, predicted),
        }
    )


def test_a_class_that_the_model_lacks_is_a_mistake_with_a_finite_loss():
    scores = scores_of(Classification(2), np.array([0, 2]), np.eye(2))
    assert scores["accuracy"] == 0.5
    assert scores["log_loss"] == pytest.approx(-np.log([0.995, 0.005]).mean())


def outcomes_right_where(right):
    return Classification(2).outcomes(np.zeros(len(right), dtype=int), np.eye(2)[1 - right])


def test_the_interval_holds_a_fresh_score_about_as_often_as_it_claims():
    rng = np.random.default_rng(0)
    held = 0
    for seed in range(60):
        outcomes = outcomes_right_where(rng.binomial(1, 0.8, 300))
        low, high = intervals(outcomes, ["accuracy"], np.arange(300), 150, seed)["accuracy"]
        held += np.mean([low <= score <= high for score in rng.binomial(150, 0.8, 200) / 150])
    assert 0.92 < held / 60 < 0.98


def test_copies_do_not_narrow_the_interval():
    right = np.random.default_rng(0).binomial(1, 0.8, 200)
    once = intervals(outcomes_right_where(right), ["accuracy"], np.arange(200), 100, 0)
    thrice = intervals(
        outcomes_right_where(right.repeat(3)), ["accuracy"], np.arange(200).repeat(3), 300, 0
    )
    assert thrice["accuracy"] == pytest.approx(once["accuracy"])


def test_a_perfect_score_on_few_rows_still_has_width():
    low, high = intervals(
        outcomes_right_where(np.ones(20, int)), ["accuracy"], np.arange(20), 10, 0
    )["accuracy"]
    assert 0.5 < low < 0.8
    assert high == 1
