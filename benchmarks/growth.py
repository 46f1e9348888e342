"""Each command's time and peak memory at a usual size and at ten times that. It needs Linux.

python -m benchmarks.growth [ROWS [COMMAND ...]]
"""

import os
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.timing import duration, machine, print_table
from tests.tables import orchard

LINES = {
    "inspect": "inspect known.csv",
    "inspect --report": "inspect known.csv --report data.html",
    "train": "train known.csv --target fruit -o model",
    "train --report": "train known.csv --target fruit --report model.html",
    "predict": "predict model new.csv -o out.csv",
    "predict, one row": "predict model one.csv",
    "evaluate": "evaluate model new.csv",
    "explain": "explain model few.csv --json",
    "audit": "audit known.csv --target fruit",
    "similar": "similar known.csv -o out.csv",
    "outliers": "outliers known.csv -o out.csv",
    "impute": "impute gaps.csv -o out.csv",
    "add": "add model new.csv",
    "remove": "remove model --id 1",
    "relabel": "relabel model --id 2 --to pear",
}


def measured(line, folder):
    began, command = time.perf_counter(), [sys.executable, "-m", "nearkin", *shlex.split(line)]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    _, status, usage = os.wait4(subprocess.Popen(command, cwd=folder, **quiet).pid, 0)
    assert status == 0, f"nearkin {line} failed"
    return time.perf_counter() - began, usage.ru_maxrss * 1024 / 1e6


def at_size(n_rows, lines):
    with tempfile.TemporaryDirectory() as folder:
        for seed, (name, count) in enumerate({"known": 1, "new": 1, "few": 0.01}.items()):
            table = orchard(int(count * n_rows), seed)
            table.write_csv(Path(folder, f"{name}.csv"))
        table[:1].write_csv(Path(folder, "one.csv"))
        rng = np.random.default_rng(0)
        gaps = (c.set(pl.Series(rng.random(n_rows) < 0.1), None) for c in orchard(n_rows))
        pl.DataFrame(gaps).write_csv(Path(folder, "gaps.csv"))
        return [measured(line, folder) for line in lines]


def main(n_rows="20000", *names):
    n_rows, names = int(n_rows), names or LINES
    print(machine(), end="\n\n")
    at_size(n_rows, [LINES["train"]])  # So that no figure includes compiling.
    sizes = [at_size(size, [LINES[name] for name in names]) for size in (n_rows, 10 * n_rows)]
    cells = [
        [f"`{name}`", *(f"{duration(seconds)}, {peak:,.0f} MB" for seconds, peak in both)]
        for name, *both in zip(names, *sizes, strict=True)
    ]
    print_table(["Command", f"{n_rows:,} rows", f"{10 * n_rows:,} rows"], cells)


if __name__ == "__main__":
    main(*sys.argv[1:])
