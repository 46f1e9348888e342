"""Each engine beside the one that "auto" picks, and hard data beside a plain float64 scan.

python -m benchmarks.engines [choice] [hard]
"""

import sys
from functools import partial

import numpy as np

from benchmarks.timing import best_time, duration, machine, print_table
from benchmarks.workloads import LINES, Line, made_up, normal
from nearkin import Index, NearkinError

USUAL = "16", "128", "embedded-768", "fashion", "manhattan", "3", "8", "skin"
# Shapes on either side of the point at which a tree overtakes the tile.
BORDERS = [
    made_up("", normal, n_rows, width, min(n_rows // 5, 6_000))
    for n_rows, widths in [(3_000, [3]), (10_000, [4, 8]), (30_000, [8]), (100_000, [8, 10, 12])]
    for width in widths
]


def tapering(n_rows, width, n_queries, ratio):
    """Each column has a fixed share of the spread of the one before, as after a learned map."""
    return [
        part * np.float32(ratio) ** np.arange(width, dtype="f4")
        for part in normal(n_rows, width, n_queries)
    ]


TAPERING = [
    Line(
        "",
        f"100,000 x 32, each column {ratio} of the last",
        partial(tapering, 100_000, 32, 6_000, ratio),
    )
    for ratio in (0.7, 0.8, 0.9)
]
# An engine that would take long is timed on this many queries, without its build, and scaled.
FIRST_QUERIES = 256


def seconds(line, X, Q, engine):
    """Build plus search, or None where the engine does not apply."""
    try:
        index = Index(X, line.metric, engine=engine)
    except NearkinError:
        return None
    queries = X if Q is None else Q
    index.search(queries[:FIRST_QUERIES:16], line.k)
    part, _ = best_time(lambda: index.search(queries[:FIRST_QUERIES], line.k), 1)
    if (whole := part * len(queries) / FIRST_QUERIES) > 4:
        return whole
    return best_time(lambda: Index(X, line.metric, engine=engine).search(Q, line.k), 5, 0.5)[0]


def choices():
    engines = ["tiled", "quantized", "tree", "projected"]
    lines = []
    for line in [*(line for line in LINES if line.key in USUAL), *BORDERS, *TAPERING]:
        try:
            X, Q = line.load()
        except FileNotFoundError:
            continue
        chosen = repr(Index(X, line.metric)).split()[-2]
        auto, *times = (seconds(line, X, Q, engine) for engine in ["auto", *engines])
        cells = [duration(time) if time else "" for time in times]
        lines.append([line.name, chosen, *cells, f"{auto / min(filter(None, times)):.2f}"])
    print_table(["Work", "`auto`", *engines, "`auto` over the best"], lines)


def hard_rows(n_rows, width):
    """Rows and queries that defeat a float32 screen."""
    X, Q = (part.astype(float) for part in normal(n_rows, width, 300))
    yield "All rows equal", np.ones_like(X), Q
    yield "A thin shell", X / np.linalg.norm(X, axis=1, keepdims=True), Q * 1e-12
    yield "Huge offsets", X + 1e13 * np.sign(X[:, :1]), Q + 1e13
    yield "One far outlier", np.vstack([X[1:], X[:1] * 1e100]), Q


def hard_data():
    def cell(X, Q):
        auto, scan = (
            best_time(lambda engine=engine: Index(X, engine=engine).search(Q, 10), 4, 0.5)[0]
            for engine in ("auto", "scan")
        )
        return f"{auto / scan:.2f}"

    shapes = [(100_000, 3), (50_000, 16), (10_000, 128)]
    cases = zip(*(hard_rows(*shape) for shape in shapes), strict=True)
    lines = [[case[0][0], *(cell(X, Q) for _, X, Q in case)] for case in cases]
    print_table(["Time over a scan's", *(f"{n:,} x {width}" for n, width in shapes)], lines)


if __name__ == "__main__":
    print(machine(), end="\n\n")
    for word in sys.argv[1:] or ["choice", "hard"]:
        {"choice": choices, "hard": hard_data}[word]()
