"""Building a large index, beside opening a saved one. Each time includes one query.

python -m benchmarks.saving
"""

import tempfile
from pathlib import Path

from benchmarks.timing import best_time, duration, machine, print_table
from benchmarks.workloads import normal
from nearkin import Index


def main():
    X, Q = normal(1_000_000, 128, 1)
    with tempfile.TemporaryDirectory() as folder:
        Index(X).save(path := Path(folder, "index"))
        ways = {
            "Build": lambda: Index(X),
            "`Index.load`": lambda: Index.load(path),
            "`Index.load(mmap=True)`": lambda: Index.load(path, mmap=True),
        }
        times = {}
        for name, make in ways.items():
            make().search(Q, 10)  # Compiles its kernels.
            times[name], _ = best_time(lambda make=make: make().search(Q, 10))
        size = path.stat().st_size / X.nbytes
    lines = [[name, duration(t), f"{times['Build'] / t:.1f}"] for name, t in times.items()]
    print(f"{machine()}\n\nThe file is {size:.2f} times the size of the rows.\n")
    print_table(["1,000,000 x 128", "Time", "Times as fast as building"], lines)


if __name__ == "__main__":
    main()
