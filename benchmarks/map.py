"""The report's map of the newsgroups, beside scikit-learn's TSNE on the same rows.

    python -m benchmarks.map

The posts come from the folder that NEARKIN_DATA names. They are compared under plain TF-IDF, so no
label helps either map. The exit status is 1 if ours is the slower, or groups the classes worse.
"""

import sys
import tarfile
import time
from tempfile import TemporaryDirectory

import numpy as np
from scipy import sparse
from sklearn.manifold import TSNE
from threadpoolctl import threadpool_limits

import nearkin
from benchmarks.timing import machine, print_table
from benchmarks.workloads import data_folder
from nearkin.report.columns import sample_rows
from nearkin.report.tsne import MOST_DOTS, lay_out

NEARBY = 10


def mapped_posts():
    """The points and classes of the rows that the report draws."""
    with (
        tarfile.open(data_folder() / "20news-bydate.tar.xz") as archive,
        TemporaryDirectory() as to,
    ):
        archive.extractall(to, filter="data")
        settings = {"distance": "plain", "metric": "cosine", "k": 5, "vote": "uniform"}
        model = nearkin.train(f"{to}/20news-bydate-train", **settings)
    predictor = model._state.predictor
    rows = sample_rows(model.summary.rows, MOST_DOTS)
    return predictor.views[0].table.points[rows], predictor.voters.targets[rows]


def peer(points, threads):
    with threadpool_limits(threads):
        return TSNE(metric="cosine", random_state=0).fit_transform(sparse.csr_matrix(points))


def main():
    points, classes = mapped_posts()
    _, true_neighbors = nearkin.Index(points, "cosine").search(None, NEARBY)
    print(f"{machine()}\n{points.shape[0]:,} posts, {points.shape[1]:,} terms\n")
    # Threads that wait for each other lose on a busy machine, so the peer runs both ways.
    makers = {
        "nearkin": lambda: lay_out(points, "cosine"),
        "scikit-learn, one thread": lambda: peer(points, 1),
        "scikit-learn, all threads": lambda: peer(points, None),
    }
    lines, times, purities = [], [], []
    for name, make in makers.items():
        start, processor_start = time.perf_counter(), time.process_time()
        places = make()
        times.append(time.perf_counter() - start)
        processor = time.process_time() - processor_start
        _, nearby = nearkin.Index(places).search(None, NEARBY)
        purities.append((classes[nearby] == classes[:, None]).mean())
        kept = np.mean((nearby[:, :, None] == true_neighbors[:, None]).any(axis=2))
        lines.append(
            [name, f"{times[-1]:.1f}", f"{processor:.1f}", f"{purities[-1]:.3f}", f"{kept:.3f}"]
        )
    print_table(["map", "seconds", "CPU seconds", "same class", "neighbours kept"], lines)
    in_full = (classes[true_neighbors] == classes[:, None]).mean()
    print(f"Before mapping, {in_full:.3f} of a post's {NEARBY} neighbours share its class.")
    return int(times[0] > min(times[1:]) or purities[0] < max(purities[1:]))


if __name__ == "__main__":
    sys.exit(main())
