"""Lists to match, public or made up, with any share of true partners removed, and their scores."""

from dataclasses import dataclass, replace
from datetime import date, timedelta

import numpy as np
import polars as pl

import nearkin
from benchmarks.suite import data_folder

PUBLIC = "abt_buy", "amazon_google", "dblp_acm"
SYLLABLES = [c + v + e for c in "bdfghjklmnprstvwz" for v in "aeiou" for e in ("", "n", "r", "l")]
SHORT = {"street": "st", "road": "rd", "avenue": "ave", "limited": "ltd", "company": "co"}
TRADES = ["bakery", "motors", "dental clinic", "plumbing", "books", "garden centre", "cafe", "law"]


@dataclass(frozen=True)
class Lists:
    """Each table has an `id`, and `pairs` are the ids of the true matches."""

    left: pl.DataFrame
    right: pl.DataFrame
    pairs: frozenset

    def broken(self, share, seed=0):
        """Without one row, on either side, of that share of the pairs."""
        rng, pairs = np.random.default_rng(seed), np.array(sorted(self.pairs))
        gone = pairs[rng.permutation(len(pairs))[: round(share * len(pairs))]]
        sides = rng.integers(2, size=len(gone))
        left, right = (
            table.filter(~pl.col("id").is_in(gone[sides == side, side].tolist()))
            for side, table in enumerate((self.left, self.right))
        )
        return replace(
            self, left=left, right=right, pairs=self.pairs - {*map(tuple, gone.tolist())}
        )

    def as_one(self):
        """One table, and its true pairs."""
        shift = self.left["id"].max() + 1
        both = pl.concat(
            [self.left, self.right.with_columns(pl.col("id") + shift)], how="vertical_relaxed"
        )
        return both, frozenset((first, second + shift) for first, second in self.pairs)


def read(name, part):
    return pl.read_csv(data_folder() / f"matching/{name}/{part}.csv", infer_schema_length=None)


def public(name):
    return Lists(read(name, "left"), read(name, "right"), frozenset(read(name, "pairs").rows()))


def cora():
    return read("cora", "records"), frozenset(
        tuple(sorted(p)) for p in read("cora", "pairs").rows()
    )


def made_up(kind, n_rows, seed=0):
    """Everyone is in both lists, with slips and gaps in the second."""
    rng = np.random.default_rng(seed)
    rows = KINDS[kind](n_rows, rng)
    order = rng.permutation(n_rows).tolist()
    left, right = rows, [garbled(rows[place], rng) for place in order]
    tables = (
        pl.DataFrame(each, infer_schema_length=None).with_row_index("id") for each in (left, right)
    )
    return Lists(
        *(e.cast({"id": int}) for e in tables), frozenset(zip(order, range(n_rows), strict=True))
    )


def words(n_rows, n_distinct, rng):
    """A few are common and most are rare, as names are."""
    pool = ["".join(rng.choice(SYLLABLES, rng.integers(2, 4))) for _ in range(n_distinct)]
    chances = 1 / (np.arange(n_distinct) + 10)
    return rng.choice(pool, n_rows, p=chances / chances.sum()).tolist()


def addresses(n_rows, rng):
    streets, ways = words(n_rows, n_rows // 3, rng), rng.choice(list(SHORT)[:3], n_rows)
    numbers = rng.integers(1, 200, n_rows)
    return [f"{n} {street} {way}" for n, street, way in zip(numbers, streets, ways, strict=True)]


def people(n_rows, rng):
    """A tenth live with the one before, under the same surname."""
    homes = np.arange(n_rows) - (rng.random(n_rows) < 0.1)
    given, surnames = words(n_rows, 500, rng), words(n_rows, n_rows // 2, rng)
    places, towns = addresses(n_rows, rng), words(n_rows, 100, rng)
    born = [date(1940, 1, 1) + timedelta(int(day)) for day in rng.integers(24_000, size=n_rows)]
    return [
        {
            "name": f"{given[n]} {surnames[h]}",
            "address": places[h],
            "town": towns[h],
            "born": born[n],
        }
        for n, h in enumerate(homes)
    ]


def firms(n_rows, rng):
    """Nothing but a name."""
    names = words(n_rows, 3 * n_rows, rng), words(n_rows, 300, rng)
    trades, forms = rng.choice(TRADES, n_rows), rng.choice(["limited", "company", ""], n_rows)
    return [{"name": " ".join(parts).strip()} for parts in zip(*names, trades, forms, strict=True)]


def customers(n_rows, rng):
    """Every word is common, and only all of them together tell a row apart."""
    given, surnames, streets, towns = (words(n_rows, size, rng) for size in (40, 40, 15, 12))
    parts = zip(given, surnames, rng.integers(1, 200, n_rows), streets, towns, strict=True)
    return [{"name": f"{a} {b}", "address": f"{n} {s} road", "town": t} for a, b, n, s, t in parts]


def invoices(n_rows, rng):
    days, amounts = rng.integers(365, size=n_rows), rng.lognormal(6, 1, n_rows).round(2)
    parts = zip(words(n_rows, 20, rng), days.tolist(), amounts.tolist(), strict=True)
    return [
        {"name": f"{name} limited", "sent": date(2024, 1, 1) + timedelta(day), "amount": amount}
        for name, day, amount in parts
    ]


def goods(n_rows, rng):
    """They come in families, which differ only in a model's number and a little in price."""
    families = np.cumsum(rng.random(n_rows + 1) < 0.5)[:-1]
    size = n_rows + 1
    brands, things, series = (words(size, count, rng) for count in (30, 60, 200))
    numbers, prices = rng.integers(100, 900, size), rng.lognormal(4, 1, size)
    return [
        {
            "name": f"{brands[f]} {things[f]} {series[f][:2]}-{numbers[f] + 5 * (n % 9)}",
            "price": round(float(prices[f] * rng.uniform(0.8, 1.2)), 2),
        }
        for n, f in enumerate(families)
    ]


KINDS = {each.__name__: each for each in (people, firms, customers, invoices, goods)}


def garbled(row, rng):
    def changed(name, value):
        if name != "name" and rng.random() < 0.15:
            return None
        if isinstance(value, float):
            spread = 0.05 if name == "price" or rng.random() < 0.1 else 0
            return round(value * rng.lognormal(0, spread), 2)
        if isinstance(value, date):
            return value + timedelta(int(rng.choice([0, 1, 30, 365], p=[0.88, 0.04, 0.04, 0.04])))
        parts = [SHORT.get(word, word) if rng.random() < 0.5 else word for word in value.split()]
        if rng.random() < 0.1:
            parts[:2] = parts[:2][::-1]
        if len(parts) > 1 and rng.random() < 0.1:
            parts[0] = parts[0][0] + "."
        text = " ".join(parts)
        for _ in range(rng.poisson(0.5)):
            at = rng.integers(len(text))
            text = text[:at] + rng.choice(["", "e", "s", text[at] * 2]) + text[at + 1 :] or text
        return text

    return {name: changed(name, value) for name, value in row.items()}


def f1(found, truth):
    return 2 * len(found & truth) / (len(found) + len(truth))


def matched(lists, **options):
    """The confidence of each pair that was matched."""
    lines = nearkin.match(lists.left, lists.right, id_column="id", **options).drop_nulls("right_id")
    return {(int(a), int(b)): p for a, b, p in lines["left_id", "right_id", "confidence"].rows()}


def pairs_in(ids, groups):
    rows = pl.DataFrame({"id": ids, "group": groups})
    return set(
        rows.join(rows, on="group")
        .filter(pl.col("id") < pl.col("id_right"))["id", "id_right"]
        .rows()
    )
