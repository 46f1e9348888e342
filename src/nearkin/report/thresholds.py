"""What moving the threshold does, as curves and as the data behind the page's slider."""

import shlex
from typing import Any, NamedTuple, Self

import numpy as np

from nearkin.learn.arrays import Floats, Ints
from nearkin.learn.policy import Policy
from nearkin.model.state import State
from nearkin.report.drawing import FEW_CLASSES
from nearkin.report.phrases import printable


class Curve(NamedTuple):
    """Three rates at each threshold that any row reached, from 0 up."""

    name: str
    recall: Floats
    false_alarms: Floats
    precision: Floats

    @classmethod
    def of(cls, name: str, true_positives: Ints, false_positives: Ints) -> Self:
        reached = true_positives + false_positives > 0
        right, wrong = true_positives[reached], false_positives[reached]
        return cls(name, right / right[0], wrong / wrong[0], right / (right + wrong))


def positive_of_two(state: State) -> int | None:
    """The positive class, if validation knew just one other."""
    task = state.predictor.voters.task
    is_binary = task.exclusive and task.n_classes - state.summary.edits.new_classes == 2
    return task.policy.positive if is_binary else None


def curves_of(state: State) -> list[Curve]:
    """One for each class or, of very many, one for all their answers pooled."""
    if not (codes := _counted_classes(state)):
        return []
    counts, captions = state.held_out.threshold_counts, state.target.captions
    assert counts is not None
    right, wrong = counts.true_positives, counts.false_positives
    if len(codes) > FEW_CLASSES:
        pooled = right[codes].sum(axis=0), wrong[codes].sum(axis=0)
        return [Curve.of(f"all {len(codes):,} together", *pooled)]
    return [Curve.of(captions[code], right[code], wrong[code]) for code in codes]


def slider_data(state: State) -> dict[str, Any] | None:
    if not (codes := _counted_classes(state)):
        return None
    counts, target, task = (
        state.held_out.threshold_counts,
        state.target,
        state.predictor.voters.task,
    )
    assert counts is not None
    names, captions, policy = target.names, target.captions, task.policy
    # With more classes, a mistake's cost depends on the class that is answered instead.
    is_binary = positive_of_two(state) is not None
    scores = {each.label: each for each in state.summary.classes}

    def start(code: int) -> float:
        if len(own := task.label_thresholds):
            return float(own[code])
        if is_binary:
            return policy.threshold_of_two
        return (policy.positive == code and policy.threshold) or 0.5

    classes = [
        {
            "name": printable(captions[code]),
            "argument": printable(shlex.quote(names[code])),
            "start": start(code),
            "recall": scores[names[code]].recall,
            "precision": scores[names[code]].precision,
            "truePositives": counts.true_positives[code].tolist(),
            "falsePositives": counts.false_positives[code].tolist(),
        }
        for code in codes
    ]
    return {
        "thresholds": counts.thresholds.tolist(),
        "classes": classes,
        "first": codes.index(policy.positive) if policy.positive in codes else 0,
        "costs": (policy if is_binary else Policy()).costs_of_two,
        "arePooled": len(codes) > FEW_CLASSES,
    }


def _counted_classes(state: State) -> list[int]:
    """Those that some scored rows had and some had not. Of two, the positive one says it all."""
    if (counts := state.held_out.threshold_counts) is None:
        return []
    has_both = np.minimum(counts.true_positives[:, 0], counts.false_positives[:, 0]) > 0
    codes = state.target.order if (yes := positive_of_two(state)) is None else [yes]
    return [code for code in codes if code < len(has_both) and has_both[code]]
