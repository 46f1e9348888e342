"""The columns that `predict` adds to the user's rows."""

import json
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import polars as pl

from nearkin.learn.calibration import Calibration
from nearkin.learn.tasks import Answers, Calibrated
from nearkin.model.export import free_name
from nearkin.model.prediction.options import PredictOptions
from nearkin.model.prediction.voter_table import VoterTable, voter_tables
from nearkin.model.predictor import Predictions
from nearkin.model.state import State


def predict(state: State, inputs: pl.DataFrame, asked: PredictOptions) -> pl.DataFrame:
    if not (most := asked.neighbors):
        return pl.concat(answer_columns(state, e, asked) for e in state.predictor.batches(inputs))
    return pl.concat(
        answer_columns(state, found, asked).hstack(_neighbor_columns(state, found, voters, most))
        for _, found, voters in voter_tables(state.predictor, inputs, most)
    )


def answer_columns(state: State, batch: Predictions, asked: PredictOptions) -> pl.DataFrame:
    task, target, held_out = state.predictor.voters.task, state.target, state.held_out
    answers = task.answer(batch.values, batch.relative_distances)
    is_copy = batch.relative_distances == 0

    def under(usual: Calibration) -> Calibrated:
        def measured(measure: Callable[[Calibration], Any]) -> Any:
            if not is_copy.any():
                return measure(usual)
            return np.where(is_copy, measure(held_out.for_copies(usual)), measure(usual))

        return measured

    columns: dict[str, Any] = {"prediction": target.named(answers.predicted)}
    if answers.confidence is not None:
        columns["confidence"] = answers.confidence
    columns["unfamiliar"] = batch.unfamiliar
    if asked.coverage:
        by = under(held_out.latest)
        columns |= task.covering(batch.values, batch.spreads, answers, asked.coverage, by)
    if sets := columns.get("prediction_set"):
        labels = np.array(target.labels.to_list(), object)
        columns["prediction_set"] = [
            json.dumps(labels[s].tolist(), ensure_ascii=False) for s in sets
        ]
    if rate := asked.max_error:
        known, by = (columns["confidence"], batch.relative_distances), under(held_out.calibration)
        columns["abstain"] = batch.unfamiliar | by(lambda each: each.abstains(*known, rate))
    if asked.top:
        columns |= _runners_up(state, answers, asked.top)
    if asked.probabilities and answers.probabilities is not None:
        names = target.names
        columns |= {f"probability_{names[c]}": answers.probabilities[:, c] for c in target.order}
    frame = pl.DataFrame(columns)
    return frame if batch.answered.all() else _blanked(frame, pl.Series(batch.answered))


def _runners_up(state: State, answers: Answers, top: int) -> dict[str, pl.Series]:
    """The likeliest of the classes that were not predicted."""
    assert answers.probabilities is not None
    others = np.where(
        state.predictor.voters.task.members(answers.predicted), -1, answers.probabilities
    )
    ranked = np.argsort(-others, axis=1, kind="stable")[:, : min(top, others.shape[1]) - 1]
    columns = {}
    for place, codes in enumerate(ranked.T, 2):
        chances = others[np.arange(len(codes)), codes]
        spent = np.flatnonzero(chances < 0)
        columns[f"prediction_{place}"] = state.target.labels.gather(codes).scatter(spent, None)
        columns[f"confidence_{place}"] = pl.Series(chances).scatter(spent, None)
    return columns


def _neighbor_columns(
    state: State, batch: Predictions, voters: VoterTable, most: int
) -> pl.DataFrame:
    """The voters with the largest shares. Where there are fewer, the cells are empty."""
    shape, cells = (most, len(batch.values)), (voters.ranks, voters.queries)
    rows, shares = np.full(shape, -1), np.full(shape, np.nan)
    rows[cells], shares[cells] = voters.rows, voters.shares
    columns = {}
    for place, (stored, share) in enumerate(zip(rows, shares, strict=True), 1):
        labels = state.target.named(state.predictor.voters.targets[stored])
        for name, values in (
            ("id", state.ids.gather(stored)),
            ("label", labels),
            ("share", pl.Series(share)),
        ):
            columns[f"neighbor_{place}_{name}"] = values.scatter(np.flatnonzero(stored < 0), None)
    return pl.DataFrame(columns)


def _blanked(frame: pl.DataFrame, answered: pl.Series) -> pl.DataFrame:
    """A row with no neighbour has empty cells, but for being unfamiliar and abstaining."""
    flags = pl.selectors.by_name("unfamiliar", "abstain", require_all=False)
    return frame.with_columns(pl.when(answered).then(~flags), flags.as_expr() | ~answered)


def about_unanswered(count: int, fate: str = "have no prediction") -> Iterator[str]:
    if count:
        yield f"Rows with no eligible neighbour under --same or --before {fate}: {count:,}."


def beside(cells: pl.DataFrame, ours: pl.DataFrame) -> pl.DataFrame:
    """The user's cells, then our columns, prefixed where a name is taken."""
    return cells.hstack(ours.rename(lambda name: free_name(name, cells.columns, "nearkin_")))
