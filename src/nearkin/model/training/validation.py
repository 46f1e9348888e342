"""The honest score: the whole of fitting is repeated without the rows that it is scored on."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from nearkin.errors import NearkinError
from nearkin.learn.arrays import Ints
from nearkin.learn.inner_cv import NO_NEIGHBORS
from nearkin.learn.outcomes import Outcomes
from nearkin.learn.splits import Fold, forward_folds, grouped_folds
from nearkin.model.dataset import LabelledDataset
from nearkin.model.held_out import LeadingVoters
from nearkin.model.options import FitOptions
from nearkin.model.prediction.evaluation import Validation
from nearkin.model.summary import Split, SplitKind
from nearkin.model.training.fitting import ROWS_TO_VALIDATE_LEARNING, fit
from nearkin.model.training.mistakes import voters_of_worst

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
    def of(cls, dataset: LabelledDataset, options: FitOptions) -> Self:
        small = len(dataset) <= _MOST_ROWS_FOR_FOLDS
        n_parts = max(_FOLDS, len(dataset) // _MOST_HELD_OUT)
        if dataset.times is not None:
            n_folds, tested = (_FOLDS, 0.5) if small else (1, 1 / n_parts)
            if not (folds := forward_folds(dataset.times, n_folds, tested)):
                raise NearkinError("Every row has the same --time, so there is no future to score.")
            steps = f" in {len(folds)} steps" if len(folds) > 1 else ""
            return cls("time", f"the latest rows, predicted from earlier ones{steps}", folds)

        groups = splittable_groups(dataset, options)
        folds = grouped_folds(groups, dataset.task, dataset.targets, n_parts, options.seed)
        whole = ["each group"] * (dataset.groups is not None)
        if options.copies == "together":
            whole += ["copies"] * (dataset.surplus_copies > 0)
            whole += ["near-copies"] * (dataset.near_copies is not None)
        kept = f", with {' and '.join(whole)} kept together" if whole else ""
        if small:
            return cls("folds", f"{len(folds)} random folds{kept}", folds)
        # Uneven groups can leave one fold with most of the rows, and too few to train on.
        fold = min(folds, key=lambda fold: abs(len(fold.test) - len(dataset) / n_parts))
        return cls("held_out", f"a random held-out part{kept}", [fold])


@dataclass(frozen=True)
class FoldResult:
    """The outcomes of a fold's `rows` that had a neighbour, and the baseline's.

    `with_copies` holds the same rows' outcomes when every other row, copies too, is there to vote.
    """

    rows: Ints
    outcomes: Outcomes
    baseline: Outcomes
    with_copies: Outcomes | None
    crossing_copies: int
    voters: LeadingVoters


def score_fold(dataset: LabelledDataset, options: FitOptions, fold: Fold) -> FoldResult | None:
    seen, held_out = dataset.take(fold.train), dataset.take(fold.test)
    if not len(able := np.flatnonzero(seen.scope.has_neighbors(held_out.inputs))):
        return None
    predictor, unseen = fit(seen, options, ROWS_TO_VALIDATE_LEARNING).predictor, held_out.take(able)
    with_copies = None
    if has_two_scores(dataset) and options.copies == "together":
        whole = predictor.plus(held_out.inputs, held_out.targets, held_out.weights)
        with_copies = whole.outcomes(unseen.inputs, unseen.targets, len(seen) + able)
    outcomes = predictor.outcomes(unseen.inputs, unseen.targets)
    return FoldResult(
        fold.test[able],
        outcomes,
        dataset.task.baseline(unseen.targets, seen.targets),
        with_copies,
        int(np.isin(unseen.copies, seen.copies).sum()),
        voters_of_worst(predictor, unseen.inputs, outcomes, fold.train),
    )


def joined(
    plan: Plan, results: list[FoldResult | None], dataset: LabelledDataset, options: FitOptions
) -> Validation:
    if not (scored := [each for each in results if each]):
        raise NearkinError(NO_NEIGHBORS)
    rows = np.concatenate([each.rows for each in scored])
    unanswered = sum(len(fold.test) for fold in plan.folds) - len(rows)
    crossing = sum(each.crossing_copies for each in scored)
    with_copies = [each.with_copies for each in scored if each.with_copies]
    return Validation(
        Split(plan.kind, plan.description, len(rows), crossing, unanswered),
        rows,
        dataset.kept_together(options.copies)[rows],
        Outcomes.joined([each.outcomes for each in scored]),
        Outcomes.joined([each.baseline for each in scored]),
        Outcomes.joined(with_copies) if with_copies else None,
        LeadingVoters.joined([each.voters for each in scored]),
    )


def has_two_scores(dataset: LabelledDataset) -> bool:
    """Whether new rows and rows like these, copies and all, are worth scoring apart."""
    split_at_random = dataset.groups is None and dataset.times is None
    common = dataset.surplus_copies >= _COMMON_COPIES * len(dataset)
    common |= dataset.near_copies is not None
    return split_at_random and common and len(dataset) - dataset.surplus_copies > 1


def splittable_groups(dataset: LabelledDataset, options: FitOptions) -> Ints:
    groups = dataset.kept_together(options.copies)
    if (groups == groups[0]).all():
        raise NearkinError(_why_unsplittable(dataset))
    return groups


def _why_unsplittable(dataset: LabelledDataset) -> str:
    if dataset.groups is None:
        return "Every row has the same features, so nothing tells them apart. Add columns or rows."
    if len(np.unique(dataset.groups)) == 1:
        return "Every row is in the same --group, so none can be held out. Choose another column."
    return (
        "Copies of rows link every --group to the others, so none can be held out. "
        "Give --copies ignore to keep only the groups together."
    )
