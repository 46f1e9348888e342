import numpy as np
import polars as pl
import pytest

import nearkin
from tests.tables import FIXED, customers, orchard

SETTINGS = FIXED | {"k": 40, "vote": "uniform", "drop": "chance"}
MISS = {("Yes", "No"): 5}
NEW = customers(3000, seed=1)


@pytest.fixture(scope="module")
def churn():
    return nearkin.train(customers(), "left", **SETTINGS)


def test_costs_come_near_the_best_that_the_true_chances_allow(churn):
    left = (NEW["left"] == "Yes").to_numpy()
    best = np.where(NEW["chance"] > 1 / 6, ~left, 5 * left).mean()
    scored = churn.evaluate(NEW, cost=MISS)
    assert scored.scores["cost"] == pytest.approx(best, rel=0.06)
    assert scored.baseline["cost"] == pytest.approx((NEW["left"] == "No").mean())
    assert "cost" not in churn.evaluate(NEW).scores


def test_a_cost_is_a_threshold_and_confidence_follows_the_answer(churn):
    found = churn.predict(NEW, cost=MISS, probabilities=True)
    assert found.equals(churn.predict(NEW, threshold=1 / 6, probabilities=True))
    assert ((found["prediction"] == "Yes") == (found["probability_Yes"] >= 1 / 6)).all()
    yes = found.filter(prediction="Yes")
    assert yes["confidence"].equals(yes["probability_Yes"])


def test_a_model_keeps_its_decisions_and_a_call_overrides_them(churn, tmp_path):
    nearkin.train(customers(), "left", cost=MISS, **SETTINGS).save(tmp_path / "m")
    costed = nearkin.load(tmp_path / "m")
    assert costed.summary.decisions.costs == (("Yes", "No", 5),)
    assert costed.predict(NEW).equals(churn.predict(NEW, cost=MISS))
    assert costed.predict(NEW, cost={}).equals(churn.predict(NEW))
    assert costed.predict(NEW, threshold=0.7).equals(churn.predict(NEW, threshold=0.7))


def test_among_many_classes_the_answer_is_the_one_of_least_expected_cost():
    model = nearkin.train(orchard(400), "fruit", **FIXED)
    cost = {("plum", "apple"): 9, ("pear", "apple"): 0.5, ("apple", "plum"): 2}
    found, names = model.predict(orchard(300, 1), cost=cost, probabilities=True), model.summary
    names = [each.label for each in names.classes]
    matrix = [[cost.get((truth, said), truth != said) for said in names] for truth in names]
    expected = found.select(f"probability_{name}" for name in names).to_numpy() @ np.array(matrix)
    assert found["prediction"].to_list() == [names[code] for code in expected.argmin(axis=1)]


def test_explain_says_when_a_cost_overturned_the_vote(churn):
    plain, costed = (churn.explain(NEW[:30], cost=each) for each in (None, MISS))
    assert not any(each.overturned for each in plain)
    changed = [a.prediction != b.prediction for a, b in zip(plain, costed, strict=True)]
    assert [bool(each.overturned) for each in costed] == changed
    assert "No has the largest share of the vote, but" in repr(costed[changed.index(True)])


@pytest.mark.parametrize(
    ("values", "given"), [((False, True), True), ((0, 1), 1.0), (("no", "yes"), "YES")]
)
def test_a_class_is_named_in_any_type_or_case(values, given):
    table = customers(300).with_columns(
        pl.col("left").replace_strict(["No", "Yes"], list(values[::-1]))
    )
    model = nearkin.train(table, "left", positive=given, threshold=0.9, **SETTINGS)
    assert model.summary.decisions.positive == str(values[1]).lower()
    assert (model.predict(table)["prediction"] == values[1]).mean() < 0.4


def test_a_guess_at_the_positive_class_is_told():
    table = customers(300).with_columns(pl.col("left").replace({"Yes": "gone", "No": "here"}))
    warnings = nearkin.train(table, "left", threshold=0.3, **SETTINGS).summary.warnings
    assert any("taken to be for 'gone'" in each for each in warnings)


