"""The libraries that search is timed beside, each with the settings that may be its best.

A peer yields a `Setting` for each way in which it can do some work. It is imported only in the
process that times it.
"""

import platform
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import sparse

# With more columns a tree visits every leaf, and takes minutes to build.
MOST_TREE_COLUMNS = 32
POWERS = {"euclidean": 2, "manhattan": 1}


class Setting(NamedTuple):
    label: str
    build: Callable
    """Takes the stored rows. Returns a function from queries and k to the neighbours' rows."""


def nearkin(X, metric, threads, engine="auto"):
    from nearkin import Index

    def build(X):
        index = Index(X, metric, engine=engine, n_jobs=threads)
        return lambda Q, k: index.search(Q, k)[1]

    yield Setting(engine, build)


def scikit_learn(X, metric, threads):
    from sklearn.neighbors import NearestNeighbors

    return _estimators(NearestNeighbors, X, metric, threads)


def intelex(X, metric, threads):
    from sklearnex.neighbors import NearestNeighbors

    # It hands sparse rows, and trees under other metrics, to scikit-learn.
    if not sparse.issparse(X):
        for setting in _estimators(NearestNeighbors, X, metric, threads):
            if metric == "euclidean" or setting.label.startswith("brute"):
                yield setting


def _estimators(kind, X, metric, threads):
    def build(algorithm, n_jobs, X):
        model = kind(algorithm=algorithm, metric=metric, n_jobs=n_jobs).fit(X)
        return lambda Q, k: model.kneighbors(Q, k)[1]

    for algorithm in ["brute", "kd_tree"] if _suits_a_tree(X, metric) else ["brute"]:
        yield Setting(algorithm, partial(build, algorithm, threads))
        if X.shape[0] < 50_000:  # Starting joblib's threads can cost more than they save.
            yield Setting(f"{algorithm}, default n_jobs", partial(build, algorithm, None))


def faiss(X, metric, threads):
    import faiss

    faiss.omp_set_num_threads(threads)
    kinds = {
        "euclidean": faiss.METRIC_L2,
        "manhattan": faiss.METRIC_L1,
        "cosine": faiss.METRIC_INNER_PRODUCT,
    }

    def build(X):
        index = faiss.IndexFlat(X.shape[1], kinds[metric])
        index.add(_prepared(X, metric))
        return lambda Q, k: index.search(_prepared(Q, metric), k)[1]

    if not sparse.issparse(X):
        yield Setting("flat", build)


def scipy(X, metric, threads):
    from scipy.spatial import KDTree

    def build(leaf, X):
        tree = KDTree(X, leaf, balanced_tree=False, compact_nodes=False)
        return lambda Q, k: tree.query(Q, k, p=POWERS[metric], workers=threads)[1]

    if _suits_a_tree(X, metric):
        yield from (Setting(f"leaves of {leaf}", partial(build, leaf)) for leaf in (16, 64))


def pykdtree(X, metric, threads):
    from pykdtree.kdtree import KDTree

    def build(leaf, X):
        tree = KDTree(X, leaf)
        return lambda Q, k: tree.query(Q, k)[1]

    if _suits_a_tree(X, metric) and metric == "euclidean":
        yield from (Setting(f"leaves of {leaf}", partial(build, leaf)) for leaf in (16, 64))


def sparse_dot_topn(X, metric, threads):
    from sparse_dot_topn import sp_matmul_topn

    def build(X):
        by_column = X.T.tocsr()

        def search(Q, k):
            best = sp_matmul_topn(Q, by_column, k, sort=True, n_threads=threads)
            rows = np.full((Q.shape[0], k), -1)
            rows[np.arange(k) < np.diff(best.indptr)[:, None]] = best.indices
            return rows

        return search

    if sparse.issparse(X) and metric == "cosine":
        yield Setting("rows of length 1", build)


def torch(X, metric, threads):
    import torch

    torch.set_num_threads(threads)

    def build(block, X):
        rows = torch.from_numpy(_prepared(X, metric))
        squares = rows.square().sum(dim=1)

        def nearest(queries, k):
            if metric == "manhattan":
                scores = torch.cdist(queries, rows, p=1)
            else:
                scores = torch.addmm(squares, queries, rows.T, alpha=-2)
            return scores.topk(k, largest=False).indices

        return lambda Q, k: torch.cat(
            [nearest(part, k) for part in torch.from_numpy(_prepared(Q, metric)).split(block)]
        ).numpy()

    if not sparse.issparse(X):
        yield from (Setting(f"blocks of {n}", partial(build, n)) for n in (32, 256))


def simsimd(X, metric, threads):
    from simsimd import cdist

    name = {"euclidean": "sqeuclidean", "cosine": "cosine"}.get(metric)

    def build(X):
        def nearest(queries, k):
            distances = np.asarray(cdist(queries, X, name, threads=threads, out_dtype="float32"))
            return distances.argpartition(k - 1)[:, :k]

        return lambda Q, k: np.vstack([nearest(Q[n : n + 64], k) for n in range(0, len(Q), 64)])

    if name and not sparse.issparse(X):
        yield Setting("cdist", build)


def usearch(X, metric, threads):
    from usearch.index import MetricKind, search

    kind = {"euclidean": MetricKind.L2sq, "cosine": MetricKind.Cos}.get(metric)

    def build(X):
        return lambda Q, k: search(X, Q, k, kind, exact=True, threads=threads).keys.reshape(-1, k)

    if kind is not None and not sparse.issparse(X):
        yield Setting("exact", build)


def _suits_a_tree(X, metric):
    return not sparse.issparse(X) and X.shape[1] <= MOST_TREE_COLUMNS and metric in POWERS


def _prepared(rows, metric):
    return rows / np.linalg.norm(rows, axis=1, keepdims=True) if metric == "cosine" else rows


@dataclass(frozen=True, eq=False)
class Peer:
    name: str
    package: str
    settings: Callable
    variables: dict[str, str] = field(default_factory=dict)


NEARKIN = Peer("nearkin", "nearkin", nearkin)
PEERS = [
    Peer("scikit-learn", "scikit-learn", scikit_learn),
    Peer("intelex", "scikit-learn-intelex", intelex),
    Peer("faiss", "faiss-cpu", faiss),
    Peer("SciPy", "scipy", scipy),
    Peer("pykdtree", "pykdtree", pykdtree),
    Peer("sparse_dot_topn", "sparse-dot-topn", sparse_dot_topn),
    Peer("PyTorch", "torch", torch),
    Peer("SimSIMD", "simsimd", simsimd),
    Peer("USearch", "usearch", usearch),
]
if platform.machine() == "x86_64":
    # The OpenBLAS inside faiss does not know some newer processors, and falls back to slow code.
    PEERS.append(Peer("faiss", "faiss-cpu", faiss, {"OPENBLAS_CORETYPE": "Haswell"}))
