import json
from collections import Counter
from operator import itemgetter

import numpy as np
import polars as pl
import pytest

import nearkin
from nearkin.cli.findings import show_audit
from nearkin.learn import audit as signs
from nearkin.model import auditing
from nearkin.model.auditing import audit_model, audit_table
from nearkin.model.options import FitOptions, Goal, Roles
from nearkin.model.training import view_search
from nearkin.reading import read_table
from tests.tables import FIXED, messages, noise, orchard


def mixed(n_rows, seed):
    """Rows whose target depends on both the columns and the text, so that it takes two views."""
    table = orchard(n_rows, seed).hstack(messages(n_rows, seed))
    amount = pl.col("price") * 2 + pl.col("topic").rank("dense")
    return table.with_columns(y=amount).drop("topic", "price")


@pytest.mark.parametrize("n_views", [1, 2])
@pytest.mark.parametrize("bins", [None, [4.2, 5.4]])
def test_the_shares_alone_give_the_prediction(n_views, bins, monkeypatch):
    # Which blend wins is not the point here, so the search is made to take the last or the first.
    monkeypatch.setattr(view_search, "simplest_best", itemgetter(-1 if n_views == 2 else 0))
    settings = {"k": 9, "vote": "gaussian"}
    if bins:
        settings["objective"] = "balanced_accuracy"
    known, new = mixed(300, 0).with_columns(w=pl.col("shelf") + 0.5), mixed(25, 1)
    model = nearkin.train(known, "y", bins=bins, sample_weight="w", test=new, **settings)
    assert len(model.summary.settings.views) == n_views

    for explanation, prediction in zip(
        model.explain(new), model.predict(new)["prediction"], strict=True
    ):
        neighbors = explanation.neighbors
        assert sum(each.share for each in neighbors) == pytest.approx(1)
        assert len({each.id for each in neighbors}) == len(neighbors)
        assert explanation.prediction == prediction
        if bins:
            totals = Counter()
            for each in neighbors:
                totals[each.label] += each.share
            assert totals.most_common(1)[0][0] == prediction != explanation.runner_up.label
        else:
            assert sum(each.share * each.label for each in neighbors) == pytest.approx(prediction)


def test_a_neighbor_shows_its_values_and_what_each_column_adds():
    table = pl.DataFrame(
        {
            "name": list("pqrs"),
            "x": [-1, -1, 1, 1],
            "colour": ["red", "blue"] * 2,
            "y": list("aabb"),
        }
    )
    model = nearkin.train(table, "y", id_column="name", **FIXED | {"k": 2, "metric": "manhattan"})
    (explanation,) = model.explain([{"x": -0.5, "colour": "red"}])
    nearest, second = explanation.neighbors
    assert (nearest.id, nearest.values, nearest.agrees) == (
        "p",
        {"x": -1, "colour": "red"},
        ["colour"],
    )
    assert (nearest.distance, nearest.share, nearest.adds) == (0.5, 0.75, {"x": 0.5, "colour": 0})
    assert (second.id, explanation.runner_up.id) == ("r", "r")


def test_a_text_shows_its_shared_terms_and_a_unanimous_vote_still_has_a_runner_up():
    model = nearkin.train(messages(), "topic", **FIXED | {"k": 1})
    (explanation,) = model.explain(["zebra invoice refund"])
    assert set(explanation.neighbors[0].shared_terms) == {"invoice", "refund"}
    assert (explanation.runner_up.label != "billing", explanation.runner_up.share) == (True, 0)


@pytest.fixture(scope="module")
def classifier():
    return nearkin.train(orchard(6000), "fruit", **FIXED | {"k": 30})


def test_confidence_is_calibrated(classifier):
    found = classifier.predict(orchard(5000, seed=1))
    right = found["prediction"] == found["fruit"]
    for rows in (found["confidence"] < 0.8, found["confidence"] >= 0.8):
        assert right.filter(rows).mean() == pytest.approx(
            found["confidence"].filter(rows).mean(), abs=0.04
        )


