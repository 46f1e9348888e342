"""Signs that a row is wrong, from the votes on it and the distances around it."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import issparse

from nearkin.learn.arrays import Bools, Floats, Ints, Matrix
from nearkin.search import Filters, Index, up_to

LIKELY_WRONG = 0.85
"""The doubt at which another class leads by 70% of the vote, or an error is 5 times the usual."""

# The third neighbour, so that two odd rows cannot vouch for each other.
_NEIGHBORS = 3
# Enough that a few rows with the same wrong label cannot vouch for each other.
_CLASSMATES = 5
_NEAR_COPY = 0.1
_NEAR_COPIES_BY_CHANCE = 0.0003


def nonconformity(index: Index, classes: Ints, queries: Matrix, labels: Ints) -> Floats:
    """From 0 to 1: the distance to a row's own class, over that plus the distance to the others.

    Most wrong labels get no vote at all, and so do many hard rows. This tells the two apart, as a
    hard row's own class is only a little farther off.
    """
    pair, k = (classes, labels), min(_CLASSMATES, len(index))
    own, others = (up_to(index, queries, k, f)[0] for f in (Filters(same=pair), Filters(pair)))
    compared = np.isfinite(own) & np.isfinite(others)
    near, far = (np.sum(each, axis=1, where=compared) for each in (own, others))
    undecided = np.where(compared[:, 0], 0.5, np.isinf(own[:, 0]))
    return np.divide(near, near + far, out=undecided, where=near + far > 0)


@dataclass(frozen=True)
class Proximity:
    """For distinct rows: the nearest other, whether that is a near-copy, and how alone the row is.

    `isolation` is the distance to the third neighbour, over the median of that distance.
    """

    nearest: Ints
    is_near_copy: Bools
    isolation: Floats
    is_outlier: Bools

    @classmethod
    def of(cls, index: Index, points: Matrix, metric: str) -> Self:
        n_rows, width = points.shape
        if n_rows <= _NEIGHBORS:
            none = np.zeros(n_rows, dtype=bool)
            return cls(np.arange(n_rows), none, np.ones(n_rows), none)
        distances, rows = index.search(None, _NEIGHBORS)
        low, usual, high = np.quantile(distances[:, -1], [0.25, 0.5, 0.75])
        # In few dimensions, unrelated rows often fall within a tenth of the usual distance.
        ratio = (
            _NEAR_COPY
            if issparse(points)
            else min(_NEAR_COPY, _NEAR_COPIES_BY_CHANCE ** (1 / width))
        )
        is_outlier = distances[:, -1] > max(high + 3 * (high - low), 3 * usual)
        if metric == "cosine":
            # Cosine distance stops at 1, where a text shares no term with any other.
            is_outlier |= (distances[:, 0] >= 1) & (high < 1)
        isolation = distances[:, -1] / (usual or 1.0)
        return cls(rows[:, 0], distances[:, 0] <= ratio * usual, isolation, is_outlier)
