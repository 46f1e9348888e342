"""`match` and `dedupe`, beside skrub's `fuzzy_join` and Splink.

python -m benchmarks.matching [matches] [reviews] [duplicates] [peers] [scale] [weights]
"""

import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import polars as pl

import nearkin
from benchmarks.accuracy import show_cells, show_header, timed
from benchmarks.lists import KINDS, PUBLIC, cora, garbled, made_up, people, public
from benchmarks.timing import machine

SEEDS = range(3)


def all_lists():
    return {name: public(name) for name in PUBLIC} | {kind: made_up(kind, 1500) for kind in KINDS}


def f1(found, truth):
    return 2 * len(found & truth) / (len(found) + len(truth))


def matched(lists, **options):
    """The confidence of each pair that was matched."""
    lines = nearkin.match(lists.left, lists.right, id_column="id", **options).drop_nulls("right_id")
    return {(int(a), int(b)): p for a, b, p in lines["left_id", "right_id", "confidence"].rows()}


def matches():
    show_header(
        "Lists", "F1", "Right, of those over 0.9", "F1, 80% removed", "Matched, all removed"
    )
    for name, lists in all_lists().items():
        found = matched(lists)
        sure = np.mean([pair in lists.pairs for pair, chance in found.items() if chance > 0.9])
        few, none = ([lists.broken(share, seed) for seed in SEEDS] for share in (0.8, 1))
        scores = [f1(matched(each).keys(), each.pairs) for each in few]
        shares = [len(matched(each)) / len(each.left) for each in none]
        show_cells(name, f1(found.keys(), lists.pairs), sure, np.mean(scores), np.mean(shares))


def reviews():
    show_header("F1 on the pairs that were not reviewed", "Before", "After 100 answers")
    for name in PUBLIC:
        lists = public(name)
        with tempfile.TemporaryDirectory() as folder:
            before = matched(lists, review=Path(folder, "review.csv"))
            asked = pl.read_csv(Path(folder, "review.csv"), columns=["left_id", "right_id"])
        said = pl.Series([pair in lists.pairs for pair in asked.rows()])
        after, seen = matched(lists, examples=asked.with_columns(match=said)), set(asked.rows())
        scores = (f1(each.keys() - seen, lists.pairs - seen) for each in (before, after))
        show_cells(name, *(f"{score:.4f}" for score in scores))


def pairs_in(ids, groups):
    rows = pl.DataFrame({"id": ids, "group": groups})
    return set(
        rows.join(rows, on="group")
        .filter(pl.col("id") < pl.col("id_right"))["id", "id_right"]
        .rows()
    )


def crowds():
    """People who are each in the list from once to a hundred times."""
    rng = np.random.default_rng(0)
    owners = np.repeat(np.arange(800), rng.zipf(2.2, 800).clip(max=100))
    rows = people(800, rng)
    table = pl.DataFrame([garbled(rows[n], rng) for n in owners], infer_schema_length=None)
    return table.with_row_index("id"), pairs_in(np.arange(len(owners)), owners)


def duplicates():
    tables = {"cora": cora(), "people, in groups of up to 100": crowds()}
    for name, lists in all_lists().items():
        tables[f"{name}, as one list"] = lists.as_one()
        tables[f"{name}, as one list, 80% removed"] = lists.broken(0.8).as_one()
    show_header("List", "F1", "Precision", "Time")
    for name, (table, truth) in tables.items():
        found, seconds = timed(lambda table=table: nearkin.dedupe(table, id_column="id"))
        pairs = pairs_in(found["id"], found["cluster"])
        show_cells(name, f1(pairs, truth), len(pairs & truth) / len(pairs), f"{seconds:.1f} s")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print(machine())
    for part in (matches, reviews, duplicates):
        if part.__name__ in sys.argv or len(sys.argv) == 1:
            part()
