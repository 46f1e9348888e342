"""The file of a saved index: its arguments, and each segment's rows, numbers and 8-bit codes.

Nothing in it is executed. Kernels check no bounds and anyone can write a new checksum, so every
size and position that they will follow is checked here.
"""

from collections.abc import Set
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from nearkin.errors import NearkinError
from nearkin.files import FileKind
from nearkin.search.engines import Choice
from nearkin.search.engines.quantized import Codes, QuantizedEngine
from nearkin.search.kernels.byte_tile import BytePanels
from nearkin.search.kernels.row_map import RowMap
from nearkin.search.matrices import Array, Matrix, query_matrix, storage_dtype
from nearkin.search.segment import Recipe, Segment
from nearkin.search.stack import Stack
from nearkin.search.tensor import off_device
from nearkin.tensor_file import TensorFile, Tensors, digest

FORMAT_VERSION = 1

INDEX_FILE = TensorFile(
    FileKind.INDEX, "nearkin_index", "index", "`Index.save`", "or build it again"
)
# A mapped index opens without reading the arrays that are larger than this.
_MOST_BYTES_CHECKED_WHEN_MAPPED = 2**21


def write_stack(path: Path, stack: Stack) -> None:
    recipe, store = stack.recipe, _Store({})
    parameters = recipe.metric_params or {}
    if any(map(callable, [recipe.metric_name, *parameters.values()])):
        raise NearkinError(
            "An index whose metric is a function cannot be saved, as the file holds no code. "
            "Pickle it instead."
        )
    state = {
        "metric": recipe.metric_name,
        "p": None if recipe.p is None else float(recipe.p),
        "metric_params": {name: store.put_parameter(value) for name, value in parameters.items()},
        "engine": "auto" if recipe.engine == "torch" else recipe.engine,
        "n_jobs": None if recipe.n_jobs is None else int(recipe.n_jobs),
        "no_rows": store.put_rows(stack.blank),
        "segments": list(map(store.put_segment, stack.segments)),
        "next_number": stack.n_numbers,
    }
    checksums = {key: _checksum(key, state, store.tensors) for key in ("sha256", "sha256_of_small")}
    header = {"format": FORMAT_VERSION, **checksums, "state": state}
    INDEX_FILE.write(path, header, store.tensors, is_locked=False)


def read_stack(path: Path, *, mapped: bool) -> Stack:
    header, tensors = INDEX_FILE.read(path, arrays="mapped" if mapped else "copied")
    if header["format"] > FORMAT_VERSION:
        raise NearkinError(
            f"{path} was saved by a newer nearkin, in format {header['format']}, and this one "
            f"reads up to {FORMAT_VERSION}. Upgrade nearkin, or build the index again."
        )
    key, state = "sha256_of_small" if mapped else "sha256", header.get("state")
    try:
        _require(header.get(key) == _checksum(key, state, tensors), "its checksum does not match")
        return _Store(tensors).get_stack(state, mapped)
    except (LookupError, ValueError, TypeError, AttributeError, OverflowError) as error:
        raise NearkinError(
            f"{path} is damaged or was altered: {error}. Restore it or build the index again."
        ) from error


def _checksum(key: str, state: Any, tensors: Tensors) -> str:
    most = np.inf if key == "sha256" else _MOST_BYTES_CHECKED_WHEN_MAPPED
    return digest(state, tensors, [name for name, each in tensors.items() if each.nbytes <= most])


