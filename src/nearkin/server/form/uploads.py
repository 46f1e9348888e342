"""A file, handed back with predictions as `nearkin predict -o` writes them."""

import base64
import gzip
import re
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path

import polars as pl

from nearkin.errors import NearkinError, with_flags
from nearkin.model.prediction.batches import predict_in_batches
from nearkin.model.prediction.columns import about_unanswered
from nearkin.model.prediction.input_check import InputCheck
from nearkin.model.prediction.options import PredictOptions
from nearkin.model.state import State
from nearkin.reading import ReadOptions, read_batches, write_table
from nearkin.reading.formats.documents import is_document
from nearkin.reading.sources import count_lines
from nearkin.server.access import MOST_BODY_BYTES
from nearkin.server.form.phrases import plainly
from nearkin.wording import counted

MOST_UNPACKED_BYTES, MOST_ROWS, MOST_CELLS = 64 * 2**20, 100_000, 5_000_000
# Empty lines are no rows, yet take time to read. A whole sheet of them is 1,048,576.
_MOST_LINES = 2_000_000
LIMITS = (
    f"Up to {MOST_BODY_BYTES // 2**20} MiB ({MOST_UNPACKED_BYTES // 2**20} MiB once unpacked), "
    f"{MOST_ROWS:,} rows and {MOST_CELLS:,} cells."
)
# The reader goes by a file's ending, so the upload is saved under one of these, and never under
# its own name. Each has the ending of the file that is handed back.
_ENDINGS = {each: each for each in (".csv", ".tsv", ".xlsx", ".parquet", ".jsonl")}
_ENDINGS |= {".ndjson": ".jsonl", ".json": ".jsonl", "": ".csv"}
_MOST_WARNINGS, _LONGEST_NAME = 20, 100


@dataclass(frozen=True)
class Predicted:
    """`content` is the file called `name`, in base 64."""

    revision: str
    name: str
    content: str
    note: str
    warnings: list[str]


def predict_file(
    state: State, revision: str, name: str, content: bytes, options: ReadOptions
) -> Predicted:
    name = _harmless(name)
    _check_unpacked(name, content)
    packing = ".gz" * name.lower().endswith(".gz")
    stem = name[: len(name) - len(packing)]
    ending = next(each for each in _ENDINGS if stem.lower().endswith(each))
    with tempfile.TemporaryDirectory(prefix="nearkin-") as folder:
        source = Path(folder, f"upload{ending}{packing}")
        output = Path(folder, f"predictions{_ENDINGS[ending]}")
        source.write_bytes(content)

        def renamed(message: str) -> str:
            return plainly(message.replace(str(source), name).replace(str(output), "the answer"))

        try:
            _check_size(state, source, options)
            notes, doubts = _write_predictions(state, source, name, options, output)
        except NearkinError as error:
            raise NearkinError(renamed(with_flags(error))) from error
        result = base64.b64encode(output.read_bytes()).decode()
    warnings = list(map(renamed, doubts[:_MOST_WARNINGS]))
    if rest := len(doubts) - len(warnings):
        warnings.append(f"And {counted(rest, 'more warning')}.")
    saved_as = f"{Path(stem).stem}-predictions{output.suffix}"
    return Predicted(revision, saved_as, result, " ".join(map(renamed, notes)), warnings)


def _write_predictions(
    state: State, source: Path, name: str, options: ReadOptions, output: Path
) -> tuple[list[str], list[str]]:
    """Returns how the file was read and written, and each doubt once."""
    check, notes, doubts = InputCheck(state.predictor, state.features), list[str](), list[str]()
    has_path, unanswered = is_document(source, options, state.layout), 0

    def frames() -> Iterator[pl.DataFrame]:
        nonlocal unanswered
        asked = PredictOptions()
        for batch in predict_in_batches(state, source, options, asked, check, output=output):
            notes.extend(batch.notes)
            doubts.extend(batch.warnings)
            unanswered += batch.unanswered
            yield batch.rows.with_columns(path=pl.lit(name)) if has_path else batch.rows

    written = write_table(frames(), output)
    notes.insert(0, f"Predicted {counted(written.rows, 'row')}.")
    if written.escaped:
        notes.append(written.about_escaped)
    return notes, list(dict.fromkeys([*doubts, *check.warnings(), *about_unanswered(unanswered)]))


def _harmless(name: str) -> str:
    """The last part of the name, with nothing that a file system or a message would act on."""
    last = re.split(r"[/\\]", name)[-1][-_LONGEST_NAME:]
    return re.sub(r"[^\w .,()+&-]|(?<=-)-", "_", last).strip(". ") or "file"


def _check_unpacked(name: str, content: bytes) -> None:
    """The reader's own limit is for a person's files, and is far more than a server can spare."""
    size = len(content)
    # Whatever is damaged, the reader says so.
    with suppress(OSError, EOFError, ValueError, RuntimeError, zlib.error, zipfile.BadZipFile):
        if content.startswith(b"\x1f\x8b"):
            content = gzip.GzipFile(fileobj=BytesIO(content)).read(MOST_UNPACKED_BYTES + 1)
            size = len(content)
        if content.startswith(b"PK\x03\x04"):
            members = zipfile.ZipFile(BytesIO(content)).infolist()
            size = max(size, sum(member.file_size for member in members))
    if size > MOST_UNPACKED_BYTES:
        raise _too_large(name, f"{MOST_UNPACKED_BYTES // 2**20} MiB once unpacked")


def _check_size(state: State, source: Path, options: ReadOptions) -> None:
    """Before any row is predicted, which takes far longer than reading them all twice."""
    if count_lines(source, options, state.layout) > _MOST_LINES:
        raise _too_large(source, f"{_MOST_LINES:,} lines, empty ones included")
    rows = size = 0
    required = state.predictor.inputs
    for table in read_batches(source, options, layout=state.layout, required=required):
        rows, size = rows + len(table.cells), size + int(table.cells.estimated_size())
        if rows > MOST_ROWS:
            raise _too_large(source, f"{MOST_ROWS:,} rows")
        if rows * table.cells.width > MOST_CELLS:
            raise _too_large(source, f"{MOST_CELLS:,} cells")
        if size > MOST_UNPACKED_BYTES:
            raise _too_large(source, f"{MOST_UNPACKED_BYTES // 2**20} MiB once unpacked")


def _too_large(name: str | Path, limit: str) -> NearkinError:
    return NearkinError(f"{name} is over the limit of {limit}. Split it into smaller files.")
