"""Any sequence of edits and filtered searches equals the oracle on the rows that survive."""

import pickle
from concurrent.futures import ThreadPoolExecutor
from copy import copy

import numpy as np
import pandas as pd
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test
from scipy import sparse

from nearkin import Index, NearkinError
from nearkin.search import Filters, closed_up, stack, within
from nearkin.search.engines import copies
from tests import oracle
from tests.search.checks import assert_same, assert_table, contenders

seeds = st.integers(0, 2**32)
WIDTH = 4
CASES = [
    (metric, sparse.issparse(rows), engine)
    for metric in ("euclidean", "cosine", "manhattan")
    for rows, engine in contenders(np.eye(2), metric)
]


def some_rows(rng, count):
    """Ties and copies, and now and then values that the first rows' dtype and scale cannot hold."""
    rows = rng.integers(3, size=(count, WIDTH)).astype(np.float32)
    return rows * np.float64(1e6 / 3) if rng.random() < 0.2 else rows


def some_filters(rng, n_stored, n_queries):
    def pair(values):
        return rng.choice(values, n_stored), rng.choice(values, n_queries)

    everything = pair(4), rng.random(n_stored) < 0.8, pair(["a", "b"]), pair([*range(9), np.nan])
    return Filters(*(each if rng.random() < 0.4 else None for each in everything))


class Edits(RuleBasedStateMachine):
    def __init__(self, metric, is_sparse, engine):
        super().__init__()
        self.metric, self.rows = metric, np.arange(24, dtype=np.float32).reshape(6, WIDTH) % 3
        self.alive = np.ones(len(self.rows), bool)
        first = sparse.csr_array(self.rows) if is_sparse else self.rows
        self.index = Index(first, metric, engine=engine)

    @rule(seed=seeds, count=st.sampled_from([0, 1, 1, 3, 60]), as_sparse=st.booleans())
    def add(self, seed, count, as_sparse):
        more = some_rows(np.random.default_rng(seed), count)
        numbers = self.index.add(sparse.csr_array(more) if as_sparse else more)
        assert numbers.tolist() == list(range(len(self.rows), len(self.rows) + count))
        self.rows, self.alive = np.vstack([self.rows, more]), np.append(self.alive, numbers >= 0)

    @rule(seed=seeds, share=st.sampled_from([0.05, 0.1, 0.5, 1]))
    def remove(self, seed, share):
        gone = self.alive & (np.random.default_rng(seed).random(len(self.rows)) < share)
        self.index.remove(np.flatnonzero(gone))
        self.alive &= ~gone

    @rule()
    def close_up(self):
        self.index = closed_up(pickle.loads(pickle.dumps(self.index)), np.empty(0, np.int64))
        self.rows, self.alive = self.rows[self.alive], self.alive[self.alive]

    @rule(seed=seeds, k=st.integers(1, 6), n_queries=st.sampled_from([1, 1, 20, None]))
    def search(self, seed, k, n_queries):
        rng = np.random.default_rng(seed)
        Q = None if n_queries is None else some_rows(rng, n_queries)
        filters = some_filters(rng, len(self.rows), n_queries or len(self.rows))
        if Q is None and filters.groups:
            filters = filters._replace(groups=filters.groups[0])
        allowed = self.alive & (True if filters.allowed is None else filters.allowed)
        ranked = []
        if self.alive.any():
            plain = filters._replace(allowed=allowed)._asdict()
            ranked = oracle.ranking(self.rows, Q, self.metric, **plain)
            ranked = ranked if n_queries else [ranked[row] for row in np.flatnonzero(self.alive)]
            near = [(found[found <= 1], rows[found <= 1]) for found, rows in ranked]
            assert_table(within(self.index, Q, 1, filters), near)
        if min((len(rows) for _, rows in ranked), default=0) < k:
            with pytest.raises(NearkinError, match=f"k is {k}"):
                self.index.search(Q, k, **filters._asdict())
            return
        expected = [[line[side][:k] for line in ranked] for side in (0, 1)]
        for _ in range(2):  # A lone query takes a shortcut the second time.
            assert_same(self.index.search(Q, k, **filters._asdict()), expected)

    @invariant()
    def counts_its_rows(self):
        assert len(self.index) == self.alive.sum()


@pytest.mark.parametrize(("metric", "is_sparse", "engine"), CASES)
def test_any_edits_and_filters_equal_the_oracle(metric, is_sparse, engine, monkeypatch):
    monkeypatch.setattr(stack, "_FEWEST_ROWS_APART", 2)
    monkeypatch.setattr(stack, "_GROWTH", 3)
    monkeypatch.setattr(copies, "_FEWEST_ROWS", 50)
    quick = settings(
        max_examples=8, stateful_step_count=30, deadline=None, derandomize=True, database=None
    )
    run_state_machine_as_test(lambda: Edits(metric, is_sparse, engine), settings=quick)


