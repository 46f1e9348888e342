"""Our logistic fit, grouped folds and boosted trees, beside the libraries that could replace them.

    python -m benchmarks.libraries [logit] [folds] [trees]

The tables come from the folder that NEARKIN_DATA names. Times are CPU time, on one thread.
"""

import sys
import time
import warnings
from functools import cached_property, partial
from unittest.mock import patch

import numpy as np
from sklearn.datasets import load_digits, load_wine
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedGroupKFold
from statsmodels.discrete.discrete_model import MNLogit
from threadpoolctl import threadpool_limits

import nearkin
from benchmarks.suite import TABLES
from benchmarks.timing import duration, machine, print_table
from benchmarks.workloads import data_folder
from nearkin.learn.boosting.booster import Booster, Examples, best_length
from nearkin.learn.boosting.inputs import Inputs
from nearkin.learn.selection import likelihood
from nearkin.learn.splits import Fold, grouped_folds
from nearkin.learn.tasks import Classification, Regression

Logit = likelihood._Logit
N_FOLDS = 5


class LibraryLogit(Logit):
    """Stands in for our fit, from the same warm start. It is also its own result."""

    def fit(self, start):
        start = min(start, np.zeros_like(start), key=lambda each: self._evaluate(each)[0])
        codes = np.arange(1, len(start) + 1) @ self._truth
        self.coefficients = self.solve(self._axes.T, codes, start)
        self.loss, self.probabilities = self._evaluate(self.coefficients)
        return self

    @cached_property
    def hessian(self):
        """scikit-learn gives none. Only the full fit of each round is charged for one."""
        return self._hessian(self.probabilities)


class ScikitLearnLogit(LibraryLogit):
    def solve(self, X, codes, start):
        model = LogisticRegression(
            C=1 / likelihood._RIDGE, solver="newton-cholesky", fit_intercept=False, warm_start=True
        )
        every_class = np.vstack([np.zeros(X.shape[1]), start])
        model.coef_ = every_class - every_class.mean(axis=0)
        model.fit(X, codes)
        return model.coef_[1:] - model.coef_[0]


class StatsmodelsLogit(LibraryLogit):
    def solve(self, X, codes, start):
        model = MNLogit(codes, X, check_rank=False)
        return model.fit(start.ravel(), maxiter=100, disp=False, skip_hessian=True).params.T


def cpu_time(work):
    """The shortest of up to five runs, and the result or the error."""
    times = []
    while len(times) < 5 and sum(times) < 2:
        start = time.process_time()
        try:
            result = work()
        except ValueError as error:
            result = error
        times.append(time.process_time() - start)
    return min(times), result


def tables():
    wine = nearkin.read(sorted(data_folder().glob("wine/*.csv")))
    X, quality = wine.drop("quality").to_numpy(), wine["quality"].to_numpy()
    yield "Wine, three grades", X, np.digitize(quality, [5, 7])
    yield "Wine, seven scores", X, quality
    satimage = nearkin.read(data_folder() / "tables/satimage.csv")
    yield "satimage", satimage[:, :-1].to_numpy(), satimage[:, -1].to_numpy()
    yield "scikit-learn's wine, separable", *load_wine(return_X_y=True)
    X, digit = load_digits(return_X_y=True)
    yield "Digits 0 to 3, separable", X[digit < 4], digit[digit < 4]


def elimination(fit, X, y):
    """The time, the p-value of each dropped column or else the error, and a run's warnings."""

    def run():
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            return dict(nearkin.PValueSelector(test="likelihood_ratio").fit(X, y).dropped_), caught

    with patch.object(likelihood, "_Logit", fit):
        return cpu_time(run)


