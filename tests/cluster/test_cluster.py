"""A real cluster of two worker processes gives the answers of one local index."""

import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import dask.array
import dask.dataframe
import numpy as np
import pandas as pd
import polars as pl
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_array_equal
from scipy import sparse

import nearkin
from nearkin import Index, NearkinError
from nearkin.cli import main
from nearkin.cluster import ShardedIndex, models, shards
from tests.search.checks import assert_same
from tests.search.test_edits import some_filters
from tests.tables import FIXED, orchard

RNG = np.random.default_rng(0)
# So few distinct rows that every k-th distance is a tie across the shards.
X, Q = RNG.integers(3, size=(500, 4)).astype(float), RNG.integers(3, size=(90, 4)).astype(float)


@pytest.fixture(scope="module")
def client():
    # The workers find the compiled kernels in the cache.
    for rows in (X, sparse.csr_array(X)):
        Index(rows).search(Q, 3)
    settings = {"threads_per_worker": 1, "dashboard_address": None, "host": "127.0.0.1"}
    with LocalCluster(n_workers=2, **settings) as cluster, Client(cluster) as client:
        yield client


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(shards, "_MOST_QUERIES_PER_BATCH", 40)
    monkeypatch.setattr(shards, "_FAN_IN", 3)


def kill_a_holder(client, index):
    held = client.who_has([shard.segment for shard in index._corpus.shards])
    # Dask may have copied the shard to an idle worker.
    for process in client.run(os.getpid, workers=list(next(iter(held.values())))).values():
        os.kill(process, signal.SIGKILL)


@pytest.mark.parametrize("n_shards", [1, 2, 7])
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array, dask.array.from_array])
def test_shards_change_nothing(client, n_shards, container):
    index = ShardedIndex(client, container(X), shards=n_shards)
    for k in (1, 100):  # More than one of seven shards holds.
        assert_same(index.search(Q, k), Index(X).search(Q, k))


@pytest.mark.parametrize("seed", range(4))
def test_filters_and_self_search(client, seed):
    filters = some_filters(np.random.default_rng(seed), len(X), len(Q))._asdict()
    filters["before"] = filters["before"] and (filters["before"][0], np.full(len(Q), 5))
    index, local = ShardedIndex(client, X, "cosine", shards=3), Index(X, "cosine")
    assert_same(index.search(Q, 4, **filters), local.search(Q, 4, **filters))
    groups = filters["groups"] and filters["groups"][0]
    assert_same(index.search(None, 4, groups), local.search(None, 4, groups))


def test_more_shards_than_rows_and_too_few_rows(client):
    index = ShardedIndex(client, X[:3], shards=7)
    assert_same(index.search(Q, 3), Index(X[:3]).search(Q, 3))
    with pytest.raises(NearkinError, match="only 1 eligible"):
        index.search(Q, 2, allowed=[True, False, False])


def test_workers_read_files_of_any_length(client, tmp_path):
    for name, rows in {"a": X[:7], "b": X[:0], "c": X[7:300]}.items():
        np.save(tmp_path / f"{name}.npy", rows)
    pl.DataFrame(X[300:]).write_parquet(tmp_path / "d.parquet")
    (tmp_path / "lists").mkdir()
    pl.DataFrame({"vector": X.tolist()}).write_parquet(tmp_path / "lists" / "all.parquet")
    for source in (tmp_path, sorted(tmp_path.glob("*.*")), f"{tmp_path}/lists/*.parquet"):
        assert_same(ShardedIndex(client, source, shards=4).search(Q, 9), Index(X).search(Q, 9))


def test_bad_sources_are_refused(client, tmp_path):
    np.save(tmp_path / "good.npy", X)
    np.save(tmp_path / "narrow.npy", X[:, :2])
    np.save(tmp_path / "gaps.npy", np.full((3, 4), np.nan))
    pl.DataFrame({"name": ["a"]}).write_parquet(tmp_path / "words.parquet")
    faults = {
        "absent.npy": "finds no",
        "narrow.npy": "has 2 columns",
        "gaps.npy": "rows 251 to 502: X contains NaN",
        "words.parquet": "not numbers",
    }
    for name, message in faults.items():
        with pytest.raises(NearkinError, match=message):
            ShardedIndex(client, [tmp_path / "good.npy", tmp_path / name], shards=2)


