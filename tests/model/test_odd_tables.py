"""Legitimate tables that are unlike the usual ones."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import nearkin
from nearkin.model.options import FitOptions, Goal, Roles
from nearkin.model.training.preparation import TrainingData
from nearkin.reading import read_table
from tests.tables import FIXED, messages, noise, orchard


def test_a_column_name_is_never_silently_a_pattern():
    def predictions(name):
        table = pl.DataFrame(
            orchard(60).rename({"shelf": "a"}).to_dict() | {name: noise(60, 1)["x0"]}
        )
        model = nearkin.train(table, "fruit", test=table, select="correlation", distance="learned")
        assert model.explain(table, row=0)[0].neighbors[0].id == 0
        return model.predict(table)["confidence"]

    assert predictions("*").equals(predictions("plain"))
    with pytest.raises(nearkin.NearkinError, match="Rename the column"):
        predictions("^a$")


def test_pandas_columns_can_be_named_by_their_numbers():
    table = pd.DataFrame(noise(40, 3).to_numpy())
    summary = nearkin.train(table, 3, drop=0, **FIXED).summary
    assert (summary.target, summary.features) == ("column_4", ("column_2", "column_3"))


def test_a_dropped_column_cannot_cause_a_refusal():
    table = noise(40, 2).with_columns(when=pl.Series(["03/04/2025", "05/06/2025"] * 20))
    with pytest.raises(nearkin.NearkinError, match="`date_order=`"):
        nearkin.train(table, "y", **FIXED)
    assert nearkin.train(table, "y", drop="when", **FIXED).summary.unused_columns == {
        "when": "dropped"
    }


@pytest.fixture
def survey():
    rng = np.random.default_rng(0)
    table = pl.DataFrame({name: rng.choice(["p", "q"], 300) for name in ("a", "b", "c", "y")})
    return table.with_columns(leak=pl.col("y") + "!")


def test_a_leak_is_found_among_categories_with_few_combinations(survey):
    (warning,) = nearkin.train(survey, "y", **FIXED).summary.warnings
    assert warning.startswith("The column 'leak' alone")


def test_a_row_of_which_nothing_is_known_is_unfamiliar(survey):
    strange = dict.fromkeys(survey.columns, "new")
    assert nearkin.train(survey, "y", **FIXED).predict([strange])["unfamiliar"][0]
    texts = messages().with_columns(pl.col("message").shift(6))
    found = nearkin.train(texts, "topic", distance="plain").predict(
        ["qqq zzz", texts["message"][9]]
    )
    assert found["unfamiliar"].to_list() == [True, False]


def test_copies_do_not_make_every_new_row_unfamiliar():
    model = nearkin.train(pl.concat([orchard()] * 3), "fruit", copies="ignore", **FIXED)
    assert model.predict(orchard(seed=1))["unfamiliar"].mean() < 0.1


def test_one_dominant_group_gets_a_k_that_was_tried_and_a_warning():
    x = np.random.default_rng(0).random(200) * 10
    table = pl.DataFrame({"x": x, "y": np.sin(3 * x), "site": ["big"] * 197 + list("abc")})
    summary = nearkin.train(table, "y", group="site", distance="plain").summary
    assert summary.settings.k <= 3
    assert any("One `group=` holds most" in warning for warning in summary.warnings)


def test_a_constant_truth_has_no_wild_r2():
    table = orchard()
    summary = nearkin.train(table, "price", test=table[:3].with_columns(price=0.1), **FIXED).summary
    assert summary.scores["r2"] == 0
    assert "R² means nothing" in summary.warnings[0]


def test_copies_are_counted_on_all_columns_whatever_was_selected():
    known, new = (noise(100, 3, s).with_columns(flag=pl.col("y") + "!") for s in (0, 1))
    model = nearkin.train(known, "y", select="forward", **FIXED)
    assert model.summary.features == ("flag",)
    assert set(model.summary.unused_columns) == {"x0", "x1", "x2"}
    assert model.evaluate(new).copies == 0


def test_under_chebyshev_the_largest_gap_is_the_whole_distance():
    model = nearkin.train(noise(30, 3), "y", **FIXED | {"metric": "chebyshev"})
    nearest = model.explain(noise(1, 3, seed=1))[0].neighbors[0]
    assert sorted(nearest.adds.values()) == [0, 0, nearest.distance]


def test_vast_ties_thin_the_validation_rows():
    table = noise(6000, 1).with_columns(x0=pl.Series([f"town {n // 2}" for n in range(6000)]))
    read, options = read_table(table, kinds={"x0": "category"}), FitOptions()
    cv = TrainingData.of(read, Goal("y"), Roles(), options).dataset.inner_cv(options)
    assert len(cv.affordable(np.zeros((6000, 1)), "euclidean", 50).rows) < 600
    assert cv.affordable(np.arange(6000.0)[:, None], "euclidean", 50) is cv
