"""What a model keeps of its validation, to calibrate its answers and to show its mistakes."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from nearkin.learn.arrays import Floats, Ints
from nearkin.learn.audit import label_doubts
from nearkin.learn.uncertainty import Calibration
from nearkin.model.examples import Examples
from nearkin.model.validation import Validation

_WORST_ROWS = 12
_FEWEST_COPIES = 20


@dataclass(frozen=True)
class Record:
    """The outcomes on unseen rows, the most doubtful first, and the `worst` few rows' features.

    `rows` are the outcomes' places among the stored rows or, after `--test`, among the test rows.
    `amounts` are the stored rows' targets as numbers before any binning, where they were numbers.

    A stored copy can take the whole vote, which then looks certain however noisy the labels are.
    Folds that keep copies together never show that, so where copies are common, the `copied_rows`
    were also scored with theirs present.
    """

    calibration: Calibration
    rows: Ints
    worst: pl.DataFrame
    amounts: Floats | None
    among_copies: Calibration
    copied_rows: Ints

    @classmethod
    def of(cls, validation: Validation, scored: pl.DataFrame, examples: Examples) -> Self:
        order = np.argsort(-label_doubts(validation.outcomes), kind="stable")
        outcomes, rows = validation.outcomes.take(order), validation.rows[order]
        worst = scored[rows[: min(_WORST_ROWS, int((~outcomes.right).sum()))]]
        copied = np.zeros(0, np.int64)
        if validation.with_copies:
            has_copy = np.bincount(examples.copies)[examples.copies] > 1
            copied = np.flatnonzero(has_copy[validation.rows])
        among_copies = Calibration((validation.with_copies or outcomes).take(copied))
        return cls(
            Calibration(outcomes),
            rows,
            worst,
            examples.amounts,
            among_copies,
            validation.rows[copied],
        )

    @property
    def for_copies(self) -> Calibration:
        """The calibration for a row that has a stored copy."""
        return self.among_copies if len(self.copied_rows) >= _FEWEST_COPIES else self.calibration

    def forgetting(self, stored: Ints) -> Self:
        """The record without the outcomes of these stored rows, which hold their values."""
        kept, copies_kept = ~np.isin(self.rows, stored), ~np.isin(self.copied_rows, stored)
        return replace(
            self,
            calibration=Calibration(self.calibration.outcomes.take(np.flatnonzero(kept))),
            rows=self.rows[kept],
            worst=self.worst.filter(kept[: len(self.worst)]),
            among_copies=Calibration(self.among_copies.outcomes.take(np.flatnonzero(copies_kept))),
            copied_rows=self.copied_rows[copies_kept],
        )

    def closed_up(self, removed: Ints) -> Self:
        """With the rows' places as they are once these, in ascending order, have gone."""
        rows, copied = (each - removed.searchsorted(each) for each in (self.rows, self.copied_rows))
        return replace(self, rows=rows, copied_rows=copied)
