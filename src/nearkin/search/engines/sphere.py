"""Latitudes and longitudes, screened by a k-d tree over their points on the unit sphere.

The haversine's term h is a quarter of the squared chord between two such points, whatever the
angles. In the terms of `margins`, the key of an arc D is its chord, (2 scale sin(D / 2))²:

12. The sphere. With no angle beyond m, the exact routine's h is off by under 2^-51 m + 2^-48, and
    taking the sine of its arcsine adds a few roundings. Each point is off by under 2^-49, and so a
    squared chord by 2^-46. The tree's margin therefore holds with 2^-44 (1 + m) scale² more slack.
"""

import numpy as np

from nearkin.search.engines.copies import deduplicated
from nearkin.search.engines.protocol import Engine, Screen
from nearkin.search.engines.tree import TreeEngine
from nearkin.search.kernels.arrays import Doubles, Ints
from nearkin.search.kernels.exact import ScalarPairs
from nearkin.search.kernels.margins import CHORD
from nearkin.search.matrices import Array, Matrix, dense_rows
from nearkin.search.metrics import Metric, resolve_metric


def tree_engine(stored: Matrix, metric: Metric, n_jobs: int | None) -> Engine:
    return (SphereEngine if metric.name == "haversine" else TreeEngine)(stored, metric, n_jobs)


class SphereEngine(Engine):
    def __init__(self, stored: Matrix, metric: Metric, n_jobs: int | None) -> None:
        assert metric.formula is not None
        self._formula, self._magnitude = metric.formula, stored.magnitude
        self._rows = dense_rows(stored.array, as_units=False)
        points, euclidean = Matrix(_points(stored.array), 1.0), resolve_metric("euclidean", 2, {})
        # Different angles may round to one point, and still be at different distances.
        self._tree = TreeEngine(points, euclidean, n_jobs, copies=deduplicated(stored.array))
        self.row_map, self.cost = self._tree.row_map, self._tree.cost

    def screen(self, queries: Array) -> Screen:
        angles = dense_rows(queries, as_units=False, dtype=np.float64)
        _, margins, run, _ = self._tree.screen(_points(angles.values))
        largest = abs(angles.values).max(axis=1, initial=self._magnitude)
        margins.add_slack(2.0**-44 * (1 + np.minimum(largest, 2.0**50)) * margins.gain**2)
        pairs = ScalarPairs(self._formula, angles, self._rows)
        return Screen(pairs, margins._replace(key=CHORD), run)

    def best_order(self, queries: Array, n_jobs: int | None) -> Ints | None:
        return self._tree.best_order(_points(queries), n_jobs)


def _points(angles: Array) -> Doubles:
    latitude, longitude = np.array(angles.T, np.float64, order="C")
    ring = np.cos(latitude)
    return np.column_stack([ring * np.cos(longitude), ring * np.sin(longitude), np.sin(latitude)])
