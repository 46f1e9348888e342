"""Small made-up tables with a known pattern."""

from datetime import date, timedelta

import numpy as np
import polars as pl

FIXED = {"distance": "plain", "k": 5, "metric": "euclidean", "vote": "distance"}
"""Settings that leave nothing to tune, for tests that are about something else."""


def orchard(n_rows=200, seed=0):
    """Fruit whose kind follows from weight and colour, and whose price follows from weight."""
    rng = np.random.default_rng(seed)
    kind = rng.integers(3, size=n_rows)
    weight = np.round(100 + 40 * kind + rng.normal(scale=17, size=n_rows), 1)
    colour = np.where(rng.random(n_rows) < 0.7, kind, rng.integers(3, size=n_rows))
    return pl.DataFrame(
        {
            "weight": weight,
            "colour": np.array(["purple", "red", "green"])[colour],
            "shelf": np.round(rng.random(n_rows), 3),
            "picked": [
                date(2024, 6, 13) + timedelta(int(d)) for d in rng.integers(90, size=n_rows)
            ],
            "price": np.round(weight / 100 + rng.normal(scale=0.15, size=n_rows), 2),
            "fruit": np.array(["plum", "apple", "pear"])[kind],
        }
    )


def noise(n_rows, n_columns, seed=0):
    """Numbers, and two classes that have nothing to do with them."""
    rng = np.random.default_rng(seed)
    columns = {f"x{column}": rng.normal(size=n_rows) for column in range(n_columns)}
    return pl.DataFrame(columns | {"y": rng.choice(["no", "yes"], n_rows)})


def tariff(n_rows=400, seed=0):
    """A fee that jumps at thresholds, which suits trees, beside columns that do not matter."""
    rng = np.random.default_rng(seed)
    age, miles, spare, other = rng.random((4, n_rows))
    zone = rng.integers(4, size=n_rows)
    fee = 3 * ((age > 0.3) ^ (miles > 0.6)) + (zone % 2) * (age > 0.7) + rng.normal(0, 0.1, n_rows)
    zones = np.array(["north", "east", "south", "west"])[zone]
    return pl.DataFrame(
        {"age": age, "miles": miles, "spare": spare, "other": other, "zone": zones, "fee": fee}
    )


def messages(n_rows=120, seed=0):
    """Short texts, each with two words of its topic among common ones."""
    rng = np.random.default_rng(seed)
    topics = {
        "billing": ["invoice", "refund", "charge", "payment", "receipt"],
        "delivery": ["parcel", "courier", "late", "address", "tracking"],
        "login": ["password", "account", "locked", "reset", "email"],
    }
    common = ["please", "help", "my", "the", "is", "with", "today", "again", "thanks", "about"]
    labels = rng.choice(list(topics), n_rows)
    texts = [
        " ".join(rng.permutation([*rng.choice(topics[label], 2), *rng.choice(common, 5)]))
        for label in labels
    ]
    return pl.DataFrame({"message": texts, "topic": labels})


def customers(n_rows=2000, seed=0):
    """Who leaves, with the true `chance` of that. About a quarter do."""
    rng = np.random.default_rng(seed)
    months, calls = rng.gamma(2, 12, n_rows).round(1), rng.poisson(1.5, n_rows)
    chance = 1 / (1 + np.exp(0.06 * months - 0.6 * calls + 0.9))
    left = np.where(rng.random(n_rows) < chance, "Yes", "No")
    return pl.DataFrame({"months": months, "calls": calls, "chance": chance, "left": left})


def tagged(n_rows=300, seed=0):
    """Texts about one topic or two, with a tag for each."""
    first, second = messages(n_rows, seed), messages(n_rows, seed + 1000)
    rows = [
        (f"{a} {b}", ";".join(sorted({x, y}))) if n % 3 == 0 else (a, x)
        for n, ((a, x), (b, y)) in enumerate(zip(first.rows(), second.rows(), strict=True))
    ]
    return pl.DataFrame(rows, ["message", "tags"], orient="row")
