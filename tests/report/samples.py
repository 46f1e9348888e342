"""The models whose reports the browser opens."""

import numpy as np
import polars as pl

import nearkin
from tests.tables import FIXED

PHONE, DESKTOP = 375, 1280
HOSTILE = [
    "<img src=x onerror=alert(1)>",
    "</script><script>alert(2)</script>",
    "</svg><b>&amp;</b>",
    "<!--<script>",
    r"$\nope{$ and $5",
    "_underscore",
    '" onclick="alert(3)',
    "{{ 7 * 7 }}",
    "日本語 العربية हिन्दी",
]
TARGET, NUMBER, CATEGORY = "<u>y</u> $a$", "</title><u>$x^$", "<u>bell\x07</u>"
QUESTIONS = [
    f"How satisfied were you with the {e} of your last visit?" for e in ("cost", "speed", "tone")
]
ANSWERS = [
    f"the_customer_said_that_the_{thing}_was_{no}shown_in_the_monthly_statement"
    for thing in ("payment", "refund", "fee", "transfer")
    for no in ("", "not_")
]


def hostile_table():
    rng = np.random.default_rng(0)
    codes = np.arange(180) % len(HOSTILE)
    return pl.DataFrame(
        {
            "key": [f"<u>{row}</u>" for row in range(len(codes))],
            NUMBER: codes + rng.normal(size=len(codes)),
            "other": rng.normal(size=len(codes)),
            CATEGORY: rng.choice(HOSTILE, len(codes)),
            TARGET: np.array(HOSTILE)[codes],
        }
    )


def survey():
    """Long names that differ only in the middle, and numbers with long ticks."""
    rng, codes = np.random.default_rng(0), np.arange(240) % 8
    columns = {
        name: 1e9 * (n + 1) + (codes + rng.normal(size=len(codes))) * 10.0 ** (6 - 4 * n)
        for n, name in enumerate(QUESTIONS)
    }
    days = pl.date_range(pl.date(2019, 12, 20), pl.date(2020, 8, 15), eager=True)
    return pl.DataFrame(columns | {"day": days, "answer": np.array(ANSWERS)[codes]})


def train(name, given):
    """`given` gets a fixture by its name."""
    match name:
        case "wine":
            bins = {"bins": "5,7", "labels": "bad,medium,good"}
            return nearkin.train(given("wine_files"), "quality", **bins, **FIXED)
        case "newsgroups":
            posts = nearkin.read(given("newsgroups") / "20news-bydate-train").gather_every(10)
            return nearkin.train(posts, "label", id_column="path", **FIXED | {"metric": "cosine"})
        case "ames":
            path = given("data") / "tables" / "ames_housing.csv"
            return nearkin.train(path, "SalePrice", drop="Id", distance="plain", metric="manhattan")
        case "sms":
            path, costs = given("data") / "text" / "sms_spam.csv", {("ham", "spam"): 4}
            return nearkin.train(path, "v1", cost=costs, **FIXED | {"metric": "cosine"})
        case "banking":
            paths = (given("data") / "text" / f"banking77_{n}.csv" for n in ("train", "test"))
            return nearkin.train(next(paths), "category", test=next(paths), distance="plain")
        case "survey":
            return nearkin.train(survey(), "answer", **FIXED)
    return nearkin.train(hostile_table(), TARGET, id_column="key", **FIXED)
