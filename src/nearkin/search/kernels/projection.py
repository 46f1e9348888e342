"""Shrinking wide rows to a few coordinates whose distance is a lower bound on the real one.

With orthonormal axes P, a row x becomes Px and the length of its remainder, r = |x - P'Px|. Then
|a - b|² >= |Pa - Pb|² + (r(a) - r(b))², by Pythagoras and the triangle inequality. The register
tile screens those coordinates. In the terms of `margins`:

9. Projection. It is done in float64, on at most 2^16 columns and 2^8 axes that are orthonormal to
   2^-40. So Px is off by at most 2^-32 |x|, and r² = |x|² - |Px|² by less than c |x|², where
   c = 2^-30. Adding c |x|² makes r an overestimate, which can only lower the term -2 r(a) r(b).
   The bound then exceeds T by under 4 c (|a| + |b|)², which is u (|a| + |b|)² / 16, and the gap
   between g and e pays for that. Lengths are kept, so steps 1 to 6 apply as they stand. Leaving out
   a zero vector's own axis only lowers its score. One side of the claim is left:

       score + base - K <= e (8 size + 2 K) + floor.

   The coordinates may also be screened as bytes. Step 10 then bounds the score by their distance,
   and what step 11 leaves of its allowance pays for the sixteenth.
"""

import math

from nearkin.search.kernels.arrays import Doubles, Span
from nearkin.search.kernels.dense import Frame
from nearkin.search.kernels.jit import kernel, summing_kernel
from nearkin.search.kernels.row_map import RowMap, first_row
from nearkin.search.kernels.rows import DenseRows, widen

MOST_COLUMNS, MOST_AXES, MOST_SKEW = 2**16, 2**8, 2.0**-40

ROWS_AT_ONCE = 4
"""Rows that share each pass over the axes."""


@kernel
def centre_rows(frame: Frame, rows: DenseRows, row_map: RowMap, span: Span, out: Doubles) -> None:
    """The rows at a span of places, in the frame's coordinates and in float64."""
    for place in range(span[0], span[1]):
        row, line = first_row(row_map, place), out[place - span[0]]
        for column in range(len(line)):
            value = widen(rows.lengths, row, rows.values[row, column])
            line[column] = (value - frame.centre[column]) * frame.scale


@summing_kernel
def project(rows: Doubles, axes: Doubles, out: Doubles) -> None:
    """Write each row's coordinates on the axes, then its remainder.

    BLAS would start threads of its own inside ours, and leave them spinning.
    """
    for first in range(0, len(rows), ROWS_AT_ONCE):
        for axis in range(len(axes)):
            a = b = c = d = 0.0
            for column in range(axes.shape[1]):
                weight = axes[axis, column]
                a += weight * rows[first, column]
                b += weight * rows[first + 1, column]
                c += weight * rows[first + 2, column]
                d += weight * rows[first + 3, column]
            out[first, axis], out[first + 1, axis] = a, b
            out[first + 2, axis], out[first + 3, axis] = c, d
    for row in range(len(rows)):
        whole = explained = 0.0
        for column in range(axes.shape[1]):
            whole += rows[row, column] * rows[row, column]
        for axis in range(len(axes)):
            explained += out[row, axis] * out[row, axis]
        out[row, len(axes)] = math.sqrt(abs(whole * (1 + 2.0**-30) - explained))
