"""How well the audit ranks flipped labels, beside cleanlab on logistic-regression probabilities.

python -m benchmarks.audit
"""

import warnings

import numpy as np
import polars as pl
from cleanlab.rank import get_label_quality_scores
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.preprocessing import StandardScaler

from benchmarks.suite import TABLES, TEXTS, TextSet
from nearkin.model.auditing import audit_table
from nearkin.model.options import FitOptions, Goal, Roles
from nearkin.reading import read_table

FLIPPED = 0.05
METHODS = "self_confidence", "normalized_margin"


def flip(labels, rng):
    """Class codes with some changed to another class at random, and which those are."""
    classes, codes = np.unique(labels, return_inverse=True)
    flipped = rng.permutation(len(codes)) < FLIPPED * len(codes)
    shifts = rng.integers(1, len(classes), size=len(codes))
    return (codes + flipped * shifts) % len(classes), flipped


def cleanlab_doubts(matrix, codes):
    """Each ranking that cleanlab offers, under the default penalty and a lighter one."""
    for strength in (1, 10):
        model = LogisticRegression(C=strength, max_iter=300)
        folds = StratifiedKFold(5, shuffle=True, random_state=0)
        shares = cross_val_predict(model, matrix, codes, cv=folds, method="predict_proba")
        yield from (-get_label_quality_scores(codes, shares, method=method) for method in METHODS)


def main():
    warnings.simplefilter("ignore")
    print("| Data | nearkin | cleanlab, best of 4 settings |\n|---|---|---|")
    for dataset in (d for d in TABLES + TEXTS if d.name in ("letter", "satimage", "banking77")):
        is_text = isinstance(dataset, TextSet)
        frame = dataset.split(0)[0] if is_text else dataset.frame
        codes, flipped = flip(frame[dataset.target].to_numpy(), np.random.default_rng(0))
        table = read_table(frame.with_columns(pl.Series(dataset.target, codes)))
        audit = audit_table(table, Goal(dataset.target, "classify"), Roles(), FitOptions())
        if is_text:
            matrix = TfidfVectorizer(sublinear_tf=True).fit_transform(frame["text"])
        else:
            matrix = StandardScaler().fit_transform(frame.drop(dataset.target).to_numpy())
        ours = average_precision_score(flipped, audit.rows["label_doubt"])
        theirs = max(average_precision_score(flipped, d) for d in cleanlab_doubts(matrix, codes))
        print(f"| {dataset.name} | {ours:.3f} | {theirs:.3f} |", flush=True)


if __name__ == "__main__":
    main()
