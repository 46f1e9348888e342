"""The container of a model and of a saved index: safetensors arrays, under a header of JSON."""

import hashlib
import json
import mmap
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open

from nearkin.errors import NearkinError
from nearkin.files import FileKind, replacing

Tensors: TypeAlias = dict[str, NDArray[Any]]
Arrays: TypeAlias = Literal["copied", "mapped", "skipped"]
Header: TypeAlias = dict[str, Any]

_CACHE_LINE = 64
_DTYPES = {"BOOL": np.dtype(np.bool_)} | {
    f"{kind.upper()}{8 * size}": np.dtype(f"<{kind}{size}")
    for kind, sizes in {"u": (1, 2, 4, 8), "i": (1, 2, 4, 8), "f": (2, 4, 8)}.items()
    for size in sizes
}
_NAMES = {dtype: name for name, dtype in _DTYPES.items()}


@dataclass(frozen=True)
class TensorFile:
    """One kind of such file. Its header, which has a `format`, is the metadata under `key`.

    There is one key, because safetensors writes several in a random order. The last three fields
    are for messages.
    """

    kind: FileKind
    key: str
    noun: str
    writer: str
    remedy: str

    def write(self, path: Path, header: Header, tensors: Tensors, *, is_locked: bool) -> None:
        """safetensors' own writers hold a second copy, or leave a draft behind if killed."""
        # The widest types first, so that each array starts at a multiple of its own width.
        arrays = sorted(tensors.items(), key=lambda entry: -entry[1].itemsize)
        entries: dict[str, Any] = {"__metadata__": {self.key: json.dumps(header)}}
        end = 0
        for name, array in arrays:
            span = end, (end := end + array.nbytes)
            entries[name] = {
                "dtype": _NAMES[array.dtype],
                "shape": array.shape,
                "data_offsets": span,
            }
        text = json.dumps(entries, separators=(",", ":")).encode()
        text += b" " * (-(8 + len(text)) % _CACHE_LINE)
        with replacing(path, self.kind, is_locked=is_locked) as draft, draft.open("wb") as file:
            file.write(len(text).to_bytes(8, "little") + text)
            file.writelines(_bytes_of(array) for _, array in arrays)

    def read(self, path: Path, *, arrays: Arrays = "copied") -> tuple[Header, Tensors]:
        """Mapped arrays are read-only."""
        self.check_readable(path)
        try:
            with safe_open(path, framework="numpy") as file:
                header = json.loads((file.metadata() or {})[self.key])
                names = file.keys() if arrays == "copied" else []
                tensors = {name: file.get_tensor(name) for name in names}
            if arrays == "mapped":
                header, tensors = self._mapped(path)
            if type(header["format"]) is not int or header["format"] < 1:
                raise ValueError("its format is not a version number")
        except OSError as error:
            raise NearkinError(f"Cannot read {path}: {error.strerror or error}.") from error
        except (SafetensorError, LookupError, ValueError, TypeError, RecursionError) as error:
            raise NearkinError(
                f"{path} is cut short, damaged or not a nearkin {self.noun} ({error}). "
                f"Give the file that {self.writer} wrote, {self.remedy}."
            ) from error
        return header, tensors

    def check_readable(self, path: Path) -> None:
        """safetensors reports every failure to open a file as its absence."""
        try:
            if not path.is_file():
                is_folder = path.is_dir()
                fault = (
                    f"is a folder, not {self.kind.words} file" if is_folder else "does not exist"
                )
                raise NearkinError(f"{path} {fault}. Give the file that {self.writer} wrote.")
            path.open("rb").close()
        except OSError as error:
            raise NearkinError(
                f"Cannot read {path}: {error.strerror or error}. Ask its owner for access."
            ) from error

    def _mapped(self, path: Path) -> tuple[Header, Tensors]:
        """safetensors only copies. The header is read again, as the file may have been replaced."""
        with path.open("rb") as file:
            whole = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        start = 8 + int.from_bytes(whole[:8], "little")
        entries, tensors = json.loads(whole[8:start]), {}
        header = json.loads(entries.pop("__metadata__")[self.key])
        for name, entry in entries.items():
            first, end = entry["data_offsets"]
            data = memoryview(whole)[start + first : start + end]
            tensors[name] = np.frombuffer(data, _DTYPES[entry["dtype"]]).reshape(entry["shape"])
        return header, tensors


def digest(tree: object, tensors: Tensors, names: Iterable[str] | None = None) -> str:
    """Of a tree, of each array's type and shape, and of the contents of all or of those named."""
    outline = {name: [tensors[name].dtype.name, tensors[name].shape] for name in sorted(tensors)}
    found = hashlib.sha256(json.dumps([tree, outline]).encode())
    for name in outline if names is None else sorted(names):
        found.update(_bytes_of(tensors[name]))
    return found.hexdigest()


def _bytes_of(array: NDArray[Any]) -> memoryview:
    return array.reshape(-1).view(np.uint8).data
