from dataclasses import replace

import numpy as np
import pytest
from scipy.sparse import csr_array

from nearkin.learn.boosting.bins import Bins
from nearkin.learn.boosting.booster import Booster, Examples, best_length
from nearkin.learn.boosting.forest import Forest
from nearkin.learn.boosting.inputs import Inputs
from nearkin.learn.splits import Fold
from nearkin.learn.tasks import Classification, MultiLabel, Regression
from nearkin.search.kernels.boosting import Histogram, Sample, choose_splits

REGRESSION = Regression()


def random_forest(seed, width=7, n_trees=20, n_levels=4, n_scores=3):
    rng = np.random.default_rng(seed)
    return Forest(
        csr_array(rng.normal(size=(9, width)) * (rng.random((9, width)) < 0.4)),
        rng.integers(9, size=(n_trees, n_levels)),
        rng.normal(size=(n_trees, n_levels)),
        rng.normal(size=(n_trees, n_scores, 2**n_levels)).astype(np.float32),
    )


def walked(forest, row):
    inputs, total = forest.weights @ row, 0.0
    for columns, thresholds, values in zip(*list(vars(forest).values())[1:], strict=True):
        leaf = sum(2**level for level, c in enumerate(columns) if inputs[c] > thresholds[level])
        total = total + values[:, leaf].astype(float)
    return total


def booster_of(rows, targets, task=REGRESSION, n_levels=0, weights=None):
    """Trained on the first three quarters. The last columns are the levels of one category."""
    n_rows, cut = len(targets), len(targets) * 3 // 4
    columns, n_numbers = np.arange(rows.shape[1]), rows.shape[1] - n_levels
    inputs = Inputs.of(rows, np.minimum(columns, n_numbers), columns >= n_numbers)
    weights = np.ones(n_rows) if weights is None else weights
    examples = Examples(inputs, task.tree_loss(targets), weights, np.arange(n_rows))
    return Booster(examples, Fold(np.arange(cut), np.arange(cut, n_rows)), seed=0)


@pytest.mark.parametrize("n_levels", [1, 5, 8])
def test_a_forest_gives_the_bits_of_a_plain_walk_in_any_batch_or_format(n_levels):
    forest = random_forest(0, n_levels=n_levels)
    rng = np.random.default_rng(1)
    rows = rng.normal(size=(600, 7)) * (rng.random((600, 7)) < 0.6)
    scores = forest.scores(rows)
    np.testing.assert_array_equal(scores[::20], [walked(forest, row) for row in rows[::20]])
    np.testing.assert_array_equal(forest.scores(rows[555:556]), scores[555:556])
    np.testing.assert_array_equal(forest.scores(csr_array(rows)), scores)


def test_the_mean_of_forests_gives_the_mean_of_their_scores():
    forests, rows = [random_forest(0), random_forest(1, n_trees=1)], np.eye(7)
    expected = 0.25 * forests[0].scores(rows) + 0.75 * forests[1].scores(rows)
    np.testing.assert_allclose(Forest.mean(forests, [0.25, 0.75]).scores(rows), expected, atol=1e-5)


@pytest.mark.parametrize(
    "change",
    [
        lambda f: {"columns": f.columns + 1},
        lambda f: {"columns": f.columns - 1},
        lambda f: {"columns": f.columns.ravel()},
        lambda f: {"thresholds": f.thresholds[:, 1:]},
        lambda f: {"values": f.values[1:]},
        lambda f: {"values": f.values[:, :0]},
        lambda f: {"values": f.values[:, :, 1:]},
        lambda f: {"weights": f.weights[:, 1:]},
        lambda f: vars(random_forest(0, n_levels=9)),
    ],
)
def test_a_forest_that_would_read_out_of_bounds_is_unsound(change):
    forest = random_forest(0)
    assert forest.is_sound(7)
    assert not replace(forest, **change(forest)).is_sound(7)


@pytest.mark.parametrize("seed", range(5))
def test_each_split_is_the_best_that_trying_them_all_finds(seed):
    rng = np.random.default_rng(seed)
    counts, rows = np.array([2, 9, 16, 5]), np.flatnonzero(rng.random(300) < 0.7)
    bins = rng.integers(counts[:, None], size=(4, 300)).astype(np.uint8)
    slopes, curvatures = rng.normal(size=len(rows)), rng.random(len(rows))
    sample = Sample(rows, slopes.astype(np.float32), curvatures.astype(np.float32))
    room = Histogram(*np.empty((3, 16 * 4), np.float32)), np.empty(len(rows), np.uint8)
    offered, splits = np.tile(np.arange(4), (3, 1)), np.zeros((2, 3), np.int64)
    choose_splits(bins, counts, sample, offered, np.float32(1), *room, splits)

    def gain(leaves):
        return (np.bincount(leaves, slopes) ** 2 / (np.bincount(leaves, curvatures) + 1)).sum()

    leaves = np.zeros(len(rows), int)
    for column, cut in splits.T:
        every = (2 * leaves + (bins[c, rows] > t) for c in range(4) for t in range(counts[c] - 1))
        best = max(map(gain, every))
        leaves = 2 * leaves + (bins[column, rows] > cut)
        assert gain(leaves) == pytest.approx(best, rel=1e-5)


