"""Whether probabilities, costs, abstention, intervals and tags hold on unseen rows.

python -m benchmarks.decisions [classes] [numbers] [wine] [ames] [clinc150] [goemotions]
"""

import json
import sys
import warnings
from functools import partial

import numpy as np
import polars as pl
from catboost import CatBoostClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, precision_recall_curve
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import MultiLabelBinarizer

import nearkin
from benchmarks.accuracy import show_cells, show_header, timed
from benchmarks.suite import TABLES, TextSet, data_folder
from benchmarks.timing import machine

SPLITS, BINS = range(3), 10
COVERAGE, MAX_ERROR, COST_OF_A_MISS = 0.9, 0.05, 5
COSTED = "adult", "credit_g", "magic", "phoneme", "spambase"
BY_NAME = {each.name: each for each in TABLES}


def calibration_error(chances, happened):
    bins = np.minimum(chances * BINS, BINS - 1).astype(int)
    return np.abs(np.bincount(bins, chances - happened)).sum() / len(bins)


def catboost_chances(train, test, target, positive):
    parts = [e.drop(target).with_columns(pl.col(pl.String).fill_null("")) for e in (train, test)]
    named = [name for name, dtype in parts[0].schema.items() if dtype == pl.String]
    peer = CatBoostClassifier(cat_features=named, verbose=False, allow_writing_files=False)
    peer.fit(parts[0].to_pandas(), (train[target] == positive).to_numpy())
    return peer.predict_proba(parts[1].to_pandas())[:, 1]


def mean_cost(called, positives):
    return np.mean(COST_OF_A_MISS * (positives & ~called) + (called & ~positives))


def classes_on(dataset, seed):
    """A row for each test row, and the split's figures."""
    (train, test), target = dataset.split(seed), dataset.target
    model = nearkin.train(train, target, task="classify")
    asked = {"coverage": COVERAGE, "max_error": MAX_ERROR, "probabilities": True}
    found, truth = model.predict(test, **asked), test[target]
    sets = list(map(json.loads, found["prediction_set"]))
    rows = found.select("abstain", "confidence").with_columns(
        wrong=found["prediction"] != truth,
        covered=pl.Series([label in labels for label, labels in zip(truth, sets, strict=True)]),
        size=pl.Series(list(map(len, sets))),
    )
    chances, happened = rows["confidence"].to_numpy(), ~rows["wrong"].to_numpy()
    rare, *others = train[target].value_counts().sort("count")[target]
    if len(others) == 1:
        chances, happened = found[f"probability_{rare}"].to_numpy(), (truth == rare).to_numpy()
    costs = np.nan, np.nan
    if dataset.name in COSTED:
        ours = model.predict(test, cost={(rare, others[0]): COST_OF_A_MISS})["prediction"] == rare
        theirs = catboost_chances(train, test, target, rare) > 1 / (1 + COST_OF_A_MISS)
        costs = mean_cost(ours.to_numpy(), happened), mean_cost(theirs, happened)
    return rows, (calibration_error(chances, happened), *costs)


def classes():
    heads = "Calibration error", "Cost", "CatBoost's", "Answered", "Their error", "Coverage"
    show_header("Table", *heads, "Set size")
    ratios = []
    for dataset in (each for each in TABLES if each.task == "classify"):
        parts, figures = zip(*(classes_on(dataset, seed) for seed in SPLITS), strict=True)
        (error, *costs), rows = np.mean(figures, axis=0), pl.concat(parts)
        wrong = rows.filter(~pl.col("abstain"))["wrong"]
        ratios += [costs[0] / costs[1]] * (dataset.name in COSTED)
        answered = len(wrong) / len(rows), wrong.mean() if len(wrong) else ""
        shown = costs if dataset.name in COSTED else ("", "")
        show_cells(dataset.name, error, *shown, *answered, *rows["covered", "size"].mean().row(0))
    print(f"\nCost over CatBoost's, geometric mean: {np.exp(np.log(ratios).mean()):.3f}")


def intervals(train, test, target, **options):
    """Whether each row was covered, its quarter of the predictions, and the interval's width."""
    model = nearkin.train(train, target, task="regress", **options)
    return model.predict(test, coverage=COVERAGE).select(
        covered=pl.col(target).is_between("lower", "upper"),
        quarter=(pl.col("prediction").rank("ordinal") - 1) * 4 // len(test),
        width=(pl.col("upper") - pl.col("lower")) / pl.col(target).std(),
    )


