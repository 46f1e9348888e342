"""Selecting and sorting, written as plain loops: NumPy's versions take seconds to compile."""

from typing import Any

import numpy as np

from nearkin.search.kernels.arrays import Doubles, Ints, Singles, unsigned
from nearkin.search.kernels.jit import inlined, routine


@routine
def cutoff(scores: Singles, k: int) -> float:
    """A value that at least k of the scores do not exceed, and if possible few more.

    Bisection by counting is all vector compares, where quickselect is all mispredicted branches.
    It halves the number of floats between its ends, so 32 steps are enough however they spread.
    """
    bits = scores.view(np.int32)
    low = high = _in_order(bits[0])
    for i in range(len(bits)):
        low, high = min(low, _in_order(bits[i])), max(high, _in_order(bits[i]))
    while low < high:
        middle = np.int32((low + high) >> 1)
        value, count = _float_at(middle), 0
        for i in range(len(scores)):
            count += scores[i] <= value
        if k <= count <= k + k // 16:
            return value
        low, high = (np.int32(middle + 1), high) if count < k else (low, middle)
    return _float_at(high)


@inlined
def _in_order(bits: Any) -> Any:
    """A float32's bits, changed so that they sort as the floats do. This is its own inverse."""
    return np.int32(bits ^ ((bits >> 31) & 0x7FFFFFFF))


@inlined
def _float_at(place: Any) -> Any:
    return np.int32(_in_order(place)).view(np.float32)


@routine
def sort_by_distance(distances: Doubles, rows: Ints, start: int, count: int, spare: int) -> None:
    """Merge-sort `count` entries from `start`, using as many from `spare`. Ties keep order."""
    source, target, run = start, spare, 1
    while run < count:
        for first in range(0, count, 2 * run):
            left = source + first
            right = middle = source + min(first + run, count)
            end = source + min(first + 2 * run, count)
            for slot in range(target + first, target + end - source):
                # Once a run is spent the comparison is ignored, but its index must stay in range.
                swapped = distances[unsigned(min(right, end - 1))] < distances[unsigned(left)]
                from_right = (left == middle) | ((right < end) & swapped)
                taken = unsigned(right if from_right else left)
                distances[unsigned(slot)], rows[unsigned(slot)] = distances[taken], rows[taken]
                right += from_right
                left += 1 - from_right
        source, target, run = target, source, 2 * run
    if source != start:
        for i in range(count):
            distances[start + i], rows[start + i] = distances[spare + i], rows[spare + i]
