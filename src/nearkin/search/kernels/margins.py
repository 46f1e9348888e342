"""How far a float32 score can be from the exact distance, and so which rows a screen must keep.

A screen works on a = scale (query - centre) and b = scale (row - centre), where scale is a power
of two and, under cosine, query and row are the float64 unit vectors. It scores

    |b|² - 2 a.b    for Euclidean and cosine, with base = size = |a|²;
    |a - b|         in Manhattan's or Chebyshev's own norm, with base = 0 and size = |a|.

In real arithmetic score + base is T, which is |a - b|² or |a - b|. Let D be the distance that
`exact` returns, bit for bit, and let its *key* K be D in the units of T: (scale D)² for
Euclidean, 2 scale² D for cosine, and scale D otherwise. With u = 2^-24, n terms in the float32
sum, and e = 1.5 (n + 8) u <= 1/16, the claim is

    |score + base - K| <= e (8 size + 2 K) + floor.

1. Conversion. Subtracting the centre rounds once in float64, scaling is exact, and the cast rounds
   once in float32. Each component of a and b is off by a factor within 1.01 u of 1.
2. Products. |b|² and |a|² are summed in float64 from those components, and |b|² is cast. The n
   products are added to it in any order, fused or not. No term meets more than n + 5 roundings,
   step 1 included, so with g = 1.1 (n + 5) u the error is at most g (|a| + |b|)². The triangle
   inequality gives |b| <= |a| + sqrt(T), so that is at most g (8 |a|² + 2 T). The largest stored
   row plays no part: one outlier does not widen the margin of every query.
3. Differences. Step 1 moves |a - b| by at most 1.01 u (|a| + |b|) <= 1.01 u (2 |a| + T), and the
   subtractions and the sum by at most g times itself. That is inside the same bound.
4. The exact routine. Its differences, squares, sum and square root each round by 2^-53, so K is
   within (width + 6) 2^-53 T of T. The bound is on D itself, so rows that the square root rounds
   into a tie are covered. Cosine's "exactly 1" is as close, for orthogonal unit vectors have
   T = 2 scale²; a zero vector is screened as a unit vector on an axis of its own. The gap between
   g and e pays for this step, and for working out the limits below in float64.
5. Underflow. A float32 component or product loses at most h = 2^-126, flushed to zero or not.
   Where that loss is then multiplied by some x, h |x| <= u x² / 64 + 16 h² / u, and the gap between
   g and e pays for the first part. A square in the exact routine loses at most 2^-1074, which is
   2^-1074 scale² in the units of T. `floor` allows for all of these in every column.
6. Overflow. Stored components are at most 2^41. If size <= 2^120 and n < 2^20, no score reaches
   2^127. A query beyond that is given an infinite slack: every row goes to the exact routine.

A limit is rounded to the nearest float32. That is safe because rounding is monotonic and a score
is a float32 already. `tree`, `projection`, `quantization` and `sphere` extend this proof.
"""

import math
from typing import NamedTuple, Self

import numpy as np

from nearkin.search.kernels.arrays import Doubles, Singles
from nearkin.search.kernels.exact import COSINE, EUCLIDEAN
from nearkin.search.kernels.jit import inlined, kernel

NO_LIMIT = float(np.finfo(np.float32).max)
"""The limit that admits every row. The rows that pad a panel score infinity, and stay out."""

PLAIN, SQUARE, CHORD = range(3)
_BASE, _SLACK, _RELATIVE, _CEILING = range(4)


def scale_for(magnitude: float) -> float:
    """The power of two that brings values of this magnitude just under 2^40 (step 6).

    That leaves most of float32's range below, for small differences beside large values.
    """
    return math.ldexp(1.0, min(40 - math.frexp(magnitude)[1], 1000))


