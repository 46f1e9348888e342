"""The commands that report on data or a model. Each mirrors a function or method of the library."""

from __future__ import annotations

from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, cast

from nearkin.cli import findings, flags, results, terminal
from nearkin.cli.files import (
    check_output,
    check_report,
    open_model,
    reporting,
    source,
    tell_writing,
)
from nearkin.files import FileKind

if TYPE_CHECKING:
    from nearkin.model.options import Distance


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

    check_output(report, FileKind.PAGE, *data)
    with terminal.progress("Reading"):
        options = ReadOptions(**reading.keywords())
        table = read_table(source(data), options, kinds=flags.kinds(kind))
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
    device: flags.Device = None,
    scheduler: flags.Scheduler = None,
    as_json: flags.Json = False,
    goal: flags.Goal = flags.Goal(),
    decisions: flags.Decisions = flags.Decisions(),
    columns: flags.WeightedColumns = flags.WeightedColumns(),
    validation: flags.Validation = flags.Validation(),
    settings: flags.Settings = flags.Settings(),
    reading: flags.Reading = flags.Reading(),
) -> None:
    """Tune a model, score it on rows that it has not seen, and save it.

    Args:
        data: Files to join by column name, a folder of class folders, or - for standard input.
        output: Where to save the model.
    """
    inputs = *data, validation.test, settings.embed
    check_output(output, FileKind.MODEL, *inputs)
    check_report(report, {"-o": output}, *inputs)
    keywords = goal.keywords() | columns.keywords() | validation.keywords() | settings.keywords()
    keywords |= decisions.keywords() | {
        "threads": threads,
        "device": device,
        "scheduler": scheduler,
    }
    with terminal.progress("Reading"):
        from nearkin.model import train as train_model
        from nearkin.model.model import state_of

        model = train_model(source(data), kind=flags.kinds(kind), **keywords, **reading.keywords())
        if output:
            model.save(output)
    results.tell_summary(state_of(model).summary, as_json)
    terminal.note(f"Saved {output}" if output else "The model was not saved: give -o MODEL.")
    if report:
        from nearkin.model.options import core_limit

        with reporting(report), core_limit(threads):
            model.report(report)


def evaluate(
    model: Path,
    data: flags.Data,
    /,
    *,
    threads: flags.Threads = None,
    device: flags.Device = None,
    as_json: flags.Json = False,
    decisions: flags.Decisions = flags.Decisions(),
    reading: flags.Reading = flags.Reading(),
) -> None:
    """Score a model, beside the baseline, on labelled data.

    Args:
        model: A file that `train` saved.
        data: A file, a folder of class folders, or - for standard input.
    """
    with terminal.progress("Scoring"):
        from nearkin.model.options import core_limit
        from nearkin.model.prediction.evaluation import evaluate as evaluate_state
        from nearkin.reading import ReadOptions

        with core_limit(threads):
            state = open_model(model, device, decisions)
            table = state.read(data, ReadOptions(**reading.keywords()), labelled=True)
            evaluation = evaluate_state(state, table)
    if as_json:
        terminal.say_json(asdict(evaluation))
    else:
        results.show_evaluation(evaluation)
    terminal.warn(evaluation.warnings)


def audit(
    *data: flags.Data,
    output: flags.Output = None,
    kind: flags.Kinds = (),
    distance: str | None = None,
    seed: int = 0,
    threads: flags.Threads = None,
    as_json: flags.Json = False,
    goal: flags.Goal = flags.Goal(),
    columns: flags.WeightedColumns = flags.WeightedColumns(),
    reading: flags.Reading = flags.Reading(),
) -> None:
    """Find likely wrong labels, copies, outliers and columns that leak the target.

    Args:
        data: Files to join by column name, a folder of class folders, or - for standard input.
        output: Write every row's findings to this .csv, .tsv, .xlsx, .parquet or .jsonl file.
        distance: plain is quicker; auto (default) finds more wrong labels.
        seed: Fixes the folds and all other chance.
    """
    check_output(output, None, *data)
    with terminal.progress("Reading"):
        from nearkin.model.auditing import audit_table
        from nearkin.model.options import FitOptions, Goal, Roles, core_limit
        from nearkin.model.roles import columns_wanted
        from nearkin.reading import ReadOptions, read_table, write_table

        asked, roles = Goal.of(**goal.keywords()), Roles(**columns.keywords())
        settings = FitOptions(distance=cast("Distance", distance or "auto"), seed=seed)
        options, wanted = ReadOptions(**reading.keywords()), partial(columns_wanted, asked, roles)
        table = read_table(source(data), options, kinds=flags.kinds(kind), wanted=wanted)
        with core_limit(threads):
            found = audit_table(table, asked, roles, settings)
    terminal.note(*table.notes)
    terminal.warn(doubt.message for doubt in table.doubts)
    if as_json:
        terminal.say_json(found.findings(findings.MOST_FINDINGS))
    else:
        findings.show_audit(found)
    if output:
        tell_writing(write_table([found.rows], output), output)
