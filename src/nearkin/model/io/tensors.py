"""Arrays, sparse matrices and columns, as the named tensors of a safetensors file."""

import json
from typing import Any, get_origin

import cattrs
import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.sparse import csr_array, issparse

from nearkin.learn.arrays import Bools, Floats, Ints, Matrix, Singles, Targets
from nearkin.reading.lists import from_matrix
from nearkin.tensor_file import Tensors

_DTYPES: dict[str, pl.DataType] = {
    "string": pl.String(),
    "float": pl.Float64(),
    "integer": pl.Int64(),
    "boolean": pl.Boolean(),
    "datetime": pl.Datetime("us"),
    "time": pl.Time(),
}
_ARRAY_DTYPES: dict[Any, tuple[type, ...]] = {
    Floats: (np.float64,),
    Singles: (np.float32,),
    Ints: (np.int64,),
    Bools: (np.bool_,),
    Matrix: (np.float32, np.float64),
    Targets: (np.int64, np.float64, np.bool_),
}


def register_arrays(converter: cattrs.Converter, store: "TensorStore") -> None:
    converter.register_unstructure_hook_factory(
        _is_array, lambda hint: lambda array: store.put_matrix(_as_hinted(array, hint))
    )
    converter.register_structure_hook_func(_is_array, store.get_matrix)
    converter.register_unstructure_hook(pl.Series, store.put_series)
    converter.register_structure_hook(pl.Series, lambda entry, _: store.get_series(entry))
    converter.register_unstructure_hook(pl.DataFrame, lambda f: [store.put_series(s) for s in f])
    converter.register_structure_hook(
        pl.DataFrame, lambda entries, _: pl.DataFrame([store.get_series(e) for e in entries])
    )


def _is_array(hint: Any) -> bool:
    return hint == Matrix or get_origin(hint) in (np.ndarray, NDArray)


def _as_hinted(array: Any, hint: Any) -> Any:
    """The array, if it is finite and of the dtype that its field declares."""
    values = array.data if issparse(array) else array
    if array.dtype not in _ARRAY_DTYPES[hint] or not np.isfinite(values).all():
        raise ValueError("an array is of another type, or not finite")
    return array


class TensorStore:
    """Puts arrays, matrices and columns among the tensors, and gets them back by name."""

    def __init__(self, tensors: Tensors) -> None:
        self.tensors = tensors

    def close(self) -> None:
        """A converter is a cycle, which would keep the tensors until it is collected."""
        self.tensors = {}

    def put(self, array: NDArray[Any]) -> str:
        name = str(len(self.tensors))
        # safetensors scrambles an array that is not in C order.
        self.tensors[name] = np.ascontiguousarray(array)
        return name

    def put_matrix(self, matrix: Any) -> str | dict[str, Any]:
        if not issparse(matrix):
            return self.put(matrix)
        parts = [self.put(part) for part in (matrix.data, matrix.indices, matrix.indptr)]
        return {"csr": parts, "shape": list(map(int, matrix.shape))}

    def get_matrix(self, entry: str | dict[str, Any], hint: Any) -> Matrix:
        if isinstance(entry, str):
            return _as_hinted(self.tensors[entry], hint)
        if hint != Matrix:
            raise ValueError("a sparse matrix stands where an array belongs")
        values, columns, starts = (self.tensors[name] for name in entry["csr"])
        # SciPy's own check passes over the starts of a matrix that claims to be empty.
        if (
            columns.dtype.kind != "i"
            or starts.dtype.kind != "i"
            or (starts[1:] < starts[:-1]).any()
        ):
            raise ValueError("a sparse matrix is out of order")
        parts = _as_hinted(values, hint), columns, starts
        matrix = csr_array(parts, shape=tuple(entry["shape"]))
        matrix.check_format(full_check=True)
        return matrix

    def put_series(self, series: pl.Series) -> dict[str, str]:
        if isinstance(series.dtype, pl.Array):
            parts = {"values": series.drop_nulls(), "filled": series.is_not_null()}
            names = {key: self.put(part.to_numpy()) for key, part in parts.items()}
            return {"name": series.name, "dtype": "vector"} | names
        dtype = next(name for name, dtype in _DTYPES.items() if dtype == series.dtype)
        entry = {"name": series.name, "dtype": dtype}
        if dtype == "string":
            encoded = json.dumps(
                series.to_list(), ensure_ascii=False, separators=(",", ":")
            ).encode()
            return entry | {"json": self.put(np.frombuffer(encoded, dtype=np.uint8))}
        values = series.to_physical().fill_null(strategy="zero").to_numpy()
        gaps = series.is_null().arg_true().cast(pl.Int64).to_numpy()
        return entry | {"values": self.put(values), "gaps": self.put(gaps)}

    def get_series(self, entry: dict[str, str]) -> pl.Series:
        if entry["dtype"] == "vector":
            matrix = self.get_matrix(entry["values"], Floats)
            is_filled = self.get_matrix(entry["filled"], Bools)
            if matrix.ndim != 2 or is_filled.ndim != 1 or len(matrix) != is_filled.sum():
                raise ValueError("vectors are the wrong size")
            return from_matrix(matrix, is_filled).alias(entry["name"])
        name, dtype = entry["name"], _DTYPES[entry["dtype"]]
        if dtype == pl.String:
            return pl.Series(name, json.loads(self.tensors[entry["json"]].tobytes()), dtype=dtype)
        series = pl.Series(name, self.tensors[entry["values"]]).cast(dtype)
        return series.scatter(self.tensors[entry["gaps"]], None)