@pytest.mark.parametrize("coverage", [0.5, 0.9, 0.97])
def test_sets_cover_and_are_never_empty(classifier, coverage):
    found = classifier.predict(orchard(4000, seed=1), coverage=coverage)
    sets = list(map(json.loads, found["prediction_set"]))
    assert [labels[0] for labels in sets] == found["prediction"].to_list()
    covered = np.mean([fruit in labels for fruit, labels in zip(found["fruit"], sets, strict=True)])
    accuracy = (found["prediction"] == found["fruit"]).mean()
    assert coverage - 0.02 < covered < max(coverage, accuracy) + 0.02


def test_abstaining_keeps_the_error_down(classifier):
    found = classifier.predict(orchard(4000, seed=1), max_error=0.05)
    answered = found.filter(~pl.col("abstain"))
    assert 0.02 < (answered["prediction"] != answered["fruit"]).mean() < 0.065
    assert 0.4 < len(answered) / len(found) < 0.95


def test_intervals_cover_and_widen_where_the_neighbors_disagree():
    rng = np.random.default_rng(0)
    x = rng.random(4000)
    table = pl.DataFrame({"x": x, "y": x + rng.normal(size=4000) * np.where(x < 0.5, 0.05, 1)})
    found = nearkin.train(table[:2000], "y", distance="plain").predict(table[2000:], coverage=0.9)
    assert found["y"].is_between(found["lower"], found["upper"]).mean() == pytest.approx(
        0.9, abs=0.025
    )
    widths = found["upper"] - found["lower"]
    assert widths.filter(found["x"] > 0.5).mean() > 3 * widths.filter(found["x"] < 0.5).mean()


def test_a_rate_that_too_few_rows_support_is_said_to_be_so():
    model = nearkin.train(orchard(60), "fruit", **FIXED)
    with pytest.warns(UserWarning, match="Only 60 rows .* `coverage=`"):
        assert len(json.loads(model.predict(orchard(1), coverage=0.999)["prediction_set"][0])) == 3
    with pytest.raises(nearkin.NearkinError, match="between 0 and 1"):
        model.predict(orchard(1), coverage=90)
    with pytest.raises(nearkin.NearkinError, match="predicts numbers"):
        nearkin.train(orchard(60), "price", **FIXED).predict(orchard(1), max_error=0.1)


def test_only_strange_rows_are_unfamiliar(classifier):
    new = orchard(1000, seed=1)
    assert classifier.predict(new)["unfamiliar"].mean() < 0.04
    assert classifier.predict(new.with_columns(weight=900.0))["unfamiliar"].all()


@pytest.mark.parametrize("as_if_large", [False, True])
@pytest.mark.parametrize(("target", "wrong"), [("fruit", "pear"), ("price", 9.0)])
def test_the_audit_finds_what_was_planted(target, wrong, as_if_large, monkeypatch):
    if as_if_large:
        monkeypatch.setattr(auditing, "_FEWEST_GROUPS_TO_SHARE_FITS", 0)
    table = orchard(400).sort("weight")
    mislabelled = table[:1].with_columns(
        pl.lit(wrong).alias(target), shelf=0.5, colour=pl.lit("purple")
    )
    copy, clash = table[50:51], table[60:61].with_columns(pl.lit(wrong).alias(target))
    near_copy = table[70:71].with_columns(pl.col("weight") + 0.1)
    outlier, unlabelled = (
        table[200:201].with_columns(shelf=500.0),
        orchard(1, 5).with_columns(pl.lit(None).alias(target)),
    )
    planted = pl.concat([table, mislabelled, copy, clash, near_copy, outlier, unlabelled])
    audit = audit_table(read_table(planted), Goal(target), Roles(), FitOptions(distance="plain"))

    assert audit.rows["id"].to_list() == list(range(406))
    assert {400, 402} <= set(audit.wrong_labels["id"][:6])
    assert audit.rows["suggested"][400] == (
        "plum" if target == "fruit" else pytest.approx(1, abs=0.6)
    )
    assert audit.copies.select("id", "duplicate_of").rows() == [(401, 50), (402, 60)]
    assert audit.clashes["id"].to_list() == [60, 402]
    assert audit.near_copies.select("id", "duplicate_of").rows() == [(403, 70)]
    assert audit.outliers["id"][0] == 404
    assert set(audit.outliers["id"]) <= {404, 400, 0, 1}  # The lightest, and a purple one
    assert (audit.rows["label_doubt"][405], audit.leaks) == (None, ())


