"""Names for the arrays that pass between the parts of learning."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, issparse

Floats: TypeAlias = NDArray[np.float64]
Singles: TypeAlias = NDArray[np.float32]
Ints: TypeAlias = NDArray[np.int64]
Bools: TypeAlias = NDArray[np.bool_]
Matrix: TypeAlias = NDArray[Any] | csr_array

Targets: TypeAlias = NDArray[Any]
"""Codes, numbers, or a column of marks for each label, as the task has them."""


def dense(matrix: Matrix) -> NDArray[Any]:
    return csr_array(matrix).toarray() if issparse(matrix) else matrix


def unit_rows(matrix: Matrix) -> Matrix:
    """Scale each row of floats to length 1, in place. Rows of zeros stay so.

    These are the bits of scikit-learn's `normalize`, which the points of saved models have.
    """
    if isinstance(matrix, np.ndarray):
        lengths = np.sqrt(np.einsum("ij,ij->i", matrix, matrix))
        matrix /= np.where(lengths < 10 * np.finfo(matrix.dtype).eps, 1, lengths)[:, None]
        return matrix
    squares = csr_array((matrix.data**2, matrix.indices, matrix.indptr), shape=matrix.shape)
    lengths = np.sqrt(squares @ np.ones(matrix.shape[1]))
    matrix.data /= np.repeat(np.where(lengths > 0, lengths, 1), np.diff(matrix.indptr))
    return matrix


def spread_columns(matrix: Matrix, places: Ints, width: int) -> Matrix:
    """A wider matrix, with these columns at their ascending `places` and zeros in the others."""
    if isinstance(matrix, np.ndarray):
        wider = np.zeros((len(matrix), width), matrix.dtype)
        wider[:, places] = matrix
        return wider
    parts = matrix.data, places[matrix.indices].astype(matrix.indices.dtype), matrix.indptr
    return csr_array(parts, shape=(matrix.shape[0], width))
