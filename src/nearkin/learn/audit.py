"""Signs that a row is wrong, from the votes on it and the distances around it."""

import numpy as np
from scipy.sparse import issparse

from nearkin.learn.arrays import Bools, Floats, Ints, Matrix
from nearkin.search import Filters, Index, stored_rows, traits_of, up_to

LIKELY_WRONG = 0.85
"""The doubt at which another class leads by 70% of the vote, or an error is 5 times the usual."""

# The usual distance is that to the third neighbour, since the first may be a near-copy.
_NEIGHBORS = 3
# Enough that a few rows with the same wrong label cannot vouch for each other.
_CLASSMATES = 5
_MOST_CLASSES_APART, _FEWEST_ROWS_APART = 8, 20_000
_NEAR_COPY = 0.1
_NEAR_COPIES_BY_CHANCE = 0.0003


def nonconformity(index: Index, classes: Ints, queries: Matrix, labels: Ints) -> Floats:
    """From 0 to 1: the distance to a row's own class, over that plus the distance to the others.

    Most wrong labels get no vote at all, and so do many hard rows. This tells the two apart, as a
    hard row's own class is only a little farther off.
    """
    own, others = _to_own_and_others(index, classes, queries, labels)
    compared = np.isfinite(own) & np.isfinite(others)
    near, far = (np.sum(each, axis=1, where=compared) for each in (own, others))
    undecided = np.where(compared[:, 0], 0.5, np.isinf(own[:, 0]))
    return np.divide(near, near + far, out=undecided, where=near + far > 0)


def _to_own_and_others(index: Index, classes: Ints, queries: Matrix, labels: Ints) -> list[Floats]:
    """The distances to the nearest rows of each query's class, and to those of the rest."""
    pair, k, sizes = (classes, labels), min(_CLASSMATES, len(index)), np.bincount(classes)
    if len(sizes) > _MOST_CLASSES_APART or len(index) < _FEWEST_ROWS_APART or sizes.min() < k:
        return [up_to(index, queries, k, f)[0] for f in (Filters(same=pair), Filters(pair))]
    # A filter would wade through thousands of a row's classmates before it met another class.
    points, metric = stored_rows(index), traits_of(index).metric
    parts = (Index(points[classes == code], metric) for code in range(len(sizes)))
    found = np.stack([part.search(queries, k)[0] for part in parts], axis=1)
    is_own = (labels[:, None] == np.arange(len(sizes)))[:, :, None]
    sides = np.where(is_own, found, np.inf), np.where(is_own, np.inf, found)
    return [np.sort(side.reshape(len(labels), -1))[:, :k] for side in sides]


def near_copies(index: Index, points: Matrix) -> tuple[Ints, Bools]:
    """For distinct rows: the nearest other, and whether that is a near-copy."""
    n_rows, width = points.shape
    if n_rows <= _NEIGHBORS:
        return np.arange(n_rows), np.zeros(n_rows, dtype=bool)
    distances, rows = index.search(None, _NEIGHBORS)
    # In few dimensions, unrelated rows often fall within a tenth of the usual distance.
    by_chance = 1 if issparse(points) else _NEAR_COPIES_BY_CHANCE ** (1 / width)
    return rows[:, 0], distances[:, 0] <= min(_NEAR_COPY, by_chance) * np.median(distances[:, -1])
