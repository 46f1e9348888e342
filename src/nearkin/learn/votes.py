"""The vote: the one function that decides what each neighbour counts for."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from nearkin.learn.arrays import Floats, Ints
from nearkin.learn.ballots import Ballots

VoteName: TypeAlias = Literal["uniform", "distance", "gaussian"]

# Thirds that add up to one vote miss it by rounding; classes this close are level.
_LEVEL = 1e-12


@dataclass(frozen=True)
class Rule:
    """How neighbours vote. `bandwidth` is the Gaussian's width, in k-th distances."""

    k: int
    vote: VoteName = "uniform"
    bandwidth: float = 0.5
    class_weights: tuple[float, ...] | None = None


@dataclass(frozen=True)
class Vote:
    """The ballots that count under a rule, and how much each one counts."""

    ballots: Ballots
    counts: Floats

    def shares(self) -> Floats:
        """Each ballot's part of its query's vote."""
        queries = self.ballots.queries
        return self.counts / np.bincount(queries, self.counts)[queries]

    def means(self) -> Floats:
        """The prediction for numbers."""
        queries = self.ballots.queries
        weighted = np.bincount(queries, self.counts * self.ballots.targets)
        return np.divide(weighted, np.bincount(queries, self.counts), dtype=np.float64)

    def probabilities(self, n_classes: int) -> Floats:
        """Each class's part of each query's vote. Its arg-max gives a level vote to the first."""
        ballots = self.ballots
        cells = ballots.queries * n_classes + ballots.targets
        totals = np.bincount(cells, self.counts, ballots.n_queries * n_classes)
        totals = totals.reshape(-1, n_classes)
        return totals / np.bincount(ballots.queries, self.counts)[:, None]


def cast(ballots: Ballots, rule: Rule) -> Vote:
    """Count the k nearest of the ballots under a rule."""
    ballots = ballots.nearest(rule.k)
    # A tie that straddles the k-th place shares the places that are left.
    counts = ballots.weights * np.minimum(1.0, (rule.k - ballots.ahead) / ballots.tied)
    if rule.vote != "uniform":
        counts *= _closeness(ballots, rule)
    if rule.class_weights is not None:
        counts *= np.asarray(rule.class_weights)[ballots.targets]
    return Vote(ballots, counts)


def _closeness(ballots: Ballots, rule: Rule) -> Floats:
    """1/d or exp(-(d/h)²/2), over the nearest's value, so no query's total overflows or is 0."""
    distances, offsets = ballots.distances, ballots.offsets
    nearest = distances[offsets[:-1]][ballots.queries]
    if rule.vote == "distance":
        # An exact match makes `nearest` 0, which silences every other neighbour.
        return np.divide(nearest, distances, out=np.ones_like(distances), where=distances > 0)
    farthest = distances[offsets[1:] - 1]
    unit = np.where(farthest > 0, farthest, 1.0)[ballots.queries]
    gaps = (nearest / unit) ** 2 - (distances / unit) ** 2
    # The square of a tiny bandwidth is 0, and the nearest row's vote would be 0/0.
    with np.errstate(over="ignore"):
        return np.exp(gaps / rule.bandwidth / rule.bandwidth / 2)


def settle_level_votes(probabilities: Floats, ballots: Ballots, class_sizes: Ints) -> Floats:
    """Give each level vote to the nearer class, then the commoner, then the first.

    The winner is raised one unit in the last place above the rest, in place, so that the arg-max
    is the prediction. `ballots` are the ones that voted.
    """
    best = probabilities.max(axis=1)
    leading = probabilities >= (best * (1 - _LEVEL))[:, None]
    is_level = leading.sum(axis=1) > 1
    level = np.flatnonzero(is_level)
    if not len(level):
        return probabilities

    entries = is_level[ballots.queries]
    places = np.searchsorted(level, ballots.queries[entries]), ballots.targets[entries]
    nearness = np.full((len(level), probabilities.shape[1]), np.inf)
    np.minimum.at(nearness, places, ballots.distances[entries])
    nearness[~leading[level]] = np.inf
    nearest = leading[level] & (nearness == nearness.min(axis=1, keepdims=True))
    winners = np.where(nearest, class_sizes, -1).argmax(axis=1)
    probabilities[level, winners] = np.nextafter(best[level], 2.0)
    return probabilities
