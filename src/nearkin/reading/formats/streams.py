"""From a path or an open file to bytes that can be read more than once, and from bytes to text."""

import gzip
import sys
import tempfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Any

from nearkin.errors import NearkinError
from nearkin.reading import limits

STANDARD_INPUT = Path("-")

# Smaller chunks lose time to polars' cost per call, and larger ones add to a batch's memory
# (benchmarks/reading.py).
_CHUNK_CHARACTERS = 2**23


@dataclass(frozen=True)
class File:
    """An ordinary, unpacked file, and the name by which the user knows it."""

    path: Path
    name: str
    encoding: str | None = None
    """Known for the copy of a stream that gave text rather than bytes."""

    def start(self, size: int) -> bytes:
        with self.path.open("rb") as stream:
            return stream.read(size)


@contextmanager
def opened(source: Path | IO[Any], position: int = 0) -> Iterator[File]:
    """The file itself, or a temporary copy if it is a stream, a pipe or gzipped."""
    name = _name(source, position)
    with ExitStack() as stack:

        def scratch() -> File:
            folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="nearkin-"))
            return File(Path(folder, "copy"), name)

        with os_errors(name):
            if not isinstance(source, Path):
                file = _copy(source, scratch())
            elif source == STANDARD_INPUT:
                file = _copy(_standard_input(), scratch())
            elif source.is_file():
                file = File(source, name)
            else:
                file = _copy(stack.enter_context(source.open("rb")), scratch())
            if file.start(2) == b"\x1f\x8b":
                file = _unpack(file, scratch())
        yield file


@contextmanager
def os_errors(name: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise NearkinError(f"Cannot read {name}: {error.strerror or error}.") from error


def walk(
    folder: Path, enters: Callable[[Path], bool], above: frozenset[Path] = frozenset()
) -> Iterator[Path]:
    """What is in a folder and in those that it `enters`. Links are followed, but not in circles."""
    above |= {folder.resolve()}
    for path in folder.iterdir():
        if enters(path) and path.resolve() not in above:
            yield from walk(path, enters, above)
        else:
            yield path


def _name(source: Path | IO[Any], position: int) -> str:
    if isinstance(source, Path):
        return "standard input" if source == STANDARD_INPUT else str(source)
    name = getattr(source, "name", None)
    return name if name and isinstance(name, str) else f"stream {position + 1}"


def _standard_input() -> IO[Any]:
    if sys.stdin is None or sys.stdin.closed:
        raise NearkinError("Standard input is closed. Pipe the data in, or name a file instead.")
    return getattr(sys.stdin, "buffer", sys.stdin)


def _copy(stream: IO[Any], file: File) -> File:
    """The rest of the stream, which is left open."""
    try:
        with file.path.open("wb") as copy:
            while piece := stream.read(2**20):
                if isinstance(piece, str):
                    file, piece = replace(file, encoding="utf-8"), piece.encode()
                copy.write(piece)
    except UnicodeError as error:
        raise NearkinError(
            f"{file.name} is not in the encoding that it was opened with. Open it with 'rb'."
        ) from error
    except (ValueError, EOFError, zlib.error) as error:
        raise NearkinError(f"Cannot read {file.name}: {str(error).rstrip('.')}.") from error
    return file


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


def chunks(file: File, encoding: str) -> Iterator[str]:
    """The file's text in pieces of a few megabytes that end with a line."""
    with _text_of(file, encoding) as stream:
        while chunk := stream.read(_CHUNK_CHARACTERS):
            rest = stream.readline(limits.MOST_LINE_CHARACTERS)
            if len(rest) == limits.MOST_LINE_CHARACTERS:
                raise NearkinError(
                    f"{file.name} has a line longer than the limit of {len(rest):,} characters."
                )
            chunk += rest  # In place, where a sum would copy megabytes.
            chunk = chunk.removeprefix("\ufeff")
            yield chunk if chunk.endswith(("\n", "\r")) else chunk + "\n"


def pieces(file: File, encoding: str) -> Iterator[str]:
    """The file's text in pieces of a few megabytes that end anywhere."""
    with _text_of(file, encoding) as stream:
        yield from iter(lambda: stream.read(_CHUNK_CHARACTERS), "")


@contextmanager
def _text_of(file: File, encoding: str) -> Iterator[IO[str]]:
    try:
        with file.path.open(encoding=encoding, newline="") as stream:
            yield stream
    except UnicodeError as error:
        raise NearkinError(
            f"{file.name} is not {encoding} text. Give the "
            "encoding with --encoding, or save the file as UTF-8 CSV, xlsx or Parquet."
        ) from error
