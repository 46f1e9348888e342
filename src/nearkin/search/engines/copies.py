"""Finding the dense rows that are copies of each other, so that an engine screens them once."""

import math
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from nearkin.search.kernels.arrays import Ints
from nearkin.search.kernels.row_map import IDENTITY, NO_ROW, RowMap
from nearkin.search.matrices import Array

# With fewer rows, or fewer copies of the average row, the search saves less than this costs.
# Both were set on the one-hot and wine lines of benchmarks/search.py.
_FEWEST_ROWS = 2048
_FEWEST_COPIES = 2
_VALUES_AT_ONCE = 2**16


def deduplicated(array: Array) -> RowMap:
    """One place for each distinct row, if a sample shows that copies are common."""
    if len(array) < _FEWEST_ROWS or _copies_per_row(array) < _FEWEST_COPIES:
        return IDENTITY
    order = _order_by_hash(array)
    # Only rows that compare equal are joined. A clash of hashes can at worst keep copies apart.
    repeats = np.zeros(len(array), np.bool_)
    for span in _blocks(array):
        rows = array.take(order[span.start : span.stop + 1], axis=0)
        repeats[span.start + 1 : span.stop + 1] = (rows[1:] == rows[:-1]).all(axis=1)
    repeats[1:] &= order[1:] > order[:-1]
    nexts = np.full(len(array), NO_ROW, np.int64)
    nexts[order[:-1][repeats[1:]]] = order[repeats]
    return RowMap(np.sort(order[~repeats]), nexts)


def _copies_per_row(array: Array) -> float:
    """An estimate from the equal pairs in a sample, of which each copy per row gives about 8."""
    sample = np.random.default_rng(0).choice(len(array), 4 * math.isqrt(len(array)), replace=False)
    hashes = np.sort(_hashes(array.take(sample, axis=0)))
    equal_pairs = (np.arange(len(hashes)) - np.searchsorted(hashes, hashes)).sum()
    return 2 * len(array) * int(equal_pairs) / len(sample) ** 2


def _order_by_hash(array: Array) -> Ints:
    """Row numbers, with equal rows together and ascending."""
    row_bits = np.uint64(2 ** len(array).bit_length() - 1)
    keys = np.arange(len(array), dtype=np.uint64)
    for span in _blocks(array):
        keys[span] |= _hashes(array[span]) & ~row_bits
    keys.sort()
    keys &= row_bits
    return keys.view(np.int64)


def _hashes(rows: Array) -> NDArray[np.uint64]:
    bits = rows.view(f"u{rows.itemsize}").astype(np.uint64)
    # Round numbers differ only in their high bits, which a product would push off the end.
    bits ^= bits >> np.uint64(32)
    return bits @ _multipliers(rows.shape[1])


@lru_cache(maxsize=1)
def _multipliers(width: int) -> NDArray[np.uint64]:
    return np.random.default_rng(0).integers(2**64, size=width, dtype=np.uint64) | np.uint64(1)


def _blocks(array: Array) -> list[slice]:
    size = max(1, _VALUES_AT_ONCE // array.shape[1])
    return [slice(start, start + size) for start in range(0, len(array), size)]
