"""How odd each point is: far from the data as a whole, and more alone than its neighbours are."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from nearkin.learn.arrays import Bools, Floats, Ints, Matrix
from nearkin.search import Index

# These are set on benchmarks/unlabelled.py. So small a sample seldom holds one of a cluster of
# outliers, which therefore cannot vouch for each other.
_SAMPLE, _DRAWS = 8, 60
_NEIGHBORS, _PROBES = 10, 200
# Added to local distances, as a share of the usual sampled one, or else any row beside a clump of
# near-copies would be infinitely alone.
_LEAST_DISTANCE = 0.3
# In logarithms, the fence stands so many times as far above the median as each of these quantiles.
# The second allows for the long tail that even Gaussian scores have in one or two dimensions.
_FENCES, _LEAST_FENCE = {0.75: 5.0, 0.875: 2.7}, 0.2


@dataclass(frozen=True)
class Outliers:
    """A score of 1 is usual. Those above a fence, which their own spread sets, are `flagged`."""

    scores: Floats
    flagged: Bools

    @classmethod
    def among(cls, points: Matrix, copies: Ints, metrics: tuple[str, str], seed: int) -> Self:
        """The `metrics` are for the distance to the neighbours, and to the data as a whole.

        Equal points share a code in `copies`. All goes by those codes, and not by the rows' order.
        """
        _, firsts, places = np.unique(copies, return_index=True, return_inverse=True)
        if len(firsts) < 2 or len(copies) < 3:
            return cls(np.ones(len(copies)), np.zeros(len(copies), np.bool_))
        (local, overall), ordered = metrics, np.sort(places)
        distinct, rng = points[firsts], np.random.default_rng(seed)
        size = min(_SAMPLE, len(copies) // 2)
        samples = [distinct[rng.choice(ordered, size, replace=False)] for _ in range(_DRAWS)]
        probes = distinct[rng.integers(len(firsts), size=_PROBES)]

        k = min(_NEIGHBORS, len(copies) // 2)
        distances, rows = Index(distinct[ordered], local).search(distinct, k + 1)
        alone = distances[:, 1:].mean(axis=1)
        alone += _LEAST_DISTANCE * _mean_nearest(probes, samples, local).mean() or 1.0
        far = _mean_nearest(distinct, samples, overall)
        far += far.mean() / 100 or 1.0
        scores = far * alone / alone[ordered[rows[:, 1:]]].mean(axis=1)
        scores /= np.median(scores[places])
        # Where most rows are copies of one, the rest are not all outliers for that.
        flagged = scores > _fence(scores, np.sqrt(np.bincount(places)))
        if local == "cosine":  # It stops at 1, where a text shares no term with any other.
            flagged |= (distances[:, 1] >= 1) & (np.quantile(distances[:, 1], 0.9) < 1)
        return cls(scores[places], flagged[places])


def _mean_nearest(queries: Matrix, samples: list[Matrix], metric: str) -> Floats:
    nearest = (Index(sample, metric).search(queries, 1)[0][:, 0] for sample in samples)
    return sum(nearest, np.zeros(queries.shape[0])) / len(samples)


def _fence(scores: Floats, weights: Floats) -> float:
    shares = [0.5, *_FENCES]
    middle, *upper = np.quantile(np.log(scores), shares, weights=weights, method="inverted_cdf")
    reaches = (np.array(upper) - middle) * list(_FENCES.values())
    return float(np.exp(middle + max(*reaches, _LEAST_FENCE)))
