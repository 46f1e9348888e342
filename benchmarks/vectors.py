"""A vector column against the same numbers as columns: accuracy, and CPU time to fit and test.

python -m benchmarks.vectors [digits] [letter] [satimage] [clusters]
"""

import sys
import time
import warnings
from functools import partial

import numpy as np
import polars as pl
from sklearn.datasets import load_digits

import nearkin
from benchmarks.suite import TABLES
from benchmarks.timing import duration, machine, print_table

ROWS, TEST_ROWS = 1000, 2000


def table(name):
    source = next(each for each in TABLES if each.name == name)
    frame = source.frame
    return frame.drop(source.target).to_numpy(), frame[source.target].to_numpy()


def clusters():
    rng = np.random.default_rng(0)
    labels = rng.integers(10, size=ROWS + TEST_ROWS)
    return 0.25 * rng.normal(size=(10, 384))[labels] + rng.normal(size=(len(labels), 384)), labels


SETS = {
    "digits": partial(load_digits, return_X_y=True),
    "letter": partial(table, "letter"),
    "satimage": partial(table, "satimage"),
    "clusters": clusters,
}


def measured(frame):
    frame = frame.sample(fraction=1, shuffle=True, seed=0)
    train, test = frame[:ROWS], frame[ROWS : ROWS + TEST_ROWS]
    start = time.process_time()
    model = nearkin.train(train, "label", task="classify", test=test, threads=1)
    return f"{model.summary.scores['accuracy']:.3f}", duration(time.process_time() - start)


def compared(name):
    numbers, labels = SETS[name]()
    forms = pl.DataFrame({"vector": numbers}), pl.DataFrame(numbers)
    cells = [cell for form in forms for cell in measured(form.with_columns(label=labels))]
    return [name, numbers.shape[1], *cells]


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print(machine(), end="\n\n")
    numbers, labels = load_digits(return_X_y=True)
    few = {"vector": numbers[:60], "label": labels[:60] % 2}
    nearkin.train(few, "label", test=few)  # This loads the kernels.
    heading = ["Data", "Width", "As a vector", "Time", "As columns", "Time"]
    print_table(heading, map(compared, sys.argv[1:] or SETS))
