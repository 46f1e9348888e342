"""The training rows that judge settings, and the stored rows that each of them may consult."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from nearkin.learn.arrays import Floats, Ints, Matrix, Targets
from nearkin.learn.ballots import Ballots
from nearkin.learn.electorate import Electorate
from nearkin.learn.splits import Fold, forward_folds, grouped_folds
from nearkin.search import Index

# More judges than this no longer change which settings win.
_MOST_JUDGES = 10_000
_FOLDS = 5


@dataclass(frozen=True)
class Jury:
    """The test rows of `folds` are the judges.

    With `groups`, a judge consults every row outside its own group, which is exact
    leave-group-out. Without, it consults its fold's training rows, which are its past.
    """

    electorate: Electorate
    folds: tuple[Fold, ...]
    groups: Ints | None
    copies: Ints

    @classmethod
    def of(
        cls, electorate: Electorate, groups: Ints, copies: Ints, times: Floats | None, seed: int
    ) -> Self:
        """A jury for two or more rows. Where times or groups leave no split, rows stand alone."""
        n_rows = len(groups)
        if times is not None and (
            folds := forward_folds(times, 3, min(0.4, _MOST_JUDGES / n_rows))
        ):
            return cls(electorate, tuple(_thinned(folds[::-1], seed)), None, copies)
        if (groups == groups[0]).all():
            groups = np.arange(n_rows)
        n_folds = max(_FOLDS, min(20, n_rows // _MOST_JUDGES))
        folds = grouped_folds(groups, electorate.targets, n_folds, seed)
        return cls(electorate, tuple(_thinned(_enough(folds, _MOST_JUDGES), seed)), groups, copies)

    def first(self, judges: int) -> Self:
        """The jury of the first few folds, as many as it takes to have that many judges."""
        return replace(self, folds=tuple(_enough(self.folds, judges)))

    @cached_property
    def truth(self) -> Targets:
        return self.electorate.targets[np.concatenate([fold.test for fold in self.folds])]

    def ballots(self, matrix: Matrix, metric: str, k: int) -> Ballots:
        """Every judge's ballots, under a distance that was made without labels."""
        if self.groups is None:
            return Ballots.joined([self.ballots_in(fold, matrix, metric, k) for fold in self.folds])
        judges = np.concatenate([fold.test for fold in self.folds])
        return self.ballots_in(Fold(judges[:0], judges), matrix, metric, k)

    def ballots_in(self, fold: Fold, matrix: Matrix, metric: str, k: int) -> Ballots:
        """One fold's ballots. The distance may have learned from that fold's training rows."""
        # Copies in one group have the same neighbours, often a vast tie, so one asks for all.
        keys = self.copies[fold.test]
        if self.groups is not None:
            keys = keys * (self.groups.max() + 1) + self.groups[fold.test]
        _, firsts, askers = np.unique(keys, return_index=True, return_inverse=True)
        asking = fold.test[firsts]
        if self.groups is None:
            index = Index(matrix[fold.train], metric)
            ballots = self.electorate.take(fold.train).ballots(index, matrix[asking], k)
        else:
            apart = self.groups, self.groups[asking]
            ballots = self.electorate.ballots(Index(matrix, metric), matrix[asking], k, apart)
        return ballots.for_queries(askers)


def _enough(folds: Sequence[Fold], judges: int) -> Sequence[Fold]:
    return folds[: int(np.searchsorted(np.cumsum([len(f.test) for f in folds]), judges)) + 1]


def _thinned(folds: Sequence[Fold], seed: int) -> list[Fold]:
    rng = np.random.default_rng(seed)
    most = -(-_MOST_JUDGES // len(folds))
    return [Fold(fold.train, np.sort(rng.permutation(fold.test)[:most])) for fold in folds]
