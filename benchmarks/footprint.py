"""What search costs beside time in its loops: peak memory, and compiling on a first run.

python -m benchmarks.footprint [memory] [start]
"""

import os
import subprocess
import sys
import tempfile
import time

import numpy as np

from benchmarks.timing import duration, machine, peak_memory, print_table
from nearkin import Index

SEARCH = "import numpy, scipy.sparse, nearkin; X = numpy.eye(99); nearkin.Index({}).search(X, 5)"
COMMANDS = {
    "`nearkin --help`": ["-m", "nearkin", "--help"],
    "A dense search": ["-c", SEARCH.format("X")],
    "A search of a tree": ["-c", SEARCH.format("X, engine='tree'")],
    "A sparse search": ["-c", SEARCH.format("scipy.sparse.csr_array(X)")],
    "`nearkin demo`": ["-m", "nearkin", "demo"],
}


def memory():
    rng = np.random.default_rng(0)
    many = rng.random((10_000_000, 16), np.float32)
    small = rng.integers(256, size=(10_000_000, 16), dtype=np.uint8)
    cases = [
        ("10,000,000 x 16 float32, 200 queries", many, many[:200], 10, "tiled"),
        ("10,000,000 x 16 float32, 200 queries", many, many[:200], 10, "tree"),
        ("500 x 16 uint8, 10,000,000 queries", small[:500], small, 1, "tiled"),
    ]
    lines = []
    for name, X, Q, k, engine in cases:
        Index(X[:500], engine=engine).search(Q[:100], k)
        with peak_memory() as megabytes:
            Index(X, engine=engine).search(Q, k)
        allowed = X.nbytes + 1.5 * 4 * X.size + 16 * k * len(Q)
        lines.append([name, engine, f"{megabytes():,.0f} MB", f"{allowed / 1e6:,.0f} MB"])
    print_table(["Work", "Engine", "Peak", "Copy, 1.5 times as float32, and results"], lines)

    X = rng.standard_normal((1_000_000, 128), np.float32)
    Index(X[:100_000]).search(X[:100], 10)
    with peak_memory() as megabytes:
        Index(X).search(X[:100], 10)
    print(
        f"An index of 1,000,000 x 128 float32 takes {1e6 * megabytes() / X.nbytes:.2f} of them.\n"
    )


def start():
    def seconds(arguments, cache):
        environment, began = os.environ | {"NUMBA_CACHE_DIR": cache}, time.perf_counter()
        command = [sys.executable, *arguments]
        subprocess.run(command, env=environment, cwd=cache, check=True, capture_output=True)
        return duration(time.perf_counter() - began)

    lines = []
    for name, arguments in COMMANDS.items():
        with tempfile.TemporaryDirectory() as cache:
            lines.append([name, seconds(arguments, cache), seconds(arguments, cache)])
    print_table(["A whole process", "First run", "Later runs"], lines)


if __name__ == "__main__":
    print(machine(), end="\n\n")
    for word in sys.argv[1:] or ["memory", "start"]:
        {"memory": memory, "start": start}[word]()
