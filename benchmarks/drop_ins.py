"""`KNNImputer` and `LocalOutlierFactor`, each beside scikit-learn's.

    python -m benchmarks.drop_ins [SHARE]

SHARE scales the rows, for a quick look; the targets are for the full size. The exit status is 1 if
the answers differ, or if a target is missed at that size.
"""

import multiprocessing
import os
import sys
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_info

from benchmarks.timing import best_time, duration, machine, peak_memory, print_table

LARGEST_GAP = 1e-9


class Job(NamedTuple):
    name: str
    peer: str
    rows: int
    columns: int
    missing: float
    target: int


JOBS = [
    Job("KNNImputer", "sklearn.impute", 30_000, 20, missing=0.1, target=10),
    Job("LocalOutlierFactor", "sklearn.neighbors", 100_000, 16, missing=0, target=5),
]


def trial(library, job):
    """The seconds, megabytes and answers of one library, after a small run to warm it up."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(job.rows, job.columns))
    X[rng.random(X.shape) < job.missing] = np.nan
    kind = getattr(import_module(library), job.name)

    def answers(rows):
        if job.missing:
            return kind().fit_transform(rows)
        return kind(n_jobs=-1).fit(rows).negative_outlier_factor_

    answers(X[:500])
    with peak_memory() as megabytes:
        seconds, found = best_time(lambda: answers(X))
    return seconds, megabytes(), found


def blas():
    return ", ".join(
        sorted({each["architecture"] for each in threadpool_info() if "architecture" in each})
    )


def apart(work, *arguments):
    """In a fresh process, as libraries read their variables once and keep idle threads."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(work, *arguments).result()


def main(share=1.0):
    # These can pin OpenBLAS, which the peer leans on, to a slower kernel than it would choose.
    for name in [name for name in os.environ if name.startswith("OPENBLAS_")]:
        del os.environ[name]
    print(f"{machine()}; BLAS kernel {apart(blas) or 'unknown'}\n")
    lines, failed = [], False
    for job in (job._replace(rows=int(job.rows * share)) for job in JOBS):
        our_time, our_memory, ours = apart(trial, "nearkin", job)
        peer_time, peer_memory, theirs = apart(trial, job.peer, job)
        ratio, gap = peer_time / our_time, np.abs(ours - theirs).max()
        failed |= not gap <= LARGEST_GAP or (share == 1 and ratio < job.target)
        lines.append(
            [
                f"`{job.name}`, {job.rows:,} x {job.columns}",
                f"{duration(our_time)}, {our_memory:.0f} MB",
                f"{duration(peer_time)}, {peer_memory:.0f} MB",
                f"{ratio:.1f}x (target {job.target})",
                f"{gap:.0e}",
            ]
        )
    print_table(["Job", "nearkin", "scikit-learn", "As fast", "Largest difference"], lines)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main(*map(float, sys.argv[1:])))
