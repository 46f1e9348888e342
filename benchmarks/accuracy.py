"""Accuracy and fit time beside forests, boosted trees and a linear SVM.

    python -m benchmarks.accuracy [NAME ...] [--splits 3] [--embed MODEL]

Every learner runs with its defaults. nearkin's time includes its validation.
"""

import argparse
import time
import warnings
from collections import defaultdict
from unittest import mock

import numpy as np
import polars as pl
from catboost import CatBoostClassifier, CatBoostRegressor
from sklearn import ensemble
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import accuracy_score, r2_score, roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

import nearkin
from benchmarks.suite import TABLES, TEXTS, data_folder
from benchmarks.timing import machine
from nearkin.model.options import FitOptions, Goal, Roles
from nearkin.model.prediction.evaluation import TestSet
from nearkin.model.training.fitting import fit
from nearkin.model.training.preparation import TrainingData
from nearkin.reading import read_table

LEVEL = 0.002


def timed(work):
    start = time.perf_counter()
    return work(), time.perf_counter() - start


def run_nearkin(dataset, train, test, **options):
    model, seconds = timed(
        lambda: nearkin.train(train, dataset.target, task=dataset.task, **options)
    )
    return model, model.evaluate(test).scores[model.summary.objective], seconds


def run_without_validation(dataset, train, test, choices):
    """Score the model that `train` would save, without spending time on its printed score."""

    def work():
        goal = Goal(dataset.target, dataset.task)
        data = TrainingData.of(read_table(train), goal, Roles(), choices)
        return data, fit(data.dataset, choices).predictor

    (data, predictor), seconds = timed(work)
    tested = TestSet.of(read_table(test, layout=data.layout), data.target, predictor.columns)
    task, outcomes = predictor.voters.task, predictor.outcomes(tested.inputs, tested.truth)
    return task.scores(outcomes)[choices.objective_for(task)], seconds


def run_trees(dataset, train, test):
    both = pl.concat([train, test])
    truth = both[dataset.target].to_numpy()
    features = both.drop(dataset.target)
    is_category = [dtype == pl.String for dtype in features.dtypes]
    codes = features.with_columns(pl.col(pl.String).rank("dense")).cast(pl.Float64).to_numpy()
    named = features.with_columns(pl.col(pl.String).fill_null("")).to_pandas()
    classify = dataset.task == "classify"
    kind, score = ("Classifier", accuracy_score) if classify else ("Regressor", r2_score)
    forest, boosted = (
        getattr(ensemble, name + kind) for name in ("RandomForest", "HistGradientBoosting")
    )
    catboost = (CatBoostClassifier if classify else CatBoostRegressor)(
        cat_features=np.flatnonzero(is_category).tolist(), verbose=False, allow_writing_files=False
    )
    peers = {
        "random forest": (forest(random_state=0, n_jobs=-1), codes),
        "HistGradientBoosting": (boosted(categorical_features=is_category, random_state=0), codes),
        "CatBoost": (catboost, named),
    }
    cut = len(train)
    for name, (peer, inputs) in peers.items():
        _, seconds = timed(lambda peer=peer, inputs=inputs: peer.fit(inputs[:cut], truth[:cut]))
        yield name, (score(truth[cut:], np.ravel(peer.predict(inputs[cut:]))), seconds)


def run_svm(dataset, train, test):
    peer = make_pipeline(TfidfVectorizer(sublinear_tf=True), LinearSVC())
    _, seconds = timed(lambda: peer.fit(train["text"], train[dataset.target]))
    return peer.score(test["text"], test[dataset.target]), seconds


def holds(model, score):
    low, high = model.summary.intervals.scores[model.summary.objective]
    return low <= score <= high


def out_of_scope_auroc(model, test):
    strangers = nearkin.read(data_folder() / "text/clinc150_oos_test.csv")
    texts = pl.concat([test[["text"]], strangers[["text"]]])
    answers = model._state.predictor.batches(texts)
    relative_distances = np.concatenate([each.relative_distances for each in answers])
    return roc_auc_score(np.arange(len(texts)) >= len(test), np.nan_to_num(relative_distances))


def show_cells(name, *cells):
    texts = (cell if isinstance(cell, str) else f"{cell:.3f}" for cell in cells)
    print(f"| {name} | {' | '.join(texts)} |", flush=True)


def show_row(name, results):
    show_cells(name, *(f"{score:.4f} ({seconds:.1f} s)" for score, seconds in results))


def show_header(*names):
    print(f"\n| {' | '.join(names)} |\n|{'---|' * len(names)}")


def benchmark_tables(datasets, n_splits):
    columns = "nearkin", "plain tuned k-NN", "random forest", "HistGradientBoosting", "CatBoost"
    show_header("Table", *columns)
    scores, held = [], []
    for dataset in datasets:
        results = defaultdict(list)
        for seed in range(n_splits):
            train, test = dataset.split(seed)
            model, score, seconds = run_nearkin(dataset, train, test)
            held.append(holds(model, score))
            plain = run_without_validation(dataset, train, test, FitOptions(distance="plain"))
            found = [
                ("nearkin", (score, seconds)),
                (columns[1], plain),
                *run_trees(dataset, train, test),
            ]
            for name, result in found:
                results[name].append(result)
        means = [np.mean(results[name], axis=0) for name in columns]
        show_row(dataset.name + " (R²)" * (dataset.task == "regress"), means)
        scores.append([score for score, _ in means])

    leads = np.array(scores)[:, :1] - np.array(scores)
    print()
    for name, lead in list(zip(columns, leads.T, strict=True))[1:]:
        print(
            f"Level with or above {name}: {np.sum(lead >= -LEVEL)} of {len(lead)}; "
            f"worst {lead.min():+.4f}"
        )
    print(f"\nThe printed interval held the test score in {sum(held)} of {len(held)} runs.")


def benchmark_texts(datasets, n_splits, embed):
    columns = ["nearkin", "without class scores", "plain tuned k-NN", "TF-IDF and LinearSVC"]
    show_header("Texts", *columns, *["with --embed"] * bool(embed))
    remarks = []
    for dataset in datasets:
        results = []
        for seed in range(n_splits if dataset.name == "sms_spam" else 1):
            train, test = dataset.split(seed)
            model, *ours = run_nearkin(dataset, train, test)
            with mock.patch("nearkin.model.training.text_candidates.fit_scorer", return_value=None):
                others = [run_without_validation(dataset, train, test, FitOptions())]
            others += [run_without_validation(dataset, train, test, FitOptions(distance="plain"))]
            embedded = [run_nearkin(dataset, train, test, embed=embed)[1:]] if embed else []
            results.append([ours, *others, run_svm(dataset, train, test), *embedded])
        show_row(dataset.name, np.mean(results, axis=0))
        if dataset.name == "clinc150":
            remarks.append(
                f"\nOut-of-scope AUROC on clinc150: {out_of_scope_auroc(model, test):.3f}"
            )
    print(*remarks)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="data sets to run; all by default")
    parser.add_argument("--splits", type=int, default=3)
    parser.add_argument("--embed", help="also run the texts with this sentence-transformers model")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    print(machine())
    if tables := [each for each in TABLES if each.name in arguments.names or not arguments.names]:
        benchmark_tables(tables, arguments.splits)
    if texts := [each for each in TEXTS if each.name in arguments.names or not arguments.names]:
        benchmark_texts(texts, arguments.splits, arguments.embed)


if __name__ == "__main__":
    main()
