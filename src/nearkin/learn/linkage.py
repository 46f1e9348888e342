"""The chance that each candidate pair is a match, learned with few answers or none.

A pair's comparisons give its odds. Those are multiplied by a prior that follows from how many rows
have a match, and rivals for the same row then share its probability. Each of the three depends on
the others, so they are found in turn, as in expectation maximisation.
"""

from dataclasses import dataclass
from typing import Literal, Self, TypeAlias

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_expit

from nearkin.learn.arrays import Bools, Floats, Ints

Cardinality: TypeAlias = Literal["one to one", "many to one", "groups"]

_PRIOR_STEPS, _MESSAGE_STEPS, _LEARNING_STEPS = 12, 12, 8
_MOST_LOG_ODDS, _ANSWERED_LOG_ODDS = 15.0, 28.0
_MOST_PAIRS_TO_LEARN_FROM = 100_000
# The prior takes no more than this share of the rows to have a match. In groups nothing else
# holds it back, as rivals do not exclude each other.
_MOST_MATCHED = {"one to one": 0.97, "many to one": 0.97, "groups": 0.7}
# Nor fewer than this in groups, or where duplicates are rare each doubt would deepen the rest.
_LEAST_GROUPED = 0.1
# An answer counts as this many pairs whose chances are only our own.
_ANSWER_WEIGHT = 3.0
_GAP_EDGES, _PSEUDO_MATCHES = np.append(0, 0.005 * 2.0 ** np.arange(7)), 10


@dataclass(frozen=True)
class Pairs:
    """Candidate pairs of rows. `answers` are 1 or 0 where the user has said, and else NaN."""

    first: Ints
    second: Ints
    answers: Floats
    sizes: tuple[int, int]
    """How many rows each list has."""
    cardinality: Cardinality

    def prior(self, matched: float) -> float:
        """The log odds that so many matches add: a row's chance of one, over that of being free."""
        limits = self.sizes[:1] if self.cardinality == "many to one" else self.sizes
        most = min(limits)  # A few rows cannot show that nearly all have a match.
        least = _LEAST_GROUPED * most * (self.cardinality == "groups")
        matched = min(
            max(matched, least) + 0.5, _MOST_MATCHED[self.cardinality] * most**2 / (most + 1)
        )
        return self.rate(matched) - float(np.log1p(-matched / np.array(limits)).sum())

    def rate(self, matched: float) -> float:
        """The same for a pair whose rows may or may not be free."""
        return float(np.log(matched / np.sqrt(np.prod(self.sizes, dtype=float))))

    def n_matched(self, chances: Floats) -> float:
        if self.cardinality != "groups":
            return float(chances.sum())
        return float(self.best_of_each(chances, least=0).sum())

    def best_of_each(self, values: Floats, least: float) -> Floats:
        """For each row of a list that is compared with itself, the most among its pairs."""
        best = np.full(1 + self.second.max(initial=0), float(least))
        for rows in (self.first, self.second):
            np.maximum.at(best, rows, values)
        return best

    def chances(self, log_odds: Floats) -> Floats:
        """By belief propagation over the ways to pair the rows (Williams and Lau, 2014)."""
        bounded = _MOST_LOG_ODDS * np.tanh(log_odds / _MOST_LOG_ODDS)
        given = (2 * self.answers - 1) * _ANSWERED_LOG_ODDS
        odds = np.exp(np.where(np.isnan(given), bounded, given))
        if self.cardinality == "groups":
            return odds / (1 + odds)
        freedom = np.ones(len(odds))
        for _ in range(_MESSAGE_STEPS if self.cardinality == "one to one" else 0):
            claims = odds / (1 + _of_others(self.first, odds * freedom))
            freedom = 1 / (1 + _of_others(self.second, claims))
        odds *= freedom
        return odds / (1 + np.bincount(self.first, odds)[self.first])


