"""The F-test of ordinary least squares, which for one column is the usual t-test."""

import numpy as np
from scipy.stats import f as f_distribution

from nearkin.learn.arrays import Floats, Ints, Matrix
from nearkin.learn.selection.design import Span, covariance, standardised

# A perfect fit leaves only rounding unexplained, against which other rounding would look real.
_LEAST_UNEXPLAINED = 1e-12


class LeastSquares:
    """Tests of terms in a linear fit, with a constant, to numbers."""

    def __init__(self, matrix: Matrix, numbers: Floats) -> None:
        self._n_rows = len(numbers)
        self._covariances = covariance(matrix, standardised(numbers[:, None]))[:, 0]

    def weakest(self, columns: Ints, span: Span, terms: list[Floats]) -> tuple[int, float]:
        """The term with the largest p-value, and that value. Each is given by its directions."""
        coefficients = self._covariances[columns] @ span.whitening
        unexplained = max(1 - float(coefficients @ coefficients), _LEAST_UNEXPLAINED)
        explained = np.array([np.sum((coefficients @ term) ** 2) for term in terms])
        dof = np.array([term.shape[1] for term in terms])
        residual_dof = self._n_rows - 1 - span.rank
        ratios = (explained / dof) / (unexplained / residual_dof)
        p_values = f_distribution.sf(ratios, dof, residual_dof)
        return int(p_values.argmax()), float(p_values.max())
