"""`explain`: on the screen, as JSON, or as a table of comparable rows."""

from dataclasses import asdict
from pathlib import Path

from nearkin.cli import flags, terminal
from nearkin.cli.files import check_output, open_model, tell_writing


def explain(
    model: Path,
    data: flags.Data,
    /,
    *,
    row: int | None = None,
    neighbors: int | None = None,
    output: flags.Output = None,
    threads: flags.Threads = None,
    device: flags.Device = None,
    as_json: flags.Json = False,
    decisions: flags.Decisions = flags.Decisions(),
    reading: flags.Reading = flags.Reading(),
) -> None:
    """Show the stored examples that voted on each prediction.

    Args:
        model: A file that `train` saved.
        data: A file, a folder of documents, or - for standard input.
        row: Explain only this data row, counted from 0.
        neighbors: How many voters to give for each row. By default 3 on the screen, and else all.
        output: Write a line for each row and voter to this .csv, .tsv, .xlsx, .parquet or .jsonl.
    """
    check_output(output, None, model, data)
    with terminal.progress("Reading"):
        from nearkin.model.options import core_limit
        from nearkin.model.prediction.comparables import comparables
        from nearkin.model.prediction.explanation_text import LEADING, explanation_lines
        from nearkin.model.prediction.explanations import explain_rows
        from nearkin.model.prediction.input_check import doubts_about
        from nearkin.model.prediction.options import about_calibration
        from nearkin.reading import ReadOptions, write_table

        state = open_model(model, device, decisions)
        table = state.read(data, ReadOptions(**reading.keywords()))
        explanations = explain_rows(state, inputs := state.inputs_of(table), row, neighbors)
    terminal.note(*table.notes)
    terminal.warn([*about_calibration(state), *doubts_about(state, table)])
    with core_limit(threads):
        if output:
            with terminal.progress("Explaining"):
                written = write_table(comparables(state, inputs, row, neighbors), output)
            if len(views := [view.name for view in state.predictor.views]) > 1:
                terminal.note(
                    f"A row's share adds up its votes by each distance: {', '.join(views)}. "
                    "The column distance is the first of those."
                )
            tell_writing(written, output)
            if as_json:
                terminal.say_json(asdict(written) | {"output": output})
        elif as_json:
            terminal.say_json_rows(explanations)
        else:
            for explanation in explanations:
                for line in explanation_lines(explanation, neighbors or LEADING):
                    terminal.say(*line)
                terminal.say()
