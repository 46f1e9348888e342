"""A table's rows as points that can be searched. Nothing here needs a target."""

from collections.abc import Collection
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl
from scipy.sparse import csr_array, issparse

from nearkin.encode.frame import FrameEncoder
from nearkin.encode.text import TermCounter
from nearkin.encode.vectors import is_vector
from nearkin.learn.arrays import Bools, Ints, Matrix, spread_columns
from nearkin.learn.transforms.transform import Identity, Transform
from nearkin.model.options import MetricName
from nearkin.search import Index, closed_up
from nearkin.search.matrices import stacked

_IDENTITY = Identity()


@dataclass(frozen=True)
class Space:
    """The way from rows to points. Whatever was learned from labels is in the transform."""

    encoder: FrameEncoder
    metric: MetricName
    transform: Transform = _IDENTITY

    def points(self, features: pl.DataFrame) -> Matrix:
        return self.transform.apply(self.encoder.transform(features))


@dataclass(frozen=True)
class TableIndex:
    """A space, and the stored rows as `points` in it."""

    space: Space
    points: Matrix
    device: str | None = None

    @classmethod
    def fit(
        cls,
        features: pl.DataFrame,
        texts: Collection[str] = (),
        metric: MetricName | None = None,
        counter: TermCounter | None = None,
    ) -> Self:
        """Plainly encoded. The default metric is Euclidean, or cosine for text or one vector."""
        encoder, points = FrameEncoder.fit_transform(features, texts, counter)
        is_one_vector = features.width == 1 and is_vector(features.to_series())
        is_text = set(features.columns) <= set(texts)
        usual: MetricName = "cosine" if is_text or is_one_vector else "euclidean"
        return cls(Space(encoder, metric or usual), points)

    @cached_property
    def index(self) -> Index:
        return Index(self.points, self.space.metric, device=self.device)

    def unclipped(self, stored: pl.DataFrame) -> Self:
        """With the `stored` rows' extreme values where they are, which tells those apart."""
        if (encoder := self.space.encoder.unclipped(stored)) is self.space.encoder:
            return self
        space = replace(self.space, encoder=encoder)
        return replace(self, space=space, points=space.points(stored))

    def nearest_apart_from(self, column: str, rows: Ints, among: Ints, k: int) -> Ints:
        """For some stored rows, the k of some others that are nearest in the remaining columns."""
        encoder = self.space.encoder
        is_other = np.array([each.column != column for each in encoder.columns])[encoder.owners]
        kept = np.flatnonzero(is_other) if is_other.any() else np.arange(self.points.shape[1])
        index = Index(self.points[among][:, kept], self.space.metric, device=self.device)
        return among[index.search(self.points[rows][:, kept], min(k, len(among)))[1]]

    def plus(self, features: pl.DataFrame) -> Self:
        points = self.space.points(features)
        longer = replace(self, points=stacked([self.points, points]))
        if "index" in vars(self):
            vars(longer)["index"] = copy(self.index)
            longer.index.add(points)
        return longer

    def keeping(self, kept: Bools) -> Self:
        shorter = replace(self, points=self.points[kept])
        if "index" in vars(self):
            vars(shorter)["index"] = closed_up(self.index, np.flatnonzero(~kept))
        return shorter

    def grown(self, new: pl.DataFrame, stored: pl.DataFrame) -> Self:
        """With room for the levels and terms of `new` rows. The `stored` ones stay as far apart."""
        old, metric = self.space.encoder, self.space.metric
        encoder = old.grown(new, stored)
        if len(encoder.owners) == len(old.owners):
            return self
        widened = self.space.transform.widened(old.places_in(encoder), encoder.owners, metric)
        if widened is None:
            return self
        space, places = Space(encoder, metric, widened[0]), widened[1]
        sample = space.points(new[:1])
        # With no level or term at all, the rows were stored as one column of zeros.
        points = self.points if len(places) else self.points[:, :0]
        points = csr_array(points) if issparse(sample) else points
        return replace(self, space=space, points=spread_columns(points, places, sample.shape[1]))
