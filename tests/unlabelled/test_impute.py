import io
from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pytest

import nearkin
from nearkin.learn.gaps import conditional_means
from nearkin.unlabelled import filling
from tests.tables import messages, orchard


def holed(table, share=0.15):
    rng = np.random.default_rng(0)
    return pl.DataFrame(c.set(pl.Series(rng.random(len(c)) < share), None) for c in table)


def test_every_kind_is_filled_and_the_stated_errors_are_about_right(monkeypatch):
    monkeypatch.setattr(filling, "_MOST_TO_LEARN_FROM", 400)
    whole = orchard(1000).with_columns(
        ripe=pl.col("picked") + pl.duration(days=(pl.col("weight") / 20).round())
    )
    table = holed(whole)
    found, errors = nearkin.impute(table, distance="plain", return_errors=True)
    assert found.drop("imputed").schema == table.schema
    assert not found.null_count().sum_horizontal().item()
    errors = {row["column"]: row for row in errors.to_dicts()}
    for name in table.columns:
        gaps = table[name].is_null()
        assert found[name].filter(~gaps).equals(table[name].filter(~gaps))
        assert found["imputed"].str.split(", ").list.contains(name).equals(gaps)
        assert errors[name]["filled"] == gaps.sum()

    def miss(name):
        return (found[name] - whole[name]).filter(table[name].is_null())

    assert (miss("weight") ** 2).mean() ** 0.5 == pytest.approx(errors["weight"]["error"], rel=0.25)
    assert errors["weight"]["error"] < 0.6 * errors["weight"]["plain_error"]
    assert errors["fruit"]["error"] < 0.3 < 0.6 < errors["fruit"]["plain_error"]
    assert miss("ripe").dt.total_days().abs().median() < 8
    assert errors["shelf"]["method"] == "median"
    (plain,) = found["shelf"].filter(table["shelf"].is_null()).unique()
    assert plain == pytest.approx(table["shelf"].median(), abs=0.001)


def test_the_distance_suits_the_column():
    X = np.random.default_rng(0).normal(size=(500, 12))
    whole = pl.DataFrame(X).with_columns(y=np.sin(2 * X[:, 0]))
    table = whole.with_columns(holed(whole["y"].to_frame()))
    plain, learned = (nearkin.impute(table, distance=each)["y"] for each in ("plain", "auto"))
    assert (learned - whole["y"]).std() < 0.3 * (plain - whole["y"]).std()


def test_a_text_helps_and_is_not_itself_filled():
    table = holed(messages(200))
    with pytest.warns(UserWarning, match="gaps in 'message' were left"):
        found = nearkin.impute(table)
    assert found["message"].equals(table["message"])
    assert (found["topic"] == messages(200)["topic"]).filter(table["message"].is_not_null()).all()


def test_fills_are_typed_as_their_column_is_and_nothing_else_changes():
    rows = ["small;1,50;$1.200;03.04.2025;YES;007", "large;20,25;$9.500;25.12.2025;no;012"] * 30
    rows += ["small;n/a;;-;;", "large; 2o,25 ;-200;;;"]
    text = "\n".join(["size;kg;cost;sent;ok;code", *rows])
    with pytest.warns(UserWarning, match="2o,25"):
        found = nearkin.impute(io.StringIO(text), missing="-200", distance="plain")
    assert [";".join(row[:-1]) for row in found.rows()] == [
        *rows[:60],
        rows[0],
        rows[1].replace("20,25", " 2o,25 "),
    ]
    assert found["imputed"][-2:].to_list() == ["kg, cost, sent, ok, code", "cost, sent, ok, code"]


def test_a_pandas_frame_keeps_its_index_and_types():
    table = holed(orchard(100)).to_pandas().set_axis(range(300, 200, -1))
    table = table.astype({"colour": "category", "shelf": "float32"})
    table[7] = (table["weight"] // 10).astype("Int32")
    before = table.copy()
    found = nearkin.impute(table, distance="plain", drop="price", output="pandas")
    pd.testing.assert_frame_equal(table, before)
    pd.testing.assert_frame_equal(found[table.columns].where(table.notna()), table)
    assert found.columns[found.isna().any()].tolist() == ["price"]


@pytest.mark.parametrize(
    ("column", "fill"),
    [([1.0, 9.5, 2.0, None], 2), (["a", "b", "B", None], "b"), ([4] * 30 + [None], 4)],
)
def test_with_too_little_to_learn_from_the_plain_fill_is_used(column, fill):
    for table in ({"y": column, "x": ["p"] * len(column)}, {"y": column, "x": range(len(column))}):
        assert nearkin.impute(pl.DataFrame(table))["y"][-1] == fill


def test_a_table_without_gaps_comes_back_as_it_is():
    found, errors = nearkin.impute(orchard(), return_errors=True)
    assert (found.drop("imputed").equals(orchard()), len(errors)) == (True, 0)


def test_a_first_guess_is_the_gaussian_conditional_mean():
    covariance = np.array([[1, 0.8, 0.5], [0.8, 1, 0.6], [0.5, 0.6, 1]])
    X = np.random.default_rng(0).multivariate_normal(np.zeros(3), covariance, 20_000)
    X[0], X[1] = [np.nan, np.nan, 2], [np.nan, 1, -1]
    found = conditional_means(X)
    np.testing.assert_allclose(found[0], [1, 1.2, 2], atol=0.04)
    slopes = np.linalg.solve(covariance[1:, 1:], covariance[0, 1:])
    assert found[1, 0] == pytest.approx(slopes @ [1, -1], abs=0.04)


def test_a_pandas_frame_keeps_its_own_objects():
    bands, days = pd.cut([1, 1, np.nan, 4], 2), [date(2024, 1, 2), None, date(2024, 1, 2), None]
    given = pd.DataFrame({"band": bands, "day": days, "x": [1.5, np.inf, np.nan, 2.5]})
    with pytest.warns(UserWarning, match="inf"):
        found = nearkin.impute(given, output="pandas")
    assert found["band"].tolist() == [bands[0]] * 3 + [bands[3]]
    assert found["day"].tolist() == days[:1] * 4
    assert found["x"].tolist() == [1.5, np.inf, 2, 2.5]


def test_totals_are_neither_used_nor_filled(tmp_path):
    rng, lines = np.random.default_rng(0), ["shop,units,sales,staff"]
    for _ in range(6):
        units = rng.integers(10, 90, 8)
        lines += [f"{'ab'[n % 2]},{n},{10 * n},{n // 10}.00" for n in units]
        lines.append(f",{units.sum()},{10 * units.sum()},")
    lines[1] = lines[1].rpartition(",")[0] + ","
    (path := tmp_path / "sales.csv").write_text("\n".join(lines))
    with pytest.warns(UserWarning, match="totals"):
        filled, odd = nearkin.impute(path, distance="plain"), nearkin.outliers(path)
    assert filled["imputed"].to_list() == ["staff"] + [""] * 53
    assert float(filled["staff"][0]) == pytest.approx(int(filled["units"][0]) // 10, abs=1)
    assert filled["staff"][0][-3] == "."
    assert odd["outlier_score"].is_null().arg_true().to_list() == list(range(8, 54, 9))
