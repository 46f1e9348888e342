"""Rows as the kernels read them: in their own precision, widened to float64 value by value."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nearkin.search.kernels.arrays import Doubles, Ints, signed, unsigned
from nearkin.search.kernels.jit import inlined, kernel


class DenseRows(NamedTuple):
    values: NDArray[Any]
    lengths: Doubles
    """From `lengths_of` where rows are read as unit vectors, and otherwise empty."""


class SparseRows(NamedTuple):
    """A CSR matrix whose columns ascend within each row."""

    offsets: Ints
    columns: NDArray[Any]
    values: NDArray[Any]
    lengths: Doubles


@inlined
def widen(lengths: Doubles, row: int, value: Any) -> Any:
    """One of a row's values, as the distance sees it."""
    if len(lengths):
        return np.float64(value) * lengths[row, 0] / lengths[row, 1]
    return np.float64(value)


@inlined
def lacks_direction(lengths: Doubles, row: int) -> bool:
    """Whether a row should be read as a unit vector, but is all zeros."""
    return len(lengths) > 0 and lengths[row, 0] == 0


def lengths_of(offsets: Ints, values: NDArray[Any]) -> Doubles:
    lengths = np.empty((len(offsets) - 1, 2))
    _measure_lengths(offsets, values, lengths)
    return lengths


@kernel
def _measure_lengths(offsets: Ints, values: NDArray[Any], lengths: Doubles) -> None:
    """For each row, a power of two that brings it near 1, and its length after that.

    The power changes no bit of the unit vector, and keeps the squares inside float64's range.
    A row of zeros gets (0, 1).
    """
    for row in range(len(lengths)):
        largest = 0.0
        for entry in range(offsets[row], offsets[row + 1]):
            largest = max(largest, abs(float(np.float64(values[entry]))))
        power, total = _power_for(largest), 0.0
        for entry in range(offsets[row], offsets[row + 1]):
            value = np.float64(values[entry]) * power
            total += value * value
        lengths[row, 0] = power
        lengths[row, 1] = math.sqrt(total) if largest else 1.0


@kernel
def measure_rows(values: NDArray[Any], lengths: Doubles) -> None:
    """The same for dense rows. A sum in column order is a chain of waits, so four go together."""
    last = len(values) - 1
    for first in range(0, len(values), 4):
        rows = first, min(first + 1, last), min(first + 2, last), min(first + 3, last)
        for row in rows:
            lengths[row, 0] = _power_for(_largest(values[row]))
        a = b = c = d = 0.0
        for column in range(values.shape[1]):
            a += _scaled_square(values, lengths, rows[0], column)
            b += _scaled_square(values, lengths, rows[1], column)
            c += _scaled_square(values, lengths, rows[2], column)
            d += _scaled_square(values, lengths, rows[3], column)
        for row, total in zip(rows, (a, b, c, d)):  # noqa: B905 (Numba has no `strict`)
            lengths[row, 1] = math.sqrt(total) if total else 1.0


@inlined
def _largest(values: NDArray[Any]) -> float:
    """Floats without a sign are ordered as their bits are, and a maximum of integers vectorises."""
    largest = signed(0)
    for column in range(len(values)):
        largest = max(largest, np.float64(abs(np.float64(values[column]))).view(np.int64))
    return float(np.int64(largest).view(np.float64))


@inlined
def _scaled_square(values: NDArray[Any], lengths: Doubles, row: int, column: int) -> float:
    value = np.float64(values[unsigned(row), column]) * lengths[unsigned(row), 0]
    return value * value


@inlined
def _power_for(largest: float) -> float:
    return math.ldexp(1.0, min(-math.frexp(largest)[1], 1000)) if largest else 0.0
