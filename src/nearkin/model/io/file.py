"""The model file: safetensors arrays, and JSON that follows the schema. Nothing is executed."""

import hashlib
import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from nearkin.errors import NearkinError
from nearkin.files import FileKind, replacing
from nearkin.model.io.migrations import check_version, state_from
from nearkin.model.io.schema import FORMAT_VERSION, to_tree
from nearkin.model.io.soundness import check_sound
from nearkin.model.io.tensors import Tensors
from nearkin.model.state import State
from nearkin.search.engines import check_device


def write_state(path: Path, state: State) -> str:
    """Write a file whose lock the caller holds, and return its checksum."""
    tensors: Tensors = {}
    try:
        # A fault of ours must not put a file that will not open in place of one that does.
        check_sound(state)
        tree = to_tree(state, tensors)
    except ValueError as error:
        raise NearkinError(f"The model was not saved, as it would not open: {error}") from error
    checksum = _digest(tree, tensors)
    header = {"format": FORMAT_VERSION, "sha256": checksum, "state": tree}
    with replacing(path, FileKind.MODEL, is_locked=True) as draft:
        # One metadata key, because safetensors writes several in a random order.
        draft.write_bytes(save(tensors, metadata={"nearkin": json.dumps(header)}))
    return checksum


def read_state(path: Path, device: str | None = None) -> tuple[State, str]:
    """The state in a file, and the file's checksum."""
    check_device(device)
    header, tensors = _open(path)
    check_version(header["format"], path)
    if header.get("sha256") != _digest(header.get("state"), tensors):
        raise _damaged(path, "its contents do not match their checksum")
    try:
        state = state_from(header["state"], tensors, header["format"])
        predictor = state.predictor.with_embedding(lambda each: each.found_from(path))
        check_sound(state := replace(state, predictor=predictor.on(device)))
    except NearkinError:
        raise
    except (Exception, pl.exceptions.PanicException) as error:
        raise _damaged(path, f"its parts do not fit together: {error}") from error
    return state, header["sha256"]


def checksum_of(path: Path) -> str | None:
    """What a file says that its checksum is, or None if it is not a model file."""
    try:
        return _open(path, whole=False)[0].get("sha256")
    except NearkinError:
        return None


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
