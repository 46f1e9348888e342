"""The shortcuts that only larger data takes: each is exact, and each does save work."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from nearkin import NearkinError
from nearkin.search import Index, batching, threads, within
from nearkin.search.engines import copies, tree
from nearkin.search.kernels.collect import RadiusHits, Shortlists
from nearkin.search.kernels.row_filter import KEEP_ALL
from nearkin.search.matrices import query_matrix
from tests import oracle
from tests.search.checks import FAST_METRICS, assert_same, assert_table, check_every_engine


def flat(rng, n_rows, width, directions=6):
    plane = rng.normal(size=(directions, width))
    return rng.normal(size=(n_rows, directions)) @ plane + rng.normal(size=(n_rows, width)) / 20


def repeated(rng, n_rows):
    """Few distinct rows, with zeros of both signs, and multiples that cosine cannot tell apart."""
    return rng.choice([-0.0, 0, 0, 0, 0, 1, 1, 2], (n_rows, 4))


def engine_of(index):
    return repr(index).split()[-2]


def screened_in(index, Q, radii):
    """How many places pass the screen at these radii, for the average query."""
    search = index._corpus.segments[0].prepare(query_matrix(Q, allow_nan=False), KEEP_ALL)
    screen, batch = search._prepare(slice(0, len(Q)), np.zeros(1, bool))
    limits = Shortlists.for_radius(RadiusHits.empty(radii, 0), screen.margins).limits
    lists = Shortlists.for_radius(RadiusHits.empty(np.full(len(Q), np.inf), 0), screen.margins)
    screen.run(batch, lists._replace(limits=limits))
    return lists.in_radius.total[0] / len(Q)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "chebyshev"])
@pytest.mark.parametrize("n_rows", [511, 513, 8192, 8193, 40_001])
def test_trees_of_every_depth(metric, n_rows):
    rng = np.random.default_rng(n_rows)
    X, Q = np.split(rng.lognormal(size=(n_rows + 20, 3)).round(2), [n_rows])
    index = Index(X, metric, engine="tree")
    assert_same(index.search(Q, 40), oracle.search(X, Q, 40, metric))
    assert_table(within(index, Q, 0.3), oracle.within(X, Q, 0.3, metric))


@pytest.mark.parametrize("order", ["shuffled", "ascending", "periodic"])
def test_leaves_do_not_overlap(order):
    line = np.arange(-20_000.0, 20_001)
    X = {
        "shuffled": np.random.default_rng(0).permutation(line),
        "ascending": line,
        "periodic": np.concatenate([line[start::64] for start in range(64)]),
    }[order]
    rows = Index(X[:, None], engine="tree")._corpus.segments[0].engine.row_map.firsts
    assert_array_equal((X[rows] + 20_000) // tree.LEAF, np.arange(len(X)) // tree.LEAF)


@pytest.mark.parametrize("engine", ["tree", "projected"])
def test_reordered_queries_come_back_in_place(engine, monkeypatch):
    monkeypatch.setattr(tree, "_BYTES_THAT_STAY_IN_CACHE", 0)
    monkeypatch.setattr(batching, "_QUERIES_ORDERED_AT_ONCE", 1100)
    rng = np.random.default_rng(1)
    X, Q = rng.random((600, 2)), rng.random((2500, 2))
    groups = rng.integers(3, size=600), rng.integers(3, size=2500)
    index = Index(X, engine=engine)
    assert_same(index.search(Q, 4, groups), oracle.search(X, Q, 4, groups=groups))
    with pytest.raises(NearkinError, match="query 1234 has only 0"):
        index.search(Q, 4, (np.ones(600), np.arange(2500) == 1234))


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("noise", [0, 1e-7, 1])
def test_rows_on_or_near_their_axes(metric, noise):
    """With no remainder, its length is all rounding. Many rows overflow the shortlists."""
    rng = np.random.default_rng(2)
    X = rng.integers(-3, 4, (5000, 3)) @ rng.normal(size=(3, 48))
    X += noise * rng.normal(size=X.shape)
    Q = np.vstack([X[:9], np.zeros(48), rng.normal(size=(9, 48))])
    index = Index(X, metric, engine="projected")
    assert_same(index.search(Q, 12), oracle.search(X, Q, 12, metric))


@pytest.mark.parametrize("metric", FAST_METRICS)
def test_copies_share_a_place(metric, monkeypatch):
    monkeypatch.setattr(copies, "_FEWEST_ROWS", 16)
    rng = np.random.default_rng(3)
    X, groups = repeated(rng, 700), rng.integers(3, size=700)
    assert len(Index(X, metric)._corpus.segments[0].engine.row_map.firsts) <= 4**4
    for k in (1, 30, 400):
        check_every_engine(X, None, k, metric, scans=False)
        check_every_engine(X, X[:40] + 0.5, k, metric, (groups, groups[:40]), scans=False)


def test_rows_whose_hashes_clash_stay_apart(monkeypatch):
    monkeypatch.setattr(copies, "_multipliers", lambda width: np.zeros(width, np.uint64))
    X = repeated(np.random.default_rng(4), 3000)
    assert_same(Index(X).search(X[:20], 9), oracle.search(X, X[:20], 9))


@pytest.mark.parametrize("engine", ["tiled", "projected", "scan"])
@pytest.mark.parametrize("n_jobs", [2, 7])
def test_threads_share_out_the_rows_of_a_few_queries(engine, n_jobs, monkeypatch):
    monkeypatch.setattr(threads, "_NANOSECONDS_WORTH_THREADS", 0)
    X = np.random.default_rng(5).integers(4, size=(40_000, 12)).astype(float)
    index = Index(X, engine=engine, n_jobs=n_jobs)
    assert_same(index.search(X[:3], 50), oracle.search(X, X[:3], 50))
    with pytest.raises(NearkinError, match="query 1 has only 4 eligible"):
        index.search(X[:2], 5, (np.arange(40_000) % 10_000 > 0, np.array([False, True])))


@pytest.mark.parametrize("outlier", [1, 1e9])
@pytest.mark.parametrize("engine", ["tiled", "tree"])
@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "chebyshev"])
def test_a_screen_leaves_few_rows_for_the_exact_routine(outlier, engine, metric):
    """A margin that is too wide gives right answers slowly, so no other test would notice."""
    X = np.random.default_rng(6).normal(size=(4000, 8)) + 1e9
    X[0] *= outlier
    index = Index(X, metric, engine=engine)
    assert screened_in(index, X[1:100], index.search(X[1:100], 10)[0][:, -1].copy()) < 10.5


def test_principal_axes_leave_few_rows_for_the_exact_routine():
    X = flat(np.random.default_rng(7), 9000, 160)
    index = Index(X)
    assert engine_of(index) == "projected"
    assert screened_in(index, X[:50], index.search(X[:50], 10)[0][:, -1].copy()) < 30


@pytest.mark.parametrize(
    ("shape", "metric", "engine"),
    [
        ((20_000, 3), "manhattan", "tree"),
        ((20_000, 3), "cosine", "tree"),
        ((500, 3), "euclidean", "tiled"),
        ((20_000, 16), "euclidean", "tiled"),
        ((9000, 160), "euclidean", "tiled"),
    ],
)
def test_the_engine_suits_the_shape_of_random_rows(shape, metric, engine):
    assert engine_of(Index(np.random.default_rng(8).normal(size=shape), metric)) == engine


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
def test_many_columns_get_the_tree_where_few_of_them_matter(metric):
    rows = np.random.default_rng(9).normal(size=(40_020, 24)) / 2.0 ** np.arange(24)
    X, Q = np.split(rows, [40_000])
    index = Index(X, metric)
    assert engine_of(index) == "tree"
    assert_same(index.search(Q, 9), oracle.search(X, Q, 9, metric))


def test_far_clusters_do_not_pass_for_few_columns():
    rng = np.random.default_rng(10)
    X = rng.normal(size=(40_000, 24))
    X[:, 0] += rng.choice([0, 1e4], len(X))
    assert engine_of(Index(X)) == "tiled"


@pytest.mark.parametrize("dtype", ["f2", ">f8", bool])
def test_repeated_queries_are_asked_once(dtype, monkeypatch):
    X, Q = np.split(repeated(np.random.default_rng(11), 5500), [3000])
    Q, asked, search = np.asfortranarray(Q.astype(dtype)), [], batching.Search._nearest
    monkeypatch.setattr(
        batching.Search, "_nearest", lambda self, k: asked.append(self.queries) or search(self, k)
    )
    assert_same(Index(X).search(Q, 12), oracle.search(X, Q, 12))
    assert len(asked[0]) <= 4**4


def on_the_globe(rng, n_rows):
    return rng.uniform(-1, 1, (n_rows, 2)) * [np.pi / 2, np.pi]


PLACES = {
    "the globe": on_the_globe,
    "one street": lambda rng, n: [0.9, -0.1] + rng.normal(size=(n, 2)) * 1e-7,
    "one spot": lambda rng, n: [0.9, -0.1] + rng.integers(9, size=(n, 2)) * 2e-16,
    "the poles": lambda rng, n: on_the_globe(rng, n) * [0, 1] + [np.pi / 2, 0],
    "the date line": lambda rng, n: (
        rng.normal(size=(n, 2)) * 1e-9 + rng.choice([-1, 1], (n, 1)) * [0, np.pi]
    ),
    "a grid": lambda rng, n: rng.integers(-4, 5, (n, 2)) * np.pi / 4,
    "degrees": lambda rng, n: np.degrees(on_the_globe(rng, n)).astype(np.float32),
    "many turns": lambda rng, n: on_the_globe(rng, n) * 10.0 ** rng.integers(19, size=(n, 1)),
}


@pytest.mark.parametrize("make", PLACES.values(), ids=PLACES)
def test_haversine_gets_the_tree(make):
    X, Q = np.split(make(np.random.default_rng(12), 2115), [2100])
    Q = np.vstack([Q, -Q[:3] * [1, -1] + [0, np.pi]])  # Their antipodes.
    index = Index(X, "haversine")
    assert engine_of(index) == "tree"
    for k in 1, 20:
        expected = oracle.search(X, Q, k, "haversine")
        assert_same(index.search(Q, k), expected)
    for radius in expected[0][:, -1], 4.0:
        assert_table(within(index, Q, radius), oracle.within(X, Q, radius, "haversine"))


def test_the_tree_on_a_sphere_leaves_few_rows_for_the_exact_routine():
    X = [0.9, -0.1] + np.random.default_rng(13).normal(size=(4000, 2)) * 1e-3
    index = Index(X, "haversine")
    assert screened_in(index, X[:99], index.search(X[:99], 10)[0][:, -1].copy()) < 11


@pytest.mark.parametrize("n_copies", [1, 4])
def test_a_tree_leaves_to_the_scan_the_queries_that_it_cannot_narrow(n_copies, monkeypatch):
    rng, scans, scan = np.random.default_rng(14), [], batching.Search._scan_the_rest
    monkeypatch.setattr(batching.Search, "_scan_the_rest", lambda *args: scans.append(scan(*args)))
    X = rng.normal(size=(3000, 3)).repeat(n_copies, axis=0)
    X /= np.linalg.norm(X, axis=1, keepdims=True)
    Q, index = X[::100] * rng.choice([1e-12, 1], (len(X[::100]), 1)), Index(X, engine="tree")
    index.search(X[:50], 5)
    assert not scans
    groups = np.arange(len(X)) % 3, np.arange(len(Q)) % 3
    assert_same(index.search(Q, 5, groups), oracle.search(X, Q, 5, "euclidean", groups))
    assert scans
    for query in Q[:9, None]:
        assert_same(index.search(query, 5), oracle.search(X, query, 5))
