"""The training rows that judge settings, and the stored rows that each of them may consult."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from nearkin.errors import NearkinError
from nearkin.learn.arrays import Floats, Ints, Matrix, Targets
from nearkin.learn.ballots import Ballots
from nearkin.learn.electorate import Electorate
from nearkin.learn.neighbors import have_neighbors
from nearkin.learn.splits import Fold, forward_folds, grouped_folds
from nearkin.search import NO_FILTERS, Filters, Index

# More judges than this no longer change which settings win.
_MOST_JUDGES = 10_000
_FOLDS = 5
# A fair vote fetches the whole of its last tie. These keep that from growing with the rows squared.
_MOST_BALLOTS, _FEWEST_JUDGES, _PROBES = 3_000_000, 300, 32

NO_NEIGHBORS = (
    "Under --same or --before, too few rows have any neighbour to tune and score on. "
    "Choose a column whose values more rows share, or add rows."
)


@dataclass(frozen=True)
class Jury:
    """The test rows of `folds` are the judges.

    With `groups`, a judge consults every row outside its own group, which is exact
    leave-group-out. Without, it consults its fold's training rows, which are its past.
    `scope` narrows either further, with every row on both sides of its pairs.
    """

    electorate: Electorate
    folds: tuple[Fold, ...]
    groups: Ints | None
    copies: Ints
    scope: Filters = NO_FILTERS
    device: str | None = None

    @classmethod
    def of(
        cls, electorate: Electorate, groups: Ints, copies: Ints, times: Floats | None, seed: int
    ) -> Self:
        """A jury for two or more rows. Where times or groups leave no split, rows stand alone."""
        n_rows = len(groups)
        if times is not None and (
            folds := forward_folds(times, 3, min(0.4, _MOST_JUDGES / n_rows))
        ):
            return cls(electorate, tuple(_thinned(folds[::-1], _MOST_JUDGES, seed)), None, copies)
        if (groups == groups[0]).all():
            groups = np.arange(n_rows)
        n_folds = max(_FOLDS, min(20, n_rows // _MOST_JUDGES))
        folds = grouped_folds(groups, electorate.targets, n_folds, seed)
        judging = _thinned(_enough(folds, _MOST_JUDGES), _MOST_JUDGES, seed)
        return cls(electorate, tuple(judging), groups, copies)

    def within(self, scope: Filters) -> Self:
        """The jury under these filters, less the judges whom they leave nobody to consult."""
        if scope.are_absent:
            return self
        jury, folds = replace(self, scope=scope), []
        for fold in self.folds:
            stored, filters = jury._consulted(fold, fold.test)
            if (able := have_neighbors(filters, len(stored), len(fold.test))).any():
                folds.append(Fold(fold.train, fold.test[able]))
        if not folds:
            raise NearkinError(NO_NEIGHBORS)
        return replace(jury, folds=tuple(folds))

    def first(self, judges: int) -> Self:
        """The jury of the first few folds, as many as it takes to have that many judges."""
        return replace(self, folds=tuple(_enough(self.folds, judges)))

    def affordable(self, matrix: Matrix, metric: str, k: int) -> Self:
        """The jury with fewer judges, if each one's k-th neighbour ties with much of the data."""
        if len(self.judges) * len(self.copies) <= _MOST_BALLOTS:
            return self
        probe = Fold(self.folds[0].train, self.folds[0].test[:_PROBES])
        ballots = self.ballots_in(probe, matrix, metric, k)
        fetched = np.mean((ballots.ahead + ballots.tied)[ballots.offsets[1:] - 1])
        asking = len(np.unique(self.copies[self.judges]))
        if asking * fetched <= _MOST_BALLOTS:
            return self
        most = max(_FEWEST_JUDGES, int(_MOST_BALLOTS / fetched))
        return replace(self, folds=tuple(_thinned(self.folds, most, seed=0)))

    @cached_property
    def judges(self) -> Ints:
        return np.concatenate([fold.test for fold in self.folds])

    @cached_property
    def truth(self) -> Targets:
        return self.electorate.targets[self.judges]

    @property
    def largest_k(self) -> int:
        """How many rows every judge can consult, scope aside."""
        if self.groups is None:
            return min(len(fold.train) for fold in self.folds)
        return len(self.groups) - int(np.bincount(self.groups)[self.groups[self.judges]].max())

    def ballots(self, matrix: Matrix, metric: str, k: int) -> Ballots:
        """Every judge's ballots, under a distance that was made without labels."""
        if self.groups is None:
            return Ballots.joined([self.ballots_in(fold, matrix, metric, k) for fold in self.folds])
        return self.ballots_in(Fold(np.arange(len(self.groups)), self.judges), matrix, metric, k)

    def ballots_in(self, fold: Fold, matrix: Matrix, metric: str, k: int) -> Ballots:
        """One fold's ballots. The distance may have learned from that fold's training rows."""
        # Copies in one group have the same neighbours, often a vast tie, so one asks for all.
        keys = self.copies[fold.test]
        if not self.scope.are_absent:
            keys = fold.test
        elif self.groups is not None:
            keys = keys * (self.groups.max() + 1) + self.groups[fold.test]
        _, firsts, askers = np.unique(keys, return_index=True, return_inverse=True)
        asking = fold.test[firsts]
        stored, filters = self._consulted(fold, asking)
        points = matrix if len(stored) == len(self.copies) else matrix[stored]
        index = Index(points, metric, device=self.device)
        ballots = self.electorate.take(stored).ballots(index, matrix[asking], k, filters)
        return ballots.for_queries(askers)

    def _consulted(self, fold: Fold, asking: Ints) -> tuple[Ints, Filters]:
        """The rows to search for some of a fold's judges, and the filters on that search."""
        scope = self.scope.for_queries(asking)
        if self.groups is None:
            return fold.train, scope.for_rows(fold.train)
        return np.arange(len(self.groups)), scope._replace(
            groups=(self.groups, self.groups[asking])
        )


def _enough(folds: Sequence[Fold], judges: int) -> Sequence[Fold]:
    return folds[: int(np.searchsorted(np.cumsum([len(f.test) for f in folds]), judges)) + 1]


def _thinned(folds: Sequence[Fold], judges: int, seed: int) -> list[Fold]:
    rng = np.random.default_rng(seed)
    most = -(-judges // len(folds))
    return [Fold(fold.train, np.sort(rng.permutation(fold.test)[:most])) for fold in folds]
