"""Rounding rows to bytes, such that their scores are lower bounds on the real ones.

In the terms of `margins`, let x and y be a query and a row after step 1. Each is rounded to whole
multiples of a step of its own, giving X and Y, at distances p = |x - X| and r = |y - Y|. The row
scores |Y|² - r² / t - 2 X.Y, with base = |X|² and size = |x|². The *tolerance* t is at most 1/16.

10. Quantisation. Let d = |X - Y|. For any d and r, (1 - t) (d² - r² / t) <= max(d - r, 0)², and by
    the triangle inequality d - r <= |x - y| + p. For any s > 0, the square of that is at most
    (1 + s) |x - y|² + (1 + 1 / s) p². So with F = (1 + s) / (1 - t), which is under 5/4 here,

        score + base <= F |x - y|² + F p² / s.

    Little is given away where r is about t times the distance that matters, and p about s times.
    A wild row has a large r, which lowers its own score and widens no margin.
11. Its rounding. The dot product and the squared lengths are of integers, and exact on up to 2^16
    columns. Any overestimate of p or r will do. In steps, each value's remainder is off by under
    2^-16, and the float32 sum of their squares by under 2^-8 of itself. Twice as much is allowed,
    which also pays for the cast of the start. The score then meets five roundings, and no component
    of X or Y is over 2.01 times that of x or y. With step 1 that comes to under 24 u (|a| + |b|)²,
    which step 2 allows for at n = 32. Steps under 2^-67 are taken as 0, so only the last product
    can underflow. What is left of the claim is

        score + base - K <= e (8 size + 2 K) + 2 floor + (F - 1) K + F p² / s.
"""

import math
from typing import NamedTuple, Self

import numpy as np

from nearkin.search.kernels.arrays import Bytes, Singles, Span, Words
from nearkin.search.kernels.byte_tile import PANEL, START, STEP, BytePanels, ByteQueries
from nearkin.search.kernels.dense import Frame, coordinate, own_axis
from nearkin.search.kernels.dots import FORM, ZERO
from nearkin.search.kernels.instructions import prefetch
from nearkin.search.kernels.jit import inlined, kernel, summing_routine
from nearkin.search.kernels.margins import Margins, set_margin, widen_margin
from nearkin.search.kernels.row_map import RowMap, first_row
from nearkin.search.kernels.rows import DenseRows

MOST_COLUMNS, LEAST_TOLERANCE, MOST_TOLERANCE = 2**16, 2.0**-12, 2.0**-4
LARGEST_ROW_CODE = 127

_LARGEST_QUERY_CODE, _ROW_OFFSET = FORM.largest_code, FORM.row_offset
_ROWS_AHEAD, _COLUMNS_PREFETCHED = 3, 1024
_LEAST_STEP, _TERMS = 2.0**-67, 32


class Line(NamedTuple):
    """Room for one row, padded with zeros to whole words. Each array is seen as two types."""

    values: Singles
    bits: Words
    codes: Bytes
    words: Words

    @classmethod
    def blank(cls, n_words: int) -> Self:
        values, words = np.zeros(4 * n_words, np.float32), np.empty(n_words, np.int32)
        return cls(values, values.view(np.int32), words.view(np.uint8), words)


@kernel
def pack_bytes(
    frame: Frame,
    stored: DenseRows,
    row_map: RowMap,
    tolerance: float,
    line: Line,
    panels: BytePanels,
    span: Span,
) -> None:
    """Quantise the rows at a span of places into their panels."""
    for place in range(span[0], span[1]):
        row, panel, lane = first_row(row_map, place), place // PANEL, place % PANEL
        for column in range(0, min(len(frame.centre), _COLUMNS_PREFETCHED), 16):
            prefetch(stored.values, (row + _ROWS_AHEAD) * len(frame.centre) + column)
        _fill(line, frame, stored, row)
        step, squares, residual, _ = _quantise(line, LARGEST_ROW_CODE, ZERO)
        for word in range(len(line.words)):
            panels.words[panel, word, lane] = line.words[word]
        squares += own_axis(frame, stored, row)
        panels.terms[panel, START, lane] = squares - residual / tolerance
        panels.terms[panel, STEP, lane] = step


@kernel
def pack_byte_queries(
    frame: Frame,
    queries: DenseRows,
    tolerance: float,
    line: Line,
    packed: ByteQueries,
    margins: Margins,
) -> None:
    """Quantise each query, and fill in its margin."""
    own_tolerance = tolerance * LARGEST_ROW_CODE / _LARGEST_QUERY_CODE
    factor = (1 + own_tolerance) / (1 - tolerance)
    for query in range(len(queries.values)):
        _fill(line, frame, queries, query)
        size = axis = own_axis(frame, queries, query)
        for value in line.values:
            size += np.float64(value) * np.float64(value)
        if not set_margin(margins, query, 0.0, size, _TERMS):
            for column in range(len(line.values)):
                line.values[column] = 0
        step, squares, residual, total = _quantise(line, _LARGEST_QUERY_CODE, 0)
        for word in range(len(line.words)):
            packed.words[query, word] = line.words[word]
        packed.offsets[query], packed.factors[query] = -_ROW_OFFSET * total, -2 * step
        if set_margin(margins, query, squares + axis, size, _TERMS):
            widen_margin(margins, query, factor * residual / own_tolerance, factor - 1)


@inlined
def _fill(line: Line, frame: Frame, rows: DenseRows, row: int) -> None:
    for column in range(len(frame.centre)):
        line.values[column] = coordinate(frame, rows, row, column)


@summing_routine
def _quantise(line: Line, largest_code: int, zero: int) -> tuple[float, float, float, int]:
    """The step, the squared lengths of the rounded row and of what is left, and the codes' sum."""
    values, codes, largest = line.values, line.codes, np.int32(0)
    # Floats without a sign are ordered as their bits are, and a maximum of integers vectorises.
    for column in range(len(values)):
        largest = max(largest, np.int32(line.bits[column] & 0x7FFFFFFF))
    step, n = np.float32(np.int32(largest).view(np.float32) / largest_code), len(values)
    step = step if step >= _LEAST_STEP else np.float32(0)
    per_step = np.float32(1 / step if step else 0)
    squares, total, left_over = np.int32(0), np.int32(0), np.float32(0)
    for column in range(n):
        scaled = values[column] * per_step
        code = np.rint(scaled)
        whole = np.int32(code)
        codes[column] = whole + zero
        squares, total = np.int32(squares + whole * whole), np.int32(total + whole)
        left_over += (scaled - code) * (scaled - code)
    size = float(np.float64(step))
    residual = size * (math.sqrt(left_over) * (1 + 2.0**-8) + math.sqrt(n) * 2.0**-15)
    if not step:
        residual = math.sqrt(n) * 128 * _LEAST_STEP
    return size, size * size * int(squares), residual * residual, int(total)
