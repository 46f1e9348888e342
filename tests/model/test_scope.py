"""`--same` and `--before`: a sale is compared only with earlier sales in the same town."""

from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

import nearkin
from nearkin import NearkinError

SCOPE = {"same": "town", "before": "sold"}
PLAIN = {"distance": "plain", "k": 3, "metric": "euclidean", "vote": "uniform"}


def sales(n_rows=300, seed=0):
    """The town sets the price, so a neighbour from elsewhere is no guide at all."""
    rng = np.random.default_rng(seed)
    town, area = rng.integers(6, size=n_rows), rng.uniform(40, 140, n_rows).round(3)
    return pl.DataFrame(
        {
            "town": [f"town {code}" for code in town],
            "sold": [date(2020, 1, 1) + timedelta(int(d)) for d in rng.integers(200, size=n_rows)],
            "area": area,
            "price": (area + 1000 * town + rng.normal(size=n_rows)).round(1),
        }
    )


def by_hand(stored, query):
    eligible = stored.filter(pl.col("town") == query["town"], pl.col("sold") < query["sold"])
    return eligible.sort((pl.col("area") - query["area"]).abs())["price"][:3].mean()


@pytest.mark.filterwarnings("ignore:Since it was validated")
def test_predictions_are_those_by_hand_before_and_after_edits(tmp_path):
    stored, queries = sales(), sales(150, seed=1)
    nearkin.train(stored[:250], "price", **SCOPE, **PLAIN).save(tmp_path / "m")
    model = nearkin.load(tmp_path / "m")
    model.add(stored[250:])
    model.remove(range(20))
    expected = [by_hand(stored[20:], query) for query in queries.to_dicts()]
    unanswered = expected.count(None)
    assert unanswered > 0
    with pytest.warns(UserWarning, match=f"have no prediction: {unanswered}"):
        found = model.predict(queries, coverage=0.5)
    assert found["prediction"].to_list() == pytest.approx(expected)
    empty = found.filter(pl.col("prediction").is_null())
    assert empty["unfamiliar"].all()
    assert empty["lower"].null_count() == unanswered
    evaluation = model.evaluate(queries)
    assert (evaluation.rows, evaluation.unanswered) == (150 - unanswered, unanswered)


@pytest.mark.parametrize(
    "more", [{}, {"time": "sold"}, {"test": sales(50, 2)}, {"select": "forward"}]
)
def test_validation_and_tuning_keep_to_the_scope(more, tmp_path):
    table = sales().with_columns(rooms=pl.col("area") // 30)
    if "test" in more:
        more = {"test": more["test"].with_columns(rooms=pl.col("area") // 30)}
    model = nearkin.train(table, "price", **SCOPE, **more, report=tmp_path / "r.html")
    assert "town" not in model.summary.features
    assert model.summary.scores["r2"] > 0.99


def test_the_rows_that_validation_cannot_answer_are_counted():
    summary = nearkin.train(sales(), "price", **SCOPE, **PLAIN).summary
    assert summary.split.unanswered >= 6
    assert summary.split.scored_rows + summary.split.unanswered == 300
    assert any("were not scored" in warning for warning in summary.warnings)


@pytest.mark.filterwarnings("ignore:Rows with no eligible")
def test_classes_with_an_unknown_town_or_no_date():
    model = nearkin.train(sales(), "price", bins=[1090], **SCOPE, **PLAIN)
    rows = [{"town": t, "sold": s, "area": 50} for t, s in
            (("TOWN 1", "2021-01-01"), ("nowhere", "2021-01-01"), ("town 1", None))]  # fmt: skip
    found = model.predict(rows, coverage=0.8, max_error=0.2)
    assert found["prediction"].to_list() == ["under 1090", None, None]
    assert found["abstain"][1:].all()
    answered, *others = model.explain(rows)
    voters = [each.id for each in (*answered.neighbors, answered.runner_up)]
    assert set(sales()[voters]["town"]) == {"town 1"}
    assert [(each.prediction, each.neighbors) for each in others] == [(None, [])] * 2


@pytest.mark.parametrize(
    ("scope", "message"),
    [
        ({"before": "town"}, "`before='town'` must hold dates or numbers"),
        ({"same": "price"}, "cannot be the target"),
        ({"same": "area"}, "too few rows have any neighbour"),
    ],
)
def test_a_scope_that_cannot_work_is_refused(scope, message):
    with pytest.raises(NearkinError, match=message):
        nearkin.train(sales(), "price", **scope)


def test_minus_zero_is_the_same_key_as_zero():
    table = pl.DataFrame({"x": np.arange(40) / 7, "floor": [0.0, 1.5] * 20, "y": ["a", "b"] * 20})
    model = nearkin.train(table, "y", same="floor", k=3, distance="plain")
    asked = [{"x": 1.0, "floor": floor} for floor in (-0.0, 0.0)]
    assert model.predict(asked)["prediction"].to_list() == ["a", "a"]
