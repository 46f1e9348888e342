"""Selecting and sorting, written as plain loops: NumPy's versions take seconds to compile."""

import numpy as np

from nearkin.search.kernels.arrays import Doubles, Ints, Singles
from nearkin.search.kernels.jit import routine

# Past this, the scores are tied or so skewed that the exact route is the better use of time.
_MOST_HALVINGS = 40


@routine
def cutoff(scores: Singles, k: int) -> float:
    """A value that at least k of the scores do not exceed, and if possible few more.

    Bisection by counting is all vector compares, where quickselect is all mispredicted branches.
    """
    low = high = scores[0]
    for i in range(len(scores)):
        low, high = min(low, scores[i]), max(high, scores[i])
    for _ in range(_MOST_HALVINGS):
        middle = np.float32(0.5 * low + 0.5 * high)
        if not low < middle < high:
            break
        count = 0
        for i in range(len(scores)):
            count += scores[i] <= middle
        if count < k:
            low = middle
        else:
            high = middle
            if count <= k + k // 16:
                break
    return high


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
                swapped = distances[np.uint64(min(right, end - 1))] < distances[np.uint64(left)]
                from_right = (left == middle) | ((right < end) & swapped)
                taken = np.uint64(right if from_right else left)
                distances[np.uint64(slot)], rows[np.uint64(slot)] = distances[taken], rows[taken]
                right += from_right
                left += 1 - from_right
        source, target, run = target, source, 2 * run
    if source != start:
        for i in range(count):
            distances[start + i], rows[start + i] = distances[spare + i], rows[spare + i]
