"""An index of a middling size packs its rows only once that pays."""

import logging
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from nearkin import Index
from nearkin.search import lazy, threads
from tests import oracle
from tests.search.checks import assert_same

X, Q = np.split(np.random.default_rng(0).normal(size=(3020, 12)), [3000])


@pytest.fixture
def builds(monkeypatch, caplog):
    monkeypatch.setattr(lazy, "_VALUES_THAT_WAIT", range(10**6))
    caplog.set_level(logging.DEBUG, lazy.__name__)
    return lambda: sum(message.startswith("Using the") for message in caplog.messages)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_only_a_first_search_of_few_queries_goes_without_an_engine(builds, metric, monkeypatch):
    monkeypatch.setattr(threads, "_NANOSECONDS_WORTH_THREADS", 0)
    index, expected = Index(X, metric, n_jobs=3), oracle.search(X, Q[:1], 7, metric)
    for n_builds in 0, 1, 1:
        assert_same(index.search(Q[:1], 7), expected)
        assert builds() == n_builds
    assert_same(Index(X, metric).search(Q, 7), oracle.search(X, Q, 7, metric))
    assert builds() == 2


def test_threads_that_search_at_once_build_one_engine(builds):
    index = Index(X)
    with ThreadPoolExecutor(8) as pool:
        for found in pool.map(lambda _: index.search(Q, 7), range(8)):
            assert_same(found, oracle.search(X, Q, 7))
    assert builds() == 1


def test_an_index_is_edited_and_saved_before_it_is_packed(builds, tmp_path):
    index = Index(X)
    index.remove(np.arange(2900, 3000))
    expected = oracle.search(X[:2900], Q[:2], 7)
    assert_same(index.search(Q[:2], 7), expected)
    assert builds() == 0
    index.save(tmp_path / "index")
    assert_same(Index.load(tmp_path / "index", mmap=True).search(Q[:2], 7), expected)
