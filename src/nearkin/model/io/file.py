"""The model file: safetensors arrays, and JSON that follows the schema. Nothing is executed."""

from dataclasses import replace
from pathlib import Path

import polars as pl

from nearkin.errors import NearkinError
from nearkin.files import FileKind
from nearkin.model.io.migrations import check_version, state_from
from nearkin.model.io.schema import FORMAT_VERSION, to_tree
from nearkin.model.io.soundness import check_sound
from nearkin.model.state import State
from nearkin.search.engines import check_device
from nearkin.tensor_file import TensorFile, Tensors, digest

MODEL_FILE = TensorFile(
    FileKind.MODEL, "nearkin", "model", "`nearkin train -o`", "before any data, or train it again"
)


def write_state(path: Path, state: State) -> str:
    """Write a file whose lock the caller holds, and return its checksum."""
    tensors: Tensors = {}
    try:
        # A fault of ours must not put a file that will not open in place of one that does.
        check_sound(state)
        tree = to_tree(state, tensors)
    except ValueError as error:
        raise NearkinError(f"The model was not saved, as it would not open: {error}") from error
    checksum = digest(tree, tensors)
    header = {"format": FORMAT_VERSION, "sha256": checksum, "state": tree}
    MODEL_FILE.write(path, header, tensors, is_locked=True)
    return checksum


def read_state(path: Path, device: str | None = None) -> tuple[State, str]:
    """The state in a file, and the file's checksum."""
    check_device(device)
    header, tensors = MODEL_FILE.read(path)
    check_version(header["format"], path)
    if header.get("sha256") != digest(header.get("state"), tensors):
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
        return MODEL_FILE.read(path, arrays="skipped")[0].get("sha256")
    except NearkinError:
        return None


def _damaged(path: Path, fault: str) -> NearkinError:
    return NearkinError(f"{path} is damaged or was altered: {fault}. Restore it or train it again.")
