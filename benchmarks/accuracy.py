"""Accuracy and fit time beside forests, boosted trees and a linear SVM.

    python -m benchmarks.accuracy [NAME ...] [--splits 3] [--embed MODEL]

Every learner runs with its defaults. nearkin's time includes its validation.
"""

import argparse
import time
import warnings
from collections import defaultdict
from dataclasses import astuple
from unittest import mock

import numpy as np
import polars as pl
from catboost import CatBoostClassifier, CatBoostRegressor
from scipy.stats import gmean
from sklearn import ensemble
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import accuracy_score, r2_score, roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

import nearkin
from benchmarks.suite import TABLES, TEXTS, TUNED_ON, data_folder
from benchmarks.timing import machine
from nearkin.model.options import FitOptions, Goal, Roles
from nearkin.model.prediction.evaluation import TestSet
from nearkin.model.prediction.resemblance import resemblance
from nearkin.model.table_index import TableIndex
from nearkin.model.training.fitting import fit
from nearkin.model.training.preparation import TrainingData
from nearkin.reading import ReadOptions, read_table

LEVEL = 0.002
ROWS_FOR_RESEMBLANCE = 200
LEARNERS = (
    "nearkin",
    "its trees alone",
    "plain tuned k-NN",
    "random forest",
    "HistGradientBoosting",
    "CatBoost",
)


def timed(work):
    start = time.perf_counter()
    return work(), time.perf_counter() - start


def run_nearkin(dataset, train, test, **options):
    model, seconds = timed(
        lambda: nearkin.train(train, dataset.target, task=dataset.task, **options)
    )
    return model, model.evaluate(test).scores[model.summary.objective], seconds


def fit_alone(dataset, train, test, choices):
    """The model that `train` would save, with no time spent on its printed score."""

    def work():
        goal = Goal(dataset.target, dataset.task)
        data = TrainingData.of(read_table(train), goal, Roles(), choices)
        return data, fit(data.dataset, choices).predictor

    (data, predictor), seconds = timed(work)
    tested = TestSet.of(read_table(test, layout=data.layout), data.target, predictor.columns)
    return predictor, tested, seconds


def run_without_validation(dataset, train, test, choices):
    predictor, tested, seconds = fit_alone(dataset, train, test, choices)
    task, outcomes = predictor.voters.task, predictor.outcomes(tested.inputs, tested.truth)
    return task.scores(outcomes)[choices.objective_for(task)], seconds


def run_own_trees(dataset, train, test):
    """The trees of the distance as a model of their own, with a score for every class."""
    with (
        mock.patch("nearkin.model.training.column_candidates._projections", return_value=[]),
        mock.patch("nearkin.learn.tasks.probabilistic._MOST_TREE_SCORES", 100),
    ):
        choices = FitOptions(distance="learned")
        predictor, tested, seconds = fit_alone(dataset, train, test, choices)
    space, targets = predictor.views[0].space, predictor.voters.targets
    scores = space.transform.forest.scores(space.encoder.transform(tested.inputs))
    if dataset.task == "regress":
        return r2_score(tested.truth, scores[:, 0] * targets.std() + targets.mean()), seconds
    by_size = np.argsort(-np.bincount(targets), kind="stable")
    places = scores.argmax(axis=1) if len(by_size) > 2 else (scores[:, 0] > 0).astype(int)
    return accuracy_score(tested.truth, by_size[places]), seconds


def squared_error(model, test):
    """The Brier score summed over the classes, or the mean squared error."""
    scores = model.evaluate(test).scores
    if "rmse" in scores:
        return scores["rmse"] ** 2
    return scores["brier"] * (2 if len(model.summary.classes) == 2 else 1)


def peer_squared_error(peer, inputs, truth):
    if not hasattr(peer, "predict_proba"):
        return np.mean((peer.predict(inputs) - truth) ** 2)
    return (
        ((peer.predict_proba(inputs) - (truth[:, None] == peer.classes_)) ** 2).sum(axis=1).mean()
    )


def resemblance_on(model, test):
    state = model._state
    inputs = state.inputs_of(state.read(test[:ROWS_FOR_RESEMBLANCE], ReadOptions()))
    plain = TableIndex.fit(state.features)
    return resemblance(state.predictor, inputs, plain.space.points(inputs), plain.points)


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
        error = peer_squared_error(peer, inputs[cut:], truth[cut:])
        yield name, (score(truth[cut:], np.ravel(peer.predict(inputs[cut:]))), seconds, error)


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
    show_header("Table", *LEARNERS, "Squared error over CatBoost's", "Voters", "Resemblance")
    scores, ratios, resemblances, held = [], [], [], []
    for dataset in datasets:
        results, voters = defaultdict(list), []
        for seed in range(n_splits):
            train, test = dataset.split(seed)
            model, score, seconds = run_nearkin(dataset, train, test)
            held.append(holds(model, score))
            voters.append(astuple(resemblance_on(model, test)))
            plain = run_without_validation(dataset, train, test, FitOptions(distance="plain"))
            ours = (score, seconds, squared_error(model, test)), run_own_trees(dataset, train, test)
            peers = (result for _, result in run_trees(dataset, train, test))
            for name, result in zip(LEARNERS, [*ours, plain, *peers], strict=True):
                results[name].append(result)
        means = [np.mean(results[name], axis=0) for name in LEARNERS]
        ratio, (n_voters, distance) = means[0][2] / means[-1][2], np.mean(voters, axis=0)
        cells = (f"{score:.4f} ({seconds:.1f} s)" for score, seconds, *_ in means)
        name = dataset.name + " (R²)" * (dataset.task == "regress")
        show_cells(name, *cells, ratio, f"{n_voters:.0f}", distance)
        scores.append([each[0] for each in means])
        ratios.append(ratio)
        resemblances.append(distance)

    leads = np.array(scores)[:, :1] - np.array(scores)
    show_header("Beside", "Level or above", "Above", "Worst")
    for name, lead in list(zip(LEARNERS, leads.T, strict=True))[1:]:
        show_cells(name, *tally(lead), f"{lead.min():+.4f}")
    show_header("Tables", "Level or above", "Above", "Squared error", "Highest", "Resemblance")
    tuned = np.array([each.name in TUNED_ON for each in datasets])
    for name, part in ("Tuned on", tuned), ("Others", ~tuned), ("All", tuned | ~tuned):
        if part.any():
            own, distances = np.array(ratios)[part], np.array(resemblances)[part]
            show_cells(name, *tally(leads[part, -1]), gmean(own), own.max(), distances.mean())
    print(f"\nThe printed interval held the test score in {sum(held)} of {len(held)} runs.")


def tally(leads):
    return (f"{np.sum(each)} of {len(leads)}" for each in (leads >= -LEVEL, leads > LEVEL))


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
