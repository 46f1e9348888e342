"""Finding the dense rows that are copies of each other, so that an engine screens them once."""

import math
from collections import Counter
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from nearkin.search.kernels.arrays import Ints
from nearkin.search.kernels.row_map import IDENTITY, NO_ROW, RowMap, link_copies
from nearkin.search.matrices import Array, storage_dtype

# With fewer rows, or fewer copies of the average row, the search saves less than this costs.
# Both were set on the one-hot and wine lines of benchmarks/search.py.
_FEWEST_ROWS = 2048
_FEWEST_COPIES = 2


def deduplicated(array: Array) -> RowMap:
    """One place for each distinct row, if a sample shows that copies are common."""
    if not has_many_copies(array):
        return IDENTITY
    firsts, nexts = linked_copies(array)
    return RowMap(np.flatnonzero(firsts == np.arange(len(array))), nexts)


def has_many_copies(array: Array) -> bool:
    return len(array) >= _FEWEST_ROWS and _copies_per_row(array) >= _FEWEST_COPIES


def linked_copies(array: Array) -> tuple[Ints, Ints]:
    """For each row, the first of its copies, and the next or `NO_ROW`."""
    latest = np.full(1 << (3 * len(array) // 2).bit_length(), NO_ROW, np.int64)
    firsts, nexts = np.empty(len(array), np.int64), np.empty(len(array), np.int64)
    link_copies(_bits(array), _multipliers(array.shape[1]), latest, firsts, nexts)
    return firsts, nexts


def _copies_per_row(array: Array) -> float:
    """An estimate from the equal pairs in a sample, of which each copy per row gives about 8."""
    sample = np.random.default_rng(0).choice(len(array), 4 * math.isqrt(len(array)), replace=False)
    counts = Counter(row.tobytes() for row in array[sample]).values()
    equal_pairs = sum(count * (count - 1) // 2 for count in counts)
    return 2 * len(array) * equal_pairs / len(sample) ** 2


def _bits(rows: Array) -> Array:
    rows = np.ascontiguousarray(rows, storage_dtype(rows.dtype))
    return rows.view(f"u{rows.itemsize}")


@lru_cache(maxsize=1)
def _multipliers(width: int) -> NDArray[np.uint64]:
    return np.random.default_rng(0).integers(2**64, size=width, dtype=np.uint64) | np.uint64(1)
