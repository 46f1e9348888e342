"""`predict`, which streams its rows."""

from __future__ import annotations

import logging
import sys
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from nearkin.cli import flags, terminal
from nearkin.cli.files import check_output, open_model, tell_writing
from nearkin.plain_text import inert

if TYPE_CHECKING:
    import polars as pl

    from nearkin.model.prediction.batches import Batch, Predict
    from nearkin.model.prediction.input_check import InputCheck

_log = logging.getLogger(__name__)


def predict(
    model: Path,
    data: flags.Data,
    /,
    *,
    output: flags.Rows = None,
    coverage: float | None = None,
    max_error: float | None = None,
    probabilities: bool = False,
    top: int | None = None,
    neighbors: int | None = None,
    threads: flags.Threads = None,
    device: flags.Device = None,
    scheduler: flags.Scheduler = None,
    as_json: flags.Json = False,
    decisions: flags.Decisions = flags.Decisions(),
    reading: flags.Reading = flags.Reading(),
) -> None:
    """Write every row of the data, in order, with its prediction.

    Args:
        model: A file that `train` saved.
        data: A file, a folder of documents, or - for standard input.
        coverage: Add sets of classes, or intervals, that hold the truth this often, such as 0.9.
        max_error: Abstain so that the other rows err at this rate at most, such as 0.05.
        probabilities: Add each class's probability.
        top: Add the next likeliest classes, up to this many in all.
        neighbors: Add the id, label and share of this many of the rows that voted.
    """
    check_output(output, None, model, data)
    to_screen = output is None and sys.stdout.isatty()
    with nullcontext() if output is None else terminal.progress("Predicting"):
        from nearkin.model.options import core_limit
        from nearkin.model.prediction.batches import predict_in_batches
        from nearkin.model.prediction.input_check import InputCheck
        from nearkin.model.prediction.options import PredictOptions
        from nearkin.reading import ReadOptions, write_table

        options = ReadOptions(**reading.keywords())
        asked = PredictOptions(coverage, max_error, probabilities, top, neighbors)
        # With a cluster, it is the workers that must have the device.
        state = open_model(model, None if scheduler else device, decisions).on(device)
        with core_limit(threads), _predictor(scheduler) as where:
            check = InputCheck(state.predictor, state.features)
            predicted = predict_in_batches(state, data, options, asked, check, where, output)
            batches = _reporting(predicted, check)
            if as_json and output is None:
                terminal.say_json_rows(
                    row for each in batches for row in each.iter_rows(named=True)
                )
                return
            written = write_table(map(_inert_cells, batches) if to_screen else batches, output)
    if coverage or max_error:
        terminal.note("These rates were measured in validation. They are not guaranteed.")
    tell_writing(written, output)
    if as_json:
        terminal.say_json(asdict(written) | {"output": output})


def _predictor(scheduler: str | None) -> AbstractContextManager[Predict]:
    from nearkin.model.prediction.batches import predict_here

    if scheduler is None:
        return nullcontext(predict_here)
    from nearkin.cluster.models import predicting_on

    return predicting_on(scheduler)


def _reporting(batches: Iterable[Batch], check: InputCheck) -> Iterator[pl.DataFrame]:
    """Pass predictions on, saying how they were read, each doubt once, and how far the job is."""
    from nearkin.model.prediction.columns import about_unanswered

    said: set[str] = set()
    rows = all_unanswered = 0
    for frame, unanswered, notes, doubts in batches:
        terminal.note(*notes)
        if rows:
            _log.info("Predicted %s rows", f"{rows:,}")
        terminal.warn(doubt for doubt in doubts if doubt not in said)
        said.update(doubts)
        rows, all_unanswered = rows + len(frame), all_unanswered + unanswered
        yield frame
    terminal.warn([*check.warnings(), *about_unanswered(all_unanswered)])


def _inert_cells(frame: pl.DataFrame) -> pl.DataFrame:
    import polars as pl

    texts = pl.col(pl.String).map_elements(inert, pl.String)
    return frame.with_columns(texts).rename(inert)
