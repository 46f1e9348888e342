"""Scoring a finished predictor on rows from elsewhere."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from nearkin.errors import NearkinError, listing
from nearkin.learn.arrays import Ints, Targets
from nearkin.learn.outcomes import Outcomes
from nearkin.model.dataset import copy_codes, count_copies, feature_frame
from nearkin.model.held_out import LeadingVoters
from nearkin.model.prediction.columns import about_unanswered
from nearkin.model.prediction.input_check import doubts_about
from nearkin.model.prediction.options import about_calibration
from nearkin.model.predictor import Predictor
from nearkin.model.state import State
from nearkin.model.summary import Evaluation, Split
from nearkin.model.targets import Target
from nearkin.reading import Places, Table


@dataclass(frozen=True)
class Validation:
    """Outcomes on rows that fitting never saw, with the baseline's, and each row's group.

    `rows` are their places in the dataset, or among the test rows if that is what they are.
    `with_copies` has the same rows' outcomes when their copies are there to vote.
    """

    split: Split
    rows: Ints
    groups: Ints
    outcomes: Outcomes
    baseline: Outcomes
    with_copies: Outcomes | None = None
    voters: LeadingVoters | None = None

    def warnings(self, target: Target, labels: list[str]) -> Iterator[str]:
        yield from about_unanswered(self.split.unanswered, "were not scored")
        if new := labels[len(target.labels) :]:
            which = listing(new)
            yield f"The model has no {target.noun} {which}, so such rows count as wrong."


@dataclass(frozen=True)
class TestSet:
    """The rows of a table that have a label, and the name of each class code in `truth`."""

    table: Table
    inputs: pl.DataFrame
    places: Places
    truth: Targets
    labels: list[str]

    @classmethod
    def of(cls, table: Table, target: Target, columns: list[str]) -> Self:
        values = target.cells(table := target.reread(table))
        if not table.values[target.column].count():
            raise NearkinError(f"No row has a value in {target.column!r}, so none can be scored.")
        inputs = feature_frame(table, columns).filter(values.is_not_null())
        places = table.places.take(values.is_not_null().to_numpy())
        return cls(table, inputs, places, *target.truth(values.drop_nulls()))

    def validate(self, predictor: Predictor, stored: pl.DataFrame) -> Validation:
        if not len(rows := np.flatnonzero(predictor.scope.has_neighbors(self.inputs))):
            raise NearkinError("Under --same or --before, no row has a neighbour to be scored by.")
        inputs, truth, voters = self.inputs[rows], self.truth[rows], predictor.voters
        copies, unanswered = count_copies(inputs, stored), len(self.truth) - len(rows)
        return Validation(
            Split("test", "the test data", len(rows), copies, unanswered),
            rows,
            copy_codes(inputs),
            predictor.outcomes(inputs, truth),
            voters.task.baseline(truth, voters.targets),
        )


def evaluate(state: State, table: Table) -> Evaluation:
    # Copies are told by every training column that the file has, as they were in training.
    test = TestSet.of(table, state.target, [n for n in state.inputs.columns if n in table.values])
    scored = test.validate(state.predictor, state.features)
    task, truth = state.predictor.voters.task, scored.outcomes.truth
    card = state.target.scorecard(task, scored.outcomes, scored.baseline, test.labels)
    if (truth == truth[0]).all():  # There is nothing to rank these rows above or below.
        for name in (each for each in task.score_names if task.score(each).ranks):
            del card["scores"][name], card["baseline"][name]
    return Evaluation(
        **card,
        rows=scored.split.scored_rows,
        copies=scored.split.crossing_copies,
        unlabelled=len(table.values) - len(test.truth),
        unanswered=scored.split.unanswered,
        notes=table.notes,
        warnings=(
            *doubts_about(state, test.table),
            *about_calibration(state),
            *scored.warnings(state.target, test.labels),
        ),
    )