def show_intervals(name, rows):
    quarters = rows.group_by("quarter").mean().sort("quarter")["covered"]
    show_cells(name, rows["covered"].mean(), *quarters, rows["width"].mean())


def numbers():
    show_header("Table", "Coverage", "Lowest quarter", "Second", "Third", "Highest", "Width")
    for each in (each for each in TABLES if each.task == "regress"):
        parts = [intervals(*each.split(seed), each.target) for seed in SPLITS]
        show_intervals(each.name, pl.concat(parts))


def ames():
    sales, is_last = BY_NAME["ames_housing"].frame, pl.col("YrSold") == pl.col("YrSold").max()
    parts = sales.filter(~is_last), sales.filter(is_last), "SalePrice"
    show_intervals("ames, last year", intervals(*parts))
    show_intervals("ames, last year, --time", intervals(*parts, time=["YrSold", "MoSold"]))


def wine():
    recalls = []
    for train, test in map(BY_NAME["wine"].split, SPLITS):
        model = nearkin.train(train, "quality", objective="balanced_accuracy")
        recalls += [each.recall for each in model.evaluate(test).classes if each.label == "bad"]
    print(f"\nWine, tuned for balanced accuracy: the recall of bad is {np.mean(recalls):.3f}")


def clinc150():
    train, test = TextSet("clinc150", "intent").split(0)
    strangers = nearkin.read(data_folder() / "text/clinc150_oos_test.csv")
    model = nearkin.train(train, "intent")
    own, other = (model.predict(each, max_error=MAX_ERROR) for each in (test, strangers))
    wrong = (own["prediction"] != own["intent"]).filter(~own["abstain"])
    print(
        f"\nCLINC150 answers {len(wrong) / len(own):.3f} of the requests in scope, with an error "
        f"of {wrong.mean():.3f}, and {1 - other['abstain'].mean():.3f} of those out of scope."
    )


def best_threshold(truth, chances):
    precision, recall, thresholds = precision_recall_curve(truth, chances)
    return thresholds[np.argmax((precision * recall / (precision + recall + 1e-12))[:-1])]


def logistic_labels(train, test, truth, words, inverse_penalty):
    """Each label's threshold is the best for its F1, on out-of-fold probabilities."""
    terms = TfidfVectorizer(sublinear_tf=True, ngram_range=(1, words), min_df=words)
    peer = OneVsRestClassifier(LogisticRegression(C=inverse_penalty, solver="liblinear"))
    known = terms.fit_transform(train)
    folds = KFold(5, shuffle=True, random_state=0)
    unseen = cross_val_predict(peer, known, truth, cv=folds, method="predict_proba")
    thresholds = list(map(best_threshold, truth.T, unseen.T))
    return peer.fit(known, truth).predict_proba(terms.transform(test)) >= thresholds


def goemotions():
    train, test = (e["text", "emotions"] for e in TextSet("goemotions", "emotions").split(0))
    marks = MultiLabelBinarizer()
    known = marks.fit_transform(train["emotions"].str.split(";").to_list())

    def ours():
        found = nearkin.train(train, "emotions", multi_label=";").predict(test)["prediction"]
        return marks.transform(found.str.split(";").to_list())

    peer = partial(logistic_labels, train["text"], test["text"], known)
    learners = {"nearkin": ours} | {
        f"Logistic regression on {terms}, C={c}": partial(peer, words, c)
        for words, terms in ((1, "words"), (2, "words and pairs"))
        for c in (1, 4)
    }
    truth = marks.transform(test["emotions"].str.split(";").to_list())
    show_header("GoEmotions", "Micro F1", "Macro F1", "Time")
    for name, learn in learners.items():
        predicted, seconds = timed(learn)
        scores = (f1_score(truth, predicted, average=each) for each in ("micro", "macro"))
        show_cells(name, *scores, f"{seconds:.0f} s")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print(machine())
    for part in (classes, numbers, ames, wine, clinc150, goemotions):
        if part.__name__ in sys.argv or len(sys.argv) == 1:
            part()