def test_a_small_edit_leaves_the_large_engine_alone():
    X = np.random.default_rng(0).random((20_000, 12))
    index = Index(X)
    engine = index._corpus.segments[0].engine
    for row in range(600):
        index.add(X[row : row + 1])
    index.remove(range(100))
    assert index._corpus.segments[0].engine is engine
    assert len(index._corpus.segments) <= 3


def test_a_search_sees_all_of_an_edit_or_none():
    index = Index(np.full((600, 2), 9.0))

    def edit():
        for _ in range(100):
            index.remove(index.add(np.zeros((5, 2))))

    with ThreadPoolExecutor(2) as pool:
        editors, seen = [pool.submit(edit) for _ in range(2)], set()
        while not all(editor.done() for editor in editors):
            seen.update((index.search(np.zeros((3, 2)), 12)[0] == 0).sum(axis=1))
    assert [editor.result() for editor in editors] == [None, None]
    assert seen <= {0, 5, 10}
    assert index.add(np.zeros((1, 2))).tolist() == [1600]


@pytest.mark.parametrize(
    ("edit", "given", "message"),
    [
        ("add", [[1, 2]], "X has 2 columns"),
        ("add", [[1, 2, 3], [1, np.nan, 3]], "NaN, first at row 1"),
        ("add", [[1e300, 0, 0]], "overflow"),
        ("remove", [0, 7], "no row 7"),
        ("remove", [0, -1], "no row -1"),
        ("remove", [True, False, True], "Give row numbers"),
    ],
)
def test_a_refused_edit_changes_nothing(edit, given, message):
    index = Index(np.eye(3))
    with pytest.raises(NearkinError, match=message):
        getattr(index, edit)(given)
    assert_same(index.search(None, 2), oracle.search(np.eye(3), None, 2))


def test_a_copy_is_edited_apart():
    index = Index(np.eye(3))
    copy(index).remove(0)
    assert len(index) == 3


def test_precomputed_rows_can_go_but_not_come():
    distances = oracle.pairwise(*[np.arange(4.0)[:, None]] * 2)
    index = Index(distances, "precomputed")
    index.remove([0, 2])
    assert index.search(None, 1)[1].tolist() == [[3], [1]]
    with pytest.raises(NearkinError, match="cannot be added"):
        index.add(distances)


@pytest.mark.parametrize(
    "times",
    [
        np.array([2**60, 2**60 + 1, 2**60 + 2]),
        np.array([1, 2, 3], "datetime64[ns]") + np.timedelta64(2**60, "ns"),
        pd.Series(pd.date_range("2025-01-01", periods=3, tz="UTC")),
        ["2025-01-09", "2025-01-10", "2025-02-01"],
    ],
)
def test_before_orders_any_kind_of_time(times):
    index = Index([[0], [1], [2]])
    assert index.search([[2], [2]], 1, before=(times, times[1:]))[1].tolist() == [[0], [1]]


def test_a_missing_time_is_neither_before_nor_after():
    index, times = Index([[0], [1]]), np.array(["2020", "NaT"], "datetime64[D]")
    assert index.search([[1]], 1, before=(times, [np.datetime64("2021")]))[1] == 0
    with pytest.raises(NearkinError, match="only 0 eligible"):
        index.search([[1]], 1, before=(times, times[1:]))


@pytest.mark.parametrize(
    ("filters", "message"),
    [
        ({"allowed": [0, 1, 2]}, "True or False"),
        ({"allowed": [True]}, "for 3 stored rows"),
        ({"same": [1, 2, 3]}, "both sides"),
        ({"before": ([1, 2, 3], ["soon"])}, "cannot be put in order"),
    ],
)
def test_bad_filters_are_refused(filters, message):
    with pytest.raises(NearkinError, match=message):
        Index(np.eye(3)).search(np.eye(3)[:1], 1, **filters)


@pytest.mark.parametrize("dtype", [np.float16, ">f8"])
def test_sparse_rows_take_a_dtype_that_scipy_lacks(dtype):
    index = Index(sparse.eye_array(3))
    index.add(np.full((1, 3), 0.5, dtype))
    assert_same(index.search([[0.5] * 3], 1), ([[0]], [[3]]))


def test_rows_to_remove_may_be_any_set():
    index = Index(np.eye(3))
    index.remove(frozenset([0]))
    index.remove({1: "stale"}.keys())
    assert len(index) == 1
