"""From how many queries an approximate index repays its build: hnswlib at 99% recall.

python -m benchmarks.approximate [LINE ...]
"""

import sys

import hnswlib
import numpy as np

from benchmarks.timing import best_time, duration, machine, print_table
from benchmarks.workloads import LINES
from nearkin import Index

RECALL = 0.99
# Links for each row, and the breadth of the search that finds them. The second is the default.
GRAPHS = [(16, 50), (16, 200)]


def graph_times(X, Q, line, truth, links, breadth):
    """The time to build, and that of the narrowest search that finds enough. None if none does."""

    def build():
        graph = hnswlib.Index("cosine" if line.metric == "cosine" else "l2", X.shape[1])
        graph.init_index(len(X), links, breadth)
        graph.add_items(X)
        return graph

    building, graph = best_time(build, 1)
    for ef in np.geomspace(line.k, 5120, 19).astype(int):
        graph.set_ef(ef)
        searching, (found, _) = best_time(lambda: graph.knn_query(Q, line.k), 3, 0.5)
        if (found[:, :, None] == truth[:, None]).any(axis=2).mean() >= RECALL:
            return building, searching
    return None


def compared(line):
    X, Q = line.load()
    (index := Index(X, line.metric)).search(Q, line.k)
    searching, (_, truth) = best_time(lambda: index.search(Q, line.k))
    building = best_time(lambda: Index(X, line.metric).search(Q, line.k))[0] - searching

    def break_even(times):
        saved = (searching - times[1]) / len(Q)
        return (times[0] - building) / saved if saved > 0 else np.inf

    cells = [line.name.rpartition(", ")[0], duration(building), duration(searching / len(Q))]
    graphs = [times for graph in GRAPHS if (times := graph_times(X, Q, line, truth, *graph))]
    if not graphs:
        return [*cells, "", "misses the recall", "never"]
    best = min(graphs, key=lambda times: (break_even(times), times[1]))
    repaid = "never" if np.isinf(break_even(best)) else f"{round(break_even(best), -3):,.0f}"
    return [*cells, duration(best[0]), duration(best[1] / len(Q)), repaid]


def main(keys):
    print(machine(), end="\n\n")
    heading = "Rows,Our build,Our query,Its build,Its query,Queries to repay it"
    print_table(heading.split(","), (compared(line) for line in LINES if line.key in keys))


if __name__ == "__main__":
    main(sys.argv[1:] or ["16", "embedded-384", "embedded-768", "fashion"])
