"""Two one-thread workers beside one local two-thread search, on 20,000,000 x 32 rows in files.

python -m benchmarks.cluster [--rows N]

It needs 2.6 GB of disk and about 9 GB of memory.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import psutil
from distributed import Client, LocalCluster

from benchmarks.timing import best_time, duration, machine, peak_memory, print_table
from nearkin import Index
from nearkin.cluster import ShardedIndex

WIDTH, N_FILES, N_QUERIES, K = 32, 10, 2_000, 10


def timed(build, Q):
    """The times to build and to search, this process's peak memory, and the answer."""

    def built():
        """An index may put off packing its rows until it is searched."""
        (index := build()).search(Q[:8], K)
        return index

    with peak_memory() as megabytes:
        building, index = best_time(built, repeats=1)
        searching, found = best_time(lambda: index.search(Q, K), repeats=2, seconds=60)
    return building, searching, megabytes(), found, index


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=20_000_000)
    n_rows, rng = parser.parse_args().rows, np.random.default_rng(0)
    Q = rng.standard_normal((N_QUERIES, WIDTH), np.float32)
    settings = {"threads_per_worker": 1, "dashboard_address": None, "host": "127.0.0.1"}
    print(machine(), end="\n\n")
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{number}.npy") for number in range(N_FILES)]
        for path in paths:
            np.save(path, rng.standard_normal((n_rows // N_FILES, WIDTH), np.float32))
        Index(Q).search(Q, K)
        *local, expected = timed(lambda: Index(np.vstack([*map(np.load, paths)]), n_jobs=2), Q)[:4]

        with LocalCluster(n_workers=2, **settings) as cluster, Client(cluster) as client:
            ShardedIndex(client, Q).search(Q, K)  # The workers load the kernels.
            *tenth, _ = timed(lambda: ShardedIndex(client, paths[:1]), Q)[:4]
            *sharded, found, index = timed(lambda: ShardedIndex(client, paths), Q)
            resident = sum(client.run(lambda: psutil.Process().memory_info().rss).values())
            del index
    assert all(map(np.array_equal, found, expected))

    def line(name, rows, building, searching, megabytes):
        return [name, f"{rows:,}", duration(building), duration(searching), f"{megabytes:,.0f} MB"]

    lines = [
        line("One process, two threads", n_rows, *local),
        line("Two workers", n_rows, *sharded),
        line("Two workers", n_rows // N_FILES, *tenth),
    ]
    print_table(["Where", "Rows", "Read and build", "Search", "Client's peak memory"], lines)
    print(
        f"Workers over local: {sharded[1] / local[1]:.2f} for the search, "
        f"{sum(sharded[:2]) / sum(local[:2]):.2f} with the build.\n"
        f"Each thread compares {n_rows * N_QUERIES / sharded[1] / 2e9:.2f} billion pairs a second, "
        f"and the workers hold {resident / n_rows:.0f} bytes a row."
    )


if __name__ == "__main__":
    main()
