"""Writing a file so that a reader, or a crash, finds the old one or the new one, never half."""

import logging
import os
import shutil
import uuid
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from nearkin.errors import NearkinError

_SECONDS_OF_SILENCE = 2


def check_writable(path: Path) -> None:
    """Refuse a destination now, rather than after the work that fills it."""
    folder = path.resolve().parent
    if path.is_dir():
        raise NearkinError(f"Cannot write {path}: it is a folder. Give a file name.")
    if path.exists() and not path.is_file():
        raise NearkinError(f"Cannot write {path}: it is not an ordinary file. Give a file name.")
    if not folder.is_dir():
        raise NearkinError(f"Cannot write {path}: there is no folder {folder}. Create it first.")
    if not os.access(folder, os.W_OK):
        raise NearkinError(f"Cannot write {path}: {folder} is read-only. Choose another folder.")


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Keep other writers of `path` waiting. The system frees the lock of a process that dies."""
    from filelock import FileLock, Timeout

    check_writable(path)
    lock = FileLock(_companion(path, "lock"))
    try:
        try:
            lock.acquire(timeout=_SECONDS_OF_SILENCE)
        except Timeout:
            logging.getLogger(__name__).info("Waiting for another program to save %s", path)
            lock.acquire()
    except OSError as error:
        raise NearkinError(f"Cannot lock {path}: {error.strerror or error}.") from error
    try:
        yield
    finally:
        lock.release()


@contextmanager
def replacing(path: Path, *, is_locked: bool = False) -> Iterator[Path]:
    """Yield a draft path beside `path`, which takes its place if the block ends without error."""
    check_writable(path)
    destination = path.resolve()
    # Under a lock one name will do, and then the draft of a killed writer does not linger.
    draft = _companion(path, "part" if is_locked else f"{uuid.uuid4().hex}.part")
    try:
        draft.unlink(missing_ok=True)
        if destination.exists():
            # The file may be private, and then its draft must be so from the first byte.
            draft.touch(0o600)
        yield draft
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        if destination.exists():
            shutil.copymode(destination, draft)
        draft.replace(destination)
        _sync_folder(destination.parent)
    except OSError as error:
        raise NearkinError(f"Cannot write {path}: {error.strerror or error}.") from error
    finally:
        draft.unlink(missing_ok=True)


def _companion(path: Path, ending: str) -> Path:
    """A hidden file beside `path`. That one's own name may be as long as a name can be."""
    destination = path.resolve()
    return destination.with_name(
        f".nearkin-{zlib.crc32(os.fsencode(destination.name)):08x}.{ending}"
    )


def _sync_folder(folder: Path) -> None:
    """Make a renaming outlast a power cut, on the systems that can."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
