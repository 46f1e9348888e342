"""Choosing k and the vote from one search: ballots at the largest k score every rule."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from nearkin.learn.arrays import Floats
from nearkin.learn.ballots import Ballots
from nearkin.learn.electorate import Electorate
from nearkin.learn.jury import Jury
from nearkin.learn.scores import SCORES, Outcomes, Score
from nearkin.learn.votes import Rule, Vote, VoteName, cast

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

# For accuracy: how much the Brier score counts beside the error rate. See `_hear`.
_BRIER_WEIGHT = 2


@dataclass(frozen=True)
class Verdict:
    """How a setting did before the jury. A higher gain is better."""

    gain: float
    losses: Floats


@dataclass(frozen=True)
class Trial(Verdict):
    rule: Rule
    score: float


Judged = TypeVar("Judged", bound=Verdict)


def rules_to_try(jury: Jury, score: Score, k: int | None, vote: VoteName | None) -> list[Rule]:
    """Every rule that the fixed settings leave open, the smoothest first."""
    # A vote that takes in much of the data is no longer a neighbourhood, and drowns rare classes.
    largest = min(2.5 * len(jury.copies) ** 0.5, jury.largest_k)
    ks = [k] if k else [size for size in _KS if size <= largest]
    votes = [(name, bandwidth) for name, bandwidth in _VOTES if vote in (None, name)]
    return [
        Rule(size, name, bandwidth, weights)
        for size in ks
        for name, bandwidth in votes
        for weights in _class_weights(jury.electorate, score)
    ]


def _class_weights(electorate: Electorate, score: Score) -> list[tuple[float, ...] | None]:
    if not score.balanced:
        return [None]
    sizes = np.bincount(electorate.targets, electorate.weights, electorate.n_classes)
    ratios = sizes.max() / np.where(sizes > 0, sizes, sizes.max())
    return [tuple((ratios**power).tolist()) if power else None for power in _BALANCE_POWERS]


def try_rules(jury: Jury, ballots: Ballots, rules: Sequence[Rule], score: Score) -> Iterator[Trial]:
    """Score each rule, in falling order of k, through the vote that will make the predictions."""
    for rule in rules:
        vote = cast(ballots, rule)
        ballots = vote.ballots
        verdict, outcomes = _hear(jury, jury.electorate.answers([vote]), score)
        yield Trial(verdict.gain, verdict.losses, rule, score.of(outcomes))


def judge(jury: Jury, votes: Sequence[Vote], parts: Sequence[float], score: Score) -> Verdict:
    return _hear(jury, jury.electorate.answers(votes, parts), score)[0]


def _hear(jury: Jury, answers: Floats, score: Score) -> tuple[Verdict, Outcomes]:
    outcomes = Outcomes.of(jury.truth, answers)
    if score is not SCORES["accuracy"]:
        return Verdict(score.gain(outcomes), score.losses(outcomes)), outcomes
    # Accuracy moves only when a row crosses over, so a few lucky rows can decide it. Brier's score
    # also counts how near each row came, which makes for a steadier choice.
    brier = 1 - 2 * outcomes.true_share + np.vecdot(answers, answers)
    losses = score.losses(outcomes) + _BRIER_WEIGHT * brier
    return Verdict(-float(losses.mean()), losses), outcomes


def first_level_with_best(judged: Sequence[Judged]) -> Judged:
    """The first entry that the jury cannot tell from the best. Put the preferred ones first."""
    best = max(judged, key=lambda each: each.gain)
    return next(each for each in judged if each is best or _are_level(each, best))


def _are_level(one: Verdict, best: Verdict) -> bool:
    # The same rows judged both, so the row-by-row difference has far less noise than either score.
    excess = one.losses - best.losses
    error = excess.std() / np.sqrt(len(excess))
    # Macro F1 is no mean of losses, so a lower mean loss does not make up for a lower gain.
    return bool(abs(excess.mean()) <= _LEVEL_ERRORS * error) or one.gain == best.gain
