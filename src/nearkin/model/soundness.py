"""Checking that the parts of a loaded model fit together, before any of them is used."""

import numpy as np
import polars as pl
from scipy.sparse import issparse

from nearkin.learn.arrays import Ints, are_classes
from nearkin.learn.scores import Outcomes
from nearkin.model.predictor import Predictor, View
from nearkin.model.record import Record
from nearkin.model.target import Target


def check_sound(
    predictor: Predictor, features: pl.DataFrame, ids: pl.Series, target: Target
) -> None:
    """Raise `ValueError` with the fault. A checksum cannot do this: anyone can write a new one."""
    voters, n_rows, n_classes = predictor.electorate, len(features), len(target.labels)
    targets, weights = voters.targets, voters.weights
    _require(targets.shape == weights.shape == (len(ids),) == (n_rows,), "row counts differ")
    _require(bool(np.all((weights > 0) & (weights < np.inf))), "a weight is out of range")
    _require(voters.n_classes == n_classes, "class counts differ")
    _require(are_classes(targets) == bool(n_classes), "the targets do not suit the task")
    in_range = (targets >= 0) & (targets < n_classes) if n_classes else np.isfinite(targets)
    _require(n_rows > 0 and bool(in_range.all()), "a target is out of range")
    _require(len(target.bin_names) == len(target.bins) + bool(target.bins), "bins lack names")
    _require(len(predictor.views) in (1, 2), "it needs one or two views")
    _require({len(each) for each in predictor.scope.series} <= {n_rows}, "row counts differ")
    for view in predictor.views:
        _check_view(view, features, n_classes)


def check_record(record: Record, inputs: pl.DataFrame, target: Target) -> None:
    _check_outcomes(record.calibration.outcomes, record.rows, target)
    _check_outcomes(record.among_copies.outcomes, record.copied_rows, target)
    _require(record.worst.schema == inputs.schema, "the worst rows have other columns")


def _check_outcomes(outcomes: Outcomes, rows: Ints, target: Target) -> None:
    arrays = [array for array in vars(outcomes).values() if isinstance(array, np.ndarray)]
    _require({array.shape for array in arrays} == {rows.shape}, "scored row counts differ")
    _require(all(np.isfinite(array).all() for array in arrays), "scores are wrong")
    _require(are_classes(outcomes.truth) == (target.task == "classify"), "scores suit no task")


def _check_view(view: View, features: pl.DataFrame, n_classes: int) -> None:
    rule, stored = view.rule, view.stored
    _require(rule.k > 0 and rule.bandwidth > 0 and 0 < view.part <= 1, "a setting is out of range")
    weights = rule.class_weights or (1.0,) * n_classes
    _require(len(weights) == n_classes and all(w > 0 for w in weights), "class weights are wrong")
    _require(bool(np.isfinite(stored.data if issparse(stored) else stored).all()), "NaN is stored")
    # Encoding one of the model's own rows tries out every encoder and the width that they give.
    encoded = view.space.points(features[:1])
    _require(
        stored.shape == (len(features), encoded.shape[1]), "the stored rows are the wrong size"
    )


def _require(holds: bool, fault: str) -> None:
    if not holds:
        raise ValueError(fault)
