"""Writing a file so that a reader, or a crash, finds the old one or the new one, never half."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from nearkin.errors import NearkinError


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
def replacing(path: Path) -> Iterator[Path]:
    """Yield a draft path beside `path`, which takes its place if the block ends without error."""
    check_writable(path)
    destination = path.resolve()
    draft = destination.with_name(f".nearkin-{uuid.uuid4().hex}.part")
    try:
        yield draft
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        if destination.exists():
            shutil.copymode(destination, draft)
        draft.replace(destination)
    except OSError as error:
        raise NearkinError(f"Cannot write {path}: {error.strerror or error}.") from error
    finally:
        draft.unlink(missing_ok=True)