def test_estimators_work_over_shards(client):
    labels, index = RNG.integers(3, size=len(X)), ShardedIndex(client, X, "manhattan", shards=3)
    for kind in (nearkin.KNeighborsClassifier, nearkin.KNeighborsRegressor):
        local = kind(ties="fair", p=1).fit(X, labels)
        assert_array_equal(kind(ties="fair").fit(index, labels).predict(Q), local.predict(Q))
    with pytest.raises(NearkinError, match="measures by 'manhattan'"):
        nearkin.NearestNeighbors(metric="cosine").fit(index)


def test_commands_give_the_same_files_on_a_cluster(client, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(models, "_ROWS_PER_TASK", 30)
    orchard().write_csv("fruit.csv")
    fixed = [f"--{name}={value}" for name, value in FIXED.items()]
    for name, where in {"here": [], "there": ["--scheduler", client.scheduler.address]}.items():
        assert main(["train", "fruit.csv", "--target", "fruit", "-o", name, *fixed, *where]) == 0
        assert main(["predict", name, "fruit.csv", "-o", f"{name}.csv", *where]) == 0
    for ending in ("", ".csv"):
        here, there = (tmp_path / f"{name}{ending}" for name in ("here", "there"))
        assert here.read_bytes() == there.read_bytes()


@pytest.mark.skipif(os.name != "posix", reason="needs SIGKILL")
def test_a_worker_killed_during_a_search_costs_only_time(client, tmp_path):
    started, resume = tmp_path / "started", tmp_path / "resume"

    def held_up(a, b):
        if not resume.exists():
            started.touch()
            while not resume.exists():
                time.sleep(0.01)
        return abs(a - b).sum()

    index = ShardedIndex(client, X[:60], held_up, shards=4)
    with ThreadPoolExecutor(1) as pool:
        search = pool.submit(index.search, Q, 20)
        while not (started.exists() or search.done()):
            time.sleep(0.01)
        kill_a_holder(client, index)
        resume.touch()
        assert_same(search.result(timeout=120), Index(X[:60], "manhattan").search(Q, 20))


@pytest.mark.skipif(os.name != "posix", reason="needs SIGKILL")
def test_a_shard_that_cannot_be_had_again_is_an_error(client, tmp_path):
    np.save(tmp_path / "rows.npy", X)
    index = ShardedIndex(client, tmp_path / "rows.npy", shards=1)
    np.save(tmp_path / "rows.npy", X[::-2])
    assert_same(index.search(Q, 3), Index(X).search(Q, 3))
    kill_a_holder(client, index)
    with pytest.raises(NearkinError, match="changed since"):
        index.search(Q, 3)


@pytest.mark.skipif(os.name != "posix", reason="needs SIGKILL")
def test_the_index_outlasts_a_moment_with_no_workers(client):
    index = ShardedIndex(client, X, shards=2)
    for process in client.run(os.getpid).values():
        os.kill(process, signal.SIGKILL)
    assert_same(index.search(Q, 3), Index(X).search(Q, 3))


@pytest.mark.parametrize("pattern", ["", "*", "part.*.parquet"])
@pytest.mark.parametrize("index_name", [None, "key"])
def test_dask_parts_keep_their_order_and_lose_their_index(client, tmp_path, pattern, index_name):
    frame = pd.DataFrame(X, columns=list("abcd")).rename_axis(index_name)
    parts = dask.dataframe.from_pandas(frame, npartitions=12)
    parts.to_parquet(tmp_path, write_metadata_file=True)
    for name in ("_SUCCESS", ".part.0.parquet"):
        (tmp_path / name).touch()
    assert_same(ShardedIndex(client, tmp_path / pattern).search(Q, 5), Index(X).search(Q, 5))
