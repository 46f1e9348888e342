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


@dataclass(frozen=True)
class Record:
    """The outcomes on unseen rows, the most doubtful first, and the `worst` few rows' features.

    `rows` are the outcomes' places among the stored rows or, after `--test`, among the test rows.
    `amounts` are the stored rows' targets as numbers before any binning, where they were numbers.
    """

    calibration: Calibration
    rows: Ints
    worst: pl.DataFrame
    amounts: Floats | None

    @classmethod
    def of(cls, validation: Validation, scored: pl.DataFrame, examples: Examples) -> Self:
        order = np.argsort(-label_doubts(validation.outcomes), kind="stable")
        outcomes, rows = validation.outcomes.take(order), validation.rows[order]
        n_worst = min(_WORST_ROWS, int((~outcomes.right).sum()))
        return cls(Calibration(outcomes), rows, scored[rows[:n_worst]], examples.amounts)

    def forgetting(self, stored: Ints) -> Self:
        """The record without the outcomes of these stored rows, which hold their values."""
        kept = ~np.isin(self.rows, stored)
        calibration = Calibration(self.calibration.outcomes.take(np.flatnonzero(kept)))
        worst = self.worst.filter(kept[: len(self.worst)])
        return replace(self, calibration=calibration, rows=self.rows[kept], worst=worst)