def test_bins_keep_few_values_apart_and_share_out_many():
    rng = np.random.default_rng(0)
    mostly_zeros = rng.random(10_000) * (rng.random(10_000) < 0.05)
    inputs = np.array([np.zeros(10_000), rng.integers(7, size=10_000), mostly_zeros])
    bins = Bins.fit(inputs)
    assert bins.counts[:2].tolist() == [1, 7]
    assert 200 < bins.counts[2] <= 256
    np.testing.assert_array_equal(bins.codes(inputs)[:2], inputs[:2])
    assert (bins.codes(np.full((3, 1), 1e300))[:, 0] == bins.counts - 1).all()


def test_the_kept_forest_has_the_loss_that_was_measured_while_it_grew():
    rows = np.random.default_rng(0).normal(size=(800, 4))
    targets = REGRESSION.standardized(np.sign(rows[:, 0] * rows[:, 1]) + rows[:, 2])
    booster = booster_of(rows, targets)
    length = best_length([booster])
    errors = (booster.forest(length).scores(rows[600:])[:, 0] - targets[600:]) ** 2
    assert errors.sum() == pytest.approx(booster.test_loss(length), rel=1e-3)
    assert errors.mean() < 0.1


def test_no_test_row_has_a_part_in_the_trees():
    rng = np.random.default_rng(0)
    rows = np.hstack([rng.normal(size=(200, 3)), np.eye(30)[rng.integers(30, size=200)]])
    classes = (rows[:, 0] > 1).astype(int)
    altered = np.append(classes[:150], rng.permutation(classes[150:]))
    one, other = (booster_of(rows, y, Classification(2), 30) for y in (classes, altered))
    np.testing.assert_array_equal(one.forest(3).scores(rows), other.forest(3).scores(rows))


def test_noise_stops_the_growth_early():
    rng = np.random.default_rng(0)
    assert best_length([booster_of(rng.normal(size=(800, 5)), rng.normal(size=800))]) <= 2


def test_a_category_of_rare_levels_does_not_give_the_trees_the_targets():
    rng = np.random.default_rng(0)
    values, levels = rng.normal(size=1200), np.eye(600)[rng.integers(600, size=1200)]
    rows, targets = csr_array(np.column_stack([values, levels])), values + rng.normal(size=1200)
    booster = booster_of(rows, targets, n_levels=600)
    assert booster.test_loss(best_length([booster])) / 300 < 0.6  # Half is noise.


def test_heavy_rows_count_for_more():
    rows, targets = np.zeros((400, 1)), np.tile([1.0, -1.0], 200)
    booster = booster_of(rows, targets, weights=np.tile([3.0, 1.0], 200))
    assert booster.forest(10).scores(rows[:1]) == pytest.approx(0.5, abs=0.01)


@pytest.mark.parametrize(("n_classes", "n_scores"), [(1, 1), (2, 1), (5, 5), (300, 8)])
def test_many_classes_share_a_few_scores(n_classes, n_scores):
    signals = Classification(n_classes).tree_loss(np.arange(600) % n_classes).signals
    assert signals.shape == (n_scores, 600)
    assert signals.sum() == (300 if n_classes == 2 else 600)


def test_two_labels_have_a_score_each():
    sets = np.array([[False, False], [True, False], [True, True]])
    assert MultiLabel(2, sets).tree_loss(np.arange(3)).signals.tolist() == [[0, 1, 1], [0, 0, 1]]


def test_many_common_labels_do_not_fill_a_score():
    sets = np.random.default_rng(0).random((600, 80)) < 0.35
    assert MultiLabel(80, sets).tree_loss(np.arange(600)).signals.mean(axis=1).max() < 0.5


def test_a_wide_vector_hides_no_column_after_it():
    rows, owners = np.random.default_rng(0).normal(size=(50, 601)), np.repeat([0, 1], [600, 1])
    assert Inputs.of(rows, owners, np.zeros(601, bool)).of_numbers[:512, -1].sum() == 1


def test_shifts_are_the_scores_of_the_changed_rows_less_their_own():
    forest, rng = random_forest(0), np.random.default_rng(0)
    rows, changes, which = rng.normal(size=(9, 7)), rng.normal(size=(600, 7)), np.arange(600) % 9
    expected = forest.scores(rows[which] + changes) - forest.scores(rows)[which]
    np.testing.assert_array_equal(forest.shifts(rows, which, csr_array(changes)), expected)
