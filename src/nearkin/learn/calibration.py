"""Sets, intervals and abstention, at rates that are read off the outcomes on unseen rows."""

from dataclasses import dataclass
from functools import cached_property
from math import ceil

import numpy as np
import scipy

from nearkin.learn.arrays import Bools, Floats
from nearkin.learn.outcomes import Outcomes

# Added to a neighbourhood's spread, as a share of the mean error: voters can agree and be wrong.
_LEAST_SPREAD = 0.3
# A rate is taken to be measured once it stands for this many rows.
_FEWEST_EVENTS = 10
_MOST_BANDS, _FEWEST_ROWS_IN_BAND = 8, 100
_ASSURANCE = 0.95
# No one answer may be more than this many times as likely to be wrong as the rate that was asked
# for. Otherwise easy rows pay for guesses, and a stream with fewer easy rows errs far more.
_MOST_EXCESS = 3
# That allowance falls to 0 at the familiar radius, by this power of the distance: rows of classes
# that validation never had lie far out. Set on CLINC150, in benchmarks/decisions.py.
_TAPER = 3


@dataclass(frozen=True)
class Calibration:
    """With no outcomes left, as when every scored row has been removed, it promises nothing."""

    outcomes: Outcomes

    def supports(self, rate: float) -> bool:
        """Whether there are rows enough to measure a rate of misses or errors as low as this."""
        return rate * len(self.outcomes.truth) >= _FEWEST_EVENTS

    def class_sets(self, shares: Floats, coverage: float) -> Bools:
        """Each class with a share that true classes fall below only rarely."""
        return shares >= -_conformal_limit(-self.outcomes.true_share, coverage)

    def half_widths(self, predicted: Floats, spreads: Floats, coverage: float) -> Floats:
        """Half of each interval's width: wider where the voters disagree.

        Errors also vary with the size of the prediction, so each band of sizes has its own limit.
        """
        seen = self.outcomes
        if not (n_rows := len(seen.truth)):
            return np.full(len(spreads), np.inf)
        errors = np.abs(seen.truth - seen.predicted)
        least = _LEAST_SPREAD * errors.mean() or 1.0
        ratios = errors / (seen.spread + least)
        affordable = min(n_rows / _FEWEST_ROWS_IN_BAND, n_rows * (1 - coverage) / _FEWEST_EVENTS)
        n_bands = int(np.clip(affordable, 1, _MOST_BANDS))
        edges = np.quantile(seen.predicted, np.arange(1, n_bands) / n_bands, method="lower")
        places = np.searchsorted(edges, seen.predicted)
        bands = [places == place for place in np.unique(places)]
        centres = [np.median(seen.predicted[band]) for band in bands]
        limits = [min(_conformal_limit(ratios[band], coverage), ratios.max()) for band in bands]
        return (spreads + least) * np.interp(predicted, centres, limits)

    def abstains(self, confidence: Floats, distances: Floats, max_error: float) -> Bools:
        """`distances` are to the nearest voter, in familiar radii."""
        allowed = _MOST_EXCESS * max_error * (1 - np.minimum(distances, 1) ** _TAPER)
        return confidence < np.maximum(self.least_confidence(max_error), 1 - allowed)

    def least_confidence(self, max_error: float) -> float:
        """At and above this, familiar rows err no more often than that, with 95% confidence."""
        levels, bounds = self._error_bounds
        within = np.flatnonzero(bounds <= max_error)
        return float(levels[within[-1]]) if len(within) else np.inf

    @cached_property
    def _error_bounds(self) -> tuple[Floats, Floats]:
        """Each confidence, highest first, and the Clopper-Pearson bound on errors from it up."""
        familiar = self.outcomes.take(np.flatnonzero(~self.outcomes.unfamiliar))
        levels, places = np.unique(-familiar.confidence, return_inverse=True)
        right, wrong = (np.bincount(places, e).cumsum() for e in (familiar.right, ~familiar.right))
        return -levels, np.where(
            right > 0, scipy.special.betaincinv(wrong + 1, right, _ASSURANCE), 1.0
        )


def _conformal_limit(values: Floats, coverage: float) -> float:
    """A limit that one more value like these stays within with at least that probability."""
    rank = ceil(coverage * (len(values) + 1))
    return float(np.partition(values, rank - 1)[rank - 1]) if rank <= len(values) else np.inf
