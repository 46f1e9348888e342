"""The outliers among a table's rows, for `outliers` and the audit alike."""

from dataclasses import replace

import numpy as np
import polars as pl
from scipy.sparse import issparse

from nearkin.encode.vectors import is_vector
from nearkin.learn.outliers import Outliers
from nearkin.model.dataset import Dataset, copy_codes
from nearkin.model.table_index import TableIndex


def score_outliers(dataset: Dataset, seed: int) -> tuple[Outliers, TableIndex]:
    """With them come the rows as they were compared: under the plain distance, and without gaps."""
    features = _without_gaps(dataset)
    clipped = TableIndex.fit(features, dataset.texts)
    table = clipped.unclipped(features)
    # Manhattan distance lets many small oddities add up. It makes a long text odd for its length.
    is_whole = issparse(table.points) or any(map(is_vector, features))
    metrics = table.space.metric, table.space.metric if is_whole else "manhattan"
    found = Outliers.among(table.points, copy_codes(features), metrics, seed)
    is_extreme = clipped.space.encoder.has_extremes(features)
    return replace(found, flagged=found.flagged | is_extreme), table


def _without_gaps(dataset: Dataset) -> pl.DataFrame:
    """A gap is no oddity, so it borrows its value from the row that is otherwise nearest."""
    features = dataset.features
    if not (gappy := [each for each in features if 0 < each.null_count() < len(each)]):
        return features
    table, ordered = TableIndex.fit(features, dataset.texts), np.argsort(dataset.copies)

    def filled(values: pl.Series) -> pl.Series:
        is_gap, sources = values.is_null().to_numpy(), np.arange(len(values))
        gaps, donors = np.flatnonzero(is_gap), ordered[~is_gap[ordered]]
        sources[gaps] = table.nearest_apart_from(values.name, gaps, donors, 1)[:, 0]
        return values.gather(sources)

    return features.with_columns(list(map(filled, gappy)))
