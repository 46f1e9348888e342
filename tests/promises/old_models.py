"""A small saved model of each kind, for each version of the file format, with its answers.

`python -m tests.promises.old_models` writes those that the newest lacks. None is ever rewritten.
"""

import json
import warnings
from contextlib import chdir
from dataclasses import asdict
from datetime import time
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

import nearkin
from nearkin.model.io.schema import FORMAT_VERSION
from tests.tables import messages, orchard, tagged

FOLDER = Path(__file__).parent / "models"
KINDS = ["classes", "numbers", "text", "two-views", "edited", "costs", "tags", "embedding"]
KINDS += ["trees", "files"]
FIRST_FORMAT = {"costs": 2, "tags": 2, "trees": 2, "files": 2}
EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"


def answers(model, queries):
    """All that a model says, as JSON would hold it."""
    with warnings.catch_warnings(action="ignore"):
        predictions = model.predict(queries, coverage=0.8).to_dicts()
    found = {
        "predictions": [
            {name: value for name, value in row.items() if name not in queries[0]}
            for row in predictions
        ],
        "explanation": asdict(model.explain(queries, row=0)[0]),
        "summary": asdict(model.summary),
    }
    return json.loads(json.dumps(found, default=str))


def _fruit(n_rows, seed=0):
    return orchard(n_rows, seed).with_columns(
        pl.col("shelf").shift(2),
        hour=pl.Series([time(n % 24) for n in range(n_rows)]),
        crate=pl.Series([f"c{seed}-{n}" for n in range(n_rows)]),
        boxes=pl.Series([1 + n % 3 for n in range(n_rows)]),
    )


def _made(kind):
    """A model, and rows to ask it about."""
    fruit, texts = _fruit(6, seed=1), messages(6, seed=1).drop("topic")
    if kind == "classes":
        parts = {"id_column": "crate", "sample_weight": "boxes", "objective": "balanced_accuracy"}
        table = _fruit(60).with_columns(pl.col("weight") // 10)
        binned = {"bins": [1.2, 1.6], "labels": ["cheap", "fair", "dear"], "select": "correlation"}
        return nearkin.train(table, "price", distance="plain", **parts, **binned), fruit
    if kind == "numbers":
        scope = {"same": "colour", "before": "picked"}
        return nearkin.train(_fruit(80), "price", distance="learned", **scope), fruit
    if kind == "costs":
        decisions = {"cost": {("pear", "apple"): 4}, "order": "plum,apple,pear"}
        split = {"time": "picked", "group": "boxes"}
        return nearkin.train(_fruit(80), "fruit", distance="plain", **decisions, **split), fruit
    if kind == "trees":
        table = _fruit(150).with_columns(
            pl.col("price") + (pl.col("shelf") * 4).floor() % 2 * pl.col("boxes")
        )
        model = nearkin.train(table, "price", drop="crate")
        assert model.summary.settings.distance == "tree scores"
        return model, fruit
    if kind == "files":
        with TemporaryDirectory() as folder, chdir(folder):
            orchard(60).write_csv("known.csv")
            orchard(40, seed=2).write_excel("tested.xlsx")
            return nearkin.train("known.csv", "fruit", test="tested.xlsx", distance="plain"), fruit
    if kind == "tags":
        return nearkin.train(tagged(60), "tags", multi_label=";"), texts
    if kind == "two-views":
        table = orchard(80).hstack(messages(80, seed=3))
        table = table.with_columns(pl.col("price") + 0.7 * (pl.col("topic") == "login"))
        model = nearkin.train(pl.concat([table, table[:25]]), "price", drop="topic")
        assert len(model.summary.settings.views) == 2
        return model, fruit.hstack(texts)
    if kind == "embedding":
        # No two texts share a word, so only the embedding can bring them together.
        words = [
            "dog",
            "cat",
            "horse",
            "tiger",
            "sheep",
            "wolf",
            "paris",
            "tokyo",
            "lima",
            "berlin",
            "cairo",
            "oslo",
        ]
        table = pl.DataFrame({"message": words, "topic": ["animal"] * 6 + ["city"] * 6})
        model = nearkin.train(table, "topic", kind={"message": "text"}, embed=EMBEDDER)
        assert model.summary.settings.distance == "embedding"
        return model, pl.DataFrame({"message": ["otter", "lisbon"]})
    model = nearkin.train(messages(60), "topic", distance="learned", test=messages(20, seed=2))
    if kind == "edited":
        with warnings.catch_warnings(action="ignore"):
            model.add([{"message": "please water my orchid", "topic": "plants"}])
            model.remove([0, 7])
            model.relabel(3, "plants")
        texts = texts.vstack(pl.DataFrame({"message": ["my orchid"]}))
    return model, texts


if __name__ == "__main__":
    (folder := FOLDER / f"format-{FORMAT_VERSION}").mkdir(exist_ok=True)
    made = {kind: _made(kind) for kind in KINDS if not (folder / f"{kind}.nearkin").exists()}
    for kind, (model, frame) in made.items():
        model.save(folder / f"{kind}.nearkin")
        queries = json.loads(frame.write_json())
        record = {"queries": queries} | answers(model, queries)
        (folder / f"{kind}.json").write_text(json.dumps(record, indent=1) + "\n")
