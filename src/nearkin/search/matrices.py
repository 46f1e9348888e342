"""The boundary at which whatever a caller passes becomes a checked matrix, then kernel input."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from nearkin.errors import NearkinError
from nearkin.search.kernels.rows import DenseRows, SparseRows, lengths_of, measure_rows
from nearkin.search.tensor import could_stay, device_of, off_device
from nearkin.search.threads import Workload, run_batches

Array = Any
"""A two-dimensional NumPy array, or a SciPy CSR array with sorted, distinct columns.

For an engine that keeps rows on a device, it may be a tensor there.
"""

_NO_LENGTHS = np.empty((0, 2))


@dataclass(frozen=True)
class Matrix:
    """Rows of real numbers, checked."""

    array: Array
    magnitude: float
    """The largest absolute value."""

    def __len__(self) -> int:
        return self.array.shape[0]

    @property
    def width(self) -> int:
        return self.array.shape[1]

    @property
    def is_sparse(self) -> bool:
        return not isinstance(self.array, np.ndarray) and sparse.issparse(self.array)

    @property
    def values(self) -> NDArray[Any]:
        return self.array.data if self.is_sparse else self.array

    def longest_row(self) -> int:
        """The most values that a row holds."""
        return int(np.diff(self.array.indptr).max()) if self.is_sparse else self.width


def stored_matrix(X: Any, n_jobs: int | None, *, allow_nan: bool, home: Any = None) -> Matrix:
    """A private copy of the rows to be searched, in their own precision.

    A tensor on the device `home` stays there, if there is room.
    """
    if home and (kept := _resident(X, home, copy=True)):
        return kept
    array = _as_array(X, "X")
    if 0 in array.shape:
        lacking = "rows" if array.shape[0] == 0 else "columns"
        raise NearkinError(f"X has no {lacking}, so there is nothing to search. Give at least one.")
    dtype = storage_dtype(array.dtype)
    if sparse.issparse(array):
        return _checked(_canonical_copy(array).astype(dtype, copy=False), "X", allow_nan)
    copy, magnitudes = np.empty(array.shape, dtype), []

    def take_in(span: slice) -> None:
        copy[span] = array[span]
        magnitudes.append(_magnitude(copy[span], allow_nan))

    run_batches(take_in, Workload.over_values(len(copy), copy.shape[1], granule=1), n_jobs)
    return _checked(copy, "X", allow_nan, float(np.max(magnitudes)))


def query_matrix(Q: Any, *, allow_nan: bool, name: str = "Q", home: Any = None) -> Matrix:
    """The queries, copied only if they must be: they are converted a batch at a time."""
    if home and (kept := _resident(Q, home, copy=False)):
        return kept
    array = _as_array(Q, name)
    if not (isinstance(array, np.ndarray) or array.has_canonical_format):
        array = _canonical_copy(array)
    return _checked(array, name, allow_nan)


def stacked(arrays: Sequence[Array]) -> Array:
    """One array's rows after another's, in the first one's form and a dtype that holds them all."""
    if len(arrays) == 1:
        return arrays[0]
    if device_of((filled := [each for each in arrays if each.shape[0]] or arrays)[0]):
        from nearkin.search.tensor import resident

        if (joined := resident.stacked(filled)) is not None:
            return joined
    arrays = list(map(off_device, arrays))
    if sparse.issparse(arrays[0]):
        # SciPy has no float16, and no foreign byte order.
        storable = (each.astype(storage_dtype(each.dtype), copy=False) for each in arrays)
        return sparse.vstack(list(map(sparse.csr_array, storable)), format="csr")
    return np.vstack([each.toarray() if sparse.issparse(each) else each for each in arrays])


def dense_rows(
    array: Array, *, as_units: bool, dtype: Any = None, n_jobs: int | None = 1
) -> DenseRows:
    """Rows for the dense kernels. With a dtype they are a copy, and may come from a sparse one."""
    if dtype is not None:
        dense = array if isinstance(array, np.ndarray) else array.toarray()
        array = np.array(dense, dtype, order="C")
    if not as_units:
        return DenseRows(array, _NO_LENGTHS)
    rows = DenseRows(array, np.empty((len(array), 2)))
    workload = Workload.over_values(len(array), array.shape[1], granule=1)
    run_batches(lambda span: measure_rows(array[span], rows.lengths[span]), workload, n_jobs)
    return rows


