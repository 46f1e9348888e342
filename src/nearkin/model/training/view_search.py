"""Choosing the views: each candidate distance gets its best rule, and one or a blend is kept."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Self, TypeAlias

import numpy as np

from nearkin.encode.text import TermCounter
from nearkin.learn.arrays import Matrix
from nearkin.learn.inner_cv import InnerCV
from nearkin.learn.neighborhoods import Neighborhoods
from nearkin.learn.policy import Policy
from nearkin.learn.scores import Score
from nearkin.learn.tasks import Task, Trials
from nearkin.learn.transforms.transform import Transform
from nearkin.learn.tuning import (
    CVScore,
    is_as_good,
    is_clearly_behind,
    one_step_fewer,
    rough,
    rules_to_try,
    simplest_best,
    try_blend,
    try_rules,
)
from nearkin.learn.voting import Rule, Vote
from nearkin.model.dataset import LabelledDataset
from nearkin.model.options import FitOptions, MetricName
from nearkin.model.predictor import View, in_radii
from nearkin.model.summary import Curve
from nearkin.model.table_index import Space, TableIndex

_BLENDS = ((0.5, 0.5), (0.7, 0.3))
# A row is unfamiliar when its nearest neighbour is farther than for this share of validation rows.
_FAMILIAR = 0.98
# Set on the half of benchmarks/accuracy.py that benchmarks/suite.py marks.
_FEWEST_ROWS_TO_RACE, _FEWEST_OF_A_CLASS_TO_RACE = 100, 20
# On a larger share of the validation rows, a race would save less than it costs.
_MOST_ROWS_TO_RACE, _LARGEST_SAMPLE = 1000, 0.35
_MOST_ROWS_TO_COMPARE = 2000

_Search: TypeAlias = Callable[[InnerCV, int], Neighborhoods]
"""Each validation row's k nearest, under a distance that its label had no part in."""


@dataclass(frozen=True)
class Candidate(CVScore):
    """A distance at its best rule. `finish` fits it for good, and is called only if it is kept."""

    vote: Vote
    rule: Rule
    curve: Curve
    familiar_radius: float
    search: _Search
    finish: Callable[[], TableIndex]

    @property
    def is_dropped(self) -> bool:
        return self.curve.is_dropped

    def under_each(self, rules: Sequence[Rule]) -> Iterator[Self]:
        """Voting by rules of no larger k. Its gain and losses remain those of the old one."""
        for rule, vote in zip(rules, Vote.under_each(self.vote.neighborhoods, rules), strict=True):
            yield replace(self, rule=rule, vote=vote)

    def view(self, part: float = 1.0) -> View:
        return View(self.curve.distance, self.finish(), self.rule, self.familiar_radius, part)


Contender: TypeAlias = Callable[["ViewSearch"], Candidate]
"""Scores a distance on a search's folds, which may be only the first of them."""


@dataclass(frozen=True)
class _Blend(CVScore):
    members: tuple[Candidate, ...]
    parts: tuple[float, ...]


