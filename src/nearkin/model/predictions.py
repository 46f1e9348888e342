"""The columns that `predict` adds to the user's rows."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import polars as pl

from nearkin.errors import NearkinError
from nearkin.learn.arrays import Floats, Ints
from nearkin.learn.uncertainty import Calibration
from nearkin.model.predictor import Answers
from nearkin.model.record import Record
from nearkin.model.target import Target


@dataclass(frozen=True)
class Assurance:
    """The rates that a user asks predictions to keep."""

    coverage: float | None = None
    max_error: float | None = None

    def __post_init__(self) -> None:
        for flag, rate, example in (
            ("--coverage", self.coverage, 0.9),
            ("--max-error", self.max_error, 0.05),
        ):
            if rate is not None and not (isinstance(rate, Real) and 0 < float(rate) < 1):
                raise NearkinError(
                    f"{flag} cannot be {rate!r}. Give a share between 0 and 1, such as {example}."
                )

    def caveats(self, target: Target, calibration: Calibration) -> Iterator[str]:
        """What the user should know before relying on the rates. An impossible one is refused."""
        if self.max_error and target.task == "regress":
            raise NearkinError(
                "--max-error is a rate of wrong classes, and this model predicts numbers. "
                "Give --coverage for intervals."
            )
        n_rows = len(calibration.outcomes.truth)
        rates = {"--coverage": self.coverage and 1 - self.coverage, "--max-error": self.max_error}
        for flag, rate in rates.items():
            if rate and not calibration.supports(rate):
                yield (
                    f"Only {n_rows:,} rows were there to calibrate on, too few to support that "
                    f"{flag}. Ask for less, or train on more rows."
                )
        if self.max_error and calibration.least_share(self.max_error) == np.inf:
            yield "No answers were reliable enough for that --max-error, so every row abstains."


def prediction_columns(
    answers: Answers, target: Target, record: Record, asked: Assurance
) -> pl.DataFrame:
    values, is_copy = answers.values, answers.remoteness == 0

    def calibrated(measure: Callable[[Calibration], Any]) -> Any:
        usual = measure(record.calibration)
        return np.where(is_copy, measure(record.for_copies), usual) if is_copy.any() else usual

    columns: dict[str, object] = {"prediction": target.decode(values)}
    if target.task == "classify":
        columns["confidence"] = calibrated(lambda each: each.confidence(values.max(axis=1)))
    columns["unfamiliar"] = answers.unfamiliar
    if (coverage := asked.coverage) and target.task == "classify":
        sizes = calibrated(lambda each: each.class_sets(values, coverage).sum(axis=1))
        columns["prediction_set"] = _sets(values, target, sizes)
    elif coverage:
        half = calibrated(lambda each: each.half_widths(answers.spreads, coverage))
        columns |= {"lower": values - half, "upper": values + half}
    if rate := asked.max_error:
        columns["abstain"] = values.max(axis=1) < calibrated(lambda each: each.least_share(rate))
    frame = pl.DataFrame(columns)
    return frame if answers.answered.all() else _blanked(frame, pl.Series(answers.answered))


def _blanked(frame: pl.DataFrame, answered: pl.Series) -> pl.DataFrame:
    """A row with no neighbour has empty cells, but for being unfamiliar and abstaining."""
    flags = pl.selectors.by_name("unfamiliar", "abstain", require_all=False)
    return frame.with_columns(pl.when(answered).then(~flags), flags.as_expr() | ~answered)


def beside(cells: pl.DataFrame, ours: pl.DataFrame) -> pl.DataFrame:
    """The user's cells, then our columns, prefixed where a name is taken."""
    # Without regard to case, which a spreadsheet or a database would not tell apart.
    taken = {name.casefold() for name in cells.columns}

    def free(name: str) -> str:
        return free(f"nearkin_{name}") if name in taken else name

    return cells.hstack(ours.rename(free))


def _sets(shares: Floats, target: Target, sizes: Ints) -> pl.Series:
    """Each row's set as a JSON list, the likeliest label first."""
    labels = target.labels.to_list()
    rankings = np.argsort(-shares, axis=1, kind="stable")
    sets = (
        [labels[code] for code in codes[:size]] for codes, size in zip(rankings, sizes, strict=True)
    )
    return pl.Series([json.dumps(each, ensure_ascii=False) for each in sets], dtype=pl.String)
