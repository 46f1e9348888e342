"""Selecting and sorting, written as plain loops: NumPy's versions take seconds to compile."""

import numpy as np

from nearkin.search.kernels.arrays import Doubles, Ints, Singles, unsigned
from nearkin.search.kernels.instructions import count_bits, either
from nearkin.search.kernels.jit import inlined, routine
from nearkin.search.kernels.lanes import (
    SINGLE_LANES,
    at_most,
    choose,
    larger,
    least,
    load,
    smaller,
    spread,
    store,
)

_INFINITY = np.float32(np.inf)


@routine
def cutoff(scores: Singles, count: int, k: int) -> float:
    """A value that at least k of `count` finite scores do not exceed, and if possible few more.

    Bisection by counting is all vector compares, where quickselect is all mispredicted branches.
    Each end moves in to an actual score, so ties and outliers cost no extra steps. The
    `SINGLE_LANES` entries after the scores are overwritten.
    """
    top, zero = spread(_INFINITY), spread(np.float32(0))
    store(scores, count, top)
    lowest, highest = top, zero - top
    for at in range(0, count, SINGLE_LANES):
        lanes = load(scores, at)
        lowest = smaller(lowest, lanes)
        highest = larger(highest, choose(zero - lanes, -_INFINITY, highest, lanes))
    low, high = least(lowest), -least(zero - highest)
    while low < high:
        middle = np.float32(0.5 * low + 0.5 * high)
        middle = middle if middle < high else low
        within, below, above = 0, zero - top, top
        for at in range(0, count, SINGLE_LANES):
            lanes = load(scores, at)
            within += count_bits(at_most(lanes, middle))
            below = choose(lanes, middle, larger(below, lanes), below)
            above = choose(lanes, middle, above, smaller(above, lanes))
        if within < k:
            low = least(above)
            continue
        high = -least(zero - below)
        if within <= k + k // 16:
            break
    return high


@routine
def sort_by_distance(distances: Doubles, rows: Ints, start: int, count: int, spare: int) -> int:
    """Merge-sort `count` entries from `start` by (distance, row), using as many from `spare`.

    Returns where they end up: at one or the other. Runs are merged from both ends at once, which
    halves the wait for each comparison. Their lengths differ by at most 1, so no end runs out.
    """
    source, target, depth = start, spare, 0
    while 1 << depth < count:
        depth += 1
    for level in range(depth - 1, -1, -1):
        for run in range(1 << level):
            first, end = run * count >> level, (run + 1) * count >> level
            middle = (2 * run + 1) * count >> level + 1
            left, right = source + first, source + middle
            left_top, right_top = right - 1, source + end - 1
            for step in range((end - first) // 2):
                swap = _precedes(distances, rows, right, left)
                _move(distances, rows, either(swap, right, left), target + first + step)
                left, right = left + 1 - swap, right + swap
                swap = _precedes(distances, rows, right_top, left_top)
                _move(distances, rows, either(swap, left_top, right_top), target + end - 1 - step)
                left_top, right_top = left_top - swap, right_top - 1 + swap
            if (end - first) % 2:
                last = either(left <= left_top, left, right)
                _move(distances, rows, last, target + (first + end) // 2)
        source, target = target, source
    return source


@inlined
def _precedes(distances: Doubles, rows: Ints, one: int, other: int) -> bool:
    i, j = unsigned(one), unsigned(other)
    return (distances[i] < distances[j]) | ((distances[i] <= distances[j]) & (rows[i] < rows[j]))


@inlined
def _move(distances: Doubles, rows: Ints, source: int, target: int) -> None:
    i, j = unsigned(source), unsigned(target)
    distances[j], rows[j] = distances[i], rows[i]
