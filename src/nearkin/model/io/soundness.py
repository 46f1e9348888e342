"""Checking that the parts of a loaded model fit together, before any of them is used.

A checksum cannot do this, since anyone can write a new one. Each check raises `ValueError`.
"""

from typing import Any, get_args

import numpy as np
import polars as pl

from nearkin.encode.embedding import EmbeddingEncoder
from nearkin.learn.arrays import Ints
from nearkin.learn.outcomes import Outcomes
from nearkin.learn.scores import ScoreName
from nearkin.learn.tasks import Task
from nearkin.learn.voting import Rule
from nearkin.model.predictor import View
from nearkin.model.state import State
from nearkin.model.summary import Summary
from nearkin.model.targets import Target

_MOST_ROWS = 2**62
# What another device or batch may move a coordinate of an embedding by.
_ROUNDING = 0.005


def check_sound(state: State) -> None:
    _check_columns(state)
    _check_target(state.target)
    _check_voters(state)
    _require(
        abs(sum(view.part for view in state.predictor.views) - 1) < 1e-9, "parts do not add up"
    )
    for view in state.predictor.views:
        _check_view(view, state.features, len(state.target.labels))
    _check_held_out(state)
    _check_summary(state.summary, state.predictor.voters.task)


def _check_columns(state: State) -> None:
    kinds = {column.name: column.kind for column in state.layout.columns}
    _require(len(kinds) == len(state.layout.columns), "two columns have one name")
    widths = {each.name: each.width or 0 for each in state.layout.columns if each.kind == "vector"}
    inputs = state.inputs
    _require({*state.columns_to_add, *inputs.columns} <= kinds.keys(), "a column has no format")
    for column in inputs:
        suits = {"date": column.dtype.is_temporal(), "number": column.dtype.is_numeric()}
        _require(suits.get(kinds[column.name], True), "a column is of another kind")
        width = column.dtype.size if isinstance(column.dtype, pl.Array) else None
        _require(widths.get(column.name) == width, "vectors are the wrong size")


def _check_target(target: Target) -> None:
    _require(_are_distinct(target.labels), "a class is empty or repeated")
    _require(len(target.bin_names) == len(target.bins) + bool(target.bins), "bins lack names")
    _require(np.all(np.diff([-np.inf, *target.bins, np.inf]) > 0), "the bins are out of order")


def _check_voters(state: State) -> None:
    voters, rules, n_rows = state.predictor.voters, state.row_rules, len(state.ids)
    parts: list[Any] = [
        voters.targets,
        voters.weights,
        *state.predictor.scope.series,
        *state.recipe.splitting.series,
    ]
    _require({part.shape for part in parts} == {(len(state.features),)}, "row counts differ")
    _require(0 < n_rows == len(state.features), "row counts differ")
    _require(_are_distinct(state.ids), "an id is empty or repeated")
    _require(n_rows <= rules.positions_used < _MOST_ROWS, "the next id is out of range")
    _require(np.all(voters.weights > 0) and rules.weight_unit > 0, "a weight is out of range")
    _require(state.amounts is None or state.amounts.shape == (n_rows,), "row counts differ")
    _require(not state.places or state.places.is_sound(n_rows), "a row's place is out of range")
    _require(state.target.is_sound(voters.task), "class counts differ")
    _require(voters.task.is_sound(voters.targets), "the targets do not suit the task")


def _check_view(view: View, features: pl.DataFrame, n_classes: int) -> None:
    space, points = view.space, view.table.points
    _require(view.familiar_radius >= 0 and view.part > 0, "a view's radius or part is out of range")
    _check_rule(view.rule, n_classes)
    _require(all(each.is_sound() for each in space.encoder.columns), "a level or term is repeated")
    _require(
        space.transform.is_sound(len(space.encoder.owners), n_classes), "a transform is broken"
    )
    # Encoding one of the model's own rows tries out every encoder and the width that they give.
    width = space.points(features[:1]).shape[1]
    _require(points.shape == (len(features), width), "the points are the wrong size")
    # A digest of the weights misses a change of pooling, prompt or length. Stored rows do not.
    for encoder in space.encoder.columns:
        if isinstance(encoder, EmbeddingEncoder):
            rows = [0, features[encoder.column].str.len_chars().arg_max() or 0]
            if np.abs(space.points(features[rows]) - points[rows]).max() > _ROUNDING:
                raise encoder.embedding.changed("its pooling, prompt or length limit differs")


def _check_rule(rule: Rule, n_classes: int) -> None:
    _require(0 < rule.k < _MOST_ROWS and rule.bandwidth > 0, "a setting is out of range")
    if (weights := rule.class_weights) is not None:
        are_positive = all(0 < weight < np.inf for weight in weights)
        _require(0 < len(weights) == n_classes and are_positive, "class weights are wrong")


def _check_held_out(state: State) -> None:
    held_out, task = state.held_out, state.target.task
    most = _MOST_ROWS if state.summary.split.is_test else len(state.ids)
    _check_outcomes(held_out.calibration.outcomes, held_out.rows, most, task)
    _check_outcomes(held_out.among_copies.outcomes, held_out.copied_rows, most, task)
    _require(held_out.worst.schema == state.inputs.schema, "the worst rows have other columns")
    _require(held_out.is_latest.shape == held_out.rows.shape, "scored row counts differ")
    _require((n_worst := len(held_out.worst)) <= len(held_out.rows), "scored row counts differ")
    sizes = (
        not held_out.voters or held_out.voters.is_sound(n_worst, len(state.ids)),
        not held_out.test_places or held_out.test_places.is_sound(n_worst),
        not held_out.threshold_counts or held_out.threshold_counts.is_sound(task.n_classes),
    )
    _require(all(sizes), "what is kept of validation does not fit together")


def _check_outcomes(outcomes: Outcomes, rows: Ints, n_rows: int, task: Task) -> None:
    arrays = outcomes.per_row
    shapes = {
        a.shape[:1] if name in ("truth", "predicted") else a.shape for name, a in arrays.items()
    }
    _require({rows.shape, *shapes} == {(len(rows),)}, "scored row counts differ")
    _require(np.all((rows >= 0) & (rows < n_rows)), "a scored row is out of range")
    _require(
        task.suits(outcomes) and min(1, task.n_classes) <= outcomes.n_classes, "scores suit no task"
    )


def _check_summary(summary: Summary, task: Task) -> None:
    # Edits, and later releases, may give a task more scores than it was validated by.
    names = summary.scores.keys()
    _require(
        names == summary.baseline.keys() == summary.intervals.scores.keys(), "a score is missing"
    )
    _require(names <= set(get_args(ScoreName)), "a score is unknown")
    _require(summary.objective in names and summary.task == task.name, "scores suit no task")
    _require(0 <= summary.edits.new_classes < max(1, task.n_classes), "class counts differ")


def _are_distinct(values: pl.Series) -> bool:
    return not values.has_nulls() and values.n_unique() == len(values)


def _require(holds: bool | np.bool_, fault: str) -> None:
    if not holds:
        raise ValueError(fault)