@dataclass(frozen=True)
class _Store:
    """Each `put` gives JSON that names its arrays, and the `get` beside it takes that."""

    tensors: Tensors

    def put(self, array: Any) -> str:
        name = str(len(self.tensors))
        self.tensors[name] = np.ascontiguousarray(array)
        return name

    def put_parameter(self, value: Any) -> Any:
        value = sorted(value) if isinstance(value, Set) else value
        if np.ndim(value):
            return {"array": self.put(np.array(np.asarray(value).tolist()))}
        return value.item() if isinstance(value, np.generic | np.ndarray) else value

    def get_parameter(self, entry: Any) -> Any:
        return self.tensors[entry["array"]] if isinstance(entry, dict) else entry

    def put_rows(self, rows: Array) -> Any:
        if isinstance(rows, np.ndarray):
            return self.put(rows)
        parts = [self.put(part) for part in (rows.data, rows.indices, rows.indptr)]
        return {"csr": parts, "shape": list(map(int, rows.shape))}

    def get_rows(self, entry: Any) -> Array:
        if isinstance(entry, str):
            rows = self.tensors[entry]
        else:
            values, columns, starts = (self.tensors[name].copy() for name in entry["csr"])
            # SciPy's own check passes over the starts of a matrix that claims to be empty.
            _require(np.all(starts[1:] >= starts[:-1]), "a sparse matrix is out of order")
            rows = sparse.csr_array((values, columns, starts), shape=tuple(entry["shape"]))
        _require(rows.ndim == 2 and rows.dtype == storage_dtype(rows.dtype), "rows are malformed")
        return rows

    def put_segment(self, segment: Segment) -> dict[str, Any]:
        numbers, engine = segment.numbers, segment.engine
        entry = {
            "rows": self.put_rows(off_device(segment.stored.array)),
            "magnitude": segment.stored.magnitude,
            "numbers": int(numbers.start) if isinstance(numbers, slice) else self.put(numbers),
            "alive": None if segment.alive is None else self.put(segment.alive),
        }
        if isinstance(engine, QuantizedEngine):
            tolerance, centre, lengths, row_map, panels = engine.codes
            arrays = [self.put(each) for each in (centre, lengths, *row_map, *panels)]
            entry["codes"] = {"tolerance": tolerance, "arrays": arrays}
        return entry

    def get_segment(self, entry: dict[str, Any], recipe: Recipe, mapped: bool) -> Segment:
        """Unless it is mapped, its engine is built again, to suit this processor."""
        rows, numbers = self.get_rows(entry["rows"]), entry["numbers"]
        n_rows = rows.shape[0]
        _require(all(rows.shape), "a segment is empty")
        if mapped and "codes" in entry:
            stored = Matrix(rows, float(entry["magnitude"]))
            codes = self._get_codes(entry["codes"], stored, recipe)
            choice = Choice("quantized", "it was saved", partial(QuantizedEngine, codes=codes))
            segment = Segment.over(stored, recipe, choice=choice)
        else:
            segment = Segment.over(query_matrix(rows, allow_nan=recipe.metric.takes_nan), recipe)
        numbers = (
            slice(numbers, numbers + n_rows) if type(numbers) is int else self.tensors[numbers]
        )
        alive = None if entry["alive"] is None else self.tensors[entry["alive"]].copy()
        for array, dtype in (numbers, np.int64), (alive, np.bool_):
            if isinstance(array, np.ndarray):
                _require(array.dtype == dtype and array.shape == (n_rows,), "row counts differ")
        return replace(segment, numbers=numbers, alive=alive)

    def _get_codes(self, entry: dict[str, Any], stored: Matrix, recipe: Recipe) -> Codes:
        centre, lengths, firsts, nexts, *panels = (self.tensors[name] for name in entry["arrays"])
        row_map = RowMap(firsts.copy(), nexts.copy())
        codes = Codes(
            float(entry["tolerance"]), centre.copy(), lengths, row_map, BytePanels(*panels)
        )
        _require(codes.suit(stored, recipe.metric), "its 8-bit codes do not suit its rows")
        return codes

    def get_stack(self, state: Any, mapped: bool) -> Stack:
        parameters = {name: self.get_parameter(e) for name, e in state["metric_params"].items()}
        recipe = Recipe(
            state["metric"], state["p"], parameters, state["engine"], None, state["n_jobs"]
        )
        blank, end = self.get_rows(state["no_rows"]), state["next_number"]
        segments = tuple(self.get_segment(entry, recipe, mapped) for entry in state["segments"])
        _require(blank.shape[0] == 0 and type(end) is int and end < 2**62, "its sizes are wrong")
        for segment in segments:
            form = segment.stored.width, segment.stored.is_sparse
            _require(form == (blank.shape[1], sparse.issparse(blank)), "its segments differ")
        numbers = np.hstack([-1, *(_telling_numbers(each) for each in segments), end])
        _require(np.all(numbers[1:] > numbers[:-1]), "row numbers are out of order")
        return Stack(recipe, blank.copy(), segments, end)


def _telling_numbers(segment: Segment) -> Any:
    """Its row numbers or, of a run, the ends."""
    numbers = segment.numbers
    return sorted({numbers.start, numbers.stop - 1}) if isinstance(numbers, slice) else numbers


def _require(holds: object, fault: str) -> None:
    if not holds:
        raise ValueError(fault)
