"""The inner cross-validation, on which settings are chosen within each fit."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from nearkin.errors import NearkinError
from nearkin.learn.arrays import Floats, Ints, Matrix, Targets
from nearkin.learn.neighborhoods import Neighborhoods
from nearkin.learn.neighbors import have_neighbors
from nearkin.learn.splits import Fold, forward_folds, grouped_folds
from nearkin.learn.voters import Voters
from nearkin.search import NO_FILTERS, Filters, Index

# More validation rows than this no longer change which settings win.
_MOST_ROWS = 10_000
_FOLDS = 5
# A fair vote fetches the whole of its last tie. These keep that from growing with the rows squared.
_MOST_NEIGHBORS, _FEWEST_ROWS, _PROBES = 3_000_000, 300, 32
_FEWEST_COPIES, _MOST_COPIES = 50, 1000

NO_NEIGHBORS = (
    "Under --same or --before, too few rows have any neighbour to tune and score on. "
    "Choose a column whose values more rows share, or add rows."
)


@dataclass(frozen=True)
class InnerCV:
    """The test rows of `folds` are the validation rows.

    With `groups`, such a row's neighbours are sought among all rows outside its own group, which is
    exact leave-group-out. Without, they are among its fold's training rows, which are its past.
    `scope` narrows either further, with every row on both sides of its pairs.
    """

    voters: Voters
    folds: tuple[Fold, ...]
    groups: Ints | None
    copies: Ints
    scope: Filters = NO_FILTERS
    device: str | None = None

    @classmethod
    def of(
        cls, voters: Voters, groups: Ints, copies: Ints, times: Floats | None, seed: int
    ) -> Self:
        """For two or more rows. Where times or groups leave no split, rows stand alone."""
        n_rows = len(groups)
        if times is not None and (folds := forward_folds(times, 3, min(0.4, _MOST_ROWS / n_rows))):
            return cls(voters, tuple(_thinned(folds[::-1], _MOST_ROWS, seed)), None, copies)
        if (groups == groups[0]).all():
            groups = np.arange(n_rows)
        n_folds = max(_FOLDS, min(20, n_rows // _MOST_ROWS))
        folds = grouped_folds(groups, voters.task, voters.targets, n_folds, seed)
        used = _thinned(_enough(folds, _MOST_ROWS), _MOST_ROWS, seed)
        return cls(voters, tuple(used), groups, copies)

    def within(self, scope: Filters) -> Self:
        """Under these filters, and without the validation rows that they leave no neighbour."""
        if scope.are_absent:
            return self
        cv, folds = replace(self, scope=scope), []
        for fold in self.folds:
            stored, filters = cv._eligible(fold, fold.test)
            if (able := have_neighbors(filters, len(stored), len(fold.test))).any():
                folds.append(Fold(fold.train, fold.test[able]))
        if not folds:
            raise NearkinError(NO_NEIGHBORS)
        return replace(cv, folds=tuple(folds))

    def first(self, n_rows: int) -> Self:
        """Only the first few folds: as many as it takes to have that many validation rows."""
        return replace(self, folds=tuple(_enough(self.folds, n_rows)))

    def sample(self, n_rows: int) -> Self:
        """The same folds, with at most about so many validation rows among them."""
        return replace(self, folds=tuple(_thinned(self.folds, n_rows, seed=0)))

    def affordable(self, matrix: Matrix, metric: str, k: int) -> Self:
        """With fewer validation rows, if each one's k-th neighbour ties with much of the data."""
        if len(self.rows) * len(self.copies) <= _MOST_NEIGHBORS:
            return self
        probe = Fold(self.folds[0].train, self.folds[0].test[:_PROBES])
        found = self.search_fold(probe, matrix, metric, k)
        fetched = np.mean((found.ahead + found.tied)[found.offsets[1:] - 1])
        asking = len(np.unique(self.copies[self.rows]))
        if asking * fetched <= _MOST_NEIGHBORS:
            return self
        most = max(_FEWEST_ROWS, int(_MOST_NEIGHBORS / fetched))
        return replace(self, folds=tuple(_thinned(self.folds, most, seed=0)))

    def among_copies(self) -> Self | None:
        """For some validation rows that were kept from their copies: with only themselves left out.

        The folds are the same ones, and some may now have no test rows.
        """
        if self.groups is None:
            return None
        sizes, kept_from = (np.bincount(each)[each] for each in (self.copies, self.groups))
        is_copied = np.minimum(sizes, kept_from) > 1
        if not len(copied := self.rows[is_copied[self.rows]]):
            return None
        most = np.clip(_MOST_NEIGHBORS / sizes[copied].mean(), _FEWEST_COPIES, _MOST_COPIES)
        folds = [Fold(fold.train, fold.test[is_copied[fold.test]]) for fold in self.folds]
        some = tuple(_thinned(folds, int(most), seed=0))
        return replace(self, folds=some, groups=np.arange(len(sizes)))

    @cached_property
    def rows(self) -> Ints:
        return np.concatenate([fold.test for fold in self.folds])

    @cached_property
    def truth(self) -> Targets:
        return self.voters.targets[self.rows]

    @property
    def largest_k(self) -> int:
        """How many neighbours every validation row can have, scope aside."""
        if self.groups is None:
            return min(len(fold.train) for fold in self.folds)
        return len(self.groups) - int(np.bincount(self.groups)[self.groups[self.rows]].max())

    def search(self, matrix: Matrix, metric: str, k: int) -> Neighborhoods:
        """Every validation row's neighbours, under a distance that was made without labels."""
        if self.groups is None:
            return Neighborhoods.joined(
                [self.search_fold(fold, matrix, metric, k) for fold in self.folds]
            )
        return self.search_fold(Fold(np.arange(len(self.groups)), self.rows), matrix, metric, k)

    def search_fold(self, fold: Fold, matrix: Matrix, metric: str, k: int) -> Neighborhoods:
        """One fold's neighbours. The distance may have learned from that fold's training rows."""
        # Copies in one group have the same neighbours, often a vast tie, so one asks for all.
        keys = self.copies[fold.test]
        if not self.scope.are_absent:
            keys = fold.test
        elif self.groups is not None:
            keys = keys * (self.groups.max() + 1) + self.groups[fold.test]
        _, firsts, askers = np.unique(keys, return_index=True, return_inverse=True)
        asking = fold.test[firsts]
        stored, filters = self._eligible(fold, asking)
        points = matrix if len(stored) == len(self.copies) else matrix[stored]
        index = Index(points, metric, device=self.device)
        found = self.voters.take(stored).search(index, matrix[asking], k, filters)
        return found.for_queries(askers)

    def _eligible(self, fold: Fold, asking: Ints) -> tuple[Ints, Filters]:
        """The rows to search for some of a fold's test rows, and the filters on that search."""
        scope = self.scope.for_queries(asking)
        if self.groups is None:
            return fold.train, scope.for_rows(fold.train)
        return np.arange(len(self.groups)), scope._replace(
            groups=(self.groups, self.groups[asking])
        )


def _enough(folds: Sequence[Fold], n_rows: int) -> Sequence[Fold]:
    return folds[: int(np.searchsorted(np.cumsum([len(f.test) for f in folds]), n_rows)) + 1]


def _thinned(folds: Sequence[Fold], n_rows: int, seed: int) -> list[Fold]:
    rng = np.random.default_rng(seed)
    most = -(-n_rows // len(folds))
    return [Fold(fold.train, np.sort(rng.permutation(fold.test)[:most])) for fold in folds]