def logit():
    fits = {"nearkin": Logit, "scikit-learn": ScikitLearnLogit, "statsmodels": StatsmodelsLogit}
    lines = []
    for name, X, y in tables():
        runs = {library: elimination(fit, X, y) for library, fit in fits.items()}
        our_time, (ours, _) = runs["nearkin"]
        for library, (seconds, result) in runs.items():
            if isinstance(result, Exception):
                outcome = f"fails with `{type(result).__name__}`"
            else:
                dropped, caught = result
                outcome = f"drops {len(dropped)}"
                if dropped.keys() != ours.keys():
                    outcome += ", not the same"
                elif library != "nearkin":
                    outcome += ", the same" + " in another order" * (list(dropped) != list(ours))
                outcome += f"; {len(caught)} warnings" * bool(caught)
            table = f"{name}, {len(X):,} x {X.shape[1]}"
            lines.append([table, library, duration(seconds), f"{seconds / our_time:.1f}", outcome])
    print_table(["Table", "Fit", "CPU time", "Over ours", "Outcome"], lines)


def our_folds(groups, y):
    task = Regression() if y.dtype.kind == "f" else Classification(y.max() + 1)
    return [fold.test for fold in grouped_folds(groups, task, y, N_FOLDS, seed=0)]


def their_folds(groups, y):
    splitter = StratifiedGroupKFold(N_FOLDS, shuffle=True, random_state=0)
    return [test for _, test in splitter.split(y, y, groups)]


def folds():
    lines, rng = [], np.random.default_rng(0)
    for n_groups, kind in (10_000, "3 classes"), (100_000, "3 classes"), (10_000, "numbers"):
        groups = np.repeat(np.arange(n_groups), rng.geometric(0.5, n_groups))
        y = rng.normal(size=n_groups)[groups]
        y = y if kind == "numbers" else np.digitize(y, [-1.5, 0.5])
        cells = [f"{n_groups:,}", kind]
        for split in our_folds, their_folds:
            seconds, tests = cpu_time(lambda: split(groups, y))  # noqa: B023
            if isinstance(tests, Exception):
                cells += ["refuses", ""]
                continue
            gap = max(abs(N_FOLDS * len(test) / len(y) - 1) for test in tests)
            cells += [duration(seconds), f"{gap:.2%}"]
        lines.append(cells)
    uneven = "Worst fold's size, off by"
    print_table(["Groups", "Target", "nearkin", uneven, "StratifiedGroupKFold", uneven], lines)


def our_trees(X, y, fold):
    task = Regression() if y.dtype.kind == "f" else Classification(y.max() + 1)
    inputs, everyone = (
        Inputs.of(X, np.arange(X.shape[1]), np.zeros(X.shape[1], bool)),
        np.arange(len(y)),
    )
    booster = Booster(Examples(inputs, task.tree_loss(y), np.ones(len(y)), everyone), fold, 0)
    return len(booster.forest(best_length([booster])).columns)


def their_trees(X, y, fold):
    kind = HistGradientBoostingRegressor if y.dtype.kind == "f" else HistGradientBoostingClassifier
    model = kind(max_iter=800, early_stopping=True, n_iter_no_change=50, random_state=0)
    model.fit(X[fold.train], y[fold.train], X_val=X[fold.test], y_val=y[fold.test])
    return model.n_iter_ * model.n_trees_per_iteration_


def trees():
    """Each stops once 50 rounds gain nothing on a held-out fifth, or after 800."""
    lines = []
    for dataset in (each for each in TABLES if each.name in ("concrete", "magic", "letter")):
        frame, _ = dataset.split(0)
        X, y = frame.drop(dataset.target).to_numpy().astype(float), frame[dataset.target].to_numpy()
        y = y if dataset.task == "regress" else np.unique(y, return_inverse=True)[1]
        fold = Fold(np.arange(len(y) // 5, len(y)), np.arange(len(y) // 5))
        runs = [cpu_time(partial(grow, X, y, fold)) for grow in (our_trees, their_trees)]
        lines.append([dataset.name, *(f"{duration(time)}, {n:,} trees" for time, n in runs)])
    print_table(["Table", "nearkin", "HistGradientBoosting"], lines)


if __name__ == "__main__":
    with threadpool_limits(1):
        print(machine(), end="\n\n")
        for job in logit, folds, trees:
            if job.__name__ in (sys.argv[1:] or [job.__name__]):
                job()
