"""Names for the arrays that pass between the parts of learning."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]
Bools: TypeAlias = NDArray[np.bool_]
Matrix: TypeAlias = NDArray[Any] | csr_array

Targets: TypeAlias = NDArray[Any]
"""Integer class codes, or floating-point numbers to regress on: the dtype says which."""


def are_classes(targets: Targets) -> bool:
    return targets.dtype.kind == "i"
