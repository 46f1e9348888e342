"""What a model keeps of its validation, to calibrate its answers and to show its mistakes."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from nearkin.learn.arrays import Bools, Ints
from nearkin.learn.calibration import Calibration
from nearkin.learn.tasks.probabilistic import FEWEST_COPIES


@dataclass(frozen=True)
class HeldOut:
    """The outcomes on unseen rows, the most doubtful first, and the `worst` few rows' features.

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

    @cached_property
    def latest(self) -> Calibration:
        if self.is_latest.all() or not self.is_latest.any():
            return self.calibration
        return Calibration(self.calibration.outcomes.take(np.flatnonzero(self.is_latest)))

    def for_copies(self, usual: Calibration) -> Calibration:
        """The calibration for a row that has a stored copy."""
        return self.among_copies if len(self.copied_rows) >= FEWEST_COPIES else usual

    def forgetting(self, stored: Ints) -> Self:
        """Without the outcomes of these stored rows, which hold their values."""
        kept, copies_kept = ~np.isin(self.rows, stored), ~np.isin(self.copied_rows, stored)
        return replace(
            self,
            calibration=Calibration(self.calibration.outcomes.take(np.flatnonzero(kept))),
            rows=self.rows[kept],
            is_latest=self.is_latest[kept],
            worst=self.worst.filter(kept[: len(self.worst)]),
            among_copies=Calibration(self.among_copies.outcomes.take(np.flatnonzero(copies_kept))),
            copied_rows=self.copied_rows[copies_kept],
        )

    def closed_up(self, removed: Ints) -> Self:
        """With the rows' places as they are once these, in ascending order, have gone."""
        rows, copied = (each - removed.searchsorted(each) for each in (self.rows, self.copied_rows))
        return replace(self, rows=rows, copied_rows=copied)
