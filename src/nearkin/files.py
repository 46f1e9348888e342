"""Writing a file so that a reader, or a crash, finds the old one or the new one, never half.

Only a file of the kind being written is ever replaced.
"""

import logging
import os
import re
import shutil
import uuid
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from enum import Enum
from pathlib import Path

from nearkin.errors import NearkinError

_SECONDS_BEFORE_NOTICE = 2
_SIGNATURE_BYTES = 4096


class FileKind(Enum):
    """Each kind in words, a pattern for its first bytes, and the endings of its name."""

    MODEL = "a model", rb'(?s).{8}\{"__metadata__":\{"nearkin"', (".nearkin",)
    INDEX = "an index", rb'(?s).{8}\{"__metadata__":\{"nearkin_index"', ()
    PAGE = "a web page", rb"(?i)\W*<(!doctype html|html)", (".html", ".htm")
    WORKBOOK = "a workbook", rb"PK\x03\x04", (".xlsx",)
    PARQUET = "a Parquet file", rb"PAR1", (".parquet",)
    GZIP = "a gzip file", rb"\x1f\x8b", (".gz",)
    TEXT_TABLE = "a table in text", rb"[^\n\0]*([,;\t])[^\n]*\n[^\n]*\1", (".csv", ".tsv", ".jsonl")

    def __init__(self, words: str, signature: bytes, endings: tuple[str, ...]) -> None:
        self.words, self.signature, self.endings = words, signature, endings

    @classmethod
    def named_by(cls, path: Path) -> "FileKind | None":
        return next((kind for kind in cls if path.name.lower().endswith(kind.endings)), None)


def check_writable(path: Path, kind: FileKind | None = None, inputs: Iterable[object] = ()) -> None:
    """Refuse a destination now, rather than after the work that fills it.

    Without a `kind`, the path's name tells it. Those `inputs` that are paths must not be replaced.
    """
    folder = path.resolve().parent
    with _writing(path):
        if path.is_dir():
            raise _unwritable(path, "it is a folder. Give a file name")
        if path.exists() and not path.is_file():
            raise _unwritable(path, "it is not an ordinary file. Give a file name")
        if not folder.is_dir():
            raise _unwritable(path, f"there is no folder {folder}. Create it first")
        if not os.access(folder, os.W_OK):
            raise _unwritable(path, f"{folder} is read-only. Choose another folder")
        if path.exists() and any(_is_read_from(path, each, kind) for each in inputs):
            raise NearkinError(f"Writing {path} would overwrite an input. Choose another name.")
        if path.exists() and (kind := kind or FileKind.named_by(path)):
            _check_kind(path, kind)


def check_page(path: str | os.PathLike[str] | None, *inputs: object) -> None:
    """For a `report` keyword."""
    if path is not None:
        check_writable(Path(path), FileKind.PAGE, inputs)


def _is_read_from(path: Path, source: object, kind: FileKind | None) -> bool:
    """Whether `source` is this file under any name, a folder above it, or its standard input."""
    if isinstance(source, list | tuple):
        return any(_is_read_from(path, each, kind) for each in source)
    if not isinstance(source, str | os.PathLike):
        return False
    with suppress(OSError, ValueError, RuntimeError):  # It names nothing, and its reader says so.
        status = os.fstat(0) if str(source) == "-" else Path(source).expanduser().stat()
        places = [path]
        if kind is not FileKind.MODEL:  # A model among a folder's documents is not read.
            places += [*path.absolute().parents, *path.resolve().parents]
        return any(os.path.samestat(status, place.stat()) for place in places)
    return False


def _check_kind(path: Path, kind: FileKind) -> None:
    with path.open("rb") as file:
        start = file.read(_SIGNATURE_BYTES)
    shown = next((each for each in FileKind if re.match(each.signature, start)), None)
    found = shown or FileKind.named_by(path)
    if start and found is not kind:
        raise NearkinError(
            f"{path} is {found.words if found else 'another kind of file'}, and would be replaced "
            f"by {kind.words}. Choose another name, or delete it first."
        )


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Keep other writers of a model waiting. The system frees the lock of a process that dies."""
    from filelock import FileLock, Timeout

    check_writable(path, FileKind.MODEL)
    # The file outlasts the lock, and must open for whoever else may write to the folder.
    place = _sidecar(path, "lock")
    lock = FileLock(place, mode=0o666)
    try:
        try:
            lock.acquire(timeout=_SECONDS_BEFORE_NOTICE)
        except Timeout:
            logging.getLogger(__name__).info("Waiting for another program to save %s", path)
            lock.acquire()
        except PermissionError:  # Another user left it, with that user's own permissions.
            place.unlink(missing_ok=True)
            lock.acquire()
    except OSError as error:
        raise NearkinError(f"Cannot lock {path}: {error.strerror or error}.") from error
    try:
        yield
    finally:
        lock.release()


@contextmanager
def replacing(
    path: Path, kind: FileKind | None = None, *, is_locked: bool = False
) -> Iterator[Path]:
    """Yield a draft path beside `path`, which takes its place if the block ends without error."""
    check_writable(path, kind)
    destination = path.resolve()
    # Under a lock one name will do, and then the draft of a killed writer does not linger.
    draft = _sidecar(path, "part" if is_locked else f"{uuid.uuid4().hex}.part")
    try:
        with _writing(path):
            draft.unlink(missing_ok=True)
            if destination.exists():
                # The file may be private, and then its draft must be so from the first byte.
                draft.touch(0o600)
            yield draft
            with draft.open("rb+") as written:
                os.fsync(written.fileno())
            if destination.exists():
                _copy_access(destination, draft)
            draft.replace(destination)
            _sync_folder(destination.parent)
    finally:
        with suppress(OSError):
            draft.unlink()


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise _unwritable(path, error.strerror or str(error)) from error


def _unwritable(path: Path, reason: str) -> NearkinError:
    return NearkinError(f"Cannot write {path}: {reason}.")


def _copy_access(old: Path, new: Path) -> None:
    """A file that is shared through its group stays in that group, whoever saves it."""
    if hasattr(os, "chown"):
        with suppress(OSError):
            os.chown(new, -1, old.stat().st_gid)
    shutil.copymode(old, new)


def _sidecar(path: Path, ending: str) -> Path:
    """A hidden file beside `path`. It is named by a hash, as `path`'s name may be at the limit."""
    destination = path.resolve()
    digest = zlib.crc32(os.fsencode(destination.name))
    return destination.with_name(f".nearkin-{digest:08x}.{ending}")


def _sync_folder(folder: Path) -> None:
    """Make a renaming outlast a power cut, on the systems that can."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
