"""What the report says, against plain recomputation."""

from datetime import date

import numpy as np
import polars as pl
import pytest
from sklearn.datasets import make_blobs

import nearkin
from nearkin.model.summary import ClassScore
from nearkin.report.columns import Correlations
from nearkin.report.distributions import distribution
from nearkin.report.mistakes import Confusion, worst_mistakes
from nearkin.report.phrases import shortened
from nearkin.report.tasks import PARTS
from nearkin.report.tsne import lay_out
from tests.tables import FIXED, orchard


def test_correlations_use_the_rows_that_each_pair_shares():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(200, 4)) @ rng.normal(size=(4, 4)) * [1, 1e-9, 1, 1e100] + [
        0,
        0,
        1e9,
        0,
    ]
    values[rng.random(values.shape) < 0.3] = np.nan
    found = Correlations.of(dict(zip("abcd", values.T, strict=True)), last_is_target=False)
    for (i, j), r in np.ndenumerate(found.matrix):
        pair = values[:, [i, j]]
        assert r == pytest.approx(np.corrcoef(pair[~np.isnan(pair).any(axis=1)].T)[0, 1], abs=1e-6)


def test_columns_that_never_meet_have_no_correlation():
    apart = {"a": np.array([1, 2, np.nan, np.nan]), "b": np.array([np.nan, np.nan, 1, 2])}
    assert np.isnan(Correlations.of(apart, last_is_target=False).matrix[0, 1])


def test_a_wide_heat_map_keeps_the_target_and_what_goes_with_it():
    columns = {f"x{n}": row for n, row in enumerate(np.random.default_rng(0).random((500, 300)))}
    found = Correlations.of(columns | {"y": columns["x321"] - columns["x7"]}, last_is_target=True)
    assert {"x7", "x321", "y"} <= set(found.names)
    assert (len(found.names), found.candidates) == (16, 500)


def test_means_are_by_class_and_led_by_the_feature_that_differs_most():
    fruit = orchard()
    facts = PARTS["classify"].data(nearkin.train(fruit, "fruit", **FIXED)._state)
    assert [means.name for means in facts.means] == ["weight", "price", "shelf"]
    weight = pl.col("weight")
    expected = fruit.group_by("fruit").agg(weight.mean(), error=weight.std() / pl.len().sqrt())
    names, means, errors = expected.sort("fruit")
    assert list(facts.means[0].places) == list(names)
    np.testing.assert_allclose([facts.means[0].means, facts.means[0].errors], [means, errors])
    assert facts.target.spread.counts == dict(fruit["fruit"].value_counts().rows())


def test_wine_is_described_by_its_raw_scores(wine_files):
    facts = PARTS["classify"].data(nearkin.train(wine_files, "quality", bins="5,7", **FIXED)._state)
    assert [means.name for means in facts.means[:3]] == ["alcohol", "density", "volatile acidity"]
    assert list(facts.means[0].places) == [3, 4, 5, 6, 7, 8, 9]
    assert facts.correlations.names[-2:] == ["alcohol", "quality"]
    assert facts.correlations.matrix[-1, -2] == pytest.approx(0.4443, abs=1e-4)


@pytest.mark.parametrize(
    "values",
    [
        np.arange(1000) % 47,
        np.linspace(-1e-7, 1e-7, 100),
        1e15 + np.arange(100),
        pl.date_range(date(2020, 1, 1), date(2021, 1, 1), eager=True),
    ],
)
def test_a_histogram_counts_every_value(values):
    assert distribution(pl.Series(values), "number").counts.sum() == len(values)


def test_what_a_distribution_leaves_out_is_counted():
    spread = distribution(pl.Series([*range(500), 10**12, None]), "number")
    assert (spread.counts.sum(), spread.note) == (500, "1 far value not drawn")
    levels = distribution(pl.Series(list("aaabcdefghijj")), "category")
    assert (sum(levels.counts.values()), levels.note) == (11, "2 rows in 2 more not drawn")


def test_the_map_follows_the_metric_and_repeats():
    directions, classes = make_blobs(150, 5, centers=3, cluster_std=0.3, random_state=0)
    points = directions * 10 ** np.random.default_rng(0).uniform(-3, 3, size=(150, 1))
    places = lay_out(points, "cosine")
    assert places.min() > 0
    assert places.max() < 1
    _, nearby = nearkin.Index(places).search(None, 10)
    assert (classes[nearby] == classes[:, None]).mean() > 0.98
    np.testing.assert_array_equal(places, lay_out(points, "cosine"))


def test_a_mistake_is_listed_once_and_without_its_own_copies():
    fruit = orchard()
    fruit = fruit.with_columns(fruit["fruit"].scatter(fruit["weight"].arg_max(), "plum"))
    first, *others = worst_mistakes(
        nearkin.train(pl.concat([fruit, fruit]), "fruit", **FIXED)._state
    )
    rows = [int(each.name.removeprefix("row ")) % len(fruit) for each in (first, *others)]
    assert len(set(rows)) == len(rows)
    assert fruit["weight"].arg_max() in rows
    for row, mistake in zip(rows, (first, *others), strict=True):
        assert mistake.truth == fruit["fruit"][row] != mistake.predicted
        assert row not in [each.id % len(fruit) for each in mistake.explanation.neighbors]


def test_a_mistake_in_the_test_data_may_have_a_new_label():
    tested = orchard(3, seed=1).with_columns(fruit=pl.lit("quince"))
    mistakes = list(worst_mistakes(nearkin.train(orchard(), "fruit", test=tested, **FIXED)._state))
    assert {(each.name, each.truth) for each in mistakes} == {
        (f"test row {row}", "quince") for row in range(3)
    }


def test_a_large_confusion_matrix_keeps_the_classes_that_are_mixed_up():
    classes = [ClassScore(f"c{n}", 1, 1, 1, 9, {f"c{n}": 9}) for n in range(149)]
    confusion = Confusion.of([*classes, ClassScore("last", 1, 0.2, 0.3, 9, {"c99": 7, "last": 2})])
    assert confusion.labels[-2:] == ["c99", "last"]
    assert confusion.counts[-2:, -2:].tolist() == [[9, 0], [7, 2]]
    assert confusion.commonest == [("last", "c99", 7)]


def test_a_long_label_keeps_both_ends():
    assert shortened("comp.sys.ibm.pc.hardware", 12) == "comp.s…dware"
    assert shortened("一二三四五六七八九十", 12) == "一二三…九十"
    assert shortened("a\nb\x00", 12) == "a b\ufffd"
