"""The vote: the one function that decides what each neighbour counts for."""

from dataclasses import dataclass
from typing import Literal, Self, TypeAlias

import numpy as np

from nearkin.learn.arrays import Floats
from nearkin.learn.neighborhoods import Neighborhoods

VoteName: TypeAlias = Literal["uniform", "distance", "gaussian"]


@dataclass(frozen=True)
class Rule:
    """How neighbours vote. `bandwidth` is the Gaussian's width, in k-th distances."""

    k: int
    vote: VoteName = "uniform"
    bandwidth: float = 0.5
    class_weights: tuple[float, ...] | None = None


@dataclass(frozen=True)
class Vote:
    """The neighbours that count under a rule, and how much each one counts."""

    neighborhoods: Neighborhoods
    counts: Floats

    @classmethod
    def of(cls, found: Neighborhoods, rule: Rule) -> Self:
        found = found.nearest(rule.k)
        # A tie that straddles the k-th place shares the places that are left.
        counts = found.weights * np.minimum(1.0, (rule.k - found.ahead) / found.tied)
        if rule.vote != "uniform":
            counts *= _closeness(found, rule)
        if rule.class_weights is not None:
            counts *= np.asarray(rule.class_weights)[found.targets]
        return cls(found, counts)

    def shares(self) -> Floats:
        """Each neighbour's part of its query's vote."""
        queries = self.neighborhoods.queries
        return self.counts / np.bincount(queries, self.counts)[queries]


def _closeness(found: Neighborhoods, rule: Rule) -> Floats:
    """1/d or exp(-(d/h)²/2), over the nearest's value, so no query's total overflows or is 0."""
    distances, offsets = found.distances, found.offsets
    nearest = distances[offsets[:-1]][found.queries]
    if rule.vote == "distance":
        # An exact match makes `nearest` 0, which silences every other neighbour.
        return np.divide(nearest, distances, out=np.ones_like(distances), where=distances > 0)
    farthest = distances[offsets[1:] - 1]
    unit = np.where(farthest > 0, farthest, 1.0)[found.queries]
    gaps = (nearest / unit) ** 2 - (distances / unit) ** 2
    # The square of a tiny bandwidth is 0, and the nearest row's vote would be 0/0.
    with np.errstate(over="ignore"):
        return np.exp(gaps / rule.bandwidth / rule.bandwidth / 2)
