"""The printed score must hold on new rows, and chance must play no hidden part."""

import numpy as np
import polars as pl
import pytest

import nearkin
from tests.tables import FIXED, noise, orchard


def warned(summary, words):
    return any(words in warning for warning in summary.warnings)


@pytest.mark.parametrize(
    ("select", "distance"),
    [("pvalue", "auto"), ("correlation", "plain"), ("forward", "plain"), ("none", "learned")],
)
def test_random_labels_score_like_chance_though_every_row_is_tripled(select, distance):
    table = pl.concat([noise(160, 12)] * 3)
    summary = nearkin.train(table, "y", select=select, distance=distance).summary
    assert summary.duplicates == 320
    assert summary.scores["accuracy"] == pytest.approx(0.5, abs=0.1)
    assert warned(summary, "baseline")


def test_copies_get_a_score_of_their_own_and_the_flag_says_which_tuning_serves():
    table = pl.concat([noise(150, 4)] * 3)
    strict = nearkin.train(table, "y", **FIXED).summary
    assert strict.scores == strict.scores_on_new_rows
    assert strict.scores["accuracy"] < 0.6 < 0.99 < strict.scores_with_copies["accuracy"]
    loose = nearkin.train(table, "y", distance="plain", copies="ignore").summary
    assert loose.scores == loose.scores_with_copies
    assert loose.scores_on_new_rows["accuracy"] < 0.6 < 0.9 < loose.scores["accuracy"]
    assert nearkin.train(noise(150, 4), "y", **FIXED).summary.scores_with_copies is None


def test_groups_stop_a_subject_from_predicting_itself():
    subjects = noise(80, 3).with_row_index("subject")
    visits = pl.concat([subjects.with_columns(pl.col("x0") + visit / 1000) for visit in range(5)])
    leaky = nearkin.train(visits, "y", drop="subject", copies="ignore", distance="plain").summary
    honest = nearkin.train(visits, "y", group="subject", distance="plain").summary
    assert honest.scores["accuracy"] < 0.65 < 0.95 < leaky.scores["accuracy"]
    assert "each group kept together" in honest.split.description


def test_time_stops_the_future_from_predicting_the_past():
    rng = np.random.default_rng(0)
    day = np.arange(400)
    table = pl.DataFrame({"day": day, "x": day + rng.random(400), "y": day * 2 + rng.random(400)})
    table = table.sample(fraction=1, shuffle=True, seed=0)
    assert nearkin.train(table, "y", drop="day", **FIXED).summary.scores["mae"] < 4
    summary = nearkin.train(table, "y", time="day", **FIXED).summary
    assert (summary.split.kind, summary.split.scored_rows) == ("time", 200)
    assert summary.scores["mae"] > 30


def test_test_data_takes_precedence_and_its_copies_are_counted():
    known = orchard()
    tested = pl.concat([known[:10], orchard(40, seed=1)])
    model = nearkin.train(known, "fruit", test=tested, **FIXED)
    split = model.summary.split
    assert (split.kind, split.scored_rows, split.crossing_copies) == ("test", 50, 10)
    assert model.summary.scores == model.evaluate(tested).scores


def test_large_data_is_scored_on_a_held_out_part_and_then_stored_whole():
    table = noise(12_000, 2)
    model = nearkin.train(table, "y", **FIXED)
    assert (model.summary.split.kind, model.summary.split.scored_rows) == ("held_out", 2400)
    assert model.evaluate(table).scores["accuracy"] == 1


@pytest.mark.parametrize("target", ["fruit", "price"])
def test_a_column_that_gives_the_target_away_is_named(target):
    table = orchard()
    assert not nearkin.train(table, target, **FIXED).summary.warnings
    leak = pl.col("price") * 1.2 if target == "price" else pl.col("fruit") + " crate"
    summary = nearkin.train(table.with_columns(receipt=leak), target, **FIXED).summary
    assert [warning.split(" alone")[0] for warning in summary.warnings] == ["The column 'receipt'"]


def test_a_class_with_one_row_works_and_is_called_rare():
    odd = orchard(1, seed=1).with_columns(fruit=pl.lit("quince"))
    model = nearkin.train(pl.concat([orchard(), odd]), "fruit", **FIXED)
    assert warned(model.summary, "Too rare to score reliably: 'quince'")
    assert model.predict(odd)["prediction"].to_list() == ["quince"]


def test_a_balanced_objective_weights_the_rare_class_up():
    rng = np.random.default_rng(0)
    rare = rng.random(800) < 0.08
    table = pl.DataFrame({"x": rng.normal(size=800) + 1.5 * rare, "y": rare})
    plain = nearkin.train(table, "y", distance="plain").summary
    balanced = nearkin.train(table, "y", distance="plain", objective="balanced_accuracy").summary
    assert balanced.scores["balanced_accuracy"] > plain.scores["balanced_accuracy"] + 0.1
    assert balanced.settings.class_weights["true"] > 3 * balanced.settings.class_weights["false"]


@pytest.mark.parametrize("select", ["pvalue", "correlation", "forward"])
def test_selection_drops_noise_and_is_compared_on_the_same_folds(select):
    table = orchard(400).hstack(noise(400, 10).drop("y"))
    summary = nearkin.train(table, "fruit", select=select, **FIXED).summary
    everything = nearkin.train(table, "fruit", **FIXED).summary
    assert {"weight", "colour"} <= set(summary.features)
    assert len(summary.features) <= 9
    assert summary.selection.scores_with_all_columns == everything.scores
    assert summary.scores["accuracy"] > everything.scores["accuracy"]


def test_the_same_seed_gives_the_same_file(tmp_path):
    for name in "ab":
        nearkin.train(orchard(), "fruit", seed=3).save(tmp_path / name)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()


@pytest.mark.parametrize("vote", ["uniform", "distance"])
@pytest.mark.parametrize("target", ["label", "amount"])
def test_row_order_and_class_names_change_no_prediction_even_among_ties(vote, target):
    rng = np.random.default_rng(0)
    grid = pl.DataFrame(rng.integers(4, size=(500, 4)) / 10, orient="row")
    labels = rng.choice(["a", "b", "c"], 300, p=[0.4, 0.33, 0.27])
    values = labels if target == "label" else rng.normal(size=300)
    table, new = grid[:300].with_columns(y=values), grid[300:]
    settings = FIXED | {"k": 4, "vote": vote}
    expected = nearkin.train(table, "y", **settings).predict(new)["prediction"]

    other = table[rng.permutation(300)]
    if target == "label":
        renaming = {"a": "z", "b": "y", "c": "x"}
        other, expected = (
            other.with_columns(pl.col("y").replace(renaming)),
            expected.replace(renaming),
        )
    assert nearkin.train(other, "y", **settings).predict(new)["prediction"].equals(expected)


@pytest.mark.parametrize("target", ["fruit", "price"])
def test_an_innocent_column_is_no_leak_however_the_rows_are_ordered(target):
    table = orchard().select("colour", pl.col(target).alias("twin"), target).sort(target)
    table = table.with_columns(shelf=orchard()["shelf"])
    warnings = nearkin.train(table, target, **FIXED).summary.warnings
    assert [each.split()[2] for each in warnings if "away" in each] == ["'twin'"]
