"""The distances of given pairs of rows, with the bits that a search would give."""

import numpy as np

from nearkin.search.engines.scans import scan_engine
from nearkin.search.kernels.arrays import Doubles, Ints
from nearkin.search.kernels.lanes import DOUBLE_LANES
from nearkin.search.kernels.plain import measure_pairs
from nearkin.search.matrices import Array, query_matrix, stored_matrix
from nearkin.search.metrics import resolve_metric


def paired_distances(metric: str, Q: Array, X: Array, queries: Ints, rows: Ints) -> Doubles:
    """From each `Q[queries[i]]` to `X[rows[i]]`."""
    distinct, places = np.unique(rows, return_inverse=True)
    stored = stored_matrix(X[distinct], 1, allow_nan=False)
    engine = scan_engine(stored, resolve_metric(metric, 2, {}), 1)
    pairs = engine.screen(query_matrix(Q, allow_nan=False).array).pairs
    room = np.empty(1 + DOUBLE_LANES, np.int64), np.empty(1 + DOUBLE_LANES)
    distances = np.empty(len(rows))
    measure_pairs(pairs, queries.astype(np.int64), places, room, distances)
    return distances
