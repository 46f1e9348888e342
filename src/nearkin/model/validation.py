"""The honest score: the whole of fitting is repeated without the rows that it is scored on."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from nearkin.errors import NearkinError
from nearkin.learn.arrays import Ints, Targets
from nearkin.learn.jury import NO_NEIGHBORS
from nearkin.learn.scores import Outcomes
from nearkin.learn.splits import Fold, forward_folds, grouped_folds
from nearkin.model.examples import Examples, copy_codes, count_copies
from nearkin.model.fitting import fit
from nearkin.model.options import Choices
from nearkin.model.predictor import Predictor
from nearkin.model.summary import Split, SplitKind

_FOLDS = 5
# Above this, one fold is thousands of rows, and four more fits would buy little precision.
_MOST_ROWS_FOR_FOLDS = 10_000
_MOST_HELD_OUT = 50_000
# Copies are common, and earn a second score, when at least this share of the rows is surplus.
_COMMON_COPIES = 0.02


@dataclass(frozen=True)
class Plan:
    kind: SplitKind
    description: str
    folds: list[Fold]

    @classmethod
    def of(cls, examples: Examples, choices: Choices) -> Self:
        small = len(examples) <= _MOST_ROWS_FOR_FOLDS
        n_parts = max(_FOLDS, len(examples) // _MOST_HELD_OUT)
        if examples.times is not None:
            n_folds, tested = (_FOLDS, 0.5) if small else (1, 1 / n_parts)
            if not (folds := forward_folds(examples.times, n_folds, tested)):
                raise NearkinError("Every row has the same --time, so there is no future to score.")
            steps = f" in {len(folds)} steps" if len(folds) > 1 else ""
            return cls("time", f"the latest rows, predicted from earlier ones{steps}", folds)

        groups = splittable_groups(examples, choices)
        folds = grouped_folds(groups, examples.targets, n_parts, choices.seed)
        whole = ["each group"] * (examples.groups is not None)
        if choices.copies == "together":
            whole += ["copies"] * (examples.surplus_copies > 0)
            whole += ["near-copies"] * (examples.near_copies is not None)
        kept = f", with {' and '.join(whole)} kept together" if whole else ""
        if small:
            return cls("folds", f"{len(folds)} random folds{kept}", folds)
        # Uneven groups can leave one fold with most of the rows, and too few to train on.
        fold = min(folds, key=lambda fold: abs(len(fold.test) - len(examples) / n_parts))
        return cls("held_out", f"a random held-out part{kept}", [fold])


@dataclass(frozen=True)
class Sitting:
    """The outcomes of a fold's `rows` that had a neighbour, and the baseline's.

    `with_copies` holds the same rows' outcomes when every other row, copies too, is there to vote.
    """

    rows: Ints
    outcomes: Outcomes
    trivial: Outcomes
    with_copies: Outcomes | None
    crossing_copies: int


def sit(examples: Examples, choices: Choices, fold: Fold) -> Sitting | None:
    seen, held_out = examples.take(fold.train), examples.take(fold.test)
    if not len(able := np.flatnonzero(seen.scope.has_neighbors(held_out.inputs))):
        return None
    predictor, unseen = fit(seen, choices).predictor, held_out.take(able)
    with_copies = None
    if has_two_scores(examples) and choices.copies == "together":
        whole = predictor.with_examples(held_out)
        with_copies = whole.outcomes(unseen.inputs, unseen.targets, len(seen) + able)
    return Sitting(
        fold.test[able],
        predictor.outcomes(unseen.inputs, unseen.targets),
        Outcomes.trivial(unseen.targets, seen.targets),
        with_copies,
        int(np.isin(unseen.copies, seen.copies).sum()),
    )


@dataclass(frozen=True)
class Validation:
    """Outcomes on rows that fitting never saw, with the baseline's, and each row's group.

    `rows` are their places among the examples, or among the test rows if that is what they are.
    `with_copies` has the same rows' outcomes when their copies are there to vote.
    """

    split: Split
    rows: Ints
    groups: Ints
    outcomes: Outcomes
    trivial: Outcomes
    with_copies: Outcomes | None = None

    @classmethod
    def of(
        cls, plan: Plan, results: list[Sitting | None], examples: Examples, choices: Choices
    ) -> Self:
        if not (sittings := [each for each in results if each]):
            raise NearkinError(NO_NEIGHBORS)
        rows = np.concatenate([each.rows for each in sittings])
        unanswered = sum(len(fold.test) for fold in plan.folds) - len(rows)
        crossing = sum(each.crossing_copies for each in sittings)
        with_copies = [each.with_copies for each in sittings if each.with_copies]
        return cls(
            Split(plan.kind, plan.description, len(rows), crossing, unanswered),
            rows,
            examples.kept_together(choices.copies)[rows],
            Outcomes.joined([each.outcomes for each in sittings]),
            Outcomes.joined([each.trivial for each in sittings]),
            Outcomes.joined(with_copies) if with_copies else None,
        )


def validate_on(
    features: pl.DataFrame, truth: Targets, predictor: Predictor, stored: pl.DataFrame
) -> Validation:
    """Score a finished predictor on rows from elsewhere."""
    if not len(rows := np.flatnonzero(predictor.scope.has_neighbors(features))):
        raise NearkinError("Under --same or --before, no row has a neighbour, so none is scored.")
    unanswered, features, truth = len(truth) - len(rows), features[rows], truth[rows]
    return Validation(
        Split("test", "the test data", len(rows), count_copies(features, stored), unanswered),
        rows,
        copy_codes(features),
        predictor.outcomes(features, truth),
        Outcomes.trivial(truth, predictor.electorate.targets),
    )


def has_two_scores(examples: Examples) -> bool:
    """Whether new rows and rows like these, copies and all, are worth scoring apart."""
    split_at_random = examples.groups is None and examples.times is None
    common = examples.surplus_copies >= _COMMON_COPIES * len(examples)
    common |= examples.near_copies is not None
    return split_at_random and common and len(examples) - examples.surplus_copies > 1


def splittable_groups(examples: Examples, choices: Choices) -> Ints:
    groups = examples.kept_together(choices.copies)
    if (groups == groups[0]).all():
        raise NearkinError(_why_unsplittable(examples))
    return groups


def _why_unsplittable(examples: Examples) -> str:
    if examples.groups is None:
        return "Every row has the same features, so nothing tells them apart. Add columns or rows."
    if len(np.unique(examples.groups)) == 1:
        return "Every row is in the same --group, so none can be held out. Choose another column."
    return (
        "Copies of rows link every --group to the others, so none can be held out. "
        "Give --copies ignore to keep only the groups together."
    )
