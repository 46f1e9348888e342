"""The arrays and integers that kernels use."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

Flags = NDArray[np.bool_]
Bytes = NDArray[np.uint8]
Words = NDArray[np.int32]
Ints = NDArray[np.int64]
Singles = NDArray[np.float32]
Doubles = NDArray[np.float64]
Span = tuple[int, int]

signed: Any = np.int64
"""A plain integer. Numba compiles a callee afresh for each constant or narrower type."""

unsigned: Any = np.uint64
"""An index in a hot loop, spared Numba's test for counting from the end."""

_CACHE_LINE = 64


def aligned_zeros(*shape: int) -> Singles:
    """An array that starts on a cache line, so that no vector straddles two."""
    size = 4 * math.prod(shape)
    memory = np.zeros(size + _CACHE_LINE, np.uint8)
    skip = -memory.ctypes.data % _CACHE_LINE
    return memory[skip : skip + size].view(np.float32).reshape(shape)
