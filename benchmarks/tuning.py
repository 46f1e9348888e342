"""The 98-setting newsgroups grid, beside GridSearchCV over scikit-learn's classifier.

    python -m benchmarks.tuning

The posts come from the folder that NEARKIN_DATA names. The exit status is 1 if the two searches
disagree or the target is missed.
"""

import sys
import tarfile
import time
from tempfile import TemporaryDirectory

import numpy as np
from sklearn import neighbors
from sklearn.datasets import load_files
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import GridSearchCV, ShuffleSplit

from benchmarks.timing import best_time, machine
from benchmarks.workloads import data_folder
from nearkin import KNeighborsClassifier, NeighborsSearchCV

GRID = {"n_neighbors": range(1, 50), "metric": ["euclidean", "cosine"]}
SPLIT = ShuffleSplit(1, test_size=0.1, random_state=42)
TARGET = 50
# The libraries break ties in distance differently, which may move a score by a post or two.
LARGEST_GAP = 0.002


def training_posts():
    with (
        tarfile.open(data_folder() / "20news-bydate.tar.xz") as archive,
        TemporaryDirectory() as to,
    ):
        archive.extractall(to, filter="data")
        posts = load_files(f"{to}/20news-bydate-train", encoding="latin-1")
    return TfidfVectorizer(max_features=10_000).fit_transform(posts.data), posts.target


def main():
    X, y = training_posts()
    print(machine())
    ours = NeighborsSearchCV(KNeighborsClassifier(), GRID, cv=SPLIT)
    our_time, _ = best_time(lambda: ours.fit(X, y))

    # The peer gets every core too. Its run is long enough to need no repeat.
    peer = GridSearchCV(neighbors.KNeighborsClassifier(), GRID, cv=SPLIT, n_jobs=-1)
    start = time.perf_counter()
    peer.fit(X, y)
    peer_time = time.perf_counter() - start

    for search, seconds in ((ours, our_time), (peer, peer_time)):
        name = type(search).__name__
        print(f"{name:18}{seconds:7.2f} s  best {search.best_score_:.4f} at {search.best_params_}")
    gap = np.abs(ours.cv_results_["mean_test_score"] - peer.cv_results_["mean_test_score"]).max()
    ratio = peer_time / our_time
    print(f"{ratio:.0f} times as fast (target {TARGET}); scores differ by at most {gap:.4f}")
    return int(ratio < TARGET or gap > LARGEST_GAP)


if __name__ == "__main__":
    sys.exit(main())
