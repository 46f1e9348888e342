"""What a model cannot use of a row is said, and what is cheap to send is cheap to store."""

import warnings

import numpy as np
import polars as pl
import pytest

import nearkin
from tests.tables import FIXED, orchard


@pytest.fixture(scope="module")
def model():
    return nearkin.train(orchard(), "fruit", **FIXED)


@pytest.fixture(scope="module")
def slips():
    return orchard(6, seed=1).with_columns(
        colour=pl.Series(["gren", "RED", "gren", None, "purpel", "red"])
    )


SAID = r"'colour' .* in 3 rows: 'gren' \(nearest known: 'green'\), 'purpel' \(.* 'purple'\)"


def test_an_unseen_level_is_named_with_its_count_and_the_nearest_known(model, slips):
    for ask in (model.predict, model.explain):
        with pytest.warns(UserWarning, match=SAID):
            ask(slips)
    (said,) = model.evaluate(slips).warnings
    assert "'gren'" in said
    assert said in nearkin.train(orchard(), "fruit", test=slips, **FIXED).summary.warnings
    with pytest.warns(UserWarning, match=SAID):
        nearkin.train(orchard(), "fruit", **FIXED).add(slips)


def test_so_is_one_in_the_column_of_same_and_in_an_estimator(slips):
    with pytest.warns(UserWarning, match="no eligible"), pytest.warns(UserWarning, match=SAID):
        nearkin.train(orchard(), "fruit", same="colour", **FIXED).predict(slips)
    estimator = nearkin.AutoKNNClassifier(**FIXED).fit(orchard().drop("fruit"), orchard()["fruit"])
    with pytest.warns(UserWarning, match=SAID):
        estimator.predict(slips.drop("fruit"))


def test_known_levels_and_gaps_bring_no_warning(model, slips):
    with warnings.catch_warnings(action="error"):
        assert len(model.predict(slips[[1, 3, 5]])) == 3


def test_a_row_of_nothing_but_a_label_is_not_stored():
    model = nearkin.train(orchard(), "fruit", **FIXED)
    row = orchard(1, seed=1).row(0, named=True)
    blank = dict.fromkeys(row) | {"fruit": "pear"}
    with pytest.raises(nearkin.NearkinError, match="No row has a value in any of 'weight'"):
        model.add([blank])
    with pytest.warns(UserWarning, match="no values.*not added: 1"):
        assert model.add([blank, row]) == [201]


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(("distance", "rounds"), [("learned", 1), ("learned", 8), ("plain", 1)])
def test_new_levels_cost_little_more_than_rows_of_known_ones(distance, rounds, tmp_path):
    more = orchard(2000, seed=1)
    novel = more.with_columns(colour=pl.Series([f"hue {n}" for n in range(len(more))]))
    model = nearkin.train(orchard(), "fruit", distance=distance, k=5, vote="distance")
    model.save(tmp_path / "trained")
    for name, rows in {"known": more, "novel": novel}.items():
        model = nearkin.load(tmp_path / "trained")
        for part in rows.iter_slices(len(rows) // rounds):
            model.add(part)
        model.save(tmp_path / name)
    assert (tmp_path / "novel").stat().st_size < 3 * (tmp_path / "known").stat().st_size
    loaded = nearkin.load(tmp_path / "novel")
    assert np.array_equal(loaded.predict(novel[:50])["prediction"], novel[:50]["fruit"])
    assert loaded.explain(novel, row=3)[0].neighbors[0].id == 203
