import polars as pl
import pytest

import nearkin
from tests.promises.old_models import FOLDER
from tests.promises.test_old_models import opened
from tests.tables import FIXED, orchard

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
NEW = orchard(40, seed=9)


def crates(n_rows, seed=0):
    return orchard(n_rows, seed).with_columns(
        crate=pl.Series([f"{seed}{n:04}" for n in range(n_rows)]),
        boxes=1 + pl.row_index().cast(int) % 3,
        farm=pl.Series([f"farm {n % 12}" for n in range(n_rows)]),
    )


def test_the_rows_come_back_as_they_went_in():
    table = crates(60)
    model = nearkin.train(table, "fruit", id_column="crate", sample_weight="boxes", **FIXED)
    assert model.rows().columns[0] == "crate"
    assert model.rows().select(table.columns).equals(table)


def test_a_column_named_id_is_not_taken_for_ours():
    table = orchard(60).rename({"shelf": "ID"})
    rows = nearkin.train(table, "fruit", kind={"ID": "number"}, **FIXED).rows()
    assert (rows["nearkin_id"].to_list(), rows["ID"].equals(table["ID"])) == ([*range(60)], True)


@pytest.mark.parametrize(
    "options",
    [
        {"target": "fruit", "group": "farm", "cost": {("pear", "apple"): 4}, "seed": 3},
        {"target": "fruit", "order": "plum,apple,pear", "objective": "quadratic_kappa", "k": 7},
        {"target": "price", "time": "picked", "same": "colour", "select": "forward"},
        {"target": "price", "bins": [1.2, 1.6], "select": "correlation", "vote": "uniform"},
    ],
    ids=lambda options: ",".join(options),
)
def test_retraining_is_training_on_the_corrected_rows(options, tmp_path):
    options = options | {"id_column": "crate", "sample_weight": "boxes", "distance": "plain"}
    model, label = nearkin.train(crates(150), **options), "pear"
    if options["target"] == "price":
        label = 1.75
    model.add(crates(30, seed=1))
    model.remove("00003")
    model.relabel("00005", label)
    model.save(tmp_path / "m")
    corrected = pl.concat([crates(150), crates(30, seed=1)])
    corrected[5, options["target"]] = label
    fresh = nearkin.train(corrected.filter(pl.col("crate") != "00003"), **options)

    retrained, new = nearkin.load(tmp_path / "m").retrain(), crates(40, seed=9)
    assert not retrained.summary.is_stale
    assert retrained.summary.scores == pytest.approx(fresh.summary.scores)
    assert retrained.predict(new, neighbors=2).equals(fresh.predict(new, neighbors=2))
    assert nearkin.train(model.rows(), **options).summary.scores == fresh.summary.scores


def test_positions_stay_ids_and_are_not_used_again():
    model = nearkin.train(orchard(60), "fruit", **FIXED)
    model.remove([0, 59])
    assert model.retrain().rows()["id"].to_list() == [*range(1, 59)]
    assert model.add(NEW[:1]) == [60]


def test_a_class_with_no_rows_left_is_gone():
    model = nearkin.train(orchard(), "fruit", cost={("plum", "pear"): 3}, **FIXED)
    model.remove(model.rows().filter(fruit="plum")["id"])
    assert [each.label for each in model.retrain().summary.classes] == ["apple", "pear"]


def test_a_failed_retraining_changes_nothing():
    model = nearkin.train(orchard(), "fruit", **FIXED)
    model.relabel(model.rows()["id"], "pear")
    with pytest.raises(nearkin.NearkinError, match="only one class"):
        model.retrain()
    assert len(model.summary.classes) == 3


def test_rows_that_another_writer_adds_meanwhile_are_kept(tmp_path):
    nearkin.train(orchard(), "fruit", **FIXED).save(path := tmp_path / "m")
    slow, quick = nearkin.load(path).retrain(), nearkin.load(path)
    quick.add(NEW)
    quick.save(path)
    slow.save(path)
    assert nearkin.load(path).summary.rows == 240


def test_format_1_has_rough_probabilities_until_it_is_retrained(recwarn):
    model, queries, _ = opened(1, "classes")
    with pytest.warns(UserWarning, match=r"rough.*model\.retrain"):
        found = model.predict(queries, probabilities=True, top=2, neighbors=1)
    assert found.select(pl.sum_horizontal("^probability_.*$"))[:, 0].to_list() == pytest.approx(
        [1] * len(queries)
    )
    assert found["confidence"].equals(model.predict(queries)["confidence"])
    dear = model.predict(queries, positive="dear", threshold=1e-6)["prediction"]
    assert set(dear) == {"dear"}

    ids, objective = model.rows()["crate"], model.summary.objective
    assert model.retrain().rows()["crate"].equals(ids)
    assert (model.summary.objective, model.summary.selection.method) == (objective, "correlation")
    recwarn.clear()
    model.predict(queries, probabilities=True)
    assert not [each for each in recwarn if "rough" in str(each.message)]


@pytest.mark.parametrize("kind", ["numbers", "text", "edited"])
def test_format_1_is_exported_and_retrained(kind, tmp_path):
    model = nearkin.load(FOLDER / "format-1" / f"{kind}.nearkin")
    rows = model.rows()
    model.retrain().save(tmp_path / "m")
    assert nearkin.load(tmp_path / "m").rows().equals(rows)


def test_an_export_of_bins_by_name_can_be_scored_and_added():
    bins = {"bins": [1.2, 1.6], "labels": "low,mid,high"}
    model = nearkin.train(orchard(), "price", **bins, **FIXED)
    model.relabel(0, "high")
    rows = model.rows()
    assert (model.evaluate(rows).rows, model.evaluate(rows).warnings) == (200, ())
    assert model.add(rows[:2]) == [200, 201]
    with pytest.raises(nearkin.NearkinError, match="give `order=`"):
        nearkin.train(rows, "price", **bins)


def test_what_an_added_row_leaves_open_is_told(recwarn):
    model = nearkin.train(orchard(), "fruit", order="plum,apple,pear", time="picked", **FIXED)
    model.add(NEW[:3].drop("picked").with_columns(fruit=pl.lit("grape")))
    told = " ".join(str(each.message) for each in recwarn)
    assert "'picked' has no value in 3 added rows" in told
    assert "'grape' now counts as the highest class" in told
