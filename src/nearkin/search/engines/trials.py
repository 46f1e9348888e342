"""Finding out from a sample of the rows whether a tree, principal axes or bytes would pay."""

from collections.abc import Iterator
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from nearkin.search.engines.dense import sample_of
from nearkin.search.kernels.arrays import Doubles, Singles
from nearkin.search.kernels.dots import FORM
from nearkin.search.kernels.projection import MOST_AXES, MOST_SKEW
from nearkin.search.kernels.quantization import LARGEST_ROW_CODE, LEAST_TOLERANCE, MOST_TOLERANCE
from nearkin.search.matrices import Matrix, dense_rows

# These were set on the Fashion-MNIST line of benchmarks/search.py.
_ROWS_IN_QUICK_TEST = 48
_ROWS_FITTED = 2048
_ROWS_TRIED = 64
_POWER_ITERATIONS = 2
_COLUMNS_PER_AXIS = 4
_COST_OF_MEASURING = 24
"""What a column costs in an exact distance, over its cost in the tile. For cosine, twice this."""

_ROWS_IN_BYTE_TRIAL, _ROWS_TRIED_IN_BYTES = 512, 16

_TINY = np.finfo(np.float64).smallest_subnormal


class Axes(NamedTuple):
    directions: Doubles
    """Orthonormal, one to a line."""
    work: float
    """The share of an unprojected screen's work that they are expected to leave."""
    tolerance: float | None = None
    """Where they are better screened as bytes, the tolerance for that."""


class Trial(NamedTuple):
    """How a search of a sample in bytes went."""

    tolerance: float
    measured: float
    """The rows that bytes could not rule out, for each nearest one."""


def effective_width(stored: Matrix, depth: float, *, as_units: bool) -> float:
    """How many columns still matter in a cell, after so many halvings of the widest one.

    Columns of a like spread count in full, and a narrower one by its share of a squared distance.
    """
    variances = centred_sample(stored, _ROWS_IN_BYTE_TRIAL, as_units).var(axis=0, dtype=float)
    halvings = np.sort(np.log2(np.maximum(variances, _TINY)) / 2)[::-1]
    side = np.max((halvings.cumsum() - depth) / np.arange(1, stored.width + 1))
    return float(np.sum(4 ** np.minimum(halvings - side, 0)))


def looks_low_rank(stored: Matrix, work: float, *, as_units: bool) -> bool:
    """Whether rows lie near so few axes that they may beat this work. It is quick.

    Rows that vary freely in d directions have inner products of about |x|² / sqrt(d).
    """
    sample = centred_sample(stored, _ROWS_IN_QUICK_TEST, as_units)
    products = np.einsum("ik,jk->ij", sample, sample)
    between = products[np.triu_indices(len(sample), 1)]
    directions_allowed = work * stored.width / (2 * _COLUMNS_PER_AXIS)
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

    nearest = _distances(queries, rows).min(axis=1, keepdims=True)
    on_axes = [part @ directions.astype(np.float32) for part in (queries, rows)]
    each = _COST_OF_MEASURING * (1 + as_units) / max(len(queries) * len(rows), 1)

    def options(n_axes: int) -> Iterator[Axes]:
        kept, share = np.ascontiguousarray(directions.T[:n_axes]), (n_axes + 1) / stored.width
        asked, held = map(_projected, (queries, rows), on_axes, [n_axes] * 2)
        bounds = _distances(asked, held)
        yield Axes(kept, share + each * np.count_nonzero(bounds <= nearest))
        if len(queries):
            tolerance, measured = _in_bytes(asked, held, bounds, nearest)
            yield Axes(kept, FORM.work * share + each * measured, tolerance)

    counts = {-(-count * eighths // 8) for eighths in (1, 2, 3, 4, 5, 6, 8)}
    return min(chain.from_iterable(map(options, sorted(counts))), key=lambda axes: axes.work)


def try_bytes(stored: Matrix, *, as_units: bool) -> Trial:
    """The tolerance that suits the rows, and what it leaves. Any tolerance gives exact answers."""
    sample = centred_sample(stored, _ROWS_IN_BYTE_TRIAL, as_units)
    tried = np.arange(len(sample)) % (_ROWS_IN_BYTE_TRIAL // _ROWS_TRIED_IN_BYTES) == 1
    if not tried.any():
        return Trial(MOST_TOLERANCE, 1.0)
    queries, rows = sample[tried], sample[~tried]
    # BLAS would leave its threads spinning, which halves the speed of the search that follows.
    distances = _distances(queries, rows, partial(np.einsum, "ik,kj->ij"))
    nearest = distances.min(axis=1, keepdims=True)
    tolerance, measured = _in_bytes(queries, rows, distances, nearest)
    return Trial(tolerance, measured / np.count_nonzero(distances == nearest))


def _in_bytes(
    queries: Singles, rows: Singles, distances: Singles, nearest: Singles
) -> tuple[float, int]:
    """A tolerance, and how many pairs are within their rounding errors of the nearest."""
    errors = _rounding_errors(rows, LARGEST_ROW_CODE)
    reach = nearest + _rounding_errors(queries, FORM.largest_code)[:, None] + errors
    tolerance = np.clip(
        np.median(errors) / (np.median(nearest) or 1.0), LEAST_TOLERANCE, MOST_TOLERANCE
    )
    return float(tolerance), int(np.count_nonzero(distances <= reach))


def _rounding_errors(rows: Singles, largest_code: int) -> Singles:
    """As if each value were off by an evenly spread part of its row's step."""
    return abs(rows).max(axis=1) / largest_code * (rows.shape[1] / 12) ** 0.5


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


def _distances(queries: Singles, rows: Singles, product: Any = np.matmul) -> Singles:
    squares = _squares(queries)[:, None] + _squares(rows) - 2 * product(queries, rows.T)
    return np.sqrt(squares.clip(0))


def _squares(rows: Singles) -> Singles:
    return np.einsum("ij,ij->i", rows, rows)
