"""How far a half-precision score can be from the exact distance, and so which rows must be kept.

As in `kernels.margins`, a = scale (query - centre) and b = scale (row - centre), of unit vectors
under cosine, where a zero vector is a unit vector on an axis of its own. Each component is then
clamped to float16's range; a point that this moves is *far*. Let A and B be a and b in float16,
R = |A - B|, and n the width. Let D be the distance that the CPU returns, and its *key* K be D in
the units of R: scale D for Euclidean, and scale sqrt(2 D) for cosine.

1. Clamping moves no two points apart. So d = |a - b| is at most the distance before clamping, and
   equal to it if neither point is far.
2. Rounding. A component is rounded by a factor within 2^-11 of 1, or set to zero if it is under
   2^-14, so that no subnormal reaches a tensor core. With h = 1.02 2^-11 and f = sqrt(n) 2^-14,
   |A - a| <= h |a| + f, and likewise for b. As |b| <= |a| + d, the triangle inequality gives
   |R - d| <= h d + 2 h |a| + 2 f. The largest stored row plays no part.
3. The exact routine. K is within (n + 6) 2^-53 of the distance before clamping, relatively, and a
   further scale sqrt(n) 2^-537 if squares underflow. The 2% in h pays for the first, for rounding
   twice on the way to float16, and for writing |A| for |a|. With steps 1 and 2,

       R <= (1 + h) K + slack,   and if neither point is far,   (1 - h) K <= R + slack,

   where slack = 2 h |A| + 3 f + scale sqrt(n) 2^-537.
4. The score is s = A.B - |B|²/2, so R² = |A|² - 2 s. A product of two halves is exact in float32.
   A tensor core adds at least four products and its accumulator at once: it aligns them to the
   largest, cuts each off after at least 24 bits, and cuts off their sum. Each of those 1.5 n cuts
   loses under 2^-23 of S = |A| |B| + |B|²/2, as do rounding |B|²/2 and adding it, first or last.
   With g = (n + 8) 2^-22 the error is under g S, with a quarter to spare for working out the
   limits. As |B| <= |A| + R, 2 S <= 5 |A|² + 3 R², and for the computed score

       | |A|² - 2 s - R² | <= g (5 |A|² + 3 R²).

   No score overflows: it is at most 1.5 n 2^32. Past g = 1/16, every row is measured.

A limit is rounded to the nearest float32. That is safe because rounding is monotonic and a score
is a float32 already.
"""

import math
from typing import NamedTuple, Self

import torch

from nearkin.search.tensor.fused.exact import Rows
from nearkin.search.tensor.fused.screen import TILE, padded_width

_LARGEST, _LEAST_NORMAL = torch.finfo(torch.float16).max, torch.finfo(torch.float16).tiny
_ROUNDING = 1.02 * 2.0**-11
_NO_LIMIT = torch.finfo(torch.float32).min
"""It admits every row but those that a filter or the padding gave a score of -inf."""
# Nearly all rows are scaled to under 2^8, which leaves 8 bits for those beyond. But however many
# hold a wild value, the median row is not scaled to under 1, where it would lose its small values.
_USUAL_SHARE, _USUAL_EXPONENT = 0.99, 8
# Unit vectors differ from their centre by 2 at most, and so are never far.
_SCALE_OF_UNITS = 2.0**14
_MOST_ROWS_SAMPLED, _MOST_VALUES_SAMPLED = 1024, 2**20


def sum_error(width: int) -> float:
    """The g of step 4."""
    return (width + 8) * 2.0**-22


class Packed(NamedTuple):
    """Points in half precision, padded with zeros; their squared lengths; and which are far."""

    halves: torch.Tensor
    squares: torch.Tensor
    is_far: torch.Tensor


class Frame(NamedTuple):
    """The coordinates of the screen. Any are correct, and a sample's keep the margins narrow."""

    centre: torch.Tensor
    scale: float
    as_units: bool

    @classmethod
    def of(cls, rows: Rows) -> Self:
        n_rows, width = rows.matrix.shape
        most = max(1, min(_MOST_ROWS_SAMPLED, _MOST_VALUES_SAMPLED // width))
        sample = rows.take(slice(0, n_rows, -(-n_rows // most))).widened()
        centre = sample.sort(dim=0).values[len(sample) // 2].clone()
        if rows.lengths is not None:
            return cls(centre, _SCALE_OF_UNITS, True)
        reaches = sorted(filter(None, (sample - centre).abs().amax(dim=1).tolist())) or [1.0]
        median, usual = (reaches[int(share * (len(reaches) - 1))] for share in (0.5, _USUAL_SHARE))
        usual = min(usual, median * 2 ** (_USUAL_EXPONENT - 1))
        return cls(centre, 2.0 ** min(_USUAL_EXPONENT - math.frexp(usual)[1], 1000), False)

    def packed(self, rows: Rows, most_values: int) -> Packed:
        (n_rows, width), new = rows.matrix.shape, self.centre.new_zeros
        halves = new(n_rows + -n_rows % TILE, padded_width(width), dtype=torch.float16)
        squares, is_far = new(n_rows), new(n_rows, dtype=torch.bool)
        for start in range(0, n_rows, stride := max(1, most_values // width)):
            span = slice(start, min(start + stride, n_rows))
            points = (rows.take(span).widened() - self.centre) * self.scale
            rounded = points.clamp(-_LARGEST, _LARGEST).half()
            halves[span, :width] = rounded.masked_fill_(rounded.abs() < _LEAST_NORMAL, 0)
            squares[span] = rounded.double().square().sum(dim=1)
            is_far[span] = points.abs().amax(dim=1) > _LARGEST
        if rows.lengths is not None:
            squares += (rows.lengths[:, 0] == 0).double() * self.scale**2
        return Packed(halves, squares, is_far)


class Margins:
    """For a batch of queries: the least score of any row that may matter to each."""

    def __init__(self, frame: Frame, queries: Packed) -> None:
        width = len(frame.centre)
        self._frame, self._squares, self._is_far = frame, queries.squares, queries.is_far
        self._error = sum_error(width)
        floor = math.sqrt(width) * (3 * _LEAST_NORMAL + frame.scale * 2.0**-537)
        self._slack = 2 * _ROUNDING * queries.squares.sqrt() + floor

    def limits_within(self, distances: torch.Tensor) -> torch.Tensor:
        """For the rows at these distances or nearer."""
        lengths = (2 * distances).sqrt() if self._frame.as_units else distances
        return self._limits(self._frame.scale * lengths)

    def limits_to_match(self, scores: torch.Tensor) -> torch.Tensor:
        """For the rows that may be as near as one that has this score, and is not far."""
        most = (1 + 5 * self._error) * self._squares - 2 * scores.double()
        reach = (most.clamp(min=0) / (1 - 3 * self._error)).sqrt()
        keys = (reach + self._slack) / (1 - _ROUNDING)
        return self._limits(keys.masked_fill(self._is_far, math.inf))

    def _limits(self, keys: torch.Tensor) -> torch.Tensor:
        if self._error > 1 / 16:
            return torch.full_like(keys, _NO_LIMIT, dtype=torch.float32)
        reach = (1 + _ROUNDING) * keys + self._slack
        least = (1 - 5 * self._error) * self._squares - (1 + 3 * self._error) * reach.square()
        return (least / 2).clamp(min=_NO_LIMIT).float()
