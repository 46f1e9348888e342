"""Choosing k and the vote from one search: the neighbours at the largest k score every rule."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from nearkin.learn.arrays import Floats
from nearkin.learn.inner_cv import InnerCV
from nearkin.learn.neighborhoods import Neighborhoods
from nearkin.learn.outcomes import Outcomes
from nearkin.learn.scores import Score
from nearkin.learn.voters import Voters
from nearkin.learn.voting import Rule, Vote, VoteName

_KS = (100, 70, 50, 40, 30, 20, 15, 10, 7, 5, 4, 3, 2, 1)
# From the flattest vote to the one that leans hardest on the nearest rows.
_VOTES: tuple[tuple[VoteName, float], ...] = (
    ("uniform", 0.5),
    ("distance", 0.5),
    ("gaussian", 0.5),
    ("gaussian", 0.33),
    ("gaussian", 0.22),
    ("gaussian", 0.15),
)
# A class weighs its size to the minus this power: 0 leaves the vote alone, 1 balances it.
_BALANCE_POWERS = (0.0, 0.35, 0.7, 1.0)
# Two settings are level when they differ by less than this many standard errors of the difference.
_LEVEL_ERRORS = 0.25
# A race drops what is behind by more than this many.
_CLEAR_ERRORS = 2
# This share of the loss is given up for a vote of fewer rows. Set on benchmarks/accuracy.py.
_NEGLIGIBLE = 0.003
# A reader can take in this many, and validation would go lower mostly by luck.
_FEW_VOTERS = 10

# How much the Brier score counts beside a coarse one, such as the error rate. See `_scored`.
_BRIER_WEIGHT = 2


@dataclass(frozen=True)
class CVScore:
    """How a setting did on the validation rows. A higher gain is better."""

    gain: float
    losses: Floats


@dataclass(frozen=True)
class Trial(CVScore):
    rule: Rule
    score: float


Scored = TypeVar("Scored", bound=CVScore)


def rules_to_try(cv: InnerCV, score: Score, k: int | None, vote: VoteName | None) -> list[Rule]:
    """Every rule that the fixed settings leave open, the smoothest first."""
    # A vote that takes in much of the data is no longer a neighbourhood, and drowns rare classes.
    largest = min(2.5 * len(cv.copies) ** 0.5, cv.largest_k)
    ks = [k] if k else [size for size in _KS if size <= largest]
    votes = [(name, bandwidth) for name, bandwidth in _VOTES if vote in (None, name)]
    return [
        Rule(size, name, bandwidth, weights)
        for size in ks
        for name, bandwidth in votes
        for weights in _class_weights(cv.voters, score)
    ]


def rough(rules: Sequence[Rule]) -> list[Rule]:
    """Every other k from the largest, under every other vote."""
    ks = list(dict.fromkeys(rule.k for rule in rules))[::2]
    votes = list(dict.fromkeys((rule.vote, rule.bandwidth) for rule in rules))[::2]
    return [rule for rule in rules if rule.k in ks and (rule.vote, rule.bandwidth) in votes]


def one_step_fewer(own: Rule, rules: Sequence[Rule]) -> list[Rule]:
    """Those with the next smaller k and a vote that is no sharper, unless `own` has few already."""
    k = max((rule.k for rule in rules if _FEW_VOTERS <= rule.k < own.k), default=0)
    fewer = [rule for rule in rules if (rule.k, rule.class_weights) == (k, own.class_weights)]
    return fewer[: fewer.index(replace(own, k=k)) + 1] if fewer else []


def _class_weights(voters: Voters, score: Score) -> list[tuple[float, ...] | None]:
    if not score.balanced:
        return [None]
    sizes = np.bincount(voters.targets, voters.weights, voters.task.n_classes)
    ratios = sizes.max() / np.where(sizes > 0, sizes, sizes.max())
    return [tuple((ratios**power).tolist()) if power else None for power in _BALANCE_POWERS]


def try_rules(
    cv: InnerCV, found: Neighborhoods, rules: Sequence[Rule], score: Score
) -> Iterator[Trial]:
    """Score each rule, in falling order of k, through the vote that will make the predictions."""
    for rule, vote in zip(rules, Vote.under_each(found, rules), strict=True):
        result, outcomes = _scored(cv, cv.voters.predict([vote]), score)
        yield Trial(result.gain, result.losses, rule, score.of(outcomes))


def try_blend(cv: InnerCV, votes: Sequence[Vote], parts: Sequence[float], score: Score) -> CVScore:
    return _scored(cv, cv.voters.predict(votes, parts), score)[0]


def _scored(cv: InnerCV, values: Floats, score: Score) -> tuple[CVScore, Outcomes]:
    outcomes = (task := cv.voters.task).outcomes(cv.truth, values)
    if not score.coarse:
        return CVScore(score.gain(outcomes), score.losses(outcomes)), outcomes
    # A few lucky rows can decide such a score. Brier's also counts how near each row came, which
    # makes for a steadier choice. Costs come in any unit, so theirs is taken out.
    unit = max((cost for *_, cost in task.policy.costs), default=1) or 1
    losses = score.losses(outcomes) / unit + _BRIER_WEIGHT * task.squared_errors(outcomes)
    return CVScore(-float(losses.mean()), losses), outcomes


def simplest_best(entries: Sequence[Scored]) -> Scored:
    """The first entry that validation cannot tell from the best. Put the simplest first."""
    best = max(entries, key=lambda each: each.gain)
    return next(each for each in entries if each is best or _are_level(each, best))


def is_as_good(one: CVScore, other: CVScore) -> bool:
    """Whether it gains as much, or falls short by too little to matter, however surely."""
    excess, _ = _excess(one, other)
    return one.gain >= other.gain or 0 <= excess <= _NEGLIGIBLE * abs(other.losses.mean())


def is_clearly_behind(one: CVScore, best: CVScore) -> bool:
    excess, error = _excess(one, best)
    return excess > _CLEAR_ERRORS * error


def _are_level(one: CVScore, best: CVScore) -> bool:
    excess, error = _excess(one, best)
    # Macro F1 is no mean of losses, so a lower mean loss does not make up for a lower gain.
    return abs(excess) <= _LEVEL_ERRORS * error or one.gain == best.gain


def _excess(one: CVScore, other: CVScore) -> tuple[float, float]:
    """By how much its mean loss is higher, and the standard error of that."""
    # The same rows scored both, so the row-by-row difference has far less noise than either score.
    excess = one.losses - other.losses
    return float(excess.mean()), float(excess.std() / np.sqrt(len(excess)))