def sparse_rows(array: Array, *, as_units: bool, dtype: Any = None) -> SparseRows:
    """Rows for the sparse kernels. With a dtype they are a copy, and may come from a dense one."""
    if isinstance(array, np.ndarray):
        array = sparse.csr_array(array.astype(dtype))
    copy = dtype is not None
    index_type = np.int32 if array.shape[1] < 2**31 else np.int64
    offsets = array.indptr.astype(np.int64)
    columns = array.indices.astype(index_type, copy=copy)
    values = array.data.astype(dtype) if copy else array.data
    lengths = lengths_of(offsets, values) if as_units else _NO_LENGTHS
    return SparseRows(offsets, columns, values, lengths)


def _resident(given: Any, home: Any, *, copy: bool) -> Matrix | None:
    """None also for bad values, whose refusal the usual way words."""
    if not (could_stay(given) and given.device == home):
        return None
    from nearkin.search.tensor.resident import with_magnitude

    found = with_magnitude(given, copy=copy)
    return Matrix(*found) if found and math.isfinite(found[1]) else None


def _as_array(given: Any, name: str) -> Array:
    try:
        given = off_device(given)
        if isinstance(given, np.ma.MaskedArray):
            given = np.ma.filled(given.astype(np.float64), np.nan)
        array = given if sparse.issparse(given) else np.asarray(given)
        if array.dtype == object:
            array = array.astype(np.float64)
    except (TypeError, ValueError, RuntimeError) as error:  # The last is PyTorch's.
        raise NearkinError(
            f"{name} is not a table of numbers ({error}). Give rows of numbers, all of one length."
        ) from error
    if array.dtype.kind not in "biuf":
        raise NearkinError(
            f"{name} holds {array.dtype} values, and distances need real numbers. "
            "Encode them as numbers first."
        )
    if array.ndim != 2:
        raise NearkinError(
            f"{name} has shape {array.shape}, and must have two dimensions, rows by columns. "
            "Use reshape(1, -1) for one row, or reshape(-1, 1) for one column."
        )
    if isinstance(array, np.ndarray):
        return array
    array = sparse.csr_array(array)
    try:
        array.check_format()  # The kernels trust every index.
    except ValueError as error:
        raise NearkinError(f"{name} is a damaged sparse matrix ({error}). Rebuild it.") from error
    return array


def _canonical_copy(array: Array) -> Array:
    array = array.copy()
    array.sum_duplicates()
    return array


def storage_dtype(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """The narrowest dtype that Numba knows and that gives the same values in float64."""
    if dtype.kind == "b":
        return np.dtype(np.uint8)
    if dtype.itemsize >= 8:
        return np.dtype(np.float64)
    return np.dtype(np.float32) if dtype.kind == "f" else dtype.newbyteorder("=")


def _magnitude(values: NDArray[Any], allow_nan: bool) -> float:
    """The largest absolute value. It is NaN if any is, unless that is allowed."""
    lowest, highest = (np.fmin, np.fmax) if allow_nan else (np.minimum, np.maximum)
    low = float(lowest.reduce(values, axis=None, initial=0))
    return max(-low, float(highest.reduce(values, axis=None, initial=0)))


def _checked(array: Array, name: str, allow_nan: bool, magnitude: float | None = None) -> Matrix:
    values = array if isinstance(array, np.ndarray) else array.data
    magnitude = _magnitude(values, allow_nan) if magnitude is None else magnitude
    if math.isfinite(magnitude):
        return Matrix(array, magnitude)
    problem, is_bad = ("NaN", np.isnan) if math.isnan(magnitude) else ("infinity", np.isinf)
    first = int(np.argmax(is_bad(values.astype(np.float64))))
    if values is array:
        row, column = divmod(first, array.shape[1])
    else:
        row, column = int(np.searchsorted(array.indptr, first, "right")) - 1, array.indices[first]
    remedy = ", or use metric='nan_euclidean'" if problem == "NaN" else ""
    raise NearkinError(
        f"{name} contains {problem}, first at row {row}, column {column}. "
        f"Replace or drop such values{remedy}."
    )
