"""Reasons to doubt a score, in words that say what to do."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from nearkin.errors import listing
from nearkin.learn.scores import ScoreName
from nearkin.learn.tasks import Task
from nearkin.model.dataset import LabelledDataset
from nearkin.model.prediction.evaluation import Validation
from nearkin.model.targets import Target
from nearkin.model.targets.label_sets import likely_separator, split
from nearkin.model.training.leakage import Leak, independent_rows
from nearkin.model.training.scoring import Results
from nearkin.wording import SCORE_NAMES, counted

_RARE_CLASS = 10
_FEWEST_GROUPS = 5
# A class is hardly predicted when that happens for less than this share of its number of rows.
_HARDLY = 0.2


def about_score(validation: Validation, task: Task, objective: ScoreName) -> Iterator[str]:
    if task.policy.costs or task.policy.threshold:  # These give up accuracy on purpose.
        objective = "cost" if task.policy.costs else "roc_auc"
    score, ours = task.score(objective), validation.outcomes
    if objective == "r2" and np.ptp(ours.truth) == 0:
        yield "The scored rows all have the same target, so R² means nothing. Go by RMSE and MAE."
        return
    # Groups of one class each can make the training rows' commonest class the wrong one every time.
    constant = max(validation.baseline, task.baseline(ours.truth, ours.truth), key=score.gain)
    lead = score.losses(constant) - score.losses(ours)
    figures = f"{SCORE_NAMES[objective]} {score.of(ours):.4g} against {score.of(constant):.4g}"
    if constant is not validation.baseline:
        figures += ", for the constant that suits the scored rows best"
    # Rows in a group are right or wrong together, so the groups are the independent trials.
    groups, members = np.unique(validation.groups, return_inverse=True)
    noise = np.sqrt(np.sum(np.bincount(members, lead - lead.mean()) ** 2))
    if score.gain(ours) <= score.gain(constant):
        yield f"The model does not beat the baseline of one constant answer ({figures})."
    elif (score.is_mean or objective != "macro_f1") and lead.sum() < 2 * noise:
        yield f"The model's lead over the baseline ({figures}) is small enough to be chance."
    if len(groups) < _FEWEST_GROUPS:
        yield (
            f"The score rests on {counted(len(groups), 'independent row or group')}, too few to "
            "trust it or its interval."
        )


def about_groups(dataset: LabelledDataset) -> Iterator[str]:
    if dataset.groups is not None and np.bincount(dataset.groups).max() > 0.8 * len(dataset):
        yield "One --group holds most of the rows, which leaves little to tune and score on."


def about_labels(labels: list[str], task: Task) -> Iterator[str]:
    if separator := likely_separator(labels):
        joined = listing((label for label in labels if len(split(label, separator)) > 1), most=2)
        fate = (
            f"Each combination is now one of {len(labels):,} classes"
            if task.exclusive
            else "Each is now one"
        )
        yield (
            f"{joined} may each hold several labels. {fate}. To predict each label on its own, "
            f"give --multi-label {separator!r}."
        )
    spellings = defaultdict(list)
    for label in labels:
        spellings[label.casefold()].append(label)
    for alike in spellings.values():
        if len(alike) > 1:
            yield (
                f"The labels {listing(alike)} differ only by letter case, and are kept as separate "
                "classes. Spell them alike if they are one."
            )


def about_classes(
    dataset: LabelledDataset, validation: Validation, target: Target
) -> Iterator[str]:
    task, outcomes, labels = dataset.task, validation.outcomes, target.names
    sizes = task.sizes(dataset.targets[independent_rows(dataset)])
    scored, predicted = (
        task.members(each).sum(axis=0)[: len(labels)]
        for each in (outcomes.truth, outcomes.predicted)
    )
    if len(rare := np.flatnonzero((sizes < _RARE_CLASS) | (scored < _RARE_CLASS / 2))):
        yield (
            f"Too rare to score reliably: {listing(labels[code] for code in rare)}. A class needs "
            f"about {_RARE_CLASS} different rows, half of them among those scored. Add rows, or "
            "merge such classes."
        )
    if len(missed := np.flatnonzero((predicted < _HARDLY * scored) & (scored >= _RARE_CLASS))):
        how = "hardly ever" if predicted[missed].any() else "never"
        first, usual = labels[missed[0]], labels[predicted.argmax()]
        remedy = f"lower its threshold, as in --positive {first!r} with --threshold 0.1"
        if task.exclusive:
            remedy = (
                "tune for rare classes with --objective balanced_accuracy, or say what a miss "
                f"costs, as in --cost {first!r} {usual!r} 5"
            )
        yield (
            f"In validation the model {how} predicted {listing(labels[code] for code in missed)}: "
            f"{counted(int(predicted[missed].sum()), 'time')}, for {scored[missed].sum():,} such "
            f"rows. If that matters, {remedy}."
        )


def about_near_copies(
    dataset: LabelledDataset, results: Results, objective: ScoreName
) -> Iterator[str]:
    if dataset.near_copies is None:
        return
    surplus = len(np.unique(dataset.copies)) - len(np.unique(dataset.near_copies))
    found = f"{surplus:,} rows are near-copies of others, which makes them easy to predict."
    if results.on_new_rows and results.with_copies:
        new, alike = map(
            dataset.task.score(objective).of, (results.on_new_rows, results.with_copies)
        )
        found += (
            f" {SCORE_NAMES[objective].capitalize()} is {new:.4g} on new rows, and {alike:.4g} "
            "where a near-copy is stored."
        )
    yield f"{found} If a column says which rows belong together, give it as --group."


def about_leaks(leaks: list[Leak], target: str) -> Iterator[str]:
    for leak in leaks:
        column = leak.column if leak.column.isidentifier() else repr(leak.column)
        cause = f"The column {leak.column!r} alone nearly gives {target!r} away"
        if not leak.is_feature:
            cause += (
                ", and though it is not used, the other columns show which rows are alike in it"
            )
        drop = f"If it is not known at the time of prediction, leave it out with --drop {column}."
        remedies = {
            "drop": drop,
            "drop or group": f"If it numbers patients or the like, give --group {column}. {drop}",
            "group": "Rows that share a value vouch for each other. For the score on new values, "
            f"give --group {column}.",
            "time": "Rows of about the same date vouch for each other. For the score on later "
            f"rows, give --time {column}.",
        }
        yield f"{cause}. {remedies[leak.remedy]}"
