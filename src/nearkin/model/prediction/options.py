"""What the user asks of a prediction, beyond the answer."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from nearkin.errors import NearkinError
from nearkin.model.decisions import check_share
from nearkin.model.options import check_count
from nearkin.model.state import State
from nearkin.model.summary import STALE

MOST_NEIGHBORS = 1000
_UNCALIBRATED = (
    "The release that trained this model calibrated only the winner of a vote, so its "
    "probabilities are rough. Run `nearkin retrain` to calibrate them by class and by distance."
)
_NOT_LATEST = (
    "The release that trained this model did not note which rows were the latest, so --coverage "
    "is calibrated on all of them. To go by the latest, train it again with --time."
)


@dataclass(frozen=True)
class PredictOptions:
    coverage: float | None = None
    max_error: float | None = None
    probabilities: bool = False
    top: int | None = None
    neighbors: int | None = None

    def __post_init__(self) -> None:
        check_share("--coverage", self.coverage, example=0.9)
        check_share("--max-error", self.max_error, example=0.05)
        check_count("--top", self.top, least=1)
        check_count("--neighbors", self.neighbors, least=1)
        if (self.neighbors or 0) > MOST_NEIGHBORS:
            raise NearkinError(
                f"--neighbors can be at most {MOST_NEIGHBORS:,} here, as each takes three columns. "
                "`nearkin explain` gives every voter."
            )

    def caveats(self, state: State) -> Iterator[str]:
        """What the user should know before relying on the answers. The impossible is refused."""
        held_out, task = state.held_out, state.predictor.voters.task
        given = {
            "--max-error": self.max_error,
            "--probabilities": self.probabilities,
            "--top": self.top,
        }
        if not task.n_classes and (flag := next((f for f in given if given[f]), None)):
            raise NearkinError(
                f"{flag} is for classes, and this model predicts numbers. Use --coverage."
            )
        rates = (
            ("--coverage", self.coverage and 1 - self.coverage, held_out.latest),
            ("--max-error", self.max_error, held_out.calibration),
        )
        for flag, rate, calibration in rates:
            if rate and not calibration.supports(rate):
                yield (
                    f"Only {len(calibration.outcomes.truth):,} rows were there to calibrate on, "
                    f"too few to support that {flag}. Ask for less, or train on more rows."
                )
        if self.max_error and held_out.calibration.least_confidence(self.max_error) == np.inf:
            yield (
                "Validation could not show any answers to be reliable enough for that --max-error, "
                "so every row abstains. Allow more, or train on more rows."
            )
        if state.summary.is_stale and (self.coverage or any(given.values())):
            yield STALE
        if self.coverage and not state.recipe.is_recorded and state.summary.split.kind == "time":
            yield _NOT_LATEST
        yield from about_calibration(state, is_shown=bool(self.probabilities or self.top))


def about_calibration(state: State, *, is_shown: bool = False) -> Iterator[str]:
    policy = state.predictor.voters.task.policy
    if not state.recipe.is_recorded and (is_shown or policy.costs or policy.threshold):
        yield _UNCALIBRATED
