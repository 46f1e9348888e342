"""Outliers and filled gaps, beside scikit-learn.

python -m benchmarks.unlabelled [outliers] [noise] [gaps]
"""

import sys
import warnings

import numpy as np
import polars as pl
from sklearn.ensemble import ExtraTreesRegressor, IsolationForest
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer, KNNImputer
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import LocalOutlierFactor, NearestNeighbors
from sklearn.preprocessing import scale

import nearkin
from benchmarks.accuracy import show_cells, show_header, timed
from benchmarks.suite import TABLES, data_folder
from benchmarks.timing import machine

HIDDEN, MOST_ROWS = 0.2, 1500


def outliers():
    show_header("Set", "nearkin", "IsolationForest", "LOF", "5th neighbour", "Flagged", "Truly")
    areas = []
    for path in sorted(data_folder().glob("outliers/*.csv")):
        table = pl.read_csv(path, infer_schema_length=None)
        truth, table = table["is_outlier"], table.drop("is_outlier")
        ours, X = nearkin.outliers(table), scale(table.to_numpy().astype(float))
        scores = (
            ours["outlier_score"],
            -IsolationForest(random_state=0).fit(X).score_samples(X),
            -LocalOutlierFactor().fit(X).negative_outlier_factor_,
            NearestNeighbors().fit(X).kneighbors()[0][:, -1],
        )
        areas.append([roc_auc_score(truth, each) for each in scores])
        show_cells(path.stem, *areas[-1], ours["outlier"].mean(), truth.mean())
    show_cells("Mean", *np.mean(areas, axis=0), "", "")


def noise():
    widths = 1, 2, 3, 5, 10, 50
    show_header("Columns", *map(str, widths))
    tables = (np.random.default_rng(0).normal(size=(10_000, width)) for width in widths)
    show_cells("Flagged", *(f"{nearkin.outliers(X)['outlier'].mean():.2%}" for X in tables))


def errors_on(dataset):
    """The peers get the categories as one-hot columns, and only numbers are scored."""
    table = dataset.split(0)[0][:MOST_ROWS]
    numbers = [c.name for c in table if c.dtype.is_numeric() and c.std()]
    truth, rng = table[numbers].to_numpy().astype(float), np.random.default_rng(0)
    holed = pl.DataFrame(c.set(pl.Series(rng.random(len(c)) < HIDDEN), None) for c in table)
    known = holed[numbers].to_numpy().astype(float)
    mean, deviation = np.nanmean(known, axis=0), np.nanstd(truth, axis=0)
    levels = [
        np.where(column.is_null().to_numpy()[:, None], np.nan, column.to_dummies(drop_nulls=True))
        for column in holed.select(pl.col(pl.String))
    ]
    X = np.hstack([(known - mean) / deviation, *levels])
    is_scored = np.isnan(known) & ~np.isnan(truth)
    trees = ExtraTreesRegressor(30, max_features=0.5, n_jobs=-1, random_state=0)
    # The one-hot columns inform the trees, which need not spend time on filling them.
    peers = (
        (KNNImputer(), X),
        (
            IterativeImputer(trees, max_iter=3, skip_complete=True),
            np.hstack([X[:, : len(numbers)], *map(np.nan_to_num, levels)]),
        ),
    )
    fillers = [lambda: (nearkin.impute(holed)[numbers].to_numpy() - mean) / deviation]
    fillers += [lambda p=peer, X=X: p.fit_transform(X)[:, : len(numbers)] for peer, X in peers]
    for fill in fillers:
        filled, seconds = timed(fill)
        squares = (filled - (truth - mean) / deviation)[is_scored] ** 2
        yield np.sqrt(squares.mean()), seconds


def gaps(tables=TABLES):
    show_header("Table", "nearkin", "KNNImputer", "IterativeImputer, extra trees")
    for dataset in tables:
        show_cells(dataset.name, *(f"{e:.3f} ({s:.1f} s)" for e, s in errors_on(dataset)))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print(machine())
    for part in (outliers, noise, gaps):
        if part.__name__ in sys.argv or len(sys.argv) == 1:
            part()