@dataclass(frozen=True)
class Linkage:
    """The log odds of any pair are its comparisons times the `weights`, plus the `prior`."""

    weights: Floats
    prior: float
    chances: Floats

    @classmethod
    def of(cls, pairs: Pairs, comparisons: Floats, weights: Floats, matched: float = 0) -> Self:
        """With the prior that agrees with the chances that it gives, from a guess at `matched`."""
        evidence, matched = comparisons @ weights, matched or min(pairs.sizes) / 3
        for _ in range(_PRIOR_STEPS):
            chances = pairs.chances(evidence + (prior := pairs.prior(matched)))
            matched, before = pairs.n_matched(chances), matched
            if abs(matched - before) < 0.002 * matched:
                break
        return cls(weights, prior, chances)

    @classmethod
    def learned(cls, pairs: Pairs, comparisons: Floats, usual: Floats) -> Self:
        """From the `usual` weights, adapted to these pairs.

        That a row has one match at most is what teaches: whatever its likely match has, and its
        other candidates lack, must count.
        """
        found, every = cls.of(pairs, comparisons, usual), np.arange(len(comparisons))
        is_answered = ~np.isnan(pairs.answers)
        step = -(-len(every) // _MOST_PAIRS_TO_LEARN_FROM) or 1
        some = np.flatnonzero(is_answered | (every % step == 0))
        counts, sample = np.where(is_answered[some], _ANSWER_WEIGHT, 1.0), comparisons[some]
        for _ in range(_LEARNING_STEPS if len(some) else 0):
            offsets = sample @ usual + pairs.rate(found.chances.sum() + 0.5)
            change = fit_logistic(sample, found.chances[some], counts, offsets)
            found = cls.of(pairs, comparisons, usual + change, found.chances.sum())
        return found


def fit_logistic(
    comparisons: Floats, chances: Floats, counts: Floats, offsets: Floats, pull: float = 1.0
) -> Floats:
    """Weights for log odds that also have these `offsets`. A normal prior pulls them to 0."""
    scales = np.sqrt(counts @ comparisons**2 / 100 + pull)

    def loss(scaled: Floats) -> tuple[float, Floats]:
        odds = comparisons @ (weights := scaled / scales) + offsets
        surprise = counts @ ((1 - chances) * odds - log_expit(odds))
        slopes = (counts * (expit(odds) - chances)) @ comparisons
        return surprise + pull * weights @ weights / 2, (slopes + pull * weights) / scales

    return minimize(loss, np.zeros(len(scales)), jac=True, method="L-BFGS-B").x / scales


def gap_evidence(gaps: Floats, chances: Floats) -> Floats:
    """The log of how much commoner such a gap is in likely matches (Fellegi and Sunter, 1969).

    The gaps are from 0 to 1, and NaN is no evidence.
    """
    known = np.flatnonzero(~np.isnan(gaps))
    bins, size = _GAP_EDGES.searchsorted(gaps[known]), len(_GAP_EDGES) + 1
    others = np.bincount(bins, 1 - chances[known], size) + 0.5
    others /= others.sum()
    matches = np.bincount(bins, chances[known] ** 2, size) + _PSEUDO_MATCHES * others
    evidence = np.zeros(len(gaps))
    evidence[known] = np.log(matches / matches.sum() / others)[bins]
    return evidence


def one_each(pairs: Pairs, chances: Floats) -> Bools:
    """The pairs that are left when the likeliest take their rows first."""
    chosen, taken = np.zeros(len(chances), np.bool_), (set[int](), set[int]())
    order = np.argsort(-chances, kind="stable")
    is_one_to_one = pairs.cardinality == "one to one"
    ends = zip(
        order.tolist(), pairs.first[order].tolist(), pairs.second[order].tolist(), strict=True
    )
    for place, first, second in ends:
        if first not in taken[0] and not (is_one_to_one and second in taken[1]):
            chosen[place] = True
            taken[0].add(first)
            taken[1].add(second)
    return chosen


def _of_others(rows: Ints, values: Floats) -> Floats:
    """For each pair, the sum over its row's other pairs."""
    return np.maximum(np.bincount(rows, values)[rows] - values, 0)
