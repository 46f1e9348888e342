"""Short names for the types that kernels use."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Flags = NDArray[np.bool_]
Ints = NDArray[np.int64]
Singles = NDArray[np.float32]
Doubles = NDArray[np.float64]

signed: Any = np.int64
"""A plain integer. Numba compiles a callee afresh for each constant or narrower type."""

unsigned: Any = np.uint64
"""An index in a hot loop, spared Numba's test for counting from the end."""