@pytest.mark.parametrize(
    ("target", "options", "message"),
    [
        ("fruit", {"threshold": 0.3}, "Name it with `positive=`"),
        ("fruit", {"threshold": 30, "positive": "pear"}, "between 0 and 1"),
        ("fruit", {"positive": "peer"}, "no such class.*'pear'"),
        ("fruit", {"cost": {("pear", "plum"): -1}}, "0 or more"),
        ("fruit", {"cost": {"pear": 5}}, r"cost=\{\('Yes', 'No'\): 5\}"),
        ("fruit", {"cost": [("pear", "plum", 2), ("PEAR", "plum", 3)]}, "two costs"),
        ("fruit", {"objective": "cost"}, "needs a `cost=`"),
        ("fruit", {"objective": "quadratic_kappa"}, "`order=`"),
        ("fruit", {"order": "plum,pear"}, "leaves out 'apple'"),
        ("fruit", {"order": "plum,plum,pear,apple"}, "twice"),
        ("price", {"threshold": 0.3}, "predicted as a number"),
    ],
)
def test_a_decision_that_makes_no_sense_is_refused(target, options, message):
    with pytest.raises(nearkin.NearkinError, match=message):
        nearkin.train(orchard(60), target, **options)


def test_a_class_that_is_never_predicted_is_named_with_a_remedy_that_works():
    table = customers(3000).filter((pl.col("left") == "No") | (pl.row_index() % 10 == 0))

    def about_it(**options):
        summary = nearkin.train(table, "left", **SETTINGS | {"vote": "uniform"}, **options).summary
        return [each for each in summary.warnings if "predicted 'Yes'" in each]

    assert "`objective='balanced_accuracy'`" in about_it()[0]
    assert not about_it(objective="balanced_accuracy")


@pytest.mark.parametrize(
    ("target", "options", "order"),
    [
        ("fruit", {"order": "plum,Apple,pear"}, ["plum", "apple", "pear"]),
        ("price", {"bins": [1.2, 1.6], "labels": "low,mid,high"}, ["low", "mid", "high"]),
        ("stars", {}, ["2", "9", "10"]),
    ],
)
def test_ordered_classes_keep_their_order(target, options, order):
    stars = pl.col("fruit").replace_strict({"plum": 2, "apple": 9, "pear": 10})
    table = orchard().with_columns(stars=stars)
    model = nearkin.train(table, target, features="weight", **FIXED, **options)
    for card in (model.summary, model.evaluate(table)):
        assert [each.label for each in card.classes] == order
        assert card.scores["quadratic_kappa"] > 0.6
    assert model.predict(table, probabilities=True).columns[-3:] == [
        f"probability_{name}" for name in order
    ]
    if "bins" in options:
        assert model.summary.classes[1].bounds == "1.2 to under 1.6"


@pytest.mark.parametrize("separator", [None, ";"])
def test_names_are_listed_by_the_numbers_in_them(separator):
    names = {"apple": "box 2.5", "plum": "box 9", "pear": "box 10"}
    table = orchard().with_columns(pl.col("fruit").replace(names))
    model = nearkin.train(table, "fruit", multi_label=separator, **FIXED)
    supports = [(name, (table["fruit"] == name).sum()) for name in names.values()]
    assert [(each.label, each.support) for each in model.evaluate(table).classes] == supports
    assert "quadratic_kappa" not in model.summary.scores
    columns = model.predict(table, probabilities=True).columns
    assert columns[-3:] == [f"probability_{name}" for name in names.values()]


def test_an_order_changes_no_prediction():
    plain, ordered = (
        nearkin.train(orchard(), "fruit", order=each, **FIXED) for each in (None, "plum,apple,pear")
    )
    assert "quadratic_kappa" not in plain.summary.scores
    assert plain.predict(orchard(50, 1)).equals(ordered.predict(orchard(50, 1)))


def test_a_stored_threshold_does_not_pass_to_another_class():
    model = nearkin.train(customers(200), "left", threshold=0.2, **SETTINGS)
    assert model.predict(NEW[:9], positive="yes").equals(model.predict(NEW[:9]))
    with pytest.raises(nearkin.NearkinError, match="is for 'Yes'"):
        model.predict(NEW[:9], positive="No")
