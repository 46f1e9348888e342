"""The files that a command is given, and what it says of writing them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from nearkin.cli import flags, terminal
from nearkin.errors import NearkinError
from nearkin.files import FileKind, check_writable
from nearkin.wording import counted

if TYPE_CHECKING:
    import polars as pl

    from nearkin.model.state import State
    from nearkin.reading import Written


def deliver(
    batches: Iterable[pl.DataFrame], output: Path | None, as_json: bool, **facts: object
) -> None:
    """Rows go to the file, or else to standard output. With `--json` the `facts` are printed."""
    from nearkin.reading import write_table

    if as_json and output is None:
        rows = (row for batch in batches for row in batch.iter_rows(named=True))
        terminal.say_json_rows(rows, **facts)
        return
    tell_writing(written := write_table(batches, output), output)
    if as_json:
        terminal.say_json(asdict(written) | {"output": output} | facts)


def tell_writing(written: Written, output: Path | None) -> None:
    if written.escaped:
        terminal.note(
            f"{written.about_escaped} Write .xlsx, .parquet or .jsonl to keep cells as they are."
        )
    if output:
        terminal.note(f"Wrote {counted(written.rows, 'row')} to {output}")


def source(data: tuple[str, ...]) -> Path | str | list[Path | str]:
    if not data:
        raise NearkinError("Name the data: one or more files, a folder, or - for standard input.")
    sources: list[Path | str] = [name if name == "-" else Path(name) for name in data]
    return sources[0] if len(sources) == 1 else sources


def check_output(output: Path | None, kind: FileKind | None, *inputs: str | Path | None) -> None:
    """Before the work is done. An output of no `kind` is a table."""
    if output is not None:
        check_writable(output, kind, inputs)
        if kind is None:
            from nearkin.reading.writing import check_format

            check_format(output)


def check_report(
    report: Path | None, outputs: dict[str, Path | None], *inputs: str | Path | None
) -> None:
    """Before the work is done. `outputs` are the command's other files, by their flags."""
    check_output(report, FileKind.PAGE, *inputs)
    for flag, path in outputs.items():
        if report and path and path.resolve() == report.resolve():
            raise NearkinError(f"{flag} and --report are both {path}. Give each a file of its own.")


@contextmanager
def reporting(report: Path) -> Iterator[None]:
    with terminal.progress("Writing the report"):
        yield
    terminal.note(f"Wrote the report {report}")


def open_model(path: Path, device: str | None, decisions: flags.Decisions) -> State:
    from nearkin.model.decisions import Decisions
    from nearkin.model.io.file import read_state

    given = Decisions.of(**decisions.keywords())
    return read_state(path, device)[0].deciding(given)
