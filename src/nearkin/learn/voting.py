"""The vote: the one function that decides what each neighbour counts for."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from operator import attrgetter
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
        return next(cls.under_each(found, [rule]))

    @classmethod
    def under_each(cls, found: Neighborhoods, rules: Iterable[Rule]) -> Iterator[Self]:
        """For rules in falling order of k. Those of one k share work, and may share arrays."""
        largest = np.inf
        for k, alike in groupby(rules, attrgetter("k")):
            assert k < largest, "the neighbours past a smaller k are gone"
            found, largest = found.nearest(k), k
            # A tie that straddles the k-th place shares the places that are left.
            places = found.weights * np.minimum(1.0, (k - found.ahead) / found.tied)
            closeness = _Closeness(found)
            for rule in alike:
                counts = places if rule.vote == "uniform" else places * closeness.under(rule)
                if rule.class_weights is not None:
                    counts = counts * np.asarray(rule.class_weights)[found.targets]
                yield cls(found, counts)

    def shares(self) -> Floats:
        """Each neighbour's part of its query's vote."""
        queries = self.neighborhoods.queries
        return self.counts / np.bincount(queries, self.counts)[queries]


@dataclass
class _Closeness:
    """1/d or exp(-(d/h)²/2), over the nearest's value, so no query's total overflows or is 0."""

    found: Neighborhoods
    _deficits: Floats | None = None

    def under(self, rule: Rule) -> Floats:
        distances = self.found.distances
        if rule.vote == "distance":
            nearest = self.found.nearest_distances.take(self.found.queries)
            # An exact match makes `nearest` 0, which silences every other neighbour.
            return np.divide(nearest, distances, out=np.ones_like(distances), where=distances > 0)
        if self._deficits is None:
            self._deficits = _square_deficits(self.found)
        # The square of a tiny bandwidth is 0, and the nearest row's vote would be 0/0.
        with np.errstate(over="ignore"):
            exponents = self._deficits / rule.bandwidth / rule.bandwidth / 2
        return np.exp(exponents, out=exponents)


def _square_deficits(found: Neighborhoods) -> Floats:
    """The nearest's squared distance less each neighbour's, as a share of the farthest's."""
    distances, offsets = found.distances, found.offsets
    farthest, lengths = distances[offsets[1:] - 1], np.diff(offsets)
    unit = np.where(farthest > 0, farthest, 1.0)
    least = (distances[offsets[:-1]] / unit) ** 2
    return least.repeat(lengths) - (distances / unit.repeat(lengths)) ** 2
