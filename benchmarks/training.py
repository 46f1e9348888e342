"""The time that a default `train` takes, validation included, as a multiple of a peer's.

python -m benchmarks.training
"""

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import cross_val_score

import nearkin
from benchmarks.accuracy import run_svm, run_trees, timed
from benchmarks.suite import TABLES, TEXTS, data_folder
from benchmarks.timing import machine


def wine():
    table = nearkin.read(sorted(data_folder().glob("wine/*.csv")))
    grades = np.digitize(table["quality"], [5, 7])
    features = table.drop("quality").to_numpy()
    _, theirs = timed(lambda: cross_val_score(RandomForestClassifier(), features, grades, cv=5))
    _, ours = timed(lambda: nearkin.train(table, "quality", bins=[5, 7]))
    return "a default random forest in 5 folds", ours, theirs


def adult():
    dataset = next(each for each in TABLES if each.name == "adult")
    train, test = dataset.split(0)
    _, theirs, _ = dict(run_trees(dataset, train, test))["CatBoost"]
    return "one default CatBoost fit", timed(lambda: nearkin.train(train, "income"))[1], theirs


def newsgroups():
    train, test = TEXTS[0].split(0)
    _, theirs = run_svm(TEXTS[0], train, test)
    return "one TF-IDF and LinearSVC fit", timed(lambda: nearkin.train(train, "label"))[1], theirs


def main():
    print(machine())
    print("\n| Data | nearkin | Peer | Its time | Multiple |\n|---|---|---|---|---|")
    for job in wine, adult, newsgroups:
        peer, ours, theirs = job()
        cells = job.__name__, f"{ours:.1f} s", peer, f"{theirs:.1f} s", f"{ours / theirs:.1f}"
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
