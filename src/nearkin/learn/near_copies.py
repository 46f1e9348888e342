"""Rows that repeat one another with a slight change: a little noise, or one more word."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy
from scipy.sparse import coo_array

from nearkin.learn.arrays import Floats, Ints, Matrix, Targets
from nearkin.learn.tasks import Task
from nearkin.search import Index

_PROBES, _MOST_REPEATS = 1000, 100
# Near-copies matter when they account for this share of the target's variation, and beyond chance.
_LEAST_INFLATION, _STANDARD_ERRORS = 0.1, 3
# A copy repeats the target too. Rows that leave more of it open than this are only similar.
_MOST_LEFT = 0.25
# With fewer sets than this for each class, the sets are the classes themselves.
_SETS_PER_CLASS = 4


@dataclass(frozen=True)
class Closeness:
    """Near-copies are within `radius` of a row, and within `ratio` of the way to any other row."""

    radius: float
    ratio: float

    @classmethod
    def of(cls, n_columns: int, n_texts: int) -> Self:
        # Random rows are a squared distance of 2 apart in each column. Noise may be a tenth of that
        # distance. A word more moves a short text half of it, and texts have no other near rows.
        radius = np.sqrt(2 * (0.1**2 * (n_columns - n_texts) + 0.5**2 * n_texts))
        return cls(float(radius), 0.7 if n_texts else 1 / 3)

    def counts(self, distances: Floats) -> Ints:
        """How many of each row's nearest rows are its near-copies: all before the last gap."""
        near, following = distances[:, :-1], distances[:, 1:]
        gaps = (near <= self.radius) & (near < self.ratio * following)
        return (gaps * np.arange(1, distances.shape[1])).max(axis=1)


@dataclass(frozen=True)
class NeighborSample:
    """Some `rows` out of distinct ones, and the nearest other rows to each."""

    index: Index
    rows: Ints
    distances: Floats
    neighbors: Ints

    @classmethod
    def of(cls, index: Index, points: Matrix) -> Self:
        everyone = np.arange(len(index))
        rows = np.random.default_rng(0).permutation(everyone)[:_PROBES]
        k = min(_MOST_REPEATS, len(everyone) - 1)
        return cls(index, rows, *index.search(points[rows], k, (everyone, rows)))


def near_copy_sets(
    sample: NeighborSample, closeness: Closeness, task: Task, targets: Targets
) -> Ints | None:
    """A code for each row that its near-copies share, or None if they would not flatter a score.

    Close rows are also what any model learns from. They flatter it only when they agree on the
    target far better than the next rows do, and that is seen on the sample, before any full search.
    """
    counts = closeness.counts(sample.distances)
    own, neighbors = targets[sample.rows], targets[sample.neighbors]
    near = task.disagreement(own, neighbors[:, 0], targets)
    gains = task.disagreement(own, neighbors[np.arange(len(own)), counts], targets) - near
    error = gains.std() / np.sqrt(len(gains))
    if gains.mean() < max(_LEAST_INFLATION, _STANDARD_ERRORS * error):
        return None
    if near[counts > 0].sum() > _MOST_LEFT * gains.sum():
        return None
    distances, neighbors = sample.index.search(None, int(counts.max()) + 1)
    rows, places = np.nonzero(np.arange(distances.shape[1]) < closeness.counts(distances)[:, None])
    links = coo_array((np.ones(len(rows)), (rows, neighbors[rows, places])), (len(targets),) * 2)
    n_sets, sets = scipy.sparse.csgraph.connected_components(links, directed=False)
    n_classes = len(np.unique(task.strata(targets, 1)))
    return sets.astype(np.int64) if n_sets >= _SETS_PER_CLASS * n_classes else None
