"""A space: the way from a table's rows to points, and the metric between those."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

import polars as pl

from nearkin.encode.frame import FrameEncoder
from nearkin.learn.arrays import Matrix
from nearkin.learn.distances.pieces import Projection
from nearkin.learn.distances.term_map import TermMap
from nearkin.model.options import MetricName

SpaceName: TypeAlias = Literal["plain", "column weights", "linear map", "terms", "embedding"]


@dataclass(frozen=True)
class Space:
    """The encoder sees no labels. Whatever is learned from them is in the projection."""

    name: SpaceName
    metric: MetricName
    encoder: FrameEncoder
    projection: Projection | TermMap | None = None

    def points(self, features: pl.DataFrame) -> Matrix:
        return self.project(self.encoder.transform(features))

    def project(self, encoded: Matrix) -> Matrix:
        return encoded if self.projection is None else self.projection.apply(encoded)
