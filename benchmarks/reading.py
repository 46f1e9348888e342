"""Reading a clean CSV beside `polars.read_csv`, and how time and memory grow with its rows.

Run with `python -m benchmarks.reading [ROWS]`.
"""

import multiprocessing
import resource
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import polars as pl

from nearkin.reading import Layout, read_batches, read_table

REPEATS = 5


def write_sample(path: Path, rows: int) -> None:
    """Ten columns of decimals, six of integers and four of categories."""
    random = np.random.default_rng(0)
    colours = pl.Series(["red", "green", "blue", "amber"])
    decimals = {f"decimal_{n}": random.normal(size=rows).round(4) for n in range(10)}
    integers = {f"integer_{n}": random.integers(1000, size=rows) for n in range(6)}
    levels = {f"level_{n}": colours.gather(random.integers(4, size=rows)) for n in range(4)}
    pl.DataFrame(decimals | integers | levels).write_csv(path)


def with_polars(path: Path, layout: Layout) -> pl.DataFrame:
    return pl.read_csv(path)


def whole(path: Path, layout: Layout) -> pl.DataFrame:
    return read_table(path).values


def in_batches(path: Path, layout: Layout) -> int:
    return sum(batch.values.height for batch in read_batches(path, layout=layout))


def measure(
    read: Callable[[Path, Layout], object], path: Path, layout: Layout
) -> tuple[float, float, float]:
    """The best wall and CPU seconds, and the process's peak memory in MiB after one read."""
    walls, cpus, peaks = [], [], []
    for _ in range(REPEATS):
        wall, cpu = time.perf_counter(), time.process_time()
        read(path, layout)
        walls.append(time.perf_counter() - wall)
        cpus.append(time.process_time() - cpu)
        peaks.append(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
    return min(walls), min(cpus), peaks[0] / (2**20 if sys.platform == "darwin" else 2**10)


def checked_layout(path: Path) -> Layout:
    table = read_table(path)
    if not table.values.equals(pl.read_csv(path)):
        raise SystemExit("nearkin and polars read different values")
    return table.layout


def main(most_rows: int = 1_000_000) -> None:
    # A fresh process for each step, and none of the work in this one, whose peak they inherit.
    fresh = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1)
    print(" rows x 20  reader        seconds  x polars  CPU seconds  x polars  peak MiB")
    with fresh, tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "sample.csv")
        for rows in (most_rows // 10, most_rows):
            fresh.submit(write_sample, path, rows).result()
            layout = fresh.submit(checked_layout, path).result()
            readers = (with_polars, whole, in_batches)
            results = {read: fresh.submit(measure, read, path, layout).result() for read in readers}
            polars_wall, polars_cpu, _ = results[with_polars]
            for read, (wall, cpu, peak) in results.items():
                print(
                    f"{rows:>10,}  {read.__name__:<12} {wall:8.2f} {wall / polars_wall:9.1f} "
                    f"{cpu:12.2f} {cpu / polars_cpu:9.1f} {peak:9.0f}"
                )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
