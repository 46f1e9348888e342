"""The model file: a tree of dataclasses, as safetensors arrays plus JSON. Nothing is executed.

The JSON mirrors the dataclasses field by field, with each array replaced by its tensor's name.
Renaming or retyping a field of a saved class therefore changes the format, and needs a new
`FORMAT_VERSION` with a migration.
"""

import hashlib
import json
from collections.abc import Callable
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any, TypeAlias, TypeVar, get_args, get_origin

import cattrs
import numpy as np
import polars as pl
from cattrs.gen import make_dict_structure_fn, make_dict_unstructure_fn, override
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save
from scipy.sparse import csr_array, issparse

from nearkin.errors import NearkinError
from nearkin.files import FileKind, replacing
from nearkin.learn.arrays import Floats, Ints, Matrix, Singles, Targets

FORMAT_VERSION = 2

UNSAVED = {"saved": False}
"""Metadata for a field that belongs to this process, such as a device."""

State = TypeVar("State")
Tensors: TypeAlias = dict[str, NDArray[Any]]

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
    Matrix: (np.float32, np.float64),
    Targets: (np.int64, np.float64),
}


def write(path: Path, state: object) -> str:
    """Write a file whose lock the caller holds, and return its checksum."""
    tensors: Tensors = {}
    tree = _converter(tensors).unstructure(state)
    checksum = _digest(tree, tensors)
    header = {"format": FORMAT_VERSION, "sha256": checksum, "state": tree}
    with replacing(path, FileKind.MODEL, is_locked=True) as draft:
        # One metadata key, because safetensors writes several in a random order.
        draft.write_bytes(save(tensors, metadata={"nearkin": json.dumps(header)}))
    return checksum


def checksum_of(path: Path) -> str | None:
    """What a file says that its checksum is, or None if it is not a model file."""
    try:
        return _open(path, whole=False)[0].get("sha256")
    except NearkinError:
        return None


def read(
    path: Path, cls: type[State], complete: Callable[[State, int], State]
) -> tuple[State, str]:
    """The state in a file, and its checksum. `complete` is given the state and its format."""
    header, tensors = _open(path)
    if header["format"] > FORMAT_VERSION:
        raise NearkinError(
            f"{path} is from a newer nearkin: it has format {header['format']}, and this version "
            f"reads up to {FORMAT_VERSION}. Upgrade nearkin to open it."
        )
    if header.get("sha256") != _digest(header.get("state"), tensors):
        raise _damaged(path, "its contents do not match their checksum")
    try:
        state = _converter(tensors).structure(header["state"], cls)
        return complete(state, header["format"]), header["sha256"]
    except NearkinError:
        raise
    except (Exception, pl.exceptions.PanicException) as error:
        raise _damaged(path, f"its parts do not fit together: {error}") from error


def check_readable(path: Path) -> None:
    """safetensors reports every failure to open a file as its absence."""
    try:
        if not path.is_file():
            fault = "is a folder, not a model file" if path.is_dir() else "does not exist"
            raise NearkinError(f"{path} {fault}. Give the file that `nearkin train -o` wrote.")
        path.open("rb").close()
    except OSError as error:
        raise NearkinError(
            f"Cannot read {path}: {error.strerror or error}. Ask its owner for access."
        ) from error


def _open(path: Path, *, whole: bool = True) -> tuple[dict[str, Any], Tensors]:
    check_readable(path)
    try:
        with safe_open(path, framework="numpy") as file:
            metadata = file.metadata() or {}
            tensors = {name: file.get_tensor(name) for name in file.keys() if whole}  # noqa: SIM118
        header = json.loads(metadata["nearkin"])
        if type(header["format"]) is not int or header["format"] < 1:
            raise ValueError("its format is not a version number")
    except OSError as error:
        raise NearkinError(f"Cannot read {path}: {error.strerror or error}.") from error
    except (SafetensorError, LookupError, ValueError, TypeError, RecursionError) as error:
        raise NearkinError(
            f"{path} is cut short, damaged or not a nearkin model ({error}). "
            "Give the file that `nearkin train -o` wrote, before any data, or train it again."
        ) from error
    return header, tensors


def _damaged(path: Path, fault: str) -> NearkinError:
    return NearkinError(f"{path} is damaged or was altered: {fault}. Restore it or train it again.")


