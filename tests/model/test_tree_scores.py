"""A view with the scores of boosted trees is a view like any other."""

import numpy as np
import polars as pl
import pytest

import nearkin
from nearkin.model.training import column_candidates
from tests.fuzz import rewrite
from tests.tables import noise, tariff

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

DEAR = pl.when(pl.col("fee") > 1.5).then(pl.lit("dear")).otherwise(pl.lit("cheap"))
TAGS = DEAR + pl.when(pl.col("age") > 0.8).then(pl.lit(";old")).otherwise(pl.lit(""))


def with_trees(table, target="fee", **options):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(column_candidates, "_projections", lambda *_: [])
        model = nearkin.train(table, target, distance="learned", **options)
    assert [view.distance for view in model.summary.settings.views] == ["tree scores"]
    return model


@pytest.fixture
def model():
    return with_trees(tariff(), test=tariff(seed=1))


def test_validation_chooses_them_where_they_help():
    summary = nearkin.train(tariff(), "fee", test=tariff(seed=1)).summary
    assert summary.settings.distance == "tree scores"
    assert summary.scores["r2"] > 0.9


@pytest.mark.parametrize(("target", "options"), [(DEAR, {}), (TAGS, {"multi_label": ";"})])
def test_they_serve_classes_and_label_sets(target, options):
    known, new = (tariff(seed=seed).with_columns(fee=target) for seed in (0, 1))
    assert with_trees(known, test=new, **options).summary.scores["accuracy"] > 0.94


def test_random_labels_score_like_chance_in_tuning_too():
    summary = with_trees(noise(600, 4), "y").summary
    assert summary.scores["accuracy"] == pytest.approx(0.5, abs=0.06)
    assert max(summary.curves[-1].scores) < 0.58


def test_the_prediction_is_the_vote_of_the_rows_shown(model):
    new = tariff(5, seed=2)
    for shown, predicted in zip(model.explain(new), model.predict(new)["prediction"], strict=True):
        assert sum(each.share * each.label for each in shown.neighbors) == pytest.approx(predicted)
        assert all(each.label == tariff()["fee"][each.id] for each in shown.neighbors)


def test_the_scores_part_of_a_distance_goes_to_the_columns_that_move_them(model):
    importance = model.summary.importance
    assert set(list(importance)[:2]) == {"age", "miles"}
    assert importance["spare"] < importance["age"] / 4
    for neighbor in model.explain(tariff(1, seed=2))[0].neighbors[:3]:
        assert sum(neighbor.adds.values()) == pytest.approx(neighbor.distance)


def test_voters_still_look_like_the_row_and_the_summary_says_how_much(model):
    plain = nearkin.train(tariff(), "fee", test=tariff(seed=1), distance="plain", k=10)
    assert plain.summary.resemblance.voters == 10
    assert plain.summary.resemblance.distance < model.summary.resemblance.distance < 0.7


def test_resemblance_is_the_distance_to_the_voters_over_that_to_any_row():
    line = pl.DataFrame({"x": np.arange(90) + 0.5, "y": np.arange(90) * 1.5})
    summary = nearkin.train(line, "y", distance="plain", k=1, kind={"x": "number"}).summary
    assert summary.resemblance.distance == pytest.approx(1 / 30, rel=0.05)


def test_a_saved_model_answers_alike_and_a_row_meets_its_copy(model, tmp_path):
    model.save(tmp_path / "model")
    loaded, new = nearkin.load(tmp_path / "model"), tariff(50, seed=2)
    assert loaded.predict(new).equals(model.predict(new))
    assert loaded.summary.resemblance == model.summary.resemblance
    nearest = min(loaded.explain(tariff(), row=7)[0].neighbors, key=lambda each: each.distance)
    assert (nearest.id, nearest.distance) == (7, 0)


@pytest.mark.parametrize(
    ("key", "change"),
    [
        ("columns", lambda array: array + 10**9),
        ("columns", lambda array: -1 - array),
        ("thresholds", lambda array: array[1:]),
        ("thresholds", lambda array: array * np.nan),
        ("values", lambda array: array[:, :, :2].copy()),
        ("values", lambda array: array.astype(np.float64)),
    ],
)
def test_altered_trees_are_refused(model, tmp_path, key, change):
    def alter(header, tensors):
        space = header["state"]["predictor"]["views"][0]["table"]["space"]
        name = space["transform"]["forest"][key]
        tensors[name] = change(tensors[name])

    model.save(tmp_path / "model")
    rewrite(tmp_path / "model", alter)
    with pytest.raises(nearkin.NearkinError, match="its parts do not fit together"):
        nearkin.load(tmp_path / "model")


def test_corrected_rows_change_the_answer_for_rows_like_them_alone():
    known = tariff().with_columns(fee=DEAR)
    model = with_trees(known, test=known[:20], k=10)
    corner = (pl.col("age") > 0.6) & (pl.col("miles") < 0.4) & (pl.col("zone") == "north")
    model.relabel(known.with_row_index().filter(corner)["index"].to_list(), "cheap")
    row = {"age": 0.8, "miles": 0.2, "spare": 0.5, "other": 0.5}
    asked = [row | {"zone": "north"}, row | {"zone": "west"}]
    assert model.predict(asked)["prediction"].to_list() == ["cheap", "dear"]


@pytest.mark.parametrize("n_zones", [4, 300])
def test_a_new_class_at_a_new_level_is_learned_from_ten_examples(n_zones, tmp_path):
    zones = pl.format("z{}", pl.int_range(pl.len()) % n_zones)
    known, new = (tariff(900, seed).with_columns(fee=DEAR, zone=zones) for seed in (0, 1))
    model = with_trees(known, test=new, kind={"zone": "category"})
    before = model.predict(new)["prediction"]
    free = tariff(60, seed=2).with_columns(
        pl.col("age", "miles") / 5 + 1, zone=pl.lit("abroad"), fee=pl.lit("free")
    )
    model.add(free[:10])
    model.save(tmp_path / "model")
    model = nearkin.load(tmp_path / "model")
    assert (model.predict(free[10:])["prediction"] == "free").mean() > 0.9
    assert (model.predict(new)["prediction"] == before).mean() > 0.97