@pytest.mark.parametrize("test", [None, noise(9, 3)])
def test_a_model_can_be_audited_from_what_it_keeps(test):
    table = pl.concat([noise(80, 3), noise(80, 3)[:4]])
    audit = audit_model(nearkin.train(table, "y", test=test, **FIXED)._state)
    assert audit.copies["duplicate_of"].to_list() == [0, 1, 2, 3]
    assert audit.rows["label_doubt"].null_count() == (0 if test is None else 84)


def test_the_terminal_shows_a_doubted_amount_in_full(capsys):
    amounts = np.arange(200.0) * 100 + 100_000
    table = pl.DataFrame({"x": amounts / 7, "y": amounts}).with_columns(
        pl.col("y").replace(105_000, 987_654)
    )
    choices = FitOptions(distance="plain")
    show_audit(audit_table(read_table(table), Goal("y"), Roles(), choices))
    shown = capsys.readouterr().out
    assert "987654" in shown
    assert "e+" not in shown


def test_the_terminal_does_not_count_unlabelled_rows_as_audited(capsys):
    table = orchard(60)
    table[3, "fruit"] = None
    show_audit(audit_table(read_table(table), Goal("fruit"), Roles(), FitOptions(distance="plain")))
    assert "Audited 59 rows; left out 1 without a label" in capsys.readouterr().out


@pytest.mark.parametrize("task", ["regress", "classify"])
def test_rates_hold_for_new_rows_that_repeat_stored_features(task):
    def rolls(n_rows, seed):
        rng = np.random.default_rng(seed)
        X = rng.integers(12, size=(n_rows, 3))
        y = X.sum(axis=1) + rng.normal(0, 3, n_rows)
        return pl.DataFrame(X, list("abc")).with_columns(y=y if task == "regress" else y // 8)

    model = nearkin.train(rolls(1500, 0), "y", task=task, distance="plain", vote="distance")
    found = model.predict(rolls(3000, 1), coverage=0.9)
    if task == "regress":
        assert found["y"].is_between(found["lower"], found["upper"]).mean() > 0.87
    else:
        assert np.mean([y in json.loads(s) for y, s in found["y", "prediction_set"].rows()]) > 0.87
        right = (found["y"] == found["prediction"]).mean()
        assert found["confidence"].mean() == pytest.approx(right, abs=0.04)


def test_an_audit_that_shares_its_fits_cannot_guess_random_labels(monkeypatch):
    monkeypatch.setattr(auditing, "_FEWEST_GROUPS_TO_SHARE_FITS", 0)
    options = FitOptions(distance="learned", k=1)
    rows = audit_table(read_table(noise(600, 8)), Goal("y"), Roles(), options).rows
    assert rows["suggested"].null_count() == 0
    assert (rows["suggested"] == rows["label"]).mean() < 0.57


def test_an_index_for_each_class_gives_the_doubts_of_the_filters(monkeypatch):
    rng = np.random.default_rng(0)
    index, classes = nearkin.Index(rng.integers(9, size=(300, 3))), rng.integers(3, size=300)
    asked = index, classes, rng.integers(9, size=(50, 3)), rng.integers(4, size=50)
    expected = signs.nonconformity(*asked)
    monkeypatch.setattr(signs, "_FEWEST_ROWS_APART", 0)
    np.testing.assert_array_equal(signs.nonconformity(*asked), expected)
