"""The outliers among a table's rows, for `outliers` and the audit alike."""

from dataclasses import replace

import numpy as np
import polars as pl
from scipy.sparse import issparse

from nearkin.encode.vectors import is_vector
from nearkin.learn.outliers import Outliers
from nearkin.model.dataset import Dataset, copy_codes
from nearkin.model.table_index import TableIndex

# Enough that one outlier among them lends nothing.
_DONORS = 3


def score_outliers(dataset: Dataset, seed: int) -> tuple[Outliers, TableIndex]:
    """With them come the rows as they were compared: under the plain distance, and without gaps."""
    given = TableIndex.fit(dataset.features, dataset.texts)
    features = _without_gaps(dataset, given)
    filled = given if features is dataset.features else TableIndex.fit(features, dataset.texts)
    table = filled.unclipped(features)
    # Manhattan distance lets many small oddities add up. It makes a long text odd for its length.
    is_whole = issparse(table.points) or any(map(is_vector, features))
    metrics = table.space.metric, table.space.metric if is_whole else "manhattan"
    found = Outliers.among(table.points, copy_codes(features), metrics, seed)
    is_extreme = given.space.encoder.has_extremes(dataset.features)
    return replace(found, flagged=found.flagged | is_extreme), table


def _without_gaps(dataset: Dataset, table: TableIndex) -> pl.DataFrame:
    """A gap is no oddity, so it borrows the middle value of the rows that are otherwise nearest."""
    features = dataset.features
    if not (gappy := [each for each in features if 0 < each.null_count() < len(each)]):
        return features
    ordered = np.argsort(dataset.copies)

    def filled(values: pl.Series) -> pl.Series:
        is_gap, sources = values.is_null().to_numpy(), np.arange(len(values))
        gaps, donors = np.flatnonzero(is_gap), ordered[~is_gap[ordered]]
        is_ordered = values.dtype.is_numeric() or values.dtype.is_temporal()
        near = table.nearest_apart_from(values.name, gaps, donors, _DONORS if is_ordered else 1)
        if is_ordered:
            ranks = values.rank("dense").to_numpy()[near].argsort(axis=1)
            near = np.take_along_axis(near, ranks, axis=1)
        sources[gaps] = near[:, near.shape[1] // 2]
        return values.gather(sources)

    return features.with_columns(list(map(filled, gappy)))
