"""Reasons to doubt a score, in words that say what to do."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from nearkin.errors import listing
from nearkin.learn.scores import SCORES, Outcomes, ScoreName
from nearkin.model.examples import Examples
from nearkin.model.exams import Results
from nearkin.model.leakage import Leak, independent_rows
from nearkin.model.target import Target
from nearkin.model.validation import Validation
from nearkin.wording import SCORE_NAMES, counted

_RARE_CLASS = 10
_FEWEST_GROUPS = 5

NOT_SCORED, NO_PREDICTION = "were not scored", "have no prediction"
STALE = (
    "Since it was validated, the model has gained a class or had a tenth of its rows edited. Its "
    "scores, confidence and coverage may no longer hold. Train it again on the corrected data."
)


def about_gained(new: list[str], old: list[str]) -> Iterator[str]:
    """A slip in a label makes a class as surely as a new label does."""
    if new:
        yield f"The model has gained the class {listing(new)}, beside {listing(old)}."


def about_outvoted(labels: list[str], k: int) -> Iterator[str]:
    if labels:
        yield (
            f"The new class {listing(labels)} has too few rows to win a vote among {k:,} "
            "neighbours, even for its own rows. Add more, or train with --vote distance."
        )


def about_score(validation: Validation, objective: ScoreName) -> Iterator[str]:
    score, ours = SCORES[objective], validation.outcomes
    if objective == "r2" and np.ptp(ours.truth) == 0:
        yield "The scored rows all have the same target, so R² means nothing. Go by RMSE and MAE."
        return
    # Groups of one class each can make the training rows' commonest class the wrong one every time.
    trivial = max(validation.trivial, Outcomes.trivial(ours.truth, ours.truth), key=score.gain)
    lead = score.losses(trivial) - score.losses(ours)
    figures = f"{SCORE_NAMES[objective]} {score.of(ours):.4g} against {score.of(trivial):.4g}"
    # Rows in a group are right or wrong together, so the groups are the independent trials.
    groups, members = np.unique(validation.groups, return_inverse=True)
    noise = np.sqrt(np.sum(np.bincount(members, lead - lead.mean()) ** 2))
    if score.gain(ours) <= score.gain(trivial):
        yield f"The model does not beat the baseline of one constant answer ({figures})."
    elif objective != "macro_f1" and lead.sum() < 2 * noise:
        yield f"The model's lead over the baseline ({figures}) is small enough to be chance."
    if len(groups) < _FEWEST_GROUPS:
        yield (
            f"The score rests on {counted(len(groups), 'independent row or group')}, too few to "
            "trust it or its interval."
        )


def about_unanswered(count: int, fate: str) -> Iterator[str]:
    if count:
        yield f"Rows with no eligible neighbour under --same or --before {fate}: {count:,}."


def about_groups(examples: Examples) -> Iterator[str]:
    if examples.groups is not None and np.bincount(examples.groups).max() > 0.8 * len(examples):
        yield "One --group holds most of the rows, which leaves little to tune and score on."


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
    sizes = np.bincount(examples.targets[independent_rows(examples)], minlength=len(labels))
    scored = np.bincount(validation.outcomes.truth, minlength=len(labels))[: len(labels)]
    if len(rare := np.flatnonzero((sizes < _RARE_CLASS) | (scored < _RARE_CLASS / 2))):
        yield (
            f"Too rare to score reliably: {listing(labels[code] for code in rare)}. A class needs "
            f"about {_RARE_CLASS} different rows, half of them among those scored. Add rows, or "
            "merge such classes."
        )
    predicted = np.bincount(validation.outcomes.predicted, minlength=len(labels))[: len(labels)]
    if len(missed := np.flatnonzero((predicted == 0) & (scored >= _RARE_CLASS))):
        yield (
            f"In validation the model never predicted {listing(labels[code] for code in missed)}. "
            "If rare classes matter, tune for them with --objective balanced_accuracy."
        )


def about_new_labels(labels: list[str], target: Target) -> Iterator[str]:
    if new := labels[len(target.labels) :]:
        yield f"The model has no class {listing(new)}, so rows with such a label count as wrong."


def about_near_copies(examples: Examples, results: Results, objective: ScoreName) -> Iterator[str]:
    if examples.near_copies is None:
        return
    surplus = len(np.unique(examples.copies)) - len(np.unique(examples.near_copies))
    found = f"{surplus:,} rows are near-copies of others, which makes them easy to predict."
    if results.on_new_rows and results.with_copies:
        new, alike = (SCORES[objective].of(e) for e in (results.on_new_rows, results.with_copies))
        found += (
            f" {SCORE_NAMES[objective].capitalize()} is {new:.4g} on new rows, and {alike:.4g} "
            "where a near-copy is stored."
        )
    yield f"{found} If a column says which rows belong together, give it as --group."


def about_leaks(leaks: list[Leak], target: str) -> Iterator[str]:
    for leak in leaks:
        column = leak.column
        cause = f"The column {column!r} alone nearly gives {target!r} away"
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
