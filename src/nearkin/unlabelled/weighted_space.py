"""The distance for `similar`: each column has a weight, and no gap is like anything."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from scipy import sparse

from nearkin.encode.embedding import Embedding, EmbeddingEncoder
from nearkin.encode.encoder import ColumnEncoder
from nearkin.encode.frame import FrameEncoder
from nearkin.encode.vectors import is_vector
from nearkin.learn.arrays import Floats, Matrix
from nearkin.model.dataset import Dataset
from nearkin.model.table_index import Space


@dataclass(frozen=True, kw_only=True)
class WeightedSpace(Space):
    """A column of weight 3 counts as three. A gap is as far from a value as a random one would be.

    So a gap sits at its column's mean, and adds that column's variance to every squared distance,
    even to another gap. Two more coordinates hold the roots of those sums: a stored row's in the
    first, and a query's in the second, where they cannot cancel.
    """

    weights: tuple[float, ...]

    @classmethod
    def fit(
        cls, dataset: Dataset, weights: Mapping[str, float], embedding: Embedding | None
    ) -> Self:
        def encoder(values: pl.Series) -> ColumnEncoder:
            if embedding and values.name in dataset.texts:
                return embedding.encoder(values.name)
            # Fitted without its gaps, an encoder has no mark or level for them.
            known = values.drop_nulls().to_frame()
            # Far values stay where they are, or they would all be equal.
            return FrameEncoder.fit_transform(known, dataset.texts)[0].unclipped(known).columns[0]

        used = [each for each in dataset.features if weights.get(each.name, 1)]
        by_direction = len(used) == 1 and (used[0].name in dataset.texts or is_vector(used[0]))
        return cls(
            FrameEncoder(tuple(map(encoder, used))),
            "cosine" if by_direction else "euclidean",
            weights=tuple(weights.get(each.name, 1.0) for each in used),
        )

    def points(self, features: pl.DataFrame) -> Matrix:
        return self._placed(features, as_queries=False)

    def queries(self, features: pl.DataFrame) -> Matrix:
        return self._placed(features, as_queries=True)

    def _placed(self, features: pl.DataFrame, as_queries: bool) -> Matrix:
        blocks, unknown = [], np.zeros((len(features), 2))
        for encoder, weight in zip(self.encoder.columns, self.weights, strict=True):
            values = features[encoder.column]
            block, is_gap = encoder.transform(values), values.is_null().to_numpy()
            if encoder.is_by_name:  # An unseen level or term says no more than a gap.
                is_gap = abs(block).sum(axis=1) == 0
            at_zero = self.metric == "cosine" or isinstance(encoder, EmbeddingEncoder)
            blocks.append(_scaled(block, np.where(is_gap & at_zero, 0, weight**0.5)))
            unknown[:, int(as_queries)] += weight * is_gap
        points = self.encoder.side_by_side(blocks)
        if self.metric == "cosine":  # There a row of zeros is unrelated to all, itself included.
            return points
        if sparse.issparse(points):
            return sparse.hstack([points, sparse.csr_array(unknown**0.5)], format="csr")
        return np.hstack([points, unknown**0.5])


def _scaled(block: Matrix, factors: Floats) -> Matrix:
    return sparse.diags_array(factors) @ block if (factors != 1).any() else block
