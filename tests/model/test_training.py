import numpy as np
import polars as pl
import pytest
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import nearkin
from tests.tables import FIXED, messages, noise, orchard


def predictions(model, data):
    return model.predict(data)["prediction"].to_list()


def test_classes_are_learned_from_every_kind_of_column():
    model = nearkin.train(orchard(), "fruit")
    summary = model.summary
    assert (summary.task, summary.rows) == ("classify", 200)
    assert summary.scores["accuracy"] > 0.75 > 0.45 > summary.baseline["accuracy"]
    assert model.evaluate(orchard(seed=1)).scores["accuracy"] > 0.75


def test_numbers_are_learned():
    model = nearkin.train(orchard(), "price")
    assert model.summary.task == "regress"
    assert model.evaluate(orchard(seed=1)).scores["r2"] > 0.7
    assert model.summary.baseline["r2"] == pytest.approx(0, abs=0.03)


def test_text_is_learned():
    model = nearkin.train(messages(), "topic")
    assert predictions(model, ["my parcel is late", "reset the password"]) == ["delivery", "login"]


def test_fixed_settings_give_scikit_learns_pipeline():
    known, new = noise(300, 4), noise(100, 4, seed=1)
    settings = {"k": 5, "metric": "euclidean", "vote": "uniform", "ties": "first"}
    model = nearkin.train(known, "y", distance="plain", **settings)
    peer = make_pipeline(StandardScaler(), KNeighborsClassifier(5))
    peer.fit(known.drop("y").to_numpy(), known["y"].to_numpy())
    assert predictions(model, new) == peer.predict(new.drop("y").to_numpy()).tolist()


def test_bins_are_closed_on_the_left():
    table = pl.DataFrame({"x": [0.5, 9.1, 21.7, 33.3, 40.2], "score": [4, 5, 6, 7, 8]})
    named = nearkin.train(table, "score", bins=[5, 7], labels="bad,medium,good", k=1)
    assert predictions(named, table) == ["bad", "medium", "medium", "good", "good"]
    unnamed = nearkin.train(table, "score", bins=5, k=1)
    assert predictions(unnamed, table[:2]) == ["under 5", "5 and up"]


@pytest.mark.parametrize("labels", [["007", "7"], ["1.10", "1.1"], ["NA", "EU"], ["None", "Mild"]])
def test_labels_come_back_as_typed(tmp_path, labels):
    path = tmp_path / "labels.csv"
    path.write_text("x,y\n" + "".join(f"{n % 2 + n / 99},{labels[n % 2]}\n" for n in range(20)))
    assert predictions(nearkin.train(path, "y", **FIXED), path)[:2] == labels


@pytest.mark.parametrize("labels", [[10, 2], [True, False], [0.5, 1.0], ["10", "2"]])
def test_labels_from_a_frame_keep_their_type(labels):
    table = pl.DataFrame({"x": [n % 2 + n / 99 for n in range(20)], "y": labels * 10})
    model = nearkin.train(table, "y", **FIXED)
    assert model.predict(table)["prediction"].equals(table["y"], check_dtypes=True)
    assert model.evaluate(table).scores["accuracy"] == 1


def test_padding_makes_no_class_and_letter_case_is_reported():
    table = noise(60, 2).with_columns(y=pl.Series(["yes", " yes ", "no", "No"] * 15))
    summary = nearkin.train(table, "y", **FIXED).summary
    assert [each.label for each in summary.classes] == ["No", "no", "yes"]
    assert any("'No', 'no' differ only by letter case" in w for w in summary.warnings)


def test_unlabelled_rows_are_counted_and_rows_with_gaps_get_a_prediction():
    table = orchard().with_columns(pl.col("fruit").shift(7), pl.col("weight").shift(-5))
    model = nearkin.train(table, "fruit", **FIXED)
    assert (model.summary.rows, model.summary.unlabelled) == (193, 7)
    assert model.evaluate(table).unlabelled == 7
    blank = dict.fromkeys(table.columns) | {"shelf": 0.5}
    assert predictions(model, [blank])[0] in {"apple", "pear", "plum"}


def test_ids_and_columns_with_another_part_are_not_features():
    table = orchard().with_row_index("row").with_columns(farm=pl.col("row") % 9, trust=2.0)
    roles = {"group": "FARM", "sample_weight": "trust", "drop": "shelf, picked"}
    summary = nearkin.train(table, "fruit", **roles, **FIXED).summary
    assert summary.features == ("weight", "colour", "price")
    assert set(summary.unused_columns) == {"row", "farm", "trust", "shelf", "picked"}


def test_weights_multiply_votes_and_a_row_of_weight_0_is_absent():
    table = pl.DataFrame({"x": [0.1, 0.2, 0.4, 0.0], "y": list("aabc"), "w": [1, 1, 5, 0]})
    model = nearkin.train(table, "y", sample_weight="w", **FIXED | {"k": 3, "vote": "uniform"})
    assert (model.summary.weightless, predictions(model, [{"x": 0.0}])) == (1, ["b"])


def test_predict_matches_columns_by_name_and_passes_the_rest_through():
    model = nearkin.train(orchard(), "fruit", **FIXED)
    new = orchard(seed=1)
    other = new[new.columns[::-1]].rename(str.upper).with_columns(prediction=pl.lit("mine"))
    result = model.predict(other)
    assert result[other.columns].equals(other)
    assert result["nearkin_prediction"].to_list() == predictions(model, new)


def test_evaluate_counts_copies_and_unknown_classes():
    known = orchard()
    model = nearkin.train(known, "fruit", **FIXED)
    odd = orchard(10, seed=1).with_columns(fruit=pl.lit("quince"))
    evaluation = model.evaluate(
        pl.concat([known[:30].with_columns(pl.col("fruit").str.to_uppercase()), odd])
    )
    assert (evaluation.rows, evaluation.copies, evaluation.scores["accuracy"]) == (40, 30, 0.75)
    assert "no class 'quince'" in evaluation.warnings[-1]


@pytest.mark.parametrize("n_rows", [2, 3, 5, 9])
@pytest.mark.parametrize("target", ["fruit", "price"])
def test_tiny_data_works(n_rows, target):
    table = orchard(n_rows, seed=3)
    model = nearkin.train(table, target, select="forward")
    assert len(model.predict(table)) == n_rows
    assert np.isfinite(list(model.summary.scores.values())).all()


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"target": "friut"}, "Did you mean 'fruit'"),
        ({"target": None}, "`target=`"),
        ({"target": "picked"}, "holds dates"),
        ({"k": 201}, "more than the 200 rows"),
        ({"k": 0}, "`k=` cannot be 0"),
        ({"metric": "euclidian"}, "Did you mean 'euclidean'"),
        ({"objective": "rmse"}, "does not score classes"),
        ({"target": "price", "bins": [99]}, "only one class"),
        ({"target": "price", "bins": "2,1"}, "rising order"),
        ({"target": "price", "bins": "1", "labels": "a,b,c"}, "needs 2 different names"),
        ({"features": "fruit"}, "cannot also be"),
        ({"drop": "weight,colour,shelf,picked,price"}, "No column is left"),
        ({"id_column": "colour"}, "repeats"),
        ({"time": "colour"}, "must hold dates or numbers"),
        ({"sample_weight": "colour"}, "colour"),
    ],
)
def test_bad_requests_name_their_cause(keywords, message):
    with pytest.raises(nearkin.NearkinError, match=message):
        nearkin.train(orchard(), **{"target": "fruit"} | keywords)
