import calendar

import numpy as np
import polars as pl
import pytest

import nearkin
from tests.tables import FIXED, customers, messages, orchard

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def chances(found):
    return found.select(pl.selectors.starts_with("probability_")).to_numpy()


@pytest.mark.parametrize("k", [1, 25])
@pytest.mark.parametrize("objective", ["accuracy", "balanced_accuracy"])
def test_each_class_is_calibrated_whatever_the_vote(k, objective):
    known, new = orchard(3000).filter(pl.row_index() % 4 == 0), orchard(12000, seed=1)
    known = pl.concat([known, orchard(3000, seed=2).filter(fruit="apple")])
    new = new.filter((pl.row_index() % 5 == 0) | (pl.col("fruit") == "apple"))
    model = nearkin.train(known, "fruit", objective=objective, **FIXED | {"k": k})
    found = model.predict(new, probabilities=True)
    for fruit in ("apple", "pear", "plum"):
        chance, happened = found[f"probability_{fruit}"], found["fruit"] == fruit
        gaps = np.bincount((chance * 10).cast(int), chance - happened)
        assert np.abs(gaps).sum() / len(found) < (0.06 if k == 1 else 0.035), fruit


def test_probabilities_add_up_are_never_certain_and_agree_with_confidence():
    model, new = nearkin.train(messages(), "topic", **FIXED | {"k": 1}), messages(50, seed=1)
    found = model.predict(new, probabilities=True, top=9)
    np.testing.assert_allclose(chances(found).sum(axis=1), 1)
    assert 0 < chances(found).min() <= chances(found).max() < 1
    assert "prediction_4" not in found
    for row in found.to_dicts():
        for suffix in ("", "_2", "_3"):
            assert row[f"confidence{suffix}"] == row[f"probability_{row[f'prediction{suffix}']}"]
        assert row["confidence"] >= row["confidence_2"] >= row["confidence_3"]
        assert len({row["prediction"], row["prediction_2"], row["prediction_3"]}) == 3


def test_far_from_the_stored_rows_they_fall_to_the_base_rates():
    known = messages(300)
    model = nearkin.train(known, "topic", **FIXED)
    rates = known["topic"].value_counts(normalize=True).sort("topic")["proportion"]
    found = model.predict(["invoice refund please", "zebra"], probabilities=True, max_error=0.1)
    assert found["confidence"][0] > 0.8
    np.testing.assert_allclose(chances(found)[1], rates, atol=0.01)
    assert found["abstain"][1]

    model = nearkin.train(orchard(600), "fruit", features=["weight", "price"], **FIXED)
    farther = [{"weight": 200 + step, "price": 2 - step / 100} for step in (0, 60, 100, 200)]
    found = model.predict(farther, probabilities=True)["probability_pear"]
    assert found.is_sorted(descending=True)
    assert found[0] > 0.9 > 0.4 > found[-1] > 0.3


def test_the_estimator_gives_the_same_probabilities():
    known, new = orchard(300), orchard(40, seed=1)
    estimator = nearkin.AutoKNNClassifier().fit(known.drop("fruit"), known["fruit"])
    found = nearkin.train(known, "fruit", test=new).predict(new, probabilities=True)
    np.testing.assert_allclose(estimator.predict_proba(new), chances(found))


def test_a_row_gets_the_same_bits_alone_as_in_a_batch():
    model, new = nearkin.train(orchard(), "fruit", **FIXED), orchard(70, seed=1)
    alone = pl.concat(model.predict(new[n : n + 1], probabilities=True) for n in range(5))
    assert alone.equals(model.predict(new, probabilities=True)[:5])


@pytest.mark.parametrize("objective", ["roc_auc", "brier", "average_precision", "cost"])
def test_the_new_scores_can_be_tuned_for(objective):
    options = {"drop": "chance", "cost": {("Yes", "No"): 5}, "distance": "plain"}
    summary = nearkin.train(customers(600), "left", objective=objective, **options).summary
    lead = summary.scores[objective] - summary.baseline[objective]
    assert summary.objective == objective
    assert lead > 0.1 if objective in ("roc_auc", "average_precision") else lead < -0.02


def test_max_error_holds_in_nearly_every_sample():
    new, rates = customers(20_000, seed=99), []
    for seed in range(12):
        model = nearkin.train(customers(700, seed), "left", drop="chance", **FIXED | {"k": 40})
        found = model.predict(new, max_error=0.15)
        assert found.filter("unfamiliar")["abstain"].all()
        answered = found.filter(~pl.col("abstain"))
        rates.append((answered["prediction"] != answered["left"]).mean() or 0)
    assert sum(rate > 0.15 for rate in rates) <= 1
    assert np.median(rates) > 0.07


def test_a_rate_that_cannot_be_shown_is_said_to_answer_nothing():
    model = nearkin.train(customers(300), "left", drop="chance", **FIXED)
    with pytest.warns(UserWarning, match="every row abstains"):
        assert model.predict(customers(50, seed=1), max_error=0.001)["abstain"].all()


def test_intervals_hold_for_small_and_large_predictions_alike():
    rng = np.random.default_rng(0)
    x = rng.random(6000)
    table = pl.DataFrame({"x": x, "y": np.exp(4 * x + rng.normal(size=6000) / 4)})
    found = nearkin.train(table[:2000], "y", **FIXED | {"k": 2}).predict(table[2000:], coverage=0.9)
    for quarter in found.sort("prediction").iter_slices(1000):
        assert 0.85 < quarter["y"].is_between(quarter["lower"], quarter["upper"]).mean() < 0.95


def sales(months=int):
    """Prices that grow less predictable in the last year."""
    rng = np.random.default_rng(0)
    year, month, x = rng.integers(2015, 2021, 4000), rng.integers(1, 13, 4000), rng.random(4000)
    y = x + rng.normal(size=4000) * np.where(year >= 2019, 0.3, 0.1)
    return pl.DataFrame({"year": year, "month": list(map(months, month)), "x": x, "y": y})


@pytest.mark.parametrize("time", ["year,month", ["year", "month"]])
def test_under_time_intervals_are_calibrated_on_the_latest_rows(time):
    model = nearkin.train(sales().filter(pl.col("year") < 2020), "y", time=time, distance="plain")
    found = model.predict(sales().filter(year=2020), coverage=0.9)
    assert model.summary.features == ("x",)
    assert found["y"].is_between(found["lower"], found["upper"]).mean() > 0.86


def test_time_takes_the_names_of_months_and_wants_the_year_first():
    numbered, named = (
        nearkin.train(sales(months)[:400], "y", time="year,month", **FIXED).summary.scores
        for months in (int, calendar.month_abbr.__getitem__)
    )
    assert named == numbered
    with pytest.raises(nearkin.NearkinError, match="largest unit first"):
        nearkin.train(sales()[:400], "y", time="month,year", **FIXED)


def test_a_row_of_nothing_but_gaps_gets_the_base_rates_and_abstains():
    known = customers(600)
    model = nearkin.train(known, "left", drop="chance", **FIXED)
    (row,) = model.predict([{"months": None, "calls": None}], max_error=0.4).to_dicts()
    assert (row["unfamiliar"], row["abstain"]) == (True, True)
    assert row["confidence"] == pytest.approx((known["left"] == row["prediction"]).mean(), abs=0.01)
