"""From shares of the vote, and how far off the voters are, to calibrated probabilities."""

from dataclasses import dataclass, replace
from typing import Protocol, Self

import numpy as np
import scipy

from nearkin.learn.arrays import Bools, Floats, Ints

# A share enters by its logarithm after each of these is added, and as itself. No mix of the three
# with positive slopes can make a larger share the less likely.
_SMOOTHINGS = (0.002, 0.05)
# The slopes, the two rates of fading and the pull of the base rates that leave a vote about as it
# is. The fit starts there, and is held there by a normal prior where rows are few.
_UNCHANGED = np.array([0.3, 0.6, 0.0, 0.0, 0.0, 1.0])
_PRIOR_SD, _CLASS_PRIOR_SD = 1.5, 0.5
# The fading is fitted up to this quantile of the distances. Past it, too few rows say anything.
_REACH = 0.995
_MOST_CELLS = 500_000
_ROWS_PER_BIN, _MOST_BINS = 50, 25


@dataclass(frozen=True)
class Votes:
    """Votes on rows that the voters' distance never saw. `truth` marks each row's classes.

    `distances` are to the nearest voter, in familiar radii.
    """

    truth: Bools
    shares: Floats
    distances: Floats
    weights: Floats

    def take(self, rows: Bools | Ints) -> Self:
        return type(self)(*(array[rows] for array in vars(self).values()))

    def sample(self) -> Self:
        """As many as a fit needs, in an order that owes nothing to that of the rows."""
        keys = self.weights, self.truth.argmax(axis=1), self.shares.max(axis=1), self.distances
        return self.take(np.lexsort(keys)[:: -(-self.shares.size // _MOST_CELLS)])


class Calibrator(Protocol):
    def probabilities(self, shares: Floats, distances: Floats) -> Floats: ...

    def widened(self, n_classes: int) -> Self:
        """For classes that came after training, and that validation never saw."""
        return self

    def is_sound(self, n_classes: int) -> bool: ...


@dataclass(frozen=True)
class LogisticCalibrator(Calibrator):
    """Each class's log odds are those of its base rate, plus what the vote says of it.

    What the vote says fades with distance: at fitted rates within `reach`, and with the square of
    the distance beyond. Classes that are `exclusive` share one softmax. The winner of the vote
    stays the likeliest up to `winner_reach`, which is negative if the vote favours some classes.
    """

    exclusive: bool
    base_rates: Floats
    slopes: Floats
    offsets: Floats
    fading: Floats
    reach: float
    winner_reach: float
    doubt: float
    """The part that is always left to the base rates, so that nothing is certain."""
    nearest: float = 0.0
    """No row that it was fitted on was nearer, so a nearer one is trusted no further."""

    @classmethod
    def fit(cls, votes: Votes, base_rates: Floats, *, exclusive: bool, favours: bool) -> Self:
        reach = max(1.0, float(np.quantile(votes.distances, _REACH)))
        winner_reach = -1.0 if favours or not exclusive else max(reach, votes.distances.max())
        some = votes.sample()
        distances = np.minimum(some.distances, reach)
        powers = np.array([distances, distances**2])
        centre = np.median(powers, axis=1)
        odds = _log_odds(base_rates, exclusive)
        found = _Likelihood(some, _features(some.shares, exclusive), powers.T - centre, odds)
        slopes, fading, offsets = found.maximised(exclusive)
        scale, doubt = np.exp((fading * centre).sum()), 1 / (len(votes.truth) + 2)
        fitted = scale * slopes, scale * offsets, fading
        nearest = float(distances.min())
        return cls(exclusive, base_rates, *fitted, reach, float(winner_reach), doubt, nearest)

    def probabilities(self, shares: Floats, distances: Floats) -> Floats:
        within = np.clip(distances, self.nearest, self.reach)
        strength = np.exp(-self.fading[0] * within - self.fading[1] * within**2)[:, None]
        said = _weighted_sum(self.slopes, _features(shares, self.exclusive)) + self.offsets
        odds = _log_odds(self.base_rates, self.exclusive) + strength * said
        found = scipy.special.softmax(odds, axis=1) if self.exclusive else scipy.special.expit(odds)
        trust = (1 - self.doubt) * (self.reach / np.maximum(distances, self.reach))[:, None] ** 2
        found = trust * found + (1 - trust) * self.base_rates
        return _with_winners_ahead(found, shares.argmax(axis=1), distances <= self.winner_reach)

    def widened(self, n_classes: int) -> Self:
        """A new class is taken to be like a typical one."""
        rates, offsets = (
            np.append(each, [np.median(each)] * (n_classes - len(each)))
            for each in (self.base_rates, self.offsets)
        )
        rates /= rates.sum() if self.exclusive else 1
        return replace(self, base_rates=rates, offsets=offsets)

    def is_sound(self, n_classes: int) -> bool:
        shapes = [each.shape for each in (self.base_rates, self.offsets, self.slopes, self.fading)]
        return (
            shapes == [(n_classes,), (n_classes,), (3,), (2,)]
            and bool(np.all((self.base_rates > 0) & (self.base_rates < 1)))
            and self.fading.min() >= 0
            and 1 <= self.reach < np.inf
            and 0 <= self.nearest <= self.reach
            and 0 < self.doubt < 1
        )


@dataclass(frozen=True)
class WinnerCalibrator(Calibrator):
    """All that a model of format 1 can have: how often a winner with each share was right.

    The other classes divide what is left by their shares.
    """

    shares: Floats
    rates: Floats

    @classmethod
    def fit(cls, winning_shares: Floats, right: Bools) -> Self:
        n_bins = int(np.clip(len(right) // _ROWS_PER_BIN, 3, _MOST_BINS))
        edges = np.quantile(winning_shares, np.arange(1, n_bins) / n_bins)
        places = np.searchsorted(edges, winning_shares, side="right")
        _, bins, sizes = np.unique(places, return_inverse=True, return_counts=True)
        # Half a row each way, so that a bin without a mistake does not promise certainty.
        observed = (np.bincount(bins, right) + 0.5) / (sizes + 1)
        rates = scipy.optimize.isotonic_regression(observed, weights=sizes)
        return cls(np.bincount(bins, winning_shares) / sizes, rates.x)

    def confidence(self, winning_shares: Floats) -> Floats:
        # Below the shares that were seen, trust falls with the share, and is 0 where that is.
        return np.interp(winning_shares, [0, *self.shares], [0, *self.rates])

    def probabilities(self, shares: Floats, distances: Floats) -> Floats:
        winners, confidence = shares.argmax(axis=1), self.confidence(shares.max(axis=1))
        found = shares + _SMOOTHINGS[0]
        found[np.arange(len(found)), winners] = 0
        found *= ((1 - confidence) / found.sum(axis=1))[:, None]
        found[np.arange(len(found)), winners] = confidence
        return found

    def is_sound(self, n_classes: int) -> bool:
        is_paired = self.shares.shape == self.rates.shape == (len(self.rates),)
        return is_paired and bool(np.all((self.rates > 0) & (self.rates < 1)))


@dataclass(frozen=True)
class _Likelihood:
    """Sums are NumPy's own: those of BLAS would vary with the number of threads."""

    votes: Votes
    features: list[Floats]
    powers: Floats
    base_odds: Floats

    def maximised(self, exclusive: bool) -> tuple[Floats, Floats, Floats]:
        """The slopes, the rates of fading, and each class's offset."""
        n_classes = len(self.base_odds)
        start = np.append(_UNCHANGED, np.zeros(n_classes))
        sds = np.repeat([_PRIOR_SD, _CLASS_PRIOR_SD], [len(_UNCHANGED), n_classes])
        # In units of about a standard error, in which the search takes far fewer steps.
        counts = np.append([len(self.powers)] * len(_UNCHANGED), self.votes.truth.sum(axis=0))
        units = (counts / 10 + sds**-2) ** -0.5

        def penalised(scaled: Floats) -> tuple[float, Floats]:
            loss, gradient = self._loss(scaled * units, exclusive)
            gaps = (scaled * units - start) / sds
            return loss + (gaps**2).sum() / 2, (gradient + gaps / sds) * units

        bounds = [(0, 20 / unit) for unit in units[:5]] + [(None, None)] * (1 + n_classes)
        settings = {"maxiter": 100, "ftol": 1e-7}
        best = scipy.optimize.minimize(
            penalised, start / units, jac=True, bounds=bounds, options=settings
        )
        return self._parts(best.x * units)

    def _parts(self, parameters: Floats) -> tuple[Floats, Floats, Floats]:
        return parameters[:3], parameters[3:5], parameters[6:] - parameters[5] * self.base_odds

    def _loss(self, parameters: Floats, exclusive: bool) -> tuple[float, Floats]:
        slopes, fading, offsets = self._parts(parameters)
        truth, weights = self.votes.truth, self.votes.weights / self.votes.weights.mean()
        strength = np.exp(-(self.powers * fading).sum(axis=1))
        said = _weighted_sum(slopes, self.features) + offsets
        odds = self.base_odds + strength[:, None] * said
        logs = (
            scipy.special.log_softmax(odds, axis=1) if exclusive else scipy.special.log_expit(odds)
        )
        of_truth = logs * truth if exclusive else logs - odds * ~truth
        by_said = (np.exp(logs) - truth) * (weights * strength)[:, None]
        by_offset = by_said.sum(axis=0)
        gradient = (
            [(by_said * each).sum() for each in self.features],
            -((by_said * said).sum(axis=1) * self.powers.T).sum(axis=1),
            [-(by_offset * self.base_odds).sum()],
            by_offset,
        )
        return -float((weights * of_truth.sum(axis=1)).sum()), np.concatenate(gradient)


def _features(shares: Floats, exclusive: bool) -> list[Floats]:
    rest = None if exclusive else np.maximum(1 - shares, 0)
    ratios = ((shares + s) / (1 if rest is None else rest + s) for s in _SMOOTHINGS)
    return [*map(np.log, ratios), shares]


def _weighted_sum(slopes: Floats, features: list[Floats]) -> Floats:
    return slopes[0] * features[0] + slopes[1] * features[1] + slopes[2] * features[2]


def _log_odds(rates: Floats, exclusive: bool) -> Floats:
    return np.log(rates) if exclusive else scipy.special.logit(rates)


def _with_winners_ahead(probabilities: Floats, winners: Ints, chosen: Bools) -> Floats:
    """In place: where a chosen row's winner trails, it gets just enough from the others to lead."""
    rows = np.flatnonzero(chosen & (probabilities.argmax(axis=1) != winners))
    gaps = probabilities[rows].max(axis=1) - probabilities[rows, winners[rows]] + 1e-9
    probabilities[rows, winners[rows]] += gaps
    probabilities[rows] /= 1 + gaps[:, None]
    return probabilities
