import numpy as np
import polars as pl
import pytest

import nearkin
from tests.tables import FIXED, orchard, tagged

NEW = tagged(150, seed=1)
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture(scope="module")
def model():
    return nearkin.train(tagged(), "tags", multi_label=";")


def test_each_label_is_predicted_from_its_own_threshold(model):
    found, scores = model.predict(NEW, probabilities=True), model.evaluate(NEW).scores
    assert scores["micro_f1"] > 0.95 > 0.6 > model.summary.baseline["micro_f1"]
    assert scores["accuracy"] == (found["prediction"] == found["tags"]).mean()
    for each in model.summary.classes:
        reached = found[f"probability_{each.label}"] >= each.threshold
        assert found["prediction"].filter(reached).str.contains(each.label).all()


def test_a_threshold_is_for_one_label_or_for_all(model):
    assert (model.predict(NEW, threshold=1e-9)["prediction"] == "billing;delivery;login").all()
    one = model.predict(NEW, positive="login", threshold=1e-9)["prediction"]
    assert one.str.contains("login").all()
    assert one.str.contains("billing").mean() < 0.6


def test_a_table_learns_its_distance_and_an_empty_cell_has_no_label():
    tags = pl.concat_str(
        pl.when(pl.col("weight") > 140).then(pl.lit("heavy")),
        pl.when(pl.col("colour") == "red").then(pl.lit("red")),
        separator=" | ",
        ignore_nulls=True,
    )
    known, new = (orchard(400, seed).with_columns(tags=tags) for seed in (0, 1))
    model = nearkin.train(known, "tags", multi_label="|", distance="learned")
    assert any("count as having no label" in each for each in model.summary.warnings)
    assert (model.predict(new)["prediction"] == new["tags"].str.replace(" \\| ", "|")).mean() > 0.93


@pytest.mark.parametrize(
    "respelled",
    [
        pl.col("tags").str.split(";").list.reverse().list.join(" ; ") + ";",
        pl.col("tags") + ";" + pl.col("tags"),
        pl.col("tags").str.split(";"),
    ],
)
def test_order_padding_repeats_and_lists_do_not_matter(respelled):
    clean, messy = (
        nearkin.train(each, "tags", multi_label=";", **FIXED).predict(NEW)
        for each in (tagged(90), tagged(90).with_columns(respelled))
    )
    assert messy.equals(clean)


def test_the_voters_shares_give_each_labels_share(model):
    for explanation, said in zip(
        model.explain(NEW[:10]), model.predict(NEW[:10])["prediction"], strict=True
    ):
        assert explanation.prediction == said
        assert sum(each.share for each in explanation.neighbors) == pytest.approx(1)
        for label in explanation.vote:
            holders = (n for n in explanation.neighbors if label.label in n.label.split(";"))
            assert sum(each.share for each in holders) == pytest.approx(label.share)


def test_it_is_edited_saved_exported_and_trained_again(model, tmp_path):
    model.save(tmp_path / "m")
    edited = nearkin.load(tmp_path / "m")
    plants = [f"water my orchid number {n}" for n in range(10, 18)]
    ids = edited.add({"message": plants, "tags": ["plants;Billing"] * 8})
    edited.relabel([0, 1], ["login;plants", ""])
    edited.remove(2)
    edited.save(tmp_path / "m")
    edited = nearkin.load(tmp_path / "m")
    rows = dict(edited.rows()["id", "tags"].rows())
    assert (rows[0], rows[1], rows[ids[0]], 2 in rows) == (
        "login;plants",
        "",
        "billing;plants",
        False,
    )
    assert edited.predict(["water the orchid"])["prediction"][0] == "billing;plants"
    assert edited.retrain().predict(["water the orchid"])["prediction"][0] == "billing;plants"
    assert len(edited.summary.classes) == 4


def test_sets_abstention_and_runners_up(model):
    found = model.predict(NEW, coverage=0.9, max_error=0.2, top=2, neighbors=1)
    rows = found["tags", "prediction_set"].rows()
    assert np.mean([all(t in given for t in tags.split(";")) for tags, given in rows]) > 0.87
    assert (found["prediction"] != found["tags"]).filter(~found["abstain"]).mean() < 0.2
    assert not found["prediction"].str.contains(found["prediction_2"]).any()


def test_a_label_that_the_model_lacks_counts_as_missed(model):
    scored = model.evaluate(NEW.with_columns(pl.col("tags") + ";urgent"))
    assert (scored.scores["accuracy"], scored.classes[-1].label) == (0, "urgent")
    assert "no label 'urgent'" in scored.warnings[-1]


def test_the_audit_finds_wrong_tags():
    table = tagged()
    table[1, "tags"] = "login" if table["tags"][1] != "login" else "billing"
    found = nearkin.audit(table, "tags", multi_label=";", distance="plain")
    assert found["label_doubt"].arg_max() == 1


@pytest.mark.parametrize(
    ("classes", "separator"),
    [
        (["a", "b", "a;b", "c", "b;c"], ";"),
        (["bug", "ui", "bug, ui"], ","),
        (["New York", "San Jose", "San Diego"], None),
        (["tools/hand", "tools/power", "toys/soft"], None),
    ],
)
def test_a_target_that_looks_like_tags_gets_a_warning(classes, separator):
    table = orchard(60).with_columns(y=pl.Series(classes * 20)[:60])
    told = [w for w in nearkin.train(table, "y", **FIXED).summary.warnings if "multi_label" in w]
    assert [f"`multi_label={separator!r}`" in each for each in told] == [True] * bool(separator)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"multi_label": True}, "what parts the labels"),
        ({"multi_label": ";", "bins": [1]}, "cannot go with"),
        ({"multi_label": ";", "cost": {("login", "billing"): 2}}, "one class in each row"),
        ({"multi_label": ";", "objective": "log_loss"}, "micro_f1"),
    ],
)
def test_what_does_not_suit_several_labels_is_refused(options, message):
    with pytest.raises(nearkin.NearkinError, match=message):
        nearkin.train(tagged(60), "tags", **options)
