"""What a model keeps of its validation, to calibrate its answers and to show its mistakes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from nearkin.learn.arrays import Bools, Floats, Ints
from nearkin.learn.calibration import Calibration
from nearkin.learn.tasks.probabilistic import FEWEST_COPIES
from nearkin.learn.thresholds import ThresholdCounts
from nearkin.reading import Places

MOST_VOTERS, NO_VOTER = 5, -1


@dataclass(frozen=True, eq=False)
class LeadingVoters:
    """For each scored row: the stored `rows` with the largest `shares`, and how many voted in all.

    Where there were fewer, or one has since been edited, its place is `NO_VOTER`.
    """

    rows: Ints
    shares: Floats
    counts: Ints

    @classmethod
    def blank(cls, n_rows: int) -> Self:
        shape = n_rows, MOST_VOTERS
        return cls(np.full(shape, NO_VOTER), np.zeros(shape), np.zeros(n_rows, np.int64))

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        return cls(*map(np.concatenate, zip(*(vars(e).values() for e in parts), strict=True)))

    def take(self, scored: Ints | Bools) -> Self:
        return type(self)(*(array[scored] for array in vars(self).values()))

    def forgetting(self, stored: Ints) -> Self:
        return replace(self, rows=np.where(np.isin(self.rows, stored), NO_VOTER, self.rows))

    def is_sound(self, n_scored: int, n_stored: int) -> bool:
        return (
            self.rows.shape == self.shares.shape == (n_scored, MOST_VOTERS)
            and self.counts.shape == (n_scored,)
            and bool(np.all((self.rows >= NO_VOTER) & (self.rows < n_stored)))
        )


@dataclass(frozen=True)
class HeldOut:
    """The outcomes on unseen rows, the worst first, and the `worst` few rows' features.

    `rows` are the outcomes' places among the stored rows or, after `--test`, among the test rows.

    A stored copy can take the whole vote, which then looks certain however noisy the labels are.
    Folds that keep copies together never show that, so where copies are common, the `copied_rows`
    were also scored with theirs present.
    """

    calibration: Calibration
    rows: Ints
    worst: pl.DataFrame
    among_copies: Calibration
    copied_rows: Ints
    is_latest: Bools
    """Under `--time`, the outcomes that are most like what is to come. Otherwise all."""
    voters: LeadingVoters | None = None
    """Of the `worst` rows. A model of format 1 has none, nor either of the following."""
    test_places: Places | None = None
    """Of the `worst` rows, if they are test rows."""
    threshold_counts: ThresholdCounts | None = None

    @cached_property
    def latest(self) -> Calibration:
        if self.is_latest.all() or not self.is_latest.any():
            return self.calibration
        return Calibration(self.calibration.outcomes.take(np.flatnonzero(self.is_latest)))

    def for_copies(self, usual: Calibration) -> Calibration:
        """The calibration for a row that has a stored copy."""
        return self.among_copies if len(self.copied_rows) >= FEWEST_COPIES else usual

    def forgetting(self, stored: Ints, *, is_test: bool) -> Self:
        """Without the votes of these stored rows, or their outcomes, which hold their values."""
        voters = self.voters and self.voters.forgetting(stored)
        if is_test:
            return replace(self, voters=voters)
        kept, copies_kept = ~np.isin(self.rows, stored), ~np.isin(self.copied_rows, stored)
        return replace(
            self,
            calibration=Calibration(self.calibration.outcomes.take(np.flatnonzero(kept))),
            rows=self.rows[kept],
            is_latest=self.is_latest[kept],
            worst=self.worst.filter(kept[: len(self.worst)]),
            voters=voters and voters.take(kept[: len(self.worst)]),
            among_copies=Calibration(self.among_copies.outcomes.take(np.flatnonzero(copies_kept))),
            copied_rows=self.copied_rows[copies_kept],
        )

    def closed_up(self, removed: Ints, *, is_test: bool) -> Self:
        """With the stored rows' places as they are once these, in ascending order, have gone."""

        def moved(rows: Ints) -> Ints:
            return rows - removed.searchsorted(rows)

        voters = self.voters and replace(self.voters, rows=moved(self.voters.rows))
        if is_test:
            return replace(self, voters=voters)
        return replace(
            self, voters=voters, rows=moved(self.rows), copied_rows=moved(self.copied_rows)
        )
