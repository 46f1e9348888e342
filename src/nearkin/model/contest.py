"""The contest among distances: each gets its best rule, and the jury picks one or a blend."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Self

import numpy as np

from nearkin.learn.arrays import Matrix
from nearkin.learn.ballots import Ballots
from nearkin.learn.jury import Jury
from nearkin.learn.scores import SCORES, Score
from nearkin.learn.tuning import Verdict, first_level_with_best, judge, rules_to_try, try_rules
from nearkin.learn.votes import Rule, Vote, cast
from nearkin.model.examples import Examples
from nearkin.model.options import Choices, MetricName
from nearkin.model.predictor import View
from nearkin.model.spaces import Space, SpaceName

_HEAVIER_PARTS = (0.5, 0.7)
# A row is unfamiliar when its nearest neighbour is farther than for this share of the judges.
_FAMILIAR = 0.98


@dataclass(frozen=True)
class Curve:
    """A distance's best score before the jury at each k."""

    distance: SpaceName
    metric: MetricName
    ks: tuple[int, ...]
    scores: tuple[float, ...]


@dataclass(frozen=True)
class Contender(Verdict):
    """A distance at its best rule. `finish` fits it for good, and is called only if it wins."""

    vote: Vote
    rule: Rule
    curve: Curve
    reach: float
    finish: Callable[[], tuple[Space, Matrix]]

    def view(self, part: float = 1.0) -> View:
        return View(*self.finish(), self.rule, self.reach, part)


@dataclass(frozen=True)
class _Team(Verdict):
    members: tuple[Contender, ...]
    parts: tuple[float, ...]


@dataclass(frozen=True)
class Contest:
    examples: Examples
    choices: Choices
    jury: Jury
    score: Score
    rules: Sequence[Rule]

    @classmethod
    def of(cls, examples: Examples, choices: Choices, points: Matrix, metric: MetricName) -> Self:
        """A contest whose jury is sized for the ties among these points."""
        jury = examples.jury(choices)
        score = SCORES[choices.objective_for(bool(examples.n_classes))]
        rules = rules_to_try(jury, score, choices.k, choices.vote)
        return cls(examples, choices, jury.affordable(points, metric, rules[0].k), score, rules)

    def enter(self, space: Space, points: Matrix) -> Contender:
        """Enter a distance that was made without labels."""
        ballots = self.jury.ballots(points, space.metric, self.rules[0].k)
        return self._tuned(space, ballots, lambda: (space, points))

    def enter_learned(
        self, rehearsals: Iterable[Space], encoded: Matrix, finish: Callable[[], Space]
    ) -> Contender:
        """Enter a learned distance: one space for each of the jury's folds, taught without it."""
        spaces, k = list(rehearsals), self.rules[0].k
        ballots = [
            self.jury.ballots_in(fold, space.project(encoded), space.metric, k)
            for fold, space in zip(self.jury.folds, spaces, strict=True)
        ]

        def finish_and_store() -> tuple[Space, Matrix]:
            final = finish()
            return final, final.project(encoded)

        return self._tuned(spaces[0], Ballots.joined(ballots), finish_and_store)

    def winners(self, contenders: Sequence[Contender]) -> tuple[View, ...]:
        """The best distance, or the best two with their parts. Earlier ones win a level contest."""
        teams = [_Team(each.gain, each.losses, (each,), (1.0,)) for each in contenders]
        for pair in combinations(sorted(contenders, key=lambda each: -each.gain), 2):
            for heavier in _HEAVIER_PARTS:
                parts = heavier, round(1 - heavier, 2)
                verdict = judge(self.jury, [each.vote for each in pair], parts, self.score)
                teams.append(_Team(verdict.gain, verdict.losses, pair, parts))
        team = first_level_with_best(teams)
        return tuple(each.view(part) for each, part in zip(team.members, team.parts, strict=True))

    def _tuned(
        self, space: Space, ballots: Ballots, finish: Callable[[], tuple[Space, Matrix]]
    ) -> Contender:
        trials = list(try_rules(self.jury, ballots, self.rules, self.score))
        best = first_level_with_best(trials)
        by_k = {trial.rule.k: trial.score for trial in sorted(trials, key=lambda each: each.gain)}
        curve = Curve(space.name, space.metric, *zip(*sorted(by_k.items()), strict=True))
        vote, reach = cast(ballots, best.rule), _reach(ballots, space.metric)
        return Contender(best.gain, best.losses, vote, best.rule, curve, reach, finish)


def _reach(ballots: Ballots, metric: MetricName) -> float:
    """How far off a judge's nearest other row usually is. Copies and blank texts do not count."""
    apart = np.where(ballots.distances > 0, ballots.distances, np.inf)
    nearest = np.minimum.reduceat(apart, ballots.offsets[:-1])
    telling = nearest[nearest < (1 if metric == "cosine" else np.inf)]
    return float(np.quantile(telling, _FAMILIAR, method="higher")) if len(telling) else 0.0
