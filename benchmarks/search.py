"""Build plus search, beside scikit-learn at its best settings, with the answers checked.

    python -m benchmarks.search [WORD ...]

Words pick the lines whose names contain them. The real data comes from the folder that
NEARKIN_DATA names. The exit status is 1 if an answer is wrong or a target is missed.
"""

import os
import sys
import tarfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.neighbors import VALID_METRICS, NearestNeighbors

from benchmarks.timing import best_time, machine, under_each_blas_setting
from nearkin import Index

QUERIES_CHECKED_EXACTLY = 50


@dataclass(frozen=True)
class Line:
    name: str
    load: Callable
    """Returns the stored rows and the queries."""
    metric: str = "euclidean"
    k: int = 10
    target: float | None = None
    """How many times as fast as scikit-learn we must be."""


def random_rows(n_rows, width, n_queries):
    return np.split(np.random.default_rng(0).normal(size=(n_rows + n_queries, width)), [n_rows])


def one_hot_rows():
    """Five categories with 720 combinations between them, so every distance is a heavy tie."""
    rng = np.random.default_rng(0)
    rows = np.hstack([np.eye(n)[rng.integers(n, size=33_000)] for n in range(2, 7)])
    return np.split(rows, [30_000])


def data_folder():
    if not os.environ.get("NEARKIN_DATA"):
        raise FileNotFoundError("set NEARKIN_DATA to the folder of public data")
    return Path(os.environ["NEARKIN_DATA"])


def wine():
    files = [data_folder() / "wine" / f"winequality-{colour}.csv" for colour in ("white", "red")]
    rows = np.vstack([np.loadtxt(file, delimiter=";", skiprows=1)[:, :-1] for file in files])
    rows = np.random.default_rng(0).permutation((rows - rows.mean(axis=0)) / rows.std(axis=0))
    return np.split(rows, [5_197])


@cache
def newsgroups():
    train, test = [], []
    with tarfile.open(data_folder() / "20news-bydate.tar.xz") as archive:
        for member in filter(tarfile.TarInfo.isfile, archive):
            texts = train if "bydate-train" in member.name else test
            texts.append(archive.extractfile(member).read().decode("latin-1"))
    vectorizer = TfidfVectorizer()
    return vectorizer.fit_transform(train), vectorizer.transform(test)


LINES = [
    Line("200,000 x 16, 5,000 queries", partial(random_rows, 200_000, 16, 5_000), target=3),
    Line("100,000 x 128, 2,000 queries", partial(random_rows, 100_000, 128, 2_000)),
    Line("50,000 x 32, 2,000 queries", partial(random_rows, 50_000, 32, 2_000), "cosine"),
    Line("50,000 x 32, 2,000 queries", partial(random_rows, 50_000, 32, 2_000), "manhattan"),
    Line("50,000 x 32, 2,000 queries", partial(random_rows, 50_000, 32, 2_000), "chebyshev"),
    Line("200,000 x 3, 20,000 queries", partial(random_rows, 200_000, 3, 20_000)),
    Line("one-hot 30,000 x 20, 3,000 queries", one_hot_rows),
    Line("wine 5,197 x 11, 1,300 queries", wine, k=5),
    Line("wine 5,197 x 11, 1,300 queries", wine, k=130),
    Line("newsgroups TF-IDF, 7,532 queries", newsgroups, "cosine", k=5, target=5),
    Line("newsgroups TF-IDF, 7,532 queries", newsgroups, "cosine", k=130),
]


def peer_at_its_best(line, X, Q):
    """scikit-learn's best time over its algorithms and `n_jobs`, those settings, and distances."""

    def run(algorithm, n_jobs, queries=Q, repeats=7):
        peer = NearestNeighbors(
            n_neighbors=line.k, metric=line.metric, algorithm=algorithm, n_jobs=n_jobs
        )
        seconds, (distances, _) = best_time(lambda: peer.fit(X).kneighbors(queries), repeats)
        return seconds, f"{algorithm}, n_jobs={n_jobs}", distances

    runs = [run("brute", None), run("brute", -1)]
    for tree in ("kd_tree", "ball_tree"):
        if sparse.issparse(X) or line.metric not in VALID_METRICS[tree]:
            continue
        # With many columns a tree takes minutes, so it must first come close on a few queries.
        building, _, _ = run(tree, None, Q[:1], repeats=1)
        sampled, _, _ = run(tree, -1, Q[::50], repeats=1)
        if building + 50 * (sampled - building) < 3 * min(result[0] for result in runs) + 1:
            runs += [run(tree, None), run(tree, -1)]
    return min(runs, key=lambda result: result[0])


def agrees(line, X, Q, found, peer_distances):
    """Whether all distances are near the peer's, and a sample equals the plain scan's."""
    few = slice(QUERIES_CHECKED_EXACTLY)
    scanned = Index(X, line.metric, engine="scan").search(Q[few], line.k)
    exact = all(np.array_equal(a[few], b) for a, b in zip(found, scanned, strict=True))
    return exact and np.allclose(found[0], peer_distances, rtol=0, atol=1e-6)


def measure(line):
    """Print one line of the table, and say whether it passed."""
    X, Q = line.load()

    def ours():
        return Index(X, line.metric).search(Q, line.k)

    ours()  # Compiles, or loads the compiled kernels.
    seconds, found = best_time(ours)
    peer_seconds, settings, peer_distances = min(
        under_each_blas_setting(peer_at_its_best, line, X, Q), key=lambda result: result[0]
    )
    ratio, right = peer_seconds / seconds, agrees(line, X, Q, found, peer_distances)
    met = line.target is None or ratio >= line.target
    target = "" if line.target is None else f" (target {line.target}{'' if met else ', MISSED'})"
    print(
        f"| {line.name} | {line.metric} | {line.k} | {seconds:.4f} s "
        f"| {peer_seconds:.4f} s ({settings}) | {ratio:.1f}{target} "
        f"| {'agree' if right else 'WRONG'} |",
        flush=True,
    )
    return right and met


def main(words):
    print(machine(), end="\n\n")
    print("| Work | Metric | k | nearkin | scikit-learn | Times as fast | Answers |")
    print("|---|---|---|---|---|---|---|")
    passed = True
    for line in LINES:
        if not words or any(word in f"{line.name} {line.metric}" for word in words):
            try:
                passed &= measure(line)
            except FileNotFoundError as error:
                print(f"Skipped {line.name}: {error}", file=sys.stderr)
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
