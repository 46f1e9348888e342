"""What the report says, against plain recomputation."""

from datetime import date

import numpy as np
import polars as pl
import pytest
from sklearn.datasets import make_blobs

import nearkin
from nearkin.model.summary import ClassScore
from nearkin.report.abbreviations import abbreviated
from nearkin.report.columns import Correlations
from nearkin.report.confusion import Confusion
from nearkin.report.decision_plots import calibration_points
from nearkin.report.distributions import distribution
from nearkin.report.phrases import cell_writer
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
    assert (spread.counts.sum(), spread.note) == (500, "1 far value not drawn: 1,000,000,000,000")
    spread = distribution(pl.Series([-9999, *range(900), *range(5000, 5005)]), "number")
    assert spread.note == "6 far values not drawn: -9,999; 5,000 to 5,004"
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


def test_a_large_confusion_matrix_keeps_the_classes_that_are_mixed_up():
    classes = [ClassScore(f"c{n}", 1, 1, 1, 9, {f"c{n}": 9}) for n in range(149)]
    confusion = Confusion.of([*classes, ClassScore("last", 1, 0.2, 0.3, 9, {"c99": 7, "last": 2})])
    assert confusion.labels[-2:] == ["c99", "last"]
    assert confusion.counts[-2:, -2:].tolist() == [[9, 0], [7, 2]]
    assert confusion.commonest == [("last", "c99", 7)]


@pytest.mark.parametrize(
    "names",
    [
        [f"how satisfied were you with the {what} of the visit" for what in ("cost", "speed")],
        [f"the_card_payment_was_{no}recognised_by_the_customer" for no in ("", "not_")],
        [f"QuarterlyRevenue{a}For{b}RegionInThousands" for a in "XY" for b in ("North", "South")],
        [f"{'x' * 50}{middle}{'x' * 50}" for middle in "abc"],
        [f"{'一二三四五' * 4}{end}" for end in "六七"],
        [f"temperature of the water in degrees {e}" for e in ("> 30", "< 30", "+10", "-10")],
        ["one two three four five six seven", "one two three four five seven six"],
        ["a\x00b", "a\x01b", "a  c", "a c"],
    ],
)
def test_long_names_are_told_apart(names):
    short = abbreviated(names, 22)
    assert len({" ".join(each.split()) for each in short}) == len(names)
    assert max(map(len, short)) <= 25
    assert "#" not in "".join(short) or names[0][0] in "oa"


def test_a_shortened_name_keeps_its_negation_and_a_short_one_is_whole():
    names = ["balance_after_a_cash_deposit_is_not_updated_in_the_app", "top_up", "top_up"]
    long, *others = abbreviated(names, 24)
    assert "not_updated" in long
    assert others == names[1:]


def test_numbers_have_one_format_but_for_years():
    written = [cell_writer(pl.Series(each))(each[0]) for each in ([1647, 90], [1998.0, 2007.0])]
    assert written == ["1,647", "1998"]
    write = cell_writer(pl.Series([0.5]))
    assert list(map(write, (517249 / 3, 0.9978, -0.0, None))) == ["172,416", "0.9978", "0", "–"]
    write = cell_writer(pl.Series([-122.5, -122.4]))
    assert (write(-122.419508), write(-122.4 - 1 / 30)) == ("-122.419508", "-122.433333")


def test_calibration_goes_by_tenths_and_joins_those_with_few_rows():
    said = np.repeat([0.05, 0.15, 0.55, 0.95], [100, 5, 15, 30])
    chances, rates = calibration_points(said, said > 0.5)
    assert (chances, rates) == (pytest.approx([0.05, 0.45, 0.95]), [0, 0.75, 1])
