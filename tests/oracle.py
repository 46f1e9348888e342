"""The plain float64 scan that defines every answer. It shares no code with the package.

Each distance is worked out for all pairs at once, but one column after another, because the
order of a sum decides its last bits.
"""

import math

import numpy as np
from scipy import sparse

# NumPy's own versions of these may use vector code that rounds differently from the C library's.
power, sin, cos, asin = (
    np.vectorize(function, otypes=[float]) for function in (math.pow, math.sin, math.cos, math.asin)
)


def search(X, Q, k, metric="euclidean", groups=None, **params):
    """The distances and rows of each query's k nearest. Arguments are as for `Index`."""
    ranked = ranking(X, Q, metric, groups, **params)
    return (
        np.array([distances[:k] for distances, _ in ranked]),
        np.array([rows[:k] for _, rows in ranked]),
    )


def within(X, Q, radius, metric="euclidean", groups=None, **params):
    """For each query, the distances and rows of everything at most `radius` away."""
    ranked = ranking(X, Q, metric, groups, **params)
    radii = np.broadcast_to(radius, len(ranked))
    return [
        (distances[distances <= reach], rows[distances <= reach])
        for (distances, rows), reach in zip(ranked, radii, strict=True)
    ]


def ranking(X, Q, metric="euclidean", groups=None, allowed=None, same=None, before=None, **params):
    """For each query, the distances and numbers of its eligible rows, by (distance, row number)."""
    table = pairwise(X, X if Q is None else Q, metric, **params)
    if Q is None:
        groups = (np.arange(len(table)) if groups is None else groups,) * 2
    ranked = []
    for query, distances in enumerate(table):
        rows = np.argsort(distances, kind="stable")
        if groups is not None:
            rows = rows[np.asarray(groups[0])[rows] != groups[1][query]]
        if allowed is not None:
            rows = rows[allowed[rows]]
        if same is not None:
            rows = rows[same[0][rows] == same[1][query]]
        if before is not None:
            rows = rows[before[0][rows] < before[1][query]]
        ranked.append((distances[rows], rows))
    return ranked


def pairwise(X, Q, metric="euclidean", **params):
    """The distance from every query (down) to every stored row (across)."""
    X, Q = (np.array(A.toarray() if sparse.issparse(A) else A, np.float64) for A in (X, Q))
    return METRICS[metric](X, Q, **params)


def gaps(X, Q):
    for column in range(X.shape[1]):
        yield abs(Q[:, column, None] - X[:, column])


def euclidean(X, Q):
    return np.sqrt(sum(gap * gap for gap in gaps(X, Q)))


def manhattan(X, Q):
    return sum(gaps(X, Q))


def chebyshev(X, Q):
    return np.max(list(gaps(X, Q)), axis=0)


def minkowski(X, Q, p, w=None):
    weights = np.ones(X.shape[1]) if w is None else w
    terms = (weight * power(gap, p) for weight, gap in zip(weights, gaps(X, Q), strict=True))
    return power(sum(terms), 1 / p)


def cosine(X, Q):
    X, Q = unit_vectors(X), unit_vectors(Q)
    share_a_column = (Q != 0) @ (X != 0).T
    return np.where(share_a_column, sum(gap * gap for gap in gaps(X, Q)) / 2, 1.0)


def unit_vectors(X):
    # A power of two changes no bit of the result, and keeps the squares in range.
    X = np.ldexp(X, -np.frexp(abs(X).max(axis=1, keepdims=True))[1])
    lengths = np.sqrt(sum(column * column for column in X.T))
    return X / np.where(lengths > 0, lengths, 1)[:, None]


def haversine(X, Q):
    north, east = (sin(gap / 2) for gap in gaps(X, Q))
    chord = north * north + cos(Q[:, :1]) * cos(X[:, 0]) * east * east
    return 2 * asin(np.sqrt(np.clip(chord, 0, 1)))


def nan_euclidean(X, Q):
    return np.sqrt(mean_of_shared([gap * gap for gap in gaps(X, Q)]) * X.shape[1])


def gower(X, Q, ranges=None, categorical=()):
    if ranges is None:
        ranges = np.fmax.reduce(X) - np.fmin.reduce(X)
    terms = [
        np.sign(gap) if column in categorical or not span > 0 else np.minimum(gap * (1 / span), 1)
        for column, (gap, span) in enumerate(zip(gaps(X, Q), ranges, strict=True))
    ]
    return mean_of_shared(terms)


def mean_of_shared(terms):
    """The mean of the terms that are not NaN, or infinity if all are."""
    total, count = sum(map(np.nan_to_num, terms)), sum(~np.isnan(term) for term in terms)
    return np.where(count > 0, total / np.maximum(count, 1), np.inf)


def jaccard(X, Q):
    X, Q = X != 0, Q[:, None] != 0
    return (X ^ Q).sum(axis=2) / np.maximum((X | Q).sum(axis=2), 1)


METRICS = {
    metric.__name__: metric
    for metric in (euclidean, cosine, manhattan, chebyshev, minkowski, haversine)
} | {metric.__name__: metric for metric in (nan_euclidean, gower, jaccard)}