@dataclass(frozen=True)
class ViewSearch:
    dataset: LabelledDataset
    options: FitOptions
    counter: TermCounter
    cv: InnerCV
    score: Score
    rules: Sequence[Rule]
    is_rough: bool = False

    @classmethod
    def of(
        cls, dataset: LabelledDataset, options: FitOptions, counter: TermCounter, plain: TableIndex
    ) -> Self:
        """A search whose validation is sized for the ties among the plain points."""
        task, objective = dataset.task, options.objective_for(dataset.task)
        # Unless they are what is tuned for, costs and thresholds can be changed without training.
        tuned = task if objective == "cost" else task.deciding(Policy(task.policy.positive))
        cv, score = replace(dataset, task=tuned).inner_cv(options), tuned.score(objective)
        rules = rules_to_try(cv, score, options.k, options.vote)
        cv = cv.affordable(plain.points, plain.space.metric, rules[0].k)
        return cls(dataset, options, counter, cv, score, rules)

    def plain(self, table: TableIndex, name: str = "plain") -> Candidate:
        """Score a distance that was made without labels."""

        def search(cv: InnerCV, k: int) -> Neighborhoods:
            return cv.search(table.points, table.space.metric, k)

        return self._tuned(name, table.space.metric, search, lambda: table)

    def learned(
        self,
        name: str,
        space: Space,
        encoded: Matrix,
        per_fold: Iterable[Transform],
        final: Callable[[], Transform],
    ) -> Candidate:
        """Score a learned distance. `encoded` is the whole dataset under the space's encoder.

        `per_fold` has a transform for each of `cv.folds`, fitted on that fold's `train` rows, since
        its `test` rows score it. `final` fits the one to keep.
        """
        space = replace(space, metric=self.options.metric or space.metric)
        transforms = list(per_fold)

        def search(cv: InnerCV, k: int) -> Neighborhoods:
            found = [
                cv.search_fold(fold, transform.apply(encoded), space.metric, k)
                for fold, transform in zip(cv.folds, transforms, strict=True)
                if len(fold.test)
            ]
            return Neighborhoods.joined(found)

        def finish() -> TableIndex:
            transform = final()
            return TableIndex(replace(space, transform=transform), transform.apply(encoded))

        return self._tuned(name, space.metric, search, finish)

    def roughly(self) -> Self:
        """With only as many rules and rows as it takes to compare distances."""
        if self.is_rough:
            return self
        cv = self.cv.sample(_MOST_ROWS_TO_COMPARE)
        return replace(self, cv=cv, rules=rough(self.rules), is_rough=True)

    def race(self, contenders: Sequence[Contender], *, blends: bool = False) -> list[Candidate]:
        """Try them on some rows of one fold, and on all unless they are clearly behind there.

        With `blends`, one that is behind stays if it is in the best pair.
        """
        sample = replace(self, cv=self.cv.first(1).sample(_MOST_ROWS_TO_RACE)).roughly()
        if len(contenders) == 1 or not self._can_race_on(sample.cv):
            return [contender(self) for contender in contenders]
        tried = [contender(sample) for contender in contenders]
        leader = max(tried, key=lambda each: each.gain)
        needed = simplest_best(sample._blends(tried)).members if blends else ()
        return [
            replace(each, curve=replace(each.curve, is_dropped=True))
            if is_clearly_behind(each, leader) and not any(each is other for other in needed)
            else contender(self)
            for contender, each in zip(contenders, tried, strict=True)
        ]

    def best(self, candidates: Sequence[Candidate]) -> tuple[tuple[View, ...], Task]:
        """The best candidate, or the best pair. Of those that score alike, the earliest.

        With it comes the task, calibrated on that choice's votes.
        """
        best = simplest_best(self._blends([each for each in candidates if not each.is_dropped]))
        best = self._with_fewest_voters(best)
        return tuple(map(Candidate.view, best.members, best.parts)), self._calibrated(best)

    def _can_race_on(self, sample: InnerCV) -> bool:
        """A standard error from few rows, or from few of a class that counts, is too small."""
        if not _FEWEST_ROWS_TO_RACE <= len(sample.rows) <= _LARGEST_SAMPLE * len(self.cv.rows):
            return False
        task = sample.voters.task
        if not (self.score.balanced or self.score.ranks or task.policy.costs):
            return True
        return bool(task.sizes(sample.truth).min() >= _FEWEST_OF_A_CLASS_TO_RACE)

    def _blends(self, candidates: Sequence[Candidate]) -> list[_Blend]:
        blends = [_Blend(each.gain, each.losses, (each,), (1.0,)) for each in candidates]
        for pair in combinations(sorted(candidates, key=lambda each: -each.gain), 2):
            for parts in _BLENDS:
                blends.append(self._blend(pair, parts))
        return blends

    def _blend(self, members: tuple[Candidate, ...], parts: tuple[float, ...]) -> _Blend:
        result = try_blend(self.cv, [each.vote for each in members], parts, self.score)
        return _Blend(result.gain, result.losses, members, parts)

    def _with_fewest_voters(self, blend: _Blend) -> _Blend:
        """Lower the largest k, one step at a time, for as long as the whole scores the same.

        Rare classes and labels get a share only in a vote of many, so where they count, k stays.
        """
        task = self.cv.voters.task
        if self.score.balanced or (task.n_classes and not task.exclusive):
            return blend
        peak, open_places = blend, set(range(len(blend.members)))
        while open_places:
            place = max(open_places, key=lambda n: blend.members[n].rule.k)
            before, (own, *after) = blend.members[:place], blend.members[place:]
            smaller = own.under_each(one_step_fewer(own.rule, self.rules))
            tried = [self._blend((*before, each, *after), blend.parts) for each in smaller]
            if tried and is_as_good(best := simplest_best(tried), peak):
                blend, peak = best, max(best, peak, key=lambda each: each.gain)
            else:
                open_places.remove(place)
        return blend

    def _calibrated(self, blend: _Blend) -> Task:
        task, voters, members = self.dataset.task, self.cv.voters, blend.members
        if not task.n_classes:
            return task

        def trials(cv: InnerCV, votes: list[Vote]) -> Trials:
            nearest = in_radii(votes[0].neighborhoods.nearest_distances, members[0].familiar_radius)
            return Trials(cv.rows, voters.predict(votes, blend.parts), nearest)

        found = trials(self.cv, [each.vote for each in members])
        if cv := self.cv.among_copies():
            copied = trials(
                cv, [Vote.of(each.search(cv, each.rule.k), each.rule) for each in members]
            )
            found = Trials._make(map(np.concatenate, zip(found, copied, strict=True)))
        favours = any(each.rule.class_weights for each in members)
        return task.calibrated(found, voters.targets, voters.weights, favours)

    def _tuned(
        self, name: str, metric: MetricName, search: _Search, finish: Callable[[], TableIndex]
    ) -> Candidate:
        found = search(self.cv, self.rules[0].k)
        trials = list(try_rules(self.cv, found, self.rules, self.score))
        best = simplest_best(trials)
        by_k = {trial.rule.k: trial.score for trial in sorted(trials, key=lambda each: each.gain)}
        ks, scores = zip(*sorted(by_k.items()), strict=True)
        curve = Curve(name, metric, ks, scores)
        vote, radius = Vote.of(found, best.rule), _familiar_radius(found, metric)
        return Candidate(best.gain, best.losses, vote, best.rule, curve, radius, search, finish)


def _familiar_radius(found: Neighborhoods, metric: MetricName) -> float:
    """How far off a row's nearest other row usually is. Copies and blank texts do not count."""
    apart = np.where(found.distances > 0, found.distances, np.inf)
    nearest = np.minimum.reduceat(apart, found.offsets[:-1])
    telling = nearest[nearest < (1 if metric == "cosine" else np.inf)]
    return float(np.quantile(telling, _FAMILIAR, method="higher")) if len(telling) else 0.0
