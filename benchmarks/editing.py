"""What edits cost an index, and how well a text model learns classes that are added to it.

python -m benchmarks.editing [index] [intents]
"""

import sys
import warnings
from copy import copy

import numpy as np
import polars as pl

import nearkin
from benchmarks.suite import TEXTS
from benchmarks.timing import best_time, duration, machine, print_table

N_ADDS, N_NEW_INTENTS, N_EXAMPLES, N_CHOICES = 100, 3, 10, 5


def index():
    rng = np.random.default_rng(0)
    X, more, Q = (rng.random((n, 16), np.float32) for n in (1_000_000, N_ADDS, 1_000))
    nearkin.Index(more).search(more, 10)
    building, fresh = best_time(lambda: nearkin.Index(X, engine="tiled"))

    def add_singly():
        edited = copy(fresh)
        for row in more:
            edited.add(row[None])
        return edited

    adding, edited = best_time(add_singly)
    lines = [[f"{N_ADDS} single-row adds", duration(adding), f"{adding / building:.2f} of a build"]]
    for name, queries in ("1,000 queries", Q), ("one query", Q[:1]):
        turns = [
            [best_time(lambda i=i, q=queries: i.search(q, 10), 5)[0] for i in (fresh, edited)]
            for _ in range(3)
        ]
        before, after = np.min(turns, axis=0)
        lines.append([f"Then {name}", duration(after), f"{after / before:.2f} of the time before"])
    print_table(["1,000,000 x 16", "Time", "Ratio"], lines)


def intents():
    dataset = next(each for each in TEXTS if each.name == "banking77")
    (train, test), label = dataset.split(0), pl.col(dataset.target)
    lines = []
    for seed in range(N_CHOICES):
        late = train[dataset.target].unique().sort().sample(N_NEW_INTENTS, seed=seed).to_list()
        model = nearkin.train(train.filter(~label.is_in(late)), dataset.target)
        new, old = test.filter(label.is_in(late)), test.filter(~label.is_in(late))
        before = model.evaluate(old).scores["accuracy"]
        examples = [train.filter(label == each).sample(N_EXAMPLES, seed=seed) for each in late]
        seconds, _ = best_time(lambda m=model, e=examples: m.add(pl.concat(e)), repeats=1)
        right, after = (model.evaluate(rows).scores["accuracy"] for rows in (new, old))
        lines.append([right, before - after, seconds])
    cells = [[name, f"{a:.3f}", f"{b:.4f}", duration(c)] for name, (a, b, c) in
             [*enumerate(lines, 1), ("Mean", np.mean(lines, axis=0))]]  # fmt: skip
    print_table(["Choice", "New intents right", "Loss on the others", "Time to add"], cells)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print(machine(), end="\n\n")
    for word in sys.argv[1:] or ["index", "intents"]:
        {"index": index, "intents": intents}[word]()
