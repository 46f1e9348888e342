"""Reasons to doubt a score, in words that say what to do."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import polars as pl

from nearkin.errors import listing
from nearkin.learn.leaks import given_away
from nearkin.learn.scores import SCORES, ScoreName
from nearkin.model.examples import Examples
from nearkin.model.target import Target
from nearkin.model.validation import Validation
from nearkin.wording import SCORE_NAMES

_LEAK = 0.9
_FEWEST_ROWS_FOR_LEAK = 20
_MOST_ROWS_FOR_LEAK = 50_000
_RARE_CLASS = 10


def about_score(validation: Validation, objective: ScoreName) -> Iterator[str]:
    score, name = SCORES[objective], SCORE_NAMES[objective]
    ours, trivial = validation.outcomes, validation.trivial
    lead = score.losses(trivial) - score.losses(ours)
    figures = f"{name} {score.of(ours):.4g} against {score.of(trivial):.4g}"
    # Rows in a group are right or wrong together, so the groups are the independent trials.
    members = np.unique(validation.groups, return_inverse=True)[1]
    noise = np.sqrt(np.sum(np.bincount(members, lead - lead.mean()) ** 2))
    if score.gain(ours) <= score.gain(trivial):
        yield f"The model does not beat the baseline ({figures}), so it has found no pattern."
    elif objective != "macro_f1" and lead.sum() < 2 * noise:
        yield f"The model's lead over the baseline ({figures}) is small enough to be chance."


def about_classes(examples: Examples, validation: Validation, labels: list[str]) -> Iterator[str]:
    spellings = defaultdict(list)
    for label in labels:
        spellings[label.casefold()].append(label)
    for alike in spellings.values():
        if len(alike) > 1:
            yield (
                f"The labels {listing(alike)} differ only by letter case, and are kept as separate "
                "classes. Spell them alike if they are one."
            )
    if not labels:
        return
    # Copies add no evidence, and a class that the split barely scored has no score either.
    distinct = np.unique(np.column_stack([examples.targets, examples.copies]), axis=0)[:, 0]
    scored = np.bincount(validation.outcomes.truth, minlength=len(labels))[: len(labels)]
    has_examples = np.bincount(distinct, minlength=len(labels)) >= _RARE_CLASS
    rare = np.flatnonzero(~has_examples | (scored < _RARE_CLASS / 2))
    if len(rare):
        yield (
            f"Too rare to score reliably: {listing(labels[code] for code in rare)}. A class needs "
            f"about {_RARE_CLASS} different rows; add rows or merge such classes."
        )


def about_new_labels(labels: list[str], target: Target) -> Iterator[str]:
    if new := labels[len(target.labels) :]:
        yield f"The model has no class {listing(new)}, so rows with such a label count as wrong."


def about_leaks(examples: Examples, target: str) -> Iterator[str]:
    for column in leaking_columns(examples):
        yield (
            f"The column {column!r} alone nearly gives {target!r} away. If it is not known at "
            f"the time of prediction, leave it out with --drop {column}."
        )


def leaking_columns(examples: Examples) -> list[str]:
    rows = np.arange(len(examples))
    if examples.features.width > 1:
        # A row's copy agrees with it in every column, which would make each look like a leak.
        rows = np.unique(examples.copies, return_index=True)[1]
    elif examples.surplus_copies and examples.features.dtypes != [pl.String]:
        return []
    rows = np.random.default_rng(0).permutation(rows)[:_MOST_ROWS_FOR_LEAK]
    if len(rows) < _FEWEST_ROWS_FOR_LEAK:
        return []
    return [
        values.name
        for values in examples.features[rows]
        if values.name not in examples.texts
        and given_away(
            values.rank("dense").fill_null(0).to_numpy(),
            examples.targets[rows],
            ordered=values.dtype != pl.String,
        )
        >= _LEAK
    ]