class Margins(NamedTuple):
    """For each query of a batch: |score + base - key| <= slack + relative * key."""

    key: int
    """It is gain * distance, the square of that, or the same with an arc's chord for distance."""
    gain: float
    floor: float
    by_query: Doubles
    two_sided: bool = True
    """If not, a score may be any amount too low: it can rule a row out, but never in."""

    @classmethod
    def blank(cls, kind: int, scale: float, n_queries: int, width: int) -> Self:
        """Margins for a screen to fill in, through `set_margin`."""
        squares = kind in (EUCLIDEAN, COSINE)
        floor = width * (2.0**-120 + ((scale * 2.0**-536) ** 2 if squares else 0))
        gain = 2 * scale * scale if kind == COSINE else scale
        return cls(SQUARE if kind == EUCLIDEAN else PLAIN, gain, floor, np.empty((n_queries, 4)))

    @classmethod
    def of_rounding(
        cls, n_queries: int, gain: float = 1.0, *, key: int = PLAIN, ceiling: float = math.inf
    ) -> Self:
        """The margins of a scan whose score is the key itself, capped at `NO_LIMIT`.

        It repeats the exact routine's sum, so only a few roundings part the two: under 8 u in all,
        or the floor in an underflow. As much again pays for comparing it with a rounded limit.
        """
        floor = 2.0**-120
        return cls(key, gain, floor, np.tile([0, floor, 2.0**-20, ceiling], (n_queries, 1)))

    @classmethod
    def unbounded(cls, n_queries: int) -> Self:
        """The margins of a scan whose scores say nothing."""
        return cls(PLAIN, 1.0, math.inf, np.tile([0, math.inf, 0, math.inf], (n_queries, 1)))

    def add_slack(self, slack: Doubles) -> None:
        self.by_query[:, _SLACK] += slack


@inlined
def set_margin(margins: Margins, query: int, base: float, size: float, terms: float) -> bool:
    """Record a query's margin. If this is false, the screen must score it as a zero vector."""
    error = 1.5 * (terms + 8) * 2.0**-24
    bounded = size <= 2.0**120 and error <= 1 / 16
    margins.by_query[query, _BASE] = base if bounded else 0.0
    margins.by_query[query, _SLACK] = 8 * error * size + margins.floor if bounded else math.inf
    margins.by_query[query, _RELATIVE] = 2 * error if bounded else 0.0
    margins.by_query[query, _CEILING] = math.inf
    return bounded


@inlined
def trade_slack(margins: Margins, query: int, slack: float, relative: float) -> None:
    """Replace the slack of a bounded query with a smaller one, at a price in relative error."""
    margins.by_query[query, _SLACK] = slack + margins.floor
    margins.by_query[query, _RELATIVE] += relative


@inlined
def widen_margin(margins: Margins, query: int, slack: float, relative: float) -> None:
    """Allow for a further error in a bounded query's scores, which has a floor of its own."""
    margins.by_query[query, _SLACK] += slack + margins.floor
    margins.by_query[query, _RELATIVE] += relative


@inlined
def set_ceiling(margins: Margins, query: int, score: float) -> None:
    """Record that every row which scores above this is at a distance of exactly 1."""
    margins.by_query[query, _CEILING] = score


@inlined
def limit_within(margins: Margins, query: int, distance: float) -> float:
    """The highest score of a row at this distance or nearer."""
    if margins.key == CHORD:
        distance = 2 * math.sin(distance / 2) if distance < math.pi else 2.0
    key = margins.gain * distance
    return _highest_score(margins, query, key if margins.key == PLAIN else key * key)


@inlined
def limit_to_beat(margins: Margins, query: int, distance: float) -> float:
    """The highest score of a row that is strictly nearer. This spares the two commonest ties."""
    if distance == 0:
        return -math.inf
    limit = limit_within(margins, query, distance)
    return min(limit, margins.by_query[query, _CEILING]) if distance <= 1 else limit


@inlined
def limit_to_match(margins: Margins, query: int, score: float) -> float:
    """The highest score of a row that may be as near as some row with this score or less."""
    margin = margins.by_query[query]
    key = (score + margin[_BASE] + margin[_SLACK]) / (1 - margin[_RELATIVE])
    return _highest_score(margins, query, key)


@kernel
def lower_limits(margins: Margins, kth_scores: Singles, limits: Singles) -> None:
    """Tighten each query's limit, given that k eligible rows score this much or less."""
    for query in range(len(limits)):
        limit = limit_to_match(margins, query, kth_scores[query])
        limits[query] = min(limits[query], np.float32(limit))


@inlined
def _highest_score(margins: Margins, query: int, key: float) -> float:
    margin = margins.by_query[query]
    return min(key * (1 + margin[_RELATIVE]) - margin[_BASE] + margin[_SLACK], NO_LIMIT)
