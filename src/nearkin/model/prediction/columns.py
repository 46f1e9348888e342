"""The columns that `predict` adds to the user's rows."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import polars as pl

from nearkin.errors import NearkinError
from nearkin.learn.calibration import Calibration
from nearkin.model.predictor import Predictions
from nearkin.model.state import State
from nearkin.model.summary import STALE


@dataclass(frozen=True)
class Rates:
    """The rates that a user asks predictions to keep."""

    coverage: float | None = None
    max_error: float | None = None

    def __post_init__(self) -> None:
        given = ("--coverage", self.coverage, 0.9), ("--max-error", self.max_error, 0.05)
        for flag, rate, example in given:
            if rate is not None and not (isinstance(rate, Real) and 0 < float(rate) < 1):
                raise NearkinError(
                    f"{flag} cannot be {rate!r}. Give a share between 0 and 1, such as {example}."
                )

    def caveats(self, state: State) -> Iterator[str]:
        """What the user should know before relying on the rates. An impossible one is refused."""
        calibration, task = state.held_out.calibration, state.predictor.voters.task
        least_share = self.max_error and task.least_share(calibration, self.max_error)
        rates = {"--coverage": self.coverage and 1 - self.coverage, "--max-error": self.max_error}
        for flag, rate in rates.items():
            if rate and not calibration.supports(rate):
                yield (
                    f"Only {len(calibration.outcomes.truth):,} rows were there to calibrate on, "
                    f"too few to support that {flag}. Ask for less, or train on more rows."
                )
        if least_share == np.inf:
            yield "No answers were reliable enough for that --max-error, so every row abstains."
        if state.summary.is_stale and any(rates.values()):
            yield STALE


def predict(state: State, inputs: pl.DataFrame, rates: Rates) -> pl.DataFrame:
    return pl.concat(_columns(state, batch, rates) for batch in state.predictor.batches(inputs))


def _columns(state: State, batch: Predictions, rates: Rates) -> pl.DataFrame:
    task, values, is_copy = state.predictor.voters.task, batch.values, batch.relative_distances == 0

    def calibrated(measure: Callable[[Calibration], Any]) -> Any:
        usual, for_copies = measure(state.held_out.calibration), state.held_out.for_copies
        return np.where(is_copy, measure(for_copies), usual) if is_copy.any() else usual

    columns = {
        "prediction": state.target.named(task.decide(values)),
        **task.confidence(values, calibrated),
        "unfamiliar": batch.unfamiliar,
    }
    if rates.coverage:
        labels = state.target.labels.to_list()
        columns |= task.covering(values, batch.spreads, labels, rates.coverage, calibrated)
    if rate := rates.max_error:
        least_shares = calibrated(lambda each: task.least_share(each, rate))
        columns["abstain"] = values.max(axis=1) < least_shares
    frame = pl.DataFrame(columns)
    return frame if batch.answered.all() else _blanked(frame, pl.Series(batch.answered))


def _blanked(frame: pl.DataFrame, answered: pl.Series) -> pl.DataFrame:
    """A row with no neighbour has empty cells, but for being unfamiliar and abstaining."""
    flags = pl.selectors.by_name("unfamiliar", "abstain", require_all=False)
    return frame.with_columns(pl.when(answered).then(~flags), flags.as_expr() | ~answered)


def about_unanswered(count: int, fate: str = "have no prediction") -> Iterator[str]:
    if count:
        yield f"Rows with no eligible neighbour under --same or --before {fate}: {count:,}."


def beside(cells: pl.DataFrame, ours: pl.DataFrame) -> pl.DataFrame:
    """The user's cells, then our columns, prefixed where a name is taken."""
    # Without regard to case, which a spreadsheet or a database would not tell apart.
    taken = {name.casefold() for name in cells.columns}

    def free(name: str) -> str:
        return free(f"nearkin_{name}") if name in taken else name

    return cells.hstack(ours.rename(free))
