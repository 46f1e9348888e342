"""`match` and `dedupe`, beside skrub's `fuzzy_join` and Splink.

python -m benchmarks.matching [matches] [reviews] [duplicates] [peers] [scale] [weights]
"""

import resource
import sys
import tempfile
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

import nearkin
from benchmarks.accuracy import show_cells, show_header, timed
from benchmarks.lists import (
    KINDS,
    PUBLIC,
    cora,
    f1,
    garbled,
    made_up,
    matched,
    pairs_in,
    people,
    public,
)
from benchmarks.matching_peers import fuzzy_join, splink
from benchmarks.timing import machine
from nearkin.learn.linkage import fit_logistic
from nearkin.matching.answers import Answers
from nearkin.matching.linking import candidate_pairs
from nearkin.matching.lists import read_lists, records_of
from nearkin.matching.pairing import pair_columns
from nearkin.matching.records import WEIGHTS
from nearkin.model.options import Roles
from nearkin.reading import ReadOptions
from nearkin.unlabelled.source import Source

SEEDS = range(3)


def all_lists():
    return {name: public(name) for name in PUBLIC} | {kind: made_up(kind, 1500) for kind in KINDS}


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
        tables[f"{name}, as one list, 96% removed"] = lists.broken(0.96).as_one()
    show_header("List", "F1", "Precision", "Time")
    for name, (table, truth) in tables.items():
        found, seconds = timed(lambda table=table: nearkin.dedupe(table, id_column="id"))
        pairs = pairs_in(found["id"], found["cluster"])
        show_cells(name, f1(pairs, truth), len(pairs & truth) / len(pairs), f"{seconds:.1f} s")


def best_f1(scores, truth):
    """At the best threshold in hindsight, with each row in its best pair alone."""
    taken, are_right = (set(), set()), []
    for first, second in sorted(scores, key=scores.get, reverse=True):
        if first not in taken[0] and second not in taken[1]:
            taken[0].add(first)
            taken[1].add(second)
            are_right.append((first, second) in truth)
    return (2 * np.cumsum(are_right) / (len(truth) + 1 + np.arange(len(are_right)))).max()


def peers():
    show_header("Lists", "nearkin", "`fuzzy_join`", "Splink")
    for job in (matched, fuzzy_join, splink):  # So that no time includes an import.
        job(made_up("people", 300))
    joins = [partial(fuzzy_join, numbers_as=form) for form in (None, "text", "numbers")]
    for name, whole in all_lists().items():
        for title, lists in ((name, whole), (f"{name}, 80% removed", whole.broken(0.8))):
            found, seconds = timed(partial(matched, lists))
            cells = [f"{f1(found.keys(), lists.pairs):.3f} ({seconds:.1f} s)"]
            for settings in (joins, [splink]):
                runs = [timed(partial(peer, lists)) for peer in settings]
                score, seconds = max((best_f1(each, lists.pairs), took) for each, took in runs)
                cells.append(f"{score:.3f} ({seconds:.1f} s)")
            show_cells(title, *cells)


def at_scale(job, kind):
    """It has a process to itself, so the peak is its own, with the lists and the libraries."""
    warnings.simplefilter("ignore")
    job(made_up(kind, 300))
    scores, seconds = timed(partial(job, lists := made_up(kind, 100_000)))
    score = f1(scores.keys(), lists.pairs) if job is matched else best_f1(scores, lists.pairs)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6
    return f"{score:.3f} ({seconds:.0f} s, {peak:,.0f} MB)"


def scale():
    show_header("100,000 against 100,000", "nearkin", "`fuzzy_join`")
    for kind in ("people", "firms"):
        with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
            show_cells(kind, *pool.map(at_scale, (matched, fuzzy_join), (kind, kind)))


def labelled_pairs(lists):
    """The true pairs, and the candidates whose rows have no match: comparisons, truth and prior."""
    source = Source(lists.left, ReadOptions(), Roles((), (), "id"), None)
    both = read_lists(source, lists.right)
    records = records_of(both, pair_columns(both[0].usable, both[1].usable), None)
    pairs, crowding = candidate_pairs(records, Answers.read(None, None, None), many=False)
    ids = pl.concat([lists.left["id"], lists.right["id"]]).to_numpy()
    ends = ids[pairs.first], ids[pairs.second]
    truth = np.array([pair in lists.pairs for pair in zip(*ends, strict=True)])
    is_free = ~np.isin(pairs.first, pairs.first[truth]) & ~np.isin(
        pairs.second, pairs.second[truth]
    )
    comparisons = records.comparisons(pairs.first, pairs.second, crowding)
    prior = np.full(len(truth), pairs.prior(truth.sum()))
    return [each[truth | is_free] for each in (comparisons, 1.0 * truth, prior)]


def weights():
    """Fits `WEIGHTS`, and scores each kind of list under weights that were fitted without it."""
    every, usual = all_lists(), dict(WEIGHTS)
    known = {n: [labelled_pairs(e.broken(s)) for s in (0, 0.8, 1)] for n, e in every.items()}
    show_header("Fitted without", *WEIGHTS, "Its F1", "80% removed")
    for name in ("nothing", *every):
        parts = (part for other in known if other != name for part in known[other])
        comparisons, truth, priors = map(np.concatenate, zip(*parts, strict=True))
        fitted = fit_logistic(comparisons, truth, np.ones(len(truth)), priors, pull=0.02)
        WEIGHTS.update(zip(WEIGHTS, fitted, strict=True))
        tried = [every[name].broken(share) for share in (0, 0.8)] if name in every else []
        scores = [f1(matched(each).keys(), each.pairs) for each in tried] or ["", ""]
        show_cells(name, *(f"{weight:.1f}" for weight in fitted), *scores)
    WEIGHTS.update(usual)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print(machine())
    for part in (matches, reviews, duplicates, peers, scale, weights):
        if part.__name__ in sys.argv or len(sys.argv) == 1:
            part()
