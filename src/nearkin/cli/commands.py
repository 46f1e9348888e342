"""The commands. Each mirrors a function or method of the library."""

from __future__ import annotations

import logging
import sys
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, cast

from nearkin.cli import evidence, flags, results, terminal
from nearkin.errors import NearkinError
from nearkin.files import check_writable
from nearkin.wording import counted

if TYPE_CHECKING:
    import polars as pl

    from nearkin.model.model import Batch
    from nearkin.model.options import Distance
    from nearkin.reading import Table, Written

_log = logging.getLogger(__name__)


def inspect(
    *data: flags.Data,
    report: flags.Report = None,
    kind: flags.Kinds = (),
    as_json: flags.Json = False,
    reading: flags.Reading = flags.Reading(),
) -> None:
    """Show how the data is read, and each column's kind.

    Args:
        data: Files to join by column name, a folder of documents, or - for standard input.
    """
    from nearkin.reading import ReadOptions, read_table
    from nearkin.reading.profile import profile

    _check_output(report, *data)
    with terminal.progress("Reading"):
        options = ReadOptions(**reading.keywords())
        table = read_table(_source(data), options, kinds=flags.kinds(kind))
        found = profile(table)
        if report:
            from nearkin.report import write_data_report

            write_data_report(table, report)
    if as_json:
        terminal.say_json(asdict(found))
    else:
        results.show_profile(found)
    if report:
        terminal.note(f"Wrote the report {report}")


def train(
    *data: flags.Data,
    output: flags.Output = None,
    report: flags.Report = None,
    kind: flags.Kinds = (),
    threads: flags.Threads = None,
    as_json: flags.Json = False,
    goal: flags.Goal = flags.Goal(),
    columns: flags.Columns = flags.Columns(),
    validation: flags.Validation = flags.Validation(),
    settings: flags.Settings = flags.Settings(),
    reading: flags.Reading = flags.Reading(),
) -> None:
    """Tune a model, score it on rows that it has not seen, and save it.

    Args:
        data: Files to join by column name, a folder of class folders, or - for standard input.
        output: Where to save the model.
    """
    _check_output(output, *data, validation.test)
    _check_output(report, *data, validation.test)
    if output and report and output.resolve() == report.resolve():
        raise NearkinError(f"-o and --report are both {output}. Give each a file of its own.")
    keywords = goal.keywords() | columns.keywords() | validation.keywords() | settings.keywords()
    with terminal.progress("Reading"):
        from nearkin.model import train as train_model

        model = train_model(
            _source(data), kind=flags.kinds(kind), threads=threads, **keywords, **reading.keywords()
        )
        if output:
            model.save(output)
    if as_json:
        terminal.say_json(asdict(model.summary))
    else:
        results.show_summary(model.summary)
    terminal.warn(model.summary.warnings)
    terminal.note(f"Saved {output}" if output else "The model was not saved: give -o MODEL.")
    if report:
        from nearkin.model.options import core_limit

        with terminal.progress("Writing the report"), core_limit(threads):
            model.report(report)
        terminal.note(f"Wrote the report {report}")


def predict(
    model: Path,
    data: flags.Data,
    /,
    *,
    output: flags.Output = None,
    coverage: float | None = None,
    max_error: float | None = None,
    threads: flags.Threads = None,
    as_json: flags.Json = False,
    reading: flags.Reading = flags.Reading(),
) -> None:
    """Write every row of the data, in order, with its prediction.

    Args:
        model: A file that `train` saved.
        data: A file, a folder of documents, or - for standard input.
        output: A .csv, .tsv, .xlsx, .parquet or .jsonl file. By default, CSV on standard output.
        coverage: Add sets of classes, or intervals, that hold the truth this often, such as 0.9.
        max_error: Abstain so that the other rows err at about this rate at most, such as 0.05.
    """
    _check_output(output, model, data)
    to_screen = output is None and sys.stdout.isatty()
    with nullcontext() if output is None else terminal.progress("Predicting"):
        from nearkin.model import load
        from nearkin.model.model import predict_in_batches
        from nearkin.model.options import core_limit
        from nearkin.model.predictions import Assurance
        from nearkin.reading import ReadOptions, write_table

        options, asked = ReadOptions(**reading.keywords()), Assurance(coverage, max_error)
        batches = _reporting(predict_in_batches(load(model), data, options, asked))
        with core_limit(threads):
            if as_json and output is None:
                terminal.say_json({"rows": [row for batch in batches for row in batch.to_dicts()]})
                return
            written = write_table(map(_inert_cells, batches) if to_screen else batches, output)
    if coverage or max_error:
        terminal.note("These rates were measured in validation. They are not guaranteed.")
    _tell_writing(written, output)
    if as_json:
        terminal.say_json(asdict(written) | {"output": output})


