"""The float64 routines of `kernels.exact` and `kernels.rows`, operation for operation.

One thread adds a pair's terms in column order, and the kernels are compiled with no fused
multiply-add. Division and the square root are rounded correctly, as the CPU's are.
"""

from typing import NamedTuple, Self

import torch
import triton
import triton.language as tl

_LANES = 256


class Rows(NamedTuple):
    """As `DenseRows`, though in a kernel the name `values` is Triton's own.

    There are `lengths` only where rows are read as unit vectors.
    """

    matrix: torch.Tensor
    lengths: torch.Tensor | None

    @classmethod
    def of(cls, values: torch.Tensor, *, as_units: bool) -> Self:
        if not as_units:
            return cls(values, None)
        n_rows, width = values.shape
        lengths = values.new_empty(n_rows, 2, dtype=torch.float64)
        _measure_rows[(triton.cdiv(n_rows, _LANES),)](
            values, lengths, n_rows, width, LANES=_LANES, enable_fp_fusion=False
        )
        return cls(values, lengths)

    def take(self, span: slice) -> Self:
        return type(self)(self.matrix[span], None if self.lengths is None else self.lengths[span])

    def widened(self) -> torch.Tensor:
        """As the distance sees them."""
        values = self.matrix.double()
        return (
            values if self.lengths is None else values * self.lengths[:, :1] / self.lengths[:, 1:]
        )


def measure(queries: Rows, asking: torch.Tensor, rows: Rows, found: torch.Tensor) -> torch.Tensor:
    """The distance from each query that is `asking` to the row that was `found` for it."""
    distances = asking.new_empty(n_pairs := len(asking), dtype=torch.float64)
    if n_pairs:
        _measure_pairs[(triton.cdiv(n_pairs, _LANES),)](
            *(queries, asking, rows, found, distances, n_pairs, rows.matrix.shape[1]),
            LANES=_LANES,
            enable_fp_fusion=False,
        )
    return distances


@triton.jit(do_not_specialize=["n_pairs", "width"])
def _measure_pairs(queries, asking, rows, found, distances, n_pairs, width, LANES: tl.constexpr):
    pairs = _lanes(n_pairs, LANES)
    query, row = tl.load(asking + pairs), tl.load(found + pairs)
    if rows.lengths is not None:
        left_power, left_length = _lengths(queries, query)
        right_power, right_length = _lengths(rows, row)
    total, overlap = tl.zeros((LANES,), tl.float64), tl.zeros((LANES,), tl.int1)
    for column in range(width):
        left = tl.load(queries.matrix + query * width + column)
        right = tl.load(rows.matrix + row * width + column).to(tl.float64)
        if rows.lengths is not None:
            left, right = left * left_power / left_length, right * right_power / right_length
            overlap |= (left != 0) & (right != 0)
        total += (left - right) * (left - right)
    if rows.lengths is not None:
        tl.store(distances + pairs, tl.where(overlap, total * 0.5, 1.0))
    else:
        tl.store(distances + pairs, tl.sqrt(total))


@triton.jit(do_not_specialize=["n_rows", "width"])
def _measure_rows(values, lengths, n_rows, width, LANES: tl.constexpr):
    rows = _lanes(n_rows, LANES)
    largest, total = tl.zeros((LANES,), tl.float64), tl.zeros((LANES,), tl.float64)
    for column in range(width):
        value = tl.load(values + rows * width + column).to(tl.float64)
        largest = tl.maximum(largest, tl.abs(value))
    power = _power_for(largest)
    for column in range(width):
        value = tl.load(values + rows * width + column).to(tl.float64) * power
        total += value * value
    tl.store(lengths + 2 * rows, power)
    tl.store(lengths + 2 * rows + 1, tl.where(total > 0, tl.sqrt(total), 1.0))


@triton.jit
def _power_for(largest):
    """From the bits of four times it, since the least such powers are subnormal."""
    exponent = tl.minimum(1022 - (largest.to(tl.int64, bitcast=True) >> 52), 1000)
    fourfold = ((exponent + 1025) << 52).to(tl.float64, bitcast=True)
    return tl.where(largest > 0, fourfold * 0.25, 0.0)


@triton.jit
def _lanes(count, LANES: tl.constexpr):
    """This program's share of the work. The lanes past its end repeat the last of it."""
    return tl.minimum(tl.program_id(0).to(tl.int64) * LANES + tl.arange(0, LANES), count - 1)


@triton.jit
def _lengths(rows, which):
    return tl.load(rows.lengths + 2 * which), tl.load(rows.lengths + 2 * which + 1)
