"""Putting rows in k-d order: halving blocks of them, each time across their widest column.

A *key* is a row's number in its low 32 bits, under the coordinate by which it is being split. So
no two are equal, and the two move as one.
"""

import numpy as np

from nearkin.search.kernels.arrays import Ints, Span, signed, unsigned
from nearkin.search.kernels.dense import Frame
from nearkin.search.kernels.instructions import prefetch
from nearkin.search.kernels.jit import inlined, kernel
from nearkin.search.kernels.rows import DenseRows, widen

ROW_BITS = 2**32 - 1

# Rows looked at to find the widest column; set on the 8-column line of benchmarks/search.py.
_ROWS_SAMPLED = 16
_ROWS_PREFETCHED = 48


@kernel
def halve_blocks(
    frame: Frame, rows: DenseRows, keys: Ints, span: Span, size: int, final_size: int
) -> None:
    """Halve each block of `size` keys in a span, again and again, down to `final_size`.

    Both sizes are powers of two, and the span starts at a multiple of `size`.
    """
    for start in range(span[0], span[1], 2 * final_size):
        # Depth first, so that a block's rows are still in cache for its halves.
        length = min(size, start & -start) if start else size
        while length > final_size:
            if start + length // 2 < span[1]:
                block = keys[start : min(start + length, span[1])]
                _key_by(frame, rows, block, _widest_column(rows, block))
                _partition(block, length // 2)
            length //= 2


@inlined
def _key_by(frame: Frame, rows: DenseRows, keys: Ints, column: int) -> None:
    for i in range(len(keys)):
        ahead = keys[unsigned(min(i + _ROWS_PREFETCHED, len(keys) - 1))] & ROW_BITS
        prefetch(rows.values, ahead * rows.values.shape[1] + column)
        row = keys[i] & ROW_BITS
        value = widen(rows.lengths, row, rows.values[unsigned(row), unsigned(column)])
        value -= frame.centre[unsigned(column)]
        bits = signed(np.float32(value * frame.scale).view(np.int32))
        # With the magnitude of a negative one flipped, floats sort as their bits do.
        keys[i] = (bits ^ (bits >> 31 & 0x7FFFFFFF)) << 32 | row


@inlined
def _widest_column(rows: DenseRows, keys: Ints) -> int:
    widest, extent = 0, 0.0
    for column in range(rows.values.shape[1]):
        low, high = np.inf, -np.inf
        for sample in range(_ROWS_SAMPLED):
            row = keys[unsigned(sample * len(keys) // _ROWS_SAMPLED)] & ROW_BITS
            value = float(widen(rows.lengths, row, rows.values[unsigned(row), column]))
            low, high = min(low, value), max(high, value)
        if high - low > extent:
            widest, extent = column, high - low
    return widest


@inlined
def _partition(keys: Ints, count: int) -> None:
    """Bring the `count` smallest keys to the front: quickselect, with no branch on a key."""
    low, high, seed = 0, len(keys), 1
    while low < count < high:
        # Random places, because sorted or periodic rows would defeat any fixed ones.
        seed = seed * 6364136223846793005 + 1442695040888963407
        a = keys[low + ((seed >> 16 & 0xFFFF) * (high - low) >> 16)]
        b = keys[low + ((seed >> 32 & 0xFFFF) * (high - low) >> 16)]
        c = keys[low + ((seed >> 48 & 0xFFFF) * (high - low) >> 16)]
        pivot, below = max(min(a, b), min(max(a, b), c)), low
        # Kernels are compiled without unrolling, and this loop is most of a tree's build.
        for i in range(low, high - 3, 4):
            below = _place(keys, i, below, pivot)
            below = _place(keys, i + 1, below, pivot)
            below = _place(keys, i + 2, below, pivot)
            below = _place(keys, i + 3, below, pivot)
        for i in range(high - (high - low) % 4, high):
            below = _place(keys, i, below, pivot)
        low, high = (below, high) if below <= count else (low, below)


@inlined
def _place(keys: Ints, i: int, below: int, pivot: int) -> int:
    """Swap a key to just past the `below` that are within the pivot, and count it if it is too."""
    key = keys[unsigned(i)]
    keys[unsigned(i)] = keys[unsigned(below)]
    keys[unsigned(below)] = key
    return below + (1 if key <= pivot else 0)
