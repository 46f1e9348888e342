"""A first guess at missing numbers, so that rows with gaps can be compared with the rest."""

import numpy as np

from nearkin.learn.arrays import Floats

_SWEEPS = 20
# Covariances from different pairs of rows need not fit together, and this makes them.
_LEAST_VARIANCE = 0.02


def conditional_means(standard: Floats) -> Floats:
    """Standardised columns, with each NaN at its mean given the row, were the rows Gaussian."""
    gaps = np.isnan(standard)
    filled, known = np.where(gaps, 0, standard), (~gaps).astype(np.float64)
    variances, axes = np.linalg.eigh(filled.T @ filled / np.maximum(known.T @ known, 1))
    precision = axes / np.maximum(variances, _LEAST_VARIANCE) @ axes.T
    holes = [(c, np.flatnonzero(gaps[:, c])) for c in np.flatnonzero(gaps.any(axis=0))]
    # Gauss-Seidel solves every row's system at once, whatever its pattern of gaps.
    for _ in range(_SWEEPS):
        for column, rows in holes:
            filled[rows, column] -= filled[rows] @ precision[column] / precision[column, column]
    return filled
