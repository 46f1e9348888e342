"""From a path to bytes that can be read more than once, and from bytes to text."""

import gzip
import shutil
import sys
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import chardet

from nearkin.errors import NearkinError
from nearkin.reading import limits

STANDARD_INPUT = Path("-")

# Left to choose among all encodings, chardet takes a short French header for Chinese.
_LIKELY_ENCODINGS = (
    *("ascii", "cp1252", "utf-8", "utf-8-sig"),
    *("utf-16", "utf-16-le", "utf-16-be", "utf-32"),
)
_SAMPLE_BYTES = 2**16
# Smaller chunks lose time to polars' cost per call, and larger ones add to a batch's memory
# (benchmarks/reading.py).
_CHUNK_CHARACTERS = 2**23


@dataclass(frozen=True)
class File:
    """An ordinary, unpacked file, and the name by which the user knows it."""

    path: Path
    name: str

    def start(self, size: int) -> bytes:
        with self.path.open("rb") as stream:
            return stream.read(size)


@contextmanager
def opened(path: Path) -> Iterator[File]:
    """The file itself, or a temporary copy if it is a pipe or is gzipped."""
    file = File(path, "standard input" if path == STANDARD_INPUT else str(path))
    with ExitStack() as stack:

        def scratch() -> File:
            folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="nearkin-"))
            return File(Path(folder, "copy"), file.name)

        with os_errors(file.name):
            if path == STANDARD_INPUT or not path.is_file():
                pipe = (
                    sys.stdin.buffer
                    if path == STANDARD_INPUT
                    else stack.enter_context(path.open("rb"))
                )
                file = scratch()
                with file.path.open("wb") as copy:
                    shutil.copyfileobj(pipe, copy)
            if file.start(2) == b"\x1f\x8b":
                file = _unpack(file, scratch())
        yield file


@contextmanager
def os_errors(name: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise NearkinError(f"Cannot read {name}: {error.strerror or error}.") from error


def _unpack(packed: File, unpacked: File) -> File:
    size = packed.path.stat().st_size
    try:
        with gzip.open(packed.path) as stream, unpacked.path.open("wb") as copy:
            while chunk := stream.read(2**20):
                copy.write(chunk)
                limits.check_unpacked(copy.tell(), size, packed.name)
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise NearkinError(f"{packed.name} is a damaged gzip file. Copy it again.") from error
    return unpacked


def detect_encoding(sample: bytes) -> str:
    found = chardet.detect(
        sample, max_bytes=len(sample) + 1, include_encodings=_LIKELY_ENCODINGS, compat_names=False
    )
    # chardet names no encoding for what is not text, which then fails to decode.
    return found["encoding"] or "utf-8"


def encoding_of(file: File) -> str:
    """The encoding, from the first stretch of the file in which encodings differ."""
    with file.path.open("rb") as stream:
        stretches = iter(lambda: stream.read(_SAMPLE_BYTES), b"")
        telling = next((stretch for stretch in stretches if not stretch.isascii()), None)
        sample = telling + stream.read(4) if telling else file.start(_SAMPLE_BYTES)
    return detect_encoding(sample)


def chunks(file: File, encoding: str) -> Iterator[str]:
    """The file's text in pieces of a few megabytes that end with a line."""
    try:
        with file.path.open(encoding=encoding, newline="") as stream:
            while chunk := stream.read(_CHUNK_CHARACTERS):
                rest = stream.readline(limits.MOST_LINE_CHARACTERS)
                if len(rest) == limits.MOST_LINE_CHARACTERS:
                    raise NearkinError(
                        f"{file.name} has a line longer than the limit of {len(rest):,} characters."
                    )
                chunk += rest  # In place, where a sum would copy megabytes.
                chunk = chunk.removeprefix("\ufeff")
                yield chunk if chunk.endswith(("\n", "\r")) else chunk + "\n"
    except UnicodeError as error:
        raise NearkinError(
            f"{file.name} is not {encoding} text. Give the "
            "encoding with --encoding, or save the file as UTF-8 CSV, xlsx or Parquet."
        ) from error
