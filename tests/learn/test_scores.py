import numpy as np
import pytest
from sklearn import metrics

from nearkin.learn.policy import Policy
from nearkin.learn.probabilities import LogisticCalibrator, Votes
from nearkin.learn.scores import SCORES, intervals
from nearkin.learn.tasks import Classification, MultiLabel, Regression

ACCURACY = {"accuracy": SCORES["accuracy"]}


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
            "roc_auc": metrics.roc_auc_score(truth, shares, multi_class="ovr"),
            "brier": metrics.brier_score_loss(truth, shares),
        }
    )


def two_classes(n_rows, seed):
    """With many equal shares, as a vote gives."""
    rng = np.random.default_rng(seed)
    chances = rng.integers(11, size=n_rows) / 10
    return rng.binomial(1, chances**2), np.column_stack([1 - chances, chances])


@pytest.mark.parametrize("positive", [0, 1])
def test_scores_of_two_classes_are_scikit_learns(positive):
    truth, shares = two_classes(300, 0)
    task = Classification(2, policy=Policy(positive, costs=((1, 0, 5.0),)))
    scores, called = scores_of(task, truth, shares), shares[:, 1] > 1 / 6
    assert scores["roc_auc"] == pytest.approx(metrics.roc_auc_score(truth, shares[:, 1]))
    assert scores["brier"] == pytest.approx(metrics.brier_score_loss(truth, shares[:, 1]))
    assert scores["average_precision"] == pytest.approx(
        metrics.average_precision_score(truth == positive, shares[:, positive])
    )
    assert scores["cost"] == pytest.approx(np.mean(np.where(truth, 5 * ~called, called)))


def test_kappa_follows_the_order_and_not_the_codes():
    rng = np.random.default_rng(0)
    ranks, truth = np.array([2, 0, 3, 1]), rng.integers(4, size=300)
    shares = rng.dirichlet(np.ones(4), 300) + np.eye(4)[truth] / 4
    found = scores_of(Classification(4, tuple(ranks)), truth, shares)["quadratic_kappa"]
    places = ranks[truth], ranks[shares.argmax(axis=1)]
    assert found == pytest.approx(metrics.cohen_kappa_score(*places, weights="quadratic"))


def test_scores_of_several_labels_are_scikit_learns():
    rng = np.random.default_rng(0)
    shares = rng.random((300, 4)) * [1, 0.8, 0.6, 0.4]
    truth = rng.random(shares.shape) < shares
    task = MultiLabel(4, np.unique(truth, axis=0), thresholds=(0.3,) * 4)
    scores = task.scores(task.outcomes(truth, shares, np.zeros(300)))
    assert scores == pytest.approx(
        {
            "micro_f1": metrics.f1_score(truth, shares >= 0.3, average="micro"),
            "macro_f1": metrics.f1_score(truth, shares >= 0.3, average="macro"),
            "accuracy": metrics.accuracy_score(truth, shares >= 0.3),
            "roc_auc": metrics.roc_auc_score(truth, shares),
            "brier": np.mean((truth - shares) ** 2),
        }
    )


@pytest.mark.parametrize("name", ["roc_auc", "average_precision", "quadratic_kappa"])
def test_the_losses_of_a_score_that_is_no_mean_give_its_standard_error(name):
    task = Classification(2, (0, 1))
    score, samples = task.score(name), [task.outcomes(*two_classes(400, n)) for n in range(200)]
    claimed = np.mean([score.losses(each).std() for each in samples]) / 400**0.5
    assert claimed == pytest.approx(np.std([score.of(each) for each in samples]), rel=0.15)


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
        low, high = intervals(outcomes, ACCURACY, np.arange(300), 150, seed)["accuracy"]
        held += np.mean([low <= score <= high for score in rng.binomial(150, 0.8, 200) / 150])
    assert 0.92 < held / 60 < 0.98


def test_copies_do_not_narrow_the_interval():
    right = np.random.default_rng(0).binomial(1, 0.8, 200)
    once = intervals(outcomes_right_where(right), ACCURACY, np.arange(200), 100, 0)
    thrice = intervals(
        outcomes_right_where(right.repeat(3)), ACCURACY, np.arange(200).repeat(3), 300, 0
    )
    assert thrice["accuracy"] == pytest.approx(once["accuracy"])


def test_a_perfect_score_on_few_rows_still_has_width():
    low, high = intervals(outcomes_right_where(np.ones(20, int)), ACCURACY, np.arange(20), 10, 0)[
        "accuracy"
    ]
    assert 0.5 < low < 0.8
    assert high == 1


def test_a_calibrator_trusts_no_row_more_than_the_nearest_that_it_has_seen():
    rng = np.random.default_rng(0)
    distances, shares = rng.uniform(0.6, 1, 900), rng.random((900, 1))
    truth = rng.random((900, 1)) < np.where(distances[:, None] < 0.8, shares, 0.5)
    votes = Votes(truth, shares, distances, np.ones(900))
    fitted = LogisticCalibrator.fit(votes, np.array([0.5]), exclusive=False, favours=False)
    copy, nearest, far = fitted.probabilities(np.full((3, 1), 0.8), np.array([0, 0.6, 1]))[:, 0]
    assert copy == nearest > far + 0.1
