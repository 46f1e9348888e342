import pickle

import numpy as np
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.utils.estimator_checks import parametrize_with_checks
from threadpoolctl import threadpool_limits

import nearkin
from tests.tables import messages, noise, orchard

EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"


def needles(n_rows, seed, numbers):
    """Two columns that matter, and only together, among fifteen."""
    table = noise(n_rows, 15, seed)
    product = pl.col("x0") * pl.col("x1")
    return table.with_columns(y=product if numbers else product > 0)


@pytest.mark.parametrize("numbers", [False, True])
def test_a_learned_distance_finds_the_columns_that_matter(numbers):
    known, new = needles(500, 0, numbers), needles(500, 1, numbers)
    auto, plain = (
        nearkin.train(known, "y", test=new, distance=d).summary for d in ("auto", "plain")
    )
    assert auto.scores[auto.objective] > plain.scores[plain.objective] + 0.15
    assert set(list(auto.importance)[:2]) == {"x0", "x1"}
    assert auto.settings.distance != "plain"


@pytest.mark.parametrize("table", [orchard(), messages(), orchard(120).hstack(messages())])
def test_a_row_is_at_distance_0_from_its_copy_in_a_saved_learned_model(tmp_path, table):
    model = nearkin.train(table, table.columns[-1], test=table, distance="learned")
    model.save(tmp_path / "model")
    loaded = nearkin.load(tmp_path / "model")
    assert all(view.distance != "plain" for view in loaded.summary.settings.views)
    assert loaded.predict(table).equals(model.predict(table))
    assert min(each.distance for each in loaded.explain(table, row=5)[0].neighbors) == 0


def test_random_labels_on_text_score_like_chance():
    table = messages(300).with_columns(topic=noise(300, 1)["y"])
    summary = nearkin.train(pl.concat([table] * 3), "topic", distance="learned").summary
    assert summary.scores["accuracy"] == pytest.approx(0.5, abs=0.08)


def test_numbers_are_learned_from_text():
    table = messages(200).with_columns(topic=pl.col("topic").rank("dense") * 10.5)
    model = nearkin.train(table[:150], "topic", task="regress", test=table[150:])
    assert model.summary.scores["r2"] > 0.9


def test_auto_estimators_take_frames_and_texts_inside_scikit_learns_tools():
    fruit = orchard().to_pandas()
    classifier = nearkin.AutoKNNClassifier()
    assert (
        cross_val_score(classifier, fruit.drop(columns="fruit"), fruit["fruit"], cv=2).mean() > 0.7
    )
    search = GridSearchCV(nearkin.AutoKNNRegressor(), {"distance": ["plain", "learned"]}, cv=2)
    assert search.fit(fruit.drop(columns="price"), fruit["price"]).best_score_ > 0.7

    texts, topics = (column.to_list() for column in messages())
    fitted = pickle.loads(pickle.dumps(clone(classifier).fit(texts, topics)))
    assert fitted.predict(["refund my payment", "README.md parcel"]).tolist() == [
        "billing",
        "delivery",
    ]
    assert fitted.predict_proba(["reset"]).sum() == pytest.approx(1)


def test_auto_estimators_predict_as_train_does():
    known, new = orchard(), orchard(seed=1)
    with threadpool_limits(1):  # BLAS may round otherwise with more threads.
        fitted = nearkin.AutoKNNRegressor().fit(known.drop("price"), known["price"])
        expected = nearkin.train(known, "price", test=new).predict(new)["prediction"]
    np.testing.assert_array_equal(fitted.predict(new), expected)


@parametrize_with_checks(
    [nearkin.AutoKNNClassifier(distance="plain"), nearkin.AutoKNNRegressor(distance="plain")],
    expected_failed_checks=lambda _: {
        "check_sample_weight_equivalence_on_dense_data": "a weight of 2 is not two copies"
    },
)
def test_auto_estimators_keep_scikit_learns_contract(estimator, check):
    check(estimator)
