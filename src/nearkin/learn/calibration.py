"""How far to trust an answer, read off how such answers did on unseen rows."""

from dataclasses import dataclass
from functools import cached_property
from math import ceil

import numpy as np
from sklearn.isotonic import isotonic_regression

from nearkin.learn.arrays import Bools, Floats
from nearkin.learn.scores import Outcomes

_ROWS_PER_BIN, _MOST_BINS = 50, 25
# Added to a neighbourhood's spread, as a share of the mean error: voters can agree and be wrong.
_LEAST_SPREAD = 0.3
# A rate is taken to be measured once it stands for this many rows.
_FEWEST_EVENTS = 10


@dataclass(frozen=True)
class Calibration:
    """With no outcomes left, as when every scored row has been removed, it promises nothing."""

    outcomes: Outcomes

    def supports(self, rate: float) -> bool:
        """Whether there are rows enough to measure a rate of misses or errors as low as this."""
        return rate * len(self.outcomes.truth) >= _FEWEST_EVENTS

    @cached_property
    def curve(self) -> tuple[Floats, Floats]:
        """Winning shares of the vote, and how often a winner with that share was right."""
        shares, right = self.outcomes.winning_share, self.outcomes.right
        n_bins = int(np.clip(len(shares) // _ROWS_PER_BIN, 3, _MOST_BINS))
        edges = np.quantile(shares, np.arange(1, n_bins) / n_bins)
        _, bins, sizes = np.unique(
            np.searchsorted(edges, shares, side="right"), return_inverse=True, return_counts=True
        )
        # Half a row each way, so that a bin without a mistake does not promise certainty.
        rates = (np.bincount(bins, right) + 0.5) / (sizes + 1)
        return np.bincount(bins, shares) / sizes, isotonic_regression(rates, sample_weight=sizes)

    def confidence(self, winning_shares: Floats) -> Floats:
        if not len(self.outcomes.truth):
            return winning_shares
        shares, rates = self.curve
        # Below the shares that were seen, trust falls with the share, and is 0 where that is.
        return np.interp(winning_shares, [0, *shares], [0, *rates])

    def class_sets(self, probabilities: Floats, coverage: float) -> Bools:
        """The winner, and each class with a share that true classes fall below only rarely."""
        chosen = probabilities >= -_conformal_limit(-self.outcomes.true_share, coverage)
        chosen[np.arange(len(chosen)), probabilities.argmax(axis=1)] = True
        return chosen

    def half_widths(self, spreads: Floats, coverage: float) -> Floats:
        """Half of each interval's width: wider where the voters disagree."""
        if not len(self.outcomes.truth):
            return np.full(len(spreads), np.inf)
        errors = np.abs(self.outcomes.truth - self.outcomes.predicted)
        least = _LEAST_SPREAD * errors.mean() or 1.0
        ratios = errors / (self.outcomes.spread + least)
        return (spreads + least) * min(_conformal_limit(ratios, coverage), ratios.max())

    def least_share(self, max_error: float) -> float:
        """The lowest winning share at and above which answers erred no more often than that."""
        shares, places = np.unique(-self.outcomes.winning_share, return_inverse=True)
        errors = np.cumsum(np.bincount(places, ~self.outcomes.right))
        # Counting one error more allows for having picked the threshold on these very rows.
        within = np.flatnonzero((errors + 1) / (np.cumsum(np.bincount(places)) + 1) <= max_error)
        if not len(within):
            return np.inf
        return 0.0 if within[-1] == len(shares) - 1 else float(-shares[within[-1]])


def _conformal_limit(values: Floats, coverage: float) -> float:
    """A limit that one more value like these stays within with at least that probability."""
    rank = ceil(coverage * (len(values) + 1))
    return float(np.partition(values, rank - 1)[rank - 1]) if rank <= len(values) else np.inf
