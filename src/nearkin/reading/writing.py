"""Writing batches of rows in the format that a file's name asks for. Users' text stays text."""

import gzip
import io
import re
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from nearkin.errors import NearkinError
from nearkin.files import replacing
from nearkin.reading.columns.conventions import any_reading
from nearkin.reading.columns.dates import without_midnight
from nearkin.reading.columns.numbers import Numbers, narrowed
from nearkin.reading.lists import spelled_out
from nearkin.reading.sheet_writing import add_sheet, whole_columns
from nearkin.reading.text import as_text
from nearkin.wording import counted

Emit = Callable[[str], object]

_SUFFIXES = (".csv", ".tsv", ".csv.gz", ".tsv.gz", ".jsonl", ".jsonl.gz", ".parquet", ".xlsx")
_FORMULA_START = r"^[=+\-@\t\r]"
_CONTROL = r"[\p{Cc}--[\t\n]]"
_NOT_JSON = re.compile(r"\bBinary\b|Map\((?!String)")


@dataclass(frozen=True)
class Written:
    rows: int
    escaped: int = 0
    """How many cells got a leading apostrophe, so that a spreadsheet does not run them."""

    @property
    def about_escaped(self) -> str:
        cells = counted(self.escaped, "cell")
        return f"Put an apostrophe before {cells} that a spreadsheet would run as a formula."


def write_table(batches: Iterable[pl.DataFrame], path: Path | None) -> Written:
    """Write all of the batches or leave `path` as it was. With no path, print them as CSV."""
    if path is None:
        return _print(batches)
    suffix = check_format(path)
    with replacing(path) as draft:
        if suffix == ".parquet":
            return _write_parquet(batches, draft)
        if suffix == ".xlsx":
            return _write_workbook(batches, draft)
        with _text_writer(draft, packed=suffix.endswith(".gz")) as emit:
            if suffix.startswith(".jsonl"):
                return _write_json_lines(batches, emit)
            return _write_delimited(batches, emit, "\t" if suffix.startswith(".tsv") else ",")


def check_format(path: Path) -> str:
    """The ending that names a path's format. Ask early, to be refused before the work."""
    for suffix in _SUFFIXES:
        if path.name.lower().endswith(suffix):
            return suffix
    raise NearkinError(f"Cannot tell the format of {path}. End its name in {', '.join(_SUFFIXES)}.")


@contextmanager
def _text_writer(path: Path, *, packed: bool) -> Iterator[Emit]:
    # With neither the draft's name nor the time inside, the same rows give the same bytes.
    with path.open("wb") as file:
        sink = gzip.GzipFile("", "wb", 6, file, mtime=0) if packed else file
        with sink:
            yield lambda text: sink.write(text.encode())


def _print(batches: Iterable[pl.DataFrame]) -> Written:
    stream = sys.stdout
    if isinstance(stream, io.TextIOWrapper):
        stream.flush()

    def emit(text: str) -> None:
        if stream.isatty():
            text = pl.Series([text]).str.replace_all(_CONTROL, "\ufffd").item()
        # As UTF-8 whatever the locale, like a file.
        if isinstance(stream, io.TextIOWrapper):
            stream.buffer.write(text.encode())
        else:
            stream.write(text)
        stream.flush()

    return _write_delimited(batches, emit, ",")


def _write_delimited(batches: Iterable[pl.DataFrame], emit: Emit, separator: str) -> Written:
    rows = escaped = 0
    for number, batch in enumerate(batches):
        parts = [batch] if number else [pl.DataFrame([batch.columns], orient="row"), batch]
        for part in parts:
            columns = [_inert(column.alias(str(position))) for position, column in enumerate(part)]
            cells = pl.DataFrame([column for column, _ in columns])
            emit(cells.write_csv(separator=separator, include_header=False))
            escaped += sum(count for _, count in columns)
        rows += batch.height
    return Written(rows, escaped)


def _inert(column: pl.Series) -> tuple[pl.Series, int]:
    """The column with an apostrophe before each would-be formula, and how many those are."""
    if column.dtype.is_numeric():
        return (narrowed(column.fill_nan(None)) if column.dtype.is_float() else column), 0
    text = as_text(spelled_out(without_midnight(column)))
    rows = text.str.contains(_FORMULA_START).arg_true()
    if len(rows):
        rows = rows.filter(any_reading(Numbers(text.gather(rows), unit=Numbers.ANY_UNIT)).is_null())
    return (text.clone().scatter(rows, "'" + text.gather(rows)) if len(rows) else text), len(rows)


def _write_json_lines(batches: Iterable[pl.DataFrame], emit: Emit) -> Written:
    rows = 0
    for batch in batches:
        plain = (as_text(c) if _NOT_JSON.search(str(c.dtype)) else c for c in batch)
        emit(pl.DataFrame(plain).write_ndjson())
        rows += batch.height
    return Written(rows)


def _write_parquet(batches: Iterable[pl.DataFrame], path: Path) -> Written:
    """polars cannot append to Parquet, so batches wait on disk and are streamed into one file."""
    rows, parts = 0, []
    with tempfile.TemporaryDirectory(prefix="nearkin-") as folder:
        for number, batch in enumerate(batches):
            part = Path(folder, f"{number}.parquet")
            with _as_os_error(pl.exceptions.ComputeError):
                batch.write_parquet(part, compression="lz4")
            parts.append(pl.scan_parquet(part, glob=False))
            rows += batch.height
        with path.open("wb") as file, _as_os_error(pl.exceptions.ComputeError):
            pl.concat(parts or [pl.LazyFrame()], how="vertical_relaxed").sink_parquet(file)
    return Written(rows)


@contextmanager
def _as_os_error(kind: type[Exception]) -> Iterator[None]:
    """On a full disk, polars and xlsxwriter raise errors of their own."""
    try:
        yield
    except kind as error:
        raise OSError(f"the disk may be full ({error})") from error


def _write_workbook(batches: Iterable[pl.DataFrame], path: Path) -> Written:
    import xlsxwriter  # Slow to import, and most commands do without it.
    from xlsxwriter.exceptions import FileCreateError

    names, columns = whole_columns(batches)
    with tempfile.TemporaryDirectory(prefix="nearkin-") as folder:
        settings = {"constant_memory": True, "tmpdir": folder, "use_zip64": True}
        with _as_os_error(FileCreateError), xlsxwriter.Workbook(path, settings) as book:
            return Written(add_sheet(book, names, columns))
