"""A pickle of each public class, with what it answered.

`python -m tests.promises.old_pickles NAME` writes a release's. Older ones are never rewritten.
"""

import json
import pickle
import sys
from pathlib import Path

import numpy as np
import polars as pl
from scipy import sparse

import nearkin
from tests.tables import messages, orchard

FOLDER = Path(__file__).parent / "pickles"
X = np.random.default_rng(0).integers(-9, 9, size=(40, 3)) / 4
NUMBERS = X[:, 0] + X[:, 1] ** 2
CLASSES = np.where(NUMBERS > 1.5, "high", "low")
FRUIT = orchard(60).with_columns(ripe=pl.col("shelf") > 0.5)


def _edited_index():
    index = nearkin.Index(X[:30], "manhattan")
    index.add(X[30:])
    index.remove([1, 35])
    return index


def _used(model, queries):
    """A model that has predicted has an index and other caches, which pickles once held."""
    model.predict(queries)
    return model


MAKERS = {
    "index": _edited_index,
    "sparse-index": lambda: nearkin.Index(sparse.csr_array(X), "cosine"),
    "scipy-index": lambda: nearkin.Index(X, "canberra"),
    "nan-index": lambda: nearkin.Index(X, "nan_euclidean"),
    "classifier": lambda: nearkin.KNeighborsClassifier(
        4, weights="gaussian", ties="fair", class_weight="balanced"
    ).fit(X, CLASSES, np.arange(40) % 3),
    "unfitted": lambda: nearkin.KNeighborsClassifier(3),
    "regressor": lambda: nearkin.KNeighborsRegressor(3, weights="distance").fit(X, NUMBERS),
    "neighbors": lambda: nearkin.NearestNeighbors(n_neighbors=3).fit(X),
    "transformer": lambda: nearkin.KNeighborsTransformer(n_neighbors=2).fit(X),
    "search": lambda: nearkin.NeighborsSearchCV(
        nearkin.KNeighborsClassifier(), {"n_neighbors": [1, 3]}, cv=2
    ).fit(X, CLASSES),
    "p-value": lambda: nearkin.PValueSelector().fit(X, NUMBERS),
    "correlation": lambda: nearkin.CorrelationSelector().fit(X, NUMBERS),
    "auto-table": lambda: _used(
        nearkin.AutoKNNRegressor(distance="learned").fit(FRUIT.drop("price"), FRUIT["price"]), FRUIT
    ),
    "auto-text": lambda: nearkin.AutoKNNClassifier(distance="learned").fit(
        messages(45)[["message"]], messages(45)["topic"]
    ),
    "model": lambda: _used(nearkin.train(FRUIT, "fruit", distance="plain"), FRUIT),
}


def answers(name, thing):
    queries = {"auto-table": FRUIT[:5], "auto-text": messages(5, seed=1)}.get(name, X[:5] + 0.1)
    if name == "model":
        return thing.predict(FRUIT[:5], coverage=0.5)["confidence"].to_list()
    if name == "unfitted":
        return thing.fit(X, CLASSES).predict_proba(queries).tolist()
    if isinstance(thing, nearkin.Index):
        return [each.tolist() for each in thing.search(queries, 4)]
    methods = "predict_proba", "predict", "kneighbors", "transform"
    return np.array(getattr(thing, next(m for m in methods if hasattr(thing, m)))(queries)).tolist()


if __name__ == "__main__":
    (folder := FOLDER / sys.argv[1]).mkdir(parents=True)
    found = {}
    for name, make in MAKERS.items():
        (folder / f"{name}.pickle").write_bytes(pickle.dumps(thing := make()))
        found[name] = answers(name, thing)
    (folder / "answers.json").write_text(json.dumps(found) + "\n")
