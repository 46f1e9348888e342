"""Finding, from a sample, the axes along which wide rows vary most, and whether they pay."""

from typing import NamedTuple

import numpy as np

from nearkin.search.engines.dense import sample_of
from nearkin.search.kernels.arrays import Doubles, Singles
from nearkin.search.kernels.projection import MOST_AXES, MOST_SKEW
from nearkin.search.matrices import Matrix, dense_rows

# These were set on the Fashion-MNIST line of benchmarks/search.py.
_ROWS_IN_QUICK_TEST = 48
_ROWS_FITTED = 2048
_ROWS_TRIED = 64
_POWER_ITERATIONS = 2
_COLUMNS_PER_AXIS = 4
_COST_OF_MEASURING = 12
"""What a column costs in an exact distance, over what it costs in the register tile."""

_TINY = np.finfo(np.float64).smallest_subnormal


class Axes(NamedTuple):
    directions: Doubles
    """Orthonormal, one to a line."""
    work: float
    """The share of an unprojected screen's work that they are expected to leave."""


def looks_low_rank(stored: Matrix, *, as_units: bool) -> bool:
    """Whether rows lie near a few axes. This is quick, and turns most other data away.

    Rows that vary freely in d directions have inner products of about |x|² / sqrt(d).
    """
    sample = centred_sample(stored, _ROWS_IN_QUICK_TEST, as_units)
    products = np.einsum("ik,jk->ij", sample, sample)
    between = products[np.triu_indices(len(sample), 1)]
    directions_allowed = stored.width / (2 * _COLUMNS_PER_AXIS)
    return bool(products.diagonal().mean() ** 2 < directions_allowed * np.square(between).mean())


def principal_axes(stored: Matrix, *, as_units: bool) -> Axes:
    """The leading axes, as many as make a trial search cheapest. Any axes give exact answers."""
    sample = centred_sample(stored, _ROWS_FITTED, as_units)
    tried = np.arange(len(sample)) % (_ROWS_FITTED // _ROWS_TRIED) == 1
    queries, rows = sample[tried], sample[~tried]
    count = max(1, min(stored.width // _COLUMNS_PER_AXIS, MOST_AXES))
    directions = np.random.default_rng(0).standard_normal((stored.width, count))
    for _ in range(_POWER_ITERATIONS):
        # Orthonormalising keeps the order, so the leading axes come first.
        directions = np.linalg.qr((rows.T @ (rows @ directions.astype(np.float32))).astype(float)).Q
    if np.linalg.norm(directions.T @ directions - np.eye(count)) > MOST_SKEW / 2:
        directions = np.eye(stored.width, count)

    nearest = squared_distances(queries, rows).min(axis=1, keepdims=True)
    on_axes = [part @ directions.astype(np.float32) for part in (queries, rows)]

    def work(n_axes: int) -> float:
        bounds = squared_distances(*map(_projected, (queries, rows), on_axes, [n_axes] * 2))
        measured = np.count_nonzero(bounds <= nearest) / max(bounds.size, 1)
        return (n_axes + 1) / stored.width + _COST_OF_MEASURING * measured

    least, n_axes = min((work(n), n) for n in {-(-count * i // 8) for i in (1, 2, 3, 4, 5, 6, 8)})
    return Axes(np.ascontiguousarray(directions.T[:n_axes]), least)


def centred_sample(stored: Matrix, most: int, as_units: bool) -> Singles:
    sample = sample_of(dense_rows(stored.array, as_units=False), most)
    if as_units:
        sample /= np.maximum(abs(sample).max(axis=1, keepdims=True), _TINY)
        sample /= np.maximum(np.linalg.norm(sample, axis=1, keepdims=True), _TINY)
    else:
        sample /= max(stored.magnitude, _TINY)
    sample -= sample.mean(axis=0)
    return (sample / max(abs(sample).max(), _TINY)).astype(np.float32)


def _projected(rows: Singles, on_axes: Singles, n_axes: int) -> Singles:
    kept = on_axes[:, :n_axes]
    return np.column_stack([kept, np.sqrt(abs(_squares(rows) - _squares(kept)))])


def squared_distances(queries: Singles, rows: Singles) -> Singles:
    return _squares(queries)[:, None] + _squares(rows) - 2 * queries @ rows.T


def _squares(rows: Singles) -> Singles:
    return np.einsum("ij,ij->i", rows, rows)
