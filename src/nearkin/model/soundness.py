"""Checking that the parts of a loaded model fit together, before any of them is used.

A checksum cannot do this, since anyone can write a new one. Each check raises `ValueError`.
"""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from nearkin.encode.categories import CategoryEncoder
from nearkin.encode.embedding import EmbeddingEncoder
from nearkin.encode.text import TextEncoder
from nearkin.learn.arrays import Ints, are_classes
from nearkin.learn.distances.pieces import Projection
from nearkin.learn.distances.term_map import TermMap
from nearkin.learn.scores import Outcomes, score_names
from nearkin.learn.votes import Rule
from nearkin.model.knowledge import Knowledge
from nearkin.model.predictor import View
from nearkin.model.record import Record
from nearkin.model.spaces import Space
from nearkin.model.summary import Summary
from nearkin.model.target import Target

_MOST_ROWS = 2**62
# What another device or batch may move a coordinate of an embedding by.
_ROUNDING = 0.005


def check_sound(known: Knowledge, record: Record, summary: Summary) -> None:
    _check_columns(known)
    _check_target(known.target)
    _check_voters(known)
    _require(len(known.predictor.views) in (1, 2), "it needs one or two views")
    for view in known.predictor.views:
        _require(view.reach >= 0 and 0 < view.part <= 1, "a view's reach or part is out of range")
        _check_rule(view.rule, len(known.target.labels))
        _check_space(view.space, len(known.target.labels))
        # Encoding one of the model's own rows tries out every encoder and the width that they give.
        width = view.space.points(known.features[:1]).shape[1]
        _require(view.stored.shape == (len(known.ids), width), "the points are the wrong size")
        _check_embedding(view, known.features)
    _check_record(record, known, of_stored_rows=summary.split.kind != "test")
    _check_summary(summary, known.target)


def _check_columns(known: Knowledge) -> None:
    kinds = {column.name: column.kind for column in known.layout.columns}
    _require(len(kinds) == len(known.layout.columns), "two columns have one name")
    inputs = known.predictor.scope.beside(known.features)
    _require({*known.columns_to_add, *inputs.columns} <= kinds.keys(), "a column has no format")
    for column in inputs:
        suits = {"date": column.dtype.is_temporal(), "number": column.dtype.is_numeric()}
        _require(suits.get(kinds[column.name], True), "a column is of another kind")


def _check_target(target: Target) -> None:
    _require(_are_distinct(target.labels), "a class is empty or repeated")
    _require(len(target.bin_names) == len(target.bins) + bool(target.bins), "bins lack names")
    _require(np.all(np.diff([-np.inf, *target.bins, np.inf]) > 0), "the bins are out of order")


def _check_voters(known: Knowledge) -> None:
    voters, register, n_rows = known.predictor.electorate, known.register, len(known.ids)
    parts: list[Any] = [voters.targets, voters.weights, *known.predictor.scope.series]
    _require({part.shape for part in parts} == {(len(known.features),)}, "row counts differ")
    _require(0 < n_rows == len(known.features), "row counts differ")
    _require(_are_distinct(known.ids), "an id is empty or repeated")
    _require(n_rows <= register.positions_used < _MOST_ROWS, "the next id is out of range")
    _require(np.all(voters.weights > 0) and register.weight_unit > 0, "a weight is out of range")
    _require(voters.n_classes == len(known.target.labels), "class counts differ")
    _check_targets(voters.targets, voters.n_classes)


def _check_targets(targets: NDArray[Any], n_classes: int) -> None:
    _require(are_classes(targets) == bool(n_classes), "the targets do not suit the task")
    _require(not n_classes or _are_below(targets, n_classes), "a class is out of range")


def _check_rule(rule: Rule, n_classes: int) -> None:
    _require(0 < rule.k < _MOST_ROWS and rule.bandwidth > 0, "a setting is out of range")
    if (weights := rule.class_weights) is not None:
        are_positive = all(0 < weight < np.inf for weight in weights)
        _require(0 < len(weights) == n_classes and are_positive, "class weights are wrong")


