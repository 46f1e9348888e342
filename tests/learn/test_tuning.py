import numpy as np
import pytest

from nearkin import KNeighborsClassifier
from nearkin.learn.inner_cv import InnerCV
from nearkin.learn.scores import SCORES
from nearkin.learn.splits import forward_folds, grouped_folds, merge_groups
from nearkin.learn.tasks import Classification
from nearkin.learn.tuning import rules_to_try, simplest_best, try_rules
from nearkin.learn.voters import Voters


def trials_on(rows, classes, groups, ties="fair"):
    voters = Voters(Classification(classes.max() + 1), classes, np.ones(len(rows)), ties)
    copies = np.unique(rows, axis=0, return_inverse=True)[1]
    cv = InnerCV.of(voters, groups, copies, None, seed=0)
    rules = rules_to_try(cv, SCORES["accuracy"], None, None)
    neighborhoods = cv.search(rows, "manhattan", rules[0].k)
    return list(try_rules(cv, neighborhoods, rules, SCORES["accuracy"]))


@pytest.mark.parametrize("ties", ["first", "fair"])
def test_one_search_scores_each_rule_as_leave_one_out_does(ties):
    rng = np.random.default_rng(0)
    rows, classes = rng.integers(3, size=(90, 3)).astype(float), rng.integers(3, size=90)
    for trial in trials_on(rows, classes, np.arange(90), ties):
        rule = trial.rule
        alone = KNeighborsClassifier(
            rule.k, weights=rule.vote, bandwidth=rule.bandwidth, metric="manhattan", ties=ties
        )
        assert trial.score == alone.fit(rows, classes).score(None, classes)


def test_a_validation_row_never_meets_its_own_group():
    rng = np.random.default_rng(0)
    rows, classes = rng.normal(size=(100, 3)).repeat(3, axis=0), rng.integers(2, size=100).repeat(3)
    assert max(trial.score for trial in trials_on(rows, classes, np.arange(300))) == 1
    assert max(trial.score for trial in trials_on(rows, classes, np.arange(100).repeat(3))) < 0.65


def test_among_level_rules_the_smoothest_wins():
    classes = np.arange(200) % 2
    rows = np.random.default_rng(0).normal(size=(200, 2)) + 50 * classes[:, None]
    best = simplest_best(trials_on(rows, classes, np.arange(200)))
    assert (best.score, best.rule.k, best.rule.vote) == (1, 30, "uniform")


def test_folds_test_each_row_once_keep_groups_whole_and_share_out_rare_classes():
    groups = np.random.default_rng(0).integers(300, size=1000)
    classes = (groups < 20).astype(int)
    folds = grouped_folds(groups, Classification(2), classes, 5, seed=0)
    assert sorted(np.concatenate([fold.test for fold in folds])) == list(range(1000))
    for fold in folds:
        assert not set(groups[fold.train]) & set(groups[fold.test])
        assert 180 < len(fold.test) < 220
        assert classes[fold.test].any()


def test_the_past_predicts_the_future():
    times = np.random.default_rng(0).integers(40, size=500).astype(float)
    folds = forward_folds(times, 5, 0.5)
    assert len(folds) == 5
    assert all(times[fold.train].max() < times[fold.test].min() for fold in folds)
    assert forward_folds(np.ones(9), 5, 0.5) == []


def test_groups_merge_through_chains():
    merged = merge_groups(np.array([0, 0, 1, 1, 2]), np.array([0, 1, 1, 2, 3]))
    assert merged.tolist() == [0, 0, 0, 0, 1]