def _digest(tree: object, tensors: Tensors) -> str:
    outline = {name: [tensors[name].dtype.name, tensors[name].shape] for name in sorted(tensors)}
    digest = hashlib.sha256(json.dumps([tree, outline]).encode())
    for name in outline:
        digest.update(tensors[name].reshape(-1).view(np.uint8).data)
    return digest.hexdigest()


def _converter(tensors: Tensors) -> cattrs.Converter:
    """A converter between dataclasses and JSON that keeps their arrays in `tensors`."""
    shelf = _Shelf(tensors)
    converter = cattrs.Converter(detailed_validation=False)
    converter.register_unstructure_hook(int, int)
    converter.register_unstructure_hook_factory(
        _has_unsaved, lambda cls: make_dict_unstructure_fn(cls, converter, **_unsaved(cls))
    )
    converter.register_structure_hook_factory(
        _has_unsaved, lambda cls: make_dict_structure_fn(cls, converter, **_unsaved(cls))
    )
    converter.register_unstructure_hook_func(_is_array, shelf.put_matrix)
    converter.register_structure_hook_func(_is_array, shelf.get_matrix)
    converter.register_unstructure_hook(pl.Series, shelf.put_series)
    converter.register_structure_hook(pl.Series, lambda entry, _: shelf.get_series(entry))
    converter.register_unstructure_hook(pl.DataFrame, lambda f: [shelf.put_series(s) for s in f])
    converter.register_structure_hook(
        pl.DataFrame, lambda entries, _: pl.DataFrame([shelf.get_series(e) for e in entries])
    )
    converter.register_unstructure_hook_func(
        _is_choice, lambda value: {"type": type(value).__name__} | converter.unstructure(value)
    )
    converter.register_structure_hook_func(
        _is_choice,
        lambda entry, union: converter.structure(
            entry, {cls.__name__: cls for cls in get_args(union)}[entry["type"]]
        ),
    )
    return converter


def _has_unsaved(hint: Any) -> bool:
    return bool(_unsaved(hint))


def _unsaved(hint: Any) -> dict[str, Any]:
    members = fields(hint) if is_dataclass(hint) else ()
    return {each.name: override(omit=True) for each in members if each.metadata == UNSAVED}


def _is_array(hint: Any) -> bool:
    return hint == Matrix or get_origin(hint) in (np.ndarray, NDArray)


def _is_choice(hint: Any) -> bool:
    """Whether a type is a union of dataclasses, which is saved with the name of the one in use."""
    members = get_args(hint)
    return len(members) > 1 and all(map(is_dataclass, members)) and get_origin(hint) is not tuple


def _as_hinted(array: NDArray[Any], hint: Any) -> NDArray[Any]:
    """The array, if it is finite and of the dtype that its field declares."""
    if array.dtype not in _ARRAY_DTYPES[hint] or not np.isfinite(array).all():
        raise ValueError("an array is of another type, or not finite")
    return array


class _Shelf:
    """Puts arrays, matrices and columns among the tensors, and gets them back by name."""

    def __init__(self, tensors: Tensors) -> None:
        self._tensors = tensors

    def put(self, array: NDArray[Any]) -> str:
        name = str(len(self._tensors))
        # safetensors scrambles an array that is not in C order.
        self._tensors[name] = np.ascontiguousarray(array)
        return name

    def put_matrix(self, matrix: Any) -> str | dict[str, Any]:
        if not issparse(matrix):
            return self.put(matrix)
        parts = [self.put(part) for part in (matrix.data, matrix.indices, matrix.indptr)]
        return {"csr": parts, "shape": list(map(int, matrix.shape))}

    def get_matrix(self, entry: str | dict[str, Any], hint: Any) -> Matrix:
        if isinstance(entry, str):
            return _as_hinted(self._tensors[entry], hint)
        if hint != Matrix:
            raise ValueError("a sparse matrix stands where an array belongs")
        values, columns, starts = (self._tensors[name] for name in entry["csr"])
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
        name, dtype = entry["name"], _DTYPES[entry["dtype"]]
        if dtype == pl.String:
            return pl.Series(name, json.loads(self._tensors[entry["json"]].tobytes()), dtype=dtype)
        series = pl.Series(name, self._tensors[entry["values"]]).cast(dtype)
        return series.scatter(self._tensors[entry["gaps"]], None)