def _check_space(space: Space, n_classes: int) -> None:
    for encoder in space.encoder.columns:
        if isinstance(encoder, TextEncoder):
            _require(_are_distinct(encoder.vocabulary), "a term is empty or repeated")
            _require(encoder.rarity.shape == (encoder.width,), "term counts differ")
        elif isinstance(encoder, CategoryEncoder):
            _require(encoder.levels.is_unique().all(), "a level is repeated")
    width, projection = len(space.encoder.owners), space.projection
    if isinstance(projection, Projection):
        pieces = projection.pieces
        _require({a.shape for a in vars(pieces).values()} == {(len(pieces),)}, "pieces differ")
        _require(_are_below(pieces.columns, width), "a piece has no column")
    elif isinstance(projection, TermMap):
        weights, scorer = projection.term_weights, projection.scorer
        _require(weights is None or weights.shape == (width,), "term counts differ")
        if scorer is not None:
            _require(scorer.coefficients.shape[1:] == scorer.intercepts.shape, "scores differ")
            _require(len(scorer.latecomers) < len(scorer.intercepts), "scores differ")
            _require(all(0 <= code < n_classes for code, _ in scorer.latecomers), "scores differ")


def _check_embedding(view: View, features: pl.DataFrame) -> None:
    """A digest of the weights misses a change of pooling, prompt or length. Stored rows do not."""
    for encoder in view.space.encoder.columns:
        if isinstance(encoder, EmbeddingEncoder):
            rows = [0, features[encoder.column].str.len_chars().arg_max() or 0]
            if np.abs(view.space.points(features[rows]) - view.stored[rows]).max() > _ROUNDING:
                raise encoder.embedding.changed("its pooling, prompt or length limit differs")


def _check_record(record: Record, known: Knowledge, *, of_stored_rows: bool) -> None:
    n_rows, inputs = len(known.ids), known.predictor.scope.beside(known.features)
    most = n_rows if of_stored_rows else _MOST_ROWS
    _check_outcomes(record.calibration.outcomes, record.rows, most, known.target)
    _check_outcomes(record.among_copies.outcomes, record.copied_rows, most, known.target)
    _require(record.worst.schema == inputs.schema, "the worst rows have other columns")
    _require(len(record.worst) <= len(record.rows), "scored row counts differ")
    _require(record.amounts is None or record.amounts.shape == (n_rows,), "row counts differ")


def _check_outcomes(outcomes: Outcomes, rows: Ints, n_rows: int, target: Target) -> None:
    arrays = [array for array in vars(outcomes).values() if isinstance(array, np.ndarray)]
    _require({a.shape for a in (rows, *arrays)} == {(len(rows),)}, "scored row counts differ")
    _require(_are_below(rows, n_rows), "a scored row is out of range")
    _require(bool(outcomes.n_classes) == (target.task == "classify"), "scores suit no task")
    _check_targets(outcomes.predicted, len(target.labels))
    # Test rows may be of classes that the model lacks.
    _check_targets(outcomes.truth, _MOST_ROWS if outcomes.n_classes else 0)


def _check_summary(summary: Summary, target: Target) -> None:
    names = set(score_names(target.task == "classify"))
    cards = summary.scores, summary.baseline, summary.intervals.scores
    _require(all(card.keys() == names for card in cards), "a score is missing")
    _require(summary.objective in names and summary.task == target.task, "scores suit no task")
    _require(0 <= summary.edits.new_classes < max(1, len(target.labels)), "class counts differ")


def _are_distinct(values: pl.Series) -> bool:
    return not values.has_nulls() and values.n_unique() == len(values)


def _are_below(codes: Ints, limit: int) -> bool:
    return bool(np.all((codes >= 0) & (codes < limit)))


def _require(holds: bool | np.bool_, fault: str) -> None:
    if not holds:
        raise ValueError(fault)