def evaluate(
    model: Path,
    data: flags.Data,
    /,
    *,
    threads: flags.Threads = None,
    as_json: flags.Json = False,
    reading: flags.Reading = flags.Reading(),
) -> None:
    """Score a model, beside the baseline, on labelled data.

    Args:
        model: A file that `train` saved.
        data: A file, a folder of class folders, or - for standard input.
    """
    with terminal.progress("Scoring"):
        from nearkin.model import load
        from nearkin.model.options import core_limit

        with core_limit(threads):
            evaluation = load(model).evaluate(data, **reading.keywords())
    if as_json:
        terminal.say_json(asdict(evaluation))
    else:
        results.show_evaluation(evaluation)
    terminal.warn(evaluation.warnings)


def explain(
    model: Path,
    data: flags.Data,
    /,
    *,
    row: int | None = None,
    as_json: flags.Json = False,
    reading: flags.Reading = flags.Reading(),
) -> None:
    """Show the stored examples that voted on each prediction.

    Args:
        model: A file that `train` saved.
        data: A file, a folder of documents, or - for standard input.
        row: Explain only this data row, counted from 0.
    """
    with terminal.progress("Reading"):
        from nearkin.model import load
        from nearkin.model.explanations import explain_rows
        from nearkin.reading import ReadOptions

        known = load(model)._knowledge
        table = known.read(data, ReadOptions(**reading.keywords()))
        explanations = explain_rows(known, known.features_of(table), row)
    _tell_reading(table)
    if as_json:
        terminal.say_json({"rows": list(map(asdict, explanations))})
    else:
        for explanation in explanations:
            evidence.show_explanation(explanation, known.target.task == "classify")


def audit(
    *data: flags.Data,
    output: flags.Output = None,
    kind: flags.Kinds = (),
    distance: str | None = None,
    seed: int = 0,
    threads: flags.Threads = None,
    as_json: flags.Json = False,
    goal: flags.Goal = flags.Goal(),
    columns: flags.Columns = flags.Columns(),
    reading: flags.Reading = flags.Reading(),
) -> None:
    """Find likely wrong labels, copies, outliers and columns that leak the target.

    Args:
        data: Files to join by column name, a folder of class folders, or - for standard input.
        output: Write every row's findings to this .csv, .tsv, .xlsx, .parquet or .jsonl file.
        distance: plain is quicker; auto (default) finds more wrong labels.
        seed: Fixes the folds and all other chance.
    """
    _check_output(output, *data)
    with terminal.progress("Reading"):
        from nearkin.model.auditing import audit_table
        from nearkin.model.examples import columns_wanted
        from nearkin.model.options import Choices, Goal, Roles, core_limit
        from nearkin.reading import ReadOptions, read_table, write_table
        from nearkin.reading.writing import check_format

        if output:
            check_format(output)
        asked, roles = Goal.of(**goal.keywords()), Roles(**columns.keywords())
        choices = Choices(distance=cast("Distance", distance or "auto"), seed=seed)
        options, wanted = ReadOptions(**reading.keywords()), partial(columns_wanted, asked, roles)
        table = read_table(_source(data), options, kinds=flags.kinds(kind), wanted=wanted)
        with core_limit(threads):
            found = audit_table(table, asked, roles, choices)
    _tell_reading(table)
    if as_json:
        terminal.say_json(found.findings(evidence.MOST_FINDINGS))
    else:
        evidence.show_audit(found)
    if output:
        _tell_writing(write_table([found.rows], output), output)


def _tell_reading(table: Table) -> None:
    for line in table.notes:
        terminal.note(line)
    terminal.warn(doubt.message for doubt in table.doubts)


def _tell_writing(written: Written, output: Path | None) -> None:
    if written.escaped:
        terminal.note(
            f"Put an apostrophe before {counted(written.escaped, 'cell')} that a spreadsheet would "
            "run as a formula. Write .xlsx, .parquet or .jsonl to keep cells as they are."
        )
    if output:
        terminal.note(f"Wrote {counted(written.rows, 'row')} to {output}")


def _source(data: tuple[str, ...]) -> Path | str | list[Path | str]:
    if not data:
        raise NearkinError("Name the data: one or more files, a folder, or - for standard input.")
    sources: list[Path | str] = [name if name == "-" else Path(name) for name in data]
    return sources[0] if len(sources) == 1 else sources


def _check_output(output: Path | None, *inputs: str | Path | None) -> None:
    if output is None:
        return
    check_writable(output)
    for path in (Path(name) for name in inputs if name):
        if output.exists() and path.exists() and output.samefile(path):
            raise NearkinError(f"Writing {output} would overwrite an input. Choose another name.")


def _reporting(batches: Iterable[Batch]) -> Iterator[pl.DataFrame]:
    """Pass predictions on, saying how they were read, each doubt once, and how far the job is."""
    said: set[str] = set()
    rows = 0
    for frame, notes, doubts in batches:
        for line in notes:
            terminal.note(line)
        if rows:
            _log.info("Predicted %s rows", f"{rows:,}")
        terminal.warn(doubt for doubt in doubts if doubt not in said)
        said.update(doubts)
        rows += len(frame)
        yield frame


def _inert_cells(frame: pl.DataFrame) -> pl.DataFrame:
    import polars as pl

    texts = pl.col(pl.String).map_elements(terminal.inert, pl.String)
    return frame.with_columns(texts).rename(terminal.inert)
